"""Terms, and the proofs about a set of operators. They are plain data, so verify them before you trust them."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

from kumiki import _json, _native
from kumiki._records import NoTruthValue, read
from kumiki._render import Layout, Rendered
from kumiki.logic._formula import Formula
from kumiki.logic._values import Value, ValueLike, ask

Table: TypeAlias = Value | tuple[Value, ...] | tuple[tuple[Value, ...], ...]
"""A constant, a result for each value, or a row of results for each left operand, in the order of `Value`."""
TableLike: TypeAlias = Sequence[ValueLike] | Sequence[Sequence[ValueLike]]

_POSITIONS = {value: position for position, value in enumerate(Value)}


def table_of(cells: Any) -> Any:
    return Value(cells) if isinstance(cells, Value | str | bool) else tuple(map(table_of, cells))


class Proof:
    """Something that can be stored as JSON, and read back to be verified elsewhere."""

    def to_json(self) -> str:
        """The form that the Rust library and the `d8-completeness` entry read."""
        return _json.dumps(self._form())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Reads what `to_json` wrote. This checks only the form; `OperatorSet.verify` checks the proof."""
        return cls._from_json(ask(**{cls.__name__.lower(): _native.decode(text)}))

    def _form(self) -> object:
        return self

    @classmethod
    def _from_json(cls, data: Any) -> Self:
        return read(cls, data)


@dataclasses.dataclass(frozen=True)
class Operator:
    """An operator or a constant. Its name is only a label."""

    name: str
    table: Table

    @classmethod
    def _from_json(cls, data: Any) -> Self:
        return cls(data["name"], table_of(data["table"]))


@dataclasses.dataclass(frozen=True)
class Step:
    """One use of an operator: its position in the term's operators, and the positions of its operands."""

    operator: int
    operands: tuple[int, ...]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Term(Proof, Rendered):
    """A composition of operators, as a program whose steps share results. It can be called with values."""

    arity: int
    operators: tuple[Operator, ...]
    steps: tuple[Step, ...]
    result: int
    """The position of the term's value among the arguments and the steps."""

    def __call__(self, *arguments: ValueLike) -> Value:
        if len(arguments) != self.arity:
            raise TypeError(f"the term takes {self.arity} arguments, not {len(arguments)}")
        items = list(map(Value, arguments))
        for step in self.steps:
            cell: Any = self.operators[step.operator].table
            for operand in step.operands:
                cell = cell[_POSITIONS[items[operand]]]
            items.append(cell)
        return items[self.result]

    def __repr__(self) -> str:
        return f"<Term of {len(self.steps)} steps>"

    def _layout(self) -> Layout:
        return Layout(preformatted=ask(term_text=self))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Certificate(Proof):
    """The proof that a set is complete: a term for Webb's function, which is complete by itself."""

    table: Table = dataclasses.field(repr=False)
    term: Term

    @classmethod
    def _from_json(cls, data: Any) -> Self:
        return read(cls, data, table=table_of(data["table"]))


@dataclasses.dataclass(frozen=True)
class _Relation(Proof, Rendered):
    members: Mapping[str, Any]
    """The relation, as the manual's page on the logic describes it."""
    explanation: str = dataclasses.field(default="", compare=False)

    def _form(self) -> object:
        return self.members

    @classmethod
    def _from_json(cls, data: Any) -> Self:
        members = {name: member for name, member in data.items() if name != "explanation"}
        return cls(members, data.get("explanation", ""))

    def _layout(self) -> Layout:
        return Layout(preformatted=self.explanation or self.to_json())


class Witness(_Relation):
    """The proof that a set is incomplete: a relation in one of Rosenberg's six classes that the set preserves."""

    @property
    def kind(self) -> str:
        """The class, such as `central`."""
        return str(self.members["class"])


class Refutation(_Relation):
    """The proof that a table has no term: a relation that the operators preserve and the table breaks."""


class _Expression(NoTruthValue, Rendered):
    _ask_instead = "use isinstance(expression, kumiki.logic.Found)"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Found(_Expression):
    """A verified term for the table."""

    term: Term
    shortest: bool
    """Whether every term with fewer steps was ruled out."""
    formula: Formula | None
    """The term in `x` and `y`, if it uses only connectives and constants and is not too long."""

    def _layout(self) -> Layout:
        facts = [("formula", self.formula), ("shortest", "yes" if self.shortest else "not known")]
        return Layout("found", "good", facts, preformatted=str(self.term))


@dataclasses.dataclass(frozen=True)
class Impossible(_Expression):
    """No term has the table, as a verified refutation shows."""

    refutation: Refutation

    def _layout(self) -> Layout:
        return Layout("impossible", "bad", [("why", self.refutation.explanation)])


@dataclasses.dataclass(frozen=True)
class Undecided(_Expression):
    """No search succeeded within the budget. There may or may not be a term."""

    budget: int

    def _layout(self) -> Layout:
        return Layout("undecided", "neutral", [("budget", self.budget)])


Expression: TypeAlias = Found | Impossible | Undecided
