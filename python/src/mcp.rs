//! Serves a catalog over MCP, and mounts other servers. Both run until their port is cancelled.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use kumiki::catalog::Catalog;
use kumiki::catalog::mcp::{self, HttpBuilder, MountsBuilder, Server, Tools};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::fork::ProcessLocal;
use crate::json::{self, Maybe, Seconds};
use crate::port::{Link, Port};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServerSettings {
    expose: Vec<String>,
    envelope: bool,
    /// If this is `None`, the server uses standard input and output.
    http: Option<HttpSettings>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HttpSettings {
    host: IpAddr,
    port: u16,
    tokens: BTreeMap<String, String>,
    allow_hosts: Vec<String>,
    allow_origins: Vec<String>,
}

pub(crate) async fn serve(
    catalog: Catalog,
    settings: ServerSettings,
    link: Link,
) -> Result<String> {
    let tools = Tools::new(&catalog).expose(settings.expose).envelope(settings.envelope);
    let mut server = match settings.http {
        None => Server::stdio_with(tools).await?,
        Some(http) => {
            let mut builder =
                Server::http_with(tools).address(SocketAddr::new(http.host, http.port));
            for (caller, token) in http.tokens {
                builder = builder.bearer_token(caller, token);
            }
            builder = http.allow_hosts.into_iter().fold(builder, HttpBuilder::allow_host);
            http.allow_origins.into_iter().fold(builder, HttpBuilder::allow_origin).start().await?
        }
    };
    link.ready(json!(server.url()));
    match link.unless_cancelled(server.wait()).await {
        Ok(ended) => ended?,
        Err(_) => server.stop().await?,
    }
    json::write(&())
}

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Mounts(ProcessLocal<Arc<OnceLock<mcp::Mounts>>>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MountSettings {
    servers: Option<Value>,
    inputs: BTreeMap<String, String>,
    wait: Option<Seconds>,
    start_timeout: Option<Seconds>,
    offer_sampling: bool,
}

#[pymethods]
impl Mounts {
    #[new]
    fn new() -> Self {
        Self(ProcessLocal::new("set of mounts", Arc::default()))
    }

    fn start(&self, port: &Port, files: Vec<PathBuf>, settings: &str) -> Result<()> {
        let MountSettings { servers, inputs, wait, start_timeout, offer_sampling } =
            json::read(settings)?;
        let mut builder = files
            .into_iter()
            .fold(mcp::Mounts::builder(), MountsBuilder::file)
            .maybe(servers, |builder, all| builder.json(json!({"mcpServers": all}).to_string()))
            .maybe(wait, |builder, limit| builder.wait(limit.0))
            .maybe(start_timeout, |builder, limit| builder.start_timeout(limit.0))
            .offer_sampling(offer_sampling);
        for (id, value) in inputs {
            builder = builder.input(id, value);
        }
        let (slot, link) = (Arc::clone(self.0.get()?), port.link()?);
        port.start(async move {
            let mounts = link.unless_cancelled(builder.start()).await?;
            let mounts = mounts.map_err(Error::invalid_setup)?;
            let mounts = slot.get_or_init(|| mounts);
            link.ready(Value::Null);
            link.token().cancelled().await;
            mounts.close().await;
            json::write(&())
        })
    }
}

impl Mounts {
    pub(crate) fn started(&self) -> Result<&mcp::Mounts> {
        self.0.get()?.get().ok_or_else(|| {
            let why = "the mounts have not been started; enter them with `with`, or call start()";
            Error::new("StateError", why)
        })
    }
}
