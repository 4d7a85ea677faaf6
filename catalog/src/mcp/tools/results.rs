//! A call's outcome as the result of an MCP tool.

use serde_json::value::RawValue;

use super::large::{blocks, text_block};
use super::offer::{Asker, Tools};
use crate::call::Reply;
use crate::failure::{Failure, Payload};
use crate::gateway::Answer;
use crate::json::{Object, Raw, raw};
use crate::mcp::mount::Mounted;
use crate::mcp::wire::Revision;

/// How an entry was called.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Via {
    Execute,
    /// As an ordinary tool, whose result has no envelope.
    OwnName,
}

impl Tools {
    /// Turns a call's outcome into a tool result. `server` is the mounted server that the entry's
    /// name belongs to, if any.
    pub(super) fn tool_result(
        &self,
        outcome: Result<Reply, Failure>,
        server: Option<&Mounted>,
        via: Via,
        asker: &Asker,
    ) -> Answer {
        let bare = via == Via::OwnName || !self.envelope;
        let limit = self.catalog.0.pipeline.limits.max_result_bytes;
        let paged = |json: Raw, is_error: bool| {
            let summary = self.large.keep(json, asker.client.caller(), limit).summary(limit);
            self.fitted(summary.with("isError", &is_error), server, asker.revision)
        };
        let failure = match outcome {
            Ok(reply) => {
                // A paged result is marked as an error if the exposed tool has an `outputSchema`.
                // The client checks a success against that schema, and a page cannot match it.
                let has_schema =
                    via == Via::OwnName && reply.spec().member("outputSchema").is_some();
                let Some(whole) = reply.forwarded() else {
                    return Ok(match raw(reply.result()) {
                        value if value.get().len() > limit => paged(value, has_schema),
                        value if via == Via::OwnName => own_result(&value, false),
                        _ => own_result(&reply.envelope(), false),
                    });
                };
                if whole.get().len() > limit {
                    return Ok(paged(whole.to_owned(), has_schema));
                }
                let mut result = Object::of(Some(whole));
                if !bare {
                    result.set("structuredContent", &reply.envelope());
                    result.set("isError", &false);
                }
                return Ok(self.fitted(result, server, asker.revision));
            }
            Err(failure) => failure,
        };

        let payload =
            failure.payload_json().and_then(|json| serde_json::from_str::<&RawValue>(json).ok());
        let envelope = || {
            let error = Object::default().with("code", failure.code().as_str());
            let mut error = error.with("message", failure.message());
            if let Some(payload) = payload {
                error.set("data", payload);
            }
            raw(&Object::default().with("error", &error))
        };
        match (failure.payload(), payload) {
            (_, Some(payload)) if payload.get().len() > limit => {
                Ok(paged(payload.to_owned(), true))
            }
            (Some(Payload::Result(_)), Some(payload)) => {
                let mut result = Object::of(Some(payload));
                if !bare {
                    result.set("structuredContent", &envelope());
                }
                Ok(self.fitted(result, server, asker.revision))
            }
            (Some(Payload::Error(_)), Some(payload)) if bare => Err(payload.to_owned()),
            // The failure of an exposed tool has no `structuredContent`, because a client may check
            // even that against the tool's `outputSchema`.
            _ if via == Via::OwnName => {
                let content = [text_block(envelope().get())];
                Ok(raw(&Object::default().with("content", &content).with("isError", &true)))
            }
            _ => Ok(own_result(&envelope(), true)),
        }
    }

    /// Adapts `result` to the client. Only the parts that the client's revision lacks, and links
    /// that would lead to the wrong server, are changed.
    fn fitted(&self, mut result: Object<'_>, server: Option<&Mounted>, revision: Revision) -> Raw {
        // The content is split into blocks only if one of them may need a change, which is rare.
        let content = result.get("content").map_or("", RawValue::get);
        if content.contains("\"resource_link\"") || !revision.has_audio() {
            let fit = |block: &RawValue| {
                self.fitted_block(block, server, revision).unwrap_or_else(|| block.to_owned())
            };
            let content: Vec<_> = blocks(&result).map(fit).collect();
            result.set("content", &content);
        }
        // Before 2026-07-28, structured content had to be an object.
        if let Some(other) =
            result.get("structuredContent").filter(|json| !json.get().starts_with('{'))
            && !revision.is_stateless()
            && other.get() != "null"
        {
            let wrapped = Object::default().with("result", other);
            result.set("structuredContent", &wrapped);
        }
        raw(&result)
    }

    /// The replacement for one content block, or `None` if the block can stay as it is.
    pub(super) fn fitted_block(
        &self,
        block: &RawValue,
        server: Option<&Mounted>,
        revision: Revision,
    ) -> Option<Raw> {
        let block = Object::parse(block)?;
        match block.text("type")?.as_str() {
            "resource_link" => {
                let uri = block.text("uri")?;
                // Web links are left alone, because the client follows them without the gateway.
                let is_ours = !uri.starts_with("http") && !uri.starts_with(super::large::PREFIX);
                let server = server.filter(|server| is_ours && server.has_capability("resources"));
                let qualified = server.and_then(|s| self.uris.qualified(&self.servers(), s, &uri));
                if revision.has_resource_links() {
                    return Some(raw(&block.with("uri", &qualified?)));
                }
                let name = block.text("name").unwrap_or_default();
                Some(text_block(&format!("{name}: the resource {}", qualified.unwrap_or(uri))))
            }
            "audio" if !revision.has_audio() => {
                let resource = Object::default().with("uri", "kumiki://audio");
                let resource = resource
                    .with("mimeType", block.get("mimeType")?)
                    .with("blob", block.get("data")?);
                Some(raw(&Object::default().with("type", "resource").with("resource", &resource)))
            }
            _ => None,
        }
    }
}

/// A result that has `json` both as text and, if it is an object, as structured content.
pub(super) fn own_result(json: &RawValue, is_error: bool) -> Raw {
    let text = serde_json::from_str(json.get()).unwrap_or_else(|_| json.get().to_owned());
    let mut result = Object::default().with("content", &[text_block(&text)]);
    if json.get().starts_with('{') {
        result.set("structuredContent", json);
    }
    raw(&result.with("isError", &is_error))
}
