use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use crate::text::shorten;

/// Every message is cut to this many bytes, including a handler's own, because a model has to read
/// it.
const MAX_MESSAGE_BYTES: usize = 16 * 1024;

/// The kind of a [`Failure`], sent to clients as `error.code`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Code {
    /// No entry has that name.
    EntryNotFound,
    /// The entry's spec cannot be read, or its schema cannot be compiled.
    InvalidSpec,
    /// The spec names no handler, or one that nobody registered.
    HandlerNotRegistered,
    /// The caller can succeed by sending other inputs.
    InvalidInputs,
    /// An interceptor or the handler refused the call.
    Denied,
    /// The call passed its time limit.
    Timeout,
    /// The handler failed, panicked or returned too much.
    HandlerFailed,
    /// The caller gave up. MCP sends no reply to a cancelled request, so clients never see this.
    Cancelled,
}

impl Code {
    /// The code as clients see it, such as `entry-not-found`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::EntryNotFound => "entry-not-found",
            Self::InvalidSpec => "invalid-spec",
            Self::HandlerNotRegistered => "handler-not-registered",
            Self::InvalidInputs => "invalid-inputs",
            Self::Denied => "denied",
            Self::Timeout => "timeout",
            Self::HandlerFailed => "handler-failed",
            Self::Cancelled => "cancelled",
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// Why one call gave no result. It serialises as `{"error": {"code", "message"}}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure(Box<Inner>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Inner {
    code: Code,
    message: String,
    payload: Option<Payload>,
}

/// A mounted server's answer, exactly as the server wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "mcp"), allow(dead_code))]
pub(crate) enum Payload {
    /// A tool's result, which has `isError` or is too large.
    Result(Box<str>),
    /// A JSON-RPC error.
    Error(Box<str>),
}

impl Failure {
    /// A failure with any code. A message longer than 16 KiB is cut.
    pub fn new(code: Code, message: impl fmt::Display) -> Self {
        let message = shorten(message.to_string(), MAX_MESSAGE_BYTES);
        Self(Box::new(Inner { code, message, payload: None }))
    }

    /// The inputs are wrong. Say where and what was expected, so that a model can correct itself.
    pub fn invalid_inputs(message: impl fmt::Display) -> Self {
        Self::new(Code::InvalidInputs, message)
    }

    /// The call is not permitted.
    pub fn denied(message: impl fmt::Display) -> Self {
        Self::new(Code::Denied, message)
    }

    /// The work itself went wrong.
    pub fn handler_failed(message: impl fmt::Display) -> Self {
        Self::new(Code::HandlerFailed, message)
    }

    /// The kind of failure.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// What went wrong, without the code.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The mounted server's whole answer, as JSON text, if it gave one: a result that has
    /// `isError` or is too large, or a JSON-RPC error.
    pub fn payload_json(&self) -> Option<&str> {
        self.payload().map(|(Payload::Result(json) | Payload::Error(json))| &**json)
    }

    pub(crate) fn payload(&self) -> Option<&Payload> {
        self.0.payload.as_ref()
    }

    pub(crate) fn with_payload(mut self, payload: Payload) -> Self {
        self.0.payload = Some(payload);
        self
    }

    pub(crate) fn to_json(&self) -> Value {
        json!({"error": {"code": self.code().as_str(), "message": self.message()}})
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.message())
    }
}

impl std::error::Error for Failure {}

impl Serialize for Failure {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::handler_failed(error)
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::handler_failed(error)
    }
}
