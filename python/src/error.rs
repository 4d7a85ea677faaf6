//! Describes the libraries' errors, so that Python can raise them as the exceptions in
//! `kumiki.errors`.

use std::fmt::Display;
use std::{io, iter};

use kumiki::catalog::{Code, Failure};
use pyo3::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::outcome;

pub(crate) type Result<T> = std::result::Result<T, Error>;

type Cause = dyn std::error::Error + 'static;

/// The description of an exception. It is plain data, so a thread without the GIL can make one.
#[derive(Debug, Serialize)]
pub(crate) struct Error(Box<Description>);

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    class: &'static str,
    message: String,
    attributes: Value,
    os_error: Option<OsError>,
    /// The report of a run that ended, but whose receipt could not be signed.
    unsigned_outcome: Option<Value>,
}

/// What the operating system reported. Python makes it the exception's `__cause__`.
#[derive(Debug, Serialize)]
struct OsError {
    /// The `errno` or, on Windows, the system's error code. It is `None` if a library made the
    /// error.
    code: Option<i32>,
    kind: String,
    message: String,
}

impl Error {
    pub(crate) fn new(class: &'static str, message: impl Display) -> Self {
        Self(Box::new(Description {
            class,
            message: message.to_string(),
            attributes: json!({}),
            os_error: None,
            unsigned_outcome: None,
        }))
    }

    /// An error that has the message of `cause`, and is caused by it.
    pub(crate) fn from_cause(class: &'static str, cause: &Cause) -> Self {
        Self::new(class, cause).caused_by(cause)
    }

    /// Keeps the operating system's error, if `cause` is such an error or was caused by one.
    pub(crate) fn caused_by(mut self, cause: &Cause) -> Self {
        self.0.os_error = find::<io::Error>(cause).map(|os_error| OsError {
            code: os_error.raw_os_error(),
            kind: format!("{:?}", os_error.kind()),
            message: os_error.to_string(),
        });
        self
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new("InvalidInputError", message)
    }

    pub(crate) fn failed(message: impl Display) -> Self {
        Self::new("KumikiError", message)
    }

    /// The error for a catalog or mounts that cannot be set up from the given files and settings.
    pub(crate) fn invalid_setup(cause: kumiki::catalog::Error) -> Self {
        Self::from_cause("InvalidInputError", &cause)
    }

    fn with(mut self, attribute: &str, value: Value) -> Self {
        self.0.attributes[attribute] = value;
        self
    }
}

/// The first error of type `E` in the chain that starts at `cause`.
fn find<E: std::error::Error + 'static>(cause: &Cause) -> Option<&E> {
    iter::successors(Some(cause), |&cause| cause.source()).find_map(|cause| cause.downcast_ref())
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
    fn from(cause: kumiki::Error) -> Self {
        // An error can meet several of these conditions, so the most specific ones come first.
        let classes = [
            (cause.is_outcome_unknown(), "OutcomeUnknownError"),
            (cause.is_invalid_input(), "InvalidInputError"),
            (cause.is_damaged(), "DamagedLogError"),
            (cause.is_unverified(), "VerificationError"),
            (cause.is_refused(), "RefusedError"),
            (find(&cause).is_some_and(kumiki::audit::Error::is_pruned), "PrunedError"),
            (cause.is_not_found(), "NotFoundError"),
        ];
        let class = classes.into_iter().find_map(|(holds, class)| holds.then_some(class));
        let mut error = Self::from_cause(class.unwrap_or("KumikiError"), &cause);
        error.0.unsigned_outcome =
            cause.unsigned_outcome().map(|outcome| outcome::to_json(outcome, None));
        error
    }
}

impl From<kumiki::agent_connector::Error> for Error {
    fn from(error: kumiki::agent_connector::Error) -> Self {
        kumiki::Error::from(error).into()
    }
}

impl From<kumiki::audit::Error> for Error {
    fn from(error: kumiki::audit::Error) -> Self {
        kumiki::Error::from(error).into()
    }
}

impl From<kumiki::catalog::Error> for Error {
    fn from(error: kumiki::catalog::Error) -> Self {
        Self::from_cause("KumikiError", &error)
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
        f.write_str(&self.0.message)
    }
}
