use std::path::Path;
use std::sync::Arc;

use super::report::Report;
use super::verify::Verification;
use crate::disk::OsDisk;
use crate::error::{Error, Result};
use crate::format::{Entry, LogId, SignedCheckpoint, SignedStart, VerifierKey};
use crate::store::files::{FileStore, Options};
use crate::store::{Entries, EntriesFromEnd, Follow, Joined, Query, Store};

/// Reads and verifies a log, and never changes it. Clones are cheap.
///
/// It works on a read-only copy, on a damaged log, and while others append.
#[derive(Clone, Debug)]
pub struct Reader {
    pub(crate) store: Arc<dyn Store>,
}

impl Reader {
    /// A reader of the log in the directory `dir`.
    ///
    /// Nothing is read yet. If there is no such directory, verifying reports
    /// [`FaultKind::NoLog`](crate::FaultKind::NoLog) and reading fails.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        let disk = Arc::new(OsDisk { group_readable: false });
        FileStore::new(disk, dir.as_ref(), Options::default()).map(Self::new)
    }

    /// A reader of the log in another store.
    pub fn new(store: impl Store) -> Self {
        Self { store: Arc::new(store) }
    }

    /// The entry with this sequence number.
    pub fn entry(&self, seq: u64) -> Result<Entry> {
        Entries::at(&self.store, seq).next().unwrap_or_else(|| {
            let message = format!("the log at {} has no entry {seq}", self.store);
            Err(Error::not_found(message))
        })
    }

    /// The entries that match `query`, in order, up to the present end of the log.
    pub fn entries(&self, query: Query) -> Entries {
        Entries::new(Arc::clone(&self.store), query)
    }

    /// The entries that match `query`, the newest first, back as far as its
    /// [`start`](Query::start). The time depends on how many entries are read, not on the length of
    /// the log.
    pub fn entries_from_end(&self, query: Query) -> EntriesFromEnd {
        EntriesFromEnd::new(Arc::clone(&self.store), query)
    }

    /// The largest checkpoint that was signed of this log, as the store keeps it.
    pub fn last_checkpoint(&self) -> Result<Option<SignedCheckpoint>> {
        self.store.last_checkpoint()
    }

    /// The statement of where the log starts, or `None` if it was never
    /// [pruned](crate::Log::prune).
    pub fn start(&self) -> Result<Option<SignedStart>> {
        self.store.start()
    }

    /// The origin of this log's checkpoints when `key` signs them. A witness must be configured
    /// with this origin. It is an error if the log has never had an entry.
    pub fn origin(&self, key: &VerifierKey) -> Result<String> {
        Ok(self.store.despite_pruning(|start| self.log_id(start))?.origin(key))
    }

    pub(super) fn log_id(&self, start: Option<&SignedStart>) -> Result<LogId> {
        match start {
            Some(start) => Ok(start.log_id.clone()),
            None => Ok(LogId::of_first_entry(self.entry(0)?.hash())),
        }
    }

    /// This log with its pruned entries read from `archive`, as one log. Nothing is copied.
    ///
    /// Verifying the result checks the archive, this log, and the link between them. If the archive
    /// does not begin with entry 0, call this again on the result with the next older archive.
    #[must_use]
    pub fn with_archive(&self, archive: &Self) -> Self {
        Self::new(Joined { archive: Arc::clone(&archive.store), rest: Arc::clone(&self.store) })
    }

    /// Like [`entries`](Self::entries), but at the end of the log it waits for more.
    pub fn follow(&self, query: Query) -> Follow {
        Follow::new(self.entries(query))
    }

    /// Checks every entry and every link, and the log's own last checkpoint, on one core.
    ///
    /// A chain alone cannot show that its tail was cut off or that the whole log was rewritten. To
    /// detect those, use a checkpoint that was kept elsewhere: see [`Verification::checkpoint`]. A
    /// pruned log is reported as valid only if its key is given: see [`Verification::key`].
    pub fn verify(&self) -> Result<Report> {
        self.verification().run()
    }

    /// Starts a verification with a checkpoint, a key, more threads or progress reports.
    pub fn verification(&self) -> Verification<'_> {
        Verification::new(&*self.store)
    }
}
