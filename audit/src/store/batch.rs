use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::format::{Draft, Event, Hash, Head};

/// The acknowledgement of one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Appended {
    /// Its position in the log, from 0.
    pub seq: u64,
    /// Its hash.
    pub hash: Hash,
}

#[derive(Clone)]
pub(crate) struct Clock(pub(crate) Arc<dyn Fn() -> Timestamp + Send + Sync>);

impl Default for Clock {
    fn default() -> Self {
        Self(Arc::new(Timestamp::now))
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Clock")
    }
}

/// Entries on their way into a [`Store`](crate::Store), not yet tied to a place in the chain.
#[derive(Debug)]
pub struct Batch {
    source: Source,
    lines: Vec<u8>,
    appended: Vec<Appended>,
}

#[derive(Debug)]
enum Source {
    Events(Vec<Draft>, Clock),
    /// Lines copied from another log. They can be stored only directly after this head.
    Copied(Head),
}

impl Batch {
    pub(crate) fn new(drafts: Vec<Draft>, clock: Clock) -> Self {
        Self { source: Source::Events(drafts, clock), lines: Vec::new(), appended: Vec::new() }
    }

    /// A batch of one event. A store uses it to log a repair that it has made.
    pub fn of(event: Event) -> Result<Self> {
        Ok(Self::new(vec![event.draft()?], Clock::default()))
    }

    pub(crate) fn copied(after: Head, lines: Vec<u8>) -> Self {
        Self { source: Source::Copied(after), lines, appended: Vec::new() }
    }

    /// Whether the lines are copied from another log. If a store has to repair such a write, it
    /// must not log the repair, because the extra entry would fork the copy from its source.
    pub fn is_copy(&self) -> bool {
        matches!(self.source, Source::Copied(_))
    }

    /// Links the entries to `head`, and returns the lines to store, each ended by an LF.
    ///
    /// A store that retries its write must call this again. Callers are acknowledged with the
    /// numbers and hashes of the last call.
    pub fn chain(&mut self, mut head: Head) -> Result<&[u8]> {
        match &self.source {
            Source::Copied(after) if *after == head => {}
            Source::Copied(_) => {
                return Err(Error::other("something else appended to the log during the copy"));
            }
            Source::Events(drafts, clock) => {
                let time = format!("{:.6}", clock.0());
                self.lines.clear();
                self.lines.reserve(drafts.iter().map(Draft::max_line_bytes).sum());
                self.appended.clear();
                for draft in drafts {
                    let hash = draft.write(head, &time, &mut self.lines);
                    self.appended.push(Appended { seq: head.size, hash });
                    head = Head { size: head.size + 1, last: Some(hash) };
                }
            }
        }
        Ok(&self.lines)
    }

    pub(crate) fn into_appended(self) -> Vec<Appended> {
        self.appended
    }
}
