//! Runs one turn of an agent.

mod environment;
mod last_words;
mod options;
mod record;
mod run;
mod tools;
mod transcript;
mod turn;

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::environment::Environment;
pub(crate) use self::last_words::last_words;
pub use self::options::InvokeOptions;
use self::tools::Tools;
pub use self::turn::Turn;
use crate::process::{Jail, variables};
use crate::{Agent, Event, Journal, KillSwitch, OutputFormat, PromptVia};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MIN_TIMEOUT: Duration = Duration::from_secs(1);
const DEFAULT_CAPTURE_LIMIT: usize = 4 << 20;

type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// An agent, a prompt and the options for one turn. It can be invoked any number of times.
///
/// ```
/// # #[tokio::main] async fn main() -> kumiki_agent_connector::Result<()> {
/// use kumiki_agent_connector::{Cli, Invocation, Mode, PromptVia};
///
/// let invocation = Invocation::new(Cli::Claude).prompt("summarize this");
/// let turn = invocation.prompt_via(PromptVia::Argument).invoke(Mode::DryRun).await?;
/// assert_eq!(
///     turn.command_line(),
///     r#"claude -p --output-format stream-json --verbose "summarize this""#,
/// );
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use = "an invocation does nothing until it is invoked"]
pub struct Invocation {
    agent: Arc<dyn Agent>,
    program: Option<OsString>,
    prompt: String,
    prompt_via: PromptVia,
    output_format: OutputFormat,
    args: Vec<OsString>,
    tools: Tools,
    model: Option<String>,
    resume: Option<String>,
    dir: Option<PathBuf>,
    env: Environment,
    timeout: Duration,
    stall_timeout: Option<Duration>,
    capture_limit: usize,
    kill_switch: KillSwitch,
    journal: Option<Arc<dyn Journal>>,
    journal_prompt: bool,
    listeners: Vec<Listener>,
    jail: Option<Jail>,
}

impl Invocation {
    /// An invocation of `agent` with the defaults that each setter states.
    pub fn new(agent: impl Agent) -> Self {
        Self {
            agent: Arc::new(agent),
            program: None,
            prompt: String::new(),
            prompt_via: PromptVia::default(),
            output_format: OutputFormat::default(),
            args: Vec::new(),
            tools: Tools::default(),
            model: None,
            resume: None,
            dir: None,
            env: Environment::default(),
            timeout: DEFAULT_TIMEOUT,
            stall_timeout: None,
            capture_limit: DEFAULT_CAPTURE_LIMIT,
            kill_switch: KillSwitch::new(),
            journal: None,
            journal_prompt: false,
            listeners: Vec::new(),
            jail: None,
        }
    }

    /// Sets the prompt. The default is none, which the built-in CLIs accept only in a dry run.
    ///
    /// It is sent as it is. Pass text that you did not write through [`Agent::quote`] first.
    pub fn prompt(mut self, text: impl Into<String>) -> Self {
        self.prompt = text.into();
        self
    }

    /// Sets how the prompt is passed. The default is standard input.
    pub fn prompt_via(mut self, via: PromptVia) -> Self {
        self.prompt_via = via;
        self
    }

    /// Sets what the agent is asked to print. The default is its event stream.
    pub fn output_format(mut self, format: OutputFormat) -> Self {
        self.output_format = format;
        self
    }

    /// Appends arguments in the agent's own terms. By default there are none.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Sets the model, as the agent spells it. The default is the agent's own.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.model = Some(model.into());
        self
    }

    /// Continues the conversation with this [`Turn::session_id`]. The default is a new one.
    pub fn resume(mut self, session_id: impl Into<String>) -> Self {
        self.resume = Some(session_id.into());
        self
    }

    /// Sets the working directory. The default is the current one.
    pub fn dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.dir = Some(path.into());
        self
    }

    /// Starts this program in place of the agent's usual one. A relative path is taken from the
    /// current directory, not from [`dir`](Self::dir).
    pub fn program(mut self, path: impl Into<PathBuf>) -> Self {
        self.program = Some(path.into().into());
        self
    }

    /// Sets one environment variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.set(name.as_ref(), Some(value.as_ref()));
        self
    }

    /// Withholds one environment variable.
    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.set(name.as_ref(), None);
        self
    }

    /// Clears the environment except for these variables and those set with [`env`](Self::env). By
    /// default all are inherited. Most agents need `PATH`, `HOME` and their provider's key.
    ///
    /// On Windows, names ignore case. The few variables that describe the system, such as
    /// `SystemRoot`, are inherited there too, because most programs cannot start without them.
    pub fn env_allow(mut self, names: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.env.allow(names);
        self
    }

    /// Inherits no environment variable but those allowed with [`env_allow`](Self::env_allow).
    pub fn env_clear(self) -> Self {
        self.env_allow([""; 0])
    }

    /// Sets how long the turn may take. The default is 60 s, and less than 1 s counts as 1 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.max(MIN_TIMEOUT);
        self
    }

    /// Sets how long the agent may print nothing. The default is no limit, and less than 1 s counts
    /// as 1 s. Agents are silent while a tool runs, so allow for your slowest build.
    pub fn stall_timeout(mut self, timeout: Duration) -> Self {
        self.stall_timeout = Some(timeout.max(MIN_TIMEOUT));
        self
    }

    /// Sets how many bytes of each of [`Turn::stdout`] and [`Turn::stderr`] are kept. The default
    /// is 4 MiB. Events are read from all of the output, kept or not.
    pub fn capture_limit(mut self, bytes: usize) -> Self {
        self.capture_limit = bytes;
        self
    }

    /// Obeys this kill switch. By default there is none.
    pub fn kill_switch(mut self, switch: KillSwitch) -> Self {
        self.kill_switch = switch;
        self
    }

    /// Records each turn, before it starts and after it ends. By default nothing is recorded.
    ///
    /// The journal gets the command, but nothing of the environment or of the agent's output.
    pub fn journal(mut self, journal: impl Journal) -> Self {
        self.journal = Some(Arc::new(journal));
        self
    }

    /// Whether the journal gets the prompt's text. By default it gets only its hash and length.
    pub fn journal_prompt(mut self, yes: bool) -> Self {
        self.journal_prompt = yes;
        self
    }

    /// Adds a listener for events as they happen.
    ///
    /// The listener runs on the task that awaits the turn. Send slow work to a channel, because no
    /// timeout fires until the listener returns.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.listeners.push(Arc::new(listener));
        self
    }
}

/// These methods exist for the gate.
#[cfg_attr(not(feature = "gate"), allow(dead_code))]
impl Invocation {
    pub(crate) fn jail(mut self, jail: Jail) -> Self {
        self.jail = Some(jail);
        self
    }

    pub(crate) fn agent(&self) -> &dyn Agent {
        &*self.agent
    }

    pub(crate) fn extra_args(&self) -> &[OsString] {
        &self.args
    }

    /// A variable as the agent would see it.
    pub(crate) fn var(&self, name: impl AsRef<OsStr>) -> Option<OsString> {
        variables::find(&self.env.resolve(), name).map(OsStr::to_owned)
    }

    /// The program that would run and its version, asked for under the same conditions as a turn.
    pub(crate) async fn version(&self) -> (Option<PathBuf>, Option<String>) {
        let detection = self.detect().await;
        (detection.cli_path, detection.version)
    }
}

/// Leaves out the prompt and the environment's values, which may be secret.
impl fmt::Debug for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Invocation")
            .field("agent", &self.agent.name())
            .field("program", &self.program)
            .field("prompt_bytes", &self.prompt.len())
            .field("args", &self.args)
            .field("tools", &self.tools)
            .field("model", &self.model)
            .field("resume", &self.resume)
            .field("dir", &self.dir)
            .field("env", &self.env)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
