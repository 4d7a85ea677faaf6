import dataclasses
import itertools

import pytest
from kumiki.errors import InvalidInputError, LimitError
from kumiki.logic import (
    LEAN,
    STANDARD,
    Certificate,
    Formula,
    Found,
    Impossible,
    OperatorSet,
    Refutation,
    Tables,
    Term,
    Undecided,
    Value,
    Witness,
)

T, F, B, N, INF = Value.TRUE, Value.FALSE, Value.BOTH, Value.NEITHER, Value.INFINITY
PAIRS = list(itertools.product(Value, repeat=2))


def test_values_combine_by_the_standard_tables():
    assert ((B & N) & INF, B & (N & INF), ~T, True & B, N | False, T.implies("F")) == (F, INF, F, B, N, F)
    assert (Value("⊤"), Value("both"), Value(False), N.numeric, INF.symbol) == (T, B, F, -1, "∞")
    assert [value for value in Value if value.is_designated] == [T, B]
    assert (bool(T), bool(F)) == (True, False)
    for value in list(Value)[2:]:
        with pytest.raises(TypeError):
            bool(value)
    for wrong in (1, "maybe", None):
        with pytest.raises(ValueError):
            Value(wrong)


def test_tables_are_read_printed_and_tried_against_laws():
    assert Tables.parse(str(LEAN)) == LEAN != STANDARD
    rows = {name: [[LEAN.apply(name, a, b) for b in Value] for a in Value] for name in ("and", "or")}
    assert Tables(not_=[~value for value in Value], and_=rows["and"], or_=rows["or"]) == LEAN
    (law,) = (law for law in STANDARD.laws() if law.law == "and-associativity")
    assert not law and law.failures == 12 and law.counterexample.left != law.counterexample.right


def test_formulas_are_evaluated_and_decided():
    formula = Formula("p ∧ ¬q")
    table = list(formula.truth_table())
    assert table == [((p, q), p & ~q) for p, q in PAIRS]
    assert formula.evaluate(p=True, q="B") is B
    assert formula.evaluate_columns({"p": [T, T], "q": [F, T]}) == [T, F]
    assert Formula("p & q", tables=LEAN).evaluate({"p": B, "q": N}) is N

    ponens = Formula("q").follows_from("p", Formula("p -> q"))
    assert not ponens and ponens.counter_model == {"p": B, "q": F}
    assert Formula("!(p & q)").equivalent_to("!p | !q") and not Formula("p | !p").valid()


def test_a_complete_set_has_a_certificate_that_can_be_checked_by_hand():
    operators = OperatorSet(constants=Value, tables=LEAN)
    certificate = Certificate.from_json(operators.certificate().to_json())
    assert operators.completeness() and operators.verify(certificate)
    values = list(Value)
    for x, y in PAIRS:
        assert certificate.term(x, y) is values[(max(values.index(x), values.index(y)) + 1) % 8]
    forged = dataclasses.replace(certificate, term=dataclasses.replace(certificate.term, result=0))
    assert not operators.verify(forged)
    with pytest.raises(LimitError):
        operators.certificate(budget=10)


def test_an_incomplete_set_has_a_witness():
    operators = OperatorSet("not", "implies")
    completeness = operators.completeness()
    assert not completeness and completeness.witness.kind == "central" and operators.certificate() is None
    assert operators.verify(Witness.from_json(completeness.witness.to_json()))
    assert not OperatorSet(constants=Value, tables=LEAN).verify(completeness.witness)


def test_a_search_has_three_answers_and_none_is_truthy():
    operators = OperatorSet("not", "implies")
    found, impossible = operators.express("x & y"), OperatorSet("implies").express("x & y")
    undecided = operators.express("x & y", budget=1)
    assert (type(found), type(impossible), type(undecided)) == (Found, Impossible, Undecided)
    assert found.shortest and found.formula.equivalent_to("x & y")
    assert operators.verify(Term.from_json(found.term.to_json()), table=[[x & y for y in Value] for x in Value])
    assert not operators.verify(found.term, table="x | y")
    assert OperatorSet("implies").verify(Refutation.from_json(impossible.refutation.to_json()), table="x & y")
    for answer in (found, impossible, undecided):
        with pytest.raises(TypeError):
            bool(answer)


def test_own_operators_replace_the_default_ones():
    nand = OperatorSet(own={"nand": [[~(x & y) for y in Value] for x in Value]})
    assert str(nand.express("!x").term) == "s1 = nand(x, x)\nreturn s1"


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: Formula("p & (q"), InvalidInputError, "column 5"),
        (lambda: Formula("p").evaluate(q=T), InvalidInputError, "p"),
        (lambda: Formula("a&b&c&d&e&f&g").truth_table(), LimitError, "6"),
        (lambda: Formula("p").equivalent_to(Formula("p", tables=LEAN)), InvalidInputError, "other tables"),
        (lambda: OperatorSet("xor"), InvalidInputError, "xor"),
        (lambda: Term.from_json("[]"), InvalidInputError, "Term"),
        (lambda: Witness.from_json("{}"), InvalidInputError, "class"),
        (lambda: Refutation.from_json("{}"), InvalidInputError, "relation"),
    ],
)
def test_a_mistake_is_named(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()
