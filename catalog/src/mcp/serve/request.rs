//! Checks a request's parameters, revision and capabilities before the request is handled.

use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::json::{Measure, Object, Raw, raw};
use crate::mcp::wire::{self, Revision, meta};

/// What JSON readers commonly allow, less the level of the message itself.
const MAX_PARAMS_DEPTH: usize = 126;
/// The size limit for a client's capabilities. It is checked before they are parsed into a `Value`.
const MAX_CAPABILITY_BYTES: usize = 16 << 10;

/// The members of `params`. It is an error if they nest too deeply, have an unpaired surrogate or
/// are not an object.
pub(super) fn readable(params: Option<&RawValue>) -> Result<Object<'_>, Raw> {
    let Some(params) = params else { return Ok(Object::default()) };
    let measure = Measure::of(params);
    let cause = if measure.depth > MAX_PARAMS_DEPTH {
        "recursion limit exceeded"
    } else if !measure.half_pairs.is_empty() {
        "an escape stands for half of a surrogate pair"
    } else if let Some(members) = Object::parse(params) {
        return Ok(members);
    } else {
        "`params` must be an object, of at most 10,000 members"
    };
    Err(wire::error(wire::INVALID_REQUEST, format!("cannot read the message: {cause}")))
}

/// The stateless revision that a request names in its `_meta`, or `None` if the request belongs to
/// a session with a handshake.
pub(super) fn stateless_revision(
    method: &str,
    params: &Object<'_>,
) -> Result<Option<Revision>, Raw> {
    let request_meta = Object::of(params.get("_meta"));
    let Some(date) = request_meta.text(meta::REVISION).filter(|_| method != "initialize") else {
        return Ok((method == "server/discover").then_some(Revision::July2026));
    };
    match Revision::named(&date) {
        Some(revision) if !revision.is_stateless() => Ok(None),
        Some(_) if request_meta.get(meta::CAPABILITIES).is_none() => {
            Err(wire::error(wire::INVALID_PARAMS, format!("`_meta` lacks {}", meta::CAPABILITIES)))
        }
        Some(revision) => Ok(Some(revision)),
        None => Err(unsupported(&date)),
    }
}

pub(super) fn unsupported(date: &str) -> Raw {
    raw(&json!({
        "code": wire::UNSUPPORTED_REVISION,
        "message": "Unsupported protocol version",
        "data": {"supported": Revision::ALL.map(Revision::date), "requested": date},
    }))
}

pub(super) fn capabilities(json: Option<&RawValue>) -> Arc<Value> {
    let json = json.filter(|json| json.get().len() <= MAX_CAPABILITY_BYTES);
    Arc::new(json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default())
}
