"""Turns a type hint into a JSON Schema, and into a function that converts JSON values to that type."""

import collections.abc
import dataclasses
import datetime
import decimal
import enum
import inspect
import json
import pathlib
import types
import typing
import uuid
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from kumiki import _json
from kumiki.catalog import _docstring

Schema = dict[str, Any]
NO_DEFAULT: Any = inspect.Parameter.empty


@dataclasses.dataclass(frozen=True)
class Shape:
    schema: Schema
    convert: Callable[[Any], Any]
    """Raises `ValueError` for a value of another shape. A union relies on this to find the type that fits."""


@dataclasses.dataclass(frozen=True)
class Member:
    name: str
    hint: Any
    is_required: bool
    default: Any = NO_DEFAULT
    description: str | None = None


def _expect(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise ValueError(f"expected {kinds[0].__name__}, not {type(value).__name__}")
    return value


def _integer(value: Any) -> int:
    # To JSON Schema, 3.0 is an integer.
    return int(value) if isinstance(value, float) and value.is_integer() else int(_expect(value, int))


def _decimal(value: Any) -> decimal.Decimal:
    try:
        return decimal.Decimal(str(_expect(value, str, int, float)))
    except decimal.InvalidOperation:
        raise ValueError(f"{value!r} is not a decimal number") from None


def _text(parse: Callable[[str], Any], **schema: str) -> Shape:
    return Shape({"type": "string", **schema}, lambda value: parse(_expect(value, str)))


_ANYTHING = Shape({}, lambda value: value)
_SIMPLE: dict[Any, Shape] = {
    Any: _ANYTHING,
    object: _ANYTHING,
    types.NoneType: Shape({"type": "null"}, lambda value: _expect(value, types.NoneType)),
    bool: Shape({"type": "boolean"}, lambda value: _expect(value, bool)),
    int: Shape({"type": "integer"}, _integer),
    float: Shape({"type": "number"}, lambda value: float(_expect(value, float, int))),
    str: _text(str),
    decimal.Decimal: Shape({"type": ["string", "number"]}, _decimal),
    pathlib.Path: _text(pathlib.Path),
    uuid.UUID: _text(uuid.UUID, format="uuid"),
    datetime.datetime: _text(datetime.datetime.fromisoformat, format="date-time"),
    datetime.date: _text(datetime.date.fromisoformat, format="date"),
    datetime.time: _text(datetime.time.fromisoformat, format="time"),
}
_LISTS = (list, collections.abc.Sequence, collections.abc.MutableSequence, collections.abc.Iterable)
_SETS = (set, frozenset, collections.abc.Set, collections.abc.MutableSet)
_MAPPINGS = (dict, collections.abc.Mapping, collections.abc.MutableMapping)


class Shapes:
    """Makes the shapes of one tool, and gathers the `$defs` that they refer to."""

    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self._classes: dict[type, Shape] = {}
        self._names: dict[type, str] = {}

    def of(self, hint: Any) -> Shape:
        """Raises `TypeError` for a hint that JSON cannot express."""
        hint = types.NoneType if hint is None else hint
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin is typing.Annotated:
            return self._annotated(self.of(arguments[0]), arguments[1:])
        if origin in (typing.Required, typing.NotRequired):
            return self.of(arguments[0])
        if isinstance(hint, typing.NewType):
            return self.of(hint.__supertype__)
        if type(hint).__name__ == "TypeAliasType":
            return self.of(hint.__value__)
        if isinstance(hint, type) and hint in _SIMPLE:
            return _SIMPLE[hint]
        if origin in (typing.Union, types.UnionType):
            return self._union([self.of(argument) for argument in arguments])
        if origin is typing.Literal:
            return _choice(arguments)
        if origin is tuple and arguments and arguments[-1] is not ...:
            return self._fixed_tuple([self.of(argument) for argument in arguments])
        if origin is tuple or origin in _LISTS or origin in _SETS:
            return self._collection(origin, self.of(arguments[0]) if arguments else _ANYTHING)
        if origin in _MAPPINGS and (not arguments or arguments[0] is str):
            return self._mapping(self.of(arguments[1]) if arguments else _ANYTHING)
        if isinstance(hint, type) and issubclass(hint, enum.Enum):
            return _choice(hint)
        if hasattr(hint, "model_json_schema"):
            return self._model(hint)
        if isinstance(hint, type) and (dataclasses.is_dataclass(hint) or typing.is_typeddict(hint)):
            return self._class(hint)
        raise TypeError(f"{hint!r} has no JSON form")

    def of_members(self, members: Iterable[Member], others: Shape | None = None) -> Shape:
        """An object with these members, which converts to keyword arguments. `others` allows further ones."""
        shapes: dict[str, Shape] = {}
        properties: dict[str, Schema] = {}
        required = []
        for member in members:
            try:
                shapes[member.name] = self.of(member.hint)
            except TypeError as error:
                raise TypeError(f"{member.name}: {error}") from error
            described = {"description": member.description} if member.description else {}
            properties[member.name] = {**described, **shapes[member.name].schema, **_default(member.default)}
            if member.is_required:
                required.append(member.name)

        def convert(value: Any) -> dict[str, Any]:
            if missing := set(required) - _expect(value, dict).keys():
                raise ValueError(f"{min(missing)} is missing")
            converted = {}
            for name, item in value.items():
                if (shape := shapes.get(name, others)) is None:
                    raise ValueError(f"{name} is not expected")
                try:
                    converted[name] = shape.convert(item)
                except ValueError as error:
                    raise ValueError(f"{name}: {error}") from error
            return converted

        further = False if others is None else others.schema
        schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": further}
        return Shape(schema, convert)

    def _annotated(self, shape: Shape, notes: Iterable[object]) -> Shape:
        """A string is a description, and a mapping is more of the schema, such as `{"minimum": 1}`."""
        schema = dict(shape.schema)
        for note in notes:
            if isinstance(note, str):
                schema["description"] = note
            elif isinstance(note, Mapping):
                schema.update(note)
            elif type(note).__module__.partition(".")[0] in ("annotated_types", "pydantic"):
                # The constraint is refused, because ignoring it would accept inputs that it is meant to reject.
                raise TypeError(f"{note!r} would not be enforced; write it as JSON Schema, or in a pydantic model")
        return Shape(schema, shape.convert)

    def _union(self, shapes: list[Shape]) -> Shape:
        def convert(value: Any) -> Any:
            faults = []
            for shape in shapes:
                try:
                    return shape.convert(value)
                except ValueError as error:
                    faults.append(str(error))
            raise ValueError("; or ".join(faults))

        return Shape({"anyOf": [shape.schema for shape in shapes]}, convert)

    def _fixed_tuple(self, items: list[Shape]) -> Shape:
        def convert(value: Any) -> tuple[Any, ...]:
            return tuple(shape.convert(item) for shape, item in zip(items, _expect(value, list), strict=True))

        schemas = [item.schema for item in items]
        return Shape({"type": "array", "prefixItems": schemas, "minItems": len(items), "maxItems": len(items)}, convert)

    def _collection(self, origin: Any, item: Shape) -> Shape:
        make = origin if origin in (tuple, frozenset) else set if origin in _SETS else list
        schema = {"type": "array", "items": item.schema, **({"uniqueItems": True} if origin in _SETS else {})}
        return Shape(schema, lambda value: make(map(item.convert, _expect(value, list))))

    def _mapping(self, item: Shape) -> Shape:
        return Shape(
            {"type": "object", "additionalProperties": item.schema},
            lambda value: {name: item.convert(member) for name, member in _expect(value, dict).items()},
        )

    def _model(self, model: Any) -> Shape:
        """A pydantic model brings its own schema. Its `$defs` get a prefix, so that they clash with no others."""
        prefix = f"{self._name(model)}."
        schema = model.model_json_schema(ref_template=f"#/$defs/{prefix}{{model}}")
        self.definitions.update({prefix + name: part for name, part in schema.pop("$defs", {}).items()})
        return Shape(schema, model.model_validate)

    def _class(self, kind: type) -> Shape:
        """The schema of a class is written inline. A class that contains itself also goes into `$defs`."""
        if kind in self._classes:
            return self._classes[kind]
        name = self._name(kind)
        reference = {"$ref": f"#/$defs/{name}"}
        self._classes[kind] = Shape(reference, lambda value: self._classes[kind].convert(value))
        members = self.of_members(_members_of(kind))
        shape = self._classes[kind] = Shape(members.schema, lambda value: kind(**members.convert(value)))
        if json.dumps(reference["$ref"]) in _json.dumps([members.schema, self.definitions]):
            self.definitions[name] = members.schema
        return shape

    def _name(self, kind: type) -> str:
        # A reference is a URI, so it is kept to ASCII.
        name = "".join(letter for letter in kind.__name__ if letter.isascii() and letter.isalnum())
        return self._names.setdefault(kind, f"{name}{len(self._names) + 1}")


def _members_of(kind: Any) -> list[Member]:
    hints = typing.get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    described = _docstring.parse(kind.__doc__).parameters
    if typing.is_typeddict(kind):
        # The marks are read here, because `__required_keys__` misses them under `from __future__ import annotations`.
        marks = {typing.Required: True, typing.NotRequired: False}
        return [
            Member(
                name,
                hint,
                marks.get(typing.get_origin(hint), name in kind.__required_keys__),
                description=described.get(name),
            )
            for name, hint in hints.items()
        ]
    return [
        Member(
            field.name,
            hints[field.name],
            field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING,
            NO_DEFAULT if field.default is dataclasses.MISSING else field.default,
            described.get(field.name),
        )
        for field in dataclasses.fields(kind)
        if field.init
    ]


def _choice(choices: Iterable[Any]) -> Shape:
    pairs = [(json.loads(_json.dumps(choice)), choice) for choice in choices]

    def convert(value: Any) -> Any:
        for plain, choice in pairs:
            if plain == value and isinstance(plain, bool) == isinstance(value, bool):
                return choice
        raise ValueError(f"{value!r} is not one of the choices")

    values = [plain for plain, _ in pairs]
    kind = {"type": "string"} if all(isinstance(value, str) for value in values) else {}
    return Shape({**kind, "enum": values}, convert)


def _default(default: Any) -> Schema:
    """A default that JSON cannot hold, such as a sentinel, is still used, but is not shown."""
    try:
        return {} if default is NO_DEFAULT else {"default": json.loads(_json.dumps(default))}
    except (TypeError, ValueError):
        return {}
