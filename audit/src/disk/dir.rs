//! Directories and open files. Each error names the action and the path.

use std::fmt;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use super::system::{Access, Disk, DiskFile, Lock, Stat};
use crate::error::{Error, IoContext, Result};

#[derive(Clone, Debug)]
pub(crate) struct Dir {
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) path: Arc<Path>,
}

impl Dir {
    pub(crate) fn new(disk: Arc<dyn Disk>, path: &Path) -> Result<Self> {
        // The path is made absolute, because the process may change its working directory later.
        let path = std::path::absolute(path).at("find the directory", path)?;
        Ok(Self { disk, path: path.into() })
    }

    pub(crate) fn create(&self) -> Result<()> {
        self.disk.create_dir_all(&self.path).at("create", &self.path)
    }

    pub(crate) fn stat(&self, name: &str) -> Result<Option<Stat>> {
        let path = self.path.join(name);
        self.disk.stat(&path).at("examine", &path)
    }

    pub(crate) fn open(&self, name: &str, access: Access) -> Result<OpenFile> {
        let path: Arc<Path> = self.path.join(name).into();
        Ok(OpenFile { file: self.disk.open(&path, access).at("open", &path)?, path })
    }

    /// The first `limit` bytes of a file, or `None` if there is no such file.
    pub(crate) fn read(&self, name: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        if self.stat(name)?.is_none() {
            return Ok(None);
        }
        let file = self.open(name, Access::Read)?;
        let len = usize::try_from(file.stat()?.len).unwrap_or(usize::MAX);
        file.read(0, len.min(limit)).map(Some)
    }

    /// Replaces a file's content atomically. The caller must hold the lock, and must sync the
    /// directory afterwards if the change has to be durable.
    pub(crate) fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let draft = self.open(&format!("{name}.tmp"), Access::Overwrite)?;
        draft.truncate(0)?;
        draft.write_at(bytes, 0)?;
        draft.sync()?;
        let path = self.path.join(name);
        self.disk.rename(&draft.path, &path).at("replace", &path)
    }

    /// Removes a file, if it is there.
    pub(crate) fn remove(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        match self.disk.remove(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.at("remove", &path),
        }
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.disk.sync_dir(&self.path).at("sync", &self.path)
    }

    /// Syncs every directory above this one. The process that created those directories may have
    /// died before it synced them.
    pub(crate) fn sync_ancestors(&self) -> Result<()> {
        use ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, Unsupported};
        for parent in self.path.ancestors().skip(1) {
            match self.disk.sync_dir(parent) {
                // A directory that cannot be opened or synced at all is skipped. It is taken to be
                // one that no writer of this log has added a name to.
                Err(e)
                    if matches!(
                        e.kind(),
                        PermissionDenied | ReadOnlyFilesystem | InvalidInput | Unsupported
                    ) => {}
                synced => synced.at("sync", parent)?,
            }
        }
        Ok(())
    }

    pub(crate) fn lock(&self, exclusive: bool) -> Result<Box<dyn Lock>> {
        self.disk.lock(&self.path, exclusive).at("lock", &self.path)
    }
}

impl fmt::Display for Dir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

/// The error of [`OpenFile::append_or_undo`].
pub(crate) struct Failed {
    pub(crate) error: Error,
    /// Whether the fsync failed and the appended bytes could not be removed again.
    pub(crate) left_unsynced: bool,
}

/// An open file, with the path that its errors name.
#[derive(Debug)]
pub(crate) struct OpenFile {
    file: Box<dyn DiskFile>,
    pub(crate) path: Arc<Path>,
}

impl OpenFile {
    pub(crate) fn stat(&self) -> Result<Stat> {
        self.file.stat().at("examine", &self.path)
    }

    pub(crate) fn len(&self) -> Result<u64> {
        self.file.len().at("examine", &self.path)
    }

    pub(crate) fn read(&self, offset: u64, len: usize) -> Result<Vec<u8>> {
        self.file.read_range(offset, len).at("read", &self.path)
    }

    pub(crate) fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.file.write_at(bytes, offset).at("write to", &self.path)
    }

    /// Appends to a file of `len` bytes. On failure, the file is truncated to `len` again.
    ///
    /// The bytes must be removed, because after a failed fsync the system may still return bytes
    /// that it will never write to disk. An entry that was chained onto those bytes would be
    /// acknowledged and then lost at the next restart.
    pub(crate) fn append_or_undo(&self, bytes: &[u8], len: u64, fsync: bool) -> Result<(), Failed> {
        let written = self.file.append(bytes).at("write to", &self.path);
        let was_written = written.is_ok();
        written.and_then(|()| if fsync { self.sync() } else { Ok(()) }).map_err(|error| {
            let undone = self.truncate(len).and_then(|()| self.sync()).is_ok();
            // A failed write need not be undone, because it leaves at most a torn tail, which the
            // next writer repairs.
            Failed { error, left_unsynced: was_written && !undone }
        })
    }

    pub(crate) fn truncate(&self, len: u64) -> Result<()> {
        self.file.truncate(len).at("truncate", &self.path)
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.file.sync().at("sync", &self.path)
    }
}
