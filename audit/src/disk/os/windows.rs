//! Files and locks on Windows.

use std::fs::{self, File, OpenOptions, ReadDir};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_READ_ATTRIBUTES, FILE_SHARE_READ, FILE_SHARE_WRITE,
};

pub(crate) use super::win32::create_private_file;
pub(super) use super::win32::stat_open;
use super::{OsDisk, win32};
use crate::disk::{Access, Disk, Lock, Stat};

/// Only directories are given access rights, because files inherit the rights of their directory.
pub(super) fn create_dir_all(dir: &Path, group_readable: bool) -> io::Result<()> {
    if group_readable {
        return fs::create_dir_all(dir);
    }
    let missing: Vec<_> = dir.ancestors().take_while(|it| !it.is_dir()).collect();
    for dir in missing.into_iter().rev() {
        // An existing directory is no error, because another writer may have just made it.
        win32::create_private_dir(dir).or_else(|it| if dir.is_dir() { Ok(()) } else { Err(it) })?;
    }
    Ok(())
}

/// This does nothing, because Windows has no documented way to sync a directory. NTFS records
/// changes of names in its own journal.
pub(super) fn sync_dir(_: &Path) -> io::Result<()> {
    Ok(())
}

/// No file is opened in append mode, because on Windows such a handle cannot truncate the file, and
/// so could not cut off a torn tail.
pub(super) fn options(access: Access, _group_readable: bool) -> OpenOptions {
    let mut options = File::options();
    options.write(access != Access::Read);
    options
}

/// The caller holds the lock, so the end of the file cannot move between the seek and the write.
pub(super) fn append(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::End(0))?;
    file.write_all(bytes)
}

pub(super) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub(super) fn read_dir(dir: &Path) -> io::Result<ReadDir> {
    fs::read_dir(dir).map_err(|it| if dir.is_file() { ErrorKind::NotADirectory.into() } else { it })
}

pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    once_unused(|| fs::rename(from, to))
}

pub(super) fn remove_file(path: &Path) -> io::Result<()> {
    once_unused(|| fs::remove_file(path))
}

/// Retries a rename or a removal for about two seconds while the file is in use. A reader or a
/// virus scanner that has the file open can block such a change for a moment.
fn once_unused(change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    const IN_USE: [u32; 2] = [ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION];
    let is_in_use = |error: &io::Error| {
        error.raw_os_error().is_some_and(|code| IN_USE.contains(&code.cast_unsigned()))
    };
    for pause in (0..11).map(|doublings| Duration::from_millis(1 << doublings)) {
        match change() {
            Err(error) if is_in_use(&error) => thread::sleep(pause),
            result => return result,
        }
    }
    change()
}

pub(super) fn stat(path: &Path) -> io::Result<Stat> {
    let mut options = File::options();
    options.access_mode(FILE_READ_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    stat_open(&options.open(path)?)
}

/// The lock is taken on a file in the directory, because Windows cannot lock a directory.
pub(super) struct Locked {
    pub(super) file: File,
    dir: PathBuf,
}

impl Locked {
    /// Only a writer creates the lock file. The file is opened without `FILE_SHARE_DELETE`, because
    /// deleting it while it is locked would let a second writer in.
    pub(super) fn open(dir: &Path, exclusive: bool) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).write(exclusive).create(exclusive);
        let file =
            options.share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE).open(dir.join("writer.lock"))?;
        Ok(Self { file, dir: dir.to_owned() })
    }
}

impl Lock for Locked {
    fn stat(&self, name: &str) -> io::Result<Option<Stat>> {
        OsDisk { group_readable: false }.stat(&self.dir.join(name))
    }
}
