"""Sets of operators: whether they are complete, and what they can express."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from kumiki import _json
from kumiki._records import read
from kumiki._render import Layout, Rendered
from kumiki.errors import LimitError
from kumiki.logic._formula import Formula, text_in
from kumiki.logic._proofs import (
    Certificate,
    Expression,
    Found,
    Impossible,
    Refutation,
    TableLike,
    Term,
    Undecided,
    Witness,
    table_of,
)
from kumiki.logic._values import STANDARD, Connective, Tables, Value, ValueLike, ask


@dataclasses.dataclass(frozen=True, kw_only=True)
class Completeness(Rendered):
    """The result of deciding completeness. It is true if the operators can express every function."""

    complete: bool
    witness: Witness | None
    """The proof that the set is incomplete, or `None` if it is complete."""

    def __bool__(self) -> bool:
        return self.complete

    def _layout(self) -> Layout:
        return Layout("complete", "good") if self.complete else Layout("incomplete", "bad", [("why", self.witness)])


@dataclasses.dataclass(frozen=True, kw_only=True)
class Verification:
    """The result of checking a proof. It is true if the proof holds."""

    valid: bool
    reason: str | None
    """Why the proof does not hold, or `None` if it does."""

    def __bool__(self) -> bool:
        return self.valid


class OperatorSet:
    """Operators and constants on the eight values.

    Args:
        *connectives: Names among `not`, `and`, `or` and `implies`. With neither these nor `own`, the set
            has `not`, `and` and `or`.
        own: Operators of your own by name, each as eight values or eight rows of eight.
        constants: The values that may be used as constants. `Value` itself gives all eight.
        tables: What the connectives mean.
    """

    def __init__(
        self,
        *connectives: Connective | str,
        own: Mapping[str, TableLike] | None = None,
        constants: Iterable[ValueLike] = (),
        tables: Tables = STANDARD,
    ) -> None:
        operators = [*connectives, *({"name": name, "table": table_of(it)} for name, it in (own or {}).items())]
        self._tables = tables
        self._form = {
            "operators": operators if connectives or own is not None else None,
            "constants": list(map(Value, constants)),
            "tables": tables._form,
        }
        self._completeness = read(Completeness, ask(operators=self._form))

    def completeness(self) -> Completeness:
        """Whether the set is complete. This is exact."""
        return self._completeness

    def certificate(self, *, budget: int | None = None) -> Certificate | None:
        """The proof that the set is complete, or `None` if it is not.

        Raises:
            LimitError: The set is complete, but the budget of table look-ups ran out first.
        """
        answer = self._ask(certificate=True, budget=budget)
        if answer["certificate"] is None and answer["complete"]:
            raise LimitError(answer["noCertificate"])
        return None if answer["certificate"] is None else Certificate._from_json(answer["certificate"])

    def express(self, table: TableLike | Formula | str, *, budget: int | None = None) -> Expression:
        """Searches for a term that has `table`, which may be a formula in `x` and `y`.

        The budget counts table look-ups and not time, so an answer is the same on every machine. It is
        10⁹ by default, and at most 10¹⁰.
        """
        answer = self._ask(express=self._table(table), budget=budget)["expression"]
        if answer["outcome"] == "found":
            formula = None if answer["formula"] is None else Formula(answer["formula"], tables=self._tables)
            return Found(term=Term._from_json(answer["term"]), shortest=answer["shortest"], formula=formula)
        if answer["outcome"] == "impossible":
            return Impossible(Refutation._from_json(answer["refutation"]))
        return Undecided(answer["budget"])

    def verify(
        self, proof: Certificate | Witness | Term | Refutation, *, table: TableLike | Formula | str | None = None
    ) -> Verification:
        """Checks a proof from the definitions. A term or a refutation needs the `table` that it is about."""
        about = {} if table is None else {"table": self._table(table)}
        claim = {type(proof).__name__.lower(): proof._form(), **about}
        return read(Verification, self._ask(verify=claim)["verification"])

    def _table(self, table: TableLike | Formula | str) -> object:
        return text_in(self._tables, table) if isinstance(table, Formula | str) else table_of(table)

    def _ask(self, **members: object) -> Any:
        return ask(question={**self._form, **_json.given(**members)})
