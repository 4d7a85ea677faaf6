use std::fmt::{Debug, Display};
use std::ops::Range;

use super::batch::Batch;
use super::chunk::Chunks;
use crate::error::{Error, Result};
use crate::format::{Hash, Head, SignedCheckpoint, SignedStart, line};

/// Where a log's lines are kept.
///
/// A store only keeps bytes and puts writers in order. This crate does the hashing, verifying and
/// proving, with the same code for every store. A store's `Display` names it in messages, so it
/// must hold no secret. Every method may block.
pub trait Store: Debug + Display + Send + Sync + 'static {
    /// Shuts out all other writers, passes the log's head to [`Batch::chain`], and stores those
    /// lines durably.
    ///
    /// An error must be [`Error::outcome_unknown`](crate::Error::outcome_unknown) unless it is
    /// certain that no line was stored. If the log's end is not as it was written, it is
    /// [`Error::damaged`](crate::Error::damaged).
    fn append(&self, batch: &mut Batch) -> Result<()>;

    /// Makes every entry durable, whoever wrote it, and returns the head. A store that can be
    /// left half written repairs itself here.
    fn sync(&self) -> Result<Head>;

    /// The stored lines from entry `from` on, without scanning those before.
    ///
    /// This must change nothing, and the iterator must end even while others append. If there is no
    /// log at this location, the error is [`Error::not_found`](crate::Error::not_found).
    fn read(&self, from: u64) -> Result<Chunks>;

    /// One more than the number of the last stored line, unchecked. It must change nothing.
    ///
    /// Reading from the end begins here. The default reads the whole log to find it.
    fn size(&self) -> Result<u64> {
        let start =
            self.retention().map_or(Ok(None), Retention::start)?.map_or(0, |start| start.seq());
        self.read(start)?.try_fold(start, |size, chunk| {
            let last = line::lines(&chunk?.bytes).filter_map(line::claimed_seq).last();
            Ok(last.map_or(size, |seq| seq.saturating_add(1)))
        })
    }

    /// The largest checkpoint that was saved.
    fn last_checkpoint(&self) -> Result<Option<SignedCheckpoint>>;

    /// Keeps `checkpoint` durably, unless one as large is already kept.
    fn save_checkpoint(&self, checkpoint: &SignedCheckpoint) -> Result<()>;

    /// A place for tree hashes. Without one, which is the default, each proof reads the whole log.
    fn tree_cache(&self) -> Option<&dyn TreeCache> {
        None
    }

    /// A way to drop old entries. Without one, which is the default, the log cannot be pruned.
    fn retention(&self) -> Option<&dyn Retention> {
        None
    }
}

impl dyn Store {
    /// The statement of where the log starts, if it was pruned.
    pub(crate) fn start(&self) -> Result<Option<SignedStart>> {
        self.retention().map_or(Ok(None), Retention::start)
    }

    pub(crate) fn prunable(&self) -> Result<&dyn Retention> {
        let cause = || Error::invalid(format_args!("the store at {self} cannot drop entries"));
        self.retention().ok_or_else(cause)
    }

    /// Runs `work` with the log's start. If it fails and a concurrent prune has moved the start, it
    /// is run again.
    pub(crate) fn despite_pruning<T>(
        &self,
        mut work: impl FnMut(Option<&SignedStart>) -> Result<T>,
    ) -> Result<T> {
        let mut start = self.start()?;
        loop {
            let error = match work(start.as_ref()) {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            match self.start() {
                Ok(now) if now != start => start = now,
                _ => return Err(error),
            }
        }
    }
}

/// What a [`Store`] needs so that its log can be [pruned](crate::Log::prune).
///
/// This crate checks and archives the entries and signs the new start, with the same code for every
/// store.
pub trait Retention {
    /// The statement of where the log starts, or `None` if it starts at entry 0. One that cannot
    /// be parsed is [`Error::damaged`](crate::Error::damaged).
    fn start(&self) -> Result<Option<SignedStart>>;

    /// The highest sequence number, at most `seq`, at which the store can make the log start. For
    /// files, that is the start of a segment. The default is `seq`.
    fn cut_before(&self, seq: u64) -> Result<u64> {
        Ok(seq)
    }

    /// Saves `start` durably, unless a later start is already saved. Only after that does it drop
    /// the entries before the saved start, including any that an earlier call left behind.
    ///
    /// It is also called on an empty store that is about to receive a copy of a pruned log. Until
    /// that store has an entry, its head is [`SignedStart::claimed_head`].
    fn start_at(&self, start: &SignedStart) -> Result<()>;

    /// Durably keeps the hashes of the entries from `first` on, which are about to be dropped. The
    /// ranges of two calls may overlap, and then have the same hashes where they do.
    fn keep_hashes(&self, first: u64, hashes: &[Hash]) -> Result<()>;

    /// The hashes that were kept for these entries. It is an error if one is missing.
    fn kept_hashes(&self, entries: Range<u64>) -> Result<Vec<Hash>>;
}

/// One record of a [`TreeCache`]. Its content is private, and checked whenever it is read.
pub type TreeRecord = [u8; 40];

/// An array of records that makes proofs fast. If it is lost or damaged, proofs are slower but
/// still correct.
pub trait TreeCache {
    /// How many records there are.
    fn count(&self) -> Result<u64>;

    /// The records at `indexes`, in that order. It is an error if one is missing.
    fn get(&self, indexes: &[u64]) -> Result<Vec<TreeRecord>>;

    /// Stores records from index `first` on. Writers that race store the same bytes.
    fn put(&self, first: u64, records: &[TreeRecord]) -> Result<()>;

    /// Removes every record.
    fn clear(&self) -> Result<()>;
}
