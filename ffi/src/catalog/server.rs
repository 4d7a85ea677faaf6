//! Serving a catalog over MCP.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use kumiki::catalog::mcp::{HttpBuilder, Server, Tools};
use kumiki::catalog::{self, CancellationToken};
use serde::{Deserialize, Deserializer, de};
use tokio::sync::watch;

use super::handle::{Shared, kumiki_catalog};
use crate::boundary::{entry, free, output, required};
use crate::callbacks::KUMIKI_FOREVER;
use crate::json::write_text;
use crate::result::{Error, Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// An MCP server, which runs on the library's threads and offers a catalog's two tools.
#[derive(Debug)]
pub struct kumiki_server {
    url: Option<String>,
    stop: CancellationToken,
    ended: watch::Receiver<Option<Result<()>>>,
    shared: Arc<Shared>,
}

impl kumiki_server {
    fn start(
        shared: &Arc<Shared>,
        start: impl Future<Output = catalog::Result<Server>>,
    ) -> Result<Box<Self>> {
        let mut server = shared.runtime.block_on(start)?;
        let (url, stop, (end, ended)) =
            (server.url(), CancellationToken::new(), watch::channel(None));
        let stopping = stop.clone();
        // A task owns the server, so that one thread can stop it while others wait.
        shared.runtime.spawn(async move {
            let outcome = match stopping.run_until_cancelled(server.wait()).await {
                Some(outcome) => outcome,
                None => server.stop().await,
            };
            end.send_replace(Some(outcome.map_err(Error::from)));
        });
        Ok(Box::new(Self { url, stop, ended, shared: shared.clone() }))
    }

    fn wait(&self, timeout_ms: u64) -> Result<()> {
        let (mut ended, limit) = (self.ended.clone(), Duration::from_millis(timeout_ms));
        self.shared.runtime.block_on(async {
            let waited = tokio::time::timeout(limit, ended.wait_for(Option::is_some)).await;
            let outcome = waited
                .map_err(|_| Error::new(kumiki_result::Timeout, "the server is still running"))?;
            let outcome = outcome.ok().and_then(|outcome| outcome.clone());
            outcome.unwrap_or_else(|| Err(Error::failed("the server ended without a result")))
        })
    }

    fn stop(&self) -> Result<()> {
        self.stop.cancel();
        self.wait(KUMIKI_FOREVER)
    }
}

impl Drop for kumiki_server {
    fn drop(&mut self) {
        // Stop first, so that the calls in flight reach the audit log before the runtime is
        // dropped.
        let _ = self.stop();
    }
}

/// Serves one client on standard input and output, until the input ends. From here on, nothing else
/// in the process may use those two streams.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_server_stdio(
    catalog: Option<&kumiki_catalog>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_server>>>>,
) -> kumiki_result {
    kumiki_server_stdio_with(catalog, kumiki_text::default(), out)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct ToolOptions {
    expose: Vec<String>,
    envelope: Option<bool>,
    page_bytes: Option<usize>,
}

impl ToolOptions {
    fn into_tools(self, shared: &Shared) -> Result<Tools> {
        let tools = Tools::new(shared.catalog()?).expose(self.expose);
        let tools = self.envelope.into_iter().fold(tools, Tools::envelope);
        Ok(self.page_bytes.into_iter().fold(tools, Tools::page_bytes))
    }
}

/// As `kumiki_server_stdio`, with the optional `options` `{expose?, envelope?, pageBytes?}`.
/// `expose` names the entries that are also listed as ordinary tools.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_server_stdio_with(
    catalog: Option<&kumiki_catalog>,
    options: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_server>>>>,
) -> kumiki_result {
    entry(|| {
        let (out, shared) = (output(out, "out")?, &required(catalog, "catalog")?.0);
        let tools = options.options::<ToolOptions>("options")?.into_tools(shared)?;
        *out = Some(kumiki_server::start(shared, Server::stdio_with(tools))?);
        Ok(())
    })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct HttpOptions {
    address: Option<SocketAddr>,
    allow_hosts: Vec<String>,
    allow_origins: Vec<String>,
    #[serde(deserialize_with = "at_least_one_token")]
    bearer_tokens: BTreeMap<String, String>,
    expose: Vec<String>,
    envelope: Option<bool>,
    page_bytes: Option<usize>,
}

/// Refuses an empty object and null, because a host whose list of tokens came out empty would
/// otherwise serve everyone.
fn at_least_one_token<'de, D: Deserializer<'de>>(
    json: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    let tokens = BTreeMap::deserialize(json)?;
    if tokens.is_empty() {
        return Err(de::Error::custom("there is no token; leave it out to let in every caller"));
    }
    Ok(tokens)
}

/// Serves streamable HTTP, with no TLS. The optional `options` are `{address?, allowHosts?,
/// allowOrigins?, bearerTokens?}` and those of `kumiki_server_stdio_with`. The default address is a
/// free port of 127.0.0.1. `bearerTokens` maps each caller's name to its token, and must not be
/// empty. If it is left out, anyone who can connect can call.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_server_http(
    catalog: Option<&kumiki_catalog>,
    options: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_server>>>>,
) -> kumiki_result {
    entry(|| {
        let (out, shared) = (output(out, "out")?, &required(catalog, "catalog")?.0);
        let HttpOptions {
            address,
            allow_hosts,
            allow_origins,
            bearer_tokens,
            expose,
            envelope,
            page_bytes,
        } = options.options("options")?;
        let http =
            Server::http_with(ToolOptions { expose, envelope, page_bytes }.into_tools(shared)?);
        let http = address.into_iter().fold(http, HttpBuilder::address);
        let http = bearer_tokens
            .iter()
            .fold(http, |http, (caller, token)| http.bearer_token(caller, token));
        let http = allow_hosts.into_iter().fold(http, HttpBuilder::allow_host);
        let http = allow_origins.into_iter().fold(http, HttpBuilder::allow_origin);
        *out = Some(kumiki_server::start(shared, http.start())?);
        Ok(())
    })
}

/// The URL to give the clients of an HTTP server.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_server_url(
    server: Option<&kumiki_server>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || {
            let url = required(server, "server")?.url.as_ref();
            url.ok_or_else(|| Error::invalid("`server` is on stdio, and has no URL"))
        })
    })
}

/// Waits until the server is stopped or, on stdio, its client leaves. If it is still running
/// after `timeout_ms`, which may be `KUMIKI_FOREVER`, the result is `KUMIKI_RESULT_TIMEOUT`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_server_wait(
    server: Option<&kumiki_server>,
    timeout_ms: u64,
) -> kumiki_result {
    entry(|| required(server, "server")?.wait(timeout_ms))
}

/// Stops listening, cancels the calls in flight, and waits until they are recorded. It may be
/// repeated, and called while another thread waits.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_server_stop(server: Option<&kumiki_server>) -> kumiki_result {
    entry(|| required(server, "server")?.stop())
}

/// Stops a server and frees it.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_server_free(server: Option<Box<kumiki_server>>) {
    free(server);
}
