//! Releases an accepted change to the workspace or to a branch.

use std::fs::File;
use std::path::Path;

use serde_json::json;

use super::Gate;
use crate::gate::contract::Contract;
use crate::gate::run::{Accepted, Outcome, Step};
use crate::gate::store::{self, Branch, NewBranch, Released, StoredChange};
use crate::gate::tree::{self, Change, Pack, blocking};
use crate::gate::verdict::Verdict;
use crate::{Error, RecordResult, Result, text};

/// A stored change that has been verified. Its run cannot be removed until this value is dropped.
struct HeldChange {
    stored: StoredChange,
    pack: Pack,
    _hold: File,
}

impl Gate {
    /// Writes the judged bytes to the workspace, and reads them back.
    ///
    /// It [refuses](Error::is_refused) if a file that the change touches has changed since the run
    /// began, or changes during the release. All other files are left alone, and if any of them has
    /// changed, the result [says so](Released::is_judged_tree). A release that fails is undone at
    /// once, and one whose host is killed is recovered by the next call. Repeating a release is
    /// harmless.
    pub async fn release(&self, accepted: &Accepted) -> Result<Released> {
        let first = self.as_release(accepted, Self::release_unless_moved).await?;
        if let Some(released) = first {
            return Ok(released);
        }
        let again = self.recheck(accepted).await;
        let again = self.as_release(accepted, |_, _| again).await?;
        let released = self.as_release(&again, |gate, verdict| {
            gate.release_unless_moved(verdict)?.ok_or_else(|| {
                Error::refused(
                    "nothing was released, because the workspace changed during the recheck",
                )
            })
        });
        Ok(Released {
            rechecked_by: Some(again.report().verdict.run_id.clone()),
            ..released.await?
        })
    }

    /// Makes a new git branch whose last commit is the accepted change. The workspace's files, its
    /// index and its `HEAD` stay as they are, and no hook runs.
    ///
    /// The branch starts at the commit that was checked out when the run began, so it holds the
    /// judged files whatever has happened to the workspace since. Any work that was uncommitted at
    /// that time gets a commit of its own, before the change. The change's commit names the run,
    /// and carries the hash of the `receipt` file if one is given.
    ///
    /// It fails as [`check_branch`](Self::check_branch) does, and refuses a change in a submodule.
    pub async fn release_to_branch(
        &self,
        accepted: &Accepted,
        name: &str,
        receipt: Option<&Path>,
    ) -> Result<Branch> {
        let (name, receipt) = (name.to_owned(), receipt.map(Path::to_owned));
        self.as_release(accepted, move |gate, verdict| {
            let held = gate.hold_change(verdict)?;
            let receipt = receipt.as_deref().map(store::hash_of).transpose()?;
            let branch = NewBranch::check(&gate.dirs, &name)?;
            branch.release(&*gate.journal, verdict, (&held.stored, &held.pack), receipt)
        })
        .await
    }

    /// Checks whether a branch of this name could be made, so that a bad name is found before an
    /// agent starts. It blocks while it asks git.
    ///
    /// A name that is taken is [refused](Error::is_refused). One that git does not allow, or a
    /// workspace outside git, is [invalid input](Error::is_invalid_input).
    pub fn check_branch(&self, name: &str) -> Result<()> {
        NewBranch::check(&self.dirs, name).map(drop)
    }

    /// Judges an accepted change on the workspace as it is now, in a new run without an agent.
    ///
    /// The new run makes one attempt. Its baseline is allowed to pass, because someone may have
    /// fixed the same bug meanwhile. The call refuses if a file that the change touches has
    /// changed.
    pub async fn judge_again(&self, accepted: &Accepted, contract: &Contract) -> Result<Outcome> {
        let (gate, verdict) = (self.clone(), accepted.report().verdict.clone());
        let held = blocking(move || gate.hold_change(&verdict)).await?;
        let contract = contract.clone().max_attempts(1).allow_passing_baseline(true);
        let run = match self.prepare(&contract).await? {
            Step::Open(run) => run,
            Step::Ended(outcome) => return Ok(outcome),
        };
        let dir = run.dir().to_owned();
        if let Err(error) = blocking(move || apply(&dir, &held.stored.changes, &held.pack)).await {
            return run.abandon(&error.to_string()).await.and(Err(error));
        }
        match run.judge().await? {
            Step::Open(run) => run.abandon("the change was to be judged only once").await,
            Step::Ended(outcome) => Ok(outcome),
        }
    }

    /// Runs `work` off the runtime unless the kill switch forbids it, and records a failure.
    #[tracing::instrument(name = "gate.release", skip_all, fields(run_id = accepted.report().verdict.run_id))]
    async fn as_release<T: Send + 'static>(
        &self,
        accepted: &Accepted,
        work: impl FnOnce(&Self, &Verdict) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let admitted = self.kill_switch.watch().admit().await;
        let (gate, verdict) = (self.clone(), accepted.report().verdict.clone());
        blocking(move || {
            let record =
                |result, detail| store::record_release(&*gate.journal, &verdict, result, detail);
            if let Err(reason) = admitted {
                record(RecordResult::Aborted, json!({"reason": reason}))?;
                return Err(Error::refused(format_args!(
                    "nothing was released, because of the kill switch: {reason}"
                )));
            }
            // The caller gets the release's own error, even if recording that error fails too.
            work(&gate, &verdict).inspect_err(|error| {
                _ = record(RecordResult::Error, json!({"error": error.to_string()}))
            })
        })
        .await
    }

    /// Releases the change, or returns `None` if it has to be judged again first.
    fn release_unless_moved(&self, verdict: &Verdict) -> Result<Option<Released>> {
        let _lock = self.dirs.lock_workspace()?;
        self.dirs.confirm()?;
        let releaser = self.releaser();
        releaser.recover()?;
        let HeldChange { stored, pack, _hold } = self.hold_change(verdict)?;
        if self.recheck
            && !releaser.is_unmoved(verdict)
            && releaser.would_write(verdict, stored.changes.clone())?
        {
            return Ok(None);
        }
        releaser.release(verdict, stored, &pack).map(Some)
    }

    /// Judges a change again by the contract that its run stored.
    async fn recheck(&self, accepted: &Accepted) -> Result<Accepted> {
        let moved = "nothing was released, because the workspace has changed since the run began";
        let file = accepted.report().run_dir.join(store::CONTRACT);
        let stored = blocking(move || Ok(Contract::load(file).ok())).await?;
        let recorded = accepted.report().verdict.contract_hash;
        let Some(contract) = stored.filter(|contract| Some(contract.digest()) == recorded) else {
            return Err(Error::refused(format_args!(
                "{moved}, and the run's contract cannot be read back to check again. A check \
                 that is a function cannot be stored, so give such a contract to `judge_again`"
            )));
        };
        match self.judge_again(accepted, &contract).await? {
            Outcome::Accepted(again) => Ok(again),
            other => {
                let Verdict { run_id, outcome, message, .. } = other.verdict();
                let message = text::escape_controls(message);
                Err(Error::refused(format_args!(
                    "{moved}, and run {run_id}, which checked again, ended as {outcome}: {message}"
                )))
            }
        }
    }

    fn hold_change(&self, verdict: &Verdict) -> Result<HeldChange> {
        self.dirs.confirm()?;
        let Some(change_hash) = verdict.change_hash.filter(|_| self.dirs.has_run(&verdict.run_id))
        else {
            return Err(Error::refused("this state directory does not hold that run's change"));
        };
        let (hold, dir) =
            (self.dirs.hold_run(&verdict.run_id)?, self.dirs.run_dir(&verdict.run_id));
        let (stored, pack) = StoredChange::load(&dir, change_hash)?;
        store::verify_patch(&dir, verdict)?;
        if stored.workspace_id != self.dirs.workspace_id() {
            return Err(Error::refused("the change was accepted for another workspace"));
        }
        Ok(HeldChange { stored, pack, _hold: hold })
    }
}

/// Applies `changes` to a run's private copy, which no other process is writing to.
fn apply(root: &Path, changes: &[Change], pack: &Pack) -> Result<()> {
    let (deletions, writes): (Vec<_>, Vec<_>) = changes.iter().partition(|it| it.after.is_none());
    let mut buffer = Vec::new();
    for Change { path, before, after } in deletions.into_iter().chain(writes) {
        let target = root.join(path);
        let is_reachable = path.parents().all(|dir| tree::is_real_dir(&root.join(dir)));
        let now = is_reachable.then(|| tree::inspect(&target, &mut buffer).ok()).flatten();
        if now == *after {
            continue;
        }
        let holds_files = is_reachable && now.is_none() && !tree::walk_all(root, path)?.is_empty();
        if now != *before || holds_files {
            return Err(Error::refused(format_args!(
                "the change no longer fits the workspace, which has changed at {}",
                text::list_briefly(&[path])
            )));
        }
        tree::make_parents(root, path)?;
        tree::remove(&target)?;
        if let Some(entry) = after {
            pack.extract(entry, &target, &mut buffer).map_err(Error::at("write", &target))?;
        }
    }
    Ok(())
}
