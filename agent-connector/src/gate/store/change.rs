//! A judged change in its run's directory, where it waits to be released.

use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::base::{Base, Checkout};
use crate::gate::snapshot::{Snapshot, Submission};
use crate::gate::tree::{self, Change, Digest, Entry, Pack, RelPath, patch, platform};
use crate::gate::verdict::Verdict;
use crate::{Error, Result, text};

const LIST: &str = "change.json";
const CONTENTS: &str = "change.pack";
const PATCH: &str = "change.patch";
/// Work that was not accepted has a different file name, so that nobody applies it by mistake.
pub(super) const OTHER_PATCH: &str = "not-accepted.patch";
/// The directory that receives the new files themselves if not even a patch could be written.
const OTHER_FILES: &str = "not-accepted";

/// The list of a change's files. The verdict holds the hash of this list, and the list holds the
/// hash of each file's content.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredChange {
    pub workspace_id: Digest,
    pub changes: Vec<Change>,
    pub set_aside: Vec<RelPath>,
    pub ignored: Vec<RelPath>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<RelPath>,
    /// What a release to a branch builds on. Only an accepted change in a repository has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) base: Option<Base>,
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
    /// Saves a submission durably in its run's directory. The patch is written first, because it is
    /// useful on its own. If a later step fails, the patch stays, under the name for work that was
    /// not accepted.
    pub(super) fn save(
        dir: &Path,
        workspace_id: Digest,
        (snapshot, checkout): (&Snapshot, Option<&Checkout>),
        submission: &Submission,
        is_accepted: bool,
    ) -> Result<SavedChange> {
        let (patch, patch_hash) = Self::save_patch(dir, &snapshot.pack, submission)?;
        let save_rest = || {
            let changes = save_contents(dir, &snapshot.pack, &submission.changes)?;
            // A failure to save the base is ignored, because the change can still be released
            // without it.
            let base =
                match checkout.filter(|_| is_accepted).map(|it| Base::save(dir, it, snapshot)) {
                    Some(Ok(base)) => base,
                    _ => Base::discard(dir).map(|()| None)?,
                };
            let change = Self {
                workspace_id,
                changes,
                set_aside: submission.set_aside.clone(),
                ignored: submission.ignored.clone(),
                dropped: submission.dropped.clone(),
                base,
            };
            let list = dir.join(LIST);
            tree::stream_durably(&list, |out| Ok(serde_json::to_writer(out, &change)?))?;
            let change_hash = hash_of(&list)?;
            dir.parent().map_or(Ok(()), tree::sync_dir)?;
            if is_accepted {
                platform::rename(&patch, patch_path(dir)).map_err(Error::at("rename", &patch))?;
                tree::sync_dir(dir)?;
            }
            Ok(SavedChange { change, change_hash, patch_hash: is_accepted.then_some(patch_hash) })
        };
        // On failure the packs are removed, to free disk space for the verdict.
        save_rest().inspect_err(|_| _ = tree::remove(&dir.join(CONTENTS)).and(Base::discard(dir)))
    }

    /// Saves work as a patch that was not accepted, and returns the file and its hash.
    pub(super) fn save_patch(
        dir: &Path,
        pack: &Pack,
        work: &Submission,
    ) -> Result<(PathBuf, Digest)> {
        let path = dir.join(OTHER_PATCH);
        tree::stream_durably(&path, |out| patch::write(out, &work.changes, pack, &work.in_lfs))?;
        let hash = hash_of(&path)?;
        Ok((path, hash))
    }

    /// Saves the new files themselves, which take no more space than they did in the agent's tree.
    pub(super) fn save_files(dir: &Path, pack: &Pack, work: &Submission) -> Result<PathBuf> {
        let (root, changes) = (dir.join(OTHER_FILES), work.changes.iter());
        let files: Vec<_> = changes.filter_map(|it| Some((&it.path, it.after.as_ref()?))).collect();
        pack.extract_all(&root, &files).map(|()| root)
    }

    /// Reads a change back, and checks every byte of it.
    pub(crate) fn load(dir: &Path, change_hash: Digest) -> Result<(Self, Pack)> {
        let list = dir.join(LIST);
        let bytes = fs::read(&list).map_err(Error::at("read", &list))?;
        expect_hash(&list, Digest::of(&bytes), change_hash)?;
        let stored: Self = serde_json::from_slice(&bytes)
            .map_err(|cause| Error::io("read the stored change", cause))?;
        let pack = Pack::open(&dir.join(CONTENTS))?;
        for change in &stored.changes {
            let verify = |entry: &Entry| pack.verify(entry);
            let damaged = |cause| {
                let path = text::escape_controls(&change.path.to_string());
                Error::refused(format_args!("cannot trust the stored `{path}`: {cause}"))
            };
            change.before.iter().chain(&change.after).try_for_each(verify).map_err(damaged)?;
        }
        Ok((stored, pack))
    }
}

/// Checks the patch against the verdict's hash, because a person may have reviewed the patch in
/// place of the stored change.
pub(crate) fn verify_patch(dir: &Path, verdict: &Verdict) -> Result<()> {
    let (Some(expected), path) = (verdict.patch_hash, patch_path(dir)) else { return Ok(()) };
    expect_hash(&path, hash_of(&path)?, expected)
}

/// Where the patch of an accepted change is, in its run's directory.
pub(crate) fn patch_path(dir: &Path) -> PathBuf {
    dir.join(PATCH)
}

/// Copies both sides of each change to the run's own pack, and returns the changes as they are there.
fn save_contents(dir: &Path, from: &Pack, changes: &[Change]) -> Result<Vec<Change>> {
    let pack = Pack::create(&dir.join(CONTENTS))?;
    let mut changes = changes.to_vec();
    for Change { path, before, after } in &mut changes {
        for entry in before.iter_mut().chain(after) {
            *entry = pack.import(from, entry).map_err(Error::at("store", path.as_path()))?;
        }
    }
    pack.sync().map(|()| changes)
}

/// Hashes a file of any size.
pub(crate) fn hash_of(path: &Path) -> Result<Digest> {
    struct Hasher(Sha256);
    impl Write for Hasher {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.update(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut hasher = Hasher(Sha256::new());
    let read = |file| io::copy(&mut BufReader::with_capacity(1 << 16, file), &mut hasher);
    File::open(path).and_then(read).map_err(Error::at("read", path))?;
    Ok(Digest::finish(hasher.0))
}

fn expect_hash(path: &Path, found: Digest, expected: Digest) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::refused(format_args!("{} has been altered since the verdict", path.display())))
}
