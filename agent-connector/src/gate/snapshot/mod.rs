//! The workspace as a run found it, from which every other tree is made.

mod git;
mod history;
mod selection;
mod submission;

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) use git::{Git, Repository};
pub(crate) use history::History;
pub(crate) use selection::Selection;
pub(crate) use submission::Submission;

use crate::gate::sandbox::Role;
use crate::gate::tree::{self, Digest, Entry, Manifest, Pack, RelPath};
use crate::notes::{self, NoteFiles};
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Snapshot {
    pub selection: Selection,
    /// Holds the contents of all the manifests here, and of each attempt's changes.
    pub pack: Pack,
    pub tree: Manifest,
    pub hash: Digest,
    pub carried: Manifest,
    pub notes: Manifest,
    pub note_files: NoteFiles,
    /// A `.git` directory to copy into each tree.
    pub git_template: Option<PathBuf>,
}

impl Snapshot {
    pub(crate) fn take(
        workspace: &Path,
        selection: Selection,
        note_files: NoteFiles,
        scratch: &Path,
    ) -> Result<Self> {
        let pack = Pack::create(&scratch.join("snapshot.pack"))?;
        let store_below = |tops: &[RelPath]| {
            let mut paths = tops
                .iter()
                .map(|top| tree::walk_all(workspace, top))
                .collect::<Result<Vec<_>>>()?
                .concat();
            paths.retain(|path| {
                let name = path.as_path().strip_prefix(notes::DIR).ok().and_then(Path::to_str);
                !name.is_some_and(|name| name.is_empty() || note_files.is_stale(name))
            });
            pack.store_all(workspace, &paths)
        };
        let tree = pack.store_all(workspace, &selection.files)?;
        let (carried, notes) = (store_below(&selection.rules.carry)?, store_below(&[notes_dir()])?);
        Ok(Self {
            hash: tree::tree_hash(&tree),
            selection,
            pack,
            tree,
            carried,
            notes,
            note_files,
            git_template: None,
        })
    }

    /// Replaces `root` with only the files of `tree` that `role` may see.
    pub(crate) fn write_files(&self, root: &Path, tree: &Manifest, role: Role) -> Result<()> {
        tree::remove(root)?;
        fs::create_dir_all(root).map_err(Error::at("create", root))?;
        self.pack.extract_all(root, &self.visible(tree, role))
    }

    /// Replaces `root` with `tree`, and all that `role` needs to work there.
    pub(crate) fn write_tree(&self, root: &Path, tree: &Manifest, role: Role) -> Result<()> {
        self.write_files(root, tree, role)?;
        self.add_support_files(root, role)
    }

    /// Makes the agent's copy out of a tree that the baseline has used, which is far cheaper
    /// than removing one tree and writing another.
    pub(crate) fn reuse_baseline_tree(&self, used: &Path, root: &Path) -> Result<()> {
        let moved =
            root.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(used, root));
        moved.map_err(Error::at("create", root))?;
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
        self.add_support_files(root, Role::Agent)
    }

    fn visible<'a>(&self, files: &'a Manifest, role: Role) -> Vec<(&'a RelPath, &'a Entry)> {
        files
            .iter()
            .filter(|(path, _)| role == Role::HiddenCheck || !self.selection.is_hidden(path))
            .collect()
    }

    /// Adds what is not part of the tree, but is needed to work in it.
    fn add_support_files(&self, root: &Path, role: Role) -> Result<()> {
        self.pack.extract_all(root, &self.visible(&self.carried, role))?;
        if role == Role::Agent {
            self.pack.extract_all(root, &self.visible(&self.notes, role))?;
        }
        for dir in &self.selection.empty_dirs {
            // The agent may have put a file in its place.
            if tree::make_parents(root, dir).is_ok() {
                let _ = fs::create_dir(root.join(dir));
            }
        }
        self.git_template
            .as_ref()
            .map_or(Ok(()), |template| tree::copy_dir(template, &root.join(".git")))
    }

    /// Undoes the agent's changes to existing files that it may not change, so that it sees
    /// what the checks will. Where it has put something in the way, that is left.
    pub(crate) fn restore(&self, root: &Path, paths: &[RelPath]) {
        let existing = paths.iter().filter_map(|path| self.tree.get_key_value(path));
        for (path, entry) in
            existing.chain(&self.notes).filter(|(path, _)| !self.selection.is_hidden(path))
        {
            if tree::make_parents(root, path).is_ok() && tree::remove(&root.join(path)).is_ok() {
                let _ = self.pack.extract(entry, &root.join(path), &mut Vec::new());
            }
        }
    }
}

pub(crate) fn notes_dir() -> RelPath {
    RelPath::default().join(notes::DIR)
}
