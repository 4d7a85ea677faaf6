//! Serving a catalog on stdio or HTTP.

mod access;
mod announce;
mod body;
mod http;
mod outbox;
mod paused;
mod peer;
mod request;
mod session;
mod stdio;

use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use self::access::Access;
use super::tools::Tools;
use crate::catalog::Catalog;
use crate::error::{Error, Result};

/// A running MCP server. Dropping it stops it.
#[derive(Debug)]
#[must_use = "dropping the server stops it"]
pub struct Server {
    address: Option<SocketAddr>,
    stop: DropGuard,
    task: Option<JoinHandle<()>>,
}

impl Server {
    /// Serves one client on standard input and output, until the input ends. Nothing else in the
    /// process may use either of them.
    ///
    /// # Errors
    ///
    /// The threads that read and write cannot be started.
    pub async fn stdio(catalog: &Catalog) -> Result<Self> {
        Self::stdio_with(Tools::new(catalog)).await
    }

    /// [`stdio`](Self::stdio) with settings of your own.
    ///
    /// # Errors
    ///
    /// As for `stdio`.
    pub async fn stdio_with(tools: Tools) -> Result<Self> {
        let tools = for_one_server(tools);
        let serving =
            stdio::start(&tools).await.map_err(|error| Error::new("serve MCP on stdio", error))?;
        Ok(Self::spawn(tools, None, serving))
    }

    /// Prepares to serve streamable HTTP.
    pub fn http(catalog: &Catalog) -> HttpBuilder {
        Self::http_with(Tools::new(catalog))
    }

    /// [`http`](Self::http) with settings of your own.
    pub fn http_with(tools: Tools) -> HttpBuilder {
        let address = (Ipv4Addr::LOCALHOST, 0).into();
        HttpBuilder { tools: for_one_server(tools), address, access: Access::loopback() }
    }

    /// The address that was bound, if this is an HTTP server.
    pub fn address(&self) -> Option<SocketAddr> {
        self.address
    }

    /// The URL to give clients, if this is an HTTP server.
    pub fn url(&self) -> Option<String> {
        self.address.map(|address| format!("http://{address}/mcp"))
    }

    /// Waits until the server ends by itself, as a stdio server does when its client leaves.
    /// It is safe to drop this future and call it again.
    ///
    /// # Errors
    ///
    /// The server's task panicked.
    pub async fn wait(&mut self) -> Result<()> {
        let Some(task) = &mut self.task else { return Ok(()) };
        let outcome = task.await;
        self.task = None;
        outcome.map_err(|error| Error::new("serve MCP", error))
    }

    /// Stops listening, cancels the calls in flight, and waits until interceptors have heard.
    ///
    /// # Errors
    ///
    /// As for [`wait`](Self::wait).
    pub async fn stop(mut self) -> Result<()> {
        self.stop.token().cancel();
        self.wait().await
    }

    fn spawn(
        tools: Tools,
        address: Option<SocketAddr>,
        serve: impl Future<Output = ()> + Send + 'static,
    ) -> Self {
        let stop = tools.stopping.clone().drop_guard();
        let task = tokio::spawn(async move {
            tools.stopping.run_until_cancelled(serve).await;
            tools.stopping.cancel();
            tools.calls.close();
            tools.calls.wait().await;
        });
        Self { address, stop, task: Some(task) }
    }
}

/// Lets one server stop without stopping another that was given a clone of the same tools.
fn for_one_server(mut tools: Tools) -> Tools {
    (tools.stopping, tools.calls) = (CancellationToken::new(), TaskTracker::new());
    tools
}

/// Settings of a streamable HTTP server. Made by [`Server::http`].
///
/// The server has no TLS, and without a [`bearer_token`](Self::bearer_token) whoever can connect can
/// call. It refuses requests whose `Host` or `Origin` is not allowed, so that a web page cannot
/// reach it by DNS rebinding.
#[derive(Debug)]
#[must_use]
pub struct HttpBuilder {
    tools: Tools,
    address: SocketAddr,
    access: Access,
}

impl HttpBuilder {
    /// Where to listen. Default: `127.0.0.1`, on a port that the system chooses.
    pub fn address(mut self, address: SocketAddr) -> Self {
        self.address = address;
        self
    }

    /// Also accepts this `Host`, as `name` or `name:port`.
    /// Default: the loopback names, and the address listened on.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.access.hosts.push(host.into());
        self
    }

    /// Also accepts this `Origin`, such as `https://app.example.com:443`; the port may be `*`.
    /// Default: loopback origins, and requests that have none.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.access.origins.push(origin.into());
        self
    }

    /// Lets in whoever sends `token` as a bearer token, and from then on nobody without one.
    /// Interceptors and handlers are told that their calls come from `caller`. Tokens are compared
    /// in constant time. Default: no token is needed.
    pub fn bearer_token(mut self, caller: impl AsRef<str>, token: impl AsRef<str>) -> Self {
        self.access.add_token(caller.as_ref(), token.as_ref());
        self
    }

    /// Binds the address and starts serving.
    ///
    /// # Errors
    ///
    /// The address cannot be bound, or a token is empty or belongs to two callers.
    pub async fn start(mut self) -> Result<Server> {
        if let Some(mistake) = self.access.mistake.take() {
            return Err(Error::new("serve MCP on HTTP", mistake));
        }
        let failed = |error| Error::new(format!("listen on {}", self.address), error);
        let listener = TcpListener::bind(self.address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        if !address.ip().is_unspecified() {
            self.access.hosts.push(address.to_string());
        }
        let serving = http::serve(listener, self.tools.clone(), self.access);
        Ok(Server::spawn(self.tools, Some(address), serving))
    }
}
