use alloc::vec::Vec;

use crate::{BinaryTable, UnaryTable, Value};

/// A function of up to two arguments, as its table.
///
/// The values are [`Value`]s for an [`OperatorSet`](crate::OperatorSet), and numbers for an
/// [`Algebra`](crate::Algebra). The serde form is a value, a list of values or a list of rows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(untagged))]
#[non_exhaustive]
pub enum Function<V = Value> {
    /// A value, with no arguments.
    Constant(V),
    /// The result for each value, in index order.
    Unary(Vec<V>),
    /// A row of results for each left argument, in index order.
    Binary(Vec<Vec<V>>),
}

impl<V> Function<V> {
    /// The number of arguments.
    pub fn arity(&self) -> usize {
        match self {
            Self::Constant(_) => 0,
            Self::Unary(_) => 1,
            Self::Binary(_) => 2,
        }
    }

    pub(super) fn map<W>(&self, rename: fn(&V) -> W) -> Function<W> {
        match self {
            Self::Constant(value) => Function::Constant(rename(value)),
            Self::Unary(cells) => Function::Unary(cells.iter().map(rename).collect()),
            Self::Binary(rows) => Function::Binary(map_lists(rows, rename)),
        }
    }
}

impl Function<usize> {
    /// Tabulates a function of one argument on the values `0..size`.
    pub fn unary(size: usize, function: impl FnMut(usize) -> usize) -> Self {
        Self::Unary((0..size).map(function).collect())
    }

    /// Tabulates a function of two arguments on the values `0..size`.
    pub fn binary(size: usize, mut function: impl FnMut(usize, usize) -> usize) -> Self {
        Self::Binary((0..size).map(|x| (0..size).map(|y| function(x, y)).collect()).collect())
    }

    /// Webb's function, `max(x, y) + 1` modulo `size`. It is complete by itself on any number of
    /// values.
    pub(super) fn webb(size: usize) -> Self {
        Self::binary(size, |x, y| (x.max(y) + 1) % size)
    }

    /// Whether the table has a cell for each choice of arguments in `0..size`, and every cell is in
    /// that range too.
    pub(super) fn fits(&self, size: usize) -> bool {
        let is_row = |row: &Vec<usize>| row.len() == size && row.iter().all(|&cell| cell < size);
        match self {
            Self::Constant(value) => *value < size,
            Self::Unary(cells) => is_row(cells),
            Self::Binary(rows) => rows.len() == size && rows.iter().all(is_row),
        }
    }

    /// The result in a table that [fits](Self::fits). Arguments past its arity are ignored.
    pub(super) fn at(&self, x: usize, y: usize) -> usize {
        match self {
            Self::Constant(value) => *value,
            Self::Unary(cells) => cells[x],
            Self::Binary(rows) => rows[x][y],
        }
    }
}

impl From<Value> for Function {
    fn from(value: Value) -> Self {
        Self::Constant(value)
    }
}

impl From<&UnaryTable> for Function {
    fn from(table: &UnaryTable) -> Self {
        Self::Unary(table.cells().to_vec())
    }
}

impl From<&BinaryTable> for Function {
    fn from(table: &BinaryTable) -> Self {
        Self::Binary(table.rows().iter().map(|row| row.to_vec()).collect())
    }
}

impl From<&Function> for Function {
    fn from(function: &Function) -> Self {
        function.clone()
    }
}

pub(super) fn map_lists<V, W>(lists: &[Vec<V>], rename: fn(&V) -> W) -> Vec<Vec<W>> {
    lists.iter().map(|list| list.iter().map(rename).collect()).collect()
}
