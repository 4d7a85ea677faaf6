//! A judged change in its run's directory, where it waits to be released.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::gate::snapshot::Submission;
use crate::gate::tree::{self, Change, Digest, Entry, Pack, RelPath, patch};
use crate::gate::verdict::Verdict;
use crate::{Error, Result};

const LIST: &str = "change.json";
const CONTENTS: &str = "change.pack";
const PATCH: &str = "change.patch";
/// Named apart, so that it cannot be applied by mistake.
const OTHER_PATCH: &str = "not-accepted.patch";

/// The verdict holds this file's hash, and this file holds the hash of each content.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredChange {
    pub workspace_id: Digest,
    pub changes: Vec<Change>,
    pub set_aside: Vec<RelPath>,
    pub ignored: Vec<RelPath>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<RelPath>,
}

/// A change that has just been saved, with the hashes that its verdict needs.
#[derive(Debug)]
pub(crate) struct SavedChange {
    pub change: StoredChange,
    pub change_hash: Digest,
    /// Only an accepted change has a patch that may be applied.
    pub patch_hash: Option<Digest>,
}

impl StoredChange {
    /// Saves a submission durably in its run's directory.
    pub(crate) fn save(
        dir: &Path,
        workspace_id: Digest,
        from: &Pack,
        submission: &Submission,
        is_accepted: bool,
    ) -> Result<SavedChange> {
        let pack = Pack::create(&dir.join(CONTENTS))?;
        let mut changes = submission.changes.clone();
        for Change { path, before, after } in &mut changes {
            for entry in before.iter_mut().chain(after) {
                *entry = pack.import(from, entry).map_err(Error::at("store", path.as_path()))?;
            }
        }
        pack.sync()?;
        let diff = patch::write(&changes, &pack, &submission.in_lfs)?;
        tree::write_durably(&dir.join(if is_accepted { PATCH } else { OTHER_PATCH }), &diff)?;
        let stored = Self {
            workspace_id,
            changes,
            set_aside: submission.set_aside.clone(),
            ignored: submission.ignored.clone(),
            dropped: submission.dropped.clone(),
        };
        let list =
            serde_json::to_vec(&stored).map_err(|cause| Error::io("store the change", cause))?;
        tree::write_durably(&dir.join(LIST), &list)?;
        dir.parent().map_or(Ok(()), tree::sync_dir)?;
        Ok(SavedChange {
            change: stored,
            change_hash: Digest::of(list),
            patch_hash: is_accepted.then(|| Digest::of(diff)),
        })
    }

    /// Reads a change back, and checks every byte of it.
    pub(crate) fn load(dir: &Path, change_hash: Digest) -> Result<(Self, Pack)> {
        let list = read_verified(&dir.join(LIST), change_hash)?;
        let stored: Self = serde_json::from_slice(&list)
            .map_err(|cause| Error::io("read the stored change", cause))?;
        let pack = Pack::open(&dir.join(CONTENTS))?;
        for change in &stored.changes {
            let verify = |entry: &Entry| pack.verify(entry);
            let damaged = |cause| {
                Error::refused(format_args!("cannot trust the stored `{}`: {cause}", change.path))
            };
            change.before.iter().chain(&change.after).try_for_each(verify).map_err(damaged)?;
        }
        Ok((stored, pack))
    }
}

/// A person may have reviewed the patch in place of the change, so it must be intact too.
pub(crate) fn verify_patch(dir: &Path, verdict: &Verdict) -> Result<()> {
    verdict.patch_hash.map_or(Ok(()), |hash| read_verified(&dir.join(PATCH), hash).map(drop))
}

/// Where the patch of an accepted change is, in its run's directory.
pub(crate) fn patch_path(dir: &Path) -> PathBuf {
    dir.join(PATCH)
}

fn read_verified(path: &Path, hash: Digest) -> Result<Vec<u8>> {
    let bytes = fs::read(path).map_err(Error::at("read", path))?;
    if Digest::of(&bytes) != hash {
        return Err(Error::refused(format_args!(
            "{} has been altered since the verdict",
            path.display()
        )));
    }
    Ok(bytes)
}
