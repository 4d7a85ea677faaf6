use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;

use super::commit::Committer;
use super::reader::Reader;
use crate::disk::OsDisk;
use crate::error::{Error, Result};
use crate::format::{Draft, Event};
use crate::store::files::{FileStore, Options};
use crate::store::{Appended, Clock, Store};

/// A log that is open for appending.
///
/// Any number of threads, handles and processes may append to one log. Clones are cheap and
/// share their writes to disk, so open a log once in a process and clone the handle.
#[derive(Clone, Debug)]
pub struct Log {
    pub(crate) reader: Reader,
    pub(crate) committer: Arc<Committer>,
}

impl Log {
    /// Opens the log in the directory `dir`, which is created if need be.
    ///
    /// Only the end of the log is read. A torn tail is moved aside and the repair is logged;
    /// any other damage there is an error.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        Self::builder().open(dir)
    }

    /// Starts to open a log with other settings, or in another store.
    pub fn builder() -> LogBuilder {
        LogBuilder::default()
    }

    /// Appends one entry, which is durable when this returns.
    ///
    /// After an error the entry is not in the log, unless [`Error::is_outcome_unknown`].
    pub fn append(&self, event: Event) -> Result<Appended> {
        Ok(self.committer.submit(vec![event.draft()?])?[0])
    }

    /// Appends entries with consecutive numbers, at the cost of one write to disk.
    ///
    /// If any event is over a limit, none is written. A crash may leave only the first few.
    pub fn append_batch(&self, events: impl IntoIterator<Item = Event>) -> Result<Vec<Appended>> {
        let drafts = drafts(events)?;
        if drafts.is_empty() { Ok(Vec::new()) } else { self.committer.submit(drafts) }
    }

    /// Makes every entry durable, and returns how many there are.
    pub fn sync(&self) -> Result<u64> {
        Ok(self.reader.store.sync()?.size)
    }

    /// Reads and verifies this log.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }
}

pub(crate) fn drafts(events: impl IntoIterator<Item = Event>) -> Result<Vec<Draft>> {
    let draft = |(index, event): (usize, Event)| {
        event
            .draft()
            .map_err(|error| error.during(format_args!("append event {index} of the batch")))
    };
    events.into_iter().enumerate().map(draft).collect()
}

/// Settings for opening a [`Log`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LogBuilder {
    options: Options,
}

impl LogBuilder {
    /// The size that a segment file may reach before the next is begun. The default is 64 MiB.
    pub fn segment_bytes(mut self, bytes: u64) -> Self {
        self.options.segment_bytes = bytes;
        self
    }

    /// Acknowledges entries in files before they are on disk. The default is `false`.
    ///
    /// They survive the end of the process, but a power cut loses those since the last
    /// [`Log::sync`] or checkpoint, and their numbers are then used again.
    pub fn dangerously_skip_fsync(mut self, skip: bool) -> Self {
        self.options.fsync = !skip;
        self
    }

    /// Lets the owning group read the files and directories that are created, as far as the
    /// umask allows. The default is `false`: only the owner can.
    ///
    /// On Windows, `true` lets a new directory inherit its parent's access rights.
    pub fn group_readable(mut self, readable: bool) -> Self {
        self.options.group_readable = readable;
        self
    }

    /// Where entries get their time. The default is the system clock.
    pub fn clock(mut self, now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        self.options.clock = Clock(Arc::new(now));
        self
    }

    /// Opens the log in the directory `dir`, as [`Log::open`] does.
    pub fn open(self, dir: impl AsRef<Path>) -> Result<Log> {
        let disk = OsDisk { group_readable: self.options.group_readable };
        let store = FileStore::new(Arc::new(disk), dir.as_ref(), self.options.clone())?;
        self.open_store(store)
    }

    /// Opens the log in another store. Of these settings, only the clock applies to it.
    pub fn open_store(self, store: impl Store) -> Result<Log> {
        let store: Arc<dyn Store> = Arc::new(store);
        // The checkpoint is read before the size, so that a checkpoint that another writer signs
        // meanwhile is not mistaken for lost entries. An unreadable checkpoint is ignored here,
        // because it should stop signing but not appending.
        let signed = store.last_checkpoint().ok().flatten().map_or(0, |last| last.claimed_size());
        let size = store.sync()?.size;
        if size < signed {
            let cause = format!("it has {size} entries, but its last checkpoint covers {signed}");
            return Err(Error::damaged(store, cause));
        }
        let committer = Committer::new(Arc::clone(&store), self.options.clock);
        Ok(Log { reader: Reader { store }, committer })
    }
}
