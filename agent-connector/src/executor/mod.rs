//! Runs single commands under a policy, a kill switch and a journal.

mod backend;
mod danger;
mod execution;
mod paths;
mod policy;
mod unwrap;
mod windows;
mod words;

use std::ffi::OsStr;
use std::fmt;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;

use self::backend::AnyBackend;
pub use self::backend::{Backend, CommandOutput};
pub use self::execution::{Execution, ExecutionStatus};
pub use self::policy::{Policy, Ruling};
use crate::action::Action;
use crate::agent::clip;
use crate::invoke::Environment;
use crate::kill_switch::Watch;
use crate::process::{Capture, End, Flow, Process, Stream};
use crate::{BoxError, Error, Journal, KillSwitch, Result};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const CAPTURE_LIMIT: usize = 4 << 20;
/// The most of a command line, or of a reason that quotes one, that goes into a record.
const MAX_RECORDED: usize = 64 << 10;

/// Runs command lines that a model, or anyone else, proposes.
///
/// A line is split into words as a shell would split it, but nothing is expanded and no shell
/// runs. Each line passes the kill switch and then the [`Policy`], and leaves exactly one record in
/// the journal. Clones share their kill switch, journal and back end.
///
/// On Windows a backslash is an ordinary character, except before a double quote.
///
/// ```
/// # #[tokio::main] async fn main() -> kumiki_agent_connector::Result<()> {
/// use kumiki_agent_connector::{ActionExecutor, ExecutionStatus};
///
/// let executor = ActionExecutor::new();
/// # #[cfg(unix)]
/// assert_eq!(executor.execute("echo 'two  words' $HOME").await?.stdout.text, "two  words $HOME\n");
///
/// let rehearsal = ActionExecutor::builder().dry_run(true).build();
/// let refused = rehearsal.execute("sudo sh -c 'rm -r -f /'").await?;
/// assert_eq!(refused.status, ExecutionStatus::Blocked);
/// assert_eq!(refused.error.as_deref(), Some("rm would delete /"));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct ActionExecutor {
    policy: Policy,
    dry_run: bool,
    timeout: Duration,
    dir: Option<PathBuf>,
    env: Environment,
    backend: Option<AnyBackend>,
    kill_switch: KillSwitch,
    journal: Option<Arc<dyn Journal>>,
    journal_started: bool,
}

/// Sets up an [`ActionExecutor`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ActionExecutorBuilder(ActionExecutor);

impl ActionExecutorBuilder {
    /// Sets the policy. The default is [`Policy::new`].
    pub fn policy(mut self, policy: Policy) -> Self {
        self.0.policy = policy;
        self
    }

    /// Whether commands are only checked and recorded, not run. The default is `false`.
    pub fn dry_run(mut self, yes: bool) -> Self {
        self.0.dry_run = yes;
        self
    }

    /// Sets how long a command may run. The default is 30 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = timeout;
        self
    }

    /// Sets the directory in which commands run, and from which the policy reads relative paths.
    /// The default is the current one.
    pub fn dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.dir = Some(path.into());
        self
    }

    /// Sets an environment variable for the default back end.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.0.env.set(name.as_ref(), Some(value.as_ref()));
        self
    }

    /// Has the default back end inherit only these variables. By default it inherits all.
    pub fn env_allow(mut self, names: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.0.env.allow(names);
        self
    }

    /// Replaces the default back end, which starts a local process with no input, keeps 4 MiB of
    /// each output and leaves nothing running.
    pub fn backend(mut self, backend: impl Backend) -> Self {
        self.0.backend = Some(backend::erase(backend));
        self
    }

    /// Obeys this kill switch. By default there is none.
    pub fn kill_switch(mut self, switch: KillSwitch) -> Self {
        self.0.kill_switch = switch;
        self
    }

    /// Records each command here. By default nothing is recorded.
    pub fn journal(mut self, journal: impl Journal) -> Self {
        self.0.journal = Some(Arc::new(journal));
        self
    }

    /// Whether a `started` record must be stored before a command runs, so that not even a crash
    /// leaves one unrecorded. The default is `false`.
    pub fn journal_started(mut self, yes: bool) -> Self {
        self.0.journal_started = yes;
        self
    }

    /// Makes the executor.
    pub fn build(self) -> ActionExecutor {
        self.0
    }
}

impl ActionExecutor {
    /// An executor with the defaults that [`ActionExecutorBuilder`] states.
    pub fn new() -> Self {
        Self {
            policy: Policy::new(),
            dry_run: false,
            timeout: DEFAULT_TIMEOUT,
            dir: None,
            env: Environment::default(),
            backend: None,
            kill_switch: KillSwitch::new(),
            journal: None,
            journal_started: false,
        }
    }

    /// Starts setting up an executor.
    pub fn builder() -> ActionExecutorBuilder {
        ActionExecutorBuilder::default()
    }

    /// Checks, runs and records one command line of at most 128 KiB.
    ///
    /// # Errors
    ///
    /// The journal failed, or the executor's own settings are invalid. If the journal failed, the
    /// command may have run. With [`journal_started`](ActionExecutorBuilder::journal_started), it
    /// has run only if its `started` record was stored.
    #[tracing::instrument(name = "executor.execute", skip_all)]
    pub async fn execute(&self, line: &str) -> Result<Execution> {
        let words = if cfg!(windows) { words::split_for_windows(line) } else { words::split(line) };
        if line.trim().is_empty() || words.as_ref().is_ok_and(Vec::is_empty) {
            return Ok(Execution::blank());
        }
        self.env.validate()?;
        let dir = path::absolute(self.dir.as_deref().unwrap_or(Path::new(".")))
            .map_err(|cause| Error::io("find the executor's directory", cause))?;
        let mut action = self.journal.clone().map(|journal| {
            let mut detail = json!({ "command": clip(line, MAX_RECORDED) });
            if line.len() > MAX_RECORDED {
                detail["commandBytes"] = line.len().into();
            }
            Action::new(journal, "ActionExecutor", "execute", detail)
        });

        let watch = self.kill_switch.watch();
        let mut execution = self.review(words, &dir, watch.admit().await);
        if execution.status == ExecutionStatus::DryRun && !self.dry_run {
            if let Some(action) = &mut action {
                action.start(self.journal_started).await?;
            }
            execution = self.run(execution, dir, &watch).await;
        }
        if let Some(action) = action {
            let (result, detail) = execution.to_record();
            action.end(result, detail).await?;
        }
        Ok(execution)
    }

    /// Applies the kill switch and the policy. A command that may run gets the status `DryRun`.
    fn review(
        &self,
        words: Result<Vec<String>, String>,
        dir: &Path,
        admitted: Result<(), String>,
    ) -> Execution {
        let command = words.clone().unwrap_or_default();
        let planned = Execution { command, status: ExecutionStatus::DryRun, ..Execution::blank() };
        match (admitted, words.map(|words| self.policy.check(&words, dir))) {
            (Err(reason), _) => planned.ended(ExecutionStatus::Aborted, reason),
            (_, Err(reason)) => planned.ended(ExecutionStatus::Unparsable, reason),
            (_, Ok(Ruling::Block(reason))) => {
                planned.ended(ExecutionStatus::Blocked, clip(&reason, MAX_RECORDED).to_owned())
            }
            (_, Ok(Ruling::Warn(warnings))) => Execution { warnings, ..planned },
            (_, Ok(Ruling::Allow)) => planned,
        }
    }

    async fn run(&self, mut execution: Execution, dir: PathBuf, watch: &Watch) -> Execution {
        // The switch is checked again, because it may have been pulled while the journal was
        // writing.
        if let Err(reason) = watch.admit().await {
            return execution.ended(ExecutionStatus::Aborted, reason);
        }
        let started = Instant::now();
        let words = &execution.command;
        let ran = match &self.backend {
            Some(backend) => self.run_elsewhere(backend, words, watch).await,
            None => self.run_here(words, dir, watch, &mut execution.warnings).await,
        };
        execution.elapsed_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        let program = clip(&execution.command[0], MAX_RECORDED).to_owned();
        let (end, output) = match ran {
            Ok(ran) => ran,
            Err(cause) => {
                let error = format!("cannot run {program}: {cause}");
                return execution.ended(ExecutionStatus::Failed, error);
            }
        };
        (execution.stdout, execution.stderr) = (output.stdout, output.stderr);
        execution.exit_code = output.exit_code.filter(|_| end == End::Exited);
        let (status, error) = match (end, output.exit_code) {
            (End::Exited, Some(0)) => {
                return Execution { status: ExecutionStatus::Succeeded, ..execution };
            }
            (End::Exited, Some(code)) => {
                (ExecutionStatus::Failed, format!("{program} exited with code {code}"))
            }
            (End::Exited, None) => {
                (ExecutionStatus::Failed, format!("{program} was ended by a signal"))
            }
            (End::Aborted(reason), _) => (ExecutionStatus::Aborted, reason),
            _ => {
                (ExecutionStatus::TimedOut, format!("{program} timed out after {:?}", self.timeout))
            }
        };
        execution.ended(status, error)
    }

    async fn run_here(
        &self,
        words: &[String],
        dir: PathBuf,
        watch: &Watch,
        warnings: &mut Vec<String>,
    ) -> Ran {
        let mut process = Process::new(&words[0], self.timeout);
        process.args = words[1..].iter().map(Into::into).collect();
        process.dir = Some(dir);
        process.env = self.env.resolve();
        let (mut stdout, mut stderr) = (Capture::new(CAPTURE_LIMIT), Capture::new(CAPTURE_LIMIT));
        let sink = |stream, bytes: &[u8]| {
            if stream == Stream::Stdout { &mut stdout } else { &mut stderr }.push(bytes);
            Flow::Continue
        };
        let exit = process.run(watch, sink).await?;
        if !exit.status.contained {
            warnings.push("something that the command started may still be running".into());
        }
        let (stdout, stderr) = (stdout.finish(), stderr.finish());
        Ok((exit.end, CommandOutput { exit_code: exit.status.code, stdout, stderr }))
    }

    async fn run_elsewhere(&self, backend: &AnyBackend, words: &[String], watch: &Watch) -> Ran {
        tokio::select! {
            biased;
            ran = tokio::time::timeout(self.timeout, backend(words.to_vec())) => match ran {
                Ok(output) => Ok((End::Exited, output?)),
                Err(_) => Ok((End::TimedOut, CommandOutput::default())),
            },
            reason = watch.stopped() => Ok((End::Aborted(reason), CommandOutput::default())),
        }
    }
}

type Ran = Result<(End, CommandOutput), BoxError>;

impl Default for ActionExecutor {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ActionExecutor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ActionExecutor")
            .field("policy", &self.policy)
            .field("dry_run", &self.dry_run)
            .field("timeout", &self.timeout)
            .field("dir", &self.dir)
            .finish_non_exhaustive()
    }
}
