//! Work that runs in the background, and the messages that pass between it and Python.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};

use kumiki::agent_connector::KillSwitch as Switch;
use kumiki::catalog::CancellationToken;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use crate::agent::KillSwitch;
use crate::error::{Error, Result};
use crate::fork::ProcessLocal;
use crate::json;

/// The runtime's threads get as much stack as a main thread usually has, because the gate's futures
/// are large in an unoptimised build.
const STACK_BYTES: usize = 8 << 20;

/// The port's number, the kind of message, the number of a question, and JSON text.
type Message = (u64, &'static str, u64, String);

/// The runtime of one process, and the queue of all its ports' messages.
#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Engine(ProcessLocal<Queue>);

struct Queue {
    runtime: Handle,
    sender: mpsc::Sender<Option<Message>>,
    receiver: Mutex<mpsc::Receiver<Option<Message>>>,
}

#[pymethods]
impl Engine {
    #[new]
    fn new() -> Result<Self> {
        let runtime = Builder::new_multi_thread()
            .thread_name("kumiki")
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()
            .map_err(|cause| {
                Error::failed(format_args!("cannot start threads: {cause}")).caused_by(&cause)
            })?;
        // The runtime is leaked, because dropping it would wait for its blocking tasks and so delay
        // the interpreter's exit.
        let runtime = Box::leak(Box::new(runtime)).handle().clone();
        let (sender, receiver) = mpsc::channel();
        let queue = Queue { runtime, sender, receiver: Mutex::new(receiver) };
        Ok(Self(ProcessLocal::new("engine", queue)))
    }

    fn port(&self, number: u64) -> Result<Port> {
        let Queue { runtime, sender, .. } = self.0.get()?;
        let link = Link(Arc::new(Shared {
            number,
            runtime: runtime.clone(),
            sender: sender.clone(),
            is_started: AtomicBool::new(false),
            cancel: CancellationToken::new(),
            reason: OnceLock::new(),
            last_question: AtomicU64::new(0),
            questions: Mutex::default(),
        }));
        Ok(Port(ProcessLocal::new("operation", link)))
    }

    /// Waits for the next message, which is `None` after `close`.
    fn receive(&self, py: Python<'_>) -> Result<Option<Message>> {
        let queue = self.0.get()?;
        Ok(py.detach(|| lock(&queue.receiver).recv().ok().flatten()))
    }

    fn close(&self) -> Result<()> {
        let _ = self.0.get()?.sender.send(None);
        Ok(())
    }
}

/// Python's end of one piece of background work.
#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Port(ProcessLocal<Link>);

#[pymethods]
impl Port {
    /// Whether the work was started. If it was, a last message is sure to come.
    fn is_started(&self) -> Result<bool> {
        Ok(self.0.get()?.0.is_started.load(Ordering::SeqCst))
    }

    fn cancel(&self, reason: String) -> Result<()> {
        let shared = &self.0.get()?.0;
        let _ = shared.reason.set(reason);
        shared.cancel.cancel();
        Ok(())
    }

    fn answer(&self, question: u64, json: String) -> Result<()> {
        if let Some(asker) = lock(&self.0.get()?.0.questions).remove(&question) {
            let _ = asker.send(json);
        }
        Ok(())
    }
}

impl Port {
    pub(crate) fn link(&self) -> Result<Link> {
        self.0.get().cloned()
    }

    /// Starts the work. Its result, its error or its panic is the port's last message.
    pub(crate) fn start(
        &self,
        work: impl Future<Output = Result<String>> + Send + 'static,
    ) -> Result<()> {
        let link = self.link()?;
        link.0.is_started.store(true, Ordering::SeqCst);
        let runtime = link.0.runtime.clone();
        let work = runtime.spawn(Box::pin(work));
        runtime.spawn(async move {
            match work.await.map_err(Error::failed).flatten() {
                Ok(json) => link.send("done", 0, json),
                Err(error) => link.send("failed", 0, json!(error).to_string()),
            }
        });
        Ok(())
    }
}

/// The work's end of a port.
#[derive(Clone)]
pub(crate) struct Link(Arc<Shared>);

struct Shared {
    number: u64,
    runtime: Handle,
    sender: mpsc::Sender<Option<Message>>,
    is_started: AtomicBool,
    cancel: CancellationToken,
    reason: OnceLock<String>,
    last_question: AtomicU64,
    questions: Mutex<HashMap<u64, oneshot::Sender<String>>>,
}

impl Link {
    fn send(&self, kind: &'static str, question: u64, json: String) {
        let _ = self.0.sender.send(Some((self.0.number, kind, question, json)));
    }

    /// Tells Python of something that has happened.
    pub(crate) fn emit(&self, event: Value) {
        self.send("event", 0, event.to_string());
    }

    /// Tells Python that a service is up. The work then goes on until it is cancelled.
    pub(crate) fn ready(&self, details: Value) {
        self.send("ready", 0, details.to_string());
    }

    /// Asks a Python function to answer `question`. Dropping the future withdraws the question.
    pub(crate) async fn ask<T: DeserializeOwned>(&self, question: Value) -> Result<T> {
        let number = self.0.last_question.fetch_add(1, Ordering::Relaxed) + 1;
        let (sender, answer) = oneshot::channel();
        lock(&self.0.questions).insert(number, sender);
        let _open = OpenQuestion { link: self, number };
        self.send("question", number, question.to_string());
        json::read(&answer.await.map_err(Error::failed)?)
    }

    pub(crate) fn number(&self) -> u64 {
        self.0.number
    }

    pub(crate) fn token(&self) -> &CancellationToken {
        &self.0.cancel
    }

    /// Waits for `work`, and drops it if Python cancels first.
    pub(crate) async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let done = self.0.cancel.run_until_cancelled(work).await;
        done.ok_or_else(|| Error::failed(self.reason()))
    }

    /// A kill switch for this work alone. It is pulled when the user's switch is pulled, or when
    /// this port is cancelled.
    ///
    /// The task that is spawned here does not leak, because the Python layer cancels every port
    /// once its work has ended.
    pub(crate) fn kill_switch(&self, users: Option<&KillSwitch>) -> Result<Switch> {
        let users = users.map(KillSwitch::get).transpose()?.cloned();
        let (switch, canceller) = users.unwrap_or_default().cancellable();
        let link = self.clone();
        self.0.runtime.spawn(async move {
            link.0.cancel.cancelled().await;
            canceller.cancel(link.reason().to_string());
        });
        Ok(switch)
    }

    fn reason(&self) -> impl Display {
        self.0.reason.get().cloned().unwrap_or_default()
    }
}

struct OpenQuestion<'a> {
    link: &'a Link,
    number: u64,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if lock(&self.link.0.questions).remove(&self.number).is_some() {
            self.link.send("withdrawn", self.number, String::new());
        }
    }
}

/// Runs `work` on a thread that is allowed to block.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::failed)?
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
