//! Whole texts.

use kumiki_dimension::{Checker, Code, Report, Values, Verdict, limits};

use crate::{corpus, values};

fn check(text: &str) -> Report {
    Checker::builder().build().unwrap().check_document(text).unwrap()
}

#[test]
fn texts_get_their_answer_however_they_were_saved() {
    for line in corpus::lines(include_str!("../corpus/documents.txt")) {
        let (expected, text) = line.split_once(' ').unwrap();
        let text = text.trim_start();
        for saved in [
            text.replace('⏎', "\n"),
            text.replace('⏎', "\r"),
            text.replace('⏎', " \t\n"),
            format!(
                "{}\x1b[0m",
                text.replace('⏎', "\x1b[0m\n").replace(" = ", " \x1b[1;32m=\x1b[0m ")
            ),
            format!("\u{feff}{}\r\n", text.replace('⏎', "\r\n")),
        ] {
            let report = check(&saved);
            assert_eq!(values::label(&report), expected, "{saved:?}: {:?}", report.diagnostics());
        }
    }
}

#[test]
fn colour_codes_hide_no_mistake_and_move_no_finding() {
    let text = "\x1b[1mé\x1b[0m \x1b]0;unfinished\n\x1b[32mv = 6 m / 2 s = 3 kg\x1b[0m\n";
    let report = check(text);
    assert_eq!(report.verdict(), Verdict::Inconsistent);
    let plain = check(&text.replace("\x1b[32m", "     ").replace("\x1b[0m", "    "));
    assert_eq!(report.diagnostics()[0].span(), plain.diagnostics()[0].span());
}

#[test]
fn what_cannot_be_read_is_listed_and_counted() {
    let text = "Größe: $m = 2$ kg. Since $F = \\foo a$,\n\n**2 h = 100 min**.";
    let report = check(text);
    let found: Vec<_> = report
        .diagnostics()
        .iter()
        .map(|finding| (finding.code(), &text[finding.span().unwrap().bytes()]))
        .collect();
    assert_eq!(found, [(Code::SkippedText, r"F = \foo a"), (Code::ValueMismatch, "100 min")]);
    assert_eq!(report.diagnostics()[1].span().unwrap().chars(), 48..55);
    let coverage = report.coverage().unwrap();
    assert_eq!(
        (coverage.chains, coverage.checked, coverage.definitions, coverage.skipped),
        (3, 1, 1, 1)
    );
}

#[test]
fn a_text_with_nothing_to_check_is_undetermined() {
    for text in ["", "No mathematics.", "$E = mc^2$", "m = 2 kg"] {
        let report = check(text);
        assert_eq!(
            (report.verdict(), report.values()),
            (Verdict::Undetermined, Some(Values::Unchecked)),
            "{text}"
        );
    }
}

#[test]
fn declared_variables_hold_throughout() {
    let checker = Checker::new([("E", "J"), ("c", "m/s")]).unwrap();
    let verdict = |text| checker.check_document(text).unwrap().verdict();
    assert_eq!(verdict("With m = 2 kg, $E = mc^2$."), Verdict::Consistent);
    assert_eq!(verdict("So E = 2 kg."), Verdict::Inconsistent);
}

#[test]
fn size_has_a_limit_and_findings_past_theirs_are_counted() {
    let checker = Checker::builder().build().unwrap();
    assert!(
        checker.check_document(&" ".repeat(limits::DOCUMENT_BYTES + 1)).unwrap_err().is_limit()
    );
    let report = check(&"2 h = 2 min\n".repeat(limits::FINDINGS + 5));
    assert_eq!(report.coverage().unwrap().values, limits::FINDINGS + 5);
    assert_eq!(report.diagnostics().last().unwrap().message(), "5 more findings are not listed");
    let report = check(&format!("1 = 1{}\n\n2 h = 2 min", " + 0".repeat(limits::EQUATION_BYTES)));
    assert_eq!((report.coverage().unwrap().skipped, report.values()), (1, Some(Values::Differ)));
}
