//! Python's unittest, whose results are observed as it records them.

use super::junit::Case;
use super::{Launch, TestRunner, events};
use crate::Result;
use crate::gate::check::report::TestReport;
use crate::gate::verdict::TestCounts;
use crate::process::Stream;

#[derive(Default)]
pub(super) struct Unittest {
    /// The totals of its last lines, for where the hook does not get through, as with `python -I`.
    printed: Option<TestReport>,
    /// From `Ran 3 tests in 0.001s`, until the line that says how they ended.
    ran: Option<u64>,
}

impl TestRunner for Unittest {
    fn ask(&mut self, launch: &mut Launch) -> Result<()> {
        launch.write("python/kumiki_unittest.py", include_str!("hooks/kumiki_unittest.py"))
    }

    fn cues(&self) -> &'static [&'static str] {
        if self.ran.is_some() { &[""] } else { &["Ran "] }
    }

    fn read_line(&mut self, _: Stream, line: &str) {
        if line.is_empty() {
            return;
        }
        let ran = std::mem::replace(&mut self.ran, number_run(line));
        if let Some(counts) = ran.and_then(|ran| ending(ran, line)) {
            self.printed.get_or_insert_default().add_unnamed(counts);
        }
    }

    fn finish(self: Box<Self>, launch: &Launch) -> Option<TestReport> {
        // Under pytest, such lines can only be the output of a test.
        events::read(launch, "unittest").or(self.printed.filter(|_| !events::has(launch, "pytest")))
    }
}

fn number_run(line: &str) -> Option<u64> {
    let (count, rest) = line.strip_prefix("Ran ")?.split_once(' ')?;
    count.parse().ok().filter(|_| rest.starts_with("test in ") || rest.starts_with("tests in "))
}

/// `OK (skipped=1)` or `FAILED (failures=1, errors=2)`
fn ending(ran: u64, line: &str) -> Option<TestCounts> {
    let details = line.strip_prefix("OK").or_else(|| line.strip_prefix("FAILED"))?;
    let total = |labels: &[&str]| {
        let parts = details.trim_matches([' ', '(', ')']).split(", ");
        let wanted =
            parts.filter_map(|part| part.split_once('=')).filter(|it| labels.contains(&it.0));
        wanted.filter_map(|(_, count)| count.parse().ok()).fold(0, u64::saturating_add)
    };
    // Subtests and hooks are among these numbers, but not among the tests that ran.
    let failed = total(&["failures", "errors", "unexpected successes"]).min(ran);
    let skipped = total(&["skipped", "expected failures"]).min(ran - failed);
    Some(TestCounts { passed: ran - failed - skipped, failed, skipped })
}

/// Whether an XML runner made up this failed case for a module or a hook.
pub(super) fn is_pseudo_test(case: &Case) -> bool {
    let first_word = case.name.split(' ').next();
    case.class.ends_with("._FailedTest")
        || matches!(
            first_word,
            Some("setUpClass" | "tearDownClass" | "setUpModule" | "tearDownModule")
        )
}
