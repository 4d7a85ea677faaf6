//! Which mounted server a resource's URI belongs to.
//!
//! URIs stay as their servers wrote them, so that a URI in a tool's text can be followed too. If
//! two servers claim the same URI, the later server's URI gets the prefix
//! `kumiki://mounts/SERVER/`.

use std::fmt::Write;
use std::sync::{Arc, Mutex};

use crate::cache::Cache;
use crate::mcp::mount::{Kind, Mounted};
use crate::pattern::fits;
use crate::sync::lock;

/// How many unlisted URIs are remembered from the links in results.
const REMEMBERED_LINKS: usize = 10_000;
const MAX_REMEMBERED_BYTES: usize = 2048;

/// For each URI that no server lists, the server that first linked to it.
pub(super) struct Uris(Mutex<Cache<String>>);

impl Default for Uris {
    fn default() -> Self {
        Self(Mutex::new(Cache::new(REMEMBERED_LINKS)))
    }
}

impl Uris {
    /// The server to ask for `uri`, and what that server calls it.
    pub(super) fn route<'a>(
        &self,
        servers: &[Arc<Mounted>],
        uri: &'a str,
    ) -> Option<(Arc<Mounted>, &'a str)> {
        let qualified =
            |server: &Arc<Mounted>| Some((server.clone(), uri.strip_prefix(&prefix(server))?));
        servers.iter().find_map(qualified).or_else(|| {
            let owner = self.owner(servers, uri).or_else(|| only_candidate(servers, uri))?;
            Some((owner.clone(), uri))
        })
    }

    /// The prefixed URI by which clients reach `uri` on `server`, or `None` if `uri` itself leads
    /// there.
    pub(super) fn qualified(
        &self,
        servers: &[Arc<Mounted>],
        server: &Mounted,
        uri: &str,
    ) -> Option<String> {
        match self.owner(servers, uri) {
            Some(owner) if owner.name != server.name => Some(prefix(server) + uri),
            Some(_) => None,
            None if uri.len() > MAX_REMEMBERED_BYTES => None,
            None => {
                lock(&self.0).insert(uri, server.name.clone());
                None
            }
        }
    }

    fn owner<'a>(&self, servers: &'a [Arc<Mounted>], uri: &str) -> Option<&'a Arc<Mounted>> {
        let lists = |server: &&Arc<Mounted>| {
            [Kind::Resources, Kind::Templates]
                .iter()
                .any(|&kind| server.listing(kind).get(uri).is_some())
        };
        let linked = || {
            let name = lock(&self.0).get(uri)?.clone();
            servers.iter().find(|server| server.name == name)
        };
        let has_template = |server: &&Arc<Mounted>| {
            let templates = server.listing(Kind::Templates);
            templates.items().iter().any(|(template, _)| fits(&as_pattern(template), uri))
        };
        servers.iter().find(lists).or_else(linked).or_else(|| servers.iter().find(has_template))
    }
}

/// The one server that has resources, or else the one that lists some under the scheme of `uri`.
fn only_candidate<'a>(servers: &'a [Arc<Mounted>], uri: &str) -> Option<&'a Arc<Mounted>> {
    let scheme = uri.split(':').next();
    let mut candidates: Vec<_> = servers.iter().filter(|s| s.has_capability("resources")).collect();
    if candidates.len() > 1 {
        candidates.retain(|server| {
            let resources = server.listing(Kind::Resources);
            resources.items().iter().any(|(listed, _)| listed.split(':').next() == scheme)
        });
    }
    candidates.pop().filter(|_| candidates.is_empty())
}

fn prefix(server: &Mounted) -> String {
    let mut prefix = "kumiki://mounts/".to_owned();
    for byte in server.name.bytes() {
        let _ = match byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
            true => write!(prefix, "{}", char::from(byte)),
            false => write!(prefix, "%{byte:02X}"),
        };
    }
    prefix + "/"
}

/// A URI template with `*` for each of its expressions.
fn as_pattern(template: &str) -> String {
    let literals =
        template.split('{').map(|part| part.split_once('}').map_or(part, |(_, after)| after));
    literals.collect::<Vec<_>>().join("*")
}
