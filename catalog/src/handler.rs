use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::Notify;

use crate::failure::Failure;
use crate::spec::Spec;

/// Runs the entries whose specs name its key.
///
/// Like any future, `call` must not block. For work that does, or that computes for long, use
/// [`blocking_fn`](crate::CatalogBuilder::blocking_fn).
#[async_trait]
pub trait Handler: Send + Sync + 'static {
    /// Runs one call, whose `inputs` have passed the entry's schema.
    async fn call(&self, inputs: Value, call: Call) -> Result<Value, Failure>;
}

#[async_trait]
impl<H: Handler + ?Sized> Handler for Arc<H> {
    async fn call(&self, inputs: Value, call: Call) -> Result<Value, Failure> {
        (**self).call(inputs, call).await
    }
}

#[async_trait]
impl<H: Handler + ?Sized> Handler for Box<H> {
    async fn call(&self, inputs: Value, call: Call) -> Result<Value, Failure> {
        (**self).call(inputs, call).await
    }
}

/// A handler's view of the call that it is running. Clones are cheap.
#[derive(Clone)]
pub struct Call(Arc<State>);

struct State {
    spec: Arc<Spec>,
    caller: Option<Arc<str>>,
    tag: Option<u64>,
    // A flag and a `Notify` are cheaper to create than a `CancellationToken`, and every call
    // creates them.
    cancelled: AtomicBool,
    on_cancel: Notify,
}

impl Call {
    pub(crate) fn new(spec: Arc<Spec>, caller: Option<Arc<str>>, tag: Option<u64>) -> Self {
        let (cancelled, on_cancel) = (AtomicBool::new(false), Notify::new());
        Self(Arc::new(State { spec, caller, tag, cancelled, on_cancel }))
    }

    /// The spec of the entry that is being run. A handler that serves several entries can tell them
    /// apart by it.
    pub fn spec(&self) -> &Spec {
        &self.0.spec
    }

    /// The caller whose bearer token came with the call, if the call came over HTTP with a token.
    pub fn caller(&self) -> Option<&str> {
        self.0.caller.as_deref()
    }

    /// The number that was given to [`execute_tagged`](crate::Catalog::execute_tagged).
    pub fn tag(&self) -> Option<u64> {
        self.0.tag
    }

    /// Whether the call was cancelled or timed out, so that nobody waits for its result.
    ///
    /// A thread cannot be stopped from outside, so a blocking handler should check now and then.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::SeqCst)
    }

    /// Completes when the call is cancelled or times out.
    ///
    /// An async handler then has 100 ms to finish before its future is dropped. Longer clean-up
    /// belongs in a task that holds a clone of the `Call`.
    pub async fn cancelled(&self) {
        let notified = self.0.on_cancel.notified();
        if !self.is_cancelled() {
            notified.await;
        }
    }

    pub(crate) fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::SeqCst);
        self.0.on_cancel.notify_waiters();
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("name", &self.spec().name()).finish_non_exhaustive()
    }
}
