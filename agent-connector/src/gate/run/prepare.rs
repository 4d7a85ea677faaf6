//! The beginning of a run: the snapshot, the confinement and the baseline.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::attempt::Attempt;
use super::checks::run_checks;
use super::history::results;
use super::hooks::Hooks;
use super::progress::Progress;
use super::recorder::Recorder;
use super::steps::{Run, Step};
use crate::gate::check::rules;
use crate::gate::contract::Contract;
use crate::gate::judge::{Runner, Setup};
use crate::gate::sandbox::{self, Access, Sandbox};
use crate::gate::snapshot::{Git, History, Repository, Selection, Snapshot};
use crate::gate::store::StateDir;
use crate::gate::tree::blocking;
use crate::gate::verdict::Fault;
use crate::kill_switch::{KillSwitch, Watch};
use crate::notes::NoteFiles;
use crate::{RecordResult, Result};

/// A contract that fits its workspace. Nothing has been written or recorded yet.
pub(super) struct Preparation {
    contract: Contract,
    selection: Selection,
    repository: Option<Repository>,
    access: Access,
    watch: Watch,
    /// Keeps releases out until the snapshot has been taken.
    hold: File,
}

impl Preparation {
    pub(super) async fn select_files(
        dirs: Arc<StateDir>,
        secrets: Arc<[PathBuf]>,
        contract: Contract,
        watch: Watch,
    ) -> Result<Self> {
        let held = Arc::clone(&dirs);
        let hold = blocking(move || held.hold_workspace()).await?;
        let (repository, tracked) = Git(watch.clone()).discover(&dirs.workspace).await.unzip();
        blocking(move || {
            let selection =
                Selection::take(&dirs.workspace, &contract, tracked.unwrap_or_default())?;
            let access = plan_access(&dirs, &secrets, &contract, &selection, repository.as_ref())?;
            Ok(Self { contract, selection, repository, access, watch, hold })
        })
        .await
    }

    pub(super) async fn open(
        self,
        mut recorder: Recorder,
        kill_switch: KillSwitch,
        hooks: Hooks,
    ) -> Result<Step> {
        let watch = self.watch.clone();
        let opened = async {
            let (runner, sandbox) =
                self.take_snapshot(&mut recorder, kill_switch, hooks.note_files).await?;
            run_baseline(&runner, &mut recorder).await?;
            let attempt = Attempt::first(&runner, sandbox).await?;
            Ok((runner, attempt))
        };
        match opened.await {
            Ok((runner, attempt)) => Ok(Step::Open(Run::new(recorder, runner, attempt, hooks))),
            Err(fault) => {
                // An abort is reported in place of the fault, which it has probably caused.
                let fault = watch.stop_reason().map_or(fault, Fault::aborted);
                Ok(Step::Ended(recorder.close(fault).await?))
            }
        }
    }

    /// Returns the checks' runner and the agent's sandbox.
    async fn take_snapshot(
        self,
        recorder: &mut Recorder,
        kill_switch: KillSwitch,
        note_files: NoteFiles,
    ) -> Result<(Runner, Sandbox), Fault> {
        let Self { contract, selection, repository, mut access, watch, hold } = self;
        let (workspace, scratch) =
            (recorder.log.dirs.workspace.clone(), recorder.scratch_dir.clone());
        let [agent, checks] =
            ["agent", "check"].map(|owner| Sandbox::new(&scratch, owner, &workspace));
        let (from, to) = (workspace.clone(), scratch.clone());
        let mut snapshot =
            blocking(move || Snapshot::take(&from, selection, note_files, &to)).await?;
        if let Some(repository) = repository {
            let history =
                History { git: Git(watch.clone()), workspace: &workspace, scratch: &scratch };
            snapshot = history.attach(snapshot, &repository, &mut access.readable).await?;
        }
        drop(hold);
        agent.empty_tmp()?;
        access.mechanism =
            sandbox::mechanism(&access, contract.confinement, &agent.tmp, &watch).await?;

        recorder.listener.emit(Progress::Prepared {
            run_id: recorder.log.run_id.clone(),
            files: snapshot.tree.len(),
            confinement: access.achieved(),
        });
        let setup = Arc::new(Setup { contract, snapshot, access, kill_switch, watch, scratch });
        recorder.history.setup = Some(Arc::clone(&setup));
        Ok((Runner { setup, sandbox: Arc::new(checks) }, agent))
    }
}

fn plan_access(
    dirs: &StateDir,
    secrets: &[PathBuf],
    contract: &Contract,
    selection: &Selection,
    repository: Option<&Repository>,
) -> Result<Access> {
    let mut access = Access { secret: secrets.to_vec(), ..Access::default() };
    access.secret.push(dirs.state.clone());
    // If there are hidden files, the whole project is hidden, because they also live on in its
    // history and in its build products.
    let project =
        [dirs.workspace.clone()].into_iter().chain(repository.map(|it| it.common_dir.clone()));
    if selection.has_hidden { &mut access.for_hidden_checks } else { &mut access.read_only }
        .extend(project);
    let has_hidden_check = contract.checks.iter().any(|check| check.hidden);
    let source = contract.source.iter().filter(|file| file.exists()).cloned();
    if has_hidden_check { &mut access.for_hidden_checks } else { &mut access.read_only }
        .extend(source);
    for path in &contract.hidden_paths {
        let path = dirs.outside_workspace("invalid contract: hiddenPaths:", Path::new(path))?;
        access.for_hidden_checks.push(path);
    }
    // Carried folders stay readable in the workspace, because the scripts of a virtual environment
    // name their interpreter by its path there.
    let carried = selection
        .rules
        .carry
        .iter()
        .filter_map(|path| dirs.workspace.join(path).canonicalize().ok());
    access.readable.extend(carried.filter(|path| path.is_dir()));
    Ok(access)
}

async fn run_baseline(runner: &Runner, recorder: &mut Recorder) -> Result<(), Fault> {
    let Setup { contract, snapshot, access, .. } = &*runner.setup;
    recorder.history.baseline = run_checks(runner, recorder, 0, snapshot.tree.clone()).await?;
    let baseline = &recorder.history.baseline;
    let findings: Vec<_> =
        contract.checks.iter().zip(baseline.iter().map(|check| &check.found)).collect();
    if let Some(objection) =
        rules::objection_to_baseline(&findings, contract.allow_passing_baseline)
    {
        return Err(objection);
    }
    let detail = json!({"startTree": snapshot.hash, "checks": results(baseline), "confinement": access.achieved()});
    recorder.log.record("baseline", RecordResult::Success, detail).await?;
    if !contract.caches.is_empty() {
        // The next tree must be a second newer than the caches, because Python and some makes
        // compare whole seconds.
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    Ok(())
}
