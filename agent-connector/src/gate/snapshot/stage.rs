//! Writes trees into sandboxes.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use super::Snapshot;
use crate::gate::sandbox::{Role, Sandbox, Stems, View, stem};
use crate::gate::tree::{self, Kind, Manifest, RelPath, platform};
use crate::{Error, Result};

impl Snapshot {
    /// Fills `sandbox` with `tree`, and with all that `role` needs to work there.
    pub(crate) fn stage(&self, sandbox: &Sandbox, tree: &Manifest, role: Role) -> Result<()> {
        sandbox.clear()?;
        self.write_files(&sandbox.host_path, tree, role)?;
        self.add_support_files(sandbox, tree, role)
    }

    /// Fills the agent's sandbox by moving in and repairing `used`, the tree on which the baseline
    /// ran. That is far cheaper than removing one tree and writing another.
    pub(crate) fn reuse_baseline_tree(&self, used: &Path, sandbox: &Sandbox) -> Result<()> {
        let root = &sandbox.host_path;
        sandbox.clear()?;
        platform::rename(used, root).map_err(Error::at("create", root))?;
        tree::remove_all_but(root, &self.tree)?;
        let files = self.visible(&self.tree, Role::Agent);
        let stale = tree::in_parallel(&files, |&(path, entry), buffer| {
            let file = root.join(path);
            if tree::is_unchanged(&file, entry, None, buffer) {
                return Ok(None);
            }
            tree::remove(&file).map(|()| Some((path, entry)))
        })?;
        self.pack.extract_all(root, &Vec::from_iter(stale.into_iter().flatten()))?;
        self.add_support_files(sandbox, &self.tree, Role::Agent)
    }

    /// Adds what is not part of the tree, but is needed to work in it.
    fn add_support_files(&self, sandbox: &Sandbox, tree: &Manifest, role: Role) -> Result<()> {
        let root = &sandbox.host_path;
        self.pack.extract_all(root, &self.visible(&self.carried, role))?;
        if role == Role::Agent {
            self.pack.extract_all(root, &self.visible(&self.notes, role))?;
        }
        // The agent may have put a file in the place of one of these directories.
        let make_dir = |dir: &RelPath| tree::make_parents(root, &dir.join("-")).is_ok();
        self.selection.empty_dirs.iter().for_each(|dir| _ = make_dir(dir));
        for (dir, template) in &self.history.templates {
            if make_dir(dir) {
                tree::copy_dir(template, &root.join(dir).join(".git"))?;
            }
        }
        sandbox.furnish(&self.carried, &self.deleted_stems(tree))?;

        if self.times.latest().is_none() {
            return Ok(());
        }
        let mut files = self.visible(tree, role);
        files.retain(|(_, entry)| entry.kind != Kind::Link);
        let changed = files.iter().filter(|(path, entry)| self.tree.get(*path) != Some(*entry));
        let [files, changed] = [files.iter().collect(), changed.collect::<Vec<_>>()]
            .map(|list| Vec::from_iter(list.iter().map(|(path, _)| *path)));
        self.times.apply(root, &files, &changed, sandbox.view == View::Overlay)
    }

    /// The latest modification time that the file at `path` can have, in a tree whose staging had
    /// finished by the time `staged`.
    pub(crate) fn latest_time(
        &self,
        path: &RelPath,
        tree: &Manifest,
        staged: SystemTime,
    ) -> SystemTime {
        match self.times.latest() {
            Some(latest) if tree.get(path) != self.tree.get(path) => latest.max(staged),
            _ => staged,
        }
    }

    /// The stems of the snapshot's files that `tree` lacks.
    pub(crate) fn deleted_stems(&self, tree: &Manifest) -> Stems {
        self.tree
            .keys()
            .filter(|path| !tree.contains_key(*path))
            .map(|path| stem(path.name()))
            .collect()
    }

    /// Undoes the agent's changes to existing fixed files, so that the agent sees what the checks
    /// will see. A file is not restored if the agent has put something else in the place of a
    /// directory above it.
    pub(crate) fn restore(&self, root: &Path, paths: &[RelPath]) {
        let existing = paths.iter().filter_map(|path| self.tree.get_key_value(path));
        for (path, entry) in
            existing.chain(&self.notes).filter(|(path, _)| !self.selection.is_hidden(path))
        {
            // A deleted directory that had something lent in it leaves a whiteout in its place.
            let first_gap = path.parents().find(|dir| !tree::is_real_dir(&root.join(dir)));
            let is_whiteout = |dir: &RelPath| {
                root.join(dir)
                    .symlink_metadata()
                    .is_ok_and(|it| platform::is_whiteout(root, dir, it.file_type()))
            };
            if let Some(dir) = first_gap.filter(is_whiteout) {
                let _ = fs::remove_file(root.join(dir));
            }
            if tree::make_parents(root, path).is_ok() && tree::remove(&root.join(path)).is_ok() {
                let _ = self.pack.extract(entry, &root.join(path), &mut Vec::new());
            }
        }
    }
}
