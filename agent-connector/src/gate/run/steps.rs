//! A run between its baseline and its verdict, one step at a time.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::attempt::Attempt;
use super::evaluate::Evaluator;
use super::hooks::Hooks;
use super::outcome::Outcome;
use super::progress::Progress;
use super::prompt;
use super::recorder::Recorder;
use super::result::{AttemptResult, results};
use super::retry::{Next, Retries};
use crate::gate::judge::Runner;
use crate::gate::verdict::{Conclusion, Fallback, Fault, OutcomeKind, Reason};
use crate::{Invocation, RecordResult, Result, Turn};

/// Where a run stands after a step.
#[derive(Debug)]
#[must_use = "dropping an open run ends it with no verdict"]
pub enum Step {
    /// An attempt can be made.
    Open(Run),
    /// The run is over, and its verdict is in the journal.
    Ended(Outcome),
}

/// A prepared run, ready for an attempt.
///
/// Either let the gate start an agent with [`attempt`](Self::attempt), or change the files
/// in [`dir`](Self::dir) by any other means and call [`judge`](Self::judge). Dropping it
/// ends the run with no verdict.
pub struct Run(Box<OpenRun>);

struct OpenRun {
    recorder: Recorder,
    runner: Runner,
    attempt: Attempt,
    retries: Retries,
    hooks: Hooks,
}

impl Run {
    pub(super) fn new(recorder: Recorder, runner: Runner, attempt: Attempt, hooks: Hooks) -> Self {
        Self(Box::new(OpenRun { recorder, runner, attempt, retries: Retries::default(), hooks }))
    }

    /// Names the run in its state directory and journal.
    pub fn id(&self) -> &str {
        &self.0.recorder.log.run_id
    }

    /// The private copy in which to work.
    ///
    /// The first call blocks while it copies in what the workspace lends. If that fails, the next
    /// step ends the run with no verdict.
    pub fn dir(&self) -> &Path {
        self.0.attempt.open_to_host();
        self.0.attempt.host_path()
    }

    /// The task, what may be changed for it, and how the last attempt failed.
    pub fn prompt(&self) -> String {
        self.0.attempt.prompt()
    }

    /// Runs `agent` in the private copy, confined, and judges what it leaves.
    pub async fn attempt(mut self, agent: &Invocation) -> Result<Step> {
        let result = match self.0.run_agent(agent).await {
            Ok(turn) => self.0.evaluate(Some((&turn, agent))).await,
            Err(fault) => Err(fault),
        };
        self.finish_attempt(result).await
    }

    /// Judges the private copy as it stands. Whatever changed it must have finished.
    pub async fn judge(mut self) -> Result<Step> {
        self.0.recorder.history.agent = None;
        let result = self.0.evaluate(None).await;
        self.finish_attempt(result).await
    }

    /// Ends the run with no verdict.
    pub async fn abandon(self, why: &str) -> Result<Outcome> {
        self.end(Fault::aborted(why)).await
    }

    pub(super) async fn end(self, fault: Fault) -> Result<Outcome> {
        self.0.close(fault.into()).await
    }

    async fn finish_attempt(mut self, result: Result<AttemptResult, Fault>) -> Result<Step> {
        let conclusion = match result {
            Ok(result) => {
                let next = self.0.advance(&result).await;
                let conclusion = result.conclusion.clone();
                self.0.recorder.history.last = Some(result);
                match next {
                    Ok(Next::Retry) => return Ok(Step::Open(self)),
                    Ok(Next::End(stop)) => {
                        self.0.recorder.history.stop = stop;
                        conclusion
                    }
                    Err(error) => Fault::from(error).into(),
                }
            }
            Err(fault) => fault.into(),
        };
        Ok(Step::Ended(self.0.close(conclusion).await?))
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run")
            .field("id", &self.id())
            .field("dir", &self.0.attempt.host_path())
            .finish_non_exhaustive()
    }
}

impl OpenRun {
    /// Runs `agent`, or its stand-in from the time that `agent` is given up.
    async fn run_agent(&mut self, agent: &Invocation) -> Result<Turn, Fault> {
        let Self { recorder, attempt, hooks, .. } = self;
        let Some(stand_in) = &hooks.stand_in else {
            return attempt.run_agent(agent, hooks.turn_limit, recorder).await;
        };
        if recorder.history.fallback.is_none() {
            let turn = attempt.run_agent(agent, hooks.turn_limit, recorder).await;
            let Some(reason) = (stand_in.reason)(turn.as_ref().map_err(Fault::reason)) else {
                return turn;
            };
            let fallback = Fallback { from: stand_in.replaces.into(), reason: reason.into() };
            recorder.log.record("fallback", RecordResult::Error, json!(fallback)).await?;
            let message = format!("falling back from {}: {reason}", fallback.from);
            recorder.listener.emit(Progress::Retrying { attempt: attempt.number, message });
            recorder.history.fallback = Some(fallback);
            attempt.start_over().await?;
        }
        attempt.run_agent(&stand_in.agent, None, recorder).await
    }

    async fn evaluate(&self, turn: Option<(&Turn, &Invocation)>) -> Result<AttemptResult, Fault> {
        let Self { runner, recorder, attempt, hooks, .. } = self;
        Evaluator { runner, recorder, rule: hooks.rule.as_ref() }.evaluate(attempt, turn).await
    }

    /// Counts an attempt that has a verdict, and makes ready for another if there is to be one.
    async fn advance(&mut self, result: &AttemptResult) -> Result<Next> {
        if result.conclusion.outcome() == OutcomeKind::NoVerdict {
            return Ok(Next::End(None));
        }
        self.recorder.history.attempts += 1;
        self.record_attempt(result).await?;
        let next = self.retries.next(&self.runner.setup.contract, &self.recorder.history, result);
        if let Next::Retry = next {
            self.prepare_retry(result).await?;
        }
        Ok(next)
    }

    async fn record_attempt(&self, result: &AttemptResult) -> Result<()> {
        let (attempt, work) = (self.recorder.history.attempts, &result.work);
        let Conclusion { reason, message } = result.conclusion.clone();
        let detail = json!({
            "attempt": attempt, "reason": reason, "judgedTree": result.judged_tree, "checks": results(&result.checks),
            "changedFiles": work.changes.len(), "setAsideFiles": work.set_aside.len(),
        });
        let recorded = match reason.outcome() {
            OutcomeKind::Accepted => RecordResult::Success,
            _ => RecordResult::Error,
        };
        self.recorder.log.record("judge", recorded, detail).await?;
        for message in prompt::dropped(work) {
            self.recorder
                .listener
                .emit(Progress::Warning { message: format!("attempt {attempt}: {message}") });
        }
        self.recorder.listener.emit(Progress::Judged { attempt, reason, message });
        Ok(())
    }

    async fn prepare_retry(&mut self, result: &AttemptResult) -> Result<()> {
        let contract = &self.runner.setup.contract;
        let AttemptResult { conclusion, work, checks, .. } = result;
        self.attempt.number += 1;
        self.attempt.feedback =
            contract.feedback.then(|| prompt::feedback(&self.runner, conclusion, work, checks));
        match result.judged_tree {
            Some(judged) if !contract.reset_tree && conclusion.reason != Reason::TooLarge => {
                self.attempt.carry_on(Arc::clone(work), judged).await
            }
            _ => self.attempt.start_over().await,
        }
    }

    async fn close(self, mut conclusion: Conclusion) -> Result<Outcome> {
        let recorder = self.recorder;
        for (name, content) in recorder.history.last.iter().flat_map(|last| &last.work.notes) {
            let saved = recorder.log.save_file(format!("artifacts/{name}"), content.clone()).await;
            if let Err(error) = saved {
                conclusion = Fault::from(error).into();
            }
        }
        if let Some(why) = self.runner.setup.watch.stop_reason() {
            conclusion = Fault::aborted(why).into();
        }
        recorder.close(conclusion).await
    }
}
