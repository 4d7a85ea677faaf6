//! Every file operation of a release, behind a trait so that tests can make each one go wrong.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::gate::tree::platform::{self, Attributes};
use crate::gate::tree::{self, Entry, Pack};

/// Writes a file's content as a stream, because it may be too large to hold in memory.
pub(super) type Fill<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// No operation follows a link at the end of its path.
pub(super) trait Disk: Sync {
    /// `None` if nothing is there.
    fn stat(&self, path: &Path) -> io::Result<Option<Stat>>;
    /// Hashes a file or link. `None` if it has vanished, or may not be read.
    fn inspect(&self, path: &Path) -> io::Result<Option<Entry>>;
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>>;
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
    /// Those of `files` that some process has open for writing, as far as the system tells.
    fn open_for_writing(&self, files: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf>;

    fn write(&self, path: &Path, fill: Fill<'_>) -> io::Result<()>;
    /// Creates a file or link with a stored content.
    fn extract(&self, pack: &Pack, entry: &Entry, path: &Path) -> io::Result<()>;
    fn copy(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn create_dir(&self, path: &Path, mode: u32) -> io::Result<()>;
    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()>;
    fn set_owner(&self, path: &Path, user: Option<u32>, group: u32) -> io::Result<()>;
    fn touch(&self, path: &Path) -> io::Result<()>;

    /// Swaps two names in one step. The error is `Unsupported` where that cannot be done.
    fn exchange(&self, a: &Path, b: &Path) -> io::Result<()>;
    /// Renames, unless `to` exists.
    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Renames, and replaces `to`. For that reason `to` must never be one of the user's files.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove_file(&self, path: &Path) -> io::Result<()>;
    /// Removes a directory, unless it holds something.
    fn remove_dir(&self, path: &Path) -> io::Result<()>;
    /// Makes a file's content, or a directory's names, survive a loss of power.
    fn sync(&self, path: &Path) -> io::Result<()>;
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Stat {
    pub form: Form,
    pub mode: u32,
    pub user: u32,
    pub group: u32,
    pub stamp: Stamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    File,
    Link,
    Dir,
    Special,
}

/// Identifies a file. The stamp stays the same when the file is moved, and changes when it is
/// written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub inode: u64,
    /// Seconds and nanoseconds.
    pub modified: (i64, i64),
}

/// The real file system.
pub(super) struct System;

impl Disk for System {
    fn stat(&self, path: &Path) -> io::Result<Option<Stat>> {
        let (kind, Attributes { mode, user, group, inode, modified }) =
            match platform::examine(path) {
                Err(error) if is_absent(&error) => return Ok(None),
                found => found?,
            };
        let form = match kind {
            kind if kind.is_file() => Form::File,
            kind if kind.is_symlink() => Form::Link,
            kind if kind.is_dir() => Form::Dir,
            _ => Form::Special,
        };
        Ok(Some(Stat { form, mode, user, group, stamp: Stamp { inode, modified } }))
    }

    fn inspect(&self, path: &Path) -> io::Result<Option<Entry>> {
        match tree::inspect(path, &mut Vec::new()) {
            Ok(entry) => Ok(Some(entry)),
            Err(_) if !platform::may_read(path) => Ok(None),
            Err(error) => Err(io::Error::other(error)),
        }
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name())).collect()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        fs::read(path)
    }

    fn open_for_writing(&self, files: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        platform::open_for_writing(files)
    }

    fn write(&self, path: &Path, fill: Fill<'_>) -> io::Result<()> {
        let mut out = BufWriter::new(File::create(path)?);
        fill(&mut out).and_then(|()| out.flush())
    }

    fn extract(&self, pack: &Pack, entry: &Entry, path: &Path) -> io::Result<()> {
        pack.extract(entry, path, &mut Vec::new()).map(drop)
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        if from.is_symlink() {
            return platform::copy_link(from, to);
        }
        fs::copy(from, to).map(drop)
    }

    fn create_dir(&self, path: &Path, mode: u32) -> io::Result<()> {
        platform::dir_builder(mode).create(path)
    }

    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        platform::set_mode(path, mode)
    }

    fn set_owner(&self, path: &Path, user: Option<u32>, group: u32) -> io::Result<()> {
        platform::set_owner(path, user, group)
    }

    fn touch(&self, path: &Path) -> io::Result<()> {
        platform::touch(path)
    }

    fn exchange(&self, a: &Path, b: &Path) -> io::Result<()> {
        platform::exchange(a, b)
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        match platform::rename_new(from, to) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {}
            renamed => return renamed,
        }
        // Fall back to a hard link, which also refuses to replace a file. If hard links are
        // unsupported too, all that can be done is to check for `to` before renaming.
        match fs::hard_link(from, to) {
            Ok(()) => platform::remove_file(from),
            Err(_) if self.stat(to)?.is_some() => Err(ErrorKind::AlreadyExists.into()),
            Err(_) => platform::rename(from, to),
        }
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        platform::rename(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        platform::remove_file(path)
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        platform::remove_dir(path)
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        // A link has no content apart from its directory's entry.
        if path.is_symlink() { Ok(()) } else { platform::sync(path) }
    }
}

pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
