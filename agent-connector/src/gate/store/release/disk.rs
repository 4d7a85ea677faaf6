//! Every file operation of a release, behind a trait so that tests can make each one go wrong.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};
use serde::{Deserialize, Serialize};

use crate::gate::tree::{self, Entry, Pack};

/// Writes a file's content, which may be too large to hold.
pub(super) type Fill<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// No operation follows a link at the end of its path.
pub(super) trait Disk: Sync {
    /// `None` if nothing is there.
    fn stat(&self, path: &Path) -> io::Result<Option<Stat>>;
    /// Hashes a file or link. `None` if it has vanished, or may not be read.
    fn inspect(&self, path: &Path) -> io::Result<Option<Entry>>;
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>>;
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
    /// The files below `dir` that some process has open for writing, as far as the system tells.
    fn open_for_writing(&self, dir: &Path) -> BTreeSet<PathBuf>;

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
    /// Renames, and replaces `to`. That must therefore never be a path of the user's.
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

/// Tells one file from every other, wherever it is moved, for as long as nobody writes to it.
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
        let metadata = match fs::symlink_metadata(path) {
            Err(error) if is_absent(&error) => return Ok(None),
            found => found?,
        };
        let form = match metadata.file_type() {
            kind if kind.is_file() => Form::File,
            kind if kind.is_symlink() => Form::Link,
            kind if kind.is_dir() => Form::Dir,
            _ => Form::Special,
        };
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        Ok(Some(Stat {
            form,
            mode: metadata.mode(),
            user: metadata.uid(),
            group: metadata.gid(),
            stamp: Stamp { inode: metadata.ino(), modified },
        }))
    }

    fn inspect(&self, path: &Path) -> io::Result<Option<Entry>> {
        match tree::inspect(path, &mut Vec::new()) {
            Ok(entry) => Ok(Some(entry)),
            Err(_) if rustix::fs::access(path, rustix::fs::Access::READ_OK).is_err() => Ok(None),
            Err(error) => Err(io::Error::other(error)),
        }
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name())).collect()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        fs::read(path)
    }

    /// On Linux each open file is a link in `/proc`, whose own mode says how it was opened.
    fn open_for_writing(&self, dir: &Path) -> BTreeSet<PathBuf> {
        // The name and the mode are read apart, and a busy reader may have reused the descriptor
        // for another file in between. Only a real writer gives the same answer every time.
        const LOOKS: usize = 32;
        let children =
            |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
        let written = |link: PathBuf| {
            let file = fs::read_link(&link).ok().filter(|file| file.starts_with(dir))?;
            let still_writes_it = |_| {
                fs::symlink_metadata(&link).is_ok_and(|link| link.mode() & 0o200 != 0)
                    && fs::read_link(&link).is_ok_and(|now| now == file)
            };
            (0..LOOKS).all(still_writes_it).then_some(file)
        };
        children("/proc".into())
            .flat_map(|process| children(process.join("fd")))
            .filter_map(written)
            .collect()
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
            return symlink(fs::read_link(from)?, to);
        }
        fs::copy(from, to).map(drop)
    }

    fn create_dir(&self, path: &Path, mode: u32) -> io::Result<()> {
        DirBuilder::new().mode(mode).create(path)
    }

    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, Permissions::from_mode(mode))
    }

    fn set_owner(&self, path: &Path, user: Option<u32>, group: u32) -> io::Result<()> {
        lchown(path, user, Some(group))
    }

    fn touch(&self, path: &Path) -> io::Result<()> {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let times = Timestamps { last_access: now, last_modification: now };
        Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    fn exchange(&self, a: &Path, b: &Path) -> io::Result<()> {
        rename_atomically(a, b, Rename::Exchange)
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        match rename_atomically(from, to, Rename::NoReplace) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {}
            renamed => return renamed,
        }
        // A hard link refuses to replace, too. Without those, looking first is all that is left.
        match fs::hard_link(from, to) {
            Ok(()) => fs::remove_file(from),
            Err(_) if self.stat(to)?.is_some() => Err(ErrorKind::AlreadyExists.into()),
            Err(_) => fs::rename(from, to),
        }
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        fs::remove_dir(path)
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        // A link has no content apart from its directory's entry.
        if path.is_symlink() { Ok(()) } else { File::open(path)?.sync_all() }
    }
}

enum Rename {
    Exchange,
    NoReplace,
}

fn rename_atomically(from: &Path, to: &Path, how: Rename) -> io::Result<()> {
    cfg_select! {
        any(target_os = "linux", target_vendor = "apple") => {
            use rustix::fs::{RenameFlags, renameat_with};
            use rustix::io::Errno;

            let flags = match how {
                Rename::Exchange => RenameFlags::EXCHANGE,
                Rename::NoReplace => RenameFlags::NOREPLACE,
            };
            renameat_with(CWD, from, CWD, to, flags).map_err(|errno| match errno {
                Errno::INVAL | Errno::NOSYS | Errno::NOTSUP => ErrorKind::Unsupported.into(),
                other => other.into(),
            })
        }
        _ => {
            let _ = (from, to, how);
            Err(ErrorKind::Unsupported.into())
        }
    }
}

pub(super) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
