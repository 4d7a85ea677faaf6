"""Observes the result object of the outermost suite, so that it works under any unittest runner."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

import kumiki_events

OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def register() -> None:
    suite = sys.modules["unittest.suite"].TestSuite
    loader = sys.modules["unittest.loader"].TestLoader
    run, load = suite.run, loader.loadTestsFromNames
    begun_early: list[kumiki_events.Events | None] = []

    def load_observed(*args: Any, **kwargs: Any) -> Any:
        # A module that is named on the command line ends the program if it raises or exits.
        if sys.argv[0].endswith("-m unittest") and kumiki_events.INSIDE_A_RUN not in os.environ:
            begun_early.append(kumiki_events.begin("unittest"))
        return load(*args, **kwargs)

    def run_observed(self: Any, result: Any, *args: Any, **kwargs: Any) -> Any:
        events = begun_early.pop() if begun_early else kumiki_events.begin("unittest")
        if not events:
            return run(self, result, *args, **kwargs)
        result.failfast = False
        observer = Observer(events, result)
        returned = run(self, result, *args, **kwargs)
        observer.detach()
        events.end()
        return returned

    suite.run, loader.loadTestsFromNames = run_observed, load_observed


class Observer:
    def __init__(self, events: kumiki_events.Events, result: Any) -> None:
        self.events = events
        self.result = result
        self.outcome = "passed"
        self.methods = [name for name in [*OUTCOMES, "addSubTest", "stopTest"] if hasattr(result, name)]
        for name in self.methods:
            setattr(result, name, self.observed(name, getattr(result, name)))

    def detach(self) -> None:
        for name in self.methods:
            delattr(self.result, name)

    def observed(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(test: Any, *args: Any, **kwargs: Any) -> Any:
            self.notice(name, test, args)
            return method(test, *args, **kwargs)

        return call

    def notice(self, method: str, test: Any, args: tuple[Any, ...]) -> None:
        kind = type(test).__name__
        if kind in ("_ErrorHolder", "_FailedTest", "ModuleSkipped"):
            # These stand for a hook that failed, and for a module that did not load.
            if method in OUTCOMES:
                unit = test.id() if kind == "_ErrorHolder" else test._testMethodName
                self.events.add("broken" if OUTCOMES[method] == "failed" else "silent", unit)
        elif method == "stopTest":
            self.events.add(self.outcome, name_of(test))
            self.outcome = "passed"
        elif method == "addSubTest":
            has_failed = args[-1] is not None
            self.events.add("subtest-failed" if has_failed else "subtest-passed", name_of(test) + " (subtest)")
            if has_failed:
                self.outcome = "failed"
        elif kind != "_SubTest" and self.outcome != "failed":
            self.outcome = OUTCOMES[method]


def name_of(test: Any) -> str:
    return "::".join(test.id().rsplit(".", 1))
