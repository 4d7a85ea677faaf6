//! What a mounted server lists: its tools, resources, resource templates and prompts.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::config::ServerConfig;
use super::link::Link;
use crate::call::compile;
use crate::json::{self, Object, Raw, raw};
use crate::mcp::wire;

/// Guards against a server whose pages never end.
const MAX_PAGES: usize = 2000;
const MAX_LISTING_BYTES: usize = 256 << 20;
const MAX_ITEMS_ON_A_PAGE: usize = 1 << 20;

/// The member of a mounted entry's spec that holds the server's own name for the tool.
pub(super) const TOOL_MEMBER: &str = "tool";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Tools,
    Resources,
    Templates,
    Prompts,
}

impl Kind {
    pub(crate) const ALL: [Self; 4] =
        [Self::Tools, Self::Resources, Self::Templates, Self::Prompts];

    pub(crate) fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
            Self::Prompts => "prompts/list",
        }
    }

    /// The member of the result that holds the list.
    pub(crate) fn member(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
            Self::Prompts => "prompts",
        }
    }

    /// The member of an item that tells it from the others.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Tools | Self::Prompts => "name",
            Self::Resources => "uri",
            Self::Templates => "uriTemplate",
        }
    }

    pub(crate) fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources | Self::Templates => "resources",
            Self::Prompts => "prompts",
        }
    }

    /// The notification that the list has changed.
    pub(super) fn announcement(self) -> &'static str {
        match self {
            Self::Tools => wire::TOOLS_CHANGED,
            Self::Resources | Self::Templates => wire::RESOURCES_CHANGED,
            Self::Prompts => wire::PROMPTS_CHANGED,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Tools => "tool",
            Self::Resources => "resource",
            Self::Templates => "resource template",
            Self::Prompts => "prompt",
        }
    }
}

/// One list, as the server last gave it.
#[derive(Default)]
pub(crate) struct Listing {
    /// Each item's key and text, in the server's order.
    items: Vec<(String, Raw)>,
    positions: BTreeMap<String, usize>,
    pub(super) problems: Vec<String>,
}

impl Listing {
    pub(crate) fn items(&self) -> &[(String, Raw)] {
        &self.items
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Raw> {
        self.positions.get(key).map(|&position| &self.items[position].1)
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|list| list.items.iter().map(|item| item.1.get()));
        self.problems == other.problems && ours.eq(theirs)
    }

    /// Asks for every page of a list. Tools that the configuration switches off are left out.
    pub(super) async fn fetch(
        link: &Arc<Link>,
        kind: Kind,
        config: &ServerConfig,
    ) -> Result<Self, String> {
        let unlisted = |cause: String| format!("cannot list its {}s: {cause}", kind.noun());
        let mut listing = Self::default();
        let mut cursors = HashSet::new();
        let mut params = Object::default();
        let mut bytes = 0;
        loop {
            let page = match link.ask(kind.method(), params).await.map_err(unlisted)? {
                Ok(page) => page,
                // A server may have resources and no templates, or only prompts.
                Err(error) if wire::error_code(&error) == Some(wire::METHOD_NOT_FOUND) => break,
                Err(error) => return Err(unlisted(wire::error_message(&error))),
            };
            bytes += page.get().len();
            let page = Object::of(Some(&page));
            let items =
                page.get(kind.member()).and_then(|list| json::items(list, MAX_ITEMS_ON_A_PAGE));
            for item in
                items.ok_or_else(|| unlisted(format!("the reply has no `{}`", kind.member())))?
            {
                listing.add(item.to_owned(), kind, config);
            }
            let Some(cursor) = page.text("nextCursor").filter(|cursor| !cursor.is_empty()) else {
                break;
            };
            params = Object::default().with("cursor", &cursor);
            let cut = if !cursors.insert(cursor) {
                "its pages go round in a loop".to_owned()
            } else if cursors.len() >= MAX_PAGES || bytes > MAX_LISTING_BYTES {
                format!("it runs past {MAX_PAGES} pages or {MAX_LISTING_BYTES} bytes")
            } else {
                continue;
            };
            listing.problems.push(format!("the list of {}s may be incomplete: {cut}", kind.noun()));
            break;
        }
        if kind == Kind::Tools {
            let checking = tokio::task::spawn_blocking(move || listing.with_schemas_checked());
            listing = checking.await.map_err(|error| unlisted(error.to_string()))?;
        }
        listing.problems.sort();
        listing.problems.dedup();
        Ok(listing)
    }

    fn add(&mut self, item: Raw, kind: Kind, config: &ServerConfig) {
        let noun = kind.noun();
        let Some(key) = Object::of(Some(&item)).text(kind.key()) else {
            return self.problems.push(format!("a {noun} has no {}", kind.key()));
        };
        match self.get(&key) {
            _ if kind == Kind::Tools && !config.filter.allows(&key) => {}
            Some(first) if first.get() == item.get() => {}
            Some(_) => {
                let problem = format!("two different {noun}s are named {key:?}; the first is used");
                self.problems.push(problem);
            }
            None => {
                self.positions.insert(key.clone(), self.items.len());
                self.items.push((key, item));
            }
        }
    }

    fn with_schemas_checked(mut self) -> Self {
        for (name, tool) in &self.items {
            let schema = Object::of(Some(tool)).read::<Value>("inputSchema");
            if let Some(Err(cause)) =
                schema.as_ref().filter(|schema| !schema.is_null()).map(compile)
            {
                self.problems.push(format!(
                    "the schema of {name:?} does not compile, so only the server checks its inputs: {cause}"
                ));
            }
        }
        self
    }

    /// The spec of the entry for `tool`, or `None` if the server does not list that tool.
    pub(super) fn spec(&self, server: &str, tool: &str) -> Option<Raw> {
        let listed = Object::parse(self.get(tool)?)?;
        let description = listed.text("description").or_else(|| listed.text("title"));
        let mut spec = Object::default()
            .with("name", &entry_name(server, tool))
            .with("description", &description.unwrap_or_default())
            .with("domain", server)
            .with("handler", &handler_key(server))
            .with(TOOL_MEMBER, tool);
        for member in ["title", "inputSchema", "outputSchema", "annotations"] {
            if let Some(value) = listed.get(member) {
                spec.set(member, value);
            }
        }
        Some(raw(&spec))
    }
}

/// What a server's tool or prompt is called here.
pub(crate) fn entry_name(server: &str, name: &str) -> String {
    format!("{server}.{name}")
}

/// A server's handler key, which is also its location in load reports.
pub(super) fn handler_key(server: &str) -> String {
    format!("mcp:{server}")
}
