use std::panic::AssertUnwindSafe;
use std::{fmt, io, iter};

/// A result whose error is, unless stated, this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A catalog or its server could not be set up, reloaded or run.
///
/// One call that goes wrong is a [`Failure`](crate::Failure), and one bad spec is a
/// [`Problem`](crate::Problem) in the load report.
///
/// The message is complete in itself. [`source`](std::error::Error::source) gives the error that
/// caused it, for a program that wants to look at that.
pub struct Error(Box<Inner>);

struct Inner {
    action: String,
    // The cause is only ever read, so a panic cannot leave it half changed.
    cause: AssertUnwindSafe<Cause>,
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

impl Error {
    pub(crate) fn new(action: impl Into<String>, cause: impl Into<Cause>) -> Self {
        Self(Box::new(Inner { action: action.into(), cause: AssertUnwindSafe(cause.into()) }))
    }

    /// What the operating system reported, if a call to it is among the causes.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        let mut causes = iter::successors(std::error::Error::source(self), |cause| cause.source());
        causes.find_map(|cause| cause.downcast_ref().map(io::Error::kind))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot {}: {}", self.0.action, *self.0.cause)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&**self.0.cause)
    }
}
