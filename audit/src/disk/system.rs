//! The system calls that the file store makes, behind a trait so that tests can make each one
//! fail, or cut the power after it.

use std::fmt::Debug;
use std::fs::{self, File, OpenOptions};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// Read, and write at the end. The file must exist.
    Append,
    /// The same, creating the file if need be.
    CreateAppend,
    /// Write anywhere, creating the file if need be.
    Overwrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stat {
    pub(crate) len: u64,
    /// Tells a file from another that was put in its place.
    pub(crate) id: u64,
}

/// Which directory this is, and when a name in it was last added, removed or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) id: (u64, u64),
    pub(crate) changed: Duration,
}

pub(crate) trait Disk: Debug + Send + Sync {
    fn create_dir_all(&self, dir: &Path) -> io::Result<()>;
    fn list(&self, dir: &Path) -> io::Result<Vec<String>>;
    fn sync_dir(&self, dir: &Path) -> io::Result<()>;
    /// `None` if there is no such file.
    fn stat(&self, path: &Path) -> io::Result<Option<Stat>>;
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Waits for the directory's lock, which is held until the result is dropped.
    fn lock(&self, dir: &Path, exclusive: bool) -> io::Result<Box<dyn Lock>>;
}

/// A locked directory.
pub(crate) trait Lock {
    /// [`Disk::stat`] without the walk down the directory's path, which every commit would feel.
    fn stat(&self, name: &str) -> io::Result<Option<Stat>>;

    /// The directory's stamp, if the system gives one.
    fn stamp(&self) -> Option<Stamp> {
        None
    }

    /// Whether any later change of a name is sure to change this stamp.
    fn is_settled(&self, _: Stamp) -> bool {
        false
    }
}

pub(crate) trait DiskFile: Debug + Send + Sync {
    fn stat(&self) -> io::Result<Stat>;
    /// The length alone, which costs less than [`stat`](Self::stat).
    fn len(&self) -> io::Result<u64>;
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    fn append(&self, bytes: &[u8]) -> io::Result<()>;
    fn truncate(&self, len: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;

    /// `len` bytes, or fewer if the file ends first.
    fn read_range(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let (mut bytes, mut filled) = (vec![0; len], 0);
        while filled < len {
            match self.read_at(&mut bytes[filled..], offset + filled as u64) {
                Ok(0) => break,
                Ok(read) => filled += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        bytes.truncate(filled);
        Ok(bytes)
    }
}

#[derive(Debug)]
pub(crate) struct OsDisk {
    #[cfg_attr(not(unix), expect(dead_code))]
    pub(crate) group_readable: bool,
}

impl Disk for OsDisk {
    fn create_dir_all(&self, dir: &Path) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, self.mode(0o700, 0o050));
        builder.recursive(true).create(dir)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        // Elsewhere a directory cannot be opened as a file.
        if cfg!(unix) { File::open(dir)?.sync_all() } else { Ok(()) }
    }

    fn stat(&self, path: &Path) -> io::Result<Option<Stat>> {
        match fs::metadata(path) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
            metadata => Ok(Some(stat_of(&metadata?))),
        }
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>> {
        // Opening a pipe would wait for ever.
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, self.mode(0o600, 0o040));
        options
            .read(true)
            .write(access == Access::Overwrite)
            .append(matches!(access, Access::Append | Access::CreateAppend))
            .create(matches!(access, Access::CreateAppend | Access::Overwrite));
        Ok(Box::new(options.open(path)?))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    /// Locks the directory itself where that is possible. A lock file could be deleted under a
    /// writer, which would let a second one in, and cannot be made in a read-only copy.
    fn lock(&self, dir: &Path, exclusive: bool) -> io::Result<Box<dyn Lock>> {
        let held = Locked::open(dir)?;
        loop {
            match if exclusive { held.file.lock() } else { held.file.lock_shared() } {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                locked => return locked.map(|()| Box::new(held) as _),
            }
        }
    }
}

#[cfg(unix)]
impl OsDisk {
    fn mode(&self, owner: u32, group: u32) -> u32 {
        if self.group_readable { owner | group } else { owner }
    }
}

struct Locked {
    file: File,
    #[cfg(not(unix))]
    dir: std::path::PathBuf,
}

impl Locked {
    #[cfg(unix)]
    fn open(dir: &Path) -> io::Result<Self> {
        Ok(Self { file: File::open(dir)? })
    }

    #[cfg(not(unix))]
    fn open(dir: &Path) -> io::Result<Self> {
        let path = dir.join("writer.lock");
        let file = File::options().read(true).append(true).create(true).open(path)?;
        Ok(Self { file, dir: dir.to_owned() })
    }
}

impl Lock for Locked {
    #[cfg(unix)]
    fn stat(&self, name: &str) -> io::Result<Option<Stat>> {
        match rustix::fs::statat(&self.file, name, rustix::fs::AtFlags::empty()) {
            Ok(stat) => Ok(Some(Stat { len: stat.st_size as _, id: stat.st_ino as _ })),
            Err(rustix::io::Errno::NOENT) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    #[cfg(not(unix))]
    fn stat(&self, name: &str) -> io::Result<Option<Stat>> {
        OsDisk { group_readable: false }.stat(&self.dir.join(name))
    }

    /// It is the time of the last change of status, which no program can set.
    #[cfg(target_os = "linux")]
    fn stamp(&self) -> Option<Stamp> {
        use std::os::unix::fs::MetadataExt;
        let dir = self.file.metadata().ok()?;
        let changed =
            Duration::new(dir.ctime().try_into().ok()?, dir.ctime_nsec().try_into().ok()?);
        Some(Stamp { id: (dir.dev(), dir.ino()), changed })
    }

    #[cfg(target_os = "linux")]
    fn is_settled(&self, stamp: Stamp) -> bool {
        // ext4, XFS, Btrfs, tmpfs and overlayfs. Others might not keep a directory's time.
        const KNOWN: [u32; 5] = [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0x794C_7630];
        // Two changes within one tick of the file system's clock get the same time. A tick is at
        // most 10 ms, or a second where times have no fractions.
        let tick = if stamp.changed.subsec_nanos() == 0 { 2000 } else { 50 };
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        now.saturating_sub(stamp.changed) > Duration::from_millis(tick)
            && rustix::fs::fstatfs(&self.file).is_ok_and(|fs| KNOWN.contains(&(fs.f_type as u32)))
    }
}

impl Drop for Locked {
    /// Closing is not enough: a child that was forked meanwhile shares the descriptor.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

fn stat_of(metadata: &fs::Metadata) -> Stat {
    #[cfg(unix)]
    let id = std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    let id = 0;
    Stat { len: metadata.len(), id }
}

impl DiskFile for File {
    fn stat(&self) -> io::Result<Stat> {
        Ok(stat_of(&self.metadata()?))
    }

    fn len(&self) -> io::Result<u64> {
        io::Seek::seek(&mut &*self, io::SeekFrom::End(0))
    }

    #[cfg(unix)]
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        std::os::unix::fs::FileExt::read_at(self, buffer, offset)
    }

    #[cfg(not(unix))]
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        io::Seek::seek(&mut &*self, io::SeekFrom::Start(offset))?;
        io::Read::read(&mut &*self, buffer)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        io::Seek::seek(&mut &*self, io::SeekFrom::Start(offset))?;
        (&mut &*self).write_all(bytes)
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        (&mut &*self).write_all(bytes)
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}
