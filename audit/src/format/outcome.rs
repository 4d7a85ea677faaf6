use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// How an action went: the `result` member of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Outcome {
    /// The action is about to begin. A later entry should say how it ended.
    Started,
    /// The action was done.
    Success,
    /// The action failed.
    Error,
    /// The action was stopped or refused.
    Aborted,
    /// The action was only described.
    DryRun,
}

impl Outcome {
    pub(crate) const ALL: [Self; 5] =
        [Self::Started, Self::Success, Self::Error, Self::Aborted, Self::DryRun];

    /// The word that the log stores, such as `dry-run`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Success => "success",
            Self::Error => "error",
            Self::Aborted => "aborted",
            Self::DryRun => "dry-run",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Outcome {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|outcome| outcome.as_str() == word).ok_or_else(|| {
            let known = Self::ALL.map(Self::as_str).join(", ");
            Error::invalid(format_args!("unknown result {word:?}: expected one of {known}"))
        })
    }
}
