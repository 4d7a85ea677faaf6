"""The exceptions, which all derive from `KumikiError`.

A fault in the thing being examined is a result and not an exception. A rejected run, the report on a damaged
log and an inconsistent equation are all returned.

If a call to the operating system failed, the exception's `__cause__` is an `OSError` of the usual subclass.
"""

import json
import os
import sys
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
    """The base class. It is raised itself for a failure that no subclass describes, such as a full disk."""


class InvalidInputError(KumikiError, ValueError):
    """An argument, contract, key or file cannot be used. Nothing was done."""


class LimitError(InvalidInputError):
    """The input is past a limit, so the question stays undecided."""


class NotationError(InvalidInputError):
    """An equation or a unit cannot be read, or uses a name that was not declared."""

    span: tuple[int, int] | None = None
    """The position of the fault in the equation, as the bounds of a slice."""
    undeclared: tuple[str, ...] = ()
    """The names that are neither declared nor listed as unknown."""


class RefusedError(KumikiError):
    """An action was refused as unsafe, such as a release over a file that has changed. Nothing was done."""


class VerificationError(RefusedError):
    """A receipt, checkpoint or proof is well formed, but does not verify."""


class DamagedLogError(RefusedError):
    """A log has changed since it was written. `Reader.verify` reports the details."""


class NotFoundError(KumikiError, LookupError):
    """There is no log at that place, or no such entry in it."""


class PrunedError(NotFoundError):
    """The entry was in the log, and has been pruned."""


class OutcomeUnknownError(KumikiError):
    """A write failed in such a way that its entries may or may not be in the log.

    After a write that failed with any other exception, the entries are not in the log.
    """


class StateError(KumikiError, RuntimeError):
    """The object cannot do this now, for example because it is closed or was never started."""


class ForkError(StateError):
    """The object belongs to the process that forked this one."""


class ToolError(KumikiError):
    """A call to a catalog failed. A tool raises this to fail with a message of its own."""

    code: str = "handler-failed"
    """The code that an MCP client would see."""
    payload: Any = None
    """A mounted server's whole answer, if it gave one."""


class ToolNotFoundError(ToolError, NotFoundError):
    """No entry has that name. The message suggests similar names."""

    code = "entry-not-found"


class ToolInputError(ToolError, InvalidInputError):
    """The inputs are not valid. A tool raises this to tell its caller what to change."""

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
    if (os_error := described["osError"]) is not None:
        error.__cause__ = _os_error(**os_error)
    return error


# The classes for Rust's `io::ErrorKind`s. They are needed only for an error that has no code.
_OS_ERRORS: dict[str, type[OSError]] = {
    "AlreadyExists": FileExistsError,
    "BrokenPipe": BrokenPipeError,
    "ConnectionAborted": ConnectionAbortedError,
    "ConnectionRefused": ConnectionRefusedError,
    "ConnectionReset": ConnectionResetError,
    "Interrupted": InterruptedError,
    "IsADirectory": IsADirectoryError,
    "NotADirectory": NotADirectoryError,
    "NotFound": FileNotFoundError,
    "PermissionDenied": PermissionError,
    "TimedOut": TimeoutError,
    "WouldBlock": BlockingIOError,
}


def _os_error(code: int | None, kind: str, message: str) -> OSError:
    if code is None:
        return _OS_ERRORS.get(kind, OSError)(message)
    # Given a code, the constructor of `OSError` chooses the subclass.
    if sys.platform == "win32":
        return OSError(None, message, None, code)
    return OSError(code, os.strerror(code))
