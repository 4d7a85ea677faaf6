use serde::Serialize;
use serde_json::{Map, Value};

use crate::gateway::ServerNote;
use crate::search::Ranking;

/// One page of entries. It serialises as the reply of `catalog_list`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Page {
    pub(super) count: usize,
    /// How many entries match, on all pages.
    pub total: usize,
    /// The entries on this page.
    pub entries: Vec<Entry>,
    /// The value to pass to [`ListRequest::cursor`](crate::ListRequest::cursor) for the next page.
    /// It is `None` on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    pub(super) source: &'static str,
    /// The keys of the registered handlers of this page's entries, sorted.
    pub registered_handlers: Vec<String>,
    /// How a query was ranked, if the catalog has an embedder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranking: Option<Ranking>,
    /// The domains that exist, largest first, so that the caller can browse one instead. It is
    /// empty unless nothing matched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub domains: Vec<Domain>,
    /// The mounted servers that cannot be called now, and the instructions of those that have
    /// entries on this page.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub servers: Vec<ServerNote>,
}

/// One entry on a [`Page`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Entry {
    /// The name to execute.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The group that it belongs to.
    pub domain: Option<String>,
    /// Its revision tag.
    pub step: Option<i64>,
    /// Where its spec is.
    pub path: String,
    /// Whether it can be executed.
    pub has_handler: bool,
    /// Further members of the spec. A query adds `inputSchema` and `annotations`, and a request for
    /// detail adds every other member. If the spec can no longer be read, this holds `error`
    /// instead. In JSON these members stand beside the fields above.
    #[serde(flatten)]
    pub members: Map<String, Value>,
}

/// A group of entries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Domain {
    /// What to give as [`ListRequest::domain`](crate::ListRequest::domain).
    pub name: String,
    /// How many entries it has.
    pub entries: usize,
}
