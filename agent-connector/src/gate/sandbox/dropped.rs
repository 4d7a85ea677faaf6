//! What an agent wrote to places that no check will see.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::loans::holds_no_code;
use super::{LoanKind, Sandbox, View};
use crate::Result;
use crate::gate::tree::platform::changed_at;
use crate::gate::tree::{self, RelPath, Visit};

/// If more paths than this changed below one lent or carried path, their directories are reported
/// instead. A cache is always reported as one path.
const MOST_LISTED: usize = 20;

impl Sandbox {
    /// What has changed since `ready` in the paths that are lent or `carried`.
    pub(crate) fn dropped(&self, carried: &[RelPath], ready: SystemTime) -> Result<Vec<RelPath>> {
        let lent = self.blueprint.loans.lent.iter().filter(|(path, _)| !holds_no_code(path.name()));
        let lent = lent.map(|(path, kind)| (path, Some(*kind)));
        let mut dropped = Vec::new();
        for (path, kind) in lent.chain(carried.iter().map(|path| (path, None))) {
            let (top, is_cache) = (self.host_path.join(path), kind == Some(LoanKind::Cache));
            // A missing path counts as deleted only if it was there at the start. In an overlay the
            // host sees a lent path only once it is written, and a large cache may never have been
            // copied.
            let was_present = kind.is_none() || !(is_cache || self.view == View::Overlay);
            let is_reachable =
                path.parents().all(|dir| tree::is_real_dir(&self.host_path.join(dir)));
            if !is_reachable || top.symlink_metadata().is_err() {
                dropped.extend(was_present.then(|| path.clone()));
                continue;
            }
            let changed =
                summarize(&top, changes(&top, ready)?, if is_cache { 0 } else { MOST_LISTED });
            dropped.extend(
                changed
                    .iter()
                    .filter_map(|it| RelPath::parse(it.strip_prefix(&self.host_path).ok()?)),
            );
        }
        dropped.sort();
        Ok(dropped)
    }

    /// The directories of the user's toolchain whose overlay or copy has been written to since
    /// `ready`.
    pub(crate) fn dropped_from_toolchain(&self, ready: SystemTime) -> Result<Vec<PathBuf>> {
        let mut dropped = Vec::new();
        for (dir, stand_in) in self.stand_ins() {
            if changes(&stand_in, ready)?.iter().any(|path| !tree::is_real_dir(path)) {
                dropped.push(dir);
            }
        }
        Ok(dropped)
    }
}

/// The innermost paths at or below `top` that have changed since `ready`. A deletion is reported as
/// the directory that held the deleted entry.
fn changes(top: &Path, ready: SystemTime) -> Result<BTreeSet<PathBuf>> {
    let is_new =
        |metadata: std::io::Result<Metadata>| metadata.is_ok_and(|it| changed_at(&it) > ready);
    let below = tree::scan(tree::is_real_dir(top).then(|| top.to_owned()), |entry| {
        match (is_new(entry.metadata()), holds_no_code(&entry.file_name())) {
            (true, true) => Visit::Found(entry.path()),
            (true, false) => Visit::FoundAndEnter(entry.path()),
            (false, true) => Visit::Skip,
            (false, false) => Visit::Enter,
        }
    })?;
    let mut changed: BTreeSet<_> = below.into_iter().collect();
    changed.extend(is_new(fs::symlink_metadata(top)).then(|| top.to_owned()));
    let parents: BTreeSet<_> =
        changed.iter().flat_map(|path| path.ancestors().skip(1)).map(Path::to_owned).collect();
    changed.retain(|path| !parents.contains(path) && !path.file_name().is_some_and(holds_no_code));
    Ok(changed)
}

/// Shortens the deepest paths by one level at a time, until no more than `most` paths remain or
/// only `top` remains.
fn summarize(top: &Path, mut paths: BTreeSet<PathBuf>, most: usize) -> BTreeSet<PathBuf> {
    let mut depth = paths.iter().map(|path| path.iter().count()).max().unwrap_or(0);
    while paths.len() > most && depth > top.iter().count() {
        depth -= 1;
        paths = paths.iter().map(|path| path.iter().take(depth).collect()).collect();
    }
    paths
}
