//! What a report says about numbers, and about how much of a document was checked.

use std::fmt;

use serde::Serialize;

use crate::Span;

/// Whether the values of the sides agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Values {
    /// Some sides were compared, and none differ. In equations, all sides that are only numbers and units
    /// were; for a document, [`Coverage`] says how many chains were.
    Agree,
    /// Some side differs from the one before it.
    Differ,
    /// None differ, but there was nothing to compare, or something could not be computed.
    Unchecked,
}

/// The numbers behind a [`Code::ValueMismatch`](crate::Code::ValueMismatch).
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    ratio: Option<f64>,
    cause: Option<Cause>,
    pub(super) reference: Span,
}

// The ratio is never NaN.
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
    /// One unit was put for another, or a factor such as 60 or 2.54 was left out.
    Conversion,
    /// The sign is wrong.
    Sign,
    /// The ratio is 2 or 4, or the inverse of one of them.
    FactorOfTwo,
    /// The ratio is π, 2π or 4π, or the inverse of one of them.
    FactorOfPi,
}

/// How much of a document was checked. Every chain is checked, a definition or skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The equations and chains of equations that were found.
    pub chains: usize,
    /// Those in which dimensions or values were compared.
    pub checked: usize,
    /// Those in which dimensions were compared.
    pub dimensions: usize,
    /// Those in which values were compared.
    pub values: usize,
    /// Those that only give a symbol its meaning, such as `m = 2 kg`.
    pub definitions: usize,
    /// Those of which nothing could be checked. Each has a warning that says why.
    pub skipped: usize,
}

impl Difference {
    pub(crate) fn new(ratio: Option<f64>, cause: Option<Cause>, reference: Span) -> Self {
        Self { ratio, cause, reference }
    }

    /// The offending side over the one that it was compared with, unless either is zero.
    pub fn ratio(&self) -> Option<f64> {
        self.ratio
    }

    /// What that ratio suggests, if anything.
    pub fn cause(&self) -> Option<Cause> {
        self.cause
    }

    /// The side that it was compared with.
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
