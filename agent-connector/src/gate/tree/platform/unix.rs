//! Linux, macOS and the other Unix systems.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, FileType, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{
    DirBuilderExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, lchown,
};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_NOW};
use rustix::io::Errno;

pub(super) use std::fs::canonicalize;
pub(crate) use std::fs::{remove_dir, remove_file, rename};
pub(crate) use std::os::unix::fs::symlink;

use super::{Attributes, Opened};
use crate::gate::tree::RelPath;

/// Whether the file system records that a file is executable.
pub(crate) const HAS_EXECUTABLE_BIT: bool = true;
/// Whether a link can be made without a privilege, and without knowing whether its target is a
/// directory.
pub(crate) const HAS_FREE_LINKS: bool = true;
/// The variable that names the user's own directory.
pub(crate) const HOME_VARIABLE: &str = "HOME";

/// When a file was last written, created or renamed. This is the change time (`ctime`), because a
/// program can set the time of modification back but not the change time.
///
/// For a file with several hard links, the time of modification is returned instead, because pnpm
/// and uv update the change time whenever they link the file into another project.
pub(crate) fn changed_at(metadata: &Metadata) -> SystemTime {
    let (seconds, nanos) = if metadata.is_file() && metadata.nlink() > 1 {
        (metadata.mtime(), metadata.mtime_nsec())
    } else {
        (metadata.ctime(), metadata.ctime_nsec())
    };
    SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanos as u32)
}

/// Converts a path that a program printed.
pub(crate) fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Converts a path of a tree. The result cannot lead out of a directory that it is joined to.
pub(in crate::gate::tree) fn relative_path(bytes: &[u8]) -> &Path {
    path_from_bytes(bytes)
}

/// Whether an entry is a whiteout, which an overlay leaves in place of a deleted file or directory.
pub(crate) fn is_whiteout(root: &Path, path: &RelPath, kind: FileType) -> bool {
    kind.is_char_device() && fs::symlink_metadata(root.join(path)).is_ok_and(|it| it.rdev() == 0)
}

pub(crate) fn make_whiteout(path: &Path) -> io::Result<()> {
    cfg_select! {
        target_os = "linux" => {
            use rustix::fs::{FileType, mknodat};
            Ok(mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
        }
        _ => Err(io::Error::other(format!("only Linux has whiteouts: {}", path.display()))),
    }
}

/// Fails unless the file system of `dir` can hold the attributes that an overlay keeps there.
pub(crate) fn try_attributes(dir: &Path) -> io::Result<()> {
    Ok(rustix::fs::fsetxattr(
        File::open(dir)?,
        "user.kumiki",
        b"",
        rustix::fs::XattrFlags::empty(),
    )?)
}

/// Gives the owner back the right to read a file, or to use a directory. Links are not followed.
pub(crate) fn make_readable(path: &Path) {
    let Ok(metadata) = fs::symlink_metadata(path) else { return };
    let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
    if !metadata.is_symlink() && metadata.mode() & needed != needed {
        // A failure is ignored here, because the read that follows will fail and report it.
        let _ = fs::set_permissions(path, Permissions::from_mode(metadata.mode() | needed));
    }
}

pub(crate) fn may_write(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// The free bytes in the file system of `dir`, or `None` if it does not report them. A file system
/// without free inodes counts as full.
pub(crate) fn free_space(dir: &Path) -> Option<u64> {
    let found = rustix::fs::statvfs(dir).ok().filter(|found| found.f_blocks > 0)?;
    let has_inodes = found.f_files == 0 || found.f_favail > 0;
    Some(if has_inodes { found.f_bavail.saturating_mul(found.f_frsize) } else { 0 })
}

pub(crate) fn may_read(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::READ_OK).is_ok()
}

/// The name by which the file at `path` is started from `PATH`, if it can be started or loaded.
pub(crate) fn program_name(path: &Path) -> Option<&OsStr> {
    path.file_name()
}

pub(in crate::gate::tree) fn open_unfollowed(path: &Path) -> io::Result<Opened> {
    // `NONBLOCK` keeps the call from hanging if a FIFO has replaced the file.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    match rustix::fs::open(path, flags, Mode::empty()) {
        Err(Errno::LOOP | Errno::MLINK) => {
            Ok(Opened::Link(fs::read_link(path)?.into_os_string().into_vec()))
        }
        opened => Ok(Opened::File(opened?.into())),
    }
}

pub(in crate::gate::tree) fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

pub(in crate::gate::tree) fn read_at(file: &File, bytes: &mut [u8], at: u64) -> io::Result<()> {
    file.read_exact_at(bytes, at)
}

pub(in crate::gate::tree) fn write_at(file: &File, bytes: &[u8], at: u64) -> io::Result<()> {
    file.write_all_at(bytes, at)
}

/// Creates a file that must not exist yet.
pub(crate) fn create_file(path: &Path, mode: u32) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(mode).open(path)
}

/// Creates a file that is needed only while it is open. The directory of `path` can be removed
/// while the file is open.
pub(in crate::gate::tree) fn create_transient(path: &Path, _stand_in: &Path) -> io::Result<File> {
    File::create_new(path)
}

pub(crate) fn dir_builder(mode: u32) -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(mode);
    builder
}

/// Makes a link at `to` with the same target as the link `from`.
pub(crate) fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    symlink(fs::read_link(from)?, to)
}

pub(crate) fn open_dir(dir: &Path) -> io::Result<File> {
    File::open(dir)
}

/// Opens the file that is locked in order to lock `dir`. On Unix, that file is the directory
/// itself.
pub(crate) fn open_lock(dir: &Path, _stand_in: &Path) -> io::Result<File> {
    File::open(dir)
}

/// Whether `path` itself, and not what it links to, is the file that `held` has open.
pub(crate) fn is_same_file(path: &Path, held: &File) -> bool {
    let identity = |metadata: Metadata| (metadata.dev(), metadata.ino());
    let now = fs::symlink_metadata(path).map(identity);
    now.is_ok_and(|now| held.metadata().is_ok_and(|held| identity(held) == now))
}

/// Examines `path` without following a link.
pub(crate) fn examine(path: &Path) -> io::Result<(FileType, Attributes)> {
    let metadata = fs::symlink_metadata(path)?;
    let attributes = Attributes {
        mode: metadata.mode(),
        user: metadata.uid(),
        group: metadata.gid(),
        inode: metadata.ino(),
        modified: (metadata.mtime(), metadata.mtime_nsec()),
    };
    Ok((metadata.file_type(), attributes))
}

/// The second in which a file or any of its attributes last changed.
pub(crate) fn touched_in_second(metadata: &Metadata) -> i64 {
    metadata.ctime()
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub(crate) fn set_owner(path: &Path, user: Option<u32>, group: u32) -> io::Result<()> {
    lchown(path, user, Some(group))
}

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Whether a file has only one hard link.
pub(crate) fn has_one_name(metadata: &Metadata) -> bool {
    metadata.nlink() == 1
}

pub(crate) fn set_modified(file: &Path, time: SystemTime) -> io::Result<()> {
    File::open(file)?.set_modified(time)
}

/// Sets the times of a file or link to now.
pub(crate) fn touch(path: &Path) -> io::Result<()> {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    let times = Timestamps { last_access: now, last_modification: now };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Makes a file's content, or a directory's names, survive a loss of power.
pub(crate) fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Returns the members of `files` that some process has open for writing, as far as the system
/// reveals that.
///
/// On Linux, each open file has a link in `/proc`, and the mode of that link says how the file was
/// opened. On a system without such links, the result is empty.
pub(crate) fn open_for_writing(files: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    // A descriptor is examined this many times, and counts as a writer only if every look agrees.
    // Its target and its mode are read in separate calls, and a busy process may reuse the
    // descriptor for another file in between.
    const LOOKS: usize = 32;
    let children =
        |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
    let written = |link: PathBuf| {
        let file = fs::read_link(&link).ok().filter(|file| files.contains(file))?;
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

/// Swaps two names atomically. The error is `Unsupported` if the system cannot do that.
pub(crate) fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    rename_atomically(a, b, Rename::Exchange)
}

/// Renames atomically, and fails if `to` exists. The error is `Unsupported` if the system cannot do
/// that.
pub(crate) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    rename_atomically(from, to, Rename::NoReplace)
}

enum Rename {
    Exchange,
    NoReplace,
}

fn rename_atomically(from: &Path, to: &Path, how: Rename) -> io::Result<()> {
    cfg_select! {
        any(target_os = "linux", target_vendor = "apple") => {
            use rustix::fs::{RenameFlags, renameat_with};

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

/// Starts the program in its own process group, so that Ctrl-C in the terminal does not reach it.
pub(crate) fn shield_from_terminal(command: &mut Command) {
    command.process_group(0);
}
