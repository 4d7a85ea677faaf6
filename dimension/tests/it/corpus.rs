//! The model-written and model-labelled cases in `tests/corpus`. Each file explains its format.

use kumiki_dimension::{Checker, RationalDimension, Severity, Symbols, Units, Verdict};

pub(crate) struct Case {
    pub(crate) checker: Checker,
    pub(crate) label: &'static str,
    pub(crate) text: String,
}

pub(crate) fn lines(file: &'static str) -> impl Iterator<Item = &'static str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn declare(line: &str) -> Checker {
    let mut builder = Checker::builder();
    for declaration in line.split(';').map(str::trim).filter(|part| !part.is_empty()) {
        let Some((names, unit)) = declaration.split_once(':') else {
            assert_eq!(declaration, "common");
            builder = builder.symbols(Symbols::Common);
            continue;
        };
        for name in names.split_whitespace() {
            builder = if unit.trim() == "?" {
                builder.unknown(name)
            } else {
                builder.variable(name, unit)
            };
        }
    }
    builder.build().unwrap_or_else(|error| panic!("{line}: {error}"))
}

pub(crate) fn cases() -> Vec<Case> {
    let files = [
        include_str!("../corpus/physics.txt"),
        include_str!("../corpus/applied.txt"),
        include_str!("../corpus/notation.txt"),
        include_str!("../corpus/varied.txt"),
    ];
    let mut checker = declare("");
    let mut cases = Vec::new();
    for line in files.into_iter().flat_map(lines) {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("@", declarations) => checker = declare(declarations),
            (label, text) => cases.push(Case {
                checker: checker.clone(),
                label,
                text: text.trim_start().replace('⏎', "\n"),
            }),
        }
    }
    cases
}

#[test]
fn equations() {
    let mut faults = Vec::new();
    for Case { checker, label, text } in cases() {
        let answer = checker.check(&text);
        let found = match &answer {
            Ok(report) if report.verdict() == Verdict::Inconsistent => "bad",
            Ok(report) if report.verdict() == Verdict::Undetermined => "open",
            Ok(report)
                if report
                    .diagnostics()
                    .iter()
                    .any(|found| found.severity() == Severity::Warning) =>
            {
                "warn"
            }
            Ok(_) => "ok",
            Err(error) if error.is_undeclared() => "name",
            Err(_) => "no",
        };
        if found != label {
            let why = answer.map(|report| {
                report
                    .diagnostics()
                    .iter()
                    .map(|found| found.message().to_owned())
                    .collect::<Vec<_>>()
            });
            faults.push(format!("{label} {text}\n    {found}: {why:?}"));
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn units() {
    let mut faults = Vec::new();
    for line in lines(include_str!("../corpus/units.txt")) {
        let (label, spellings) = line.split_once(" : ").unwrap();
        let (warns, dimension) =
            label.strip_prefix("warn ").map_or((false, label), |rest| (true, rest));
        let expected =
            (label != "no").then(|| (dimension.parse::<RationalDimension>().unwrap(), warns));
        for spelling in spellings.split(" | ") {
            let answer = Units::new().parse(spelling);
            if answer.as_ref().ok().map(|unit| (unit.dimension(), !unit.warnings().is_empty()))
                != expected
            {
                faults.push(format!("{spelling}: {answer:?}, not {label}"));
            }
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}
