"""Typed results, read from the libraries' JSON by the annotations of their fields."""

import dataclasses
import datetime
import enum
import functools
import types
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from kumiki._json import camel_case

T = TypeVar("T")


class NoTruthValue:
    """A result with more than two answers. It refuses `bool()`, which would otherwise be true for all of them."""

    __slots__ = ()
    _ask_instead: typing.ClassVar[str]

    def __bool__(self) -> NoReturn:
        raise TypeError(f"{type(self).__name__} is neither true nor false; {self._ask_instead}")


class Answer(enum.StrEnum):
    """A code that may stand for a failure. It refuses `bool()`, so that callers must compare it."""

    def __bool__(self) -> NoReturn:
        name = type(self).__name__
        raise TypeError(f"{name} is neither true nor false; compare it with one of its members")


def read(kind: type[T], data: Any, **known: object) -> T:
    """Makes the dataclass `kind` from a JSON object. Fields in `known` are not read from it."""
    for name, key, convert, has_default in _fields(typing.cast(type, kind)):
        if name not in known and (key in data or not has_default):
            known[name] = convert(data[key])
    return kind(**known)


@functools.cache
def _fields(kind: type) -> list[tuple[str, str, Callable[[Any], Any], bool]]:
    hints = typing.get_type_hints(kind)
    fields = []
    for field in dataclasses.fields(kind):
        key = camel_case(field.name)
        if hints[field.name] is datetime.timedelta:
            key += "Ms"
        has_default = field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING
        fields.append((field.name, field.metadata.get("key", key), _reader(hints[field.name]), has_default))
    return fields


def _reader(hint: Any) -> Callable[[Any], Any]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        present = _reader(arguments[0])
        return lambda data: None if data is None else present(data)
    if origin is tuple:
        item = _reader(arguments[0])
        return lambda data: tuple(map(item, data))
    if origin is Mapping:
        member = _reader(arguments[1])
        return lambda data: {name: member(value) for name, value in data.items()}
    if hasattr(hint, "_from_json"):
        return typing.cast(Callable[[Any], Any], hint._from_json)
    if isinstance(hint, type) and issubclass(hint, enum.StrEnum):
        return functools.partial(_member, hint)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return functools.partial(read, hint)
    return _SCALARS.get(hint, lambda data: data)


_SCALARS: dict[Any, Callable[[Any], Any]] = {
    Path: Path,
    datetime.datetime: datetime.datetime.fromisoformat,
    datetime.timedelta: lambda milliseconds: datetime.timedelta(milliseconds=milliseconds),
}


def _member(kind: type[enum.StrEnum], code: str) -> enum.StrEnum:
    """The member for `code`. An unknown code becomes a new member, which equals none of the named ones."""
    try:
        return kind(code)
    except ValueError:
        unnamed = str.__new__(kind, code)
        unnamed._name_, unnamed._value_ = code.upper().replace("-", "_"), code
        return unnamed
