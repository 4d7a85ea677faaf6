//! Finishes or undoes a release whose host was killed.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

use super::clear::{Cleared, Ending};
use super::disk::is_absent;
use super::intent::{Intent, IntentFiles};
use super::transaction::Transaction;
use super::workspace::Found;
use super::{Releaser, shown};
use crate::gate::store::git::Git;
use crate::gate::store::{StoredChange, record_now};
use crate::gate::tree::{Change, Digest, RelPath};
use crate::{Error, RecordResult, Result, text};

/// What was done about a release that had been interrupted. `Display` says it for people.
///
/// Paths are relative to the workspace, except for `kept_in`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recovery {
    /// The run that was being released.
    pub run_id: String,
    /// Whether the workspace had received the whole change. If so, nothing was undone.
    pub is_complete: bool,
    /// The paths that were put back as the release had found them.
    #[serde(serialize_with = "paths")]
    pub restored: Vec<PathBuf>,
    /// The paths that were not put back, because somebody has edited or committed them since, or
    /// because it cannot be proved that the release wrote them.
    #[serde(serialize_with = "paths")]
    pub left: Vec<PathBuf>,
    /// The `.kumiki-kept` files, which hold what the user saved but could not go back to their
    /// original paths.
    #[serde(serialize_with = "paths")]
    pub rescued: Vec<PathBuf>,
    /// The directory that keeps the files which were taken out of the workspace.
    #[serde(serialize_with = "optional_path")]
    pub kept_in: Option<PathBuf>,
}

impl fmt::Display for Recovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the release of run {} was interrupted, and ", self.run_id)?;
        f.write_str(match (self.is_complete, self.restored.is_empty()) {
            (true, _) => "stands, because the workspace received the whole change",
            (false, true) => "nothing was undone",
            (false, false) => "has been undone",
        })?;
        let lists = [
            ("restored", &self.restored[..]),
            ("left as they are", &self.left),
            ("something that you saved is in", &self.rescued),
            ("what was replaced is in", self.kept_in.as_slice()),
        ];
        for (label, paths) in lists.into_iter().filter(|(_, paths)| !paths.is_empty()) {
            write!(f, "; {label}: {}", shown(paths))?;
        }
        Ok(())
    }
}

/// The intent as version 0.1 stored it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FirstIntent {
    run_id: String,
    change_hash: Digest,
    /// The changes that were to be made, by their index, with each file's mode.
    pending: Vec<(usize, Option<u32>)>,
}

impl Releaser<'_> {
    /// Settles the workspace's interrupted release, if there is one. Needs the workspace's lock.
    pub(crate) fn recover(&self) -> Result<Option<Recovery>> {
        let mut recovery = None;
        for (path, is_committed) in [(&self.files.committed, true), (&self.files.open, false)] {
            let Some(intent) = self.read_intent(path)? else { continue };
            let transaction = self.transaction(intent);
            recovery = Some(self.report(self.settle(&transaction, is_committed)?)?);
            transaction.forget()?;
        }
        if let Some(intent) = self.read_intent(&self.files.first_format)? {
            recovery = Some(self.report(self.settle_first_format(intent)?)?);
            self.workspace.remove_file(&self.files.first_format)?;
        }
        Ok(recovery)
    }

    pub(crate) fn needs_recovery(&self) -> bool {
        let IntentFiles { open, committed, first_format, .. } = &self.files;
        [open, committed, first_format].iter().any(|path| path.exists())
    }

    fn settle(&self, transaction: &Transaction<'_>, is_committed: bool) -> Result<Recovery> {
        let Intent { run_id, head, steps, .. } = &transaction.intent;
        let mut recovery = Recovery { run_id: run_id.clone(), ..Recovery::default() };
        recovery.is_complete = is_committed || transaction.is_complete()?;
        if recovery.is_complete {
            if !is_committed {
                transaction.sync_dirs()?;
                transaction.commit()?;
            }
            return Ok(recovery.with(transaction.clear(Ending::Committed)?));
        }

        let committed = match Git::find(self.workspace.root) {
            Some(git) => git.committed_since(head.as_deref())?,
            None => BTreeSet::new(),
        };
        let restored = transaction.undo(&committed)?;
        for change in steps.iter().map(|step| &step.change) {
            let path = change.path.as_path();
            if restored.contains(&change.path) {
                // Update the restored file's time, because a build since the interruption may have
                // used the new file and would not rebuild for an older one. If this fails, the
                // content is still right.
                let _ = self.workspace.disk.touch(&self.workspace.root.join(path));
                recovery.restored.push(path.to_owned());
            } else if !self.workspace.current(&change.path)?.is(change.before) {
                recovery.left.push(path.to_owned());
            }
        }
        Ok(recovery.with(transaction.clear(Ending::Undone(&restored))?))
    }

    /// Undoes a release of version 0.1, which kept neither the old files nor proof of what it
    /// wrote. This releases the reverse change, keeps the files that it replaces, and leaves alone
    /// the files that have been committed.
    fn settle_first_format(&self, intent: FirstIntent) -> Result<Recovery> {
        let run_dir = self.files.state.join("runs").join(&intent.run_id);
        let mut recovery = Recovery { run_id: intent.run_id, ..Recovery::default() };
        let Ok((stored, pack)) = StoredChange::load(&run_dir, intent.change_hash) else {
            return Ok(recovery);
        };
        let mut made = Vec::new();
        for change in intent.pending.iter().filter_map(|(index, _)| stored.changes.get(*index)) {
            let staged = change.path.parent().join(".kumiki-release.tmp");
            if self.workspace.current(&staged)? != Found::Nothing {
                self.workspace.remove_file(&self.workspace.root.join(&staged))?;
                staged.parents().rev().try_for_each(|dir| self.workspace.remove_if_empty(&dir))?;
            }
            match self.workspace.current(&change.path)? {
                now if now.is(change.after) => made.push(change),
                now if now.is(change.before) => {}
                _ => recovery.left.push(change.path.as_path().to_owned()),
            }
        }
        recovery.is_complete = made.len() == intent.pending.len();
        if recovery.is_complete {
            return Ok(recovery);
        }

        let committed = match Git::find(self.workspace.root) {
            Some(git) => git.committed_among(&made, &pack)?,
            None => BTreeSet::new(),
        };
        made.retain(|change| !committed.contains(&change.path));
        recovery.left.extend(committed.iter().map(|path| path.as_path().to_owned()));
        let reverse =
            |it: &&Change| Change { path: it.path.clone(), before: it.after, after: it.before };
        let reversal = self.plan(&recovery.run_id, made.iter().map(reverse).collect());
        match reversal.and_then(|intent| self.carry_out(intent, &pack, || Ok(()))) {
            Ok(released) => {
                (recovery.restored, recovery.rescued) = (released.written, released.rescued);
                recovery.kept_in = released.kept_in;
            }
            // One of the user's files is in the way. A later recovery would fail in the same way,
            // so the files are left as they are.
            Err(error) if error.is_refused() => {
                recovery.left.extend(made.iter().map(|change| change.path.as_path().to_owned()));
            }
            Err(error) => return Err(error),
        }
        Ok(recovery)
    }

    /// Tells the listener before the journal, because on a full disk the journal's write may fail.
    fn report(&self, recovery: Recovery) -> Result<Recovery> {
        (self.on_recovery)(&recovery);
        let result =
            if recovery.is_complete { RecordResult::Success } else { RecordResult::Aborted };
        let detail = json!({
            "reason": text::shorten(&recovery.to_string(), 4096), "recovered": true,
            "restoredFiles": recovery.restored.len(), "leftFiles": recovery.left.len(),
        });
        record_now(self.journal, &recovery.run_id, "release", result, detail)?;
        Ok(recovery)
    }

    fn read_intent<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>> {
        match self.workspace.disk.read(path) {
            Err(error) if is_absent(&error) => Ok(None),
            read => read
                .and_then(|bytes| Ok(Some(serde_json::from_slice(&bytes)?)))
                .map_err(Error::at("read", path)),
        }
    }
}

impl Recovery {
    fn with(self, Cleared { kept_in, rescued }: Cleared) -> Self {
        Self { kept_in, rescued, ..self }
    }
}

fn paths<S: Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer
        .collect_seq(paths.iter().map(|path| RelPath::parse(path).unwrap_or_default().to_string()))
}

fn optional_path<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}

/// The ids of the runs that have a stored intent, in any workspace of this state directory.
pub(crate) fn runs_being_released(state: &Path) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct AnyIntent {
        run_id: String,
    }
    let mut runs = BTreeSet::new();
    for entry in std::fs::read_dir(state).map_err(Error::at("list", state))? {
        let path = entry.map_err(Error::at("list", state))?.path();
        if !path.file_name().and_then(|name| name.to_str()).is_some_and(IntentFiles::is_intent) {
            continue;
        }
        match std::fs::read(&path).and_then(|it| Ok(serde_json::from_slice::<AnyIntent>(&it)?)) {
            Ok(intent) => _ = runs.insert(intent.run_id),
            Err(error) if is_absent(&error) => {}
            Err(error) => return Err(Error::at("read", &path)(error)),
        }
    }
    Ok(runs)
}
