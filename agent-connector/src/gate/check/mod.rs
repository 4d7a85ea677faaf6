//! Checks, and what they find.

mod command;
mod report;
pub(crate) mod rules;
mod runners;
mod spec;
mod test_rules;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

pub(crate) use command::{CommandCheck, Site};
pub(crate) use report::TestReport;
pub(crate) use runners::PYTHON_PACKAGES;
pub use spec::CheckSpec;
pub use test_rules::Canary;

use crate::gate::tree::Digest;
use crate::gate::verdict::{CanaryResult, CheckResult, CheckStatus, millis};
use crate::text;

/// Judges a frozen tree.
///
/// Add one to a contract with [`CheckSpec::custom`]. The gate
/// drops the future when the check's time is up or the run is aborted.
#[async_trait]
pub trait Check: Send + Sync + 'static {
    /// Judges the tree at `root`. That directory is a private copy, which is thrown away after the
    /// call.
    async fn judge(&self, root: &Path) -> Finding;
}

/// What one run of a check found.
#[derive(Clone, Debug)]
#[must_use]
pub struct Finding {
    pub(crate) status: CheckStatus,
    /// One sentence on why it did not pass.
    pub(crate) note: Option<String>,
    pub(crate) output: String,
    pub(crate) exit_code: Option<i32>,
    pub(crate) tests: Option<Arc<TestReport>>,
    pub(crate) canary: Option<CanaryResult>,
}

impl Finding {
    /// The tree is good.
    pub fn pass() -> Self {
        Self {
            status: CheckStatus::Passed,
            note: None,
            output: String::new(),
            exit_code: None,
            tests: None,
            canary: None,
        }
    }

    /// The tree is not good. Unless the check is hidden, the agent is shown `output`.
    pub fn fail(output: impl Into<String>) -> Self {
        Self { status: CheckStatus::Failed, output: output.into(), ..Self::pass() }
    }

    /// The check could not tell, which is never held against the agent.
    pub fn undecided(why: impl Into<String>) -> Self {
        Self::new(CheckStatus::Undecided, why)
    }

    pub(crate) fn new(status: CheckStatus, note: impl Into<String>) -> Self {
        Self::pass().with_status(status, note)
    }

    /// What the verdict keeps of this finding.
    pub(crate) fn to_result(&self, spec: &CheckSpec, elapsed: Duration) -> CheckResult {
        CheckResult {
            name: spec.name.clone(),
            status: self.status,
            note: self.note.as_deref().map(|note| text::shorten(note, 1024)),
            hidden: spec.hidden,
            advisory: spec.advisory,
            exit_code: self.exit_code,
            tests: self.tests.as_ref().map(|report| report.totals),
            uncounted: self.tests.is_none() && self.exit_code.is_some() && spec.tests.are_wanted(),
            canary: self.canary,
            flaky: Vec::new(),
            output_file: None,
            output_hash: Digest::of(&self.output),
            elapsed_ms: millis(elapsed),
        }
    }

    pub(crate) fn has_test(&self, id: &str) -> bool {
        self.tests.as_ref().is_some_and(|report| report.find(id).total() > 0)
    }

    /// Whether it may have tests that it did not name, as when they did not build.
    pub(crate) fn may_hide_tests(&self) -> bool {
        self.status != CheckStatus::Passed && self.tests.is_none()
            || self.tests.as_ref().is_some_and(|report| report.is_partial())
    }

    /// Whether its runner failed only because the project has no tests yet.
    pub(crate) fn found_no_tests(&self) -> bool {
        let is_empty = |report: &Arc<TestReport>| {
            report.fails_when_empty && !report.is_partial() && report.totals.total() == 0
        };
        self.tests.as_ref().is_some_and(is_empty)
    }

    pub(crate) fn with_status(self, status: CheckStatus, note: impl Into<String>) -> Self {
        Self { status, note: Some(note.into()), ..self }
    }
}

pub(crate) struct FnCheck<F>(pub Arc<F>);

#[async_trait]
impl<F: Fn(&Path) -> Finding + Send + Sync + 'static> Check for FnCheck<F> {
    async fn judge(&self, root: &Path) -> Finding {
        let (judge, root) = (Arc::clone(&self.0), root.to_owned());
        let found = tokio::task::spawn_blocking(move || judge(&root)).await;
        found.unwrap_or_else(|_| Finding::undecided("it panicked"))
    }
}
