use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::ops::ControlFlow;

use super::Formula;
use super::machine::{Machine, Operations, assignment};
use crate::grid::{markdown_header, markdown_row};
use crate::{Error, Result, Tables, Value};

/// A formula's value under every assignment. It displays as aligned text, and
/// [parses](#impl-FromStr-for-TruthTable) from that or from its Markdown.
///
/// Rows count through [`Value::ALL`] with the last variable changing fastest. The serde form is
/// `{formula, variables, results}`, with a result for each row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TruthTable {
    pub(super) formula: Formula,
    pub(super) results: Vec<Value>,
}

impl Formula {
    /// Evaluates the formula under every assignment.
    ///
    /// # Errors
    ///
    /// If the formula has more than [`TruthTable::MAX_VARIABLES`] variables. That is checked before
    /// any work is done.
    pub fn truth_table(&self, tables: &Tables) -> Result<TruthTable> {
        let (count, limit) = (self.variables.len(), TruthTable::MAX_VARIABLES);
        if count > limit {
            return Err(Error::limit(format!(
                "cannot make the truth table: there are {count} variables; the limit is {limit}"
            )));
        }
        let operations = Operations::new(tables);
        let mut machine = Machine::default();
        machine.push_formula(self, &operations, |variable| variable);
        let mut results = Vec::with_capacity(1 << (3 * count));
        machine.run_assignments(count, |_, block| {
            results.extend_from_slice(block);
            ControlFlow::<()>::Continue(())
        });
        Ok(TruthTable { formula: self.clone(), results })
    }
}

impl TruthTable {
    /// The most variables in a truth table, which then has 262,144 rows.
    pub const MAX_VARIABLES: usize = 6;

    /// The formula that was tabulated.
    pub fn formula(&self) -> &Formula {
        &self.formula
    }

    /// The formula's value in each row.
    pub fn results(&self) -> &[Value] {
        &self.results
    }

    /// Each row: the values of the [variables](Formula::variables), and the formula's value.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (Vec<Value>, Value)> {
        let count = self.formula.variables.len();
        let rows = self.results.iter().enumerate();
        rows.map(move |(row, &result)| (assignment(row, count).collect(), result))
    }

    /// The table as Markdown.
    pub fn to_markdown(&self) -> String {
        let mut text = String::new();
        let formula = self.formula.to_string();
        let header = self.formula.variables.iter().chain([&formula]);
        markdown_header(&mut text, header.map(String::as_str));
        for (values, result) in self.rows() {
            markdown_row(&mut text, values.into_iter().chain([result]).map(Value::name));
        }
        text
    }
}

impl fmt::Display for TruthTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let variables = &self.formula.variables;
        let formula = self.formula.to_string();
        // Cap the width of a column, so that a very long name does not add padding to every row.
        let width = |name: &str| name.chars().count().clamp(Value::Infinity.name().len(), 80);
        let widths: Vec<usize> = variables.iter().map(|name| width(name)).collect();
        for (name, width) in variables.iter().zip(&widths) {
            write!(f, "{name:width$} ")?;
        }
        writeln!(f, "| {formula}")?;
        let left: usize = widths.iter().map(|width| width + 1).sum();
        writeln!(f, "{}+-{}", "-".repeat(left), "-".repeat(width(&formula)))?;
        for (values, result) in self.rows() {
            for (value, width) in values.iter().zip(&widths) {
                write!(f, "{value:width$} ")?;
            }
            writeln!(f, "| {result}")?;
        }
        Ok(())
    }
}
