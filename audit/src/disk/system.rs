//! The system calls that the file store makes. They are behind a trait so that tests can make each
//! call fail, or simulate a power cut after it.

use std::fmt::Debug;
use std::io;
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// Read, and write at the end. The file must exist.
    Append,
    /// Like `Append`, but a missing file is created.
    CreateAppend,
    /// Read and write anywhere. A missing file is created, and an existing file is not truncated.
    Overwrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stat {
    pub(crate) len: u64,
    /// The file's identity, which shows whether another file has replaced it under the same name.
    pub(crate) id: u64,
}

/// A directory's identity, and the time at which a name in it was last added, removed or replaced.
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
    /// Like [`Disk::stat`] for a name in this directory. On Unix it is faster, because the
    /// directory's path is not resolved again for every commit.
    fn stat(&self, name: &str) -> io::Result<Option<Stat>>;

    /// The directory's stamp, if the system gives one.
    fn stamp(&self) -> Option<Stamp> {
        None
    }

    /// Whether every later change of a name in the directory is certain to give a different stamp.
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

    /// Reads `len` bytes, or fewer if the file ends first.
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
