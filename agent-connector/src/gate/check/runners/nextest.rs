//! cargo-nextest, read from its status lines. Its JSON is still experimental, and its JUnit XML can
//! be turned on only in the project's own settings.

use std::collections::BTreeSet;

use super::{Launch, TestRunner};
use crate::Result;
use crate::gate::check::report::{Outcome, TestReport};
use crate::process::Stream;

#[derive(Default)]
pub(super) struct Nextest {
    report: Option<TestReport>,
    /// The tests of the run that has started and has not yet been summed up.
    running: Option<Run>,
}

#[derive(Default)]
struct Run {
    tests: TestReport,
    /// Tests whose last try failed. A later try may still pass.
    failing: BTreeSet<String>,
}

impl TestRunner for Nextest {
    /// The shim for Cargo gives nextest `--no-fail-fast` too.
    fn ask(&mut self, launch: &mut Launch) -> Result<()> {
        launch.set_default("NEXTEST_STATUS_LEVEL", "skip");
        Ok(())
    }

    fn cues(&self) -> &'static [&'static str] {
        if self.running.is_some() { &["] "] } else { &["Starting "] }
    }

    fn read_line(&mut self, _: Stream, line: &str) {
        if line.starts_with("    Starting ") && line.contains(" across ") {
            self.end_run(false);
            self.running = Some(Run::default());
        } else if line.starts_with("     Summary [") {
            self.end_run(true);
        } else if let Some(run) = &mut self.running
            && let Some((name, outcome)) = status(line)
        {
            if outcome == Outcome::Failed {
                run.failing.insert(name);
            } else {
                run.failing.remove(&name);
                run.tests.add(&name, outcome);
            }
        }
    }

    fn finish(mut self: Box<Self>, _: &Launch) -> Option<TestReport> {
        self.end_run(false);
        self.report
    }
}

impl Nextest {
    fn end_run(&mut self, is_summed_up: bool) {
        let Some(Run { mut tests, failing }) = self.running.take() else { return };
        failing.iter().for_each(|name| tests.add(name, Outcome::Failed));
        tests.cut_short = !is_summed_up;
        self.report.get_or_insert_default().merge(tests);
    }
}

/// `  TRY 2 PASS [   0.004s] (1/2) crate::binary module::test`
fn status(line: &str) -> Option<(String, Outcome)> {
    // The label ends in column 12, which tells it from the indented output of a test.
    let (label, rest) = line.split_once(" [").filter(|(label, _)| label.len() == 12)?;
    let outcome = match label.split_whitespace().next_back()? {
        _ if label.contains("SETUP") => return None,
        "PASS" | "LEAK" | "TMPASS" | "TIMEOUT-PASS" => Outcome::Passed,
        "SKIP" => Outcome::Skipped,
        "SLOW" | "START" | "TRMNTG" | "TERMINATING" => return None,
        _ if label.contains("RETRY") || label.contains("DELAY") => return None,
        word if word.bytes().all(|byte| !byte.is_ascii_lowercase()) => Outcome::Failed,
        _ => return None,
    };
    let rest = rest.split_once("] ")?.1.trim_start();
    let rest = if rest.starts_with('(') { rest.split_once(") ")?.1 } else { rest };
    let (binary, test) = rest.trim_start().split_once(' ')?;
    Some((format!("{binary}::{}", test.trim()), outcome))
}
