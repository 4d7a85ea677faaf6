//! Async work behind synchronous calls. No runtime is global: each belongs to one call or one
//! catalog, so that no thread outlives what the host has freed.

use std::cell::OnceCell;
use std::ffi::c_void;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::{io, panic, ptr, thread};

use serde::Serialize;
use tokio::runtime::{Builder, Runtime};

use crate::agent::kumiki_event_callback;
use crate::platform::block_sigpipe;
use crate::result::{Error, Result};
use crate::text::Lent;

/// How far an event callback may fall behind before the agent's output waits for it.
const BACKLOG: usize = 1024;
const STACK_BYTES: usize = 8 << 20;

thread_local! {
    /// On the threads of one call's runtime, the way to that call's event callback. A gate has
    /// one listener for all its runs, and this is how each run's events reach their own caller.
    static EVENTS: OnceCell<SyncSender<String>> = const { OnceCell::new() };
}

/// Sends an event to the callback of the call that this thread works for.
pub(crate) fn emit(event: &impl Serialize) {
    EVENTS.with(|events| {
        if let Some(events) = events.get()
            && let Ok(json) = serde_json::to_string(event)
        {
            let _ = events.send(json);
        }
    });
}

/// Waits for `work`, which has no events.
pub(crate) fn block_on<T: Send>(work: impl AsyncFnOnce() -> Result<T> + Send) -> Result<T> {
    block_on_with_events(None, ptr::null_mut(), work)
}

/// Runs `work` on a thread of its own, while this thread passes its events to `callback`. So the
/// callback is outside any runtime, and may block or call the library while timeouts still fire.
pub(crate) fn block_on_with_events<T: Send>(
    callback: kumiki_event_callback,
    user_data: *mut c_void,
    work: impl AsyncFnOnce() -> Result<T> + Send,
) -> Result<T> {
    let (sender, events) = sync_channel(BACKLOG);
    let sender = callback.map(|_| sender);
    let drive = move || {
        let connect = move || {
            let _ = sender.clone().map(|sender| EVENTS.with(|events| events.set(sender)));
        };
        connect();
        let runtime = Builder::new_current_thread().enable_all().on_thread_start(connect).build();
        runtime.map_err(cannot_start)?.block_on(work())
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().name("kumiki-call".into()).stack_size(STACK_BYTES);
        let thread = thread.spawn_scoped(scope, drive).map_err(cannot_start)?;
        if let Some(callback) = callback {
            // This ends when the threads do, since their storage holds the senders.
            events.iter().for_each(|event| callback(user_data, Lent::new(event).text()));
        }
        thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

/// A runtime that goes on between calls, for a catalog and its servers. Its workers only move
/// messages: each handler has a thread of its own.
pub(crate) fn background() -> Result<Runtime> {
    Builder::new_multi_thread()
        .worker_threads(2)
        .thread_name("kumiki-catalog")
        .on_thread_start(block_sigpipe)
        .enable_all()
        .build()
        .map_err(cannot_start)
}

fn cannot_start(cause: io::Error) -> Error {
    Error::failed(format_args!("cannot start the library's threads: {cause}"))
}
