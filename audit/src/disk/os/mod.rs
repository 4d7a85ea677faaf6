//! The real disk.

cfg_select! {
    windows => {
        #[allow(unsafe_code)]
        mod win32;
        mod windows;
        use windows as platform;
    }
    _ => {
        mod unix;
        use unix as platform;
    }
}

use std::fs::{self, File};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::io::{self, Write};
use std::path::Path;

use self::platform::Locked;
pub(crate) use self::platform::create_private_file;
use super::system::{Access, Disk, DiskFile, Lock, Stat};

#[derive(Debug)]
pub(crate) struct OsDisk {
    pub(crate) group_readable: bool,
}

impl Disk for OsDisk {
    fn create_dir_all(&self, dir: &Path) -> io::Result<()> {
        platform::create_dir_all(dir, self.group_readable)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let entries = platform::read_dir(dir)?;
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        platform::sync_dir(dir)
    }

    fn stat(&self, path: &Path) -> io::Result<Option<Stat>> {
        match platform::stat(path) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
            stat => stat.map(Some),
        }
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>> {
        // Only regular files are opened, because opening a named pipe could block for ever.
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut options = platform::options(access, self.group_readable);
        options.read(true).create(matches!(access, Access::CreateAppend | Access::Overwrite));
        Ok(Box::new(options.open(path)?))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        platform::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        platform::remove_file(path)
    }

    fn lock(&self, dir: &Path, exclusive: bool) -> io::Result<Box<dyn Lock>> {
        let held = Locked::open(dir, exclusive)?;
        loop {
            match if exclusive { held.file.lock() } else { held.file.lock_shared() } {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                locked => return locked.map(|()| Box::new(held) as _),
            }
        }
    }
}

impl Drop for Locked {
    /// Unlocks explicitly, because closing the file may not release the lock at once. On Unix, a
    /// child that was forked meanwhile shares the descriptor. Windows may release the lock of a
    /// closed file late.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

impl DiskFile for File {
    fn stat(&self) -> io::Result<Stat> {
        platform::stat_open(self)
    }

    fn len(&self) -> io::Result<u64> {
        io::Seek::seek(&mut &*self, io::SeekFrom::End(0))
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        platform::read_at(self, buffer, offset)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        io::Seek::seek(&mut &*self, io::SeekFrom::Start(offset))?;
        (&mut &*self).write_all(bytes)
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        platform::append(self, bytes)
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}
