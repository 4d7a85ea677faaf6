//! A run's starting point in git's terms: a commit, and the user's uncommitted work on top of it.
//!
//! It is saved with an accepted change, so that the judged tree can become a branch however the
//! workspace has changed by then.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git::Git;
use crate::gate::snapshot::{Snapshot, notes_dir};
use crate::gate::tree::{self, Change, Pack, RelPath, platform};
use crate::{Error, Result};

const CONTENTS: &str = "uncommitted.pack";
/// Uncommitted work above this size is not saved. It is probably stray data, and is too much to
/// copy for every run.
const MAX_UNCOMMITTED_BYTES: u64 = 256 << 20;
/// Some file systems round their times by this much.
const CLOCK_SLACK_SECONDS: i64 = 2;

/// The commit that was checked out just before the snapshot was taken.
#[derive(Clone, Debug)]
pub(crate) struct Checkout {
    git: Git,
    workspace: PathBuf,
    commit: String,
    seen_at: jiff::Timestamp,
}

impl Checkout {
    /// `None` if there is no commit to build on. It blocks.
    pub(crate) fn note(workspace: &Path) -> Option<Self> {
        let (git, seen_at) = (Git::find(workspace)?, jiff::Timestamp::now());
        Some(Self { commit: git.head().ok()??, git, workspace: workspace.to_owned(), seen_at })
    }

    /// Whether `path` is unchanged since the snapshot. `was_there` says whether the snapshot had a
    /// file at that path.
    fn is_untouched(&self, path: &RelPath, was_there: bool) -> bool {
        match fs::symlink_metadata(self.workspace.join(path)) {
            Ok(now) => {
                was_there
                    && platform::touched_in_second(&now) + CLOCK_SLACK_SECONDS
                        < self.seen_at.as_second()
            }
            Err(_) => !was_there,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Base {
    pub commit: String,
    /// The paths where the snapshot may differ from the commit. Their `before` is always `None`.
    pub uncommitted: Vec<Change>,
}

impl Base {
    /// Saves the uncommitted files in the run's directory. Returns `None` if the commit has no file
    /// of this workspace, or if the uncommitted files are too large.
    pub(super) fn save(
        dir: &Path,
        checkout: &Checkout,
        snapshot: &Snapshot,
    ) -> Result<Option<Self>> {
        let committed = checkout.git.files_of(&checkout.commit)?;
        if committed.is_empty() {
            return Ok(None);
        }
        // Git is asked first, because it can tell that most files are unchanged without reading
        // them, and it takes filters and sparse checkouts into account.
        let dirty = checkout.git.differences("diff-index", &[&checkout.commit])?;
        let is_clean =
            |path, was_there| !dirty.contains(path) && checkout.is_untouched(path, was_there);
        let submodules = committed.iter().filter(|(_, it)| it.is_submodule()).map(|(path, _)| path);
        let (rules, notes) = (&snapshot.selection.rules, notes_dir());
        let left_out = rules.caches.iter().chain([&notes]).chain(snapshot.carried.keys());
        let apart: BTreeSet<_> = submodules.chain(left_out).collect();
        let is_apart =
            |path: &RelPath| apart.contains(path) || path.parents().any(|dir| apart.contains(&dir));

        let mut uncommitted = Vec::new();
        for path in committed.keys() {
            if !snapshot.tree.contains_key(path) && !is_apart(path) && !is_clean(path, false) {
                uncommitted.push(Change { path: path.clone(), before: None, after: None });
            }
        }
        for (path, entry) in &snapshot.tree {
            let differs = match committed.get(path) {
                Some(committed) => !is_clean(path, true) && !committed.is(entry, &snapshot.pack),
                // Hidden tests are kept out of the history on purpose.
                None => !is_apart(path) && !snapshot.selection.is_hidden(path),
            };
            if differs {
                uncommitted.push(Change { path: path.clone(), before: None, after: Some(*entry) });
            }
        }
        let sizes = uncommitted.iter().filter_map(|change| Some(change.after?.size));
        if sizes.sum::<u64>() > MAX_UNCOMMITTED_BYTES {
            return Ok(None);
        }

        Self::discard(dir)?;
        let pack = Pack::create(&dir.join(CONTENTS))?;
        for Change { path, after, .. } in &mut uncommitted {
            if let Some(entry) = after {
                *entry = pack
                    .import(&snapshot.pack, entry)
                    .map_err(Error::at("store", path.as_path()))?;
            }
        }
        pack.sync()?;
        Ok(Some(Self { commit: checkout.commit.clone(), uncommitted }))
    }

    pub(super) fn contents(dir: &Path) -> Result<Pack> {
        Pack::open(&dir.join(CONTENTS))
    }

    pub(super) fn discard(dir: &Path) -> Result<()> {
        tree::remove(&dir.join(CONTENTS))
    }
}
