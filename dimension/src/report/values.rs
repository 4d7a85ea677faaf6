//! What a report says about numbers, and about how much of a document was checked.

use std::fmt;

use serde::Serialize;

use crate::Span;

/// Whether the values of the sides agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Values {
    /// Some sides were compared, and none differ. For equations, every side that has only numbers
    /// and units was compared. For a document, [`Coverage`] says how many chains were compared.
    Agree,
    /// Some side differs from the one before it.
    Differ,
    /// No sides differ, but there was nothing to compare, or some side could not be computed.
    Unchecked,
}

/// The numbers behind a [`Code::ValueMismatch`](crate::Code::ValueMismatch).
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    ratio: Option<f64>,
    cause: Option<Cause>,
    pub(super) reference: Span,
}

// This is sound because the ratio is never NaN.
impl Eq for Difference {}

/// The likely cause of a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// A prefix was dropped, added or changed, as in `5 km = 5 m`.
    Prefix,
    /// A power of ten is wrong.
    PowerOfTen,
    /// One unit was used in place of another, or a factor such as 60 or 2.54 was left out.
    Conversion,
    /// The sign is wrong.
    Sign,
    /// The ratio is 2 or 4, or the inverse of one of them.
    FactorOfTwo,
    /// The ratio is π, 2π or 4π, or the inverse of one of them.
    FactorOfPi,
}

/// How much of a document was checked.
///
/// A *chain* is an equation with any number of sides, such as `F = ma = 6 N`. Each chain counts in
/// exactly one of `checked`, `definitions` and `skipped`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The chains that were found.
    pub chains: usize,
    /// The chains in which dimensions or values were compared.
    pub checked: usize,
    /// The chains in which dimensions were compared.
    pub dimensions: usize,
    /// The chains in which values were compared.
    pub values: usize,
    /// The chains that only give a symbol its meaning, such as `m = 2 kg`.
    pub definitions: usize,
    /// The chains in which nothing could be checked. Each has a warning that says why.
    pub skipped: usize,
}

impl Difference {
    pub(crate) fn new(ratio: Option<f64>, cause: Option<Cause>, reference: Span) -> Self {
        Self { ratio, cause, reference }
    }

    /// The value of the offending side divided by that of the [reference](Self::reference). It is
    /// `None` if either value is zero.
    pub fn ratio(&self) -> Option<f64> {
        self.ratio
    }

    /// The likely mistake, if the ratio suggests one.
    pub fn cause(&self) -> Option<Cause> {
        self.cause
    }

    /// The side that the offending side was compared with.
    pub fn reference(&self) -> Span {
        self.reference
    }
}

impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Agree => "agree",
            Self::Differ => "differ",
            Self::Unchecked => "unchecked",
        })
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Prefix => "a wrong prefix",
            Self::PowerOfTen => "a wrong power of ten",
            Self::Conversion => "a missed conversion of units",
            Self::Sign => "a wrong sign",
            Self::FactorOfTwo => "a factor of 2 or its square",
            Self::FactorOfPi => "a factor of π, 2π or 4π",
        })
    }
}
