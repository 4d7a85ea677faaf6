//! The build caches that a contract names. Only the baseline fills them, and each later check gets
//! a copy to throw away, because a cache that is shared between attempts can make broken code pass.

use std::fs;
use std::path::{Path, PathBuf};

use super::Setup;
use crate::gate::tree::{self, RelPath};
use crate::{Error, Result};

/// Copies the caches of the check at `index` into the tree at `root`.
pub(super) fn restore(setup: &Setup, index: usize, root: &Path) -> Result<()> {
    for (cache, kept) in caches(setup, index).filter(|(_, kept)| kept.exists()) {
        tree::make_parents(root, cache)?;
        tree::copy_dir(&kept, &root.join(cache))?;
    }
    Ok(())
}

/// Saves the caches that the baseline run of the check at `index` has filled, by moving them out of
/// the tree at `root`.
pub(super) fn keep(setup: &Setup, index: usize, root: &Path) -> Result<()> {
    for (cache, kept) in caches(setup, index) {
        if cache.parents().chain([cache.clone()]).all(|dir| tree::is_real_dir(&root.join(dir))) {
            fs::rename(root.join(cache), &kept).map_err(Error::at("create", &kept))?;
        }
    }
    Ok(())
}

/// Each check has caches of its own, so that nothing built from hidden files reaches a check whose
/// output the agent sees.
fn caches(setup: &Setup, index: usize) -> impl Iterator<Item = (&RelPath, PathBuf)> {
    let caches = setup.snapshot.selection.rules.caches.iter().enumerate();
    caches.map(move |(number, cache)| {
        (cache, setup.blueprint.scratch.join(format!("cache-{index}-{number}")))
    })
}
