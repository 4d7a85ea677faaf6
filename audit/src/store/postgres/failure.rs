use std::error::Error as _;
use std::fmt::Write;

use crate::error::{Error, Result};

/// Why one attempt failed.
pub(super) enum Failure {
    /// The connection is gone or the server is not ready. Another attempt may succeed.
    Passing(Error),
    Final(Error),
}

pub(super) type Attempt<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        // Connection trouble, a rolled-back transaction, or a server that is stopping or starting.
        const PASSING: [&str; 6] = ["08", "40", "57P01", "57P02", "57P03", "25P03"];
        let is_passing = error
            .code()
            .is_none_or(|code| PASSING.iter().any(|class| code.code().starts_with(class)));
        let described = Error::other(describe(&error));
        // A server's own error is not kept as the source, because its detail can quote rows.
        let error =
            if error.as_db_error().is_some() { described } else { described.caused_by(error) };
        if is_passing { Self::Passing(error) } else { Self::Final(error) }
    }
}

impl Failure {
    pub(super) fn into_error(self) -> Error {
        match self {
            Self::Passing(error) | Self::Final(error) => error,
        }
    }
}

/// The error with its causes. A server's detail is left out, since it can quote rows.
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    if let Some(error) = error.as_db_error() {
        return error.message().to_owned();
    }
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        let _ = write!(text, ": {cause}");
    }
    text
}
