//! `cargo test`, and any other program that prints as Rust's test harness does. Stable Rust has no
//! structured report.

use super::{Launch, TestRunner};
use crate::Result;
use crate::gate::check::report::{Outcome, TestReport};
use crate::gate::verdict::TestCounts;
use crate::process::Stream;

#[derive(Debug, Default)]
pub(super) struct Cargo {
    report: Option<TestReport>,
    suite: Option<Suite>,
    after_blank_line: bool,
}

#[derive(Debug, Default)]
struct Suite {
    /// `None` if a filter has dropped the line that says how many tests there are.
    announced: Option<u64>,
    /// Whether the suite was announced after a blank line, as libtest does. The announcement alone
    /// proves little, since any script may print it.
    is_certain: bool,
    seen: TestCounts,
    /// Tests whose own output pushed their result off their line.
    unresolved: Vec<String>,
    /// Those of `unresolved` that the closing list of failures names.
    failures: Vec<String>,
    /// Whether the results are over and the tests' captured output has begun. That output can look
    /// like anything, so it is not read as results.
    in_details: bool,
}

impl TestRunner for Cargo {
    fn ask(&mut self, launch: &mut Launch) -> Result<()> {
        launch.shim("cargo", include_str!("hooks/cargo.sh"))
    }

    fn cues(&self) -> &'static [&'static str] {
        match &self.suite {
            Some(suite) if suite.in_details && !suite.unresolved.is_empty() => &[""],
            _ => &["test", "failures:", "successes:"],
        }
    }

    fn read_line(&mut self, stream: Stream, line: &str) {
        if stream != Stream::Stdout {
            return;
        }
        let line = line.trim_end();
        let is_certain = std::mem::replace(&mut self.after_blank_line, line.is_empty());
        if let Some(counts) = summary(line) {
            return self.end_suite(counts);
        }
        if let Some(suite) = self.suite.as_mut().filter(|suite| suite.in_details) {
            let listed = line.strip_prefix("    ").filter(|_| !suite.unresolved.is_empty());
            suite.failures.extend(
                listed
                    .filter(|name| suite.unresolved.iter().any(|it| it == name))
                    .map(String::from),
            );
            return;
        }
        if let Some(announced) = announcement(line) {
            self.abandon_suite();
            self.suite = Some(Suite { announced: Some(announced), is_certain, ..Suite::default() });
        }
        match (result(line), &mut self.suite) {
            (Some((name, Some(result))), suite) => {
                suite.get_or_insert_default().seen.add(result.counts());
                self.report.get_or_insert_default().add_uncounted(&name, result);
            }
            (Some((name, None)), Some(suite))
                if Some(suite.unresolved.len() as u64) < suite.announced =>
            {
                suite.unresolved.push(name);
            }
            (None, Some(suite)) => suite.in_details = matches!(line, "failures:" | "successes:"),
            _ => {}
        }
    }

    fn finish(mut self: Box<Self>, _: &Launch) -> Option<TestReport> {
        self.abandon_suite();
        self.report
    }
}

impl Cargo {
    fn end_suite(&mut self, counts: TestCounts) {
        let is_anothers = |suite: &Suite| {
            suite.in_details && suite.announced.is_some_and(|total| total != counts.total())
        };
        if self.suite.as_ref().is_some_and(is_anothers) {
            return;
        }
        let report = self.report.get_or_insert_default();
        report.totals.add(counts);
        let suite = self.suite.take().unwrap_or_default();
        let named = suite.seen.ran() + suite.unresolved.len() as u64;
        report.unnamed = report.unnamed.saturating_add(counts.ran().saturating_sub(named));
        for name in suite.unresolved {
            let has_failed =
                counts.failed > 0 && (suite.failures.is_empty() || suite.failures.contains(&name));
            report.add_uncounted(&name, if has_failed { Outcome::Failed } else { Outcome::Passed });
        }
    }

    fn abandon_suite(&mut self) {
        let Some(suite) =
            self.suite.take().filter(|suite| suite.is_certain || self.report.is_some())
        else {
            return;
        };
        let report = self.report.get_or_insert_default();
        report.cut_short |=
            suite.announced.is_some_and(|total| suite.is_certain || suite.seen.total() < total);
        report.totals.add(suite.seen);
    }
}

/// `running 3 tests`
fn announcement(line: &str) -> Option<u64> {
    let (count, noun) = line.strip_prefix("running ")?.split_once(' ')?;
    count.parse().ok().filter(|_| matches!(noun, "test" | "tests"))
}

/// `test result: ok. 2 passed; 0 failed; 1 ignored; ...`
fn summary(line: &str) -> Option<TestCounts> {
    let (_, counts) = line.strip_prefix("test result: ")?.split_once(". ")?;
    let count = |label| counts.split("; ").find_map(|part| part.strip_suffix(label)?.parse().ok());
    Some(TestCounts {
        passed: count(" passed")?,
        failed: count(" failed")?,
        skipped: count(" ignored").unwrap_or(0),
    })
}

/// `test parser::empty ... ok`
fn result(line: &str) -> Option<(String, Option<Outcome>)> {
    let (name, rest) = line.strip_prefix("test ")?.split_once(" ...")?;
    let result = match rest.trim_start().split([' ', ',']).next() {
        Some("ok") => Some(Outcome::Passed),
        Some("FAILED") => Some(Outcome::Failed),
        Some("ignored") => Some(Outcome::Skipped),
        _ => None,
    };
    // libtest-mimic pads each name to the longest, which changes when a case is added.
    let name = &name.split_whitespace().collect::<Vec<_>>().join(" ");
    // A doctest's name has its line number, which any edit above it changes.
    let doctest =
        name.split_once("(line ").and_then(|(start, rest)| Some((start, rest.split_once(')')?.1)));
    Some((
        doctest.map_or_else(|| name.to_owned(), |(start, end)| [start.trim_end(), end].concat()),
        result,
    ))
}

#[cfg(test)]
mod tests {
    use super::super::tests::{names, read};
    use super::*;

    #[test]
    fn reads_names_but_not_captured_output() {
        let report = read(
            "running 3 tests\ntest a ... ok\ntest b ... ignored, slow\ntest c ... FAILED\n\nfailures:\n\
             running 1 test\ntest inner ... ok\ntest result: ok. 1 passed; 0 failed; 0 ignored\n\
             test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured\n\
             running 2 tests\ntest src/lib.rs - add (line 12) ... ok\ntest a ... noise\nok\n\
             test result: ok. 2 passed; 0 failed; 0 ignored; 0 measured\n",
        )
        .unwrap();
        assert_eq!(names(&report), ["a", "b", "c", "src/lib.rs - add"]);
        assert_eq!(report.get("a").passed, 2);
        assert_eq!(report.totals, TestCounts { passed: 3, failed: 1, skipped: 1 });
        assert!(!report.cut_short);
    }

    #[test]
    fn padding_is_no_part_of_a_name() {
        let report = read("test [ui]    a      ... ok\ntest [other] longer ... ok\n").unwrap();
        assert_eq!(names(&report), ["[other] longer", "[ui] a"]);
    }

    #[test]
    fn a_test_whose_output_hid_its_result_failed_only_if_it_is_listed() {
        let report = read(
            "running 2 tests\ntest a ... noise\nok\ntest b ... noise\nFAILED\n\nfailures:\n    b\n\n\
             test result: FAILED. 1 passed; 1 failed; 0 ignored\n",
        );
        assert_eq!(Vec::from_iter(report.unwrap().failed()), ["b"]);
    }

    #[test]
    fn a_terse_run_is_counted() {
        let report =
            read("running 2 tests\n..\ntest result: ok. 2 passed; 0 failed; 0 ignored\n").unwrap();
        assert_eq!((report.totals.passed, names(&report).len()), (2, 0));
    }

    #[test]
    fn an_early_exit_is_unfinished() {
        assert!(read("running 2 tests\ntest a ... ok\n").unwrap().cut_short);
        assert!(read("\nrunning 2 tests\n").unwrap().cut_short);
    }

    #[test]
    fn a_script_is_not_taken_for_libtest_but_filtered_output_is() {
        assert!(read("running 2 tests\nall good\n").is_none());
        let report = read("test a ... ok\ntest b ... FAILED\n").unwrap();
        assert_eq!((report.totals.ran(), names(&report).len(), report.cut_short), (2, 2, false));
    }
}
