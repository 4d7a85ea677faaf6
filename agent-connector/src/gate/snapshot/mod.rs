//! The workspace as a run found it, from which every other tree is made.

mod git;
mod ignores;
mod selection;
mod stage;
mod submission;
mod times;
mod worksite;

use std::fs::{self, File};
use std::path::Path;

pub(crate) use git::Repository;
use git::{History, Reach};
pub(crate) use selection::Selection;
pub(crate) use submission::Submission;
use times::Times;
pub(crate) use worksite::Worksite;

use crate::gate::sandbox::{Alias, Blueprint, Loans, Role};
use crate::gate::tree::{self, Digest, Entry, Manifest, Pack, RelPath, blocking};
use crate::kill_switch::Watch;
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
    notes: Manifest,
    note_files: NoteFiles,
    times: Times,
    history: History,
}

impl Snapshot {
    /// Takes the snapshot. `hold` is the lock that keeps releases out of the workspace. It is
    /// dropped as soon as the workspace's files have been read.
    pub(crate) async fn take(
        selection: Selection,
        hold: File,
        blueprint: &Blueprint,
        note_files: NoteFiles,
        watch: &Watch,
    ) -> Result<Self> {
        let Blueprint { workspace, loans, state, scratch, .. } = blueprint;
        let (from, loans) = (workspace.clone(), loans.clone());
        let (state, scratch) = (state.clone(), scratch.clone());
        let snapshot = blocking(move || {
            Self::store(&from, selection, &loans, note_files, Pack::for_run(&state, &scratch)?)
        })
        .await?;
        drop(hold);
        snapshot.with_history(blueprint, watch).await
    }

    /// The repositories from which the trees borrow their objects.
    pub(crate) fn aliases(&self) -> Vec<Alias> {
        self.history.aliases.clone()
    }

    fn store(
        workspace: &Path,
        selection: Selection,
        loans: &Loans,
        note_files: NoteFiles,
        pack: Pack,
    ) -> Result<Self> {
        let mut tree =
            pack.store_all(workspace, &Vec::from_iter(selection.files.iter().cloned()))?;
        tree::mark_executables(workspace, &mut tree)?;
        let carried = selection.carried.iter().map(|top| tree::walk_all(workspace, top));
        let carried = pack.store_all(workspace, &carried.collect::<Result<Vec<_>>>()?.concat())?;
        let mut notes = tree::walk_all(workspace, &notes_dir())?;
        notes.retain(|path| {
            let name = path.as_path().strip_prefix(notes::DIR).ok().and_then(Path::to_str);
            !name.is_some_and(|name| name.is_empty() || note_files.is_stale(name))
        });
        Ok(Self {
            notes: pack.store_all(workspace, &notes)?,
            times: Times::read(workspace, &tree, loans)?,
            hash: tree::tree_hash(&tree),
            history: History::default(),
            selection,
            pack,
            tree,
            carried,
            note_files,
        })
    }

    /// Prepares the git history for the trees. Normally the project's own history is borrowed,
    /// which costs almost nothing. If that history would show hidden files, or covers more than the
    /// workspace, one new commit replaces it.
    async fn with_history(mut self, blueprint: &Blueprint, watch: &Watch) -> Result<Self> {
        let Blueprint { workspace, scratch, .. } = blueprint;
        let repositories: Vec<_> =
            self.selection.repositories().map(|(dir, it)| (dir.clone(), it.clone())).collect();
        for (dir, mut repository) in repositories {
            let mut reach =
                if blueprint.isolated.history { Reach::Ancestors } else { Reach::Whole };
            if dir.is_root() && (self.selection.has_hidden || repository.top != *workspace) {
                let seed = scratch.join("seed");
                let root = seed.clone();
                self = blocking(move || {
                    self.write_files(&root, &self.tree, Role::Check).map(|()| self)
                })
                .await?;
                repository = History::commit_afresh(&seed, &repository, watch).await?;
                reach = Reach::Whole;
            } else if self.selection.has_hidden {
                continue;
            }
            self.history.mirror(&repository, dir, reach, scratch, watch).await?;
        }
        Ok(self)
    }

    /// Makes `root`, with only the files of `tree` that `role` may see.
    fn write_files(&self, root: &Path, tree: &Manifest, role: Role) -> Result<()> {
        fs::create_dir_all(root).map_err(Error::at("create", root))?;
        self.pack.extract_all(root, &self.visible(tree, role))
    }

    fn visible<'a>(&self, files: &'a Manifest, role: Role) -> Vec<(&'a RelPath, &'a Entry)> {
        let is_visible = |path| role == Role::HiddenCheck || !self.selection.is_hidden(path);
        files.iter().filter(|(path, _)| is_visible(*path)).collect()
    }
}

pub(crate) fn notes_dir() -> RelPath {
    RelPath::default().join(notes::DIR)
}
