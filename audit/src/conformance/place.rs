use serde_json::json;

use crate::error::Result;
use crate::format::{Entry, Event, Outcome, SignerKey};
use crate::log::{Log, LogBuilder, Reader};
use crate::store::Query;

/// Somewhere to keep one log during a test.
pub trait Place: Sync {
    /// A new place, which holds nothing.
    fn fresh() -> Self;

    /// Opens the log at this place with `builder`. The store must share no memory with stores that
    /// were opened earlier, as if it were in another process. If it has segments, they should be
    /// under 100 kB.
    fn open_with(&self, builder: LogBuilder) -> Log;

    /// A reader of the log at this place. Opening the reader must not create the log.
    fn reader(&self) -> Reader;

    /// Opens the log here with the default settings.
    fn open(&self) -> Log {
        self.open_with(Log::builder())
    }
}

pub(super) fn event(n: u64) -> Event {
    Event::new("tester", "count", Outcome::Success).detail(json!({ "n": n }))
}

pub(super) fn key() -> SignerKey {
    SignerKey::generate("example.com/audit").unwrap()
}

pub(super) fn all(reader: &Reader) -> Vec<Entry> {
    reader.entries(Query::new()).collect::<Result<_>>().unwrap()
}
