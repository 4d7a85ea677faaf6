//! What handlers, interceptors and checks share: their user data, their threads and their answers.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{io, process, thread};

use tokio::sync::oneshot;

use crate::boundary::entry;
use crate::result::{Error, Result, kumiki_result};

/// A timeout that never passes.
pub const KUMIKI_FOREVER: u64 = u64::MAX;

/// The usual stack size of a main thread, so that the host's code has as much stack as it expects.
pub(crate) const STACK_BYTES: usize = 8 << 20;

/// Frees the user data of a handler, an interceptor or a check. It may be called on any thread.
pub type kumiki_free_callback = Option<extern "C" fn(user_data: *mut c_void)>;

/// Waits until no handler, interceptor or check is running anywhere in the process, and until the
/// free functions that follow them have returned. If one is still running after `timeout_ms`,
/// which may be `KUMIKI_FOREVER`, the result is `KUMIKI_RESULT_TIMEOUT`.
///
/// Free your handles and then call this before you exit, or before you shut down the interpreter
/// that your callbacks need, because a callback can outlive its time limit and every handle. Inside
/// such a callback the result is `KUMIKI_RESULT_REFUSED`, because the callback would wait for
/// itself.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_wait_for_callbacks(timeout_ms: u64) -> kumiki_result {
    entry(|| {
        if IS_CALLBACK_THREAD.get() {
            return Err(Error::new(kumiki_result::Refused, "a callback cannot wait for itself"));
        }
        let limit = Duration::from_millis(timeout_ms);
        let waited = ONE_ENDED.wait_timeout_while(census(), limit, |census| census.running > 0);
        match waited.unwrap_or_else(PoisonError::into_inner).0.running {
            0 => Ok(()),
            running => Err(Error::new(
                kumiki_result::Timeout,
                format_args!("the time limit passed with {running} of the callbacks still running"),
            )),
        }
    })
}

struct Census {
    process: u32,
    running: usize,
}

static CENSUS: Mutex<Census> = Mutex::new(Census { process: 0, running: 0 });
static ONE_ENDED: Condvar = Condvar::new();

thread_local! {
    static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) };
}

fn census() -> MutexGuard<'static, Census> {
    let mut census = CENSUS.lock().unwrap_or_else(PoisonError::into_inner);
    // The count is reset in a forked child, because the child inherits none of the threads that
    // would lower it.
    let process = process::id();
    if census.process != process {
        *census = Census { process, running: 0 };
    }
    census
}

/// One callback that [`kumiki_wait_for_callbacks`] waits for, until this is dropped.
pub(crate) struct Running(());

impl Running {
    pub(crate) fn new() -> Self {
        census().running += 1;
        Self(())
    }

    /// Runs `callback` on a thread that exists only for it. The callback counts as running until
    /// all that it owns has been dropped, because dropping that can run the host's free function.
    pub(crate) fn run<T>(self, callback: impl FnOnce() -> T) -> T {
        IS_CALLBACK_THREAD.set(true);
        callback()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut census = census();
        census.running = census.running.saturating_sub(1);
        ONE_ENDED.notify_all();
    }
}

/// Runs `callback` on a new thread. Tokio's blocking pool is not used, because a runtime waits for
/// that pool when it shuts down, and a callback that hangs would then hold up a call past its time
/// limit.
pub(crate) async fn on_own_thread<T: Send + 'static>(
    callback: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let ((sender, answer), running) = (oneshot::channel(), Running::new());
    let thread = thread::Builder::new().name("kumiki-callback".into()).stack_size(STACK_BYTES);
    thread.spawn(move || drop(sender.send(running.run(callback))))?;
    answer.await.map_err(|_| io::Error::other("the callback's thread ended without an answer"))
}

/// A host's pointer, which the library only hands back.
#[derive(Debug)]
pub(crate) struct UserData {
    pub(crate) pointer: *mut c_void,
    pub(crate) free: kumiki_free_callback,
}

// SAFETY: the pointer is never read here, and the header requires that the host's callback and
// free function can be called on any thread.
unsafe impl Send for UserData {}
// SAFETY: as for `Send`.
unsafe impl Sync for UserData {}

impl Drop for UserData {
    fn drop(&mut self) {
        self.free.inspect(|free| free(self.pointer));
    }
}

/// Where a callback leaves its answer. Callbacks have no return value, so that a callback which
/// ends in an exception cannot seem to have agreed.
#[derive(Debug)]
pub(crate) struct AnswerSlot<T> {
    answer: OnceLock<T>,
    /// Why an answer was unusable. This is reported if the callback gives no other answer.
    mistake: Mutex<Option<String>>,
}

impl<T> AnswerSlot<T> {
    pub(crate) fn new() -> Self {
        Self { answer: OnceLock::new(), mistake: Mutex::default() }
    }

    /// Keeps the first answer that can be read. `name` is the argument that holds this slot.
    pub(crate) fn fill(&self, name: &str, read: impl FnOnce() -> Result<T>) -> Result<()> {
        let answer = read().inspect_err(|error| {
            *self.mistake.lock().unwrap_or_else(PoisonError::into_inner) =
                Some(error.message.clone());
        })?;
        self.answer.set(answer).map_err(|_| {
            Error::new(
                kumiki_result::AlreadyUsed,
                format_args!("`{name}` has already been answered"),
            )
        })
    }

    /// The answer, or a sentence on why `who` gave none.
    pub(crate) fn take(self, who: &str) -> Result<T, String> {
        let mistake = self.mistake.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.answer.into_inner().ok_or_else(|| match mistake {
            Some(mistake) => format!("the {who}'s answer was unusable: {mistake}"),
            None => format!("the {who} returned without an answer"),
        })
    }
}
