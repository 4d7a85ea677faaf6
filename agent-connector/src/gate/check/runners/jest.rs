//! Jest, which is asked for its JSON results.

use super::junit::Case;
use super::{Launch, TestRunner, events};
use crate::Result;
use crate::gate::check::report::TestReport;

pub(super) struct Jest;

impl TestRunner for Jest {
    fn ask(&mut self, launch: &mut Launch) -> Result<()> {
        launch.write("node/jest.cjs", include_str!("hooks/jest.cjs"))
    }

    fn finish(self: Box<Self>, launch: &Launch) -> Option<TestReport> {
        events::read(launch, "jest")
    }
}

/// Whether jest-junit made up this failed case for a file or a hook.
pub(super) fn is_pseudo_test(case: &Case) -> bool {
    ["Test suite failed to run", "Test execution failure: could be caused by test hooks"]
        .iter()
        .any(|words| case.class.contains(words) || case.name.contains(words))
}
