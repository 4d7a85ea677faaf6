//! Async work behind synchronous calls. No runtime is global: each belongs to one call or one
//! run, so that no thread outlives what the host has freed.

use std::ffi::c_void;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{panic, ptr, thread};

use serde::Serialize;
use tokio::runtime::{Builder, Runtime};

use crate::callbacks::STACK_BYTES;
use crate::result::{Error, Result};
use crate::text::{Lent, kumiki_text};

/// How far an event callback may fall behind before the agent's output waits for it.
const BACKLOG: usize = 1024;

/// Receives one event, as a JSON object with a `type`.
///
/// The callback runs on the thread that made the call, gets the events in order, and is never
/// called after that call returns. It may block, and may call the library. The work goes on
/// meanwhile, until 1,024 events are waiting.
pub type kumiki_event_callback =
    Option<extern "C" fn(user_data: *mut c_void, event: kumiki_text<'_>)>;

/// The events of one run or invocation. An event from any thread reaches the callback of the call
/// that is working on that run. Clones share the connection.
#[derive(Clone, Debug, Default)]
pub(crate) struct Events(Arc<Mutex<Option<SyncSender<String>>>>);

impl Events {
    pub(crate) fn emit(&self, event: &impl Serialize) {
        // The sender is cloned so that the lock is not held while a full backlog blocks the send.
        let sender = self.sender().clone();
        if let Some(sender) = sender
            && let Ok(json) = serde_json::to_string(event)
        {
            let _ = sender.send(json);
        }
    }

    /// Runs `work` on a thread of its own, while this thread passes the events to `callback`. The
    /// callback is thus outside any runtime, so it may block or call the library without delaying
    /// timeouts.
    pub(crate) fn relay<T: Send>(
        &self,
        callback: kumiki_event_callback,
        user_data: *mut c_void,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> Result<T> {
        let (sender, events) = sync_channel(BACKLOG);
        *self.sender() = callback.map(|_| sender);
        let connection = Connection(self);
        let work = move || {
            let _connection = connection;
            work()
        };
        thread::scope(|scope| {
            let thread = thread::Builder::new().name("kumiki-call".into()).stack_size(STACK_BYTES);
            let thread = thread.spawn_scoped(scope, work).map_err(Error::cannot_start)?;
            if let Some(callback) = callback {
                events.iter().for_each(|event| callback(user_data, Lent::new(event).text()));
            }
            thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        })
    }

    fn sender(&self) -> MutexGuard<'_, Option<SyncSender<String>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Dropping this ends the stream of events, even if the work panics.
struct Connection<'a>(&'a Events);

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        *self.0.sender() = None;
    }
}

/// A runtime that works only while a call waits for it.
pub(crate) fn new_runtime() -> Result<Runtime> {
    Builder::new_current_thread().enable_all().build().map_err(Error::cannot_start)
}

/// Waits for `work`, which has no events.
pub(crate) fn block_on<T: Send>(work: impl AsyncFnOnce() -> Result<T> + Send) -> Result<T> {
    block_on_with_events(None, ptr::null_mut(), async |_| work().await)
}

/// Waits for `work`, and [relays](Events::relay) what it emits.
pub(crate) fn block_on_with_events<T: Send>(
    callback: kumiki_event_callback,
    user_data: *mut c_void,
    work: impl AsyncFnOnce(Events) -> Result<T> + Send,
) -> Result<T> {
    let events = Events::default();
    events.relay(callback, user_data, || new_runtime()?.block_on(work(events.clone())))
}
