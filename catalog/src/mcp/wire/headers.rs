//! The headers of streamable HTTP, some of which repeat what a request's body says.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::Object;

pub(crate) const SESSION: &str = "mcp-session-id";
pub(crate) const REVISION: &str = "mcp-protocol-version";
pub(crate) const EVENT_STREAM: &str = "text/event-stream";
pub(crate) const JSON: &str = "application/json";

/// The headers that revision 2026-07-28 requires so that proxies can route a request. They repeat
/// its method, the tool, prompt or resource that it names, and the arguments that the tool's
/// `schema` marks with `x-mcp-header`. The values are not yet encoded.
pub(crate) fn mirrored(
    method: &str,
    params: Option<&RawValue>,
    schema: Option<&Value>,
) -> Vec<(String, String)> {
    let params = Object::of(params);
    let mut headers = vec![("mcp-method".to_owned(), method.to_owned())];
    let name = match method {
        "tools/call" | "prompts/get" => params.text("name"),
        "resources/read" => params.text("uri"),
        _ => None,
    };
    headers.extend(name.map(|name| ("mcp-name".to_owned(), name)));
    if let (Some(schema), Some(arguments)) = (schema, params.get("arguments")) {
        marked_arguments(schema, arguments, &mut headers);
    }
    headers
}

fn marked_arguments(schema: &Value, arguments: &RawValue, headers: &mut Vec<(String, String)>) {
    let Some(properties) = schema["properties"].as_object() else { return };
    let arguments = Object::of(Some(arguments));
    for (key, property) in properties {
        let Some(argument) = arguments.get(key) else { continue };
        match property["x-mcp-header"].as_str() {
            None => marked_arguments(property, argument, headers),
            Some(_) if argument.get().starts_with(['{', '[', 'n']) => {}
            Some(name) => {
                let value = arguments.text(key).unwrap_or_else(|| argument.get().to_owned());
                headers.push((format!("mcp-param-{}", name.to_ascii_lowercase()), value));
            }
        }
    }
}

/// `value` as it is, or in the protocol's Base64 form if a header could not carry it so.
pub(crate) fn encode(value: &str) -> String {
    let is_plain = value.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && value.trim() == value
        && encoded_part(value).is_none();
    if is_plain { value.to_owned() } else { format!("=?base64?{}?=", BASE64.encode(value)) }
}

pub(crate) fn decode(value: &str) -> Option<String> {
    match encoded_part(value) {
        Some(encoded) => String::from_utf8(BASE64.decode(encoded).ok()?).ok(),
        None => Some(value.to_owned()),
    }
}

fn encoded_part(value: &str) -> Option<&str> {
    value.strip_prefix("=?base64?")?.strip_suffix("?=")
}
