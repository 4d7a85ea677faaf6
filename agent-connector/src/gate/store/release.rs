//! Writing an accepted change to the workspace: all of it, or none.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{StateDir, StoredChange, record_now, verify_patch};
use crate::gate::tree::{self, Change, Digest, Entry, Kind, Pack, RelPath};
use crate::gate::verdict::Verdict;
use crate::{Error, Journal, RecordResult, Result, text};

/// Each file is written under this name beside its place, and then renamed.
const STAGED: &str = ".kumiki-release.tmp";

/// A release that was written and read back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Released {
    /// The paths that this call wrote or deleted. It is empty for a repeat.
    pub written: Vec<PathBuf>,
}

/// On disk while a release is under way, so that the next call can undo it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Intent {
    run_id: String,
    change_hash: Digest,
    /// Which changes were still to be made, with the permissions that each file had.
    pending: Vec<(usize, Option<u32>)>,
}

pub(crate) struct Releaser<'a> {
    pub dirs: &'a StateDir,
    pub journal: &'a dyn Journal,
}

impl Releaser<'_> {
    pub(crate) fn release(&self, verdict: &Verdict) -> Result<Released> {
        let _lock = self.dirs.lock()?;
        let note = |result, mut detail: serde_json::Value| {
            (detail["outcome"], detail["judgedTree"]) =
                (json!(verdict.outcome), json!(verdict.judged_tree));
            record_now(self.journal, &verdict.run_id, "release", result, detail)
        };
        let released = self.plan(verdict).and_then(|(intent, changes, pack)| {
            note(RecordResult::Started, json!({"files": intent.pending.len()}))?;
            let confirm = || {
                note(
                    RecordResult::Success,
                    json!({"files": intent.pending.len(), "readBack": true}),
                )
            };
            if let Err(error) = self.apply(&intent, &changes, &pack).and_then(|()| confirm()) {
                let stuck = |cause| {
                    Error::io(
                        "undo a failed release",
                        format_args!("{cause} (it failed because: {error})"),
                    )
                };
                self.undo(&intent, &changes, &pack).map_err(stuck)?;
                return Err(error);
            }
            let written =
                intent.pending.iter().map(|(index, _)| changes[*index].path.as_path().to_owned());
            Ok(Released { written: written.collect() })
        });
        // The caller is told of the first failure, whether or not this can be recorded.
        released
            .inspect_err(|error| _ = note(RecordResult::Error, json!({"error": error.to_string()})))
    }

    /// Undoes a release whose host was killed. Needs the lock.
    pub(crate) fn recover(&self) -> Result<()> {
        let path = self.intent_path();
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            read => read.map_err(Error::at("read", &path))?,
        };
        let intent: Intent = serde_json::from_slice(&bytes)
            .map_err(|cause| Error::at("read", &path)(cause.into()))?;
        let (stored, pack) =
            StoredChange::load(&self.dirs.run_dir(&intent.run_id), intent.change_hash)?;
        self.undo(&intent, &stored.changes, &pack)?;
        let detail = json!({"reason": "the release was interrupted, and has been undone"});
        record_now(self.journal, &intent.run_id, "release", RecordResult::Aborted, detail)
    }

    fn plan(&self, verdict: &Verdict) -> Result<(Intent, Vec<Change>, Pack)> {
        self.dirs.confirm()?;
        self.recover()?;
        let dir = self.dirs.run_dir(&verdict.run_id);
        let change_hash = verdict.change_hash.filter(|_| dir.is_dir());
        let change_hash = change_hash.ok_or_else(|| {
            Error::refused("this state directory does not hold that run's change")
        })?;
        let (StoredChange { workspace_id, changes, .. }, pack) =
            StoredChange::load(&dir, change_hash)?;
        verify_patch(&dir, verdict)?;
        if workspace_id != self.dirs.workspace_id() {
            return Err(Error::refused("the change was accepted for another workspace"));
        }

        let deleted: BTreeSet<_> = changes
            .iter()
            .filter(|change| change.after.is_none())
            .map(|change| &change.path)
            .collect();
        let (mut pending, mut conflicts) = (Vec::new(), Vec::new());
        for (index, change) in changes.iter().enumerate() {
            let now = self.current(&change.path)?;
            if now == change.after {
                continue;
            }
            if now != change.before || self.is_obstructed(&change.path, &deleted)? {
                conflicts.push(&change.path);
            }
            let file = fs::symlink_metadata(self.root().join(&change.path))
                .ok()
                .filter(fs::Metadata::is_file);
            pending.push((index, file.map(|metadata| metadata.permissions().mode())));
        }
        if !conflicts.is_empty() {
            let conflicts = text::list_briefly(&conflicts);
            return Err(Error::refused(format_args!(
                "nothing was released, because the workspace has changed since the run began: {conflicts}"
            )));
        }
        Ok((Intent { run_id: verdict.run_id.clone(), change_hash, pending }, changes, pack))
    }

    fn apply(&self, intent: &Intent, changes: &[Change], pack: &Pack) -> Result<()> {
        tree::write_durably(&self.intent_path(), json!(intent).to_string().as_bytes())?;
        let steps = intent
            .pending
            .iter()
            .map(|&(index, mode)| (&changes[index].path, changes[index].after, mode));
        self.put_all(steps.collect(), pack)?;
        for change in changes {
            if self.current(&change.path)? != change.after {
                return Err(Error::io(
                    format_args!("confirm `{}`", change.path),
                    "it does not read back as written",
                ));
            }
        }
        self.forget_intent()
    }

    /// Puts back each file that is still as the release left it. One that somebody has
    /// edited since is theirs.
    fn undo(&self, intent: &Intent, changes: &[Change], pack: &Pack) -> Result<()> {
        let mut steps = Vec::new();
        for (change, mode) in
            intent.pending.iter().filter_map(|&(index, mode)| Some((changes.get(index)?, mode)))
        {
            if self.has_real_parents(&change.path) {
                tree::remove(&self.root().join(change.path.parent()).join(STAGED))?;
            }
            if self.current(&change.path)? == change.after {
                steps.push((&change.path, change.before, mode));
            }
        }
        self.put_all(steps, pack)?;
        self.forget_intent()
    }

    fn put_all(
        &self,
        mut steps: Vec<(&RelPath, Option<Entry>, Option<u32>)>,
        pack: &Pack,
    ) -> Result<()> {
        // Deletions go first, since a file may be giving way to a directory.
        steps.sort_by_key(|(_, entry, _)| entry.is_some());
        for (path, entry, mode) in &steps {
            match entry {
                Some(entry) => self.write(path, entry, *mode, pack)?,
                None => self.delete(path)?,
            }
        }
        let dirs: BTreeSet<_> = steps
            .iter()
            .flat_map(|(path, ..)| path.parents().chain([RelPath::default()]))
            .collect();
        let dirs = dirs.iter().map(|dir| self.root().join(dir));
        dirs.filter(|dir| tree::is_real_dir(dir)).try_for_each(|dir| tree::sync_dir(&dir))
    }

    fn write(
        &self,
        path: &RelPath,
        entry: &Entry,
        old_mode: Option<u32>,
        pack: &Pack,
    ) -> Result<()> {
        let target = self.root().join(path);
        let staged = target.with_file_name(STAGED);
        tree::make_parents(self.root(), path)?;
        if tree::is_real_dir(&target) && tree::walk_all(self.root(), path)?.is_empty() {
            tree::remove(&target)?;
        }
        let write = || {
            if let Some(file) = pack.extract(entry, &staged, &mut Vec::new())? {
                if let Some(mode) = old_mode {
                    file.set_permissions(Permissions::from_mode(keep_mode(mode, entry.kind)))?;
                }
                file.sync_all()?;
            }
            fs::rename(&staged, &target)
        };
        write().map_err(Error::at("write", &target))
    }

    /// Like git, this also removes the directories that it leaves empty.
    fn delete(&self, path: &RelPath) -> Result<()> {
        let target = self.root().join(path);
        fs::remove_file(&target).map_err(Error::at("remove", &target))?;
        let _ = path.parents().rev().try_for_each(|dir| fs::remove_dir(self.root().join(dir)));
        Ok(())
    }

    /// The file or link at `path`, never reached through a link.
    fn current(&self, path: &RelPath) -> Result<Option<Entry>> {
        let target = self.root().join(path);
        let exists = self.has_real_parents(path)
            && fs::symlink_metadata(&target).is_ok_and(|it| !it.is_dir());
        exists.then(|| tree::inspect(&target, &mut Vec::new())).transpose()
    }

    /// Whether something that will stay is where `path` or a directory above it must go.
    fn is_obstructed(&self, path: &RelPath, deleted: &BTreeSet<&RelPath>) -> Result<bool> {
        for parent in path.parents() {
            if !tree::is_real_dir(&self.root().join(&parent)) {
                return Ok(self.current(&parent)?.is_some() && !deleted.contains(&parent));
            }
        }
        Ok(tree::walk_all(self.root(), path)?
            .iter()
            .any(|inner| inner != path && !deleted.contains(inner)))
    }

    fn has_real_parents(&self, path: &RelPath) -> bool {
        path.parents().all(|dir| tree::is_real_dir(&self.root().join(dir)))
    }

    fn forget_intent(&self) -> Result<()> {
        tree::remove(&self.intent_path())?;
        tree::sync_dir(&self.dirs.state)
    }

    fn intent_path(&self) -> PathBuf {
        self.dirs.state.join(format!("releasing-{}", self.dirs.workspace_id()))
    }

    fn root(&self) -> &Path {
        &self.dirs.workspace
    }
}

/// A file keeps its permissions, but for the executable bits where those changed.
fn keep_mode(old: u32, kind: Kind) -> u32 {
    match (old & 0o100 != 0, kind == Kind::Executable) {
        (false, true) => old & 0o777 | 0o100 | (old & 0o044) >> 2,
        (true, false) => old & 0o666,
        _ => old & 0o777,
    }
}
