//! Runs one check, repeats it if the result may have been disturbed, and applies the check's rules.

use std::sync::Arc;
use std::time::Instant;

use super::trial::{Observed, Trial};
use super::{Setup, caches, diagnosis};
use crate::Result;
use crate::gate::check::{CheckSpec, Finding, rules};
use crate::gate::sandbox::{Sandbox, View};
use crate::gate::tree::{Manifest, blocking};
use crate::gate::verdict::{CheckResult, CheckStatus};

/// Runs the contract's checks for one run.
#[derive(Clone, Debug)]
pub(crate) struct Runner {
    pub setup: Arc<Setup>,
}

/// One check's finding, after the gate's own rules.
#[derive(Clone, Debug)]
pub(crate) struct CheckRun {
    pub found: Finding,
    pub result: CheckResult,
}

impl Runner {
    /// Where the last check ran.
    pub(crate) fn sandbox(&self) -> Sandbox {
        Sandbox::new(&self.setup.blueprint, &self.sandbox_name(), View::Copy)
    }

    /// Runs the check at `index` on `tree`, and applies `spec`, which holds the check's rules for
    /// this round. If `baseline` is `None`, this run is the baseline.
    #[tracing::instrument(name = "gate.check", skip_all, fields(name = spec.name))]
    pub(crate) async fn run_check(
        &self,
        (index, spec): (usize, &CheckSpec),
        tree: &Arc<Manifest>,
        baseline: Option<&Finding>,
    ) -> Result<CheckRun> {
        let _turn = self.setup.blueprint.wait_for_turn().await;
        let started = Instant::now();
        let found = match baseline {
            Some(baseline) => self.with_canary((index, spec), tree, baseline).await?,
            None => {
                let found = self.excuse_an_empty_suite(self.on_start(index, tree).await?);
                rules::assess_baseline(
                    &self.setup.contract.with_tests_to_turn(spec, &[&found]),
                    found,
                )
            }
        };
        Ok(CheckRun { result: found.to_result(spec, started.elapsed()), found })
    }

    pub(super) fn assess(&self, spec: &CheckSpec, baseline: &Finding, found: Finding) -> Finding {
        let spec = self.setup.contract.with_tests_to_turn(spec, &[baseline, &found]);
        let found =
            if baseline.found_no_tests() { self.excuse_an_empty_suite(found) } else { found };
        rules::assess(&spec, baseline, found)
    }

    /// Lets a suite with no tests count as passing if the contract requires a new test. The agent's
    /// test may then be the project's first.
    fn excuse_an_empty_suite(&self, found: Finding) -> Finding {
        let contract = &self.setup.contract;
        let is_excused = contract.require_new_test
            && !contract.may_pass_without_a_new_test()
            && found.status == CheckStatus::Failed
            && found.found_no_tests();
        if is_excused {
            Finding { status: CheckStatus::Passed, note: None, ..found }
        } else {
            found
        }
    }

    async fn on_start(&self, index: usize, tree: &Arc<Manifest>) -> Result<Finding> {
        let (_, found) = self.observe(index, tree).await?;
        let (setup, root) = (Arc::clone(&self.setup), self.sandbox().host_path);
        blocking(move || {
            caches::keep(&setup, index, &root)?;
            Ok(diagnosis::explain_baseline(&setup, &setup.contract.checks[index], found))
        })
        .await
    }

    pub(super) async fn on_work(
        &self,
        index: usize,
        tree: &Arc<Manifest>,
        baseline: &Finding,
    ) -> Result<Finding> {
        let (trial, mut found) = self.observe(index, tree).await?;
        if trial.saw_other_files().await? {
            (_, found) = self.observe(index, tree).await?;
        }
        let start = || Arc::new(self.setup.snapshot.tree.clone());
        if found.status == CheckStatus::SetupFailed {
            // If `setup` still works on the snapshot, the agent's change broke it. That is a
            // failure and not an outage.
            if self.trial(index, &start()).can_set_up().await? {
                found.status = CheckStatus::Failed;
            }
        } else if found.status != CheckStatus::Passed && self.setup.blueprint.is_disturbed() {
            // Lent files have changed in the workspace during the run. The failure counts against
            // the agent only if the snapshot still gives the same result as at baseline.
            let (_, again) = self.observe(index, &start()).await?;
            if !is_same_result(baseline, &again) {
                let note = "files that it needs have changed in the workspace since the run began; run it again";
                return Ok(found.with_status(CheckStatus::Undecided, note));
            }
        }
        Ok(found)
    }

    /// Runs the check, and once more if another copy of the project's code was read meanwhile. The
    /// first time, the reader may have been an editor or an indexer.
    async fn observe(&self, index: usize, tree: &Arc<Manifest>) -> Result<(Trial, Finding)> {
        let trial = self.trial(index, tree);
        let Observed { found, trips } = trial.run().await?;
        if trips.is_empty() {
            return Ok((trial, found));
        }
        let trial = self.trial(index, tree);
        let again = trial.run().await?;
        Ok(match trips.intersection(&again.trips).next() {
            Some(trip) => (
                trial,
                again.found.with_status(CheckStatus::Undecided, diagnosis::explain_trip(trip)),
            ),
            None => (trial, again.found),
        })
    }

    fn trial(&self, index: usize, tree: &Arc<Manifest>) -> Trial {
        Trial::new(&self.setup, &self.sandbox_name(), index, tree)
    }

    fn sandbox_name(&self) -> String {
        self.setup.blueprint.check_sandbox(self.setup.lane)
    }
}

fn is_same_result(first: &Finding, second: &Finding) -> bool {
    let counts = |found: &Finding| found.tests.as_ref().map(|report| report.totals);
    first.exit_code == second.exit_code && counts(first) == counts(second)
}
