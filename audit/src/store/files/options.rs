//! The settings of a log in files. `LogBuilder` documents each of them.

use crate::store::batch::Clock;

#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub(crate) segment_bytes: u64,
    pub(crate) fsync: bool,
    pub(crate) group_readable: bool,
    pub(crate) clock: Clock,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            segment_bytes: 64 << 20,
            fsync: true,
            group_readable: false,
            clock: Clock::default(),
        }
    }
}
