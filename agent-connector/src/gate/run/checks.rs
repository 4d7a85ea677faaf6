//! One round of all the checks on one tree, journaled as it goes.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

use super::progress::Progress;
use super::recorder::Recorder;
use crate::RecordResult;
use crate::gate::check::{Canary, CheckSpec, rules};
use crate::gate::judge::{CheckRun, Runner};
use crate::gate::tree::Manifest;
use crate::gate::verdict::{CheckStatus, Fault, Round};

/// The most flaky tests that one check's result lists.
const MOST_FLAKY: usize = 100;

/// Runs the checks for one attempt. The baseline is attempt 0.
pub(super) struct Checks<'a> {
    pub runner: &'a Runner,
    pub recorder: &'a Recorder,
    pub attempt: u32,
}

impl Checks<'_> {
    /// Runs each check, and judges it by its rules and by its result in `baseline`. That slice is
    /// empty when this round is the baseline itself.
    pub(super) async fn run(
        &self,
        round: Round,
        tree: &Arc<Manifest>,
        baseline: &[CheckRun],
    ) -> Result<Vec<CheckRun>, Fault> {
        let adjust = |spec: &mut CheckSpec| {
            if round == Round::OldCode {
                spec.tests.canary = Canary::Off;
            }
        };
        self.run_each(round, "", tree, baseline, adjust).await
    }

    /// Runs the checks with the tests as the agent left them, and compares the results with `old`,
    /// the round with the old tests. That round has already shown that failures get through, so the
    /// canary is planted again only if the agent also changed how tests are run.
    pub(super) async fn on_new_tests(
        &self,
        tree: &Arc<Manifest>,
        old: &[CheckRun],
        touches_runner: bool,
    ) -> Result<Vec<CheckRun>, Fault> {
        let may_rename = self.runner.setup.contract.lets_tests_be_edited();
        let adjust = |spec: &mut CheckSpec| {
            spec.tests.may_be_renamed = may_rename;
            let needs_canary = touches_runner && spec.tests.canary != Canary::Off;
            spec.tests.canary = if needs_canary { Canary::OwnRun } else { Canary::Off };
        };
        let mut checks = self.run_each(Round::NewTests, "", tree, old, adjust).await?;
        for (check, old) in checks.iter_mut().zip(old) {
            check.result.canary = check.result.canary.or(old.result.canary);
        }
        Ok(checks)
    }

    /// Repeats the baseline. For each check it keeps a passing result if there is one, so that a
    /// flaky test cannot look as if the agent had fixed it.
    pub(super) async fn repeat_baseline(
        &self,
        tree: &Arc<Manifest>,
        first: Vec<CheckRun>,
    ) -> Result<Vec<CheckRun>, Fault> {
        self.repeat(tree, first, true).await
    }

    /// Repeats the checks on work that has passed them. For each check it keeps a result that did
    /// not pass, if there is one.
    pub(super) async fn repeat_accepted(
        &self,
        tree: &Arc<Manifest>,
        first: Vec<CheckRun>,
    ) -> Result<Vec<CheckRun>, Fault> {
        self.repeat(tree, first, false).await
    }

    async fn repeat(
        &self,
        tree: &Arc<Manifest>,
        first: Vec<CheckRun>,
        is_baseline: bool,
    ) -> Result<Vec<CheckRun>, Fault> {
        let (mut kept, mut flaky) = (first.clone(), vec![BTreeSet::new(); first.len()]);
        let held_to = if is_baseline { &[][..] } else { &first };
        for number in 1..=self.runner.setup.contract.repeat {
            let (suffix, adjust) = (format!("-repeat-{number}"), |spec: &mut CheckSpec| {
                spec.tests.canary = Canary::Off
            });
            let again = self.run_each(Round::Repeat, &suffix, tree, held_to, adjust).await?;
            for (index, again) in again.into_iter().enumerate() {
                flaky[index].extend(rules::flaky(&first[index].found, &again.found));
                let passes = |check: &CheckRun| check.found.status == CheckStatus::Passed;
                if passes(&again) == is_baseline && passes(&kept[index]) != is_baseline {
                    kept[index] = again;
                }
            }
        }
        for (check, flaky) in kept.iter_mut().zip(flaky) {
            check.result.flaky = flaky.into_iter().take(MOST_FLAKY).collect();
        }
        Ok(kept)
    }

    async fn run_each(
        &self,
        round: Round,
        suffix: &str,
        tree: &Arc<Manifest>,
        baseline: &[CheckRun],
        adjust: impl Fn(&mut CheckSpec),
    ) -> Result<Vec<CheckRun>, Fault> {
        let (Self { runner, recorder, attempt }, setup) = (self, &self.runner.setup);
        let suffix = if round == Round::OldCode { "-old-code" } else { suffix };
        let mut checks = Vec::new();
        for (index, spec) in setup.contract.checks.iter().enumerate() {
            setup.watch.admit().await.map_err(Fault::aborted)?;
            let detail = json!({"attempt": attempt, "name": spec.name, "round": round});
            recorder.log.record("check", RecordResult::Started, detail).await?;
            let mut spec = spec.clone();
            adjust(&mut spec);
            let baseline = baseline.get(index).map(|baseline| &baseline.found);
            let mut check = runner.run_check((index, &spec), tree, baseline).await?;
            let file = format!("attempt-{attempt}/check-{index}{suffix}.log");
            recorder.log.save_file(file.clone(), check.found.output.clone()).await?;
            check.result.output_file = Some(file);
            let result = check.result.clone();
            recorder.listener.emit(Progress::Checked { attempt: *attempt, round, result });
            checks.push(check);
        }
        match setup.watch.stop_reason() {
            Some(why) => Err(Fault::aborted(why)),
            None => Ok(checks),
        }
    }
}
