//! The libraries' errors, as the exceptions in `kumiki.errors`.

use std::fmt::Display;

use kumiki::catalog::{Code, Failure};
use pyo3::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// An exception that has yet to be made, so that a thread without the GIL can hold one.
#[derive(Debug, Serialize)]
pub(crate) struct Error {
    class: &'static str,
    message: String,
    attributes: Value,
}

impl Error {
    pub(crate) fn new(class: &'static str, message: impl Display) -> Self {
        Self { class, message: message.to_string(), attributes: json!({}) }
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new("InvalidInputError", message)
    }

    pub(crate) fn failed(message: impl Display) -> Self {
        Self::new("KumikiError", message)
    }

    /// An error of the first class whose condition holds, or else of the base class.
    fn first_of(classes: &[(bool, &'static str)], message: impl Display) -> Self {
        match classes.iter().find(|(holds, _)| *holds) {
            Some((_, class)) => Self::new(class, message),
            None => Self::failed(message),
        }
    }

    fn with(mut self, attribute: &str, value: Value) -> Self {
        self.attributes[attribute] = value;
        self
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        Python::attach(|py| {
            let made = py
                .import("kumiki.errors")
                .and_then(|errors| errors.call_method1("_from_json", (json!(error).to_string(),)));
            made.map_or_else(|failure| failure, Self::from_value)
        })
    }
}

impl From<kumiki::Error> for Error {
    fn from(error: kumiki::Error) -> Self {
        let classes = [
            (error.is_outcome_unknown(), "OutcomeUnknownError"),
            (error.is_invalid_input(), "InvalidInputError"),
            (error.is_damaged(), "DamagedLogError"),
            (error.is_unverified(), "VerificationError"),
            (error.is_refused(), "RefusedError"),
            (error.is_not_found(), "NotFoundError"),
        ];
        Self::first_of(&classes, error)
    }
}

impl From<kumiki::agent_connector::Error> for Error {
    fn from(error: kumiki::agent_connector::Error) -> Self {
        kumiki::Error::from(error).into()
    }
}

impl From<kumiki::audit::Error> for Error {
    fn from(error: kumiki::audit::Error) -> Self {
        let classes = [
            (error.is_outcome_unknown(), "OutcomeUnknownError"),
            (error.is_invalid_input(), "InvalidInputError"),
            (error.is_pruned(), "PrunedError"),
            (error.is_not_found(), "NotFoundError"),
            (error.is_damaged(), "DamagedLogError"),
            (error.is_unverified(), "VerificationError"),
        ];
        Self::first_of(&classes, error)
    }
}

impl From<kumiki::catalog::Error> for Error {
    fn from(error: kumiki::catalog::Error) -> Self {
        Self::failed(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let class = match failure.code() {
            Code::EntryNotFound => "ToolNotFoundError",
            Code::InvalidInputs => "ToolInputError",
            Code::Denied => "ToolDeniedError",
            Code::Timeout => "ToolTimeoutError",
            _ => "ToolError",
        };
        let payload = failure.payload_json().and_then(|json| serde_json::from_str(json).ok());
        Self::new(class, failure.message())
            .with("code", failure.code().as_str().into())
            .with("payload", payload.unwrap_or_default())
    }
}

impl From<kumiki::d8_logic::Error> for Error {
    fn from(error: kumiki::d8_logic::Error) -> Self {
        Self::new(if error.is_limit() { "LimitError" } else { "InvalidInputError" }, error)
    }
}

impl From<kumiki::dimension::Error> for Error {
    fn from(error: kumiki::dimension::Error) -> Self {
        if error.is_limit() {
            return Self::new("LimitError", error);
        }
        let span = error.span().map(|span| [span.chars().start, span.chars().end]);
        Self::new("NotationError", &error)
            .with("span", json!(span))
            .with("undeclared", json!(error.undeclared_names()))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}
