//! The labelled data sets, which are kept outside the repository.

use std::path::PathBuf;

use kumiki_dimension::{Checker, RationalDimension, Units, Verdict};
use serde_json::Value;

pub(crate) fn rows(file: &str) -> Vec<Value> {
    let default = || PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data"));
    let path = std::env::var_os("KUMIKI_TEST_DATA")
        .map_or_else(default, PathBuf::from)
        .join("dimension")
        .join(file);
    let text = std::fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let rows: Vec<_> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!rows.is_empty(), "{file} is empty");
    rows
}

fn checker(variables: &Value) -> Checker {
    Checker::new(
        variables.as_object().unwrap().iter().map(|(name, unit)| (name, unit.as_str().unwrap())),
    )
    .unwrap()
}

fn equation_fault(text: &Value, row: &Value) -> Option<String> {
    let expected =
        if row["consistent"] == true { Verdict::Consistent } else { Verdict::Inconsistent };
    let answer =
        checker(&row["variables"]).check(text.as_str().unwrap()).map(|report| report.verdict());
    (answer != Ok(expected)).then(|| format!("{text}: {answer:?}"))
}

fn unit_fault(text: &Value, dimension: &Value) -> Option<String> {
    let expected: RationalDimension = serde_json::from_value(dimension.clone()).unwrap();
    let answer = Units::new().parse(text.as_str().unwrap()).map(|unit| unit.dimension());
    (answer != Ok(expected)).then(|| format!("{text}: {answer:?}, not {expected}"))
}

#[track_caller]
fn assert_no_faults(file: &str, fault: impl Fn(&Value) -> Option<String>) {
    let faults: Vec<_> = rows(file).iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{file}:\n{}", faults.join("\n"));
}

#[test]
#[ignore = "needs the outside data"]
fn equations() {
    for file in ["feynman.jsonl", "feynman-mutants.jsonl", "typed.jsonl"] {
        assert_no_faults(file, |row| equation_fault(&row["equation"], row));
    }
}

#[test]
#[ignore = "needs the outside data"]
fn units() {
    assert_no_faults("units.jsonl", |row| unit_fault(&row["unit"], &row["dimension"]));
}

#[test]
#[ignore = "needs the outside data"]
fn ambiguous_units_get_their_usual_meaning() {
    assert_no_faults("units-ambiguous.jsonl", |row| {
        unit_fault(&row["unit"], row.get("usual_dimension")?)
    });
}

#[test]
#[ignore = "needs the outside data"]
fn faults_reported_against_other_tools() {
    assert_no_faults("reported.jsonl", |row| match row["kind"].as_str().unwrap() {
        "unit" => unit_fault(&row["input"], &row["dimension"]),
        "equation" => equation_fault(&row["input"], row),
        "pi_groups" => {
            let groups = checker(&row["input"]).pi_groups(&["rho", "v", "D"]).unwrap();
            let is_listed = |group: String| row["right_answer"].as_str().unwrap().contains(&group);
            let is_right = row["group_count"] == groups.len()
                && groups.iter().map(ToString::to_string).all(is_listed);
            (!is_right).then(|| format!("{groups:?}"))
        }
        kind => Some(format!("unknown kind {kind}")),
    });
}
