"""Formulas, and questions about every assignment."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from kumiki._records import read
from kumiki._render import Layout, Rendered
from kumiki.errors import InvalidInputError
from kumiki.logic._values import STANDARD, Tables, Value, ValueLike, ask


@dataclasses.dataclass(frozen=True, kw_only=True)
class Decision(Rendered):
    """The answer to a question about every assignment. It is true if the claim holds."""

    holds: bool
    counter_model: Mapping[str, Value] | None
    """The first assignment that refutes the claim."""

    def __bool__(self) -> bool:
        return self.holds

    def _layout(self) -> Layout:
        if self.holds:
            return Layout("holds", "good")
        model = ", ".join(f"{name} = {value}" for name, value in (self.counter_model or {}).items())
        return Layout("fails", "bad", [("when", model)])


@dataclasses.dataclass(frozen=True, kw_only=True)
class TruthTable(Rendered):
    """A formula's value under every assignment. Iterating gives each assignment with its result."""

    formula: str
    variables: tuple[str, ...]
    results: tuple[Value, ...] = dataclasses.field(repr=False)

    def __iter__(self) -> Iterator[tuple[tuple[Value, ...], Value]]:
        return zip(itertools.product(Value, repeat=len(self.variables)), self.results, strict=True)

    def __len__(self) -> int:
        return len(self.results)

    def _layout(self) -> Layout:
        return Layout(header=(*self.variables, self.formula), rows=[(*values, result) for values, result in self])


class Formula:
    """A propositional formula, such as `p & (q | !r) -> p`, in ASCII, Unicode or words.

    Args:
        text: The formula. A value's name is a constant, and every other word is a variable.
        tables: What its connectives mean.

    Raises:
        InvalidInputError: The text is not a formula. The message gives the column.
    """

    def __init__(self, text: str, *, tables: Tables = STANDARD) -> None:
        parsed = ask(formula=text)
        self._text: str = parsed["text"]
        self._variables: tuple[str, ...] = tuple(parsed["variables"])
        self._tables = tables

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of its variables, in order of first appearance."""
        return self._variables

    def evaluate(self, values: Mapping[str, ValueLike] | None = None, /, **named: ValueLike) -> Value:
        """The formula's value under an assignment, which is a mapping or keyword arguments."""
        assignment = {name: Value(value) for name, value in {**(values or {}), **named}.items()}
        return Value[self._ask("evaluate", values=assignment)]

    def evaluate_columns(self, columns: Mapping[str, Iterable[ValueLike]]) -> list[Value]:
        """The formula's value for each row. There is a column for each variable, and all have the same length."""
        named = {name: [Value(value).name for value in column] for name, column in columns.items()}
        return [Value[name] for name in self._ask("columns", columns=named)]

    def truth_table(self) -> TruthTable:
        """The formula's value under every assignment, for up to six variables."""
        return read(TruthTable, self._ask("truth_table"))

    def valid(self) -> Decision:
        """Whether the formula is TRUE or BOTH under every assignment."""
        return read(Decision, self._ask("valid"))

    def follows_from(self, *premises: Formula | str) -> Decision:
        """Whether the formula is TRUE or BOTH whenever all the premises are. The premises use its tables."""
        return read(Decision, self._ask("follows", premises=[text_in(self._tables, it) for it in premises]))

    def equivalent_to(self, other: Formula | str) -> Decision:
        """Whether the two formulas have the same value under every assignment."""
        return read(Decision, self._ask("equivalent", other=text_in(self._tables, other)))

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Formula({self._text!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and (self._text, self._tables) == (other._text, other._tables)

    def __hash__(self) -> int:
        return hash((self._text, self._tables))

    def _ask(self, question: str, **members: object) -> Any:
        return ask(**{question: {"formula": self._text, "tables": self._tables._form, **members}})


def text_in(tables: Tables, formula: Formula | str) -> str:
    """A formula's text. A `Formula` with other tables is refused, because `tables` would change its meaning."""
    if not isinstance(formula, Formula | str):
        raise TypeError(f"expected a Formula or its text; got {formula!r}")
    if isinstance(formula, Formula) and formula._tables != tables:
        raise InvalidInputError(f"{formula} was made with other tables; give it the same ones, or give its text")
    return str(formula)
