//! Removing old runs from the state directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::StateDir;
use super::release::runs_being_released;
use super::state_dir::is_run_id;
use crate::gate::tree::{self, platform};
use crate::{Error, Result};

/// A run's directory is renamed with this extension before it is deleted, so that a partly deleted
/// run is never mistaken for a whole one.
const BEING_REMOVED: &str = "removed";

/// Which runs [`Gate::remove_old_runs`](crate::gate::Gate::remove_old_runs) keeps. By default, all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Retention {
    max_age: Option<Duration>,
    max_bytes: Option<u64>,
}

impl Retention {
    /// Keeps every run.
    pub fn new() -> Self {
        Self::default()
    }

    /// Removes the runs that ended, or were last released, longer ago than this.
    pub fn max_age(self, age: Duration) -> Self {
        Self { max_age: Some(age), ..self }
    }

    /// Removes the oldest runs until the files of the rest hold at most this much.
    pub fn max_bytes(self, bytes: u64) -> Self {
        Self { max_bytes: Some(bytes), ..self }
    }
}

/// What [`Gate::remove_old_runs`](crate::gate::Gate::remove_old_runs) did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removed {
    /// The ids of the runs that were removed, oldest first.
    pub runs: Vec<String>,
    /// How much their files held.
    pub bytes: u64,
    /// The runs that were due for removal but were kept, because they are still going, being
    /// released, or needed by a recovery.
    pub in_use: Vec<String>,
}

impl Retention {
    pub(crate) fn apply(self, dirs: &StateDir) -> Result<Removed> {
        let mut runs = Vec::new();
        for path in children(&dirs.state.join("runs")) {
            let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            if name
                .strip_suffix(BEING_REMOVED)
                .and_then(|it| it.strip_suffix('.'))
                .is_some_and(is_run_id)
            {
                tree::remove(&path)?;
            } else if is_run_id(name)
                && let Ok(modified) = fs::symlink_metadata(&path).and_then(|it| it.modified())
            {
                runs.push((modified, name.to_owned(), size_of(path.clone())));
            }
        }
        runs.sort();

        let (mut removed, now) = (Removed::default(), SystemTime::now());
        let total: u64 = runs.iter().map(|(.., size)| size).sum();
        for (modified, run_id, size) in runs {
            let age = now.duration_since(modified).unwrap_or_default();
            let is_due = self.max_age.is_some_and(|max| age >= max)
                || self.max_bytes.is_some_and(|max| total - removed.bytes > max);
            if !is_due {
                break;
            }
            match withdraw(dirs, &run_id)? {
                Some(withdrawn) => {
                    tree::remove(&withdrawn)?;
                    removed.runs.push(run_id);
                    removed.bytes += size;
                }
                None => removed.in_use.push(run_id),
            }
        }
        Ok(removed)
    }
}

/// Renames a run's directory for removal, unless something needs it.
fn withdraw(dirs: &StateDir, run_id: &str) -> Result<Option<PathBuf>> {
    let (_lock, dir) = (dirs.lock()?, dirs.run_dir(run_id));
    let withdrawn = dir.with_added_extension(BEING_REMOVED);
    // Another call may have removed it meanwhile.
    let Ok(run) = dirs.open_lock(&dir) else { return Ok((!dir.exists()).then_some(withdrawn)) };
    // A release locks its run before it stores its intent, so the lock has to be tried first.
    if run.try_lock().is_err()
        || dirs.scratch_dir(run_id).exists()
        || runs_being_released(&dirs.state)?.contains(run_id)
    {
        return Ok(None);
    }
    platform::rename(&dir, &withdrawn).map_err(Error::at("remove", &dir))?;
    tree::remove(&dirs.stand_in(&dir))?;
    Ok(Some(withdrawn))
}

fn size_of(dir: PathBuf) -> u64 {
    let (mut size, mut pending) = (0, vec![dir]);
    while let Some(path) = pending.pop() {
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_dir() => pending.extend(children(&path)),
            Ok(found) => size += found.len(),
            Err(_) => {}
        }
    }
    size
}

fn children(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
