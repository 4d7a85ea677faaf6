//! Writing an accepted change to the workspace: all of it or none, and never over the user's work.
//!
//! A release stores its [intent], stages the new files and swaps them in ([transaction]). It then
//! either commits or goes back ([undo]), and [clear]s its staging directories. If its host is killed
//! on the way, [recovery] picks up from the intent.

mod clear;
mod disk;
#[cfg(test)]
mod fault_tests;
mod intent;
mod recovery;
#[cfg(test)]
mod simulated;
mod transaction;
mod undo;
mod workspace;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;

pub use self::recovery::Recovery;
pub(crate) use self::recovery::runs_being_released;

use self::clear::Ending;
use self::disk::System;
use self::intent::{Intent, IntentFiles};
use self::transaction::Transaction;
use self::workspace::Workspace;
use super::git::Git;
use super::{StateDir, StoredChange, record_release, state_dir};
use crate::gate::tree::{Change, Pack};
use crate::gate::verdict::Verdict;
use crate::{Error, Journal, RecordResult, Result, text};

/// A release that was written and read back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Released {
    /// The paths that this call wrote or deleted. It is empty if the change had already been
    /// released.
    pub written: Vec<PathBuf>,
    /// Whether the workspace is now exactly the tree that was judged. It is not if other files have
    /// changed since the run began, and then no check has seen this combination.
    pub is_judged_tree: bool,
    /// The id of the run that judged the change again because the workspace had changed. That run
    /// was released in place of the first. See
    /// [`GateBuilder::recheck`](crate::gate::GateBuilder::recheck).
    pub rechecked_by: Option<String>,
    /// The `.kumiki-kept` files, which hold what the user saved to a file just as it was being
    /// replaced.
    pub rescued: Vec<PathBuf>,
    /// The directory that keeps the replaced files, if it is on the workspace's file system.
    pub kept_in: Option<PathBuf>,
    /// What the user should be told, such as that the tree is not the judged one.
    pub warnings: Vec<String>,
}

/// Releases to one workspace, and recovers it.
pub(crate) struct Releaser<'a> {
    workspace: Workspace<'a>,
    files: IntentFiles,
    journal: &'a dyn Journal,
    on_recovery: &'a dyn Fn(&Recovery),
}

impl<'a> Releaser<'a> {
    pub(crate) fn new(
        dirs: &'a StateDir,
        journal: &'a dyn Journal,
        on_recovery: &'a dyn Fn(&Recovery),
    ) -> Self {
        Self {
            workspace: Workspace { disk: &System, root: &dirs.workspace },
            files: IntentFiles::new(&dirs.state, dirs.workspace_id()),
            journal,
            on_recovery,
        }
    }

    /// Needs the workspace's lock, and a workspace that has been recovered.
    pub(crate) fn release(
        &self,
        verdict: &Verdict,
        stored: StoredChange,
        pack: &Pack,
    ) -> Result<Released> {
        // If the change alters ignore rules, different files may count afterwards, and the
        // workspace may not hash to the judged tree even though nothing else changed. In that case
        // the workspace is also compared before the release.
        let alters_rules = |change: &Change| {
            [".gitignore", "CACHEDIR.TAG"].iter().any(|name| change.path.as_path().ends_with(name))
        };
        let was_unmoved = stored.changes.iter().any(alters_rules) && self.is_unmoved(verdict);
        let intent = self.plan(&verdict.run_id, stored.changes)?;
        let files = intent.steps.len();
        record_release(self.journal, verdict, RecordResult::Started, json!({"files": files}))?;
        let mut is_judged_tree = false;
        let mut released = self.carry_out(intent, pack, || {
            let now = verdict.scope.hash_tree(self.workspace.root).ok();
            is_judged_tree = was_unmoved || now.is_some_and(|now| Some(now) == verdict.judged_tree);
            let detail = json!({"files": files, "readBack": true, "isJudgedTree": is_judged_tree});
            record_release(self.journal, verdict, RecordResult::Success, detail)
        })?;
        released.is_judged_tree = is_judged_tree;
        if !is_judged_tree {
            let moved = "the released tree is not the judged one, because other files in the \
                         workspace have changed since the run began";
            released.warnings.insert(0, moved.into());
        }
        Ok(released)
    }

    /// Whether the workspace is the tree that the run began with, or already the judged one.
    pub(crate) fn is_unmoved(&self, verdict: &Verdict) -> bool {
        let now = verdict.scope.hash_tree(self.workspace.root);
        now.is_ok_and(|now| [verdict.start_tree, verdict.judged_tree].contains(&Some(now)))
    }

    /// Whether a release would write anything. It refuses as the release would.
    pub(crate) fn would_write(&self, verdict: &Verdict, changes: Vec<Change>) -> Result<bool> {
        Ok(!self.plan(&verdict.run_id, changes)?.steps.is_empty())
    }

    fn plan(&self, run_id: &str, changes: Vec<Change>) -> Result<Intent> {
        let intent = Intent::plan(self.workspace, run_id, state_dir::random_token()?, changes)?;
        // A failure of git does not stop the release. Without the commit, a recovery treats every
        // committed file as the user's own, which errs on the safe side.
        let head = Git::find(self.workspace.root).and_then(|git| git.head().ok()?);
        Ok(Intent { head, ..intent })
    }

    /// `confirm` is called once the change has been read back. If it fails, the release is undone.
    fn carry_out(
        &self,
        intent: Intent,
        pack: &Pack,
        confirm: impl FnOnce() -> Result<()>,
    ) -> Result<Released> {
        let mut transaction = self.transaction(intent);
        let committed = transaction.stage(pack).and_then(|new_owner| {
            transaction.swap_in()?;
            confirm()?;
            transaction.commit().map(|()| new_owner)
        });
        let new_owner = committed.map_err(|error| abort(&transaction, error))?;

        let paths: BTreeSet<_> =
            transaction.intent.steps.iter().map(|it| &it.change.path).collect();
        let mut released = Released {
            written: paths.into_iter().map(|path| path.as_path().to_owned()).collect(),
            is_judged_tree: false,
            rechecked_by: None,
            rescued: Vec::new(),
            kept_in: None,
            warnings: Vec::new(),
        };
        if !new_owner.is_empty() {
            let paths = text::list_briefly(&new_owner);
            released
                .warnings
                .push(format!("only root could have kept the owner of these files: {paths}"));
        }
        let finished = transaction.clear(Ending::Committed).and_then(|cleared| {
            (released.kept_in, released.rescued) = (cleared.kept_in, cleared.rescued);
            transaction.forget()
        });
        if !released.rescued.is_empty() {
            released.warnings.push(rescue_note(&released.rescued));
        }
        if let Err(error) = finished {
            released.warnings.push(format!("the next run or release will tidy up: {error}"));
        }
        Ok(released)
    }

    fn transaction(&self, intent: Intent) -> Transaction<'_> {
        Transaction { workspace: self.workspace, files: &self.files, intent }
    }
}

/// Undoes a release that failed with `error`, and returns what the caller is to be told.
fn abort(transaction: &Transaction<'_>, error: Error) -> Error {
    let nothing = BTreeSet::new();
    let undone = transaction.undo(&nothing).and_then(|_| {
        let cleared = transaction.clear(Ending::Undone(&nothing))?;
        transaction.forget().map(|()| cleared)
    });
    match undone {
        Ok(cleared) if cleared.rescued.is_empty() => error,
        Ok(cleared) => Error::refused(format_args!("{error}; {}", rescue_note(&cleared.rescued)))
            .caused_by(error),
        Err(cause) => Error::io(
            "undo a failed release until the next run or release",
            format!("{cause} (it failed because: {error})"),
        )
        .caused_by(cause),
    }
}

fn rescue_note(rescued: &[PathBuf]) -> String {
    format!("something that you saved during the release is in: {}", shown(rescued))
}

fn shown(paths: &[PathBuf]) -> String {
    text::list_briefly(&paths.iter().map(|path| path.display()).collect::<Vec<_>>())
}
