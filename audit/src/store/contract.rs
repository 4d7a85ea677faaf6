use std::fmt::{Debug, Display};

use super::batch::Batch;
use super::chunk::Chunks;
use crate::error::Result;
use crate::format::{Head, SignedCheckpoint, line};

/// Where a log's lines are kept.
///
/// A store keeps bytes and puts writers in order. Hashing, verifying and proving are done
/// above it, by the same code for every store. Its `Display` names it in messages, so it must
/// hold no secret. Every method may block.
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
    /// It must change nothing, and must end even while others append. If there is no log at
    /// this place, the error is [`Error::not_found`](crate::Error::not_found).
    fn read(&self, from: u64) -> Result<Chunks>;

    /// One more than the number of the last stored line, unchecked. It must change nothing.
    ///
    /// Reading from the end begins here. The default reads the whole log to find it.
    fn size(&self) -> Result<u64> {
        self.read(0)?.try_fold(0, |size, chunk| {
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
}

/// One record of a [`TreeCache`]. Its content is private, and checked whenever it is read.
pub type TreeRecord = [u8; 40];

/// An array of records that makes proofs fast. Losing or garbling it costs only time.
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
