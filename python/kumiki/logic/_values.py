"""The eight values, and the tables that combine them."""

from __future__ import annotations

import dataclasses
import enum
import functools
import json
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

from kumiki import _json, _native
from kumiki._records import read
from kumiki._render import Layout, Rendered


def ask(**request: object) -> Any:
    return json.loads(_native.ask_logic(_json.dumps(request)))


class Value(enum.Enum):
    """One of the eight truth values. `Value(text)` also reads a symbol, a letter or a `bool`.

    `~`, `&` and `|` use the standard tables, whose AND and OR are not associative. Only `TRUE` and
    `FALSE` have a Python truth value; for the others, ask `is_designated`.
    """

    TRUE = "TRUE"
    FALSE = "FALSE"
    BOTH = "BOTH"
    NEITHER = "NEITHER"
    INFINITY = "INFINITY"
    ZERO = "ZERO"
    FLOWING = "FLOWING"
    SELF = "SELF"

    @property
    def symbol(self) -> str:
        """The author's symbol, such as `⊤`."""
        return str(_facts(self)["symbol"])

    @property
    def numeric(self) -> int:
        """The author's numeric code: 1 for TRUE, 0 for FALSE, -1 for NEITHER, and 2 to 6 for the rest."""
        return int(_facts(self)["numeric"])

    @property
    def is_designated(self) -> bool:
        """Whether it counts as holding, as TRUE and BOTH do."""
        return bool(_facts(self)["isDesignated"])

    def implies(self, other: ValueLike) -> Value:
        """`~self | other`."""
        return STANDARD.apply(Connective.IMPLIES, self, other)

    def __invert__(self) -> Value:
        return STANDARD.apply(Connective.NOT, self)

    def __and__(self, other: Value | bool) -> Value:
        return STANDARD.apply(Connective.AND, self, other)

    def __rand__(self, other: bool) -> Value:
        return STANDARD.apply(Connective.AND, other, self)

    def __or__(self, other: Value | bool) -> Value:
        return STANDARD.apply(Connective.OR, self, other)

    def __ror__(self, other: bool) -> Value:
        return STANDARD.apply(Connective.OR, other, self)

    def __bool__(self) -> bool:
        if (truth := _facts(self)["bool"]) is None:
            raise TypeError(f"{self.name} is neither true nor false; compare it, or ask is_designated")
        return bool(truth)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Value.{self.name}"

    @classmethod
    def _missing_(cls, value: object) -> Value | None:
        if isinstance(value, bool):
            return cls.TRUE if value else cls.FALSE
        return cls[ask(value=value)["name"]] if isinstance(value, str) else None

    @classmethod
    def _from_json(cls, name: str) -> Value:
        return cls[name]


ValueLike: TypeAlias = Value | str | bool


@functools.cache
def _facts(value: Value) -> Any:
    return ask(value=value)


class Connective(enum.StrEnum):
    """One of the operators in a set of `Tables`."""

    NOT = "not"
    AND = "and"
    OR = "or"
    IMPLIES = "implies"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Counterexample:
    """Operands for which the two sides of a law differ."""

    operands: tuple[Value, ...]
    left: Value
    right: Value


@dataclasses.dataclass(frozen=True, kw_only=True)
class LawReport:
    """The result of testing a law of Boolean algebra on all operands. It is true if the law holds."""

    law: str
    cases: int
    failures: int
    counterexample: Counterexample | None
    summary: str = dataclasses.field(repr=False)

    def __bool__(self) -> bool:
        return self.failures == 0

    def __str__(self) -> str:
        return self.summary


class Tables(Rendered):
    """A meaning for NOT, AND and OR. `STANDARD` and `LEAN` are the author's two, which disagree.

    Args:
        not_: Eight values, in the order of `Value`.
        and_: Eight rows of eight. The left operand picks the row.
        or_: Eight rows of eight, as for `and_`.
    """

    def __init__(
        self, *, not_: Sequence[ValueLike], and_: Sequence[Sequence[ValueLike]], or_: Sequence[Sequence[ValueLike]]
    ) -> None:
        and_rows, or_rows = ([list(map(Value, row)) for row in table] for table in (and_, or_))
        self._become(ask(tables={"not": list(map(Value, not_)), "and": and_rows, "or": or_rows}))

    @classmethod
    def parse(cls, text: str | bytes) -> Self:
        """Reads three tables as plain text, Markdown, CSV or TSV, or the name `standard` or `lean`."""
        return cls.__new__(cls)._become(ask(tables_text=_native.decode(text)))

    def apply(self, connective: Connective | str, *operands: ValueLike) -> Value:
        """Looks up a connective's value."""
        key = (connective, *map(Value, operands))
        if key not in self._cells:
            self._cells[key] = Value[ask(apply={"tables": self._form, "op": connective, "operands": key[1:]})]
        return self._cells[key]

    def laws(self) -> list[LawReport]:
        """Tries each law of Boolean algebra on every choice of operands."""
        return [read(LawReport, law) for law in ask(laws=self._form)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tables) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def _become(self, described: Any) -> Self:
        self._text: str = described.pop("text")
        self._form = described
        self._cells: dict[tuple[object, ...], Value] = {}
        return self

    def _layout(self) -> Layout:
        return Layout(preformatted=self._text)


STANDARD = Tables.parse("standard")
"""The default tables. Their SELF row and column are this project's extension."""
LEAN = Tables.parse("lean")
"""The tables of the author's Lean 4 library."""
