//! One sandbox: its directories, and the lent files and toolchain that it is given.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::SystemTime;

use super::copy::Copier;
use super::python::entries;
use super::relocation::Relocation;
use super::{Blueprint, LoanKind, Stems, mask};
use crate::gate::tree::platform::symlink;
use crate::gate::tree::{self, Kind, Manifest};
use crate::{Error, Result};

/// The most entries that are linked in from one parent of the workspace. A directory with more is
/// unlikely to be a folder of projects.
const MOST_NEIGHBOURS: usize = 2000;

/// How a sandbox gets the files that are lent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    /// The lent files show through from the workspace, copy-on-write. In the sandbox's directory
    /// the host sees only those that have been written.
    Overlay,
    /// They are copied.
    Copy,
    /// They are copied, for code that runs in the host and so never sees the workspace's path.
    ForHost,
}

/// The place where one process works. It is only a set of paths, and is cheap to make.
#[derive(Clone, Debug)]
pub(crate) struct Sandbox {
    pub blueprint: Arc<Blueprint>,
    pub view: View,
    /// The path at which the host reaches the tree. It ends with all the components of the
    /// workspace's path.
    pub host_path: PathBuf,
    /// A private directory, at the same path for the host and the process.
    pub tmp: PathBuf,
    /// Holds all that belongs to this sandbox.
    dir: PathBuf,
}

impl Sandbox {
    /// Sandboxes with the same `name` have the same paths, so only one of them may be in use at a
    /// time.
    pub(crate) fn new(blueprint: &Arc<Blueprint>, name: &str, view: View) -> Self {
        let dir = blueprint.scratch.join(name);
        let below_root =
            blueprint.workspace.components().filter(|it| matches!(it, Component::Normal(_)));
        let host_path = dir.join("root").join(PathBuf::from_iter(below_root));
        Self { blueprint: Arc::clone(blueprint), view, host_path, tmp: dir.join("tmp"), dir }
    }

    /// The tree, as a process that the gate starts sees it.
    pub(crate) fn inner_path(&self) -> &Path {
        if self.blueprint.has_same_path() { &self.blueprint.workspace } else { &self.host_path }
    }

    /// Removes all that an earlier process has left here.
    pub(crate) fn clear(&self) -> Result<()> {
        static CLEARED: AtomicU64 = AtomicU64::new(0);
        let discarded = self
            .dir
            .with_file_name(format!("discarded-{}", CLEARED.fetch_add(1, Ordering::Relaxed)));
        match fs::rename(&self.dir, &discarded) {
            // The removal runs in the background, so that the next process need not wait. Anything
            // that it leaves is removed later with the scratch directory.
            Ok(()) => drop(thread::Builder::new().spawn(move || tree::remove(&discarded))),
            Err(_) => tree::remove(&self.dir)?,
        }
        let parent = self.host_path.parent().unwrap_or(&self.dir);
        [parent, &self.tmp, &self.dir.join("work")].into_iter().try_for_each(create_dir)
    }

    /// Adds the lent files to a tree that has just been written, and copies the toolchain's
    /// environments where that is needed. `deleted` has the stems of the snapshot's files that the
    /// tree lacks.
    pub(crate) fn furnish(&self, carried: &Manifest, deleted: &Stems) -> Result<()> {
        let Blueprint { workspace, loans, unreadable, .. } = &*self.blueprint;
        let relocation = self.relocation();
        let copier = Copier { workspace, loans, deleted, relocation: &relocation, unreadable };
        for (environment, copy) in self.environment_copies() {
            self.note_change(copier.copy(&environment, &copy, LoanKind::Environment)?);
        }
        if self.view == View::Overlay {
            return mask::write(&self.dir.join("mask"), workspace, loans);
        }

        for (path, kind) in &loans.lent {
            // The agent may have put a file in the place of a directory above the loan.
            if tree::make_parents(&self.host_path, path).is_ok() {
                self.note_change(copier.copy(
                    &workspace.join(path),
                    &self.host_path.join(path),
                    *kind,
                )?);
            }
        }
        if !relocation.0.is_empty() {
            for (path, entry) in carried {
                let file = self.host_path.join(path);
                if file.symlink_metadata().is_ok() {
                    relocation
                        .apply(&file, entry.kind == Kind::Link, true)
                        .map_err(Error::at("rewrite", &file))?;
                }
            }
            self.link_neighbours();
        }
        Ok(())
    }

    /// Whether a process that ran after the time `furnished` may have seen, through the overlay, a
    /// file that does not match its tree. If so, the run lends by copy from now on.
    pub(crate) fn saw_other_files(&self, furnished: SystemTime, deleted: &Stems) -> Result<bool> {
        let Blueprint { workspace, loans, unreadable, .. } = &*self.blueprint;
        let saw = self.view == View::Overlay
            && (mask::may_have_leaked(workspace, loans, furnished)
                || loans.any_suspect(workspace, deleted, unreadable)?);
        self.note_change(saw);
        Ok(saw)
    }

    /// The private temporary directory, as a process sees it. In a namespace it has a short path,
    /// because a socket's path is limited to about a hundred bytes.
    pub(super) fn inner_tmp(&self) -> PathBuf {
        if self.blueprint.has_same_path() {
            self.blueprint.state.join("tmp")
        } else {
            self.tmp.clone()
        }
    }

    /// A directory that lasts as long as the sandbox does, and that no process sees unless it is mounted.
    pub(crate) fn own_dir(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// The file that is really read when a process in this sandbox reads the host's `path`.
    pub(super) fn backing_path(&self, path: &Path) -> PathBuf {
        let mut copies = self.environment_copies();
        if self.view != View::Overlay {
            copies.push((self.blueprint.workspace.clone(), self.host_path.clone()));
        }
        Relocation(copies).path(path).unwrap_or_else(|| path.to_owned())
    }

    /// The directories that a process in this sandbox finds at a different path than the user does.
    pub(super) fn relocation(&self) -> Relocation {
        let tree = (self.blueprint.workspace.clone(), self.host_path.clone());
        match (self.blueprint.has_same_path(), self.view) {
            (true, View::ForHost) => Relocation(vec![tree]),
            (true, _) => Relocation::default(),
            (false, _) => Relocation([vec![tree], self.environment_copies()].concat()),
        }
    }

    /// Each virtual environment outside the workspace, with the path of its copy. Copies are used
    /// only when no overlay can protect the environments.
    pub(super) fn environment_copies(&self) -> Vec<(PathBuf, PathBuf)> {
        let environments =
            self.blueprint.toolchain.environments.iter().filter(|_| !self.blueprint.has_overlay);
        let copy =
            |(index, dir): (usize, &PathBuf)| (dir.clone(), self.dir.join(format!("env-{index}")));
        environments.enumerate().map(copy).collect()
    }

    /// Surrounds a tree at another path with links to the workspace's neighbours, so that
    /// `../sibling` and the settings in parent directories are found. Another repository's `.git`
    /// is left out.
    fn link_neighbours(&self) {
        let parents = self.blueprint.workspace.ancestors().zip(self.host_path.ancestors()).skip(1);
        for (real, mirror) in parents {
            let is_wanted =
                |path: &PathBuf| !path.ends_with(".git") && *path != self.blueprint.state;
            for neighbour in entries(real).filter(is_wanted).take(MOST_NEIGHBOURS) {
                // One name already exists, that of the directory which leads down to the tree. Its
                // link is expected to fail.
                let _ = symlink(&neighbour, mirror.join(neighbour.file_name().unwrap_or_default()));
            }
        }
    }

    fn note_change(&self, has_changed: bool) {
        if has_changed {
            self.blueprint.set_disturbed();
        }
    }
}

fn create_dir(dir: &Path) -> Result<()> {
    fs::create_dir_all(dir).map_err(Error::at("create", dir))
}
