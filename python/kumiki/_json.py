"""Converts Python arguments to the JSON text and paths that the native module takes."""

import dataclasses
import datetime
import decimal
import difflib
import enum
import json
import math
import os
import uuid
from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from pathlib import Path
from typing import Any, TypeAlias

from kumiki.errors import InvalidInputError

StrPath: TypeAlias = str | os.PathLike[str]
Seconds: TypeAlias = float | datetime.timedelta


def _plain(value: object) -> object:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, uuid.UUID | decimal.Decimal):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence | AbstractSet) and not isinstance(value, bytes | bytearray | memoryview):
        return list(value)
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump(mode="json")
    raise TypeError(f"a value of type {type(value).__qualname__} cannot be written as JSON")


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)


def dumps(value: object) -> str:
    """Writes compact JSON. A value that JSON cannot hold, such as NaN or a lone surrogate, is an error."""
    try:
        text = _ENCODER.encode(value)
        if not text.isascii():
            text.encode()
    except ValueError as error:
        raise InvalidInputError(f"the value cannot be written as JSON: {error}") from error
    return text


def given(**settings: object) -> dict[str, Any]:
    """The settings that are not `None`, so that the others keep the library's defaults."""
    return {name: value for name, value in settings.items() if value is not None}


def seconds(duration: Seconds) -> float:
    number = duration.total_seconds() if isinstance(duration, datetime.timedelta) else duration
    if not math.isfinite(number) or number < 0:
        raise InvalidInputError(f"{number} is not a usable number of seconds")
    return number


def words(command: Sequence[StrPath]) -> list[str]:
    """A command's words. A string is refused, because it would otherwise be read letter by letter."""
    if isinstance(command, str | bytes) or not isinstance(command, Sequence):
        raise TypeError(f"a command is a list of words, because no shell splits it; got {command!r}")
    return [os.fspath(word) for word in command]


def keywords(arguments: Mapping[str, Any], allowed: Any) -> Mapping[str, Any]:
    """Raises `TypeError` for a keyword argument that is not a key of the `TypedDict` in `allowed`."""
    for name in arguments.keys() - allowed.__annotations__.keys():
        near = difflib.get_close_matches(name, allowed.__annotations__, n=1)
        advice = f"did you mean {near[0]!r}?" if near else f"see {allowed.__name__}"
        raise TypeError(f"unexpected keyword argument {name!r}; {advice}")
    return arguments


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))


def absolute(path: StrPath) -> Path:
    """A path that keeps its meaning if the current directory changes."""
    if not os.fspath(path):
        raise InvalidInputError("a path is empty; for the current directory, give '.'")
    return Path(path).absolute()


def absolute_all(paths: StrPath | Sequence[StrPath]) -> list[Path]:
    """As `absolute`, for one path or several."""
    return [absolute(paths)] if isinstance(paths, str | os.PathLike) else list(map(absolute, paths))
