import pickle
from fractions import Fraction

import pytest
from kumiki.dimension import Checker, Code, Dimension, Units, Values, Verdict
from kumiki.errors import NotationError

from kumiki import dimension

MOTION = {"E": "J", "m": "kg", "v": "m/s"}


def test_a_mismatch_says_where_and_what_is_missing():
    equation = "E = ½ m v"
    assert dimension.check("E = m v^2 / 2", MOTION).verdict is Verdict.CONSISTENT
    report = dimension.check(equation, MOTION)
    (finding,) = report.diagnostics
    assert report.verdict is Verdict.INCONSISTENT and report.values is None
    assert equation[finding.span.start : finding.span.end] == "½ m v"
    assert (finding.missing_factor, finding.suggestions) == (Dimension("m/s"), ("v",))
    assert report.to_json() == Checker(MOTION).check(equation).to_json()
    for result in (report, report.verdict):
        with pytest.raises(TypeError):
            bool(result)


def test_unknowns_common_symbols_and_own_units():
    report = dimension.check(["F = k x", "E = k x^2"], {"F": "N", "x": Dimension("m"), "E": "J"}, unknowns=["k"])
    assert report.verdict is Verdict.CONSISTENT and report.inferred == {"k": Dimension("N/m")}
    assert dimension.check("F = k x", {"F": "N", "x": "m"}, unknowns=["k"]).verdict is Verdict.UNDETERMINED
    assert [it.name for it in dimension.check("E = m c^2", common_symbols=True).assumed] == ["E", "m", "c"]
    assert dimension.check("1 smoot = 67 in", units={"smoot": "67 in"}, values=True).values is Values.AGREE


def test_values_are_judged_apart_from_dimensions():
    report = dimension.check("5 km = 5 m", values=True)
    (finding,) = report.diagnostics
    assert (report.verdict, report.values) == (Verdict.CONSISTENT, Values.DIFFER)
    assert (finding.code, finding.cause, finding.ratio) == (Code.VALUE_MISMATCH, "prefix", 0.001)


def test_a_document_is_checked_with_spans_in_pythons_terms():
    text = "😀 With $m = 2\\,\\text{kg}$ and $a = 3\\,\\text{m/s}^2$, $F = m a = 7\\,\\text{N}$."
    report = dimension.check_document(text)
    (error,) = (finding for finding in report.diagnostics if finding.severity == "error")
    assert report.values is Values.DIFFER and report.coverage.definitions == 2
    assert text[error.span.start : error.span.end] == "7\\,\\text{N}"


def test_pi_groups():
    (group,) = Checker({"T": "s", "L": "m", "g": "m/s^2"}).pi_groups(repeating=["L", "g"])
    assert group.exponents == {"T": 2, "L": -1, "g": 1}


@pytest.mark.parametrize("text", ["1", "N", "V/Hz^(1/2)", "K mol/cd", "m s^-1"])
def test_a_dimension_survives_being_written_and_read(text):
    original = Dimension(text)
    assert pickle.loads(pickle.dumps(original)) == original
    assert dimension.check("x = y", {"x": original, "y": text}).sides[0].dimension == original


def test_dimensions_and_units_compute():
    assert (Dimension("kg") * Dimension("m") / Dimension("s") ** 2).name == "force"
    assert (Dimension("K") ** (1 / 3)).exponents == {"Theta": Fraction(1, 3)}
    assert dimension.convert(100, "°C", "°F") == 212
    assert Units({"smoot": "67 in"}).parse("smoot").si_factor == pytest.approx(1.7018)


def test_an_undeclared_name_is_an_error_that_locates_it():
    with pytest.raises(NotationError) as raised:
        dimension.check("E = m * c^2", MOTION)
    assert (raised.value.undeclared, raised.value.span) == (("c",), (8, 9))
