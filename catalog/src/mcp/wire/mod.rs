//! What both ends of an MCP connection share: JSON-RPC messages, revisions and framing.

pub(super) mod headers;
mod lines;
mod message;
mod revision;

use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(super) use self::lines::{Frame, Framer};
pub(super) use self::message::{Incoming, Message, error, error_code, error_message};
pub(super) use self::revision::Revision;
use crate::json::{Object, Raw, raw};

pub(super) const PARSE_ERROR: i64 = -32700;
pub(super) const INVALID_REQUEST: i64 = -32600;
pub(super) const METHOD_NOT_FOUND: i64 = -32601;
pub(super) const INVALID_PARAMS: i64 = -32602;
pub(super) const INTERNAL_ERROR: i64 = -32603;
pub(super) const RESOURCE_NOT_FOUND: i64 = -32002;
pub(super) const HEADER_MISMATCH: i64 = -32020;
pub(super) const UNSUPPORTED_REVISION: i64 = -32022;

/// The keys of `_meta` that replace the handshake in revision 2026-07-28.
pub(super) mod meta {
    pub(crate) const REVISION: &str = "io.modelcontextprotocol/protocolVersion";
    pub(crate) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub(crate) const CLIENT: &str = "io.modelcontextprotocol/clientInfo";
    pub(crate) const SERVER: &str = "io.modelcontextprotocol/serverInfo";
    pub(crate) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub(crate) const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
}

/// The notifications that a list has changed, each with its key in a subscription's filter.
pub(super) const LIST_CHANGES: [(&str, &str); 3] = [
    (TOOLS_CHANGED, "toolsListChanged"),
    (RESOURCES_CHANGED, "resourcesListChanged"),
    (PROMPTS_CHANGED, "promptsListChanged"),
];
pub(super) const TOOLS_CHANGED: &str = "notifications/tools/list_changed";
pub(super) const RESOURCES_CHANGED: &str = "notifications/resources/list_changed";
pub(super) const PROMPTS_CHANGED: &str = "notifications/prompts/list_changed";
pub(super) const RESOURCE_UPDATED: &str = "notifications/resources/updated";
pub(super) const PROGRESS: &str = "notifications/progress";
pub(super) const LOG: &str = "notifications/message";
pub(super) const CANCELLED: &str = "notifications/cancelled";

/// What this crate calls itself, as a client and as a server.
pub(super) fn identity() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}

/// `result` with the members that `revision` requires of an answer to `method`.
pub(super) fn completed(method: &str, result: &RawValue, revision: Revision) -> Raw {
    let Some(mut members) = Object::parse(result).filter(|_| revision.is_stateless()) else {
        return result.to_owned();
    };
    if members.get("resultType").is_none() {
        members.set("resultType", "complete");
    }
    let is_cacheable =
        method.ends_with("/list") || ["resources/read", "server/discover"].contains(&method);
    if is_cacheable && members.get("ttlMs").is_none() && members.get("requestState").is_none() {
        members.set("ttlMs", &0);
        members.set("cacheScope", "private");
    }
    let own_meta = raw(&Object::of(members.get("_meta")).with(meta::SERVER, &identity()));
    raw(&members.with("_meta", &own_meta))
}
