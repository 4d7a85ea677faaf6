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

use super::on_threads;
use crate::gate::tree::platform::path_from_bytes;

/// A directory on the way down, whose files have been removed.
struct Level {
    identity: (u64, u64),
    /// The subdirectories that are left. The last is the one that has been entered.
    subdirectories: Vec<CString>,
}

pub(super) fn remove_tree(path: &Path) -> io::Result<()> {
    // Whatever this quick pass misses is removed or reported below.
    let _ = remove_upper_levels(path);
    remove_serially(path)
}

/// Removes the levels near the top with many threads. There are more threads than cores, because a
/// removal mostly waits on a file system that tells the disk of each freed block.
fn remove_upper_levels(root: &Path) -> crate::Result<()> {
    const THREADS: usize = 16;
    const LEAST_PER_THREAD: usize = 2;
    const DEEPEST: usize = 32;
    let empty = |dir: &PathBuf, _: &mut Vec<u8>| {
        let emptied = enter(CWD, dir).ok().flatten().and_then(|opened| remove_files(&opened).ok());
        let names = emptied.map(|level| level.subdirectories).unwrap_or_default();
        Ok(Vec::from_iter(names.iter().map(|name| dir.join(path_from_bytes(name.as_bytes())))))
    };
    let mut levels = vec![vec![root.to_owned()]];
    while let Some(level) =
        levels.last().filter(|level| !level.is_empty() && levels.len() <= DEEPEST)
    {
        levels.push(on_threads(level, THREADS, LEAST_PER_THREAD, empty)?.concat());
    }
    // Each pass removes the directories that are empty by then, from all levels at once.
    let remove =
        |dir: &PathBuf, _: &mut Vec<u8>| Ok(fs::remove_dir(dir).is_err().then(|| dir.clone()));
    let mut left = Vec::from_iter(levels.into_iter().skip(1).rev().flatten());
    while !left.is_empty() {
        let still_there = Vec::from_iter(
            on_threads(&left, THREADS, LEAST_PER_THREAD, remove)?.into_iter().flatten(),
        );
        if still_there.len() == left.len() {
            break;
        }
        left = still_there;
    }
    Ok(())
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
        // If a directory has been moved meanwhile, `..` may lead outside the tree that is being
        // removed.
        if identity(&dir)? != parent.identity {
            return Err(io::Error::other("a directory was moved while it was being removed"));
        }
        if let Some(name) = parent.subdirectories.pop() {
            unless_gone(unlinkat(&dir, name, AtFlags::REMOVEDIR))?;
        }
    }
    unless_gone(unlinkat(CWD, path, AtFlags::REMOVEDIR)).map(drop)
}

/// Opens a directory and gives its owner the permission to empty it. Some directories lack that
/// permission, such as those of Go's module cache.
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
