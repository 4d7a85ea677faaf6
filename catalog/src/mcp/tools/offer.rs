//! What clients are offered, and the state that all clients of one server share.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::definitions;
use super::large::LargeResults;
use super::uris::Uris;
use crate::catalog::Catalog;
use crate::gateway::Client;
use crate::mcp::mount::{Mounted, ServerSet};
use crate::mcp::wire::Revision;

/// What an MCP client is offered: `catalog_list` and `catalog_execute`, any entries that are
/// [exposed](Self::expose), and the resources and prompts of mounted servers.
///
/// [`Server`](crate::mcp::Server) serves it. It is also an rmcp `ServerHandler`, for any rmcp
/// transport, and gives a [`router`](Self::router) to merge with tools of your own.
#[derive(Clone)]
pub struct Tools {
    pub(crate) catalog: Catalog,
    pub(super) envelope: bool,
    pub(super) exposed: Vec<String>,
    pub(super) page_bytes: usize,
    pub(super) large: Arc<LargeResults>,
    pub(super) uris: Arc<Uris>,
    /// A server that is stopping cancels its calls through `stopping`, and waits on `calls` until
    /// the interceptors have been told.
    pub(crate) stopping: CancellationToken,
    pub(crate) calls: TaskTracker,
}

/// Who is asking, for one request.
pub(crate) struct Asker {
    pub(crate) client: Arc<dyn Client>,
    pub(crate) revision: Revision,
    pub(crate) cancel: CancellationToken,
}

impl Tools {
    /// The two tools in front of `catalog`.
    pub fn new(catalog: &Catalog) -> Self {
        Self {
            catalog: catalog.clone(),
            envelope: true,
            exposed: Vec::new(),
            page_bytes: 40 << 10,
            large: Arc::default(),
            uris: Arc::default(),
            stopping: CancellationToken::new(),
            calls: TaskTracker::new(),
        }
    }

    /// Whether a mounted tool's `structuredContent` is wrapped in the same envelope as any other
    /// entry's: `{name, handler, result, ...}` or `{error}`. Default: `true`.
    ///
    /// Without the envelope, the client gets exactly what the server answered, errors included.
    /// Turn it off for a gateway, because some clients show their model only `structuredContent`,
    /// and an image in the envelope is only Base64 text.
    #[must_use]
    pub fn envelope(self, envelope: bool) -> Self {
        Self { envelope, ..self }
    }

    /// Also lists these entries as ordinary tools, which a model sees without searching and a client
    /// can ask its user about one by one. In each name, `*` stands for any text. Default: none.
    #[must_use]
    pub fn expose(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.exposed.extend(names.into_iter().map(Into::into));
        self
    }

    /// The size at which a page of `catalog_list` ends early, unless it is a plain listing with a
    /// `limit` of its own. Default: 40 KiB, about 10,000 tokens.
    #[must_use]
    pub fn page_bytes(self, page_bytes: usize) -> Self {
        Self { page_bytes, ..self }
    }

    pub(crate) fn server_sets(&self) -> impl Iterator<Item = &ServerSet> {
        let gateways = self.catalog.0.entries.registry.gateways.iter();
        gateways.filter_map(|gateway| (&**gateway as &dyn Any).downcast_ref())
    }

    pub(super) fn servers(&self) -> Vec<Arc<Mounted>> {
        self.server_sets().flat_map(ServerSet::mounted).collect()
    }

    pub(crate) fn instructions(&self) -> String {
        self.catalog.with_lister(definitions::instructions)
    }

    /// The capabilities to declare. With mounts, resources, prompts, completions and logging are
    /// always declared, because a server that has them may be added at any time.
    pub(crate) fn capabilities(&self) -> Value {
        let mut capabilities = json!({"tools": {}});
        if self.server_sets().next().is_some() {
            capabilities = json!({
                "tools": {},
                "resources": {"subscribe": true, "listChanged": true},
                "prompts": {"listChanged": true},
                "completions": {},
                "logging": {},
            });
        }
        if !self.exposed.is_empty() {
            capabilities["tools"]["listChanged"] = true.into();
        }
        capabilities
    }

    /// The size limit for a message. It is well over the limit on inputs, so that most oversized
    /// inputs get the catalog's own explanation rather than a protocol error.
    pub(crate) fn max_message_bytes(&self) -> usize {
        self.catalog.0.pipeline.limits.max_input_bytes.saturating_mul(4).max(16 << 20)
    }
}

impl fmt::Debug for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tools")
            .field("catalog", &self.catalog)
            .field("envelope", &self.envelope)
            .field("exposed", &self.exposed)
            .finish_non_exhaustive()
    }
}
