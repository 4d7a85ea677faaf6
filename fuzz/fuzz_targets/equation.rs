//! Any text gets a report or an error whose spans lie in it, and both can be drawn. The same text is
//! offered as the name of a variable.

#![no_main]

use std::sync::LazyLock;

use kumiki_dimension::{Checker, Severity, Style, Symbols, Values, Verdict};
use libfuzzer_sys::fuzz_target;

static CHECKERS: LazyLock<[Checker; 3]> = LazyLock::new(|| {
    let variables = [
        ("x", "m"),
        ("t", "s"),
        ("v_0", "m/s"),
        ("m", "kg"),
        ("F", "N"),
        ("n", "1"),
        ("theta", "rad"),
        ("[A]", "M"),
        ("E^0", "V"),
        (r"\dot{m}", "kg/s"),
        ("Delta_T", "K"),
        ("dt", "s"),
    ];
    let declared = variables
        .into_iter()
        .fold(Checker::builder(), |builder, (name, unit)| builder.variable(name, unit));
    let solving =
        declared.clone().variable("d", "m").unknown("k").unknown("G").symbols(Symbols::Common);
    [declared.clone(), solving, declared.values(true)].map(|builder| builder.build().unwrap())
});

fuzz_target!(|text: &str| {
    for checker in CHECKERS.iter() {
        match checker.check(text) {
            Ok(report) => {
                let findings = report.diagnostics();
                let has_error =
                    findings.iter().any(|finding| finding.severity() == Severity::Error);
                let differs = report.values() == Some(Values::Differ);
                assert_eq!(has_error, report.verdict() == Verdict::Inconsistent || differs);
                assert!(
                    findings
                        .iter()
                        .filter_map(|finding| finding.span())
                        .all(|span| text.get(span.bytes()).is_some())
                );
                assert!(report.sides().len() >= 2);
                assert!(
                    report.sides().iter().all(|side| text[side.span().bytes()] == *side.text())
                );
                report.render(Style::Plain);
            }
            Err(error) => {
                assert!(error.span().is_none_or(|span| text.get(span.bytes()).is_some()));
                error.render(Style::Plain);
            }
        }
    }
    let _ = Checker::new([(text, "m")]);
});
