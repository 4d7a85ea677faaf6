//! Any text gets a report whose spans lie in it and whose counts add up, and which can be drawn.

#![no_main]

use std::sync::LazyLock;

use kumiki_dimension::{Checker, Style, Values, Verdict};
use libfuzzer_sys::fuzz_target;

static CHECKER: LazyLock<Checker> = LazyLock::new(|| Checker::new([("c", "m/s")]).unwrap());

fuzz_target!(|text: &str| {
    let report = CHECKER.check_document(text).unwrap();
    let findings = report.diagnostics();
    let sides = report.sides().iter().map(|side| side.span());
    for span in findings.iter().filter_map(|finding| finding.span()).chain(sides) {
        assert_eq!(text[..span.bytes().start].chars().count(), span.chars().start);
        assert_eq!(text[span.bytes()].chars().count(), span.chars().len());
    }
    let has_mismatch = findings.iter().any(|finding| finding.mismatch().is_some());
    assert_eq!(has_mismatch, report.verdict() == Verdict::Inconsistent);
    let has_difference = findings.iter().any(|finding| finding.difference().is_some());
    assert_eq!(has_difference, report.values() == Some(Values::Differ));
    let coverage = report.coverage().unwrap();
    assert_eq!(coverage.chains, coverage.checked + coverage.definitions + coverage.skipped);
    assert!(coverage.checked > 0 || report.verdict() == Verdict::Undetermined);
    report.render(Style::Plain);
});
