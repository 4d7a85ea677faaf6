//! Group commit: callers that arrive during one write are all served by the next write.
//!
//! A caller that finds the log idle commits on its own thread, so a single writer never waits for
//! another thread. Callers that arrive meanwhile form a queue, which a background thread drains
//! before it ends. A caller may leave without its answer, and its entries are still written.

use std::collections::VecDeque;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Error, Result};
use crate::format::Draft;
use crate::mutex::lock;
use crate::store::{Appended, Batch, Clock, Store};
use crate::tree::Tree;

/// A group takes no further callers once it is this large.
const GROUP_BYTES: usize = 8 << 20;
/// The longest that a commit is held back for callers who are expected to return.
const MAX_GATHER: Duration = Duration::from_millis(5);

type Answer = Result<Vec<Appended>>;

#[derive(Debug)]
pub(crate) struct Committer {
    store: Arc<dyn Store>,
    clock: Clock,
    queue: Mutex<Queue>,
    gathered: Condvar,
}

#[derive(Debug, Default)]
struct Queue {
    groups: VecDeque<Group>,
    /// Whether some thread is committing. That thread also takes care of the waiting groups.
    busy: bool,
    /// How many more callers the next commit waits for. See [`Committer::gather`].
    expected: usize,
}

/// The entries of one commit.
#[derive(Debug, Default)]
struct Group {
    drafts: Vec<Draft>,
    bytes: usize,
    callers: usize,
    reply: Arc<Reply>,
}

/// The answer to one commit. All callers in the group share it, so that one system call wakes them
/// all.
#[derive(Debug, Default)]
struct Reply {
    answer: OnceLock<Answer>,
    #[cfg(feature = "tokio")]
    tasks: tokio::sync::Notify,
}

impl Reply {
    fn give(&self, answer: Answer) -> &Answer {
        let answer = self.answer.get_or_init(|| answer);
        #[cfg(feature = "tokio")]
        self.tasks.notify_waiters();
        answer
    }

    fn wait(&self, own: Range<usize>) -> Answer {
        self.answer.wait().as_ref().map(|all| all[own].to_vec()).map_err(Error::clone)
    }
}

impl Committer {
    pub(crate) fn new(store: Arc<dyn Store>, clock: Clock) -> Arc<Self> {
        Arc::new(Self { store, clock, queue: Mutex::default(), gathered: Condvar::new() })
    }

    pub(crate) fn submit(self: &Arc<Self>, drafts: Vec<Draft>) -> Answer {
        let mut queue = lock(&self.queue);
        if std::mem::replace(&mut queue.busy, true) {
            let (reply, own) = self.join(queue, drafts);
            return reply.wait(own);
        }
        drop(queue);
        let answer = self.commit(drafts);
        self.extend_tree(&answer);
        if self.keep_busy() {
            self.drain_in_background();
        }
        answer
    }

    #[cfg(feature = "tokio")]
    pub(crate) async fn submit_async(self: &Arc<Self>, drafts: Vec<Draft>) -> Answer {
        let (was_busy, (reply, own)) = {
            let mut queue = lock(&self.queue);
            (std::mem::replace(&mut queue.busy, true), self.join(queue, drafts))
        };
        if !was_busy {
            self.drain_in_background();
        }
        // The future is created before the answer is checked, so that an answer in between is not
        // missed.
        let answered = reply.tasks.notified();
        if reply.answer.get().is_none() {
            answered.await;
        }
        reply.wait(own)
    }

    /// Adds to the next group, and returns where in its reply these entries will be.
    fn join(
        &self,
        mut queue: MutexGuard<'_, Queue>,
        drafts: Vec<Draft>,
    ) -> (Arc<Reply>, Range<usize>) {
        let open = queue.groups.pop_back_if(|group| group.bytes < GROUP_BYTES);
        let mut group = open.unwrap_or_default();
        let place =
            (Arc::clone(&group.reply), group.drafts.len()..group.drafts.len() + drafts.len());
        group.bytes += drafts.iter().map(Draft::max_line_bytes).sum::<usize>();
        group.callers += 1;
        group.drafts.extend(drafts);
        queue.groups.push_back(group);

        let was_last = queue.expected == 1;
        queue.expected = queue.expected.saturating_sub(1);
        drop(queue);
        if was_last {
            self.gathered.notify_one();
        }
        place
    }

    /// Clears `busy` unless callers are waiting, and returns whether it is still set.
    fn keep_busy(&self) -> bool {
        let mut queue = lock(&self.queue);
        queue.busy = !queue.groups.is_empty();
        queue.busy
    }

    fn drain_in_background(self: &Arc<Self>) {
        let this = Arc::clone(self);
        let spawned =
            thread::Builder::new().name("kumiki-audit".into()).spawn(move || this.drain());
        if spawned.is_err() {
            // Blocking this caller is better than leaving the others unanswered.
            self.drain();
        }
    }

    fn drain(&self) {
        while self.keep_busy() {
            let Some(group) = lock(&self.queue).groups.pop_front() else { continue };
            let start = Instant::now();
            let answer = self.commit(group.drafts);
            let took = start.elapsed();
            {
                let mut queue = lock(&self.queue);
                let is_alone = group.callers == 1 && queue.groups.is_empty();
                queue.expected = if is_alone || queue.groups.len() > 1 { 0 } else { group.callers };
            }
            self.extend_tree(group.reply.give(answer));
            self.gather(MAX_GATHER.min(took));
        }
    }

    /// Waits up to `limit` for the callers of the last commit to submit again, as busy writers do
    /// at once. Without this wait, the writers would split into two groups that take turns, and
    /// each would wait for the other's fsync.
    fn gather(&self, limit: Duration) {
        let missing = |queue: &mut Queue| queue.expected > 0;
        let waited = self.gathered.wait_timeout_while(lock(&self.queue), limit, missing);
        waited.unwrap_or_else(PoisonError::into_inner).0.expected = 0;
    }

    /// Writes one group. Panics are caught, because the store and the clock can be the user's code
    /// and the waiting callers must still be answered.
    fn commit(&self, drafts: Vec<Draft>) -> Answer {
        let count = drafts.len();
        let mut batch = Batch::new(drafts, self.clock.clone());
        catch_unwind(AssertUnwindSafe(|| self.store.append(&mut batch)))
            .unwrap_or_else(|_| Err(Error::outcome_unknown("the store or the clock panicked")))?;
        let appended = batch.into_appended();
        if appended.len() != count {
            return Err(Error::other(format_args!(
                "{} reported success without calling Batch::chain",
                self.store
            )));
        }
        Ok(appended)
    }

    fn extend_tree(&self, answer: &Answer) {
        if let Ok(appended) = answer
            && let Some(first) = appended.first()
        {
            let added = first.seq..first.seq + appended.len() as u64;
            // A failure is ignored. The entries are already stored, and the next proof brings the
            // cache up to date.
            let _ = catch_unwind(AssertUnwindSafe(|| Tree::keep_up(&self.store, added)));
        }
    }
}
