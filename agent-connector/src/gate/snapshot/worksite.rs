//! The agent's tree, compared with how it was before the agent began.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use super::Snapshot;
use crate::gate::sandbox::Sandbox;
use crate::gate::tree::{self, Entry, Listing, RelPath, blocking, platform};
use crate::{Error, Result};

/// The agent's sandbox, and how it looked before the agent began.
#[derive(Clone, Debug)]
pub(crate) struct Worksite {
    pub sandbox: Sandbox,
    /// Whatever changed after this was the agent's doing.
    pub ready: SystemTime,
    /// The state in which the contract's `setup` left each path that it changed. `None` means that
    /// it deleted the path.
    pub set_up: Arc<BTreeMap<RelPath, Option<Entry>>>,
}

impl Worksite {
    /// Records the sandbox's present state as the agent's starting point. `has_set_up` says that
    /// `setup` has run, so the tree may differ from the snapshot.
    pub(crate) async fn open(
        sandbox: Sandbox,
        snapshot: &Arc<Snapshot>,
        has_set_up: bool,
    ) -> Result<Self> {
        let mut site = Self { sandbox, ready: SystemTime::UNIX_EPOCH, set_up: Arc::default() };
        let listing = if has_set_up { Some(site.list(snapshot).await?) } else { None };
        let snapshot = Arc::clone(snapshot);
        blocking(move || {
            if let Some(listing) = listing {
                let (written, deleted) = site.differences(&snapshot, &listing)?;
                let root = &site.sandbox.host_path;
                let entries = tree::in_parallel(&written, |path, buffer| {
                    tree::inspect(&root.join(path), buffer).map(Some)
                })?;
                let deleted = deleted.into_iter().map(|path| (path, None));
                site.set_up = Arc::new(written.into_iter().zip(entries).chain(deleted).collect());
            }
            site.ready = platform::watershed(&site.sandbox.blueprint.scratch)?;
            Ok(site)
        })
        .await
    }

    pub(super) async fn list(&self, snapshot: &Snapshot) -> Result<Listing> {
        let root = &self.sandbox.host_path;
        if !tree::is_real_dir(root) {
            return Err(Error::io("read the agent's copy", "it has been removed or replaced"));
        }
        snapshot.selection.list_copy(root, &self.sandbox.own_dir("ignore-rules")).await
    }

    /// The paths that have been written, and those that have been deleted, other than by `setup`.
    pub(super) fn differences(
        &self,
        snapshot: &Snapshot,
        listing: &Listing,
    ) -> Result<(Vec<RelPath>, Vec<RelPath>)> {
        let (root, selection) = (&self.sandbox.host_path, &snapshot.selection);
        let written = tree::in_parallel(&listing.files, |path, buffer| {
            let file = root.join(path);
            let original = snapshot.tree.get(path).filter(|_| !selection.is_hidden(path));
            let mut known = original.into_iter().chain(self.set_up.get(path).into_iter().flatten());
            if known.any(|entry| tree::is_unchanged(&file, entry, None, buffer)) {
                return Ok(None);
            }
            platform::make_readable(&file);
            Ok(Some(path.clone()))
        })?;
        let deleted = snapshot.tree.keys().filter(|path| {
            listing.files.binary_search(path).is_err()
                && !selection.is_hidden(path)
                && self.set_up.get(*path) != Some(&None)
        });
        Ok((written.into_iter().flatten().collect(), deleted.cloned().collect()))
    }
}
