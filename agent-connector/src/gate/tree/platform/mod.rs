//! The file operations that differ between Unix and Windows. `unix.rs` and `windows.rs` define the
//! same names.

cfg_select! {
    windows => {
        mod windows;
        pub(crate) use self::windows::*;
    }
    _ => {
        mod unix;
        pub(crate) use self::unix::*;
    }
}

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::{Error, Result};

/// The folder of the state directory that holds lock files and packs on Windows. They are kept
/// apart, because an open file would keep its own directory from being renamed or removed.
pub(crate) const STAND_INS: &str = "held";

/// What is found at a path, without following a link.
pub(super) enum Opened {
    /// Anything but a link, including a directory or a device.
    File(File),
    /// The link's target, with `/` between its names.
    Link(Vec<u8>),
}

/// A file's permissions, owner and identity. On Windows, the user and group are 0, and the mode
/// says only whether the file is read-only.
pub(crate) struct Attributes {
    pub mode: u32,
    pub user: u32,
    pub group: u32,
    pub inode: u64,
    /// The time of modification, in seconds and nanoseconds since the Unix epoch.
    pub modified: (i64, i64),
}

/// Replaces [`Path::canonicalize`], whose result on Windows begins with `\\?\`. Git, `cmd` and many
/// other programs do not accept such a path.
pub(crate) trait Canonical {
    fn canonical(&self) -> io::Result<PathBuf>;
}

impl Canonical for Path {
    fn canonical(&self) -> io::Result<PathBuf> {
        canonicalize(self)
    }
}

/// Returns a time that separates everything written so far from everything written later, by the
/// clock of the file system that holds `dir`. The call waits for that clock to advance, since it
/// moves in steps of a few milliseconds.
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
