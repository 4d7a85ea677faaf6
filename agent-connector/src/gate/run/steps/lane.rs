//! A lane is one agent's attempts, made one after another in one tree. A run has several lanes if
//! several agents work at once.

use std::sync::Arc;

use serde_json::json;

use crate::gate::judge::Runner;
use crate::gate::run::attempt::Attempt;
use crate::gate::run::evaluate::Evaluator;
use crate::gate::run::history::History;
use crate::gate::run::hooks::Hooks;
use crate::gate::run::progress::Progress;
use crate::gate::run::prompt;
use crate::gate::run::recorder::Recorder;
use crate::gate::run::result::{AttemptResult, results};
use crate::gate::run::retry::{Next, Retries};
use crate::gate::run::turn::report_refusals;
use crate::gate::verdict::{Conclusion, Fallback, Fault, OutcomeKind, Reason, Stop};
use crate::{Invocation, RecordResult, Result, Turn};

pub(super) struct Lane {
    pub runner: Runner,
    pub attempt: Attempt,
    /// The last attempt that left work, until it is handed over.
    pub last: Option<AttemptResult>,
    retries: Retries,
}

/// How a lane ended.
#[derive(Debug)]
pub(super) struct Ending {
    pub conclusion: Conclusion,
    /// After a rejection, why there is no further attempt.
    pub stop: Option<Stop>,
}

impl From<Fault> for Ending {
    fn from(fault: Fault) -> Self {
        Self { conclusion: fault.into(), stop: None }
    }
}

impl Lane {
    pub(super) fn new(runner: Runner, attempt: Attempt) -> Self {
        Self { runner, attempt, last: None, retries: Retries::default() }
    }

    /// Makes one attempt with `agent`, or judges the caller's work. Returns `None` if another may follow.
    #[tracing::instrument(name = "gate.attempt", skip_all, fields(run_id = recorder.log.run_id))]
    pub(super) async fn step(
        &mut self,
        agent: Option<&Invocation>,
        recorder: &Recorder,
        hooks: &Hooks,
    ) -> Option<Ending> {
        recorder.history.tally().tried += 1;
        let result = match self.work_and_evaluate(agent, recorder, hooks).await {
            Ok(result) => result,
            Err(fault) => {
                // The fault may have come after the agent had finished, so its work is still kept.
                if self.attempt.agent.is_some()
                    && recorder.history.last.is_none()
                    && self.attempt.setup.lane == 0
                {
                    let _ = self.attempt.collect().await;
                }
                return Some(fault.into());
            }
        };
        let ending = match self.advance(&result, recorder).await {
            Ok(Next::Retry) => None,
            Ok(Next::End(stop)) => Some(Ending { conclusion: result.conclusion.clone(), stop }),
            Err(error) => Some(Fault::from(error).into()),
        };
        self.last = Some(result);
        ending
    }

    /// Makes this lane's agent and its last work the ones that the verdict is about.
    pub(super) fn hand_over(&mut self, history: &mut History) {
        history.tally().agent.clone_from(&self.attempt.agent);
        history.last = self.last.take().or(history.last.take());
    }

    async fn work_and_evaluate(
        &mut self,
        agent: Option<&Invocation>,
        recorder: &Recorder,
        hooks: &Hooks,
    ) -> Result<AttemptResult, Fault> {
        let turn = match agent {
            Some(agent) => Some(self.run_agent(agent, recorder, hooks).await?),
            None => {
                self.attempt.agent = None;
                None
            }
        };
        let evaluator = Evaluator { runner: &self.runner, recorder, rule: hooks.rule.as_ref() };
        evaluator.evaluate(&self.attempt, turn.as_ref().zip(agent)).await
    }

    /// Runs `agent`. Once the hooks have given up on it, runs its stand-in instead.
    async fn run_agent(
        &mut self,
        agent: &Invocation,
        recorder: &Recorder,
        hooks: &Hooks,
    ) -> Result<Turn, Fault> {
        let attempt = &mut self.attempt;
        let Some(stand_in) = &hooks.stand_in else {
            return attempt.run_agent(agent, hooks.turn_limit, recorder).await;
        };
        if recorder.history.tally().fallback.is_none() {
            let turn = attempt.run_agent(agent, hooks.turn_limit, recorder).await;
            let Some(reason) = (stand_in.reason)(turn.as_ref().map_err(Fault::reason)) else {
                return turn;
            };
            let fallback = Fallback { from: stand_in.replaces.into(), reason: reason.into() };
            recorder.log.record("fallback", RecordResult::Error, json!(fallback)).await?;
            let message = format!("falling back from {}: {reason}", fallback.from);
            recorder.listener.emit(Progress::Retrying { attempt: attempt.number, message });
            recorder.history.tally().fallback = Some(fallback);
            attempt.start_over().await?;
        }
        attempt.run_agent(&stand_in.agent, None, recorder).await
    }

    /// Counts an attempt that has a verdict, and makes ready for another if there is to be one.
    async fn advance(&mut self, result: &AttemptResult, recorder: &Recorder) -> Result<Next> {
        let refused = self.runner.setup.blueprint.check_refusals.take();
        report_refusals(recorder, self.attempt.number, "checks", refused).await?;
        if result.conclusion.outcome() == OutcomeKind::NoVerdict {
            return Ok(Next::End(None));
        }
        recorder.history.tally().judged += 1;
        self.record_attempt(result, recorder).await?;
        let next = self.retries.next(&self.runner.setup.contract, &recorder.history, result);
        if let Next::Retry = next {
            self.attempt.number = recorder.history.claim_attempt();
            self.prepare_retry(result).await?;
        }
        Ok(next)
    }

    async fn record_attempt(&self, result: &AttemptResult, recorder: &Recorder) -> Result<()> {
        let (attempt, work) = (self.attempt.number, &result.work);
        let Conclusion { reason, message, .. } = result.conclusion.clone();
        let detail = json!({
            "attempt": attempt, "reason": reason, "judgedTree": result.judged_tree, "checks": results(&result.checks),
            "changedFiles": work.changes.len(), "setAsideFiles": work.set_aside.len(),
        });
        let recorded = match reason.outcome() {
            OutcomeKind::Accepted => RecordResult::Success,
            _ => RecordResult::Error,
        };
        recorder.log.record("judge", recorded, detail).await?;
        for message in prompt::dropped(work) {
            recorder
                .listener
                .emit(Progress::Warning { message: format!("attempt {attempt}: {message}") });
        }
        recorder.listener.emit(Progress::Judged { attempt, reason, message });
        Ok(())
    }

    async fn prepare_retry(&mut self, result: &AttemptResult) -> Result<()> {
        let contract = &self.runner.setup.contract;
        let AttemptResult { conclusion, work, checks, .. } = result;
        self.attempt.feedback =
            contract.feedback.then(|| prompt::feedback(&self.runner, conclusion, work, checks));
        match result.judged_tree {
            Some(judged) if !contract.reset_tree && conclusion.reason != Reason::TooLarge => {
                self.attempt.carry_on(Arc::clone(work), judged).await
            }
            _ => self.attempt.start_over().await,
        }
    }
}
