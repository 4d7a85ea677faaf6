//! The calls for async code. None blocks the runtime, and each is safe to cancel.

use std::collections::VecDeque;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::JoinHandle;

use super::handle::{Log, LogBuilder};
use super::index::Index;
use super::prune::{Pruned, Pruning};
use super::reader::Reader;
use super::report::Report;
use super::verify::Verification;
use crate::blocking::on_pool;
use crate::error::{Error, Result};
use crate::format::{Entry, Event, SignedCheckpoint, SignedStart, Signer, VerifierKey};
use crate::store::{Appended, Follow, POLL_INTERVAL, Query, Store};
use crate::tree::{ConsistencyProof, InclusionProof};

impl LogBuilder {
    /// [`open`](Self::open), on Tokio's blocking pool.
    pub async fn open_async(self, dir: impl Into<PathBuf>) -> Result<Log> {
        let dir = dir.into();
        on_pool(move || self.open(dir)).await
    }

    /// [`open_store`](Self::open_store), on Tokio's blocking pool.
    pub async fn open_store_async(self, store: impl Store) -> Result<Log> {
        on_pool(move || self.open_store(store)).await
    }
}

impl Log {
    /// [`append`](Self::append) for async code. It takes no thread of the runtime's.
    ///
    /// Once the future has been polled, the entry is written whether or not it is dropped. So
    /// cancelling never leaves half an entry, and never holds up other writers.
    pub async fn append_async(&self, event: Event) -> Result<Appended> {
        Ok(self.committer.submit_async(vec![event.draft()?]).await?[0])
    }

    /// [`append_batch`](Self::append_batch) for async code, cancelled as
    /// [`append_async`](Self::append_async) is.
    pub async fn append_batch_async(
        &self,
        events: impl IntoIterator<Item = Event>,
    ) -> Result<Vec<Appended>> {
        let drafts = super::handle::drafts(events)?;
        if drafts.is_empty() { Ok(Vec::new()) } else { self.committer.submit_async(drafts).await }
    }

    /// [`checkpoint`](Self::checkpoint), on Tokio's blocking pool.
    pub async fn checkpoint_async(&self, signer: Arc<dyn Signer>) -> Result<SignedCheckpoint> {
        let log = self.clone();
        on_pool(move || log.checkpoint(&*signer)).await
    }

    /// [`prove`](Self::prove), on Tokio's blocking pool.
    pub async fn prove_async(&self, seq: u64, signer: Arc<dyn Signer>) -> Result<InclusionProof> {
        let log = self.clone();
        on_pool(move || log.prove(seq, &*signer)).await
    }

    /// [`prove_consistency`](Self::prove_consistency), on Tokio's blocking pool.
    pub async fn prove_consistency_async(
        &self,
        old_size: u64,
        signer: Arc<dyn Signer>,
    ) -> Result<ConsistencyProof> {
        let log = self.clone();
        on_pool(move || log.prove_consistency(old_size, &*signer)).await
    }

    /// [`sync`](Self::sync), on Tokio's blocking pool.
    pub async fn sync_async(&self) -> Result<u64> {
        let log = self.clone();
        on_pool(move || log.sync()).await
    }

    /// [`copy_from`](Self::copy_from), on Tokio's blocking pool.
    pub async fn copy_from_async(&self, source: &Reader) -> Result<u64> {
        let (log, source) = (self.clone(), source.clone());
        on_pool(move || log.copy_from(&source)).await
    }

    /// [`prune`](Self::prune), on Tokio's blocking pool.
    pub async fn prune_async(&self, before: u64, signer: Arc<dyn Signer>) -> Result<Pruned> {
        self.pruning(before).run_async(signer).await
    }
}

impl Pruning {
    /// [`run`](Self::run), on Tokio's blocking pool.
    pub async fn run_async(self, signer: Arc<dyn Signer>) -> Result<Pruned> {
        on_pool(move || self.run(&*signer)).await
    }
}

impl Index {
    /// [`find`](Self::find), on Tokio's blocking pool.
    pub async fn find_async(&self, key: &str) -> Result<Vec<Entry>> {
        let (index, key) = (self.clone(), key.to_owned());
        on_pool(move || index.find(&key)).await
    }
}

impl Reader {
    /// [`verify`](Self::verify), on Tokio's blocking pool.
    pub async fn verify_async(&self) -> Result<Report> {
        self.verification_async(|verification| verification).await
    }

    /// Runs a [`verification`](Self::verification) on Tokio's blocking pool, once `set_up` has
    /// given it a checkpoint, a key, threads or progress reports.
    pub async fn verification_async(
        &self,
        set_up: impl FnOnce(Verification<'_>) -> Verification<'_> + Send + 'static,
    ) -> Result<Report> {
        self.read_async(move |reader| set_up(reader.verification()).run()).await
    }

    /// [`entry`](Self::entry), on Tokio's blocking pool.
    pub async fn entry_async(&self, seq: u64) -> Result<Entry> {
        self.read_async(move |reader| reader.entry(seq)).await
    }

    /// [`last_checkpoint`](Self::last_checkpoint), on Tokio's blocking pool.
    pub async fn last_checkpoint_async(&self) -> Result<Option<SignedCheckpoint>> {
        self.read_async(Self::last_checkpoint).await
    }

    /// [`start`](Self::start), on Tokio's blocking pool.
    pub async fn start_async(&self) -> Result<Option<SignedStart>> {
        self.read_async(Self::start).await
    }

    /// [`origin`](Self::origin), on Tokio's blocking pool.
    pub async fn origin_async(&self, key: &VerifierKey) -> Result<String> {
        let key = key.clone();
        self.read_async(move |reader| reader.origin(&key)).await
    }

    async fn read_async<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let reader = self.clone();
        on_pool(move || read(&reader)).await
    }

    /// [`entries`](Self::entries) for async code.
    pub fn entries_async(&self, query: Query) -> AsyncEntries {
        AsyncEntries::new(Box::new(self.entries(query)))
    }

    /// [`entries_from_end`](Self::entries_from_end) for async code.
    pub fn entries_from_end_async(&self, query: Query) -> AsyncEntries {
        AsyncEntries::new(Box::new(self.entries_from_end(query)))
    }

    /// [`follow`](Self::follow) for async code.
    pub fn follow_async(&self, query: Query) -> AsyncFollow {
        AsyncFollow { idle: Some(self.follow(query)), reading: None, pause: false }
    }
}

type Source = Box<dyn Iterator<Item = Result<Entry>> + Send>;

/// Reads a log's entries in async code, a page at a time.
#[must_use]
pub struct AsyncEntries {
    page: VecDeque<Result<Entry>>,
    /// A page grows, so that a caller who wants one entry does not wait for many.
    page_bytes: usize,
    /// `None` during a read, and at the end.
    idle: Option<Source>,
    /// Kept here, so that a read outlives a cancelled call and the next call gets its entries.
    reading: Option<JoinHandle<(Source, VecDeque<Result<Entry>>)>>,
}

impl AsyncEntries {
    const FULL_PAGE_BYTES: usize = 256 << 10;

    fn new(source: Source) -> Self {
        Self { page: VecDeque::new(), page_bytes: 1, idle: Some(source), reading: None }
    }

    /// The next entry, or `None` at the end. Cancelling loses none. An error is the last item.
    pub async fn next(&mut self) -> Option<Result<Entry>> {
        if self.page.is_empty()
            && let Some(source) = self.idle.take()
        {
            let bytes = self.page_bytes;
            self.page_bytes = Self::FULL_PAGE_BYTES.min(bytes * 16);
            self.reading = Some(tokio::task::spawn_blocking(move || Self::read(source, bytes)));
        }
        if let Some(reading) = &mut self.reading {
            let read = reading.await;
            self.reading = None;
            match read {
                Ok((source, page)) if !page.is_empty() => {
                    (self.idle, self.page) = (Some(source), page)
                }
                Ok(_) => {}
                Err(cause) => return Some(Err(Error::from_cause(cause))),
            }
        }
        self.page.pop_front()
    }

    fn read(mut source: Source, page_bytes: usize) -> (Source, VecDeque<Result<Entry>>) {
        let (mut page, mut bytes) = (VecDeque::new(), 0);
        while bytes < page_bytes
            && let Some(entry) = source.next()
        {
            bytes += entry.as_ref().map_or(0, |entry| entry.line().len());
            page.push_back(entry);
        }
        (source, page)
    }
}

impl fmt::Debug for AsyncEntries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AsyncEntries").finish_non_exhaustive()
    }
}

/// Waits for a log's entries in async code. It needs a runtime with timers.
#[derive(Debug)]
#[must_use]
pub struct AsyncFollow {
    idle: Option<Follow>,
    /// Kept here, so that a read outlives a cancelled call and the next call gets its entry.
    reading: Option<JoinHandle<(Follow, Result<Option<Entry>>)>>,
    pause: bool,
}

impl AsyncFollow {
    /// The next entry. Cancelling loses none. After an error, the next call tries again.
    pub async fn next(&mut self) -> Result<Entry> {
        loop {
            if std::mem::take(&mut self.pause) {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            if let Some(mut follow) = self.idle.take() {
                self.reading = Some(tokio::task::spawn_blocking(move || {
                    let next = follow.poll();
                    (follow, next)
                }));
            }
            let reading = self.reading.as_mut();
            let read = reading.ok_or_else(|| Error::other("the follower has stopped"))?.await;
            self.reading = None;
            let (follow, next) = read.map_err(Error::from_cause)?;
            self.idle = Some(follow);
            self.pause = !matches!(next, Ok(Some(_)));
            if let Some(entry) = next? {
                return Ok(entry);
            }
        }
    }
}
