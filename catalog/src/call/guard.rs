//! The boundary around the host's handlers and interceptors. It catches their panics, and tracks
//! how deeply their calls into the catalog are nested.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::failure::Failure;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// How many handlers the running code is inside.
#[inline]
pub(super) fn depth() -> u32 {
    DEPTH.get()
}

/// Runs `code` for a call made at nesting level `depth`, and turns a panic into a failure.
#[inline]
pub(super) fn guarded<T>(depth: u32, code: impl FnOnce() -> T) -> Result<T, Failure> {
    let outside = DEPTH.replace(depth + 1);
    let outcome = catch_unwind(AssertUnwindSafe(code));
    DEPTH.set(outside);
    outcome.map_err(panicked)
}

#[cold]
fn panicked(panic: Box<dyn Any + Send>) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    Failure::handler_failed(format_args!("panicked: {}", text.unwrap_or("no message")))
}

pub(super) type Work<'a, T> = Pin<Box<dyn Future<Output = Result<T, Failure>> + Send + 'a>>;

/// A future whose every poll is [`guarded`].
pub(super) struct Guarded<'a, T> {
    work: Work<'a, T>,
    depth: u32,
}

impl<'a, T> Guarded<'a, T> {
    #[inline]
    pub(super) fn start(depth: u32, start: impl FnOnce() -> Work<'a, T>) -> Result<Self, Failure> {
        Ok(Self { work: guarded(depth, start)?, depth })
    }
}

impl<T> Future for Guarded<'_, T> {
    type Output = Result<T, Failure>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        guarded(self.depth, || self.work.as_mut().poll(context))?
    }
}
