use std::path::Path;
use std::sync::Arc;

use super::verify::{Report, Verification};
use crate::disk::OsDisk;
use crate::error::{Error, Result};
use crate::format::{Entry, SignedCheckpoint};
use crate::store::files::{FileStore, Options};
use crate::store::{Entries, EntriesFromEnd, Follow, Query, Store};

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
        self.entries(Query::new().start(seq)).next().unwrap_or_else(|| {
            let message = format!("the log at {} has no entry {seq}", self.store);
            Err(Error::not_found(message))
        })
    }

    /// The entries that match `query`, in order, up to the present end of the log.
    pub fn entries(&self, query: Query) -> Entries {
        Entries::new(Arc::clone(&self.store), query)
    }

    /// The entries that match `query`, the newest first, back as far as its
    /// [`start`](Query::start). The cost is that of the entries passed, however long the log is.
    pub fn entries_from_end(&self, query: Query) -> EntriesFromEnd {
        EntriesFromEnd::new(Arc::clone(&self.store), query)
    }

    /// The largest checkpoint that was signed of this log, as the store keeps it.
    pub fn last_checkpoint(&self) -> Result<Option<SignedCheckpoint>> {
        self.store.last_checkpoint()
    }

    /// Like [`entries`](Self::entries), but at the end of the log it waits for more.
    pub fn follow(&self, query: Query) -> Follow {
        Follow::new(self.entries(query))
    }

    /// Checks every entry and every link, on one core.
    ///
    /// A chain alone cannot show that its tail was cut off or that all of it was written anew.
    /// That takes a checkpoint that was kept elsewhere: see [`Verification::checkpoint`].
    pub fn verify(&self) -> Result<Report> {
        self.verification().run()
    }

    /// Starts a verification with a checkpoint, more threads or progress reports.
    pub fn verification(&self) -> Verification<'_> {
        Verification::new(&*self.store)
    }
}
