"""Python functions as agents and as checks."""

import asyncio
import dataclasses
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from kumiki import _jobs
from kumiki._render import printable
from kumiki.gate._contract import CheckFunction, Finding


@dataclasses.dataclass(frozen=True, kw_only=True)
class Attempt:
    """The argument of an agent function. The function changes the files in `dir`, and then returns."""

    dir: Path
    """The private copy of the workspace. It is not the current directory."""
    prompt: str
    """The task, what may be changed for it, and how the last attempt failed."""
    number: int
    """Which attempt this is, from 1."""
    run_id: str
    cancelled: threading.Event = dataclasses.field(repr=False, compare=False)
    """Is set if the run ends before the function returns. A plain function should then return."""


AgentFunction: TypeAlias = Callable[[Attempt], object]


def ask_agent(
    agent: AgentFunction, question: Any, cancelled: threading.Event, fail: Callable[[BaseException], None]
) -> _jobs.Request:
    """The call of an agent function. Its reply is `None` if the work can be judged, and otherwise the reason."""
    attempt = Attempt(
        dir=Path(question["dir"]),
        prompt=question["prompt"],
        number=question["attempt"],
        run_id=question["runId"],
        cancelled=cancelled,
    )

    def on_raise(error: BaseException) -> str:
        # An ordinary exception is ignored once the run has ended, because the function's tree has been removed.
        is_relevant = not cancelled.is_set() or not isinstance(error, Exception)
        if is_relevant and not isinstance(error, asyncio.CancelledError):
            fail(error)
        # The message is left out because a verdict is signed and passed on, and a message may hold a secret.
        return f"the agent function raised {type(error).__name__}"

    return _jobs.Request(
        lambda: agent(attempt), _jobs.is_async(agent), lambda _: None, on_raise, prefers_callers_thread=True
    )


def ask_check(check: CheckFunction, question: Any) -> _jobs.Request:
    def on_return(result: object) -> object:
        if isinstance(result, bool):
            result = Finding.passed() if result else Finding.failed("the check returned False")
        if not isinstance(result, Finding):
            # A function that forgot to return must not pass.
            returned = "None" if result is None else f"a value of type {type(result).__name__}"
            result = Finding.undecided(f"the function returned {returned}, but must return True, False or a Finding")
        return _answer(result)

    def on_raise(error: BaseException) -> object:
        if isinstance(error, AssertionError):
            return _answer(Finding.failed(str(error) or "an assertion in the check failed"))
        _jobs.logger.warning("the check %s raised", printable(question["check"]), exc_info=error)
        return _answer(Finding.undecided(f"the function raised {_jobs.describe(error)}"))

    return _jobs.Request(lambda: check(Path(question["tree"])), _jobs.is_async(check), on_return, on_raise)


def _answer(finding: Finding) -> dict[str, str]:
    return {"status": finding.status, "message": str(finding.message).encode(errors="backslashreplace").decode()}
