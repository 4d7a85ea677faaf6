//! The queue of messages for a client. The queue is limited in bytes, so senders wait when the
//! client does not read.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

const MAX_WAITING_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub(super) struct Outbox {
    lines: mpsc::UnboundedSender<Line>,
    room: Arc<Semaphore>,
}

/// One message. Its bytes count against the queue's limit until it is dropped.
pub(super) struct Line {
    pub(super) text: String,
    _room: OwnedSemaphorePermit,
}

impl Outbox {
    pub(super) fn new() -> (Self, mpsc::UnboundedReceiver<Line>) {
        let (lines, queue) = mpsc::unbounded_channel();
        (Self { lines, room: Arc::new(Semaphore::new(MAX_WAITING_BYTES)) }, queue)
    }

    /// Waits for room and queues `text`. Returns whether the reader is still there.
    pub(super) async fn send(&self, text: String) -> bool {
        let bytes = text.len().min(MAX_WAITING_BYTES) as u32;
        let Ok(room) = self.room.clone().acquire_many_owned(bytes).await else { return false };
        self.lines.send(Line { text, _room: room }).is_ok()
    }

    /// Waits until every message that was waiting for room has been queued.
    pub(super) async fn ready(&self) {
        drop(self.room.acquire().await);
    }

    /// Waits until everything has been written.
    pub(super) async fn flushed(&self) {
        drop(self.room.acquire_many(MAX_WAITING_BYTES as u32).await);
    }

    /// Completes when the reader has gone.
    pub(super) async fn closed(&self) {
        self.lines.closed().await;
    }
}
