//! The resources and prompts of mounted servers.
//!
//! A request for one goes through the catalog as a call to `SERVER.METHOD`, such as
//! `files.resources/read`, so that an allow-list and an audit log cover it like any tool.

use std::sync::Arc;

use serde_json::json;
use serde_json::value::RawValue;
use tokio::task::JoinSet;

use super::calls::{CHANGE_PATIENCE, FIRST_START_PATIENCE};
use super::large;
use super::offer::{Asker, Tools};
use crate::call::Prepared;
use crate::catalog::Target;
use crate::failure::{Code, Failure, Payload};
use crate::gateway::Answer;
use crate::json::{self, Object, Raw, raw};
use crate::mcp::mount::{Kind, Mounted, entry_name, method_spec};
use crate::mcp::wire;
use crate::text::quoted;

const READ: &str = "resources/read";
const GET_PROMPT: &str = "prompts/get";

impl Tools {
    /// Merges the items of every server into one list. They are fetched again first, because not
    /// every server announces its changes. For a server that is slow to answer, its previous list
    /// is used.
    pub(super) async fn list_mounted(&self, kind: Kind) -> Answer {
        let servers = self.servers();
        let mut shown = servers.clone();
        let method = if kind == Kind::Prompts { GET_PROMPT } else { READ };
        shown.retain(|server| self.catalog.0.pipeline.is_listed(&entry_name(&server.name, method)));
        refresh(&shown, &[kind]).await;

        let mut items = Vec::new();
        for server in shown {
            for (key, item) in server.listing(kind).items() {
                let renamed = match kind {
                    Kind::Prompts => Some(entry_name(&server.name, key)),
                    _ => self.uris.qualified(&servers, &server, key),
                };
                items.push(match renamed {
                    Some(key) => raw(&Object::of(Some(item)).with(kind.key(), &key)),
                    None => item.clone(),
                });
            }
        }
        Ok(raw(&Object::default().with(kind.member(), &items)))
    }

    pub(super) async fn read_resource(&self, params: Object<'_>, asker: &Asker) -> Answer {
        let uri = required(&params, "uri")?;
        if uri.starts_with(large::PREFIX) {
            let read = self.large.read(&uri, asker.client.caller());
            let (text, note) = read.map_err(|cause| not_found(&uri, &cause, asker))?;
            let kind = if note.is_some() { "text/plain" } else { "application/json" };
            return Ok(raw(&json!({"contents": [{"uri": uri, "mimeType": kind, "text": text}]})));
        }
        let (server, own_uri) = self.route(&uri, asker).await?;
        let result = self.pass_on(&server, READ, params.with("uri", own_uri), asker).await?;
        if own_uri == uri {
            return Ok(result);
        }
        let prefix = &uri[..uri.len() - own_uri.len()];
        Ok(with_each(&result, "contents", |content| {
            Some(raw(&content.clone().with("uri", &format!("{prefix}{}", content.text("uri")?))))
        }))
    }

    /// Subscribes, and gives the server's name and its own URI, by which its updates are known.
    pub(crate) async fn subscribe(
        &self,
        uri: &str,
        asker: &Asker,
    ) -> Result<(String, String), Raw> {
        let (server, own_uri) = self.route(uri, asker).await?;
        let params = Object::default().with("uri", own_uri);
        self.pass_on(&server, "resources/subscribe", params, asker).await?;
        Ok((server.name.clone(), own_uri.to_owned()))
    }

    pub(super) async fn get_prompt(&self, params: Object<'_>, asker: &Asker) -> Answer {
        let name = required(&params, "name")?;
        let (server, own_name) = self.prompt(&name)?;
        let result =
            self.pass_on(&server, GET_PROMPT, params.with("name", own_name), asker).await?;
        Ok(with_each(&result, "messages", |message| {
            let content =
                self.fitted_block(message.get("content")?, Some(&server), asker.revision)?;
            Some(raw(&message.clone().with("content", &content)))
        }))
    }

    pub(super) async fn complete(&self, params: Object<'_>, asker: &Asker) -> Answer {
        let target = Object::of(params.get("ref"));
        let (server, target) = match target.text("uri") {
            Some(uri) => {
                let (server, own_uri) = self.route(&uri, asker).await?;
                (server, raw(&target.with("uri", own_uri)))
            }
            None => {
                let name = required(&target, "name")?;
                let (server, own_name) = self.prompt(&name)?;
                (server, raw(&target.with("name", own_name)))
            }
        };
        if !server.has_capability("completions") {
            return Ok(raw(&json!({"completion": {"values": []}})));
        }
        self.pass_on(&server, "completion/complete", params.with("ref", &target), asker).await
    }

    fn prompt<'a>(&self, name: &'a str) -> Result<(Arc<Mounted>, &'a str), Raw> {
        let unknown =
            || wire::error(wire::INVALID_PARAMS, format!("no prompt is named {}", quoted(name)));
        self.server_sets().find_map(|set| set.split(name, Kind::Prompts)).ok_or_else(unknown)
    }

    async fn route<'a>(&self, uri: &'a str, asker: &Asker) -> Result<(Arc<Mounted>, &'a str), Raw> {
        let servers = self.servers();
        if let Some(found) = self.uris.route(&servers, uri) {
            return Ok(found);
        }
        refresh(&servers, &[Kind::Resources, Kind::Templates]).await;
        self.uris.route(&servers, uri).ok_or_else(|| {
            let cause = match servers.iter().all(|server| server.is_ready()) {
                true => "no mounted server has it",
                false => "no running server has it; catalog_list says which are not running",
            };
            not_found(uri, cause, asker)
        })
    }

    async fn pass_on(
        &self,
        server: &Mounted,
        method: &str,
        mut params: Object<'_>,
        asker: &Asker,
    ) -> Answer {
        // These members belong to the client's connection. The connection to the server sets its
        // own.
        ["_meta", "requestState", "inputResponses"].iter().for_each(|key| params.remove(key));
        let calling = async {
            let spec = method_spec(&server.name, method);
            let spec =
                spec.ok_or_else(|| Failure::handler_failed("the server's name is unusable"))?;
            let handler = self.catalog.0.entries.registry.handler(spec.handler());
            let target = Target::Unlisted(Arc::new(Prepared::new(spec, handler, method)?));
            self.catalog
                .call(target, raw(&params).into(), Some(&asker.cancel), Some(&asker.client), None)
                .await
        };
        match calling.await {
            Ok(reply) => {
                Ok(reply.forwarded().map_or_else(|| raw(reply.result()), RawValue::to_owned))
            }
            Err(failure) => Err(as_error(&failure)),
        }
    }
}

/// Fetches the lists of these `kinds` again from all `servers` concurrently.
async fn refresh(servers: &[Arc<Mounted>], kinds: &[Kind]) {
    let refresh = |(server, kind): (Arc<Mounted>, Kind)| async move {
        server.first_start(FIRST_START_PATIENCE).await;
        server.outdate(kind);
        server.catch_up(kind, CHANGE_PATIENCE * 2).await;
    };
    let lists = servers.iter().flat_map(|server| kinds.iter().map(|&kind| (server.clone(), kind)));
    lists.map(refresh).collect::<JoinSet<()>>().join_all().await;
}

/// Returns `result` with `change` applied to each item of the list `member`. An item stays as it is
/// if `change` returns `None`.
fn with_each(result: &RawValue, member: &str, change: impl Fn(&Object<'_>) -> Option<Raw>) -> Raw {
    let members = Object::of(Some(result));
    let Some(items) = members.get(member).and_then(|list| json::items(list, usize::MAX)) else {
        return result.to_owned();
    };
    let change =
        |item: &RawValue| change(&Object::of(Some(item))).unwrap_or_else(|| item.to_owned());
    let items: Vec<_> = items.into_iter().map(change).collect();
    raw(&members.with(member, &items))
}

fn as_error(failure: &Failure) -> Raw {
    if let Some(Payload::Error(error)) = failure.payload()
        && let Ok(error) = serde_json::from_str(error)
    {
        return error;
    }
    match failure.code() {
        Code::InvalidInputs | Code::Denied => {
            wire::error(wire::INVALID_PARAMS, failure.to_string())
        }
        _ => wire::error(wire::INTERNAL_ERROR, failure.to_string()),
    }
}

fn not_found(uri: &str, cause: &str, asker: &Asker) -> Raw {
    let code =
        if asker.revision.is_stateless() { wire::INVALID_PARAMS } else { wire::RESOURCE_NOT_FOUND };
    wire::error(code, format!("cannot read the resource {}: {cause}", quoted(uri)))
}

pub(crate) fn required(params: &Object<'_>, key: &str) -> Result<String, Raw> {
    params
        .text(key)
        .ok_or_else(|| wire::error(wire::INVALID_PARAMS, format!("`{key}` must be a string")))
}
