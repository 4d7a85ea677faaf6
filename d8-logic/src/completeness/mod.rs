//! Functional completeness, by Rosenberg's theorem: a set of operations on a finite set can express
//! every function exactly when it preserves no relation from six classes.
//!
//! Each class has a search that finds a preserved relation if there is one. Four classes are small
//! enough to list, or to generate from one pair of values. Orders and central relations are too
//! many for that. For them, the search starts from a small seed and computes the least preserved
//! relation that contains it.

pub(crate) mod affine;
pub(crate) mod central;
mod equivalence;
pub(crate) mod operation;
mod order;
mod permutation;
mod regular;
pub(crate) mod verify;
mod witness;

use alloc::borrow::Cow;
use alloc::format;
use alloc::vec::Vec;

use operation::Operation;
pub use witness::Witness;

use crate::{BinaryTable, Connective, Error, Result, Tables, UnaryTable, Value};

/// Whether a set of operators can express every function, of any number of arguments.
///
/// Its serde form is `{complete, witness}`, where a witness also carries its `explanation`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Completeness<V = Value> {
    /// Every function is a composition of the operators.
    Complete,
    /// Some function is not a composition of the operators. The witness proves it.
    Incomplete(Witness<V>),
}

impl<V> Completeness<V> {
    /// Whether every function can be expressed.
    pub fn is_complete(&self) -> bool {
        matches!(self, Self::Complete)
    }

    /// The proof that the set is incomplete, if it is.
    pub fn witness(&self) -> Option<&Witness<V>> {
        match self {
            Self::Complete => None,
            Self::Incomplete(witness) => Some(witness),
        }
    }
}

/// Constants, unary and binary operators on the eight values, to be tested for completeness.
///
/// It deserializes from `{operators?, constants?, tables?}`. An operator is the name of a
/// [`Connective`] or `{name?, table}`; the default is not, and, or. At most 1,024 are read.
///
/// ```
/// use kumiki_d8_logic::{BinaryTable, OperatorSet, Value};
///
/// // Webb's function, max(x, y) + 1 mod 8, is complete alone.
/// let webb = BinaryTable::from_fn(|a, b| Value::ALL[(a.max(b).index() + 1) % 8]);
/// assert!(OperatorSet::new().binary(&webb).completeness().is_complete());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct OperatorSet(pub(crate) Algebra);

impl OperatorSet {
    /// The empty set.
    pub fn new() -> Self {
        Self(Algebra { size: 8, operations: Vec::new() })
    }

    /// NOT, AND and OR from these tables.
    pub fn from_tables(tables: &Tables) -> Self {
        [Connective::Not, Connective::And, Connective::Or]
            .into_iter()
            .fold(Self::new(), |set, connective| set.connective(connective, tables))
    }

    /// Adds constants.
    pub fn constants(self, values: impl IntoIterator<Item = Value>) -> Self {
        values
            .into_iter()
            .fold(self, |set, value| Self(set.0.add(0, |_, _| value.index())).named(value.name()))
    }

    /// Adds an operator with one operand.
    pub fn unary(self, table: &UnaryTable) -> Self {
        Self(self.0.add(1, |x, _| table.cells()[x].index()))
    }

    /// Adds an operator with two operands.
    pub fn binary(self, table: &BinaryTable) -> Self {
        Self(self.0.add(2, |x, y| table.rows()[x][y].index()))
    }

    /// Adds one of the operators of these tables.
    pub fn connective(self, connective: Connective, tables: &Tables) -> Self {
        let set = match tables.binary(connective) {
            Some(table) => self.binary(table),
            None => self.unary(tables.not()),
        };
        set.named(connective.name())
    }

    /// Names the operator that was added last. Terms show this name. By default, an operator of
    /// your own is called `f1`, `f2` and so on, by its position in the set.
    pub fn named(self, name: impl Into<Cow<'static, str>>) -> Self {
        Self(self.0.named(name))
    }

    /// Decides, exactly, whether the set can express every function on the eight values.
    pub fn completeness(&self) -> Completeness {
        match self.0.find_witness() {
            Some(witness) => Completeness::Incomplete(witness.map(|&index| Value::ALL[index])),
            None => Completeness::Complete,
        }
    }

    /// Checks a witness from the definitions, sharing no code with the search that found it.
    ///
    /// # Errors
    ///
    /// If the witness is not a relation of its class, or an operator does not preserve it.
    pub fn verify(&self, witness: &Witness) -> Result<()> {
        self.0.verify(&witness.map(|value| value.index()))
    }
}

impl Default for OperatorSet {
    fn default() -> Self {
        Self::new()
    }
}

/// An [`OperatorSet`] for any logic with 2 to 8 values, which are numbered from 0.
///
/// ```
/// use kumiki_d8_logic::Algebra;
///
/// let nand = Algebra::new(2)?.binary(|x, y| 1 - (x & y))?;
/// assert!(nand.completeness().is_complete());
///
/// // Łukasiewicz's three-valued logic needs Słupecki's constant.
/// let lukasiewicz = Algebra::new(3)?.unary(|x| 2 - x)?.binary(|x, y| (2 - x + y).min(2))?;
/// assert!(!lukasiewicz.completeness().is_complete());
/// assert!(lukasiewicz.constant(1)?.completeness().is_complete());
/// # Ok::<(), kumiki_d8_logic::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Algebra {
    pub(crate) size: usize,
    pub(crate) operations: Vec<Operation>,
}

impl Algebra {
    /// An algebra on the values `0..size`, with no operations yet.
    ///
    /// # Errors
    ///
    /// If `size` is not from 2 to 8.
    pub fn new(size: usize) -> Result<Self> {
        let message = || format!("cannot make an algebra of size {size}: it must be from 2 to 8");
        match size {
            0..2 => Err(Error::invalid(message())),
            2..=8 => Ok(Self { size, operations: Vec::new() }),
            _ => Err(Error::limit(message())),
        }
    }

    /// Adds a constant.
    ///
    /// # Errors
    ///
    /// If it is not one of the values.
    pub fn constant(self, value: usize) -> Result<Self> {
        self.try_add(0, |_, _| value)
    }

    /// Adds an operation with one operand.
    ///
    /// # Errors
    ///
    /// If a result is not one of the values.
    pub fn unary(self, operation: impl FnMut(usize) -> usize) -> Result<Self> {
        let results: Vec<usize> = (0..self.size).map(operation).collect();
        self.try_add(1, |x, _| results[x])
    }

    /// Adds an operation with two operands.
    ///
    /// # Errors
    ///
    /// If a result is not one of the values.
    pub fn binary(self, operation: impl FnMut(usize, usize) -> usize) -> Result<Self> {
        self.try_add(2, operation)
    }

    /// Names the operation that was added last, as [`OperatorSet::named`] does.
    pub fn named(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        if let Some(operation) = self.operations.last_mut() {
            operation.name = Some(name.into());
        }
        self
    }

    /// Decides, exactly, whether the operations can express every function on the values.
    pub fn completeness(&self) -> Completeness<usize> {
        self.find_witness().map_or(Completeness::Complete, Completeness::Incomplete)
    }

    /// Checks a witness from the definitions, sharing no code with the search that found it.
    ///
    /// # Errors
    ///
    /// If the witness is not a relation of its class, or an operation does not preserve it.
    pub fn verify(&self, witness: &Witness<usize>) -> Result<()> {
        verify::verify(self, witness).map_err(|cause| cause.context("the witness is wrong"))
    }

    fn try_add(
        self,
        arity: usize,
        mut operation: impl FnMut(usize, usize) -> usize,
    ) -> Result<Self> {
        let size = self.size;
        let results: Vec<usize> = pairs(size).map(|(x, y)| operation(x, y)).collect();
        match results.iter().find(|&&result| result >= size) {
            None => Ok(self.add(arity, |x, y| results[x * size + y])),
            Some(result) => Err(Error::invalid(format!(
                "cannot add the operation: it gives {result}, but the values are 0 to {}",
                size - 1
            ))),
        }
    }

    fn add(mut self, arity: usize, operation: impl Fn(usize, usize) -> usize) -> Self {
        self.operations.push(Operation::new(self.size, arity, operation));
        self
    }

    /// Searches the six classes, starting with those whose witnesses are easiest to read.
    fn find_witness(&self) -> Option<Witness<usize>> {
        central::find_subset(self)
            .or_else(|| equivalence::find(self))
            .or_else(|| order::find(self))
            .or_else(|| permutation::find(self))
            .or_else(|| affine::find(self))
            .or_else(|| central::find(self))
            .or_else(|| regular::find(self))
    }
}

/// Every ordered pair of values.
pub(crate) fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..size).flat_map(move |x| (0..size).map(move |y| (x, y)))
}
