//! Starts the agent in its sandbox, and journals its turn.

mod confine;

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::attempt::Attempt;
use super::outage::{error_of, is_providers_fault};
use super::progress::Progress;
use super::recorder::Recorder;
use crate::gate::sandbox::Refusals;
use crate::gate::tree::Digest;
use crate::gate::verdict::{AgentInfo, Fault, Reason};
use crate::{Cause, Invocation, Mode, RecordResult, Result, Status, Turn, text};

/// The wait before the first retry after a provider's failure. It doubles each time.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

impl Attempt {
    /// Runs the agent, and retries if its provider fails or its conversation cannot be resumed.
    /// `limit` can shorten the contract's timeout.
    pub(super) async fn run_agent(
        &mut self,
        agent: &Invocation,
        limit: Option<Duration>,
        recorder: &Recorder,
    ) -> Result<Turn, Fault> {
        let refusals = Refusals::default();
        let agent = self.confine(agent, recorder.listener.clone(), &refusals)?;
        let setup = Arc::clone(&self.setup);
        let contract = &setup.contract;
        loop {
            setup.watch.admit().await.map_err(Fault::aborted)?;
            if let Some(budget) = recorder.history.spent_budget(contract) {
                let message = format!("the agent cannot start within the {budget}");
                return Err(Fault::new(Reason::OutOfBudget, message));
            }
            let may_resume = contract.resume && contract.feedback && agent.agent().can_resume();
            let session = match self.conversation.session.take() {
                Some((name, id)) if may_resume && name == agent.agent().name() => Some(id),
                _ => None,
            };
            let timeout = [limit, recorder.history.time_left(contract)]
                .into_iter()
                .flatten()
                .fold(Duration::from_millis(contract.attempt_timeout_ms), Duration::min);
            let mut turn = self
                .take_turn(agent.clone().timeout(timeout), session.as_deref(), recorder)
                .await?;
            self.has_survivors |= !turn.contained && turn.status != Status::NotStarted;
            let refused = refusals.take();
            report_refusals(recorder, self.number, "agent", refused.clone()).await?;
            if lost_its_provider(&turn) && !refused.is_empty() {
                let hosts = text::list_briefly(&refused);
                turn.cause = Some(Cause::Provider);
                turn.error = Some(format!("the contract's `network` refused {hosts}"));
                return Ok(turn);
            }
            if !turn.contained || recorder.history.spent_budget(contract).is_some() {
                return Ok(turn);
            }

            let retries = self.conversation.provider_retries;
            let wait = match (turn.status, turn.cause) {
                (Status::Failed, Some(Cause::RateLimit | Cause::Provider))
                    if retries < contract.provider_retries =>
                {
                    self.conversation.provider_retries += 1;
                    (FIRST_WAIT * (1 << retries)).min(LONGEST_WAIT)
                }
                (Status::Failed, _)
                    if session.is_some() && !turn.model_answered && !is_providers_fault(&turn) =>
                {
                    self.conversation.session = None;
                    Duration::ZERO
                }
                _ => return Ok(turn),
            };
            recorder
                .listener
                .emit(Progress::Retrying { attempt: self.number, message: error_of(&turn) });
            let wait = recorder.history.time_left(contract).map_or(wait, |left| left.min(wait));
            let _ = tokio::time::timeout(wait, setup.watch.stopped()).await;
        }
    }

    async fn take_turn(
        &mut self,
        agent: Invocation,
        session: Option<&str>,
        recorder: &Recorder,
    ) -> Result<Turn, Fault> {
        let (name, attempt) = (agent.agent().name().to_owned(), self.number);
        let prompt = agent.agent().quote(&self.prompt());
        let detail = json!({
            "attempt": attempt, "agent": name, "promptHash": Digest::of(&prompt), "promptBytes": prompt.len(), "resumes": session,
        });
        recorder.log.record("agent", RecordResult::Started, detail).await?;
        recorder.log.save_file(format!("attempt-{attempt}/prompt.txt"), prompt.clone()).await?;
        recorder.listener.emit(Progress::AttemptStarted { attempt, agent: name.clone() });
        if self.agent.as_ref().is_none_or(|known| known.name != name) {
            let (path, version) = agent.version().await;
            let path = path.map(|path| path.to_string_lossy().into_owned());
            let confinement = self.setup.blueprint.confinement();
            self.agent =
                Some(AgentInfo { name: name.clone(), path, version, model: None, confinement });
        }

        recorder.history.tally().agent.clone_from(&self.agent);
        let mut invocation = agent.prompt(prompt);
        if let Some(id) = session {
            invocation = invocation.resume(id);
        }
        let turn = match invocation.invoke(Mode::Execute).await {
            Err(error) if error.is_invalid_input() => {
                return Err(Fault::new(Reason::AgentNotStarted, error.to_string()));
            }
            turn => turn?,
        };
        if let Some(used) = self.remember(name, &turn, session) {
            let mut tally = recorder.history.tally();
            tally.tokens = Some(tally.tokens.unwrap_or(0).saturating_add(used));
        }
        if let Some(agent) = &mut self.agent {
            agent.model = turn.model.as_deref().map(|model| text::shorten(model, 200));
        }
        record_turn(recorder, attempt, &turn).await?;
        Ok(turn)
    }

    /// Notes the turn's session, and returns the tokens that the turn used.
    fn remember(&mut self, name: String, turn: &Turn, resumed: Option<&str>) -> Option<u64> {
        if resumed.is_none() || resumed != turn.session_id.as_deref() {
            self.conversation.tokens = 0;
        }
        // A new session is kept only if the model spoke in it, since the CLI may not have saved it.
        let session = turn.session_id.clone().filter(|_| turn.model_answered || resumed.is_some());
        self.conversation.session = session.map(|id| (name, id));

        let usage = turn.usage.as_ref()?;
        let counted = if usage.is_session_total { self.conversation.tokens } else { 0 };
        let used = usage.total_tokens().saturating_sub(counted);
        self.conversation.tokens = self.conversation.tokens.saturating_add(used);
        Some(used)
    }
}

/// Whether the turn failed in a way that a refused network host would explain. Every failure of a
/// plain command counts, because such a command does not report whether its model answered.
fn lost_its_provider(turn: &Turn) -> bool {
    matches!(turn.status, Status::Failed | Status::TimedOut)
        && (!turn.status_from_events || !turn.model_answered || is_providers_fault(turn))
}

/// Records the network `hosts` that the agent or the checks were not allowed to reach, and sends a
/// warning to the progress listener.
pub(super) async fn report_refusals(
    recorder: &Recorder,
    attempt: u32,
    to: &str,
    hosts: Vec<String>,
) -> Result<()> {
    if hosts.is_empty() {
        return Ok(());
    }
    let detail = json!({"attempt": attempt, "refusedTo": to, "hosts": hosts});
    recorder.log.record("network", RecordResult::Error, detail).await?;
    let message = format!(
        "attempt {attempt}: the network rule of the {to} refused {}",
        text::list_briefly(&hosts)
    );
    recorder.listener.emit(Progress::Warning { message });
    recorder.history.tally().refused_hosts.extend(hosts);
    Ok(())
}

async fn record_turn(recorder: &Recorder, attempt: u32, turn: &Turn) -> Result<()> {
    let result = match turn.status {
        Status::Completed => RecordResult::Success,
        Status::Aborted => RecordResult::Aborted,
        _ => RecordResult::Error,
    };
    let detail = json!({
        "attempt": attempt, "status": turn.status, "cause": turn.cause, "exitCode": turn.exit_code,
        "deniedTools": turn.denied_tools.len(), "tokens": recorder.history.tally().tokens,
    });
    let log = &recorder.log;
    log.record("agent", result, detail).await?;
    log.save_file(format!("attempt-{attempt}/agent.stdout"), turn.stdout.text.clone()).await?;
    log.save_file(format!("attempt-{attempt}/agent.stderr"), turn.stderr.text.clone()).await
}
