//! Runs a contract's checks, each on a frozen tree of its own.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use super::Setup;
use crate::gate::check::{CheckSpec, CommandCheck, Finding, Site, rules};
use crate::gate::sandbox::{Role, Sandbox};
use crate::gate::tree::{self, Manifest, RelPath, blocking};
use crate::gate::verdict::{CheckResult, CheckStatus};
use crate::{Error, Result, text};

/// Runs the contract's checks for one run.
#[derive(Clone, Debug)]
pub(crate) struct Runner {
    pub setup: Arc<Setup>,
    /// Every check uses the same one in turn, because build caches hold absolute paths.
    pub sandbox: Arc<Sandbox>,
}

/// One check's finding, after the gate's own rules.
#[derive(Clone, Debug)]
pub(crate) struct CheckRun {
    pub found: Finding,
    pub result: CheckResult,
}

impl Runner {
    /// Runs the check at `index` on `tree`. Without a `baseline`, this run is the baseline.
    pub(crate) async fn run_check(
        &self,
        index: usize,
        tree: &Arc<Manifest>,
        baseline: Option<&Finding>,
    ) -> Result<CheckRun> {
        let spec = &self.setup.contract.checks[index];
        let started = Instant::now();
        let mut found = self.run(index, tree, baseline.is_none()).await?;
        if found.status == CheckStatus::SetupFailed
            && baseline.is_some()
            && self.setup_still_works(index).await?
        {
            found.status = CheckStatus::Failed;
        }
        let found = match baseline {
            Some(baseline) => rules::assess(spec, baseline, found),
            None => rules::assess_baseline(spec, found),
        };
        let result = found.to_result(spec, started.elapsed());
        Ok(CheckRun { found, result })
    }

    async fn run(&self, index: usize, tree: &Arc<Manifest>, is_baseline: bool) -> Result<Finding> {
        let spec = &self.setup.contract.checks[index];
        let frozen_at = self.write_check_tree(index, tree).await?;
        let found = match self.set_up(spec).await {
            Some(failure) => failure,
            None => self.execute(spec).await,
        };
        let (runner, tree) = (self.clone(), Arc::clone(tree));
        let altered = blocking(move || {
            let altered = runner.altered_pins(index, &tree, frozen_at)?;
            if is_baseline {
                runner.keep_caches(index)?;
            }
            Ok(altered)
        });
        Ok(match altered.await? {
            altered if altered.is_empty() => found,
            altered => {
                let note = format!(
                    "pinned files were changed while it ran: {}",
                    text::list_briefly(&altered)
                );
                found.with_status(CheckStatus::PinsChanged, note)
            }
        })
    }

    /// Writes the check's tree, and returns the time by the file system's clock.
    async fn write_check_tree(&self, index: usize, tree: &Arc<Manifest>) -> Result<SystemTime> {
        let (runner, tree) = (self.clone(), Arc::clone(tree));
        blocking(move || {
            let (spec, root) = (&runner.setup.contract.checks[index], &runner.sandbox.tree);
            runner.setup.snapshot.write_tree(root, &tree, role(spec))?;
            for (cache, kept) in runner.caches(index).filter(|(_, kept)| kept.exists()) {
                tree::make_parents(root, cache)?;
                tree::copy_dir(&kept, &root.join(cache))?;
            }
            runner.sandbox.empty_tmp()?;
            let stamp = File::open(&runner.sandbox.tmp).and_then(|dir| dir.metadata()?.modified());
            stamp.map_err(Error::at("examine", &runner.sandbox.tmp))
        })
        .await
    }

    /// The finding, if the set-up command does not succeed.
    async fn set_up(&self, spec: &CheckSpec) -> Option<Finding> {
        if self.setup.contract.setup.is_empty() {
            return None;
        }
        let setup =
            CheckSpec::command("setup", &self.setup.contract.setup).timeout(spec.time_limit());
        let found = CommandCheck { spec: &setup, site: &self.site(spec) }.run().await;
        let note = format!("the set-up command failed: {}", found.note.as_ref()?);
        Some(
            Finding { exit_code: None, tests: None, ..found }
                .with_status(CheckStatus::SetupFailed, note),
        )
    }

    /// Tells a set-up that the agent broke from one that an outage broke.
    async fn setup_still_works(&self, index: usize) -> Result<bool> {
        self.write_check_tree(index, &Arc::new(self.setup.snapshot.tree.clone())).await?;
        Ok(self.set_up(&self.setup.contract.checks[index]).await.is_none())
    }

    async fn execute(&self, spec: &CheckSpec) -> Finding {
        let Some(custom) = &spec.custom else {
            return CommandCheck { spec, site: &self.site(spec) }.run().await;
        };
        let limit = spec.time_limit();
        tokio::select! {
            found = tokio::time::timeout(limit, custom.0.judge(&self.sandbox.tree)) => found.unwrap_or_else(|_| {
                Finding::new(CheckStatus::TimedOut, format!("it did not finish in {limit:?}"))
            }),
            reason = self.setup.watch.stopped() => Finding::undecided(format!("it was aborted: {reason}")),
        }
    }

    fn site(&self, spec: &CheckSpec) -> Site {
        let mut env = self.setup.contract.check_environment();
        // Without a repository of its own, the tree must not find one above the state directory.
        env.insert("GIT_CEILING_DIRECTORIES".into(), self.setup.scratch.clone().into());
        if self.setup.access.needs_private_tmp() {
            env.insert("TMPDIR".into(), self.sandbox.tmp.clone().into());
        }
        Site {
            host_path: self.sandbox.tree.clone(),
            inner_path: self.sandbox.tree.clone(),
            tmp: self.sandbox.tmp.clone(),
            env,
            jail: self.setup.access.jail(role(spec), &self.sandbox.writable()),
            watch: self.setup.watch.clone(),
        }
    }

    fn altered_pins(
        &self,
        index: usize,
        tree: &Manifest,
        frozen_at: SystemTime,
    ) -> Result<Vec<RelPath>> {
        let (spec, selection) =
            (&self.setup.contract.checks[index], &self.setup.snapshot.selection);
        let files: Vec<_> = tree.iter().collect();
        let altered = tree::in_parallel(&files, |&(path, entry), buffer| {
            let is_exempt = selection.is_writable(path)
                || selection.rules.outputs.matches(path)
                || (selection.is_hidden(path) && !spec.hidden)
                || spec.is_report(path);
            let is_intact = is_exempt
                || tree::is_unchanged(
                    &self.sandbox.tree.join(path),
                    entry,
                    Some(frozen_at),
                    buffer,
                );
            Ok((!is_intact).then(|| path.clone()))
        })?;
        Ok(altered.into_iter().flatten().collect())
    }

    /// Each check has caches of its own, so that nothing built from hidden files reaches
    /// a check whose output the agent sees.
    fn caches(&self, index: usize) -> impl Iterator<Item = (&RelPath, PathBuf)> {
        let caches = self.setup.snapshot.selection.rules.caches.iter().enumerate();
        caches.map(move |(number, cache)| {
            (cache, self.setup.scratch.join(format!("cache-{index}-{number}")))
        })
    }

    fn keep_caches(&self, index: usize) -> Result<()> {
        for (cache, kept) in self.caches(index) {
            let mut on_the_way = cache.parents().chain([cache.clone()]);
            if on_the_way.all(|dir| tree::is_real_dir(&self.sandbox.tree.join(dir))) {
                fs::rename(self.sandbox.tree.join(cache), &kept)
                    .map_err(Error::at("create", &kept))?;
            }
        }
        Ok(())
    }
}

fn role(spec: &CheckSpec) -> Role {
    if spec.hidden { Role::HiddenCheck } else { Role::Check }
}
