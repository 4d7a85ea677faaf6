//! Looking at a workspace that its user may change at any moment.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::disk::{Disk, Form, Stat, is_absent};
use crate::gate::tree::{Change, Entry, RelPath};
use crate::{Error, Result};

/// A workspace on some disk. Nothing in it is ever reached through a link.
#[derive(Clone, Copy)]
pub(super) struct Workspace<'a> {
    pub disk: &'a dyn Disk,
    pub root: &'a Path,
}

/// What is at a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Found {
    Nothing,
    Dir,
    /// A file or a link.
    File(Entry),
    /// Something that cannot be read, and so is never taken for what a release expects.
    Unknown,
}

impl Found {
    /// Whether this matches `side`, the state before or after a change. A directory counts as
    /// absent, because a tree has no entries for directories.
    pub(super) fn is(self, side: Option<Entry>) -> bool {
        match side {
            Some(entry) => self == Self::File(entry),
            None => matches!(self, Self::Nothing | Self::Dir),
        }
    }
}

impl Workspace<'_> {
    pub(super) fn stat(&self, path: &Path) -> Result<Option<Stat>> {
        self.disk.stat(path).map_err(Error::at("examine", path))
    }

    pub(super) fn is_dir(&self, path: &Path) -> Result<bool> {
        Ok(self.stat(path)?.is_some_and(|stat| stat.form == Form::Dir))
    }

    /// The outermost of the paths above `path` that is not a directory.
    pub(super) fn first_gap(&self, path: &RelPath) -> Result<Option<RelPath>> {
        for parent in path.parents() {
            if !self.is_dir(&self.root.join(&parent))? {
                return Ok(Some(parent));
            }
        }
        Ok(None)
    }

    /// Whether `dir` and all above it are directories.
    pub(super) fn has_dir(&self, dir: &RelPath) -> Result<bool> {
        Ok(self.first_gap(dir)?.is_none() && self.is_dir(&self.root.join(dir))?)
    }

    pub(super) fn current(&self, path: &RelPath) -> Result<Found> {
        match self.first_gap(path)? {
            Some(_) => Ok(Found::Nothing),
            None => self.look(&self.root.join(path)),
        }
    }

    pub(super) fn look(&self, path: &Path) -> Result<Found> {
        Ok(match self.stat(path)?.map(|stat| stat.form) {
            None => Found::Nothing,
            Some(Form::Dir) => Found::Dir,
            Some(Form::Special) => Found::Unknown,
            Some(Form::File | Form::Link) => {
                let entry = self.disk.inspect(path).map_err(Error::at("examine", path))?;
                entry.map_or(Found::Unknown, Found::File)
            }
        })
    }

    /// Whether `path` holds what `change` is meant to displace: the old file, or else a directory
    /// without files.
    pub(super) fn is_original(&self, path: &Path, change: &Change) -> Result<bool> {
        Ok(match self.look(path)? {
            Found::Dir => change.before.is_none() && self.below(path)?.files.is_empty(),
            found => change.before.is_some() && found.is(change.before),
        })
    }

    /// The paths in `dir`. There are none if it has vanished.
    pub(super) fn children(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        match self.disk.list(dir) {
            Ok(names) => Ok(names.into_iter().map(|name| dir.join(name)).collect()),
            Err(error) if is_absent(&error) => Ok(Vec::new()),
            Err(error) => Err(Error::at("list", dir)(error)),
        }
    }

    pub(super) fn below(&self, top: &Path) -> Result<Below> {
        let (mut below, mut pending) = (Below::default(), vec![top.to_owned()]);
        while let Some(dir) = pending.pop() {
            for path in self.children(&dir)? {
                if self.is_dir(&path)? { &mut pending } else { &mut below.files }.push(path);
            }
            below.dirs.push(dir);
        }
        Ok(below)
    }

    /// Removes `dir` if it is empty. A directory that holds something, or that may not be removed,
    /// is left to the user.
    pub(super) fn remove_if_empty(&self, dir: &RelPath) -> Result<()> {
        use ErrorKind::{AlreadyExists, DirectoryNotEmpty, PermissionDenied, ResourceBusy};
        if self.first_gap(dir)?.is_some() {
            return Ok(());
        }
        let dir = self.root.join(dir);
        self.disk.remove_dir(&dir).or_else(|error| match error.kind() {
            AlreadyExists | DirectoryNotEmpty | PermissionDenied | ResourceBusy => Ok(()),
            _ if is_absent(&error) => Ok(()),
            _ => Err(Error::at("remove", &dir)(error)),
        })
    }

    pub(super) fn remove_file(&self, path: &Path) -> Result<()> {
        match self.disk.remove_file(path) {
            Err(error) if !is_absent(&error) => Err(Error::at("remove", path)(error)),
            _ => Ok(()),
        }
    }

    pub(super) fn sync(&self, path: &Path) -> Result<()> {
        match self.disk.sync(path) {
            Err(error) if !is_absent(&error) => Err(Error::at("sync", path)(error)),
            _ => Ok(()),
        }
    }
}

/// All that a directory holds.
#[derive(Default)]
pub(super) struct Below {
    /// The directory itself, and then each one after its parent.
    pub dirs: Vec<PathBuf>,
    /// Everything else.
    pub files: Vec<PathBuf>,
}
