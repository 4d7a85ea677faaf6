"""Python functions as a catalog's handlers and guards."""

import contextvars
import dataclasses
import functools
import inspect
import threading
import typing
from collections.abc import Callable
from typing import Any

from kumiki import _jobs, _json
from kumiki._render import printable
from kumiki.catalog import _docstring
from kumiki.catalog._hints import Member, Schema, Shapes
from kumiki.errors import ToolDeniedError, ToolError, ToolInputError

DEPTH = contextvars.ContextVar("kumiki.catalog.depth", default=0)
"""How many handlers and guards the running code is inside."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Call:
    """The call that a function is serving. A tool gets it by having a parameter of this type."""

    name: str
    """The entry that was asked for."""
    inputs: Any
    """The inputs, as JSON values. A guard sees them before they are validated."""
    caller: str | None
    """The name of the caller's bearer token, if the call came over HTTP with a token."""
    cancelled: threading.Event = dataclasses.field(repr=False, compare=False)
    """Is set when the call is cancelled or times out.

    A plain function that runs for long should check it, because its thread cannot be stopped from outside.
    """


class Handler:
    """A function whose parameters are the members of its inputs."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.is_async = _jobs.is_async(function)
        documented = _underlying(function)
        docstring = _docstring.parse(documented.__doc__ or _class_docstring(function, documented))
        self.description = docstring.description
        try:
            self._read_signature(typing.get_type_hints(documented, include_extras=True), docstring.parameters)
        except (TypeError, NameError) as error:
            raise TypeError(f"cannot make a tool of {_jobs.name_of(function)}: {error}") from error

    def __call__(self, call: Call) -> object:
        try:
            arguments = self._convert(call.inputs)
        except ValueError as error:
            raise ToolInputError(str(error)) from error
        return self._function(**arguments, **dict.fromkeys(self._call_parameters, call))

    def _read_signature(self, hints: dict[str, Any], described: dict[str, str]) -> None:
        shapes, members, others = Shapes(), [], None
        # The keywords that a partial has bound are left out of the schema, so that no caller can override them.
        bound = self._function.keywords if isinstance(self._function, functools.partial) else {}
        self._call_parameters = []
        for name, parameter in inspect.signature(self._function).parameters.items():
            hint, default = hints.get(name, Any), parameter.default
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                raise TypeError(f"{name} cannot be given by name")
            if hint in (Call, Call | None):
                self._call_parameters.append(name)
            elif parameter.kind is parameter.VAR_KEYWORD:
                others = shapes.of(hint)
            elif name not in bound:
                members.append(Member(name, hint, default is parameter.empty, default, described.get(name)))
        shape = shapes.of_members(members, others)
        self._convert = shape.convert
        self.schema: Schema = dict(shape.schema)
        if shapes.definitions:
            self.schema["$defs"] = shapes.definitions
        if others is not None and (reserved := [*bound, *self._call_parameters]):
            self.schema["propertyNames"] = {"not": {"enum": reserved}}


def _underlying(function: Any) -> Any:
    """The function that has the hints and the docstring of a partial or of an object that can be called."""
    while isinstance(function, functools.partial):
        function = function.func
    if inspect.isclass(function):
        raise TypeError(f"cannot make a tool of the class {function.__name__}; give a function")
    function = inspect.unwrap(function)
    return function if inspect.isroutine(function) else type(function).__call__


def _class_docstring(function: Any, underlying: Any) -> str | None:
    """The docstring of the class of `function`, if `function` is an object with a `__call__` method."""
    return type(function).__doc__ if underlying is type(function).__call__ else None


def ask_handler(
    handler: Callable[[Call], object], is_async: bool, call: Call, on_error: Callable[[BaseException], None]
) -> _jobs.Request:
    return _jobs.Request(
        lambda: _one_deeper(handler, call),
        is_async,
        lambda result: {"result": _json.dumps(result)},
        functools.partial(_failure, call, on_error, "handler-failed"),
    )


def ask_guard(guard: Callable[[Call], object], call: Call, on_error: Callable[[BaseException], None]) -> _jobs.Request:
    def on_return(result: object) -> object:
        if result is True:
            return {"result": "null"}
        # Only `True` allows a call, so that a guard which forgets to return refuses the call.
        advice = "" if result is False else ", because it did not return True"
        return {"denied": f"{_jobs.name_of(guard)} refused the call{advice}"}

    on_raise = functools.partial(_failure, call, on_error, "denied")
    return _jobs.Request(lambda: _one_deeper(guard, call), _jobs.is_async(guard), on_return, on_raise)


def _one_deeper(function: Callable[[Call], object], call: Call) -> object:
    # The depth is not restored afterwards, because each call runs in its own copy of the context.
    DEPTH.set(DEPTH.get() + 1)
    return function(call)


def _failure(call: Call, on_error: Callable[[BaseException], None], code: str, error: BaseException) -> object:
    on_error(error)
    if isinstance(error, ToolError):
        codes = {ToolInputError: "invalid-inputs", ToolDeniedError: "denied"}
        code = next((own for kind, own in codes.items() if isinstance(error, kind)), code)
        return {code: printable(str(error))}
    if not call.cancelled.is_set():
        _jobs.logger.warning("the call to %s raised", printable(call.name), exc_info=error)
    return {code: _jobs.describe(error)}
