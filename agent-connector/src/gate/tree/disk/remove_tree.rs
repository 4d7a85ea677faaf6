//! Removing a directory, however deep it is.
//!
//! `std::fs::remove_dir_all` takes a stack frame and a descriptor for each level, so an agent that
//! nests enough directories would abort the host. This holds one directory open at a time.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, CWD, Dir, FileType, Mode, OFlags, chmodat, fchmod, openat, statat, unlinkat,
};
use rustix::io::Errno;

use super::in_parallel;

/// A directory on the way down, whose files have been removed.
struct Level {
    identity: (u64, u64),
    /// The subdirectories that are left. The last is the one that has been entered.
    subdirectories: Vec<CString>,
}

pub(super) fn remove_tree(path: &Path) -> io::Result<()> {
    // Whatever this quick pass misses is reported below.
    let _ = in_parallel(&independent_subtrees(path), |dir, _| Ok(remove_serially(dir).is_ok()));
    remove_serially(path)
}

fn remove_serially(path: &Path) -> io::Result<()> {
    let Some(mut dir) = enter(CWD, path)? else { return Ok(()) };
    let mut levels = vec![remove_files(&dir)?];
    while let Some(level) = levels.last_mut() {
        if let Some(name) = level.subdirectories.last() {
            match enter(dir.as_fd(), name.as_c_str())? {
                Some(inner) => {
                    levels.push(remove_files(&inner)?);
                    dir = inner;
                }
                None => _ = level.subdirectories.pop(),
            }
            continue;
        }
        levels.pop();
        let Some(parent) = levels.last_mut() else { break };
        dir = open_dir(dir.as_fd(), c"..")?;
        // If a directory has been moved, the way up leads to something that is not ours.
        if identity(&dir)? != parent.identity {
            return Err(io::Error::other("a directory was moved while it was being removed"));
        }
        if let Some(name) = parent.subdirectories.pop() {
            unless_gone(unlinkat(&dir, name, AtFlags::REMOVEDIR))?;
        }
    }
    unless_gone(unlinkat(CWD, path, AtFlags::REMOVEDIR)).map(drop)
}

/// Opens a directory and takes the right to empty it, which Go's module cache, for one, withholds.
fn enter(parent: BorrowedFd<'_>, name: impl rustix::path::Arg + Copy) -> io::Result<Option<File>> {
    let opened = open_dir(parent, name).or_else(|errno| match errno {
        Errno::ACCESS => chmodat(parent, name, Mode::RWXU, AtFlags::empty())
            .and_then(|()| open_dir(parent, name)),
        other => Err(other),
    });
    let Some(dir) = unless_gone(opened)? else { return Ok(None) };
    if dir.metadata()?.mode() & 0o700 != 0o700 {
        // If this fails, so does the removal, which reports it.
        let _ = fchmod(&dir, Mode::RWXU);
    }
    Ok(Some(dir))
}

fn remove_files(dir: &File) -> io::Result<Level> {
    let mut level = Level { identity: identity(dir)?, subdirectories: Vec::new() };
    for entry in Dir::read_from(dir)? {
        let entry = entry?;
        let name = entry.file_name();
        let kind = match entry.file_type() {
            FileType::Unknown => unless_gone(statat(dir, name, AtFlags::SYMLINK_NOFOLLOW))?
                .map_or(FileType::Unknown, |stat| FileType::from_raw_mode(stat.st_mode)),
            known => known,
        };
        if kind != FileType::Directory {
            unless_gone(unlinkat(dir, name, AtFlags::empty()))?;
        } else if name != c"." && name != c".." {
            level.subdirectories.push(name.to_owned());
        }
    }
    Ok(level)
}

fn open_dir(parent: BorrowedFd<'_>, name: impl rustix::path::Arg) -> rustix::io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    openat(parent, name, flags, Mode::empty()).map(File::from)
}

fn identity(dir: &File) -> io::Result<(u64, u64)> {
    dir.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

fn unless_gone<T>(result: rustix::io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(Errno::NOENT) => Ok(None),
        other => Ok(Some(other?)),
    }
}

/// The first level of the tree that is wide enough to share among threads, if one is near the top.
fn independent_subtrees(root: &Path) -> Vec<PathBuf> {
    const WIDE_ENOUGH: usize = 64;
    const DEEPEST: usize = 16;
    let mut level = vec![root.to_owned()];
    for _ in 0..DEEPEST {
        level = level.iter().flat_map(|dir| subdirectories(dir)).collect();
        if level.len() >= WIDE_ENOUGH {
            return level;
        }
    }
    Vec::new()
}

fn subdirectories(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
}
