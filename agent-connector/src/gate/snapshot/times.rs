//! The modification times that a sandbox's files get.
//!
//! A file keeps its original time only if a lent cache may have been built from exactly that
//! content. Every other file gets a time that is as new as possible, because build tools rebuild
//! only what is older than its sources.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use crate::gate::sandbox::{Loans, was_restored};
use crate::gate::tree::platform::{changed_at, set_modified};
use crate::gate::tree::{self, Kind, Manifest, RelPath};
use crate::{Error, Result};

#[derive(Debug, Default)]
pub(super) struct Times {
    /// The modification time in the workspace of each file that may keep it.
    original: BTreeMap<RelPath, SystemTime>,
    /// The first whole second after the snapshot, if there are build products. Some tools compare
    /// only whole seconds.
    next_second: Option<SystemTime>,
    /// Every file that a check has seen changed. Such a file gets a new time even after the agent
    /// reverts it, in case something outside the tree was built from the change.
    ever_changed: Mutex<BTreeSet<RelPath>>,
}

impl Times {
    /// Reads the files' times. Call it after the contents of `snapshot` have been read, so that a
    /// file which changed in between is noticed.
    pub(super) fn read(workspace: &Path, snapshot: &Manifest, loans: &Loans) -> Result<Self> {
        if loans.products().next().is_none() {
            return Ok(Self::default());
        }
        let files: Vec<_> = snapshot
            .iter()
            .filter(|(_, entry)| entry.kind != Kind::Link)
            .map(|(path, _)| path)
            .collect();
        let found = tree::in_parallel(&files, |path, _| {
            Ok(fs::symlink_metadata(workspace.join(path)).ok())
        })?;
        // A source that was restored with its old time after the last build does not keep that
        // time, because the build may have used other content.
        let last_build = match found.iter().flatten().any(was_restored) {
            true => loans.last_build(workspace)?,
            false => None,
        };
        let mut original = BTreeMap::new();
        for (path, metadata) in files.into_iter().zip(found) {
            let Some(metadata) = metadata else { continue };
            let (changed, modified) = (
                changed_at(&metadata),
                metadata.modified().map_err(Error::at("examine", path.as_path()))?,
            );
            let is_stale =
                was_restored(&metadata) && last_build.is_some_and(|built| changed >= built);
            if changed.max(modified) <= loans.since && !is_stale {
                original.insert(path.clone(), modified);
            }
        }
        let seconds =
            loans.since.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        let next_second = Some(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds + 1));
        Ok(Self { original, next_second, ever_changed: Mutex::default() })
    }

    /// Dates the files of a tree that has just been written at `root`.
    ///
    /// `changed` are those that differ from the snapshot. The others keep their times only if the
    /// lent products are `in_place`, since a copy may have lost some or be at another path.
    pub(super) fn apply(
        &self,
        root: &Path,
        files: &[&RelPath],
        changed: &[&RelPath],
        in_place: bool,
    ) -> Result<()> {
        let mut dates = Vec::new();
        {
            let mut ever_changed = self.ever_changed.lock().unwrap_or_else(PoisonError::into_inner);
            ever_changed.extend(changed.iter().copied().cloned());
            let kept = files.iter().filter(|path| in_place && !ever_changed.contains(**path));
            dates.extend(kept.filter_map(|path| Some((*path, *self.original.get(*path)?))));
        }
        if let Some(next_second) = self.next_second.filter(|time| *time > SystemTime::now()) {
            dates.extend(changed.iter().map(|path| (*path, next_second)));
        }
        let set = tree::in_parallel(&dates, |(path, time), _| {
            let file = root.join(path);
            set_modified(&file, *time).map_err(Error::at("date", &file))
        });
        set.map(drop)
    }

    /// The latest time that [`apply`](Self::apply) may give a file.
    pub(super) fn latest(&self) -> Option<SystemTime> {
        self.next_second
    }
}
