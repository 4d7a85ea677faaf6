use std::fmt::Display;

use super::hash::Hash;
use crate::error::{Error, Result};

/// The end of a chain: what the next entry must follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    pub(crate) size: u64,
    pub(crate) last: Option<Hash>,
}

impl Head {
    /// The head of a log with no entries.
    pub const EMPTY: Self = Self { size: 0, last: None };

    /// The number of entries, which is also the next sequence number.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The hash of the last entry, which is the next entry's `prev`. It is `None` for an empty log.
    pub fn last_hash(&self) -> Option<Hash> {
        self.last
    }

    /// Checks this head of `log` against a head that was `seen` in it earlier. Fails as
    /// [damaged](Error::is_damaged) if the log is now shorter, or is as long but ends in another
    /// entry. Appending to such a log would reuse sequence numbers.
    pub fn check_not_behind(self, seen: Self, log: impl Display) -> Result<()> {
        if self.size < seen.size {
            let cause = format!("it had {} entries, and now has {}", seen.size, self.size);
            Err(Error::damaged(log, cause))
        } else if self.size == seen.size && self != seen {
            Err(Error::damaged(log, "its last entry was replaced"))
        } else {
            Ok(())
        }
    }
}
