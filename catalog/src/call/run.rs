//! Running a handler within the limits.

use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Poll;
use std::time::Duration;

use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, SemaphorePermit, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::guard::{self, Guarded, Work, guarded};
use crate::failure::{Code, Failure, Payload};
use crate::gateway::{Client, Forwarded, Gateway};
use crate::handler::{Call, Handler};
use crate::json::{self, Excess, Raw};
use crate::spec::Spec;

/// How long an async handler has to wind down once told to stop.
const GRACE: Duration = Duration::from_millis(100);
/// Calls from handlers that are nested deeper than this are assumed to be an endless recursion.
const MAX_NESTING: u32 = 16;
/// The stack size of a handler's thread. It matches the usual size of a main thread, so that a
/// handler behaves as it would there.
const STACK_BYTES: usize = 8 << 20;
/// A handler may have at least this many stuck threads before its calls are refused. Without this
/// floor, a low `max_in_flight` would let a few hung calls shut the handler off.
const MIN_ABANDONED: usize = 64;
/// The size limit for a result that goes to an MCP client. Such a client gets a large result in
/// pages, so the limit only bounds the memory that holds it.
const MAX_PAGED_BYTES: usize = 64 << 20;

type Outcome = Result<Value, Failure>;

#[derive(Debug)]
pub(crate) struct Limits {
    pub(crate) timeout: Duration,
    pub(crate) max_input_bytes: usize,
    pub(crate) max_result_bytes: usize,
    pub(crate) max_in_flight: usize,
    pub(crate) isolate: bool,
}

/// The facts about a call that depend on who makes it.
#[derive(Clone, Copy)]
pub(crate) struct Caller<'a> {
    pub(crate) cancel: Option<&'a CancellationToken>,
    /// Present for a call that came over the wire.
    pub(crate) client: Option<&'a Arc<dyn Client>>,
    /// How many handlers this call was made from inside.
    pub(crate) depth: u32,
    /// The host's own number for the call, if it gave one.
    pub(crate) tag: Option<u64>,
}

impl<'a> Caller<'a> {
    #[inline]
    pub(crate) fn new(
        cancel: Option<&'a CancellationToken>,
        client: Option<&'a Arc<dyn Client>>,
        tag: Option<u64>,
    ) -> Self {
        Self { cancel, client, depth: guard::depth(), tag }
    }

    #[inline]
    pub(super) fn name(self) -> Option<&'a Arc<str>> {
        self.client?.caller()
    }

    /// Waits for `work`, unless the caller gives up first.
    pub(crate) async fn until_cancelled<T>(
        self,
        work: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        tokio::select! {
            biased;
            () = given_up(self) => Err(cancelled()),
            done = work => Ok(done),
        }
    }

    #[inline]
    fn max_result_bytes(self, limits: &Limits) -> usize {
        match self.client {
            Some(_) => limits.max_result_bytes.max(MAX_PAGED_BYTES),
            None => limits.max_result_bytes,
        }
    }
}

pub(crate) enum Body {
    Async(Box<dyn Handler>),
    Blocking(Box<dyn Fn(Value, Call) -> Outcome + Send + Sync>),
    /// A mounted server. It has its own slots, so that a slow server delays no other handler.
    Forwarded(Arc<dyn Gateway>, Places),
}

impl Body {
    pub(crate) fn of_handler(handler: impl Handler) -> Self {
        Self::Async(Box::new(handler))
    }

    pub(crate) fn of_fn<F, Fut>(function: F) -> Self
    where
        F: Fn(Value, Call) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Outcome> + Send + 'static,
    {
        struct Closure<F>(F);

        #[async_trait::async_trait]
        impl<F, Fut> Handler for Closure<F>
        where
            F: Fn(Value, Call) -> Fut + Send + Sync + 'static,
            Fut: Future<Output = Outcome> + Send + 'static,
        {
            async fn call(&self, inputs: Value, call: Call) -> Outcome {
                (self.0)(inputs, call).await
            }
        }

        Self::of_handler(Closure(function))
    }
}

pub(crate) struct Registered {
    body: Body,
    pub(crate) schema: Option<fn() -> Value>,
    pub(crate) timeout: Option<Duration>,
    /// Threads still running this handler for callers that have left.
    abandoned: AtomicUsize,
}

impl Registered {
    pub(crate) fn new(body: Body, schema: Option<fn() -> Value>) -> Self {
        Self { body, schema, timeout: None, abandoned: AtomicUsize::new(0) }
    }

    #[inline]
    pub(super) fn gateway(&self) -> Option<&dyn Gateway> {
        match &self.body {
            Body::Forwarded(gateway, _) => Some(&**gateway),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn own_places(&self) -> Option<&Places> {
        match &self.body {
            Body::Forwarded(_, places) => Some(places),
            _ => None,
        }
    }

    /// Runs a handler of this process.
    pub(super) async fn run(
        self: &Arc<Self>,
        spec: &Arc<Spec>,
        inputs: Value,
        limits: &Limits,
        caller: Caller<'_>,
    ) -> Outcome {
        let call = Call::new(spec.clone(), caller.name().cloned(), caller.tag);
        let limit = self.timeout.unwrap_or(limits.timeout);
        let mut result = match &self.body {
            Body::Async(body) if !limits.isolate && caller.client.is_none() => {
                // `Box<dyn Handler>` implements `Handler` too. Calling through that implementation
                // would box the future twice, so this calls the inner handler.
                let body = body.as_ref();
                let mut work = Guarded::start(caller.depth, || body.call(inputs, call.clone()))?;
                // The handler is polled once before a timer is set. Most handlers answer at once,
                // and a timer would cost more than the rest of the call.
                match poll_fn(|context| Poll::Ready(Pin::new(&mut work).poll(context))).await {
                    Poll::Ready(outcome) => outcome?,
                    Poll::Pending => Box::pin(supervise(work, &call, limit, GRACE, caller)).await?,
                }
            }
            _ => {
                let work = on_thread(self.clone(), inputs, call.clone(), caller.depth);
                // This waits twice as long as the thread's own grace period, so that the handler's
                // clean-up ends before the caller is answered.
                Box::pin(supervise(work, &call, limit, GRACE * 2, caller)).await?
            }
        };
        json::enforce(&mut result, caller.max_result_bytes(limits)).map_err(too_much)?;
        Ok(result)
    }

    /// Sends the call to a mounted server. The gateway enforces the time limit, because only it
    /// sees the progress notifications that extend the limit.
    pub(super) async fn forward(
        &self,
        gateway: &dyn Gateway,
        spec: &Spec,
        inputs: Raw,
        limits: &Limits,
        caller: Caller<'_>,
    ) -> Result<Raw, Failure> {
        let (timeout, default_timeout) = (self.timeout, limits.timeout);
        let call = Forwarded { spec, inputs, timeout, default_timeout, client: caller.client };
        let result = caller.until_cancelled(gateway.forward(call)).await??;
        let (actual, limit) = (result.get().len(), caller.max_result_bytes(limits));
        if actual > limit {
            let failure = too_much(Excess::Bytes { actual, limit });
            return Err(failure.with_payload(Payload::Result(result.into())));
        }
        Ok(result)
    }
}

#[cold]
fn too_much(excess: Excess) -> Failure {
    Failure::handler_failed(format_args!("the call ran, but its result is {excess}"))
}

/// The slots for calls in flight. A running call holds one [`Place`].
pub(crate) struct Places {
    free: Semaphore,
    most: usize,
}

/// One slot. A nested call shares the slot of the call that made it and holds no permit, because
/// waiting for a second slot could deadlock.
pub(super) struct Place<'a> {
    _permit: Option<SemaphorePermit<'a>>,
}

impl Places {
    pub(crate) fn new(most: usize) -> Self {
        Self { free: Semaphore::new(most.min(Semaphore::MAX_PERMITS)), most }
    }

    /// Returns a slot if the call can start now, or `None` if the call must wait in `admit`.
    #[inline]
    pub(super) fn try_admit(
        &self,
        handler: &Registered,
        caller: Caller<'_>,
    ) -> Result<Option<Place<'_>>, Failure> {
        if caller.cancel.is_some_and(|token| token.is_cancelled()) {
            return Err(cancelled());
        }
        // A hung thread gives up its slot, so that other handlers can go on. This check bounds the
        // number of such threads.
        let abandoned = handler.abandoned.load(Relaxed);
        if abandoned >= self.most.max(MIN_ABANDONED) {
            return Err(Failure::handler_failed(format_args!(
                "the call did not run: its handler is still stuck in {abandoned} earlier calls"
            )));
        }
        match caller.depth {
            0 if caller.client.is_some() => Ok(None),
            0 => Ok(self.free.try_acquire().ok().map(|permit| Place { _permit: Some(permit) })),
            1..MAX_NESTING => Ok(Some(Place { _permit: None })),
            _ => Err(Failure::handler_failed(format_args!(
                "calls are nested more than {MAX_NESTING} deep"
            ))),
        }
    }

    /// Waits for a free slot, and then for the client to read its pending replies. The second wait
    /// stops results from piling up for a client that does not read.
    pub(super) async fn admit(
        &self,
        wait: Duration,
        caller: Caller<'_>,
    ) -> Result<Place<'_>, Failure> {
        let admitted = async {
            let permit = self.free.acquire().await;
            if let Some(client) = caller.client {
                client.ready().await;
            }
            Place { _permit: permit.ok() }
        };
        caller.until_cancelled(timeout(wait, admitted)).await?.map_err(|_| {
            let most = self.most;
            Failure::new(
                Code::Timeout,
                format!(
                    "the call did not run: it waited {wait:?} behind the {most} calls in flight"
                ),
            )
        })
    }
}

/// Waits for `work`. If the call times out, is cancelled or is dropped first, the handler is told
/// through `call`.
async fn supervise(
    mut work: impl Future<Output = Outcome> + Unpin,
    call: &Call,
    limit: Duration,
    grace: Duration,
    caller: Caller<'_>,
) -> Outcome {
    let mut stop = CancelOnDrop(Some(call));
    let failure = tokio::select! {
        biased;
        outcome = &mut work => {
            stop.0 = None;
            return outcome;
        }
        () = given_up(caller) => cancelled(),
        () = sleep(limit) => Failure::new(Code::Timeout, format_args!(
            "the handler did not finish within {limit:?}, and may have done part of its work"
        )),
    };
    drop(stop);
    // The handler gets the grace period to clean up. Any answer that it gives now is discarded.
    let _ = timeout(grace, &mut work).await;
    // Dropping the future runs the handler's destructors, which can panic too.
    let _ = guarded(caller.depth, || drop(work));
    Err(failure)
}

struct CancelOnDrop<'a>(Option<&'a Call>);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.0.inspect(|call| call.cancel());
    }
}

/// Runs the handler on a new thread. Tokio's blocking pool is not used, because a runtime waits for
/// that pool when it shuts down, and one hung handler would keep the program from ending.
fn on_thread(
    handler: Arc<Registered>,
    inputs: Value,
    call: Call,
    depth: u32,
) -> Work<'static, Value> {
    let (sender, receiver) = oneshot::channel();
    let runtime = Handle::current();
    let waiting = Waiting { receiver, handler: handler.clone(), answered: false };
    let thread = std::thread::Builder::new().name("catalog-handler".into()).stack_size(STACK_BYTES);
    let started = thread.spawn(move || {
        let _context = runtime.enter();
        let outcome = guarded(depth, || match &handler.body {
            Body::Blocking(function) => function(inputs, call),
            Body::Async(body) => runtime.block_on(async {
                tokio::select! {
                    outcome = body.call(inputs, call.clone()) => outcome,
                    () = async { call.cancelled().await; sleep(GRACE).await } => Err(cancelled()),
                }
            }),
            Body::Forwarded(..) => unreachable!("a mounted server's calls go through `forward`"),
        });
        if sender.send(outcome.flatten()).is_err() {
            handler.abandoned.fetch_sub(1, Relaxed);
        }
    });
    Box::pin(waiting.outcome(started.map(drop)))
}

/// The caller's end of a handler's thread. Dropping it before the answer arrives counts the thread
/// as abandoned.
struct Waiting {
    receiver: oneshot::Receiver<Outcome>,
    handler: Arc<Registered>,
    answered: bool,
}

impl Waiting {
    async fn outcome(mut self, started: std::io::Result<()>) -> Outcome {
        let outcome = (&mut self.receiver).await;
        self.answered = true;
        started.map_err(|error| {
            Failure::handler_failed(format_args!("cannot start a thread: {error}"))
        })?;
        outcome
            .map_err(|_| Failure::handler_failed("the handler's thread ended without an answer"))?
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if !self.answered {
            // The count is raised before the channel is closed, so that the thread cannot lower it
            // first.
            self.handler.abandoned.fetch_add(1, Relaxed);
            self.receiver.close();
            if self.receiver.try_recv().is_ok() {
                self.handler.abandoned.fetch_sub(1, Relaxed);
            }
        }
    }
}

async fn given_up(caller: Caller<'_>) {
    match caller.cancel {
        Some(token) => token.cancelled().await,
        None => pending().await,
    }
}

#[cold]
fn cancelled() -> Failure {
    Failure::new(Code::Cancelled, "the caller cancelled the call")
}
