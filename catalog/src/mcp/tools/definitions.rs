//! What a model reads before its first call: the two tools, and the server's instructions.

use serde_json::{Value, json};

use crate::list::Lister;
use crate::text::shorten;

pub(super) const LIST: &str = "catalog_list";
pub(super) const EXECUTE: &str = "catalog_execute";

const INSTRUCTIONS: &str = "This server holds a catalog of tools, called entries. To do something, \
    first search with catalog_list and a query, then run the best entry with catalog_execute.";
/// Each server's instructions are cut to this size in the gateway's own instructions, which stay in
/// a model's context permanently. A list that has one of the server's entries gives them in full.
const MAX_SERVER_INSTRUCTIONS_BYTES: usize = 2000;
const MAX_NAMED_DOMAINS: usize = 40;

/// How to use the catalog, what is in it, and what its mounted servers say of themselves.
pub(super) fn instructions(lister: &Lister<'_>) -> String {
    let mut text = INSTRUCTIONS.to_owned();
    let domains = lister.domains();
    if !domains.is_empty() {
        let names: Vec<_> = domains.iter().take(MAX_NAMED_DOMAINS).map(|d| &*d.name).collect();
        text += &format!(" Its domains include: {}.", names.join(", "));
    }
    for server in lister.registry.servers().into_iter().filter(|server| lister.shows(&server.name))
    {
        if let Some(own) = server.instructions {
            let own = shorten(own, MAX_SERVER_INSTRUCTIONS_BYTES);
            text += &format!("\n\nThe server behind the entries {}.* says:\n{own}", server.name);
        }
    }
    text
}

/// The definitions of `catalog_list` and `catalog_execute`.
///
/// The schemas are flat, because several model APIs refuse `oneOf` or `$ref` at the top level.
/// There is no `outputSchema`, because clients would also check a failure's `structuredContent`
/// against it.
pub(super) fn two_tools() -> [Value; 2] {
    let member = |kind: &str, description: &str| json!({"type": kind, "description": description});
    let list = json!({
        "name": LIST,
        "title": "Search the catalog",
        "description": "Search or browse a catalog of tools, called entries. Start here: pass \
            `query` with a few keywords for what you want to do. The best matches come first, each \
            with the `inputSchema` that its inputs must match. Then run one with catalog_execute. \
            If nothing fits, try other words. Without `query`, entries come in name order. Filters \
            combine with AND.",
        "inputSchema": {"type": "object", "properties": {
            "query": member("string", "Keywords for the task, such as \"convert currency\"."),
            "domain": member("string", "Only entries of this domain."),
            "step": member("integer", "Only entries with this revision tag."),
            "nameSubstring": member("string", "Only entries whose name contains this text."),
            "onlyRegistered": member("boolean", "Only entries that can be executed (hasHandler)."),
            "detail": member("boolean", "Include each entry's whole spec."),
            "limit": member("integer", "Entries per page, from 1 to 1000. The default is 20."),
            "cursor": member("string", "The previous reply's nextCursor, with the same query and filters."),
        }},
        "annotations": {"readOnlyHint": true, "openWorldHint": false},
    });
    let execute = json!({
        "name": EXECUTE,
        "title": "Run a catalog entry",
        "description": "Run one catalog entry. First search with catalog_list to learn its exact \
            `name` and its `inputSchema`; then pass that name, and `inputs` that match the schema. \
            A failure has `error.code` and `error.message`; after `invalid-inputs` or \
            `entry-not-found`, correct what the message names and call again.",
        "inputSchema": {"type": "object", "required": ["name", "inputs"], "properties": {
            "name": member("string", "The entry's name, as catalog_list gave it."),
            "inputs": {
                "type": "object",
                "additionalProperties": true,
                "description": "The entry's arguments, matching its inputSchema; {} if it has none.",
            },
        }},
    });
    [list, execute]
}
