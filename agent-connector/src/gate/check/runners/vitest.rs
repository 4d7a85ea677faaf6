//! Vitest, which is given one more reporter.

use super::junit::Case;
use super::{Launch, TestRunner, events};
use crate::Result;
use crate::gate::check::report::TestReport;

pub(super) struct Vitest;

impl TestRunner for Vitest {
    fn ask(&mut self, launch: &mut Launch) -> Result<()> {
        launch.write("node/vitest.cjs", include_str!("hooks/vitest.cjs"))
    }

    fn finish(self: Box<Self>, launch: &Launch) -> Option<TestReport> {
        events::read(launch, "vitest")
    }
}

/// Whether Vitest made up this failed case. It names one after a file that did not load, and one
/// after a `describe` whose hook failed, which then follows the tests inside it.
pub(super) fn is_pseudo_test(case: &Case, earlier: &TestReport) -> bool {
    let extension = case.class.rsplit_once('.').map(|(_, extension)| extension);
    if !matches!(extension, Some("js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx")) {
        return false;
    }
    let inside = format!("{} > ", case.full_name());
    case.name == case.class || earlier.results().any(|(name, _)| name.starts_with(&inside))
}
