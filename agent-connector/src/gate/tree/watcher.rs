//! Learns which files are read in some directories, by anybody. Only Linux can tell.

use std::io;
use std::path::Path;

#[derive(Debug)]
pub(crate) struct Watcher(#[cfg(target_os = "linux")] std::os::fd::OwnedFd);

impl Watcher {
    pub(crate) const IS_SUPPORTED: bool = cfg!(target_os = "linux");
}

#[cfg(target_os = "linux")]
impl Watcher {
    pub(crate) fn new() -> io::Result<Self> {
        use rustix::fs::inotify::{CreateFlags, init};
        Ok(Self(init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?))
    }

    /// Returns the number by which [`files_read`](Self::files_read) names the directory.
    pub(crate) fn watch(&self, dir: &Path) -> io::Result<i32> {
        use rustix::fs::inotify::{WatchFlags, add_watch};
        Ok(add_watch(&self.0, dir, WatchFlags::CLOSE_NOWRITE)?)
    }

    /// The directory and name of each file that has been read since the last call.
    pub(crate) fn files_read(&self) -> io::Result<Vec<(i32, String)>> {
        use rustix::fs::inotify::{ReadFlags, Reader};
        let mut buffer = vec![std::mem::MaybeUninit::uninit(); 64 * 1024];
        let (mut reader, mut read) = (Reader::new(&self.0, &mut buffer), Vec::new());
        loop {
            let event = match reader.next() {
                Err(rustix::io::Errno::AGAIN) => return Ok(read),
                event => event?,
            };
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                return Err(io::Error::other("too many files were read to keep track of"));
            }
            let name = event.file_name().filter(|_| !event.events().contains(ReadFlags::ISDIR));
            read.extend(name.map(|name| (event.wd(), name.to_string_lossy().into_owned())));
        }
    }
}

#[cfg(not(target_os = "linux"))]
impl Watcher {
    pub(crate) fn new() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn watch(&self, _dir: &Path) -> io::Result<i32> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn files_read(&self) -> io::Result<Vec<(i32, String)>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
