"""Nobuki Fujimoto's D-FUMT₈ eight-valued logic.

`Value` has the eight values, `Tables` a meaning for the connectives, and `Formula` decides validity,
entailment and equivalence. `OperatorSet` decides completeness with a proof either way, and searches
for a `Term` that has a given table.
"""

from kumiki.logic._formula import Decision, Formula, TruthTable
from kumiki.logic._operators import Completeness, OperatorSet, Verification
from kumiki.logic._proofs import (
    Certificate,
    Expression,
    Found,
    Impossible,
    Operator,
    Refutation,
    Step,
    Table,
    TableLike,
    Term,
    Undecided,
    Witness,
)
from kumiki.logic._values import LEAN, STANDARD, Connective, Counterexample, LawReport, Tables, Value, ValueLike

__all__ = [
    "LEAN",
    "STANDARD",
    "Certificate",
    "Completeness",
    "Connective",
    "Counterexample",
    "Decision",
    "Expression",
    "Formula",
    "Found",
    "Impossible",
    "LawReport",
    "Operator",
    "OperatorSet",
    "Refutation",
    "Step",
    "Table",
    "TableLike",
    "Tables",
    "Term",
    "TruthTable",
    "Undecided",
    "Value",
    "ValueLike",
    "Verification",
    "Witness",
]
