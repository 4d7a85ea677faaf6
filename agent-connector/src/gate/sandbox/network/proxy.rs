//! An HTTP proxy that connects only to the hosts on a list. It does not decrypt TLS, so of an HTTPS
//! request it sees only the host and port.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::Refusals;
use super::allowlist::{Allowlist, Host};
use super::request::{Request, read_head};
use super::upstream::{Hop, Upstream};
use crate::process::Service;

/// How long a client may take to send its request's head, and how long a server may take to accept
/// the connection.
const PATIENCE: Duration = Duration::from_secs(30);
/// Connections beyond this number wait, so that a sandbox cannot use up the host's file
/// descriptors.
const MOST_CONNECTIONS: usize = 128;

#[derive(Debug)]
pub(super) struct Proxy {
    pub allowlist: Allowlist,
    pub upstream: Upstream,
    pub refusals: Refusals,
}

impl Proxy {
    /// Serves proxy requests on `port`.
    pub(super) fn listen(self: &Arc<Self>, port: u16) -> Service {
        let proxy = Arc::clone(self);
        service(port, move |client| Arc::clone(&proxy).answer(client))
    }

    /// Forwards `port` in the sandbox to the same port of `host`, which names the host's loopback
    /// interface. This is needed because many programs never use a proxy for a loopback address.
    pub(super) fn forward(self: &Arc<Self>, port: u16, host: Host) -> Service {
        let proxy = Arc::clone(self);
        service(port, move |mut client| {
            let (proxy, host) = (Arc::clone(&proxy), host.clone());
            async move {
                let mut server = TcpStream::connect(&proxy.resolve(&host, port).await?[..]).await?;
                copy_bidirectional(&mut client, &mut server).await.map(drop)
            }
        })
    }

    async fn answer(self: Arc<Self>, client: TcpStream) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let head = timeout(PATIENCE, read_head(&mut client)).await??;
        let Some(request) = Request::parse(&head) else {
            return reply(&mut client, "400 Bad Request", "this is an HTTP proxy").await;
        };
        let Request { host, port, plain } = &request;
        let (mut server, hop) = match timeout(PATIENCE, self.connect(&request)).await? {
            Ok(connected) => connected,
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                self.refusals.add(format!("{host}:{port}"));
                return reply(
                    &mut client,
                    "403 Forbidden",
                    &format!("the gate does not allow {host}: {error}"),
                )
                .await;
            }
            Err(error) => {
                return reply(
                    &mut client,
                    "502 Bad Gateway",
                    &format!("cannot reach {host}: {error}"),
                )
                .await;
            }
        };

        let Some(plain) = plain else {
            // The client is connected to the user's proxy only after that proxy has opened the
            // tunnel. Otherwise the client could ask it for a host that is not allowed.
            if let Some(Hop { headers, .. }) = hop {
                let ask = format!(
                    "CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{headers}\r\n"
                );
                server.write_all(ask.as_bytes()).await?;
                let answer = timeout(PATIENCE, read_head(&mut server)).await??;
                let status = answer
                    .first()
                    .and_then(|line| line.split_once(' '))
                    .map_or("", |(_, status)| status);
                if !status.starts_with('2') {
                    return reply(
                        &mut client,
                        "502 Bad Gateway",
                        &format!("the user's own proxy said {status}"),
                    )
                    .await;
                }
            }
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
            return copy_bidirectional(&mut client, &mut server).await.map(drop);
        };
        let head = match hop {
            Some(Hop { headers, .. }) => plain.head(&format!("http://{host}:{port}"), &headers),
            None => plain.head("", ""),
        };
        server.write_all(head.as_bytes()).await?;
        let ((from_client, mut to_client), (mut from_server, mut to_server)) =
            (tokio::io::split(client), tokio::io::split(server));
        let send = async {
            plain.send_body(&mut BufReader::new(from_client), &mut to_server).await?;
            std::future::pending().await
        };
        tokio::select! {
            failed = send => failed,
            copied = tokio::io::copy(&mut from_server, &mut to_client) => copied.map(drop),
        }
    }

    /// Connects to the request's host, or to the user's own proxy for it. A refusal is `PermissionDenied`.
    async fn connect(
        &self,
        Request { host, port, plain }: &Request,
    ) -> io::Result<(BufReader<TcpStream>, Option<Hop>)> {
        if !self.allowlist.lists(host, *port) {
            return Err(refusal("it is not in the contract's list"));
        }
        let resolved = self.resolve(host, *port).await;
        let is_local =
            resolved.as_ref().is_ok_and(|all| all.iter().all(|address| address.ip().is_loopback()));
        let hop = self
            .upstream
            .hop(host, plain.is_none())
            .filter(|_| !is_local)
            .transpose()
            .map_err(io::Error::other)?;
        let server = match (&hop, resolved) {
            (_, Err(error)) if error.kind() == io::ErrorKind::PermissionDenied => {
                return Err(error);
            }
            // Behind a proxy, names often cannot be resolved at all.
            (Some(hop), _) => TcpStream::connect(&hop.address).await,
            // Connect to exactly the addresses that were checked, because a second lookup could
            // give different ones.
            (None, addresses) => TcpStream::connect(&addresses?[..]).await,
        };
        let server = server.map_err(io::Error::other)?;
        server.set_nodelay(true)?;
        Ok((BufReader::new(server), hop))
    }

    /// The addresses of `host` that may be dialled.
    async fn resolve(&self, host: &Host, port: u16) -> io::Result<Vec<SocketAddr>> {
        let found = lookup_host(format!("{host}:{port}")).await.map_err(io::Error::other)?;
        let allowed: Vec<_> =
            found.filter(|address| self.allowlist.may_dial(address.ip(), port)).collect();
        if allowed.is_empty() {
            return Err(refusal("it leads to a private address that is not in the list itself"));
        }
        Ok(allowed)
    }
}

fn refusal(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, why)
}

async fn reply(client: &mut BufReader<TcpStream>, status: &str, text: &str) -> io::Result<()> {
    let head = format!(
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Type: text/plain\r\nContent-Length: {}",
        text.len() + 1
    );
    client.write_all(format!("{head}\r\n\r\n{text}\n").as_bytes()).await?;
    client.shutdown().await?;
    // Closing with a body still unread would reset the connection, and could lose this answer.
    timeout(Duration::from_secs(1), tokio::io::copy(client, &mut tokio::io::sink()))
        .await?
        .map(drop)
}

/// Returns a service that calls `handle` for each connection to `port`. An error from `handle` is
/// not reported, because it concerns only the client, which sees its connection close.
fn service<F: Future<Output = io::Result<()>> + Send + 'static>(
    port: u16,
    handle: impl Fn(TcpStream) -> F + Clone + Send + Sync + 'static,
) -> Service {
    let accept = move |listener: std::net::TcpListener| {
        let handle = handle.clone();
        async move {
            let (Ok(listener), mut connections) = (TcpListener::from_std(listener), JoinSet::new())
            else {
                return;
            };
            loop {
                while connections.try_join_next().is_some() {}
                if connections.len() >= MOST_CONNECTIONS {
                    connections.join_next().await;
                }
                match listener.accept().await {
                    Ok((client, _)) => {
                        let _ = client.set_nodelay(true);
                        connections.spawn(handle(client));
                    }
                    // The host may be out of descriptors for the moment.
                    Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
                }
            }
        }
    };
    Service { port, serve: Arc::new(move |listener| Box::pin(accept(listener))) }
}
