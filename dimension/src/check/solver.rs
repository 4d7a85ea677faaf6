//! Solves for unknown dimensions by exact elimination, and remembers which equations each solution
//! depends on.

use std::collections::BTreeSet;

use super::form::{Form, Term};
use crate::{Error, Exponent, RationalDimension, Result, limits};

#[derive(Clone, Default)]
pub(super) struct Solver {
    /// No solution mentions a term that has a solution of its own.
    solutions: Vec<Solution>,
    arbitrary: u32,
}

#[derive(Clone)]
struct Solution {
    term: Term,
    value: Form,
    equations: BTreeSet<usize>,
}

/// The result of requiring two dimensions to be equal.
pub(super) enum Outcome {
    /// The dimensions are equal, given what these equations said about the unknowns.
    Equal(BTreeSet<usize>),
    /// The requirement was used to solve for an unknown, so nothing was checked.
    Solved,
    /// The answer depends on the value of a symbolic exponent.
    Undecided,
    /// The first dimension lacks this factor, given what these equations said about the unknowns.
    Differs(RationalDimension, BTreeSet<usize>),
}

impl Solver {
    pub(super) fn arbitrary(&mut self) -> Result<Term> {
        if self.arbitrary as usize == limits::UNKNOWNS {
            return Err(Error::too_many("unnamed constants", limits::UNKNOWNS));
        }
        self.arbitrary += 1;
        Ok(Term::Arbitrary(self.arbitrary))
    }

    fn substitute(&self, form: &mut Form) -> Result<BTreeSet<usize>> {
        let mut equations = BTreeSet::new();
        if !form.terms.is_empty() {
            for solution in &self.solutions {
                if let Some(exponent) = form.take(solution.term) {
                    form.multiply(&solution.value, exponent)?;
                    equations.extend(&solution.equations);
                }
            }
        }
        Ok(equations)
    }

    /// The form with every solved unknown replaced.
    pub(super) fn resolved(&self, form: &Form) -> Result<Form> {
        let mut form = form.clone();
        self.substitute(&mut form)?;
        Ok(form)
    }

    pub(super) fn concrete(&self, form: &Form) -> Result<Option<RationalDimension>> {
        match form.concrete() {
            Some(dimension) => Ok(Some(dimension)),
            None => Ok(self.resolved(form)?.concrete()),
        }
    }

    pub(super) fn equate(
        &mut self,
        found: &Form,
        expected: &Form,
        equation: usize,
    ) -> Result<Outcome> {
        let mut missing = expected.clone();
        missing.multiply(found, Exponent::MINUS_ONE)?;
        let mut equations = self.substitute(&mut missing)?;
        // Solve for the last term. The sort order makes that an unnamed constant if there is one,
        // and a symbolic power only if there is no other term.
        let (term, exponent) = match missing.terms.pop() {
            None if missing.known.is_dimensionless() => return Ok(Outcome::Equal(equations)),
            None => return Ok(Outcome::Differs(missing.known, equations)),
            Some((Term::Raised { .. }, _)) => return Ok(Outcome::Undecided),
            Some(pivot) => pivot,
        };
        let mut value = Form::default();
        value.multiply(&missing, Exponent::MINUS_ONE.over(exponent)?)?;
        equations.insert(equation);
        for solution in &mut self.solutions {
            if let Some(exponent) = solution.value.take(term) {
                solution.value.multiply(&value, exponent)?;
                solution.equations.extend(&equations);
            }
        }
        self.solutions.push(Solution { term, value, equations });
        Ok(Outcome::Solved)
    }
}
