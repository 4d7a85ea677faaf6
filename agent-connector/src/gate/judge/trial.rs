//! One run of one check, in a sandbox that is made for it.

use std::collections::BTreeSet;
use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::{Setup, caches, diagnosis};
use crate::gate::check::{CheckSpec, CommandCheck, Finding, Site};
use crate::gate::contract::variable_key;
use crate::gate::sandbox::{Role, Sandbox, Trip, Tripwire, View};
use crate::gate::toolchain::canary;
use crate::gate::tree::{self, Manifest, RelPath, blocking, platform};
use crate::gate::verdict::CheckStatus;
use crate::{Error, Result, text};

#[derive(Clone, Debug)]
pub(super) struct Trial {
    setup: Arc<Setup>,
    index: usize,
    tree: Arc<Manifest>,
    pub sandbox: Sandbox,
    /// Just before the sandbox was filled.
    began: SystemTime,
}

/// What a trial found, before the check's rules are applied.
pub(super) struct Observed {
    pub found: Finding,
    /// The copies of the project's code, other than the tree's, that were read meanwhile.
    pub trips: BTreeSet<Trip>,
}

impl Trial {
    /// A trial of the check at `index` on `tree`, in the sandbox called `name`.
    pub(super) fn new(setup: &Arc<Setup>, name: &str, index: usize, tree: &Arc<Manifest>) -> Self {
        let is_custom = setup.contract.checks[index].custom.is_some();
        let view = if is_custom { View::ForHost } else { setup.blueprint.view() };
        let sandbox = Sandbox::new(&setup.blueprint, name, view);
        Self {
            setup: Arc::clone(setup),
            index,
            tree: Arc::clone(tree),
            sandbox,
            began: SystemTime::now(),
        }
    }

    pub(super) async fn run(&self) -> Result<Observed> {
        let (spec, (staged, mut tripwire)) = (self.spec(), self.stage().await?);
        let failed_setup = match self.setup.set_up(&self.sandbox, spec).await {
            None => self.setup.update_dependencies(&self.sandbox, spec, &self.tree).await?,
            failure => failure,
        };
        let unwatched = |cause| Error::io("watch which copy of the project a check reads", cause);
        // Reads made so far are discarded. An installer reads the copy that it replaces, which does
        // not mean that the check will read it.
        tripwire.trips().map_err(unwatched)?;
        let found = match failed_setup {
            Some(failure) => failure,
            None => self.execute().await,
        };
        let trips = tripwire.trips().map_err(unwatched)?;

        let trial = self.clone();
        let found = blocking(move || {
            // The tripwire is closed on another thread, because closing is slow and nothing depends
            // on it.
            let _ = std::thread::Builder::new().spawn(move || drop(tripwire));
            let found = diagnosis::excuse_full_disk(&trial.sandbox, found);
            let altered = trial.altered_fixed_files(staged)?;
            if altered.is_empty() {
                return Ok(found);
            }
            let note =
                format!("fixed files were changed while it ran: {}", text::list_briefly(&altered));
            Ok(found.with_status(CheckStatus::PinsChanged, note))
        });
        Ok(Observed { found: found.await?, trips })
    }

    /// Whether the contract's `setup` succeeds on this trial's tree.
    pub(super) async fn can_set_up(&self) -> Result<bool> {
        self.stage().await?;
        Ok(self.setup.set_up(&self.sandbox, self.spec()).await.is_none())
    }

    /// Whether the trial may have seen files in the workspace that are inconsistent with its tree.
    pub(super) async fn saw_other_files(&self) -> Result<bool> {
        let Self { setup, tree, sandbox, began, .. } = self.clone();
        blocking(move || sandbox.saw_other_files(began, &setup.snapshot.deleted_stems(&tree))).await
    }

    fn spec(&self) -> &CheckSpec {
        &self.setup.contract.checks[self.index]
    }

    /// Fills the sandbox, and returns the time at which that was done.
    async fn stage(&self) -> Result<(SystemTime, Tripwire)> {
        let trial = self.clone();
        blocking(move || {
            let Self { setup, index, tree, sandbox, .. } = &trial;
            setup.snapshot.stage(sandbox, tree, role(trial.spec()))?;
            caches::restore(setup, *index, &sandbox.host_path)?;
            let tripwire = Tripwire::arm(sandbox, &trial.originals_to_watch());
            let tripwire = tripwire.map_err(|cause| {
                Error::io("watch which copy of the project a check reads", cause)
            })?;
            Ok((platform::watershed(&sandbox.own_dir(""))?, tripwire))
        })
        .await
    }

    /// The files that it would be wrong to read from the workspace: those that the agent has
    /// changed or, for the starting tree, those that it may change.
    fn originals_to_watch(&self) -> Vec<RelPath> {
        let snapshot = &self.setup.snapshot;
        if self.setup.blueprint.has_same_path() || self.spec().custom.is_some() {
            return Vec::new();
        }
        let is_start = *self.tree == snapshot.tree;
        let matters = |(path, entry): &(&RelPath, _)| match is_start {
            true => snapshot.selection.is_writable(path),
            false => self.tree.get(*path) != Some(*entry),
        };
        snapshot.tree.iter().filter(matters).map(|(path, _)| path.clone()).collect()
    }

    async fn execute(&self) -> Finding {
        let spec = self.spec();
        let Some(custom) = &spec.custom else {
            return self.setup.run_command(&self.sandbox, spec).await;
        };
        let limit = spec.time_limit();
        tokio::select! {
            found = tokio::time::timeout(limit, custom.0.judge(&self.sandbox.host_path)) => found.unwrap_or_else(|_| {
                Finding::new(CheckStatus::TimedOut, format!("it did not finish in {limit:?}"))
            }),
            reason = self.setup.watch.stopped() => Finding::undecided(format!("it was aborted: {reason}")),
        }
    }

    fn altered_fixed_files(&self, staged: SystemTime) -> Result<Vec<RelPath>> {
        let (spec, snapshot) = (self.spec(), &self.setup.snapshot);
        let selection = &snapshot.selection;
        let (files, reports) = (Vec::from_iter(self.tree.iter()), spec.tests.report_files());
        let altered = tree::in_parallel(&files, |&(path, entry), buffer| {
            // Test sources must stay unchanged even if they are writable, so that the code under
            // test cannot rewrite them. Writable test data may change.
            let is_a_test = selection.rules.test_files.matches(path) && canary::suits(path);
            let is_exempt = (selection.is_writable(path) && !is_a_test)
                || selection.rules.outputs.matches(path)
                || (selection.is_hidden(path) && !spec.hidden)
                || reports.as_ref().is_some_and(|reports| reports.covers(path));
            let by = Some(snapshot.latest_time(path, &self.tree, staged));
            let is_intact = is_exempt
                || tree::is_unchanged(&self.sandbox.host_path.join(path), entry, by, buffer);
            Ok((!is_intact).then(|| path.clone()))
        })?;
        Ok(altered.into_iter().flatten().collect())
    }
}

impl Setup {
    /// Runs the contract's `setup` as it is run for the check `spec`. Returns the finding if it fails.
    pub(crate) async fn set_up(&self, sandbox: &Sandbox, spec: &CheckSpec) -> Option<Finding> {
        if self.contract.setup.is_empty() {
            return None;
        }
        let command = self.contract.setup.clone();
        let setup = CheckSpec { command, dir: None, ..spec.for_a_helper() };
        let found = self.run_command(sandbox, &setup).await;
        let note = format!("the set-up command failed: {}", found.note.as_ref()?);
        Some(
            Finding { exit_code: None, tests: None, ..found }
                .with_status(CheckStatus::SetupFailed, note),
        )
    }

    pub(super) async fn run_command(&self, sandbox: &Sandbox, spec: &CheckSpec) -> Finding {
        let mut env = self.contract.check_environment();
        let own = sandbox.variables(role(spec), |name| env.get(&variable_key(name)).cloned());
        env.extend(own.into_iter().map(|(name, value)| (variable_key(name), value)));
        if let Some(dir) = self.programs_of_its_environment(spec)
            && let Some(path) = env.get_mut(&variable_key("PATH"))
            && let Ok(joined) =
                join_paths([sandbox.moved(&dir)].into_iter().chain(split_paths(path)))
        {
            *path = joined;
        }
        let mut spec = spec.clone();
        if let Some(program) = spec.command.first_mut() {
            *program = sandbox.moved(Path::new(program)).to_string_lossy().into_owned();
        }
        let site = Site {
            host_path: sandbox.host_path.clone(),
            inner_path: sandbox.inner_path().to_owned(),
            tmp: sandbox.tmp.clone(),
            env,
            jail: sandbox.jail(role(&spec)),
            watch: self.watch.clone(),
        };
        CommandCheck { spec: &spec, site: &site }.run().await
    }

    /// The directory of the check's program, if that belongs to a virtual environment. It goes at
    /// the front of `PATH`, because tests may start the environment's other programs by name.
    fn programs_of_its_environment(&self, spec: &CheckSpec) -> Option<PathBuf> {
        let named =
            Path::new(spec.command.first()?).parent().filter(|dir| *dir != Path::new(""))?;
        let dir = self.blueprint.workspace.join(spec.directory().as_path()).join(named);
        dir.parent()?.join("pyvenv.cfg").exists().then_some(dir)
    }
}

fn role(spec: &CheckSpec) -> Role {
    if spec.hidden { Role::HiddenCheck } else { Role::Check }
}
