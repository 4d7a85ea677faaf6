use alloc::boxed::Box;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// Input that is malformed, or exceeds a stated limit.
///
/// A law that fails, a formula that is not valid and an incomplete set are results, not errors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Inner>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Inner {
    kind: Kind,
    message: String,
    span: Option<Range<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Invalid,
    Limit,
}

impl Error {
    /// Whether the input was refused for its size, so that the question remains undecided.
    pub fn is_limit(&self) -> bool {
        self.0.kind == Kind::Limit
    }

    /// The bytes of a formula's text that are at fault. The range is empty where the text ends too
    /// soon, and always lies on character boundaries.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.clone()
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self(Box::new(Inner { kind: Kind::Invalid, message: message.into(), span: None }))
    }

    pub(crate) fn limit(message: impl Into<String>) -> Self {
        Self(Box::new(Inner { kind: Kind::Limit, message: message.into(), span: None }))
    }

    /// Puts the action that failed in front of the cause.
    pub(crate) fn context(mut self, action: impl fmt::Display) -> Self {
        self.0.message = format!("{action}: {}", self.0.message);
        self
    }

    pub(crate) fn at(mut self, span: Range<usize>) -> Self {
        self.0.span = Some(span);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl core::error::Error for Error {}

/// Quotes the user's text for a message, escaped and cut short.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Lists items in a message.
pub(crate) fn join(items: impl IntoIterator<Item = impl fmt::Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
