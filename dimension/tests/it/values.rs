//! Comparing the values of sides.

use kumiki_dimension::{Cause, Checker, Code, Report, Severity, Units, Values, Verdict};

use crate::corpus;

/// The word that the corpus files have for this report.
pub(crate) fn label(report: &Report) -> &'static str {
    match (report.verdict(), report.values().unwrap()) {
        (Verdict::Inconsistent, _) => "bad",
        (_, Values::Differ) => "differ",
        (_, Values::Agree) => "agree",
        (Verdict::Consistent, _) => "ok",
        (Verdict::Undetermined, _) => "open",
    }
}

fn check(line: &str) -> Report {
    let (chain, variables) = line.split_once(" @ ").unwrap_or((line, ""));
    let variables = variables.split_whitespace().filter_map(|variable| variable.split_once(':'));
    let builder =
        variables.fold(Checker::builder(), |builder, (name, unit)| builder.variable(name, unit));
    builder
        .values(true)
        .build()
        .unwrap()
        .check(chain)
        .unwrap_or_else(|error| panic!("{line}: {error}"))
}

fn codes(report: &Report) -> Vec<(Severity, Code)> {
    report.diagnostics().iter().map(|finding| (finding.severity(), finding.code())).collect()
}

#[test]
fn chains() {
    for line in corpus::lines(include_str!("../corpus/values.txt")) {
        let (expected, chain) = line.split_once(' ').unwrap();
        let report = check(chain.trim_start());
        assert_eq!(label(&report), expected, "{chain}: {:?}", report.diagnostics());
    }
}

#[test]
fn a_difference_gives_the_ratio_and_the_likely_cause() {
    for (chain, ratio, cause) in [
        ("5 km = 5 m", 0.001, Some(Cause::Prefix)),
        ("2 m × 3 m = 60 m^2", 10.0, Some(Cause::PowerOfTen)),
        ("2 h = 2 min", 1.0 / 60.0, Some(Cause::Conversion)),
        ("2 m - 5 m = 3 m", -1.0, Some(Cause::Sign)),
        ("4 m × 3 m = 6 m^2", 0.5, Some(Cause::FactorOfTwo)),
        ("2π × 10 Hz = 10 Hz", 1.0 / std::f64::consts::TAU, Some(Cause::FactorOfPi)),
        ("2 m + 3 m = 7 m", 1.4, None),
    ] {
        let report = check(chain);
        let difference = report.diagnostics()[0].difference().unwrap();
        assert!((difference.ratio().unwrap() / ratio - 1.0).abs() < 1e-12, "{chain}");
        assert_eq!((difference.cause(), report.verdict()), (cause, Verdict::Consistent), "{chain}");
    }
    assert_eq!(
        check("5 km = 5 m").diagnostics()[0].message(),
        "`5 m` is 0.001 times `5 km`; its number should be 5000; the likely cause is a wrong prefix"
    );
}

#[test]
fn the_written_digits_set_the_tolerance() {
    assert_eq!(codes(&check("1.26 km = 1.3 km")), []);
    assert_eq!(codes(&check("1.260 km = 1.265 km")), [(Severity::Warning, Code::Imprecise)]);
    assert_eq!(codes(&check("1.26 km = 1.300 km")), [(Severity::Error, Code::ValueMismatch)]);
    assert_eq!(codes(&check("1.26 km ≈ 1.300 km")), []);
    // Rounding in the operands grows in a difference.
    assert_eq!(codes(&check("2.31 g - 2.29 g = 0.027 g")), []);
}

#[test]
fn dropped_units_are_a_warning_only_with_values() {
    let chain = "t = 2.0/0.10 = 20 s";
    assert_eq!(codes(&check(&format!("{chain} @ t:s"))), [(Severity::Warning, Code::DroppedUnits)]);
    let without = Checker::new([("t", "s")]).unwrap().check(chain).unwrap();
    assert_eq!((without.verdict(), without.values()), (Verdict::Inconsistent, None));
    // No two dimensions were compared here.
    assert_eq!(check("2.0/0.10 = 20 s").verdict(), Verdict::Undetermined);
}

#[test]
fn a_side_that_cannot_be_computed_keeps_the_rest_from_agreeing() {
    assert_eq!(check("erf(1) = 0.8427 = 84.27%").values(), Some(Values::Unchecked));
    assert_eq!(check("1e400 m = 1e400 m").values(), Some(Values::Unchecked));
}

#[test]
fn your_own_units_have_values() {
    let units = Units::new().define("smoot", "67 in").unwrap();
    let checker = Checker::builder().units(units).values(true).build().unwrap();
    assert_eq!(checker.check("2 kilosmoots = 3403.6 m").unwrap().values(), Some(Values::Agree));
    assert_eq!(checker.check("2 smoots = 2 m").unwrap().values(), Some(Values::Differ));
}
