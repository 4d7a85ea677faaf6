//! Terms for tables, proofs that there are none, and certificates of completeness.
//!
//! `search` finds them and `verify` checks them. Nothing that was found is returned before it has
//! passed that check.

mod expression;
mod function;
mod search;
mod term;
mod verify;

use alloc::format;

pub use expression::{Expression, Refutation, Relation};
pub use function::Function;
pub use term::{Certificate, Operator, Step, Term};

use crate::{Algebra, Error, OperatorSet, Result, Value};

/// The work that a search for a term or a certificate may do, counted in look-ups of one cell.
///
/// The budget counts work and not time, so that the answer is the same on every machine. Using all
/// of it takes a few seconds in an optimised build, and most searches end far sooner.
pub const DEFAULT_BUDGET: u64 = 1_000_000_000;

impl OperatorSet {
    /// Finds a term for a table, or a proof that there is none, within [`DEFAULT_BUDGET`].
    ///
    /// The table is a [`BinaryTable`](crate::BinaryTable), a [`UnaryTable`](crate::UnaryTable), or
    /// a [`Value`], which stands for the function of one argument that always gives it.
    ///
    /// ```
    /// use kumiki_d8_logic::{Connective, Expression, OperatorSet, Tables};
    ///
    /// let tables = Tables::STANDARD;
    /// let set = OperatorSet::new().connective(Connective::Not, &tables).connective(Connective::And, &tables);
    ///
    /// let Expression::Found { term, shortest, .. } = set.express(tables.or())? else { panic!() };
    /// assert_eq!((term.steps.len(), shortest), (4, true));
    ///
    /// let expression = set.express(Tables::LEAN.or())?;
    /// let refutation = expression.refutation().expect("the lean OR recovers from ZERO");
    /// set.verify_refutation(refutation, Tables::LEAN.or())?;
    /// # Ok::<(), kumiki_d8_logic::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the table is a [`Function`] of the wrong shape.
    pub fn express(&self, table: impl Into<Function>) -> Result<Expression> {
        self.express_within(table, DEFAULT_BUDGET)
    }

    /// [`express`](Self::express) with a budget of your own, in the units of [`DEFAULT_BUDGET`].
    ///
    /// # Errors
    ///
    /// If the table is a [`Function`] of the wrong shape.
    pub fn express_within(&self, table: impl Into<Function>, budget: u64) -> Result<Expression> {
        Ok(self.0.express_within(&table.into().map(index), budget)?.map(value))
    }

    /// Builds a proof that the set is complete, or returns `None` if the set is incomplete.
    ///
    /// ```
    /// use kumiki_d8_logic::{OperatorSet, Tables, Value};
    ///
    /// let set = OperatorSet::from_tables(&Tables::LEAN).constants(Value::ALL);
    /// let certificate = set.certificate()?.expect("the set is complete");
    /// set.verify_certificate(&certificate)?;
    /// # Ok::<(), kumiki_d8_logic::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the set is complete, but the construction needs more than [`DEFAULT_BUDGET`] or
    /// [`Term::MAX_STEPS`]. [`Error::is_limit`] is true of that error.
    pub fn certificate(&self) -> Result<Option<Certificate>> {
        self.certificate_within(DEFAULT_BUDGET)
    }

    /// [`certificate`](Self::certificate) with a budget of your own.
    ///
    /// # Errors
    ///
    /// If the set is complete, but the construction needs more than the budget or
    /// [`Term::MAX_STEPS`]. [`Error::is_limit`] is true of that error.
    pub fn certificate_within(&self, budget: u64) -> Result<Option<Certificate>> {
        Ok(self.0.certificate_within(budget)?.map(|certificate| certificate.map(value)))
    }

    /// Checks a certificate by evaluating its term, with no use of Rosenberg's theorem.
    ///
    /// # Errors
    ///
    /// If the term does not compute Webb's function, as [`verify_term`](Self::verify_term) decides.
    pub fn verify_certificate(&self, certificate: &Certificate) -> Result<()> {
        self.0.verify_certificate(&certificate.map(index))
    }

    /// Checks that a term computes this table, by evaluating the term for all arguments.
    ///
    /// # Errors
    ///
    /// If the term is malformed, longer than [`Term::MAX_STEPS`], uses an operator that the set
    /// lacks, or differs from the table.
    pub fn verify_term(&self, term: &Term, table: impl Into<Function>) -> Result<()> {
        self.0.verify_term(&term.map(index), &table.into().map(index))
    }

    /// Checks from the definitions that a refutation rules out every term for this table.
    ///
    /// # Errors
    ///
    /// If an operator does not preserve the relation, or the table does not break it as stated.
    /// Also if the relation is too large to check, in which case [`Error::is_limit`] is true.
    pub fn verify_refutation(
        &self,
        refutation: &Refutation,
        table: impl Into<Function>,
    ) -> Result<()> {
        self.0.verify_refutation(&refutation.map(index), &table.into().map(index))
    }
}

impl Algebra {
    /// Finds a term for a table, or a proof that there is none, within [`DEFAULT_BUDGET`].
    ///
    /// ```
    /// use kumiki_d8_logic::{Algebra, Expression, Function};
    ///
    /// let nand = Algebra::new(2)?.binary(|x, y| 1 - (x & y))?.named("nand");
    /// let xor = Function::binary(2, |x, y| x ^ y);
    /// let Expression::Found { term, shortest, .. } = nand.express(&xor)? else { panic!() };
    /// assert_eq!((term.steps.len(), shortest), (4, true));
    /// # Ok::<(), kumiki_d8_logic::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the table does not have the algebra's size, or holds a value that the algebra lacks.
    pub fn express(&self, table: &Function<usize>) -> Result<Expression<usize>> {
        self.express_within(table, DEFAULT_BUDGET)
    }

    /// [`express`](Self::express) with a budget of your own, in the units of [`DEFAULT_BUDGET`].
    ///
    /// # Errors
    ///
    /// If the table does not have the algebra's size, or holds a value that the algebra lacks.
    pub fn express_within(
        &self,
        table: &Function<usize>,
        budget: u64,
    ) -> Result<Expression<usize>> {
        self.require_fit(table)?;
        let expression = search::express(self, table, budget);
        let checked = match &expression {
            Expression::Found { term, .. } => self.verify_term(term, table),
            Expression::Impossible(refutation) => self.verify_refutation(refutation, table),
            Expression::Undecided => Ok(()),
        };
        match checked {
            Ok(()) => Ok(expression),
            // A proof that is too large to check decides nothing.
            Err(error) if error.is_limit() => Ok(Expression::Undecided),
            Err(error) => Err(error.context("the search gave a wrong answer, which is a bug")),
        }
    }

    /// Builds a proof that the algebra is complete, or returns `None` if it is incomplete.
    ///
    /// # Errors
    ///
    /// The same as for [`OperatorSet::certificate`].
    pub fn certificate(&self) -> Result<Option<Certificate<usize>>> {
        self.certificate_within(DEFAULT_BUDGET)
    }

    /// [`certificate`](Self::certificate) with a budget of your own.
    ///
    /// # Errors
    ///
    /// The same as for [`OperatorSet::certificate_within`].
    pub fn certificate_within(&self, budget: u64) -> Result<Option<Certificate<usize>>> {
        if !self.completeness().is_complete() {
            return Ok(None);
        }
        let table = Function::webb(self.size);
        let Some(term) = search::any_term(self, &table, budget) else {
            return Err(Error::limit(format!(
                "cannot make the certificate: it needs more than the budget of {budget} look-ups"
            )));
        };
        let certificate = Certificate { table, term };
        verify::certificate(self, &certificate)
            .map_err(|cause| cause.context("cannot make the certificate"))?;
        Ok(Some(certificate))
    }

    /// Checks a certificate by evaluating its term, with no use of Rosenberg's theorem.
    ///
    /// # Errors
    ///
    /// The same as for [`OperatorSet::verify_certificate`].
    pub fn verify_certificate(&self, certificate: &Certificate<usize>) -> Result<()> {
        verify::certificate(self, certificate).map_err(|cause| rejected("certificate", cause))
    }

    /// Checks that a term computes this table, by evaluating the term for all arguments.
    ///
    /// # Errors
    ///
    /// The same as for [`OperatorSet::verify_term`].
    pub fn verify_term(&self, term: &Term<usize>, table: &Function<usize>) -> Result<()> {
        self.require_fit(table)?;
        verify::term(self, term, table).map_err(|cause| rejected("term", cause))
    }

    /// Checks from the definitions that a refutation rules out every term for this table.
    ///
    /// # Errors
    ///
    /// The same as for [`OperatorSet::verify_refutation`].
    pub fn verify_refutation(
        &self,
        refutation: &Refutation<usize>,
        table: &Function<usize>,
    ) -> Result<()> {
        self.require_fit(table)?;
        verify::refutation(self, refutation, table).map_err(|cause| rejected("refutation", cause))
    }

    fn require_fit(&self, table: &Function<usize>) -> Result<()> {
        let size = self.size;
        if table.fits(size) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "cannot use the table: it needs {size} values or {size} rows of {size}, each one of the \
             {size} values of the set"
        )))
    }
}

/// Words the error for a proof that was not accepted. A proof that exceeds a limit is not called
/// wrong, because it was never checked.
fn rejected(proof: &str, cause: Error) -> Error {
    if cause.is_limit() {
        cause.context(format_args!("cannot check the {proof}"))
    } else {
        cause.context(format_args!("the {proof} is wrong"))
    }
}

fn index(value: &Value) -> usize {
    value.index()
}

fn value(index: &usize) -> Value {
    Value::ALL[*index]
}
