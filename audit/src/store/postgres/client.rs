//! Blocking calls to the server, each with a time limit, over connections that mend themselves.
//!
//! The driver's own blocking client has no time limits and panics inside an async runtime. So a
//! private thread runs the sockets, and callers wait for the driver's futures by parking.

use std::error::Error as _;
use std::fmt::Write;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, Runtime};
use tokio::task::AbortHandle;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::{Error, Result};
use crate::mutex::lock;

const MAX_IDLE_CONNECTIONS: usize = 2;

/// Why one attempt failed.
pub(super) enum Failure {
    /// The connection is gone or the server is not ready. Another attempt may succeed.
    Passing(String),

    Final(Error),
}

pub(super) type Attempt<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        // Connection trouble, a rolled-back transaction, or a server that is stopping or starting.
        const PASSING: [&str; 6] = ["08", "40", "57P01", "57P02", "57P03", "25P03"];
        match error.code() {
            Some(code) if !PASSING.iter().any(|class| code.code().starts_with(class)) => {
                Self::Final(Error::other(describe(&error)))
            }
            _ => Self::Passing(describe(&error)),
        }
    }
}

impl Failure {
    pub(super) fn into_error(self) -> Error {
        match self {
            Self::Passing(cause) => Error::other(cause),
            Self::Final(error) => error,
        }
    }
}

/// The error with its causes. A server's detail is left out, since it can quote rows.
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    if let Some(error) = error.as_db_error() {
        return error.message().to_owned();
    }
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        let _ = write!(text, ": {cause}");
    }
    text
}

pub(super) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
    timeout: Duration,
    idle: Mutex<Vec<Connection>>,
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Server {
    /// Connects once, with no second try, so that a wrong address or password is told at once.
    pub(super) fn connect(
        config: Config,
        tls: MakeRustlsConnect,
        timeout: Duration,
    ) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("kumiki-audit-pg")
            .enable_all()
            .build()
            .map_err(Error::other)?;
        let handle = runtime.handle().clone();
        let server =
            Self { config, tls, timeout, idle: Mutex::default(), handle, runtime: Some(runtime) };
        let first = server.open(timeout).map_err(Failure::into_error)?;
        lock(&server.idle).push(first);
        Ok(server)
    }

    /// Runs `attempt`, and again on a new connection for as long as the time limit allows.
    pub(super) fn run<T>(&self, mut attempt: impl FnMut(&Connection) -> Attempt<T>) -> Attempt<T> {
        let mut first_failure: Option<Instant> = None;
        let mut pause = Duration::ZERO;
        loop {
            let left =
                first_failure.map_or(self.timeout, |at| self.timeout.saturating_sub(at.elapsed()));
            let idle = lock(&self.idle).pop();
            // After any failure the connection is dropped, and with it an open transaction.
            let result = idle.map_or_else(|| self.open(left), Ok).and_then(|connection| {
                let value = attempt(&connection)?;
                let mut idle = lock(&self.idle);
                if idle.len() < MAX_IDLE_CONNECTIONS {
                    idle.push(connection);
                }
                Ok(value)
            });
            let failing_for = first_failure.get_or_insert_with(Instant::now).elapsed();
            match result {
                Err(Failure::Passing(_)) if failing_for + 2 * pause < self.timeout => {}
                result => return result,
            }
            thread::sleep(pause);
            pause = (pause * 2).clamp(Duration::from_millis(10), Duration::from_millis(250));
        }
    }

    fn open(&self, limit: Duration) -> Attempt<Connection> {
        let (config, tls) = (self.config.clone(), self.tls.clone());
        let connecting = self.handle.spawn(async move { config.connect(tls).await });
        let _abort = AbortOnDrop(connecting.abort_handle());
        let (client, socket) = block_on(connecting, limit)?.map_err(Error::other)??;
        let socket = AbortOnDrop(self.handle.spawn(socket).abort_handle());
        Ok(Connection { client, timeout: self.timeout, _socket: socket })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // The ordinary shutdown waits, which panics inside the caller's own runtime.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

pub(super) struct Connection {
    pub(super) client: Client,
    pub(super) timeout: Duration,
    _socket: AbortOnDrop,
}

impl Connection {
    pub(super) fn wait<T>(
        &self,
        request: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Attempt<T> {
        Ok(block_on(request, self.timeout)??)
    }
}

struct AbortOnDrop(AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn block_on<T>(future: impl Future<Output = T>, limit: Duration) -> Attempt<T> {
    let (start, waker) = (Instant::now(), Waker::from(Arc::new(Unpark(thread::current()))));
    // A caller inside a Tokio task may have used up its budget, which parking never refills.
    let mut future = pin!(tokio::task::unconstrained(future));
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Ok(value);
        }
        match limit.checked_sub(start.elapsed()) {
            Some(left) => thread::park_timeout(left),
            None => return Err(Failure::Passing(format!("timed out: no answer in {limit:.1?}"))),
        }
    }
}
