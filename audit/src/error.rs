use std::fmt::{self, Display};
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;
use std::{io, iter};

/// The result of this crate's fallible operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation could not be done.
///
/// A fault that verification finds in a log is not an error: it is in the
/// [`Report`](crate::Report). Cloning is cheap, since one failed commit has many callers.
///
/// The message is complete in itself. [`source`](std::error::Error::source) gives the error that
/// caused it, for a program that wants to look at that.
#[derive(Clone)]
pub struct Error(Arc<Inner>);

struct Inner {
    kind: Kind,
    message: String,
    // The cause is only ever read, so a panic cannot leave it half changed.
    cause: AssertUnwindSafe<Option<Cause>>,
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    InvalidInput,
    NotFound,
    Pruned,
    Damaged,
    OutcomeUnknown,
    Unverified,
    Other,
}

impl Error {
    fn new(kind: Kind, message: impl Display) -> Self {
        Self(Arc::new(Inner { kind, message: message.to_string(), cause: AssertUnwindSafe(None) }))
    }

    /// A failure of something that this crate relies on, which changed nothing.
    pub(crate) fn from_cause(cause: impl Into<Cause>) -> Self {
        let cause = cause.into();
        Self::other(&cause).caused_by(cause)
    }

    /// Turns a failure in the middle of a write into one whose outcome is unknown.
    pub(crate) fn in_doubt(self) -> Self {
        Self::outcome_unknown(&self).caused_by(self)
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(Kind::InvalidInput, message)
    }

    pub(crate) fn pruned(log: impl Display, seq: u64, start: u64) -> Self {
        let message = format!("entry {seq} was pruned: the log at {log} starts at entry {start}");
        Self::new(Kind::Pruned, message)
    }

    /// Puts the action that failed in front of the message.
    pub(crate) fn during(self, action: impl Display) -> Self {
        Self::new(self.0.kind, format_args!("cannot {action}: {self}")).caused_by(self)
    }

    /// For a [`Store`](crate::Store) or [`Signer`](crate::Signer) of your own: keeps `cause` as the
    /// source, and leaves the message as it is.
    #[must_use]
    pub fn caused_by(self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let (kind, message) = (self.0.kind, self.0.message.clone());
        Self(Arc::new(Inner { kind, message, cause: AssertUnwindSafe(Some(cause.into())) }))
    }

    /// For a [`Store`](crate::Store) or [`Signer`](crate::Signer) of your own: a failure that
    /// changed nothing.
    pub fn other(cause: impl Display) -> Self {
        Self::new(Kind::Other, cause)
    }

    /// For a [`Store`](crate::Store) of your own: a failure after which the entries may or may
    /// not be stored.
    pub fn outcome_unknown(cause: impl Display) -> Self {
        Self::new(
            Kind::OutcomeUnknown,
            format_args!("outcome unknown, the entries may or may not be in the log: {cause}"),
        )
    }

    /// For a [`Store`](crate::Store) of your own: there is no log at its place.
    pub fn not_found(message: impl Display) -> Self {
        Self::new(Kind::NotFound, message)
    }

    /// For a [`Store`](crate::Store) of your own: `log` is not as it was written, and nothing was
    /// changed.
    pub fn damaged(log: impl Display, cause: impl Display) -> Self {
        Self::new(Kind::Damaged, format_args!("the log at {log} is damaged: {cause}"))
    }

    /// For a [`Signer`](crate::Signer) of your own: it will not vouch for what it was given.
    pub fn unverified(message: impl Display) -> Self {
        Self::new(Kind::Unverified, message)
    }

    /// An event, key, proof or argument was malformed or over a limit. Nothing was written.
    pub fn is_invalid_input(&self) -> bool {
        self.0.kind == Kind::InvalidInput
    }

    /// There is no log at that place, or no such entry in it.
    pub fn is_not_found(&self) -> bool {
        matches!(self.0.kind, Kind::NotFound | Kind::Pruned)
    }

    /// The entry was in the log, and has been [pruned](crate::Log::prune). It is then also
    /// [not found](Self::is_not_found).
    pub fn is_pruned(&self) -> bool {
        self.0.kind == Kind::Pruned
    }

    /// The log is not as it was written. [`Reader::verify`](crate::Reader::verify) tells more.
    pub fn is_damaged(&self) -> bool {
        self.0.kind == Kind::Damaged
    }

    /// The entries may or may not be in the log. After any other error they are not.
    pub fn is_outcome_unknown(&self) -> bool {
        self.0.kind == Kind::OutcomeUnknown
    }

    /// A checkpoint or proof is well formed, but its signatures, its hashes or its quorum of
    /// witnesses do not hold.
    pub fn is_unverified(&self) -> bool {
        self.0.kind == Kind::Unverified
    }

    /// What the operating system reported, if a call to it is among the causes.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        let mut causes = iter::successors(std::error::Error::source(self), |cause| cause.source());
        causes.find_map(|cause| cause.downcast_ref().map(io::Error::kind))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Error").field(&self.0.kind).field(&self.0.message).finish()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.cause.as_deref()?)
    }
}

/// Names the action and the path of a failed system call.
pub(crate) trait IoContext<T> {
    fn at(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn at(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            Error::other(format_args!("cannot {action} {}: {cause}", path.display()))
                .caused_by(cause)
        })
    }
}
