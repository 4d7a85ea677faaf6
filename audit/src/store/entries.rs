use std::fmt;
use std::sync::Arc;

use super::chain::Chain;
use super::chunk::{Chunk, Chunks};
use super::contract::Store;
use super::query::Query;
use crate::error::{Error, Result};
use crate::format::{Entry, Fault, FaultKind, Hash, Head, Line, Tail, line};

/// An iterator over a log's entries.
///
/// Every entry that it reads is checked against its hash and the previous entry, whether or not it
/// matches the query. The iterator ends after its first error. An unfinished last line is not an
/// entry.
#[must_use]
pub struct Entries {
    store: Arc<dyn Store>,
    query: Query,
    chain: Chain,
    /// True until the first read if reading is to begin wherever the log starts.
    from_start: bool,
    chunks: Option<Chunks>,
    chunk: Chunk,
    offset: usize,
    ended: bool,
}

impl Entries {
    pub(crate) fn new(store: Arc<dyn Store>, query: Query) -> Self {
        let from_start = query.start == 0;
        Self { from_start, ..Self::following(store, Chain::starting_at(query.start), query) }
    }

    /// Every entry from `seq` on. It is an error if that one was pruned, even if it is entry 0.
    pub(crate) fn at(store: &Arc<dyn Store>, seq: u64) -> Self {
        Self::following(Arc::clone(store), Chain::starting_at(seq), Query::new())
    }

    /// Every entry after `head`, which the first of them must follow.
    pub(crate) fn after(store: &Arc<dyn Store>, head: Head) -> Self {
        Self::following(Arc::clone(store), Chain::after(head), Query::new())
    }

    fn following(store: Arc<dyn Store>, chain: Chain, query: Query) -> Self {
        let chunk = Chunk::new(Vec::new());
        Self {
            store,
            query,
            chain,
            from_start: false,
            chunks: None,
            chunk,
            offset: 0,
            ended: false,
        }
    }

    /// How far the entries have been read.
    pub(crate) fn head(&self) -> Head {
        self.chain.head
    }

    /// The hashes of the next `count` entries, which must be there.
    pub(crate) fn take_hashes(&mut self, count: u64) -> Result<Vec<Hash>> {
        let next = |_| match self.advance(|_, line| line.hash)? {
            Some(hash) => Ok(hash),
            None => {
                let cause = format!("it has lost entry {}", self.chain.head.size);
                Err(Error::damaged(&self.store, cause))
            }
        };
        (0..count).map(next).collect()
    }

    /// Shows the next line to `visit`, or returns `None` at the end of the log.
    pub(crate) fn advance<T>(
        &mut self,
        visit: impl FnOnce(&Query, &Line<'_>) -> T,
    ) -> Result<Option<T>> {
        // Pruned entries look like lost entries while reading, so after an error the log's start is
        // checked to tell which it is.
        self.step(visit).map_err(|error| match self.store.start() {
            Ok(Some(start)) if start.seq() > self.chain.head.size => {
                Error::pruned(&self.store, self.chain.head.size, start.seq())
            }
            _ => error,
        })
    }

    fn step<T>(&mut self, visit: impl FnOnce(&Query, &Line<'_>) -> T) -> Result<Option<T>> {
        while self.offset == self.chunk.bytes.len() {
            // A stray file does not stop the reading, but any other fault in how the lines are
            // stored does.
            if let Some(fault) =
                self.chunk.misfiled.take_if(|f| f.kind != FaultKind::UnexpectedFile)
            {
                return Err(self.damaged(fault));
            }
            if self.from_start {
                let start = self.store.start()?.map_or(Head::EMPTY, |start| start.claimed_head());
                (self.chain, self.from_start) = (Chain::after(start), false);
            }
            let chunks = match &mut self.chunks {
                Some(chunks) => chunks,
                none => none.insert(self.store.read(self.chain.head.size)?),
            };
            let Some(chunk) = chunks.next().transpose()? else { return Ok(None) };
            self.chain.enter(&chunk).map_err(|fault| self.damaged(fault))?;
            (self.chunk, self.offset) = (chunk, 0);
        }
        let raw = line::lines(&self.chunk.bytes[self.offset..]).next().unwrap_or_default();
        self.offset += raw.len();
        let completed;
        let line = match self.chain.step(raw, &self.chunk) {
            Err(fault) if fault.kind == FaultKind::TornTail => {
                // A whole entry that lacks only its LF is returned, because the next writer will
                // keep it.
                let Tail::Whole(len) = Tail::of(raw) else { return Ok(None) };
                completed = [&raw[..len], b"\n"].concat();
                self.chain.step(&completed, &self.chunk)
            }
            line => line,
        };
        line.map(|line| Some(visit(&self.query, &line))).map_err(|fault| self.damaged(fault))
    }

    fn damaged(&self, fault: Fault) -> Error {
        Error::damaged(&self.store, fault)
    }

    pub(super) fn is_under_way(&self) -> bool {
        !self.ended && self.chunks.is_some()
    }

    /// Makes the next call read again from the entry after the last one seen.
    pub(super) fn resume(&mut self) {
        (self.chunks, self.chunk) = (None, Chunk::new(Vec::new()));
        (self.offset, self.ended) = (0, false);
    }
}

impl Iterator for Entries {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Result<Entry>> {
        while !self.ended {
            match self.advance(|query, line| query.matches(line).then(|| Entry::new(line))) {
                Ok(Some(Some(Ok(entry)))) => return Some(Ok(entry)),
                Ok(Some(None)) => {}
                Ok(None) => self.ended = true,
                Ok(Some(Some(Err(error)))) | Err(error) => {
                    self.ended = true;
                    return Some(Err(error));
                }
            }
        }
        None
    }
}

impl fmt::Debug for Entries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let next = self.chain.head.size;
        f.debug_struct("Entries").field("query", &self.query).field("next", &next).finish()
    }
}
