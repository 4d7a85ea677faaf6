use std::fmt;
use std::sync::Arc;

use super::chain::Chain;
use super::chunk::{Chunk, Chunks};
use super::contract::Store;
use super::query::Query;
use crate::error::{Error, Result};
use crate::format::{Entry, Fault, FaultKind, Line, Tail, line};

/// An iterator over a log's entries.
///
/// Every entry that it passes, matching or not, is checked against its hash and the entry
/// before. The first failure is the last item. An unfinished last line is not an entry.
#[must_use]
pub struct Entries {
    store: Arc<dyn Store>,
    query: Query,
    chain: Chain,
    chunks: Option<Chunks>,
    chunk: Chunk,
    offset: usize,
    ended: bool,
}

impl Entries {
    pub(crate) fn new(store: Arc<dyn Store>, query: Query) -> Self {
        let (chain, chunk) = (Chain::starting_at(query.start), Chunk::new(Vec::new()));
        Self { store, query, chain, chunks: None, chunk, offset: 0, ended: false }
    }

    /// Shows the next line to `visit`, or returns `None` at the end of the log.
    pub(crate) fn advance<T>(
        &mut self,
        visit: impl FnOnce(&Query, &Line<'_>) -> T,
    ) -> Result<Option<T>> {
        while self.offset == self.chunk.bytes.len() {
            // A stray file is no reason to withhold entries, but a misfiled row ends them.
            if let Some(fault) =
                self.chunk.misfiled.take_if(|f| f.kind != FaultKind::UnexpectedFile)
            {
                return Err(self.damaged(fault));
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
                // The next writer keeps a whole entry, so it counts as one.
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
