mod decide;
mod lexer;
mod machine;
mod parser;
mod print;
mod truth_table;
mod truth_table_reader;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::str::FromStr;

pub use decide::{CounterModel, Verdict};
use machine::{Machine, Operations};
pub use truth_table::TruthTable;

use crate::error::{Error, Result, quoted};
use crate::{Tables, Value};

/// A propositional formula over the eight values.
///
/// | Binds | Operator | Written | Groups |
/// | --- | --- | --- | --- |
/// | tightest | not | `!` `~` `¬` `not` | |
/// | | and | `&` `&&` `/\` `∧` `and` | to the left |
/// | | or | `\|` `\|\|` `\/` `∨` `or` | to the left |
/// | | implies | `->` `=>` `→` `⇒` `implies` | to the right |
/// | loosest | `(a -> b) & (b -> a)` | `<->` `<=>` `↔` `⇔` `iff` | to the right |
///
/// Round or square brackets group, and `and(a, b)` is another way to write `(a and b)`. Constants
/// are the names of values, or the symbols `⊤ ⊥ ∞ 〇 ～ ⟲`. Those names and the operator words may be
/// in any letter case. Every other word is a variable. **That includes `B` and `N`**, so that
/// `A & B` is a formula with two variables.
///
/// A formula displays in ASCII, or with `{:#}` in Unicode. Its serde form is that text.
///
/// ```
/// use kumiki_d8_logic::{Formula, Tables, Value};
///
/// let formula: Formula = "p ∧ ¬q → both".parse()?;
/// assert_eq!(formula.to_string(), "p & !q -> BOTH");
///
/// let assignment = [("p", Value::True), ("q", Value::False)];
/// assert_eq!(formula.evaluate(&Tables::STANDARD, assignment)?, Value::Both);
/// # Ok::<(), kumiki_d8_logic::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Formula {
    /// The nodes in postfix order, so that only the parser needs recursion.
    nodes: Vec<Node>,
    variables: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Node {
    Constant(Value),
    /// A position in the formula's list of variables.
    Variable(usize),
    Not,
    Binary(Infix),
}

/// The binary operators, from the loosest to the tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Infix {
    Iff,
    Implies,
    Or,
    And,
}

impl Infix {
    fn groups_right(self) -> bool {
        self <= Self::Implies
    }
}

impl Formula {
    /// The longest text that is read, in bytes.
    pub const MAX_BYTES: usize = 1 << 20;
    /// The most variables, constants and operators in one formula, counting repeats.
    pub const MAX_SIZE: usize = 4096;
    /// The deepest nesting of brackets, negations and right-hand operands. A chain such as
    /// `a & b & c` does not nest, and a bracket right after an operator shares its level.
    pub const MAX_DEPTH: usize = 256;
    /// The most different variables in a question of validity, equivalence or entailment.
    pub const MAX_VARIABLES: usize = 10;
    /// The most steps in such a question: the number of assignments times the formulas' total size.
    /// That allows a size of 8,192 with 8 variables, 1,024 with 9, and 128 with 10.
    pub const MAX_STEPS: u64 = 1 << 37;

    /// Reads a formula.
    ///
    /// # Errors
    ///
    /// If the text is malformed, or past a limit on length, size or depth. The error has a
    /// [span](Error::span).
    pub fn parse(text: &str) -> Result<Self> {
        parser::parse(text)
    }

    /// The names of the variables, in order of first appearance.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The formula's value. Names that it does not use are ignored.
    ///
    /// # Errors
    ///
    /// If a variable has no value, or more than one.
    pub fn evaluate<N: AsRef<str>>(
        &self,
        tables: &Tables,
        assignment: impl IntoIterator<Item = (N, Value)>,
    ) -> Result<Value> {
        Ok(self.evaluate_bound(&Operations::new(tables), &self.bind(assignment)?))
    }

    /// The formula's value in each row of these columns, with vector instructions where the
    /// processor has them.
    ///
    /// ```
    /// use kumiki_d8_logic::{Formula, Tables, Value::{Both, False, True}};
    ///
    /// let columns = [("built", &[True, True][..]), ("flaky", &[True, Both][..])];
    /// let results = Formula::parse("built & !flaky")?.evaluate_columns(&Tables::STANDARD, columns)?;
    /// assert_eq!(results, [False, Both]);
    /// # Ok::<(), kumiki_d8_logic::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there are no columns, their lengths differ, or a variable has no column or more than one.
    pub fn evaluate_columns<'a, N: AsRef<str>>(
        &self,
        tables: &Tables,
        columns: impl IntoIterator<Item = (N, &'a [Value])>,
    ) -> Result<Vec<Value>> {
        let columns: Vec<_> = columns.into_iter().collect();
        let Some((first, rows)) = columns.first().map(|(name, column)| (name, column.len())) else {
            return Err(cannot_evaluate("there are no columns"));
        };
        if let Some((name, column)) = columns.iter().find(|(_, column)| column.len() != rows) {
            let (name, first, length) =
                (quoted(name.as_ref()), quoted(first.as_ref()), column.len());
            return Err(cannot_evaluate(format!(
                "column {name} has {length} values, but column {first} has {rows}"
            )));
        }
        let columns = self.bind(columns)?;
        let operations = Operations::new(tables);
        let mut machine = Machine::default();
        machine.push_formula(self, &operations, |variable| variable);
        Ok(machine.run_columns(&columns, rows))
    }

    /// Puts named inputs in the order of the variables.
    fn bind<N: AsRef<str>, T>(&self, inputs: impl IntoIterator<Item = (N, T)>) -> Result<Vec<T>> {
        let mut slots: Vec<Option<T>> = self.variables.iter().map(|_| None).collect();
        for (name, input) in inputs {
            let name = name.as_ref();
            if let Some(slot) = self.variables.iter().position(|variable| variable == name)
                && slots[slot].replace(input).is_some()
            {
                return Err(cannot_evaluate(format!("variable {} is given twice", quoted(name))));
            }
        }
        let missing = |name: &str| {
            let hint = match name.parse::<Value>() {
                Ok(value) => format!(" (for the constant, write {value})"),
                Err(_) => String::new(),
            };
            cannot_evaluate(format!("variable {} has no value{hint}", quoted(name)))
        };
        slots
            .into_iter()
            .zip(&self.variables)
            .map(|(s, name)| s.ok_or_else(|| missing(name)))
            .collect()
    }

    fn evaluate_bound(&self, operations: &Operations<'_>, values: &[Value]) -> Value {
        // The top of the stack is kept in its own variable. It starts as a filler, which the first
        // operand pushes down and nothing reads.
        let (mut top, mut below) = (Value::Neither, Vec::new());
        for &node in &self.nodes {
            match node {
                Node::Constant(value) => below.push(core::mem::replace(&mut top, value)),
                Node::Variable(slot) => below.push(core::mem::replace(&mut top, values[slot])),
                Node::Not => top = operations.not().apply(top, top),
                Node::Binary(infix) => top = operations.binary(infix).apply(pop(&mut below), top),
            }
        }
        top
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

fn cannot_evaluate(cause: impl Into<String>) -> Error {
    Error::invalid(cause).context("cannot evaluate the formula")
}

fn pop<T>(stack: &mut Vec<T>) -> T {
    stack.pop().expect("the parser puts operands before their operator")
}
