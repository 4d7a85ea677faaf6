//! What one attempt returns.

use std::sync::Arc;

use crate::gate::judge::CheckRun;
use crate::gate::snapshot::Submission;
use crate::gate::tree::Digest;
use crate::gate::verdict::{CheckResult, Conclusion, OutcomeKind, Verdict};
use crate::notes::questions::Clarification;

/// The work that one attempt left, and what the gate made of it.
pub(super) struct AttemptResult {
    pub conclusion: Conclusion,
    pub work: Arc<Submission>,
    /// `None` if an outage kept the work from being judged.
    pub judged_tree: Option<Digest>,
    pub checks: Vec<CheckRun>,
    pub clarification: Option<Clarification>,
}

impl AttemptResult {
    /// Fills in the members of a verdict that are about the run's deciding attempt.
    pub(super) fn describe_in(&self, verdict: &mut Verdict) {
        verdict.judged_tree = self.judged_tree;
        verdict.rests_on =
            self.conclusion.rests_on.filter(|_| verdict.outcome == OutcomeKind::Accepted);
        verdict.checks = results(&self.checks);
        verdict.clarification = self.clarification.clone();
    }
}

pub(super) fn results(checks: &[CheckRun]) -> Vec<CheckResult> {
    checks.iter().map(|check| check.result.clone()).collect()
}
