//! Files and locks on Unix.

use std::fs::{DirBuilder, File, OpenOptions};
pub(super) use std::fs::{read_dir, remove_file, rename};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
#[cfg(target_os = "linux")]
use std::time::Duration;

#[cfg(target_os = "linux")]
use crate::disk::Stamp;
use crate::disk::{Access, Lock, Stat};

pub(super) fn create_dir_all(dir: &Path, group_readable: bool) -> io::Result<()> {
    DirBuilder::new().mode(if group_readable { 0o750 } else { 0o700 }).recursive(true).create(dir)
}

/// Makes a new file that only its owner can read, and opens it for writing.
pub(crate) fn create_private_file(path: &Path) -> io::Result<File> {
    File::options().mode(0o600).write(true).create_new(true).open(path)
}

pub(super) fn sync_dir(dir: &Path) -> io::Result<()> {
    File::open(dir)?.sync_all()
}

pub(super) fn options(access: Access, group_readable: bool) -> OpenOptions {
    let mut options = File::options();
    options
        .mode(if group_readable { 0o640 } else { 0o600 })
        .write(access == Access::Overwrite)
        .append(matches!(access, Access::Append | Access::CreateAppend));
    options
}

pub(super) fn stat(path: &Path) -> io::Result<Stat> {
    path.metadata().map(|file| Stat { len: file.len(), id: file.ino() })
}

pub(super) fn stat_open(file: &File) -> io::Result<Stat> {
    file.metadata().map(|file| Stat { len: file.len(), id: file.ino() })
}

pub(super) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub(super) fn append(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all(bytes)
}

/// The lock is taken on the directory itself. A lock file could be deleted while a writer holds it,
/// which would let a second writer in, and it could not be created in a read-only copy.
pub(super) struct Locked {
    pub(super) file: File,
}

impl Locked {
    pub(super) fn open(dir: &Path, _exclusive: bool) -> io::Result<Self> {
        Ok(Self { file: File::open(dir)? })
    }
}

impl Lock for Locked {
    fn stat(&self, name: &str) -> io::Result<Option<Stat>> {
        match rustix::fs::statat(&self.file, name, rustix::fs::AtFlags::empty()) {
            Ok(stat) => Ok(Some(Stat { len: stat.st_size as _, id: stat.st_ino as _ })),
            Err(rustix::io::Errno::NOENT) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The stamp uses the directory's change time (`ctime`), because no program can set that time.
    #[cfg(target_os = "linux")]
    fn stamp(&self) -> Option<Stamp> {
        let dir = self.file.metadata().ok()?;
        let changed =
            Duration::new(dir.ctime().try_into().ok()?, dir.ctime_nsec().try_into().ok()?);
        Some(Stamp { id: (dir.dev(), dir.ino()), changed })
    }

    #[cfg(target_os = "linux")]
    fn is_settled(&self, stamp: Stamp) -> bool {
        // Only ext4, XFS, Btrfs, tmpfs and overlayfs are trusted, because other file systems might
        // not update a directory's change time.
        const KNOWN: [u32; 5] = [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0x794C_7630];
        // The stamp must be well over one tick of the file system's clock old, because two changes
        // within one tick get the same time. A tick is at most 10 ms, or a second where times have
        // no fractions.
        let tick = if stamp.changed.subsec_nanos() == 0 { 2000 } else { 50 };
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        now.saturating_sub(stamp.changed) > Duration::from_millis(tick)
            && rustix::fs::fstatfs(&self.file).is_ok_and(|fs| KNOWN.contains(&(fs.f_type as u32)))
    }
}
