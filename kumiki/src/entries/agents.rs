//! The `agent-detect`, `agent-pinout` and `agent-invoke` entries.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use kumiki_agent_connector::{
    Agent, Cli, Invocation, Journal, KillSwitch, Mode, Record, Status, Turn, pinout,
};
use kumiki_catalog::{CatalogBuilder, Code, Failure};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::JoinSet;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// Time for a turn that has timed out to be ended and recorded.
const CLEAN_UP: Duration = Duration::from_secs(20);
const MAX_SESSIONS: usize = 4096;

/// What the callers of a catalog may do with this machine's coding agents.
///
/// By default they can detect agents, read the pinout and make dry runs. A caller never chooses the
/// program, the directory or the environment, and its prompt is [quoted](Agent::quote).
///
/// ```
/// use kumiki::agent_connector::{Cli, KillSwitch, testing::MemoryJournal};
/// use kumiki::catalog::Catalog;
/// use kumiki::entries::Agents;
///
/// let agents = Agents::new()
///     .only([Cli::Claude])
///     .allow_args(Cli::Claude, ["--model", "haiku"])
///     .configure(|_, invocation| invocation.dir("/srv/project"))
///     .allow_execute(MemoryJournal::new(), KillSwitch::new());
/// let catalog = agents.register(Catalog::builder()).build()?;
/// # Ok::<(), kumiki::catalog::Error>(())
/// ```
#[must_use]
pub struct Agents {
    clis: Vec<Cli>,
    allowed_args: Vec<(Cli, Vec<String>)>,
    configure: Box<dyn Fn(Cli, Invocation) -> Invocation + Send + Sync>,
    timeout: Duration,
    oversight: Option<(Arc<dyn Journal>, KillSwitch)>,
    /// The conversations that callers started. Callers may resume only these, and never the host's
    /// own.
    sessions: Mutex<VecDeque<(Cli, String)>>,
}

#[derive(Deserialize)]
struct DetectInputs {
    agent: Option<Cli>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InvokeInputs {
    agent: Cli,
    prompt: String,
    mode: Mode,
    args: Option<Vec<String>>,
    resume: Option<String>,
    timeout_ms: Option<u64>,
}

impl Agents {
    /// Offers all the built-in CLIs, for detection and dry runs only.
    pub fn new() -> Self {
        Self {
            clis: Cli::ALL.to_vec(),
            allowed_args: Vec::new(),
            configure: Box::new(|_, invocation| invocation),
            timeout: DEFAULT_TIMEOUT,
            oversight: None,
            sessions: Mutex::default(),
        }
    }

    /// Lets callers run agents. Each turn is recorded in `journal` before it starts, and obeys
    /// `switch`. By default only dry runs are allowed.
    ///
    /// opencode and pi run commands without being given any permission; see [`only`](Self::only).
    pub fn allow_execute(mut self, journal: impl Journal, switch: KillSwitch) -> Self {
        self.oversight = Some((Arc::new(journal), switch));
        self
    }

    /// Offers only these CLIs. The default is all.
    pub fn only(mut self, clis: impl IntoIterator<Item = Cli>) -> Self {
        self.clis = clis.into_iter().collect();
        self
    }

    /// Lets callers pass `cli` these arguments, whole and in this order. Each call allows one more
    /// such group. By default callers can pass none.
    pub fn allow_args(mut self, cli: Cli, args: impl IntoIterator<Item: Into<String>>) -> Self {
        self.allowed_args.push((cli, args.into_iter().map(Into::into).collect()));
        self
    }

    /// Sets up each invocation with the host's own program, directory, environment and arguments.
    /// By default it has those of [`Invocation::new`].
    pub fn configure(
        mut self,
        configure: impl Fn(Cli, Invocation) -> Invocation + Send + Sync + 'static,
    ) -> Self {
        self.configure = Box::new(configure);
        self
    }

    /// Sets how long a turn may take; callers can ask for less. The default is 10 minutes.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = limit;
        self
    }

    /// Adds the three entries.
    pub fn register(self, builder: CatalogBuilder) -> CatalogBuilder {
        let limit = self.timeout.saturating_add(CLEAN_UP);
        let agents = Arc::new(self);
        let detecting = Arc::clone(&agents);
        builder
            .spec("agent-detect.json", include_str!("agent-detect.json"))
            .spec("agent-pinout.json", include_str!("agent-pinout.json"))
            .spec("agent-invoke.json", include_str!("agent-invoke.json"))
            .handler_fn("agent_detect_v1", move |inputs, _| Arc::clone(&detecting).detect(inputs))
            .handler_fn("agent_pinout_v1", |_, _| async { Ok(json!(pinout::pinout())) })
            .handler_fn("agent_invoke_v1", move |inputs, _| Arc::clone(&agents).invoke(inputs))
            .handler_timeout("agent_invoke_v1", limit)
    }

    async fn detect(self: Arc<Self>, inputs: Value) -> Result<Value, Failure> {
        let DetectInputs { agent } = read(inputs)?;
        let mut tasks = JoinSet::new();
        for cli in agent.map_or_else(|| self.clis.clone(), |cli| vec![cli]) {
            let invocation = self.invocation(cli)?;
            tasks.spawn(async move { (cli, invocation.detect().await) });
        }
        let mut found = tasks.join_all().await;
        found.sort_by_key(|(cli, _)| *cli);
        Ok(json!({ "agents": Vec::from_iter(found.into_iter().map(|(_, found)| found)) }))
    }

    async fn invoke(self: Arc<Self>, inputs: Value) -> Result<Value, Failure> {
        let InvokeInputs { agent, prompt, mode, args, resume, timeout_ms } = read(inputs)?;
        if mode == Mode::Execute && self.oversight.is_none() {
            return Err(Failure::denied("this host allows only the mode dry-run"));
        }
        let args = args.unwrap_or_default();
        let timeout = timeout_ms.map_or(self.timeout, Duration::from_millis).min(self.timeout);
        let mut invocation = self.invocation(agent)?;
        self.check_args(agent, &args)?;
        invocation = invocation.prompt(agent.quote(&prompt)).args(args).timeout(timeout);
        if let Some(id) = resume {
            if !self.sessions().iter().any(|(cli, known)| *cli == agent && *known == id) {
                return Err(Failure::denied("only a session that this entry began can be resumed"));
            }
            invocation = invocation.resume(id);
        }
        let turn = invocation.invoke(mode).await.map_err(|error| {
            let code =
                if error.is_invalid_input() { Code::InvalidInputs } else { Code::HandlerFailed };
            Failure::new(code, error)
        })?;
        self.remember(agent, &turn);
        reply(turn)
    }

    fn invocation(&self, cli: Cli) -> Result<Invocation, Failure> {
        if !self.clis.contains(&cli) {
            let offered = json!(self.clis);
            return Err(Failure::denied(format!("this host does not offer {cli}, only {offered}")));
        }
        let invocation = (self.configure)(cli, Invocation::new(cli));
        let Some((journal, switch)) = self.oversight.clone() else { return Ok(invocation) };
        Ok(invocation.journal(move |record: &Record| journal.record(record)).kill_switch(switch))
    }

    /// Requires `args` to be a sequence of allowed groups.
    fn check_args(&self, cli: Cli, mut args: &[String]) -> Result<(), Failure> {
        let groups = self.allowed_args.iter().filter(|(it, group)| *it == cli && !group.is_empty());
        let groups: Vec<_> = groups.map(|(_, group)| group).collect();
        while let Some(first) = args.first() {
            let fitting = groups.iter().filter(|group| args.starts_with(group));
            let Some(length) = fitting.map(|group| group.len()).max() else {
                return Err(Failure::denied(format!(
                    "the arguments from {first:?} on are not allowed; for {cli} this host allows {}",
                    json!(groups)
                )));
            };
            args = &args[length..];
        }
        Ok(())
    }

    fn remember(&self, cli: Cli, turn: &Turn) {
        let Some(id) = turn.session_id.clone().filter(|_| turn.resumed != Some(true)) else {
            return;
        };
        let mut sessions = self.sessions();
        sessions.push_front((cli, id));
        sessions.truncate(MAX_SESSIONS);
    }

    fn sessions(&self) -> MutexGuard<'_, VecDeque<(Cli, String)>> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read<T: for<'a> Deserialize<'a>>(inputs: Value) -> Result<T, Failure> {
    serde_json::from_value(inputs).map_err(Failure::invalid_inputs)
}

/// A turn that did not complete is a failed call, so that no client or log takes it for success.
fn reply(turn: Turn) -> Result<Value, Failure> {
    let code = match turn.status {
        Status::Completed | Status::DryRun => {
            let mut reply = serde_json::to_value(turn)?;
            if let Some(members) = reply.as_object_mut() {
                // The raw event stream would flood the caller's context.
                members.retain(|name, _| name != "stdout" && name != "stderr");
            }
            return Ok(reply);
        }
        Status::TimedOut => Code::Timeout,
        Status::Aborted => Code::Denied,
        _ => Code::HandlerFailed,
    };
    let cause = turn.cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
    let session = turn.session_id.map(|id| format!(" in session {id}")).unwrap_or_default();
    let (status, error) = (turn.status, turn.error.unwrap_or_default());
    Err(Failure::new(code, format!("the turn ended as {status}{cause}{session}: {error}")))
}

impl Default for Agents {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Agents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agents")
            .field("clis", &self.clis)
            .field("allowed_args", &self.allowed_args)
            .field("can_execute", &self.oversight.is_some())
            .finish_non_exhaustive()
    }
}
