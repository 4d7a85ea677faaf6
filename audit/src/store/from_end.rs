//! Reads a log backwards in windows. Each window is read forwards, and ends where the previously
//! read window began.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use super::contract::Store;
use super::entries::Entries;
use super::query::Query;
use crate::error::{Error, Result};
use crate::format::{Entry, Head};

/// Windows start small, for callers that want the last few entries.
const FIRST_WINDOW: u64 = 16;
const FULL_WINDOW: u64 = 4096;
/// If a window's entries exceed this size, the oldest are dropped and read again with the next
/// window.
const WINDOW_BYTES: usize = 16 << 20;

/// An iterator over a log's entries, the newest first.
///
/// Every entry that it reads is checked against its hash and the following entry, whether or not it
/// matches the query. The iterator ends after its first error.
#[must_use]
pub struct EntriesFromEnd {
    store: Arc<dyn Store>,
    query: Query,
    /// The head that the next window must end at. It is `None` before the first window, which runs
    /// to the end of the log.
    unread: Option<Head>,
    window_len: u64,
    /// The matching entries of the present window, with the head before each.
    window: VecDeque<(Head, Entry)>,
    ended: bool,
}

impl EntriesFromEnd {
    pub(crate) fn new(store: Arc<dyn Store>, query: Query) -> Self {
        let window = VecDeque::new();
        Self { store, query, unread: None, window_len: FIRST_WINDOW, window, ended: false }
    }

    fn read_window(&mut self) -> Result<()> {
        let end = match self.unread {
            Some(unread) => unread.size,
            None => self.store.size()?,
        };
        let start = self.store.start()?.map_or(0, |start| start.seq());
        if end <= start && (1..start).contains(&self.query.start) {
            return Err(Error::pruned(&self.store, start - 1, start));
        } else if end <= start && self.unread.is_some() {
            self.ended = true;
            return Ok(());
        }
        let floor = self.query.start.max(start);
        let from = end.saturating_sub(self.window_len).max(floor);
        self.window_len = FULL_WINDOW.min(self.window_len * 4);

        let mut entries = Entries::new(Arc::clone(&self.store), self.query.clone().start(from));
        let (mut first, mut last, mut bytes) = (None, None, 0);
        while self.unread.is_none() || last.is_none_or(|last: Head| last.size < end) {
            let step = entries.advance(|query, line| {
                (line.before(), line.after(), query.matches(line).then(|| Entry::new(line)))
            })?;
            let Some((before, after, entry)) = step else { break };
            (first, last) = (first.or(Some(before)), Some(after));
            if let Some(entry) = entry.transpose()? {
                bytes += entry.line().len();
                self.window.push_back((before, entry));
            }
            while bytes > WINDOW_BYTES
                && let Some((_, oldest)) = self.window.pop_front()
            {
                bytes -= oldest.line().len();
                first = self.window.front().map(|(before, _)| *before);
            }
        }

        let joins = match self.unread {
            Some(unread) => last == Some(unread),
            None => last.map_or(from, |last| last.size) >= end,
        };
        if !joins {
            let cause = format!("entry {} is missing, or is not the one that was written", end - 1);
            return Err(Error::damaged(&self.store, cause));
        }
        self.unread = first;
        self.ended = first.is_none_or(|first| first.size <= self.query.start);
        Ok(())
    }
}

impl Iterator for EntriesFromEnd {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Result<Entry>> {
        while self.window.is_empty() && !self.ended {
            if let Err(error) = self.read_window() {
                (self.window, self.ended) = (VecDeque::new(), true);
                return Some(Err(error));
            }
        }
        self.window.pop_back().map(|(_, entry)| Ok(entry))
    }
}

impl fmt::Debug for EntriesFromEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EntriesFromEnd").field("query", &self.query).finish_non_exhaustive()
    }
}
