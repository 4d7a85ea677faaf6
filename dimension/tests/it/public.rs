//! The targets on the public corpora, which are kept outside the repository. With `--nocapture` each test
//! prints its figures.

use kumiki_dimension::{Checker, RationalDimension, Report, Severity, Units, Values, Verdict};
use serde_json::Value;

fn rows(files: &[&str]) -> Vec<Value> {
    files.iter().flat_map(|file| crate::data::rows(&format!("public/{file}.jsonl"))).collect()
}

fn check(row: &Value, values: bool) -> Option<Report> {
    let variables = row["variables"].as_object().unwrap().iter();
    let builder = variables.fold(Checker::builder(), |builder, (name, unit)| {
        builder.variable(name, unit.as_str().unwrap())
    });
    builder.values(values).build().ok()?.check(row["equation"].as_str().unwrap()).ok()
}

fn has_error(report: &Report) -> bool {
    report.diagnostics().iter().any(|finding| finding.severity() == Severity::Error)
}

#[track_caller]
fn assert_share(what: &str, outcomes: impl Iterator<Item = bool>, least: f64) {
    let (good, all) =
        outcomes.fold((0, 0), |(good, all), is_good| (good + u32::from(is_good), all + 1));
    println!("{what}: {good} of {all}");
    assert!(all > 0 && f64::from(good) >= least * f64::from(all), "{what}: {good} of {all}");
}

#[test]
#[ignore = "needs the outside data"]
fn formulas_and_worked_lines() {
    let formulas = [
        "equations-fluids",
        "equations-pdg",
        "equations-symplyphysics-printed",
        "equations-symplyphysics-typed",
    ];
    for (what, files, least) in [
        ("formulas", &formulas[..], 0.99),
        ("worked lines", &["worked-llm", "worked-llm-read"], 0.96),
    ] {
        let rows = rows(files);
        let verdict = |row| check(row, false).map(|report| report.verdict());
        let expected = |row: &Value| {
            if row["consistent"] == true { Verdict::Consistent } else { Verdict::Inconsistent }
        };
        assert_share(what, rows.iter().map(|row| verdict(row) == Some(expected(row))), least);
        let twins = rows.iter().filter(|row| row.get("parent").is_some());
        assert_share(
            "twins not accepted",
            twins.map(|row| verdict(row) != Some(Verdict::Consistent)),
            1.0,
        );
    }
}

#[test]
#[ignore = "needs the outside data"]
fn unit_strings_and_scales() {
    let unit = |row: &Value| Units::new().parse(row["unit"].as_str().unwrap()).ok();
    let dimension = |row: &Value| {
        serde_json::from_value::<RationalDimension>(row["dimension"].clone()).unwrap()
    };
    let strings = rows(&[
        "units-astropy",
        "units-qudt-name",
        "units-qudt-symbol",
        "units-qudt-ucum",
        "units-siunitx",
        "units-typed",
    ]);
    assert_share(
        "units",
        strings.iter().map(|row| unit(row).is_some_and(|unit| unit.dimension() == dimension(row))),
        0.92,
    );
    let is_open = |row| {
        unit(row)
            .is_none_or(|unit| unit.dimension() == dimension(row) || !unit.warnings().is_empty())
    };
    assert_share("units not misread in silence", strings.iter().map(is_open), 0.999);
    let is_right =
        |row: &Value| {
            let factor = unit(row)?.si_factor();
            Some(factor.is_some_and(|factor| {
                (factor / row["si_factor"].as_f64().unwrap() - 1.0).abs() < 1e-6
            }))
        };
    assert_share(
        "factors of the units that are read",
        rows(&["scales"]).iter().filter_map(is_right),
        1.0,
    );
}

#[test]
#[ignore = "needs the outside data"]
fn values() {
    let rows = rows(&["values"]);
    let group = |name: &'static str| {
        rows.iter().filter(move |row| row["group"] == name).map(|row| check(row, true))
    };
    let is = |values| {
        move |report: Option<Report>| report.is_some_and(|report| report.values() == Some(values))
    };
    assert_share("true chains that agree", group("true").map(is(Values::Agree)), 0.93);
    assert_share(
        "true chains that do not differ",
        group("true").map(is(Values::Differ)).map(|differs| !differs),
        0.995,
    );
    assert_share("twins found", group("twin").map(is(Values::Differ)), 0.93);
    assert_share("slips found", group("slip").map(is(Values::Differ)), 0.85);
    assert_share(
        "bare chains without an error",
        group("bare").map(|report| report.is_some_and(|report| !has_error(&report))),
        0.9,
    );
}

#[test]
#[ignore = "needs the outside data"]
fn documents() {
    let (rows, checker) = (rows(&["documents"]), Checker::builder().build().unwrap());
    let group = |name: &'static str| {
        let rows = rows.iter().filter(move |row| row["group"] == name);
        rows.map(|row| (row, checker.check_document(row["text"].as_str().unwrap()).unwrap()))
    };
    let found = |(row, report): (&Value, Report)| -> Vec<bool> {
        let errors =
            report.diagnostics().iter().filter(|finding| finding.severity() == Severity::Error);
        let spans: Vec<_> = errors.map(|finding| finding.span().unwrap().chars()).collect();
        let is_found = |fault: &Value| {
            let [start, end] = ["start", "end"].map(|edge| fault[edge].as_u64().unwrap() as usize);
            spans.iter().any(|span| span.start < end && start < span.end)
        };
        row["errors"].as_array().unwrap().iter().map(is_found).collect()
    };
    assert_share(
        "clean answers without an error",
        group("clean").map(|(_, report)| !has_error(&report)),
        0.9,
    );
    assert_share("planted faults found", group("planted").flat_map(found), 0.85);
    assert_share("real faults found", group("real").flat_map(found), 0.8);
}
