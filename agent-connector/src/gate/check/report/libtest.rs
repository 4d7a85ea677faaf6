//! Reads the output of Rust's test harness, a line at a time.

use super::{TestCounts, TestReport};

#[derive(Debug, Default)]
pub(super) struct Libtest {
    report: Option<TestReport>,
    suite: Option<Suite>,
    after_blank_line: bool,
}

#[derive(Debug, Default)]
struct Suite {
    /// `None` if a filter has dropped the line that says how many tests there are.
    announced: Option<u64>,
    /// Whether it began as only libtest does. Any script may say that it is running tests.
    is_certain: bool,
    seen: TestCounts,
    /// Tests whose own output pushed their result off their line.
    unresolved: Vec<String>,
    /// Past the results, among captured output that can look like anything.
    in_details: bool,
}

impl Libtest {
    pub(super) fn line(&mut self, line: &str) {
        let line = line.trim_end();
        let is_certain = std::mem::replace(&mut self.after_blank_line, line.is_empty());
        if let Some(counts) = summary(line) {
            return self.end_suite(counts);
        }
        if self.suite.as_ref().is_some_and(|suite| suite.in_details) {
            return;
        }
        if let Some(announced) = announcement(line) {
            self.abandon_suite();
            self.suite = Some(Suite { announced: Some(announced), is_certain, ..Suite::default() });
        }
        match (result(line), &mut self.suite) {
            (Some((name, Some(result))), suite) => {
                suite.get_or_insert_default().seen.add(result);
                self.report.get_or_insert_default().name(name, result);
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

    /// `None` if the output was not libtest's.
    pub(super) fn finish(mut self) -> Option<TestReport> {
        self.abandon_suite();
        self.report
    }

    fn end_suite(&mut self, counts: TestCounts) {
        let is_anothers = |suite: &Suite| {
            suite.in_details && suite.announced.is_some_and(|total| total != counts.total())
        };
        if self.suite.as_ref().is_some_and(is_anothers) {
            return;
        }
        let report = self.report.get_or_insert_default();
        report.totals.add(counts);
        for name in self.suite.take().into_iter().flat_map(|suite| suite.unresolved) {
            report.name(
                name,
                if counts.failed == 0 { TestCounts::PASSED } else { TestCounts::FAILED },
            );
        }
    }

    fn abandon_suite(&mut self) {
        let Some(suite) =
            self.suite.take().filter(|suite| suite.is_certain || self.report.is_some())
        else {
            return;
        };
        let report = self.report.get_or_insert_default();
        report.unfinished |=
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
fn result(line: &str) -> Option<(String, Option<TestCounts>)> {
    let (name, rest) = line.strip_prefix("test ")?.split_once(" ...")?;
    let result = match rest.trim_start().split([' ', ',']).next() {
        Some("ok") => Some(TestCounts::PASSED),
        Some("FAILED") => Some(TestCounts::FAILED),
        Some("ignored") => Some(TestCounts::SKIPPED),
        _ => None,
    };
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
    use super::*;

    fn read(output: &str) -> Option<TestReport> {
        let mut reader = Libtest::default();
        output.lines().for_each(|line| reader.line(line));
        reader.finish()
    }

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
        assert_eq!(Vec::from_iter(report.by_name.keys()), ["a", "b", "c", "src/lib.rs - add"]);
        assert_eq!(report.by_name["a"].passed, 2);
        assert_eq!(report.totals, TestCounts { passed: 3, failed: 1, skipped: 1 });
        assert!(!report.unfinished);
    }

    #[test]
    fn a_terse_run_is_counted() {
        let report =
            read("running 2 tests\n..\ntest result: ok. 2 passed; 0 failed; 0 ignored\n").unwrap();
        assert_eq!((report.totals.passed, report.by_name.len()), (2, 0));
    }

    #[test]
    fn an_early_exit_is_unfinished() {
        assert!(read("running 2 tests\ntest a ... ok\n").unwrap().unfinished);
        assert!(read("\nrunning 2 tests\n").unwrap().unfinished);
    }

    #[test]
    fn a_script_is_not_taken_for_libtest_but_filtered_output_is() {
        assert!(read("running 2 tests\nall good\n").is_none());
        let report = read("test a ... ok\ntest b ... FAILED\n").unwrap();
        assert_eq!((report.totals.ran(), report.by_name.len(), report.unfinished), (2, 2, false));
    }
}
