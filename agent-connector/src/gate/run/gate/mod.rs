//! The gate itself, through which a caller starts, reopens and releases runs.

mod release;

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::hooks::Hooks;
use super::outcome::{Outcome, Report};
use super::prepare::Preparation;
use super::progress::{Listener, Progress};
use super::prompt;
use super::recorder::Recorder;
use super::steps::Step;
use crate::gate::contract::Contract;
use crate::gate::store::{
    self, Checkout, Recovery, Releaser, Removed, Retention, StateDir, StoredChange,
};
use crate::gate::tree::blocking;
use crate::gate::verdict::{Fault, OutcomeKind, Reason, Verdict};
use crate::{Error, Invocation, Journal, KillSwitch, Mode, Result, text};

type RecoveryListener = Arc<dyn Fn(&Recovery) + Send + Sync>;

/// Supervises agents in one workspace. Clones share everything.
///
/// Its methods need a Tokio runtime with I/O and time enabled.
#[derive(Clone)]
pub struct Gate {
    dirs: Arc<StateDir>,
    journal: Arc<dyn Journal>,
    secrets: Arc<[PathBuf]>,
    kill_switch: KillSwitch,
    listener: Listener,
    on_recovery: RecoveryListener,
    recheck: bool,
}

/// Sets up a [`Gate`].
#[must_use]
pub struct GateBuilder {
    dirs: StateDir,
    secrets: Vec<PathBuf>,
    kill_switch: KillSwitch,
    listener: Listener,
    on_recovery: RecoveryListener,
    recheck: bool,
}

impl GateBuilder {
    /// The state directory, resolved and created. A journal kept in it is out of the
    /// agent's reach.
    pub fn state_dir(&self) -> &Path {
        &self.dirs.state
    }

    /// Adds a file or directory, such as a key or a log, that confined agents and checks can
    /// neither read nor write. It must not be in the workspace.
    pub fn secret(mut self, path: impl Into<PathBuf>) -> Self {
        self.secrets.push(path.into());
        self
    }

    /// Sets the switch that can pause or stop this gate's runs. Default: a switch that nobody else
    /// holds.
    pub fn kill_switch(self, kill_switch: KillSwitch) -> Self {
        Self { kill_switch, ..self }
    }

    /// Calls `listener` for each step of a run as it happens. The listener must return quickly.
    /// Default: none.
    pub fn on_progress(self, listener: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Listener(Some(Arc::new(listener))), ..self }
    }

    /// Calls `listener` with what was done to recover from an interrupted release. Every run and
    /// release begins with that recovery, which may change the workspace. Default: the recovery is
    /// only recorded in the journal.
    pub fn on_recovery(self, listener: impl Fn(&Recovery) + Send + Sync + 'static) -> Self {
        Self { on_recovery: Arc::new(listener), ..self }
    }

    /// Whether [`Gate::release`] first [judges the change again](Gate::judge_again) if the
    /// workspace has changed since the run began. It then refuses unless the second run accepts
    /// too.
    ///
    /// Default: false, so the change is released and the result says that no check has seen the tree.
    pub fn recheck(self, recheck: bool) -> Self {
        Self { recheck, ..self }
    }

    /// Builds the gate, which records every step in `journal`.
    pub fn build(self, journal: impl Journal) -> Result<Gate> {
        let resolve = |path: &PathBuf| self.dirs.outside_workspace("the secret", path);
        Ok(Gate {
            secrets: self.secrets.iter().map(resolve).collect::<Result<_>>()?,
            dirs: Arc::new(self.dirs),
            journal: Arc::new(journal),
            kill_switch: self.kill_switch,
            listener: self.listener,
            on_recovery: self.on_recovery,
            recheck: self.recheck,
        })
    }
}

impl Gate {
    /// A gate with the defaults of [`GateBuilder`].
    pub fn new(
        workspace: impl AsRef<Path>,
        state: impl AsRef<Path>,
        journal: impl Journal,
    ) -> Result<Self> {
        Self::builder(workspace, state)?.build(journal)
    }

    /// Begins a gate for `workspace` that keeps its runs in `state`, which is created if
    /// need be. The two must not overlap.
    pub fn builder(workspace: impl AsRef<Path>, state: impl AsRef<Path>) -> Result<GateBuilder> {
        let dirs = StateDir::open(workspace.as_ref(), state.as_ref())?;
        Ok(GateBuilder {
            dirs,
            secrets: Vec::new(),
            kill_switch: KillSwitch::new(),
            listener: Listener::default(),
            on_recovery: Arc::new(|_| {}),
            recheck: false,
        })
    }

    /// A clone of this gate with another [progress listener](GateBuilder::on_progress). The
    /// listener hears only of runs that are started through the clone. The two gates share
    /// everything else.
    #[must_use]
    pub fn with_progress(&self, listener: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Listener(Some(Arc::new(listener))), ..self.clone() }
    }

    /// As [`with_progress`](Self::with_progress), for [recoveries](GateBuilder::on_recovery).
    #[must_use]
    pub fn with_recovery(&self, listener: impl Fn(&Recovery) + Send + Sync + 'static) -> Self {
        Self { on_recovery: Arc::new(listener), ..self.clone() }
    }

    /// The workspace, resolved.
    pub fn workspace(&self) -> &Path {
        &self.dirs.workspace
    }

    /// Lets `agent` make attempts until the run has an outcome. The workspace is not changed.
    ///
    /// The gate sets the invocation's prompt, directory, timeout and kill switch. An error
    /// means that the run could not begin, or that its verdict could not be recorded.
    pub async fn run(&self, contract: &Contract, agent: &Invocation) -> Result<Outcome> {
        self.run_with(contract, agent, Hooks::default()).await
    }

    pub(crate) async fn run_with(
        &self,
        contract: &Contract,
        agent: &Invocation,
        hooks: Hooks,
    ) -> Result<Outcome> {
        let mut step = self.prepare_with(contract, hooks).await?;
        loop {
            match step {
                Step::Open(run) => step = run.attempt(agent).await?,
                Step::Ended(outcome) => return Ok(outcome),
            }
        }
    }

    /// Validates the contract and records the command that [`run`](Self::run) would start, but
    /// starts nothing. The outcome is no verdict, with the reason [`Reason::DryRun`].
    pub async fn dry_run(&self, contract: &Contract, agent: &Invocation) -> Result<Outcome> {
        contract.validate()?;
        let prompt = agent.agent().quote(&prompt::compose(contract, None));
        let command = agent.clone().prompt(prompt).invoke(Mode::DryRun).await?.command;
        let message = format!("the agent would be started as {command:?}");
        self.begin(contract).await?.close(Fault::new(Reason::DryRun, message)).await
    }

    /// Snapshots the workspace, records the contract and runs its checks once as a baseline.
    ///
    /// First it [tidies up](Self::recover) after any host that was killed.
    pub async fn prepare(&self, contract: &Contract) -> Result<Step> {
        self.prepare_with(contract, Hooks::default()).await
    }

    #[tracing::instrument(name = "gate.prepare", skip_all, fields(workspace = %self.workspace().display()))]
    async fn prepare_with(&self, contract: &Contract, hooks: Hooks) -> Result<Step> {
        contract.validate()?;
        let watch = self.kill_switch.watch();
        if let Err(reason) = watch.admit().await {
            return Ok(Step::Ended(
                self.begin(contract).await?.close(Fault::aborted(reason)).await?,
            ));
        }
        let gate = self.clone();
        let (hold, checkout) = blocking(move || {
            gate.recover_now()?;
            Ok((gate.hold_whole_workspace()?, Checkout::note(gate.workspace())))
        })
        .await?;

        let (dirs, secrets) = (Arc::clone(&self.dirs), Arc::clone(&self.secrets));
        let preparation = Preparation::select_files(dirs, secrets, contract.clone(), watch).await?;
        // The preparation now holds its own shared lock on the workspace.
        drop(hold);
        let mut recorder = self.begin(contract).await?;
        recorder.checkout = checkout;
        preparation.open(recorder, self.kill_switch.clone(), hooks).await
    }

    /// Tidies up after any host that was killed, as each run does first.
    ///
    /// A half-made release is undone, but only for the files that it provably wrote, and the result
    /// says what was done. Each unfinished run gets a journal entry that says it has no verdict.
    pub async fn recover(&self) -> Result<Option<Recovery>> {
        let gate = self.clone();
        blocking(move || gate.recover_now()).await
    }

    /// Removes the directories of old runs, with their changes, patches and receipts. The journal
    /// keeps their entries.
    ///
    /// It never removes a run that is still going, is being released, or that a recovery needs.
    pub async fn remove_old_runs(&self, retention: Retention) -> Result<Removed> {
        let dirs = Arc::clone(&self.dirs);
        blocking(move || dirs.confirm().and_then(|()| retention.apply(&dirs))).await
    }

    /// The outcome of an earlier run, perhaps by another process.
    ///
    /// The verdict comes from [`Journal::recall`], and the stored change and its patch are
    /// checked against it. A run without a verdict entry has no verdict.
    pub async fn reopen(&self, run_id: &str) -> Result<Outcome> {
        let (gate, run_id) = (self.clone(), run_id.to_owned());
        blocking(move || {
            let dir = gate.dirs.run_dir(&run_id);
            if !gate.dirs.has_run(&run_id) {
                return Err(Error::invalid_input(format_args!(
                    "{} has no run `{}`",
                    gate.dirs.state.display(),
                    text::escape_controls(&run_id)
                )));
            }
            let verdict = gate.recall(&run_id)?.unwrap_or_else(|| Verdict::unfinished(&run_id));
            let change =
                verdict.change_hash.map(|hash| StoredChange::load(&dir, hash)).transpose()?;
            if verdict.outcome == OutcomeKind::Accepted && change.is_none() {
                return Err(Error::refused("the verdict is an acceptance, but names no change"));
            }
            store::verify_patch(&dir, &verdict)?;
            Ok(Outcome::new(Report::new(dir, verdict, change.map(|(change, _)| change))))
        })
        .await
    }

    async fn begin(&self, contract: &Contract) -> Result<Recorder> {
        let (dirs, journal) = (Arc::clone(&self.dirs), Arc::clone(&self.journal));
        Recorder::begin(dirs, journal, self.listener.clone(), contract).await
    }

    fn recover_now(&self) -> Result<Option<Recovery>> {
        self.dirs.confirm()?;
        let recovery = self.recover_workspace()?;
        let orphans = self.dirs.lock().map(|_lock| self.dirs.orphans())?;
        for (run_id, scratch) in orphans {
            // Nothing is recorded if the journal cannot be read, since it may hold a verdict already.
            if let Ok(None) = self.recall(&run_id) {
                let verdict = Verdict::unfinished(&run_id).to_record();
                self.journal
                    .record(&verdict)
                    .map_err(|cause| Error::journal("close an unfinished run", cause))?;
            }
            scratch.remove();
        }
        Ok(recovery)
    }

    /// Locks the workspace only if a release needs recovery, because taking the lock waits for
    /// every snapshot in progress.
    fn recover_workspace(&self) -> Result<Option<Recovery>> {
        if !self.releaser().needs_recovery() {
            return Ok(None);
        }
        let _lock = self.dirs.lock_workspace()?;
        self.releaser().recover()
    }

    /// Takes a shared lock on the workspace at a moment when no release is half-made. It loops
    /// because another host may be killed during a release while this call waits for the lock.
    fn hold_whole_workspace(&self) -> Result<File> {
        loop {
            let hold = self.dirs.hold_workspace()?;
            if !self.releaser().needs_recovery() {
                return Ok(hold);
            }
            drop(hold);
            self.recover_workspace()?;
        }
    }

    fn recall(&self, run_id: &str) -> Result<Option<Verdict>> {
        let record = self.journal.recall(&|record| Verdict::is_record_of(run_id, record));
        let record =
            record.map_err(|cause| Error::journal("give back the run's verdict", cause))?;
        record.as_ref().map(Verdict::from_record).transpose()
    }

    fn releaser(&self) -> Releaser<'_> {
        Releaser::new(&self.dirs, &*self.journal, &*self.on_recovery)
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").field("dirs", &self.dirs).finish_non_exhaustive()
    }
}

impl fmt::Debug for GateBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GateBuilder").field("dirs", &self.dirs).finish_non_exhaustive()
    }
}
