//! The rounds of checks by which an attempt's work is judged.
//!
//! The work must first pass the tests as they were, and only then the tests as the agent left them.
//! An edit to a test can therefore get the work rejected, but never accepted. The one exception is
//! a baseline that passes, where only a test that the agent wrote can show that anything was done.

use std::sync::Arc;

use super::checks::Checks;
use super::result::results;
use crate::gate::judge::{CheckRun, OldTests};
use crate::gate::snapshot::Submission;
use crate::gate::tree::{Manifest, blocking};
use crate::gate::verdict::{CheckStatus, Conclusion, Evidence, Fault, Reason, Round, decide};
use crate::text::list_briefly;

/// The conclusion, and the checks of the round that it comes from.
type Judgement = (Conclusion, Vec<CheckRun>);

pub(super) struct Rounds<'a> {
    pub checks: Checks<'a>,
    pub work: &'a Arc<Submission>,
    /// The agent timed out or failed while working.
    pub cut_short: bool,
}

impl Rounds<'_> {
    pub(super) async fn judge(&self, judged: Manifest) -> Result<Judgement, Fault> {
        let judged = Arc::new(judged);
        let (setup, work, tree) =
            (Arc::clone(&self.checks.runner.setup), Arc::clone(self.work), Arc::clone(&judged));
        let OldTests { tree, restored, touches_runner } =
            blocking(move || setup.with_old_tests(&work, &tree)).await?;

        let (mut conclusion, mut checks) = self.on_old_tests(tree, restored.is_empty()).await?;
        if !restored.is_empty() {
            if conclusion.reason != Reason::ChecksPassed {
                let caveat = format!(
                    "these files were put back as they were before: {}",
                    list_briefly(&restored)
                );
                conclusion.message += &format!("; for that, {caveat}");
                conclusion.advice = Some(format!(
                    "the work must pass the tests as they were, so for the checks {caveat}"
                ));
                return Ok((conclusion, checks));
            }
            checks = self.checks.on_new_tests(&judged, &checks, touches_runner).await?;
            conclusion = self.decide(&checks);
        }
        if conclusion.reason == Reason::ChecksPassed && self.checks.runner.setup.contract.repeat > 0
        {
            checks = self.checks.repeat_accepted(&judged, checks).await?;
            conclusion = self.decide(&checks);
        }
        if conclusion.reason == Reason::ChecksPassed {
            conclusion = self.with_evidence(conclusion, &checks).await?;
        }
        Ok((conclusion, checks))
    }

    async fn on_old_tests(&self, tree: Manifest, is_the_work: bool) -> Result<Judgement, Fault> {
        let setup = &self.checks.runner.setup;
        let checks = if tree == setup.snapshot.tree {
            // The baseline's results are reused, because on the same tree a second run could pass
            // only through a flaky test.
            self.baseline().to_vec()
        } else {
            let round = if is_the_work { Round::Work } else { Round::OldTests };
            self.checks.run(round, &Arc::new(tree), self.baseline()).await?
        };
        let conclusion = self.decide(&checks);
        let missing = setup.contract.must_turn_but_absent(checks.iter().map(|check| &check.found));
        if conclusion.reason == Reason::ChecksPassed && !missing.is_empty() {
            let message = format!("tests that must turn did not run: {}", list_briefly(&missing));
            return Ok((advised(Reason::TestsMissing, message), checks));
        }
        Ok((conclusion, checks))
    }

    /// Records which tests an acceptance rests on. If no test supports it, the acceptance is
    /// withdrawn.
    async fn with_evidence(
        &self,
        mut conclusion: Conclusion,
        checks: &[CheckRun],
    ) -> Result<Conclusion, Fault> {
        let contract = &self.checks.runner.setup.contract;
        let has_turned = required(self.baseline()).any(|it| it.found.status != CheckStatus::Passed);
        let (evidence, clause) = if has_turned {
            (Evidence::ExistingTests, "the project's own tests, which failed before".into())
        } else if contract.allow_passing_baseline {
            (Evidence::NoRegression, "the project's own tests, which passed before too".into())
        } else {
            match self.tests_that_turned(checks).await? {
                Ok(clause) => (Evidence::AgentsTests, clause),
                Err(rejection) => return Ok(rejection),
            }
        };
        conclusion.rests_on = Some(evidence);
        if contract.require_new_test {
            conclusion.message += &format!("; this rests on {clause}");
        }
        Ok(conclusion)
    }

    /// Describes the agent's tests that fail on the old code, or says why there are none.
    async fn tests_that_turned(
        &self,
        checks: &[CheckRun],
    ) -> Result<Result<String, Conclusion>, Fault> {
        let lack = |what: &str| {
            let message = format!(
                "the tests passed before the work too, so it needs a test that fails without it, and {what}"
            );
            Ok(Err(advised(Reason::TestsMissing, message)))
        };
        let (setup, work) = (Arc::clone(&self.checks.runner.setup), Arc::clone(self.work));
        let Some(tree) = blocking(move || setup.with_old_code(&work)).await? else {
            return lack("none was added");
        };
        let on_old = self.checks.run(Round::OldCode, &Arc::new(tree), self.baseline()).await?;
        let (mut turned, mut has_failed) = (Vec::new(), false);
        for (old, new) in required(&on_old).zip(required(checks)) {
            let has_failed_a_test = match (old.found.status, &old.found.tests, &new.found.tests) {
                (CheckStatus::Failed, Some(then), Some(now)) => {
                    let before = turned.len();
                    turned.extend(then.failed().filter(|name| now.get(name).failed == 0));
                    turned.len() > before || then.is_partial() || then.unnamed > 0
                }
                // The tests do not build without the new code, or cannot be counted.
                (CheckStatus::Failed | CheckStatus::TimedOut, ..) => true,
                (CheckStatus::Passed | CheckStatus::TestsMissing, ..) => false,
                _ => return Ok(Err(self.decide(&on_old))),
            };
            has_failed |= has_failed_a_test;
        }
        if !has_failed {
            return lack("those that were added pass on the old code too");
        }
        let names =
            if turned.is_empty() { String::new() } else { format!(": {}", list_briefly(&turned)) };
        Ok(Ok(format!("tests that the agent wrote, which fail on the old code{names}")))
    }

    fn baseline(&self) -> &[CheckRun] {
        &self.checks.recorder.history.baseline
    }

    fn decide(&self, checks: &[CheckRun]) -> Conclusion {
        decide(&results(self.baseline()), &results(checks), self.cut_short)
    }
}

fn required(checks: &[CheckRun]) -> impl Iterator<Item = &CheckRun> {
    checks.iter().filter(|check| !check.result.advisory)
}

/// A conclusion whose message is also passed to the agent, word for word.
fn advised(reason: Reason, message: String) -> Conclusion {
    Conclusion { advice: Some(message.clone()), ..Conclusion::new(reason, message) }
}
