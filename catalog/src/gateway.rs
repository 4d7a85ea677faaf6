//! What the catalog needs to know of mounted servers and of their clients, without knowing MCP.
#![cfg_attr(not(feature = "mcp"), allow(dead_code))]

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::Value;

use crate::failure::Failure;
use crate::json::Raw;
use crate::source::Source;
use crate::spec::Spec;

/// A request's result, or its JSON-RPC error.
pub(crate) type Answer = Result<Raw, Raw>;

/// A set of mounted servers, whose tools are entries. Servers can be added and removed while the
/// catalog runs. They get their inputs exactly as the caller wrote them.
#[async_trait]
pub(crate) trait Gateway: Source + Any {
    /// The handler key of each server that is mounted now.
    fn handler_keys(&self) -> Vec<String>;

    /// Whether the known tools of the server behind the entry `name` are up to date. It is true if
    /// no server is behind that name.
    fn is_settled(&self, name: &str) -> bool;

    /// Waits until the server behind the entry `name` has listed its current tools.
    /// The error says why that server cannot be called.
    async fn settle(&self, name: &str, limit: Duration) -> Result<(), Failure>;

    /// Sends a call to its server, and gives the whole result.
    async fn forward(&self, call: Forwarded<'_>) -> Result<Raw, Failure>;

    fn servers(&self) -> Vec<ServerNote>;
}

pub(crate) struct Forwarded<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) inputs: Raw,
    /// The time limit that the program set for this server. It overrides the limit in the server's
    /// configuration.
    pub(crate) timeout: Option<Duration>,
    pub(crate) default_timeout: Duration,
    pub(crate) client: Option<&'a Arc<dyn Client>>,
}

/// The client behind one request that came over the wire.
#[async_trait]
pub(crate) trait Client: Send + Sync {
    /// The caller whose bearer token the client sent, if it sent one.
    fn caller(&self) -> Option<&Arc<str>>;

    /// A number that identifies the client's connection.
    fn connection(&self) -> u64;

    /// The request's `_meta`.
    fn meta(&self) -> Option<Raw>;

    fn capabilities(&self) -> &Value;

    /// The lowest severity of log message that the client has asked for.
    fn log_level(&self) -> Option<String>;

    /// Waits until the client has read enough of its replies to be given another.
    async fn ready(&self) {}

    async fn notify(&self, method: &str, params: Raw);

    async fn ask(&self, method: &str, params: Option<Raw>) -> Answer;
}

/// What a [`Page`](crate::Page) says of a mounted server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ServerNote {
    /// The server's name, which is the domain of its entries.
    pub name: String,
    /// Why the server cannot be called now, or `None` if it can. The entries of an unavailable
    /// server may be missing from the list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unavailable: Option<String>,
    /// The server's instructions to models on how to use its tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
}
