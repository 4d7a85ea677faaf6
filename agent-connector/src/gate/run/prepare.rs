//! The beginning of a run: the snapshot, the sandboxes' blueprint and the baseline.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::attempt::Attempt;
use super::baseline::run_baseline;
use super::hooks::Hooks;
use super::progress::Progress;
use super::recorder::Recorder;
use super::steps::{Run, Step};
use super::turn::report_refusals;
use crate::Result;
use crate::gate::contract::Contract;
use crate::gate::judge::{Runner, Setup, may_count_too_few};
use crate::gate::sandbox::{self, Access, Blueprint, Loans, NetworkRule, Toolchain};
use crate::gate::snapshot::{Selection, Snapshot};
use crate::gate::store::StateDir;
use crate::gate::tree::platform::Canonical;
use crate::gate::tree::{RelPath, Watcher, blocking};
use crate::gate::verdict::{Fault, Reason};
use crate::kill_switch::{KillSwitch, Watch};
use crate::notes::NoteFiles;
use crate::process::CONTAINMENT_IS_BEST_EFFORT;

const UNWATCHED: &str =
    "this system cannot tell whether a check reads the workspace in place of its copy";
const BEST_EFFORT: &str = "containment is best effort on this system: a process that detaches quickly may outlive the agent or a check unnoticed";
const OPEN_NETWORK: &str = "the checks have an open network, over which a hidden check could leak its files; set `network.checks`";

/// A contract that fits its workspace. Nothing has been written or recorded yet.
pub(super) struct Preparation {
    contract: Contract,
    selection: Selection,
    blueprint: Blueprint,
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
        let (selection, loans) = Selection::take(&dirs.workspace, &contract, &watch).await?;
        blocking(move || {
            let access = plan_access(&dirs, &secrets, &contract, &selection)?;
            let blueprint = plan_sandboxes(&dirs, &contract, &selection, access, loans);
            Ok(Self { contract, selection, blueprint, watch, hold })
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
            let runner = self.take_snapshot(&mut recorder, kill_switch, hooks.note_files).await?;
            let baseline = run_baseline(&runner, &mut recorder).await;
            report_refusals(&recorder, 0, "checks", runner.setup.blueprint.check_refusals.take())
                .await?;
            baseline?;
            let attempt = Attempt::open(&runner, &recorder).await?;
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

    async fn take_snapshot(
        self,
        recorder: &mut Recorder,
        kill_switch: KillSwitch,
        note_files: NoteFiles,
    ) -> Result<Runner, Fault> {
        let Self { contract, selection, mut blueprint, watch, hold } = self;
        blueprint.scratch.clone_from(&recorder.scratch_dir);
        // The kill switch's directory is read-only, because a process that could write there could
        // cancel a request to stop.
        blueprint.access.read_only.extend(kill_switch.dir().map(Path::to_owned));
        let mut warnings =
            sandbox::choose_confinement(&mut blueprint, contract.confinement, &watch).await?;
        warnings
            .extend(sandbox::choose_isolation(&mut blueprint, contract.isolation, &watch).await?);
        let snapshot = Snapshot::take(selection, hold, &blueprint, note_files, &watch).await?;
        blueprint.aliases = snapshot.aliases();
        // A git history that the gate made must be readable at its real path, because under
        // Landlock an alias is only a link to that path.
        let own_histories =
            blueprint.aliases.iter().filter(|alias| alias.real.starts_with(&blueprint.scratch));
        blueprint.access.readable.extend(own_histories.map(|alias| alias.real.clone()));
        if blueprint.isolated.history {
            // Git directories inside the workspace need no hiding in a namespace, because the
            // sandbox's tree is mounted over them.
            let is_covered =
                |dir: &PathBuf| blueprint.has_same_path() && dir.starts_with(&blueprint.workspace);
            let histories = snapshot.selection.repositories().map(|(_, it)| it.common_dir.clone());
            let exposed: Vec<_> = histories.filter(|dir| !is_covered(dir)).collect();
            blueprint.access.secret.extend(exposed);
        }
        let has_hidden_check = contract.checks.iter().any(|check| check.hidden);
        if blueprint.isolated.full
            && has_hidden_check
            && contract.network.checks == NetworkRule::Open
        {
            warnings.push(OPEN_NETWORK.into());
        }
        if !Watcher::IS_SUPPORTED {
            let commands = contract.checks.iter().map(|check| &check.command);
            let commands = commands.chain([&contract.setup]);
            if let Some(way) = blueprint.way_to_other_code(commands, contract.env.iter()) {
                return Err(Fault::new(Reason::CheckUndecided, format!("{UNWATCHED}, and {way}")));
            }
            warnings.push(UNWATCHED.into());
        }
        warnings.extend(CONTAINMENT_IS_BEST_EFFORT.then(|| BEST_EFFORT.to_owned()));
        warnings.extend(contract.checks.iter().filter_map(|it| may_count_too_few(it, &snapshot)));

        let names = |paths: Vec<&RelPath>| paths.into_iter().map(ToString::to_string).collect();
        recorder.listener.emit(Progress::Prepared {
            run_id: recorder.log.run_id.clone(),
            files: snapshot.tree.len(),
            confinement: blueprint.confinement(),
            lent: names(blueprint.loans.lent.keys().collect()),
            withheld: names(blueprint.loans.withheld.keys().collect()),
        });
        warnings.into_iter().for_each(|message| recorder.history.warn(message, &recorder.listener));
        let (snapshot, blueprint) = (Arc::new(snapshot), Arc::new(blueprint));
        let setup = Arc::new(Setup { lane: 0, contract, snapshot, blueprint, kill_switch, watch });
        recorder.history.setup = Some(Arc::clone(&setup));
        Ok(Runner { setup })
    }
}

fn plan_sandboxes(
    dirs: &StateDir,
    contract: &Contract,
    selection: &Selection,
    access: Access,
    loans: Loans,
) -> Blueprint {
    let workspace = &dirs.workspace;
    let commands = contract.checks.iter().map(|check| &check.command).chain([&contract.setup]);
    let programs = commands
        .filter_map(|words| words.first().map(PathBuf::from))
        .filter(|path| path.is_absolute());
    let is_environment_link =
        |path: &&RelPath| ["node_modules", ".venv", "venv"].iter().any(|name| path.name() == *name);
    let borrowed = loans
        .lent
        .keys()
        .chain(&selection.carried)
        .chain(selection.files.iter().filter(is_environment_link));
    let links: Vec<_> =
        borrowed.map(|path| workspace.join(path)).filter(|path| path.is_symlink()).collect();
    let leads: Vec<_> = programs.chain(links.iter().cloned()).collect();
    let toolchain = Toolchain::find(workspace, &contract.check_environment(), &leads);

    let inside =
        loans.environments.iter().chain(&selection.carried).map(|path| workspace.join(path));
    let environments: Vec<_> = inside.chain(links).collect();
    let is_writable = |path: &RelPath| selection.is_writable(path);
    Blueprint {
        twins: sandbox::find_twins(
            workspace,
            &selection.files,
            is_writable,
            &environments,
            &toolchain,
        ),
        workspace: workspace.clone(),
        state: dirs.state.clone(),
        network: contract.network.clone(),
        home: std::env::home_dir().and_then(|home| home.canonical().ok()),
        exposed: contract.expose.clone(),
        check_variables: contract.check_environment(),
        has_setup: !contract.setup.is_empty(),
        access,
        loans,
        toolchain,
        ..Blueprint::default()
    }
}

fn plan_access(
    dirs: &StateDir,
    secrets: &[PathBuf],
    contract: &Contract,
    selection: &Selection,
) -> Result<Access> {
    let mut access = Access { secret: secrets.to_vec(), ..Access::default() };
    access.secret.push(dirs.state.clone());
    // If there are hidden files, the whole project is hidden, because its history and its build
    // products also contain those files.
    let histories = selection.repositories().map(|(_, repository)| repository.common_dir.clone());
    let project =
        histories.filter(|dir| !dir.starts_with(&dirs.workspace)).chain([dirs.workspace.clone()]);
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
    // Carried folders stay readable in the workspace, because compiled programs in them may name
    // their libraries by the path there.
    let carried =
        selection.carried.iter().filter_map(|path| dirs.workspace.join(path).canonical().ok());
    access.readable.extend(carried.filter(|path| path.is_dir()));
    Ok(access)
}
