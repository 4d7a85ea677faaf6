use std::time::{Duration, Instant};

use super::entries::Entries;
use crate::error::Result;
use crate::format::Entry;

/// How often a follower at the end of the log looks for more.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// An iterator that waits for new entries, from any process, and so never ends.
///
/// After an error, the next call tries again from the same entry.
#[derive(Debug)]
#[must_use]
pub struct Follow {
    entries: Entries,
    failed: bool,
}

impl Follow {
    pub(crate) fn new(entries: Entries) -> Self {
        Self { entries, failed: false }
    }

    /// The next entry, or `None` if there is none within `timeout`.
    pub fn next_timeout(&mut self, timeout: Duration) -> Result<Option<Entry>> {
        let start = Instant::now();
        if std::mem::take(&mut self.failed) {
            std::thread::sleep(timeout.min(POLL_INTERVAL));
        }
        loop {
            if let Some(entry) = self.poll()? {
                return Ok(Some(entry));
            }
            match timeout.checked_sub(start.elapsed()) {
                Some(left) if !left.is_zero() => std::thread::sleep(left.min(POLL_INTERVAL)),
                _ => return Ok(None),
            }
        }
    }

    pub(crate) fn poll(&mut self) -> Result<Option<Entry>> {
        // A read that is under way ends where the log ended when it began. When it runs out, a new
        // read is started.
        let under_way = self.entries.is_under_way();
        let next = under_way.then(|| self.entries.next()).flatten().or_else(|| {
            self.entries.resume();
            self.entries.next()
        });
        self.failed = matches!(next, Some(Err(_)));
        next.transpose()
    }
}

impl Iterator for Follow {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Result<Entry>> {
        self.next_timeout(Duration::MAX).transpose()
    }
}
