use std::panic::AssertUnwindSafe;
use std::{fmt, io, iter};

use kumiki_agent_connector::{self as connector, BoxError};

/// `Result` with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error from the agent connector or the audit log, where the two work together.
///
/// The message is complete in itself. [`source`](std::error::Error::source) gives the library's own
/// error. The predicates look through all the causes, so they give the same answer for a failure of
/// the log whether or not it came through the connector.
pub struct Error(Box<Inner>);

struct Inner {
    kind: Kind,
    message: String,
    // The cause is only ever read, so a panic cannot leave it half changed.
    cause: AssertUnwindSafe<Option<BoxError>>,
    #[cfg(feature = "gate")]
    unsigned: Option<connector::gate::Outcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    InvalidInput,
    Refused,
    Other,
}

impl Error {
    pub(crate) fn new(kind: Kind, message: impl fmt::Display) -> Self {
        Self(Box::new(Inner {
            kind,
            message: message.to_string(),
            cause: AssertUnwindSafe(None),
            #[cfg(feature = "gate")]
            unsigned: None,
        }))
    }

    /// An error with the message of `cause`, which is kept as its source.
    pub(crate) fn from_cause(kind: Kind, cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        Self::new(kind, &cause).caused_by(cause)
    }

    /// Keeps `cause` as the source, and leaves the message as it is.
    pub(crate) fn caused_by(mut self, cause: impl Into<BoxError>) -> Self {
        *self.0.cause = Some(cause.into());
        self
    }

    /// Whether an argument, contract, key or receipt from the caller was unusable.
    pub fn is_invalid_input(&self) -> bool {
        self.0.kind == Kind::InvalidInput
    }

    /// Whether something did not verify, or an action was refused as unsafe.
    pub fn is_refused(&self) -> bool {
        self.0.kind == Kind::Refused
    }

    /// Whether a write failed in such a way that its entry may or may not be in the log. After any
    /// other failed write, the entry is not in the log.
    pub fn is_outcome_unknown(&self) -> bool {
        self.causes().any(kumiki_audit::Error::is_outcome_unknown)
    }

    /// Whether the log is not as it was written.
    pub fn is_damaged(&self) -> bool {
        self.causes().any(kumiki_audit::Error::is_damaged)
    }

    /// Whether a signature, a hash or a quorum of witnesses did not hold.
    pub fn is_unverified(&self) -> bool {
        self.causes().any(kumiki_audit::Error::is_unverified)
    }

    /// Whether there is no log at that place, or no such entry in it.
    pub fn is_not_found(&self) -> bool {
        self.causes().any(kumiki_audit::Error::is_not_found)
    }

    /// Whether the connector could not record a step, or read one back.
    pub fn is_journal(&self) -> bool {
        self.causes().any(connector::Error::is_journal)
    }

    /// What the operating system reported, if a call to it is among the causes.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.causes().next().map(io::Error::kind)
    }

    /// The causes that are of type `E`, from the nearest to the deepest.
    fn causes<E: std::error::Error + 'static>(&self) -> impl Iterator<Item = &E> {
        let causes = iter::successors(std::error::Error::source(self), |cause| cause.source());
        causes.filter_map(|cause| cause.downcast_ref())
    }

    fn convert(is_invalid_input: bool, is_refused: bool, error: impl Into<BoxError>) -> Self {
        match (is_invalid_input, is_refused) {
            (true, _) => Self::from_cause(Kind::InvalidInput, error),
            (_, true) => Self::from_cause(Kind::Refused, error),
            _ => Self::from_cause(Kind::Other, error),
        }
    }
}

#[cfg(feature = "gate")]
impl Error {
    /// The run's outcome, if the run ended but has no receipt, because the signing or the writing of
    /// a PEV job's artifacts failed.
    ///
    /// The agent's work is not lost. Once the cause is mended, give this outcome to
    /// [`Supervisor::sign`](crate::Supervisor::sign), or reopen the run.
    pub fn unsigned_outcome(&self) -> Option<&connector::gate::Outcome> {
        let of_job = || self.causes().next().map(connector::pev::UnwrittenArtifacts::outcome);
        self.0.unsigned.as_ref().or_else(of_job)
    }

    pub(crate) fn with_unsigned_outcome(mut self, outcome: connector::gate::Outcome) -> Self {
        self.0.unsigned = Some(outcome);
        self
    }
}

impl From<connector::Error> for Error {
    fn from(error: connector::Error) -> Self {
        Self::convert(error.is_invalid_input(), error.is_refused(), error)
    }
}

impl From<kumiki_audit::Error> for Error {
    fn from(error: kumiki_audit::Error) -> Self {
        Self::convert(error.is_invalid_input(), error.is_unverified() || error.is_damaged(), error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.cause.as_deref()?)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn is_pointer_sized_and_thread_safe() {
        let error: Box<dyn Send + Sync> = Box::new(super::Error::new(super::Kind::Other, ""));
        assert_eq!(size_of_val(&*error), size_of::<usize>());
    }
}
