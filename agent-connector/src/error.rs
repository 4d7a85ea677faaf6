use std::fmt;

/// The error type of the traits that users implement.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// `Result` with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Something kept this crate from doing what was asked.
///
/// A fault in the thing being examined is not an error: an agent that fails and
/// work that is rejected are ordinary results.
pub struct Error(Box<Inner>);

struct Inner {
    kind: Kind,
    message: String,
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
    pub(crate) fn io(action: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(Kind::Io, format_args!("cannot {action}: {cause}"))
    }

    /// For `map_err`: "cannot `verb` `path`: cause".
    #[cfg(feature = "gate")]
    pub(crate) fn at(verb: &str, path: &std::path::Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| {
            Self::io(
                format_args!("{verb} {}", crate::text::escape_controls(&path.to_string_lossy())),
                cause,
            )
        }
    }

    pub(crate) fn journal(action: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(Kind::Journal, format_args!("the journal cannot {action}: {cause}"))
    }

    #[cfg(feature = "gate")]
    pub(crate) fn refused(message: impl fmt::Display) -> Self {
        Self::new(Kind::Refused, message)
    }

    fn new(kind: Kind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Inner { kind, message }))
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

impl std::error::Error for Error {}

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
