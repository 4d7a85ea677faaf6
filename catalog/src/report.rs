use std::fmt;

use serde::Serialize;

/// What a load or reload found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LoadReport {
    /// Entries in the catalog.
    pub entries: usize,
    /// Entries that the previous load did not have.
    pub added: usize,
    /// Entries whose spec or location differs from the previous load.
    pub changed: usize,
    /// Entries that only the previous load had.
    pub removed: usize,
    /// Specs and mounts that were left out, and why.
    pub problems: Vec<Problem>,
    /// Paths that were not read: hidden ones, and files whose extension is not that of a spec.
    pub ignored: Vec<String>,
}

/// A spec, directory or mount that was left out. It displays as `location:line: cause`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The file's path, or the location that another kind of source gave.
    pub location: String,
    /// The line, from 1, if the fault is on one.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

impl Problem {
    pub(crate) fn new(location: String, line: Option<usize>, cause: String) -> Self {
        Self { location, line, cause }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.location, self.cause),
            None => write!(f, "{}: {}", self.location, self.cause),
        }
    }
}
