//! What only Unix can tell about a file, or do to one.

use std::ffi::OsStr;
use std::fs::{self, File, FileType, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

pub(crate) use std::os::unix::fs::symlink;

use super::RelPath;
use crate::{Error, Result};

/// When a file was last written, created or renamed. Unlike the time of modification, no program
/// can set this back.
///
/// A file with several names is judged by its time of modification alone, because pnpm and uv move
/// the other time whenever they link it into another project.
pub(crate) fn changed_at(metadata: &Metadata) -> SystemTime {
    let (seconds, nanos) = if metadata.is_file() && metadata.nlink() > 1 {
        (metadata.mtime(), metadata.mtime_nsec())
    } else {
        (metadata.ctime(), metadata.ctime_nsec())
    };
    SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanos as u32)
}

/// A time that separates everything written so far from everything written later, by the clock of
/// the file system that holds `dir`. That clock moves in steps of a few milliseconds.
pub(crate) fn watershed(dir: &Path) -> Result<SystemTime> {
    const MOST_WAITS: usize = 2500;
    let stamp = dir.join("stamp");
    let read_clock = || {
        fs::write(&stamp, b"-")
            .and_then(|()| fs::metadata(&stamp)?.modified())
            .map_err(Error::at("write", &stamp))
    };
    let before = read_clock()?;
    for _ in 0..MOST_WAITS {
        if read_clock()? > before {
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(before)
}

/// A path as a program printed it.
pub(crate) fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Whether an entry is what an overlay leaves in place of something that was deleted.
pub(crate) fn is_whiteout(root: &Path, path: &RelPath, kind: FileType) -> bool {
    kind.is_char_device() && fs::symlink_metadata(root.join(path)).is_ok_and(|it| it.rdev() == 0)
}

pub(crate) fn make_whiteout(path: &Path) -> io::Result<()> {
    cfg_select! {
        target_os = "linux" => {
            use rustix::fs::{CWD, FileType, Mode, mknodat};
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

/// Gives the owner back the right to read a file, or to use a directory. It follows no link.
pub(crate) fn make_readable(path: &Path) {
    let Ok(metadata) = fs::symlink_metadata(path) else { return };
    let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
    if !metadata.is_symlink() && metadata.mode() & needed != needed {
        // If this fails, so does the reading, which reports it.
        let _ = fs::set_permissions(path, Permissions::from_mode(metadata.mode() | needed));
    }
}

pub(crate) fn may_write(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// How many more bytes the file system of `dir` takes, if it says.
pub(crate) fn free_space(dir: &Path) -> Option<u64> {
    let found = rustix::fs::statvfs(dir).ok().filter(|found| found.f_blocks > 0)?;
    let has_inodes = found.f_files == 0 || found.f_favail > 0;
    Some(if has_inodes { found.f_bavail.saturating_mul(found.f_frsize) } else { 0 })
}
