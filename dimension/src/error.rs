use std::fmt;

use crate::message::{list, quote};
use crate::span::{Extent, Span};
use crate::text::with_line_feeds;

/// The result of a fallible operation in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Input that could not be read, or arithmetic that has no exact answer.
///
/// An equation whose dimensions disagree is not an error. It gets a [`Report`](crate::Report) with
/// the verdict "inconsistent".
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Inner>);

#[derive(Clone, PartialEq, Eq)]
struct Inner {
    kind: Kind,
    /// What was being done, such as "cannot read the unit `m/`".
    action: Option<String>,
    cause: String,
    help: Option<String>,
    /// The names that are not declared, as they were written. The cause is about the first.
    undeclared: Vec<String>,
    extent: Option<Extent>,
    place: Option<(String, Span)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Invalid,
    Undeclared,
    Limit,
}

impl Error {
    /// Whether an equation used a name that is neither declared nor listed as unknown.
    pub fn is_undeclared(&self) -> bool {
        self.0.kind == Kind::Undeclared
    }

    /// Every name in the equation that is neither declared nor listed as unknown, as it was written.
    pub fn undeclared_names(&self) -> &[String] {
        &self.0.undeclared
    }

    /// Whether the input exceeded one of the [`limits`](crate::limits), or an exponent overflowed.
    pub fn is_limit(&self) -> bool {
        self.0.kind == Kind::Limit
    }

    /// The part of the equation that is at fault, if the error is about an equation.
    pub fn span(&self) -> Option<Span> {
        self.0.place.as_ref().map(|(_, span)| *span)
    }

    #[cold]
    fn new(kind: Kind, cause: String) -> Self {
        Self(Box::new(Inner {
            kind,
            action: None,
            cause,
            help: None,
            undeclared: Vec::new(),
            extent: None,
            place: None,
        }))
    }

    pub(crate) fn invalid(cause: impl Into<String>) -> Self {
        Self::new(Kind::Invalid, cause.into())
    }

    /// An error for the undeclared `name`, with `cause` as its message.
    pub(crate) fn undeclared(name: &str, cause: String) -> Self {
        let mut error = Self::new(Kind::Undeclared, cause);
        error.0.undeclared.push(name.to_owned());
        error
    }

    /// Adds the undeclared names of `other` to this error.
    pub(crate) fn and_undeclared(mut self, other: Self) -> Self {
        for name in other.0.undeclared {
            if !self.0.undeclared.contains(&name) {
                self.0.undeclared.push(name);
            }
        }
        self
    }

    fn cause(&self) -> String {
        let others: Vec<_> = self.0.undeclared.iter().skip(1).map(|name| quote(name)).collect();
        match others.len() {
            0 => self.0.cause.clone(),
            1 => format!("{}, nor is {}", self.0.cause, others[0]),
            _ => format!("{}, nor are {}", self.0.cause, list(&others, "and")),
        }
    }

    pub(crate) fn limit(cause: impl Into<String>) -> Self {
        Self::new(Kind::Limit, cause.into())
    }

    #[cold]
    pub(crate) fn overflow() -> Self {
        Self::limit("an exponent overflowed 32 bits")
    }

    #[cold]
    pub(crate) fn too_many(what: &str, most: usize) -> Self {
        Self::limit(format!("there are more {what} than the limit of {most}"))
    }

    #[cold]
    pub(crate) fn too_long(what: &str, most_bytes: usize) -> Self {
        Self::limit(format!("{what} is longer than the limit of {most_bytes} bytes"))
    }

    #[cold]
    pub(crate) fn too_deep() -> Self {
        Self::limit(format!("nesting is deeper than the limit of {}", crate::limits::DEPTH))
    }

    /// Sets the part of the equation that is at fault, unless a more precise part is already set.
    pub(crate) fn at(mut self, extent: Extent) -> Self {
        self.0.extent.get_or_insert(extent);
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn during(mut self, action: String) -> Self {
        self.0.action = Some(action);
        self
    }

    /// Attaches the error to `text`, which is at `index` in a system of `count` texts.
    pub(crate) fn in_equation(mut self, text: &str, index: usize, count: usize) -> Self {
        let span = self.0.extent.map(|extent| Span::new(text, index, extent));
        let which =
            if count > 1 { format!("equation {}", index + 1) } else { "the equation".into() };
        let at = span.map(|span| format!(" at character {}", span.chars().start + 1));
        self.0.place = span.map(|span| (with_line_feeds(text).into_owned(), span));
        self.during(format!("cannot check {which}{}", at.unwrap_or_default()))
    }

    /// The cause, the help, and the text that they are about.
    #[cfg(feature = "render")]
    pub(crate) fn located(&self) -> Option<(String, Option<&str>, &str, Span)> {
        let (text, span) = self.0.place.as_ref()?;
        Some((self.cause(), self.0.help.as_deref(), text, *span))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(action) = &self.0.action {
            write!(f, "{action}: ")?;
        }
        f.write_str(&self.cause())?;
        match &self.0.help {
            Some(help) => write!(f, "; {help}"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Error").field(&self.0.kind).field(&self.to_string()).finish()
    }
}

impl std::error::Error for Error {}
