//! Blocking calls to the server, each with a time limit, over connections that mend themselves.
//!
//! The driver's own blocking client has no time limits and panics inside an async runtime. So a
//! private thread runs the sockets, and callers wait for the driver's futures by parking.

use std::error::Error as _;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, Runtime};
use tokio::task::AbortHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::{AsyncMessage, Client, Config};

use super::failure::{Attempt, Failure, describe};
use super::tls::Tls;
use crate::error::{Error, Result};
use crate::mutex::lock;

const MAX_IDLE_CONNECTIONS: usize = 2;

pub(super) struct Server {
    config: Config,
    tls: Tls,
    timeout: Duration,
    idle: Mutex<Vec<Connection>>,
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Server {
    /// Connects once, with no second try, so that a wrong address or password is told at once.
    pub(super) fn connect(config: Config, tls: Tls, timeout: Duration) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("kumiki-audit-pg")
            .enable_all()
            .build()
            .map_err(Error::from_cause)?;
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
        let start = Instant::now();
        let (refusal, mode) = match (self.connect_with(self.tls.mode, limit)?, self.tls.fallback) {
            (Ok(connection), _) => return Ok(connection),
            (Err(error), Some(fallback)) if may_be_about_tls(&error) => (error, fallback),
            (Err(error), _) => return Err(error.into()),
        };
        self.connect_with(mode, limit.saturating_sub(start.elapsed()))?.map_err(|error| {
            let (first, second) = (describe(&refusal), describe(&error));
            let how = if mode == SslMode::Disable { "without" } else { "with" };
            let cause =
                if first == second { first } else { format!("{first}; {how} TLS: {second}") };
            match Failure::from(error) {
                Failure::Passing(last) => Failure::Passing(Error::other(cause).caused_by(last)),
                Failure::Final(last) => Failure::Final(Error::other(cause).caused_by(last)),
            }
        })
    }

    fn connect_with(
        &self,
        mode: SslMode,
        limit: Duration,
    ) -> Attempt<Result<Connection, tokio_postgres::Error>> {
        let (mut config, tls) = (self.config.clone(), self.tls.connector.clone());
        let connecting = self.handle.spawn(async move { config.ssl_mode(mode).connect(tls).await });
        let _abort = AbortOnDrop(connecting.abort_handle());
        let connected = block_on(connecting, limit)?.map_err(Error::from_cause)?;
        Ok(connected.map(|(client, mut socket)| {
            let warning = Arc::new(Mutex::new(None));
            let heard = Arc::clone(&warning);
            // A warning is noted here before the answer that follows it reaches the caller.
            let listening = self.handle.spawn(async move {
                while let Some(Ok(message)) = poll_fn(|cx| socket.poll_message(cx)).await {
                    if let AsyncMessage::Notice(notice) = message
                        && notice.parsed_severity() == Some(Severity::Warning)
                    {
                        *lock(&heard) = Some(notice.message().to_owned());
                    }
                }
            });
            let _socket = AbortOnDrop(listening.abort_handle());
            Connection { client, timeout: self.timeout, warning, _socket }
        }))
    }
}

/// Whether the handshake failed, or the server's rules turned the connection away.
fn may_be_about_tls(error: &tokio_postgres::Error) -> bool {
    let io_error = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
    error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
        || io_error.and_then(|io| io.get_ref()).is_some_and(|cause| cause.is::<rustls::Error>())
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
    /// The last warning that the server sent.
    warning: Arc<Mutex<Option<String>>>,
    _socket: AbortOnDrop,
}

impl Connection {
    pub(super) fn wait<T>(
        &self,
        request: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Attempt<T> {
        Ok(block_on(request, self.timeout)??)
    }

    /// Waits for a request that ends in `COMMIT`.
    ///
    /// If its wait for a synchronous standby is cancelled, the server reports success with only
    /// a warning, in the server's language. So after any warning the commit is still in doubt.
    pub(super) fn wait_for_commit<T>(
        &self,
        request: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Attempt<T> {
        lock(&self.warning).take();
        let value = self.wait(request)?;
        lock(&self.warning)
            .take()
            .map_or(Ok(value), |warning| Err(Failure::Passing(Error::other(warning))))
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
            None => {
                let cause = format!("timed out: no answer in {limit:.1?}");
                let cause = std::io::Error::new(std::io::ErrorKind::TimedOut, cause);
                return Err(Failure::Passing(Error::from_cause(cause)));
            }
        }
    }
}
