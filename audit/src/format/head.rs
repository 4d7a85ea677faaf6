use super::hash::Hash;
use crate::error::Result;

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

    /// A log that fell behind a head that was `seen` in it would use numbers a second time.
    pub(crate) fn check_not_behind(self, seen: Self) -> Result<(), String> {
        if self.size < seen.size {
            Err(format!("it had {} entries, and now has {}", seen.size, self.size))
        } else if self.size == seen.size && self != seen {
            Err("its last entry was replaced".to_owned())
        } else {
            Ok(())
        }
    }
}
