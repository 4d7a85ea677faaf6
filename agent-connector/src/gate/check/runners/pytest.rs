//! pytest, which is given a plug-in.

use super::junit::Case;
use super::{Launch, TestRunner, events};
use crate::Result;
use crate::gate::check::report::TestReport;
use crate::gate::verdict::TestCounts;
use crate::process::Stream;

#[derive(Default)]
pub(super) struct Pytest {
    /// The totals of its last line, for where the plug-in does not get through, as under tox.
    printed: Option<TestReport>,
}

impl TestRunner for Pytest {
    fn ask(&mut self, launch: &mut Launch) -> Result<()> {
        launch.write("python/kumiki_pytest.py", include_str!("hooks/kumiki_pytest.py"))
    }

    fn cues(&self) -> &'static [&'static str] {
        &[" passed", " failed", " skipped", " error", " xfailed", " xpassed"]
    }

    fn read_line(&mut self, _: Stream, line: &str) {
        if let Some(report) = summary(line) {
            self.printed.get_or_insert_default().merge(report);
        }
    }

    fn finish(self: Box<Self>, launch: &Launch) -> Option<TestReport> {
        events::read(launch, "pytest").or(self.printed)
    }
}

/// `=== 1 failed, 2 passed, 1 warning in 0.12s ===`
fn summary(line: &str) -> Option<TestReport> {
    let line = line.trim_matches(['=', ' ']);
    if !line.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    let (parts, time) = line.split_once(" in ")?;
    time.split(' ').next()?.strip_suffix('s')?.parse::<f64>().ok()?;
    let (mut report, mut counts) = (TestReport::default(), TestCounts::default());
    for part in parts.split(", ") {
        let (count, label) = part.split_once(' ')?;
        let count: u64 = count.parse().ok()?;
        match label {
            "passed" | "xpassed" => counts.passed = counts.passed.saturating_add(count),
            "failed" => counts.failed = count,
            "skipped" | "xfailed" => counts.skipped = counts.skipped.saturating_add(count),
            "error" | "errors" if count > 0 => report.add_broken("a module or fixture of pytest"),
            _ => {}
        }
    }
    report.add_unnamed(counts);
    (counts.total() > 0 || report.is_partial()).then_some(report)
}

/// Whether pytest made up this failed case for a file that it could not collect.
pub(super) fn is_pseudo_test(case: &Case) -> bool {
    case.message == "collection failure"
}
