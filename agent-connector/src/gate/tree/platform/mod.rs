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
    time_before_tick(dir, read_clock, MOST_WAITS)
}

/// Returns the clock's first reading, once a later reading has passed it. A clock that does not
/// advance is an error, because files that are written afterwards would look unchanged.
fn time_before_tick(
    dir: &Path,
    mut read_clock: impl FnMut() -> Result<SystemTime>,
    most_waits: usize,
) -> Result<SystemTime> {
    let before = read_clock()?;
    for _ in 0..most_waits {
        if read_clock()? > before {
            return Ok(before);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    let cause = io::Error::other("the clock of its file system has stopped or was set back");
    Err(Error::at("detect changed files in", dir)(cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watershed_needs_a_clock_that_advances() {
        let at = |second| SystemTime::UNIX_EPOCH + Duration::from_secs(second);
        let with_readings = |seconds: [u64; 4]| {
            let mut seconds = seconds.into_iter();
            time_before_tick(Path::new("state"), || Ok(at(seconds.next().unwrap())), 3)
        };
        assert_eq!(with_readings([5, 5, 5, 6]).unwrap(), at(5));
        for seconds in [[5, 5, 5, 5], [5, 1, 2, 3]] {
            let message = with_readings(seconds).unwrap_err().to_string();
            assert!(message.contains("has stopped or was set back"), "{message}");
        }
    }

    #[test]
    fn a_directory_can_be_opened_and_read() {
        let dir = tempfile::tempdir().unwrap();
        let Ok(Opened::File(opened)) = open_unfollowed(dir.path()) else { panic!("not opened") };
        assert!(opened.metadata().unwrap().is_dir());
        assert!(may_read(dir.path()));
    }
}
