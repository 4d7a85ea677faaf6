//! Starts the agent in its sandbox, and journals its turn.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::attempt::Attempt;
use super::outage::{error_of, is_providers_fault};
use super::progress::{Listener, Progress};
use super::recorder::Recorder;
use crate::gate::sandbox::Role;
use crate::gate::tree::{Digest, blocking};
use crate::gate::verdict::{AgentInfo, Confinement, Fault, Reason};
use crate::{Cause, Invocation, Mode, RecordResult, Result, Status, Turn, text};

/// The wait before the first retry after a provider's failure. It doubles each time.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// The host's variables that would lead the agent out of its tree: to the real repository, for which
/// git sets them in a hook, or to the build cache that the user trusts.
const LEADING_OUT: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
];

impl Attempt {
    /// Runs the agent, and again if its provider fails or its conversation cannot be resumed.
    /// `limit` can shorten the contract's timeout.
    pub(super) async fn run_agent(
        &mut self,
        agent: &Invocation,
        limit: Option<Duration>,
        recorder: &mut Recorder,
    ) -> Result<Turn, Fault> {
        let agent = self.confine(agent, recorder.listener.clone())?;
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
            let turn = self
                .take_turn(agent.clone().timeout(timeout), session.as_deref(), recorder)
                .await?;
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

    /// Points the invocation at the agent's sandbox.
    fn confine(&self, agent: &Invocation, listener: Listener) -> Result<Invocation, Fault> {
        let (setup, sandbox, attempt) = (&self.setup, self.site()?.sandbox, self.number);
        let mut confined = agent
            .clone()
            .dir(sandbox.inner_path())
            .kill_switch(setup.kill_switch.clone())
            .on_event(move |event| {
                listener.emit(Progress::Agent { attempt, event: event.clone() })
            });
        for name in LEADING_OUT {
            confined = confined.env_remove(name);
        }
        for (name, value) in setup.contract.shared_environment() {
            confined = confined.env(name, value);
        }
        for (name, value) in sandbox.variables(|name| confined.var(name)) {
            confined = confined.env(name, value);
        }
        if setup.blueprint.confinement() == Confinement::Landlock {
            if agent.agent().has_own_sandbox(agent.extra_args()) {
                let message = format!(
                    "only Landlock is available, under which {}'s own sandbox fails without saying so; \
                     allow user namespaces, or turn off either that sandbox or the contract's `confinement`",
                    agent.agent().name()
                );
                return Err(Fault::new(Reason::ConfinementUnavailable, message));
            }
            // The CLI's state directories are made first, because under Landlock the home directory
            // may take no new entries. If one cannot be made, the CLI reports that itself.
            let dirs = agent.var("HOME").map(|home| agent.agent().state_paths(Path::new(&home)));
            dirs.into_iter().flatten().for_each(|dir| _ = fs::create_dir_all(dir));
        }
        // The host writes files there for the CLI, so it must have the same path for both.
        confined = confined.env("TMPDIR", &sandbox.tmp);
        let Some(mut jail) = sandbox.jail(Role::Agent) else { return Ok(confined) };
        let database =
            sandbox.keep_conversations(agent.agent().name(), |name| agent.var(name), &mut jail)?;
        Ok(database
            .into_iter()
            .fold(confined.jail(jail), |confined, (name, path)| confined.env(name, path)))
    }

    /// Where nothing can keep the agent from the user's toolchain, a change to it ends the run.
    pub(super) async fn verify_toolchain(&self, agent: &Invocation) -> Result<(), Fault> {
        let (blueprint, since) = (Arc::clone(&self.setup.blueprint), self.site()?.ready);
        if blueprint.has_same_path() {
            return Ok(());
        }
        let own_program = agent.agent().program().to_owned();
        let changed = blocking(move || {
            blueprint.toolchain.first_change(blueprint.unguarded(), &own_program, since)
        });
        let Some(file) = changed.await? else { return Ok(()) };
        let message = format!(
            "{} changed while the agent worked, so the checks would not run with the user's own toolchain; \
             see that it is intact, and allow user namespaces, with which the gate discards such changes",
            file.display()
        );
        Err(Fault::new(Reason::NotContained, message))
    }

    async fn take_turn(
        &mut self,
        agent: Invocation,
        session: Option<&str>,
        recorder: &mut Recorder,
    ) -> Result<Turn, Fault> {
        let (name, attempt) = (agent.agent().name().to_owned(), self.number);
        let prompt = agent.agent().quote(&self.prompt());
        let detail = json!({
            "attempt": attempt, "agent": name, "promptHash": Digest::of(&prompt), "promptBytes": prompt.len(), "resumes": session,
        });
        recorder.log.record("agent", RecordResult::Started, detail).await?;
        recorder.log.save_file(format!("attempt-{attempt}/prompt.txt"), prompt.clone()).await?;
        recorder.listener.emit(Progress::AttemptStarted { attempt, agent: name.clone() });
        if recorder.history.agent.as_ref().is_none_or(|known| known.name != name) {
            let (path, version) = agent.version().await;
            let path = path.map(|path| path.to_string_lossy().into_owned());
            let confinement = self.setup.blueprint.confinement();
            recorder.history.agent =
                Some(AgentInfo { name: name.clone(), path, version, model: None, confinement });
        }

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
        let history = &mut recorder.history;
        if let Some(used) = self.remember(name, &turn, session) {
            history.tokens = Some(history.tokens.unwrap_or(0).saturating_add(used));
        }
        if let Some(agent) = &mut history.agent {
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

async fn record_turn(recorder: &Recorder, attempt: u32, turn: &Turn) -> Result<()> {
    let result = match turn.status {
        Status::Completed => RecordResult::Success,
        Status::Aborted => RecordResult::Aborted,
        _ => RecordResult::Error,
    };
    let detail = json!({
        "attempt": attempt, "status": turn.status, "cause": turn.cause, "exitCode": turn.exit_code,
        "deniedTools": turn.denied_tools.len(), "tokens": recorder.history.tokens,
    });
    let log = &recorder.log;
    log.record("agent", result, detail).await?;
    log.save_file(format!("attempt-{attempt}/agent.stdout"), turn.stdout.text.clone()).await?;
    log.save_file(format!("attempt-{attempt}/agent.stderr"), turn.stderr.text.clone()).await
}
