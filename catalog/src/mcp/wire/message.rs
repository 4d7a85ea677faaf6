//! JSON-RPC messages, whose payloads stay text.

use serde_json::json;
use serde_json::value::RawValue;

use super::{INVALID_REQUEST, PARSE_ERROR};
use crate::gateway::Answer;
use crate::json::{self, Object, Raw, raw};

/// The most messages in a batch. A batch is answered in one piece, so this bounds the memory for
/// its replies.
const MAX_BATCH: usize = 100;

#[derive(Debug)]
pub(crate) enum Message {
    Request {
        id: Raw,
        method: String,
        params: Option<Raw>,
    },
    Notification {
        method: String,
        params: Option<Raw>,
    },
    Response {
        id: Raw,
        answer: Answer,
    },
    /// A request that cannot be read, and the error to answer it with. The id may be `null`.
    Unreadable {
        id: Raw,
        error: Raw,
    },
}

/// What one line, body or event held.
#[derive(Debug)]
pub(crate) struct Incoming {
    pub(crate) messages: Vec<Message>,
    pub(crate) is_batch: bool,
}

impl Incoming {
    /// Parses `bytes` as a message or a batch. Everything below a message's top level stays text.
    pub(super) fn parse(bytes: &[u8]) -> serde_json::Result<Self> {
        let json: &RawValue = serde_json::from_slice(bytes)?;
        if !json.get().starts_with('[') {
            return Ok(Self::one(Message::parse(json)));
        }
        Ok(match json::items(json, MAX_BATCH).filter(|batch| !batch.is_empty()) {
            Some(batch) => {
                Self { messages: batch.into_iter().map(Message::parse).collect(), is_batch: true }
            }
            None => {
                Self::one(invalid(None, &format!("a batch must have 1 to {MAX_BATCH} messages")))
            }
        })
    }

    /// Makes the error for a message that cannot be read, so that whoever waits for it learns why.
    /// `outline` is the top level of that message.
    pub(super) fn unreadable(outline: &[u8], cause: &str) -> Self {
        let cause = format!("cannot read the message: {cause}");
        let outline = serde_json::from_slice(outline).map(Message::parse);
        Self::one(match outline {
            Ok(Message::Request { id, .. }) => {
                Message::Unreadable { id, error: error(INVALID_REQUEST, cause) }
            }
            Ok(Message::Response { id, .. }) => {
                Message::Response { id, answer: Err(error(PARSE_ERROR, cause)) }
            }
            Ok(Message::Notification { .. }) => return Self { messages: vec![], is_batch: false },
            _ => Message::Unreadable { id: raw(&()), error: error(PARSE_ERROR, cause) },
        })
    }

    fn one(message: Message) -> Self {
        Self { messages: vec![message], is_batch: false }
    }
}

impl Message {
    fn parse(json: &RawValue) -> Self {
        let Some(message) = Object::parse(json) else {
            return invalid(None, "a message must be a JSON object");
        };
        let member = |key| message.get(key).filter(|value| value.get() != "null");
        let owned = |key| member(key).map(RawValue::to_owned);
        if member("id").is_some_and(|id| id.get().starts_with(['{', '[', 't', 'f'])) {
            return invalid(None, "an id must be a string or a number");
        }
        match (owned("id"), message.text("method")) {
            (Some(id), Some(method)) => Self::Request { id, method, params: owned("params") },
            (None, Some(method)) => Self::Notification { method, params: owned("params") },
            (id, None) => match (owned("error"), message.get("result")) {
                (Some(error), _) => Self::Response { id: or_null(id), answer: Err(error) },
                (_, Some(result)) => {
                    Self::Response { id: or_null(id), answer: Ok(result.to_owned()) }
                }
                _ => invalid(id, "a message must have a method, a result or an error"),
            },
        }
    }

    pub(crate) fn request(id: u64, method: &str, params: Option<Raw>) -> Self {
        Self::Request { id: raw(&id), method: method.to_owned(), params }
    }

    pub(crate) fn notification(method: &str, params: Option<Raw>) -> Self {
        Self::Notification { method: method.to_owned(), params }
    }

    /// The message as JSON on one line, without a line end.
    pub(crate) fn line(&self) -> String {
        let (id, method, key, payload) = match self {
            Self::Request { id, method, params } => {
                (Some(id), Some(method), "params", params.as_ref())
            }
            Self::Notification { method, params } => {
                (None, Some(method), "params", params.as_ref())
            }
            Self::Response { id, answer: Ok(result) } => (Some(id), None, "result", Some(result)),
            Self::Response { id, answer: Err(error) } | Self::Unreadable { id, error } => {
                (Some(id), None, "error", Some(error))
            }
        };
        let mut line = String::with_capacity(payload.map_or(0, |json| json.get().len()) + 128);
        line.push_str(r#"{"jsonrpc":"2.0""#);
        let method = method.map(raw);
        for (key, value) in [("id", id), ("method", method.as_ref()), (key, payload)] {
            if let Some(value) = value {
                line.extend([",\"", key, "\":", value.get()]);
            }
        }
        line.push('}');
        // Line breaks are replaced by spaces. A peer on HTTP may send them, and in JSON they can
        // only be white space.
        match memchr::memchr2(b'\n', b'\r', line.as_bytes()) {
            Some(_) => line.replace(['\n', '\r'], " "),
            None => line,
        }
    }
}

fn or_null(id: Option<Raw>) -> Raw {
    id.unwrap_or_else(|| raw(&()))
}

fn invalid(id: Option<Raw>, rule: &str) -> Message {
    Message::Unreadable { id: or_null(id), error: error(INVALID_REQUEST, rule) }
}

/// A JSON-RPC error object.
pub(crate) fn error(code: i64, message: impl Into<String>) -> Raw {
    raw(&json!({"code": code, "message": message.into()}))
}

pub(crate) fn error_code(error: &RawValue) -> Option<i64> {
    Object::parse(error)?.read("code")
}

pub(crate) fn error_message(error: &RawValue) -> String {
    Object::of(Some(error)).text("message").unwrap_or_else(|| error.get().to_owned())
}
