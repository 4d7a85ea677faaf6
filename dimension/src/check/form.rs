//! Dimensions that are only partly known.

use crate::scope::SymbolId;
use crate::{Base, Exponent, RationalDimension, Result};

/// A factor of a dimension that has no value yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Term {
    /// A base dimension raised to a symbolic power, such as the `γ` of `V^γ`.
    Raised { power: u32, base: Base },
    /// The dimension of a name that was listed as unknown.
    Unknown(SymbolId),
    /// The dimension of an unnamed constant.
    Arbitrary(u32),
}

/// A known dimension times powers of [`Term`]s. Its logarithm is linear in the terms, so equations
/// between forms can be solved by Gaussian elimination.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Form {
    pub(super) known: RationalDimension,
    /// Sorted by term. No exponent is zero.
    pub(super) terms: Vec<(Term, Exponent)>,
}

impl From<RationalDimension> for Form {
    fn from(known: RationalDimension) -> Self {
        Self { known, terms: Vec::new() }
    }
}

impl From<Term> for Form {
    fn from(term: Term) -> Self {
        Self { known: RationalDimension::DIMENSIONLESS, terms: vec![(term, Exponent::ONE)] }
    }
}

impl Form {
    pub(super) fn concrete(&self) -> Option<RationalDimension> {
        self.terms.is_empty().then_some(self.known)
    }

    /// Multiplies by `other` raised to `power`.
    pub(super) fn multiply(&mut self, other: &Self, power: Exponent) -> Result<()> {
        self.known = self.known.multiply(match power {
            Exponent::ONE => other.known,
            Exponent::MINUS_ONE => other.known.inverse(),
            _ => other.known.pow(power)?,
        })?;
        other
            .terms
            .iter()
            .try_for_each(|(term, exponent)| self.multiply_term(*term, exponent.times(power)?))
    }

    pub(super) fn multiply_term(&mut self, term: Term, exponent: Exponent) -> Result<()> {
        match self.terms.binary_search_by_key(&term, |(term, _)| *term) {
            Ok(index) => self.terms[index].1 = self.terms[index].1.plus(exponent)?,
            Err(index) => self.terms.insert(index, (term, exponent)),
        }
        self.terms.retain(|(_, exponent)| !exponent.is_zero());
        Ok(())
    }

    /// Removes `term`, and gives the exponent that it had.
    pub(super) fn take(&mut self, term: Term) -> Option<Exponent> {
        let index = self.terms.iter().position(|(other, _)| *other == term)?;
        Some(self.terms.remove(index).1)
    }
}
