"""A plug-in that reports each test once, however many phases, subtests and reruns it has.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import sys
from typing import Any

import kumiki_events

SEVERITY = ["passed", "skipped", "failed"]


def register() -> None:
    if kumiki_events.INSIDE_A_RUN not in os.environ:
        listed = os.environ.get("PYTEST_PLUGINS")
        os.environ["PYTEST_PLUGINS"] = f"{__name__},{listed}" if listed else __name__


def pytest_addoption(pluginmanager: Any) -> None:
    """Runs as the plug-in is loaded, which is before any `conftest.py` can fail or exit."""
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name and name != __name__]
    if others:
        os.environ["PYTEST_PLUGINS"] = ",".join(others)
    events = None if {"--version", "-V"} & set(sys.argv) else kumiki_events.begin("pytest")
    if events:
        pluginmanager.register(Reporter(events))


class Reporter:
    def __init__(self, events: kumiki_events.Events) -> None:
        self.events = events
        self.outcomes: dict[str, str] = {}
        self.subtests: dict[str, list[str]] = {}

    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.events.add("broken" if report.failed else "silent", report.nodeid)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.subtests.pop(nodeid, None)

    def pytest_runtest_logreport(self, report: Any) -> None:
        test = report.nodeid
        if report.outcome not in SEVERITY:
            # The test is about to be rerun, and only its last run counts.
            self.outcomes.pop(test, None)
        elif hasattr(report, "context"):
            if not report.skipped:
                self.subtests.setdefault(test, []).append(report.outcome)
        elif report.when == "call" or not report.passed:
            self.outcomes[test] = max(self.outcomes.get(test, "passed"), report.outcome, key=SEVERITY.index)
        if report.when == "teardown" and test in self.outcomes:
            self.events.add(self.outcomes.pop(test), test)
            for outcome in self.subtests.pop(test, []):
                self.events.add("subtest-" + outcome, test + " (subtest)")

    def pytest_keyboard_interrupt(self) -> None:
        self.events.add("broken", "the session, which was interrupted")

    def pytest_unconfigure(self) -> None:
        # A test whose worker crashed has had no teardown.
        for test, outcome in self.outcomes.items():
            self.events.add(outcome, test)
        self.events.end()
        register()
