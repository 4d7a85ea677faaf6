use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use super::Function;
use crate::error::join;
use crate::{Formula, Tables, Value};

const ARGUMENTS: [&str; 2] = ["x", "y"];

/// A composition of operators, as a program in which later steps share the results of earlier ones.
///
/// To evaluate it, start a list with the arguments. Each step looks up some items of the list in
/// an operator's table, and appends what it finds. The item at `result` is the term's value. All
/// positions count from 0.
///
/// It displays as a line for each step, and its serde form has the same members as the struct.
///
/// ```
/// use kumiki_d8_logic::{OperatorSet, Tables};
///
/// let tables = Tables::STANDARD;
/// let expression = OperatorSet::from_tables(&tables).express(tables.implies())?;
/// let term = expression.term().expect("implies is (not x) or y");
/// assert_eq!(term.to_string(), "s1 = not(x)\ns2 = or(s1, y)\nreturn s2");
/// assert_eq!(term.to_formula(&tables), Some("!x | y".parse()?));
/// # Ok::<(), kumiki_d8_logic::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct Term<V = Value> {
    /// The number of arguments, 1 or 2.
    pub arity: usize,
    /// The operators and constants that the steps use.
    pub operators: Vec<Operator<V>>,
    /// The steps, in the order in which they run. Their number is the term's length.
    pub steps: Vec<Step>,
    /// The position of the term's value among the arguments and the results of the steps.
    pub result: usize,
}

/// An operator or a constant in a [`Term`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct Operator<V = Value> {
    /// A label for readers. Only the table has a meaning, and only the table is verified.
    pub name: String,
    /// Its results.
    pub table: Function<V>,
}

/// One use of an operator or a constant in a [`Term`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct Step {
    /// A position in the term's `operators`.
    pub operator: usize,
    /// For each operand, its position among the arguments and the results of earlier steps.
    pub operands: Vec<usize>,
}

/// The proof that a set is complete: a term for Webb's function, `max(x, y) + 1` modulo the number
/// of values, where a value stands for its index.
///
/// Webb's function is complete by itself, so any set that can express it can express every
/// function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[non_exhaustive]
pub struct Certificate<V = Value> {
    /// The table of Webb's function.
    pub table: Function<V>,
    /// A term that computes that table.
    pub term: Term<V>,
}

impl<V> Term<V> {
    pub(super) fn map<W>(&self, rename: fn(&V) -> W) -> Term<W> {
        let operator = |operator: &Operator<V>| Operator {
            name: operator.name.clone(),
            table: operator.table.map(rename),
        };
        Term {
            arity: self.arity,
            operators: self.operators.iter().map(operator).collect(),
            steps: self.steps.clone(),
            result: self.result,
        }
    }
}

impl<V> Certificate<V> {
    pub(super) fn map<W>(&self, rename: fn(&V) -> W) -> Certificate<W> {
        Certificate { table: self.table.map(rename), term: self.term.map(rename) }
    }
}

impl Term {
    /// The most steps in a term that is found or verified, on any number of values.
    pub const MAX_STEPS: usize = 1 << 16;

    /// The term as a formula in `x` and `y`, with its shared steps written out each time.
    ///
    /// It is `None` if an operator is not a constant or a connective of these tables, or if the
    /// formula would pass the limits of [`Formula`].
    pub fn to_formula(&self, tables: &Tables) -> Option<Formula> {
        let signs = [(tables.and(), "&"), (tables.or(), "|"), (tables.implies(), "->")]
            .map(|(table, sign)| (Function::from(table), sign));
        let not = Function::from(tables.not());
        let mut texts: Vec<String> =
            ARGUMENTS.get(..self.arity)?.iter().map(|x| x.to_string()).collect();
        let mut written = 0;
        for step in &self.steps {
            let table = &self.operators.get(step.operator)?.table;
            let text = match (table, &step.operands[..]) {
                (Function::Constant(value), []) => value.to_string(),
                (_, &[a]) if *table == not => format!("!{}", texts.get(a)?),
                (_, &[a, b]) => {
                    let (_, sign) = signs.iter().find(|(known, _)| known == table)?;
                    format!("({} {sign} {})", texts.get(a)?, texts.get(b)?)
                }
                _ => return None,
            };
            // Stop early, because the text can double with each step. No formula within the limits
            // is this long.
            written += text.len();
            if written > 16 << 20 {
                return None;
            }
            texts.push(text);
        }
        texts.get(self.result)?.parse().ok()
    }
}

impl<V> fmt::Display for Term<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Print `?` for a position that does not exist. A deserialized term has not been verified,
        // so it may have one.
        let item = |position: usize| match position.checked_sub(self.arity) {
            Some(step) => format!("s{}", step.saturating_add(1)),
            None => ARGUMENTS.get(position).unwrap_or(&"?").to_string(),
        };
        for (number, step) in (1_usize..).zip(&self.steps) {
            let name = self.operators.get(step.operator).map_or("?", |operator| &operator.name);
            write!(f, "s{number} = {name}")?;
            if !step.operands.is_empty() {
                write!(f, "({})", join(step.operands.iter().map(|&operand| item(operand)), ", "))?;
            }
            writeln!(f)?;
        }
        write!(f, "return {}", item(self.result))
    }
}
