use std::panic::AssertUnwindSafe;
use std::{fmt, io, iter};

/// The error type of the traits that users implement.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// `Result` with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Something kept this crate from doing what was asked.
///
/// A fault in the thing being examined is not an error: an agent that fails and
/// work that is rejected are ordinary results.
///
/// The message is complete in itself. [`source`](std::error::Error::source) gives the error that
/// caused it, for a program that wants to look at that.
pub struct Error(Box<Inner>);

struct Inner {
    kind: Kind,
    message: String,
    // The cause is unwind safe because it is only ever read, so a panic cannot leave it half
    // changed.
    cause: AssertUnwindSafe<Option<BoxError>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    InvalidInput,
    Io,
    Journal,
    Refused,
}

impl Error {
    /// The caller's input cannot be used. An [`Agent`](crate::Agent) of your own
    /// returns this for a request that its CLI cannot take.
    pub fn invalid_input(message: impl fmt::Display) -> Self {
        Self::new(Kind::InvalidInput, message)
    }

    /// `action` completes the sentence "cannot ...".
    pub(crate) fn io(action: impl fmt::Display, cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        Self::new(Kind::Io, format_args!("cannot {action}: {cause}")).caused_by(cause)
    }

    /// A path from the caller cannot be used. The message reads "`problem`: `cause`".
    #[cfg(feature = "gate")]
    pub(crate) fn unusable_path(problem: impl fmt::Display, cause: io::Error) -> Self {
        Self::invalid_input(format_args!("{problem}: {cause}")).caused_by(cause)
    }

    /// Makes a closure for `map_err`, whose error reads "cannot `verb` `path`: cause".
    #[cfg(feature = "gate")]
    pub(crate) fn at(verb: &str, path: &std::path::Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| {
            Self::io(
                format_args!("{verb} {}", crate::text::escape_controls(&path.to_string_lossy())),
                cause,
            )
        }
    }

    pub(crate) fn journal(action: impl fmt::Display, cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        Self::new(Kind::Journal, format_args!("the journal cannot {action}: {cause}"))
            .caused_by(cause)
    }

    #[cfg(feature = "gate")]
    pub(crate) fn refused(message: impl fmt::Display) -> Self {
        Self::new(Kind::Refused, message)
    }

    fn new(kind: Kind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Inner { kind, message, cause: AssertUnwindSafe(None) }))
    }

    /// Keeps `cause` as the source, and leaves the message as it is.
    pub(crate) fn caused_by(mut self, cause: impl Into<BoxError>) -> Self {
        *self.0.cause = Some(cause.into());
        self
    }

    /// The kind of the first I/O error among this error's causes, if there is one.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        let mut causes = iter::successors(std::error::Error::source(self), |cause| cause.source());
        causes.find_map(|cause| cause.downcast_ref().map(io::Error::kind))
    }

    /// Whether an argument, contract or file from the caller was unusable.
    pub fn is_invalid_input(&self) -> bool {
        self.0.kind == Kind::InvalidInput
    }

    /// Whether the [`Journal`](crate::Journal) failed.
    pub fn is_journal(&self) -> bool {
        self.0.kind == Kind::Journal
    }

    /// Whether the action was refused because it was not safe, such as a release
    /// over a file that has changed. Nothing was done.
    pub fn is_refused(&self) -> bool {
        self.0.kind == Kind::Refused
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.cause.as_deref()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_pointer_sized_and_thread_safe() {
        fn size_of_shared<T: Send + Sync + 'static>() -> usize {
            size_of::<T>()
        }
        assert_eq!(size_of_shared::<Error>(), size_of::<usize>());
    }
}
