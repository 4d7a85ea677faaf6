//! The calls for async code. None blocks the runtime, and each is safe to cancel.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::JoinHandle;

use super::handle::{Log, LogBuilder};
use super::reader::Reader;
use super::verify::Report;
use crate::error::{Error, Result};
use crate::format::{Entry, Event, SignedCheckpoint, Signer};
use crate::store::{Appended, Follow, POLL_INTERVAL, Query};
use crate::tree::InclusionProof;

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::other)?
}

impl LogBuilder {
    /// [`open`](Self::open), on Tokio's blocking pool.
    pub async fn open_async(self, dir: impl Into<PathBuf>) -> Result<Log> {
        let dir = dir.into();
        blocking(move || self.open(dir)).await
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
        blocking(move || log.checkpoint(&*signer)).await
    }

    /// [`prove`](Self::prove), on Tokio's blocking pool.
    pub async fn prove_async(&self, seq: u64, signer: Arc<dyn Signer>) -> Result<InclusionProof> {
        let log = self.clone();
        blocking(move || log.prove(seq, &*signer)).await
    }
}

impl Reader {
    /// [`verify`](Self::verify), on Tokio's blocking pool.
    pub async fn verify_async(&self) -> Result<Report> {
        let reader = self.clone();
        blocking(move || reader.verify()).await
    }

    /// [`follow`](Self::follow) for async code.
    pub fn follow_async(&self, query: Query) -> AsyncFollow {
        AsyncFollow { idle: Some(self.follow(query)), reading: None, pause: false }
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
            let (follow, next) = read.map_err(Error::other)?;
            self.idle = Some(follow);
            self.pause = !matches!(next, Ok(Some(_)));
            if let Some(entry) = next? {
                return Ok(entry);
            }
        }
    }
}
