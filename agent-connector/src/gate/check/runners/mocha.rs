//! Mocha, which is given a global fixture that listens to its runner.

use super::{Launch, TestRunner, events};
use crate::Result;
use crate::gate::check::report::TestReport;

pub(super) struct Mocha;

impl TestRunner for Mocha {
    fn ask(&mut self, launch: &mut Launch) -> Result<()> {
        launch.write("node/mocha.cjs", include_str!("hooks/mocha.cjs"))
    }

    fn finish(self: Box<Self>, launch: &Launch) -> Option<TestReport> {
        events::read(launch, "mocha")
    }
}

/// Whether Mocha's TAP or XML reporter made up this failed test for a hook.
pub(super) fn is_pseudo_test(name: &str) -> bool {
    ["\"before all\" hook", "\"before each\" hook", "\"after all\" hook", "\"after each\" hook"]
        .iter()
        .any(|hook| name.contains(hook))
}
