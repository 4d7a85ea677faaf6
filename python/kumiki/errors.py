"""The exceptions. All derive from `KumikiError`.

A fault in the thing being examined is a result and not an exception: a rejected run, a damaged log's
report and an inconsistent equation are all returned.
"""

import json
from typing import Any

__all__ = [
    "DamagedLogError",
    "ForkError",
    "InvalidInputError",
    "KumikiError",
    "LimitError",
    "NotFoundError",
    "NotationError",
    "OutcomeUnknownError",
    "PrunedError",
    "RefusedError",
    "StateError",
    "ToolDeniedError",
    "ToolError",
    "ToolInputError",
    "ToolNotFoundError",
    "ToolTimeoutError",
    "VerificationError",
]


class KumikiError(Exception):
    """The base of Kumiki's exceptions. By itself, it is a failure such as a full disk."""


class InvalidInputError(KumikiError, ValueError):
    """An argument, contract, key or file cannot be used. Nothing was done."""


class LimitError(InvalidInputError):
    """The input is past a limit, so the question stays undecided."""


class NotationError(InvalidInputError):
    """An equation or a unit cannot be read, or uses a name that was not declared."""

    span: tuple[int, int] | None = None
    """Where in the equation the fault lies, as the bounds of a slice."""
    undeclared: tuple[str, ...] = ()
    """The names that are neither declared nor listed as unknown."""


class RefusedError(KumikiError):
    """The action was not safe, such as a release over a file that has changed. Nothing was done."""


class VerificationError(RefusedError):
    """A receipt, checkpoint or proof is well formed, but does not hold."""


class DamagedLogError(RefusedError):
    """A log is not as it was written. `Reader.verify` tells more."""


class NotFoundError(KumikiError, LookupError):
    """There is no log at that place, or no such entry in it."""


class PrunedError(NotFoundError):
    """The entry was in the log, and has been pruned."""


class OutcomeUnknownError(KumikiError):
    """The entries may or may not be in the log. After any other error they are not."""


class StateError(KumikiError, RuntimeError):
    """The object cannot do this now, as when it is closed or was never started."""


class ForkError(StateError):
    """The object belongs to the process that forked this one."""


class ToolError(KumikiError):
    """A call to a catalog failed. A tool raises this to fail with a message of its own."""

    code: str = "handler-failed"
    """The code that an MCP client would see."""
    payload: Any = None
    """A mounted server's whole answer, if it gave one."""


class ToolNotFoundError(ToolError, NotFoundError):
    """No entry has that name. The message suggests near ones."""

    code = "entry-not-found"


class ToolInputError(ToolError, InvalidInputError):
    """The call can succeed with other inputs. A tool raises this to say which."""

    code = "invalid-inputs"


class ToolDeniedError(ToolError, RefusedError):
    """The call is not permitted. A tool or a guard raises this to refuse it."""

    code = "denied"


class ToolTimeoutError(ToolError, TimeoutError):
    """The call passed its time limit. The message says whether the tool had started."""

    code = "timeout"


def _from_json(text: str) -> KumikiError:
    """Makes the exception that the native module describes."""
    described = json.loads(text)
    error: KumikiError = globals()[described["class"]](described["message"])
    for name, value in described["attributes"].items():
        setattr(error, name, tuple(value) if isinstance(value, list) else value)
    return error
