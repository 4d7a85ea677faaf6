//! Validity, equivalence and entailment, decided by trying every assignment.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::ControlFlow;

use super::Formula;
use super::machine::{Machine, Operations, assignment};
use crate::table::tabulate;
use crate::{BinaryTable, Error, Result, Tables, Value};

/// The answer to a question about every assignment.
///
/// Its serde form is `{holds, counterModel}`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    /// Every assignment was tried, and none refutes the claim.
    Holds,
    /// The claim fails. This is the first assignment, in table order, that refutes it.
    Fails(CounterModel),
}

impl Verdict {
    /// Whether the claim holds.
    pub fn holds(&self) -> bool {
        matches!(self, Self::Holds)
    }

    /// The assignment that refutes the claim, if it fails.
    pub fn counter_model(&self) -> Option<&CounterModel> {
        match self {
            Self::Holds => None,
            Self::Fails(model) => Some(model),
        }
    }
}

/// A value for each variable, under which a claim fails.
///
/// It displays as `p = BOTH, q = FALSE`, and its serde form is a map from names to values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CounterModel(Vec<(String, Value)>);

impl CounterModel {
    /// The value of a variable.
    pub fn value(&self, variable: &str) -> Option<Value> {
        self.iter().find(|&(name, _)| name == variable).map(|(_, value)| value)
    }

    /// The variables and their values, as [`Formula::evaluate`] takes them.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), *value))
    }
}

impl fmt::Display for CounterModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("no variables");
        }
        for (position, (name, value)) in self.iter().enumerate() {
            write!(f, "{}{name} = {value}", if position == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

// Each question becomes one program whose result is TRUE exactly where the claim holds.
const EQUAL: BinaryTable =
    BinaryTable::new(tabulate!(|a, b| Value::from_bool(a.index() == b.index())));
const BOTH_HOLD: BinaryTable =
    BinaryTable::new(tabulate!(|a, b| Value::from_bool(a.is_designated() && b.is_designated())));
const FOLLOWS: BinaryTable =
    BinaryTable::new(tabulate!(|a, b| Value::from_bool(!a.is_designated() || b.is_designated())));

impl Formula {
    /// Decides whether the formula is TRUE or BOTH under every assignment.
    ///
    /// Few formulas are valid in this logic. Even `p | !p` is NEITHER when `p` is NEITHER.
    ///
    /// # Errors
    ///
    /// If the question exceeds [`MAX_VARIABLES`](Self::MAX_VARIABLES) or
    /// [`MAX_STEPS`](Self::MAX_STEPS). That is checked before any work is done.
    pub fn valid(&self, tables: &Tables) -> Result<Verdict> {
        self.follows_from(&[], tables)
    }

    /// Decides whether the two formulas have the same value under every assignment.
    ///
    /// ```
    /// use kumiki_d8_logic::{Formula, Tables};
    ///
    /// let (left, right) = (Formula::parse("!(p & q)")?, Formula::parse("!p | !q")?);
    /// assert!(left.equivalent_to(&right, &Tables::STANDARD)?.holds());
    /// assert!(!left.equivalent_to(&right, &Tables::LEAN)?.holds());
    /// # Ok::<(), kumiki_d8_logic::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the question exceeds [`MAX_VARIABLES`](Self::MAX_VARIABLES) or
    /// [`MAX_STEPS`](Self::MAX_STEPS). That is checked before any work is done.
    pub fn equivalent_to(&self, other: &Self, tables: &Tables) -> Result<Verdict> {
        let mut question = Question::about([self, other])?;
        let operations = Operations::new(tables);
        question.push(self, &operations);
        question.push(other, &operations);
        question.machine.combine(&EQUAL);
        Ok(question.decide())
    }

    /// Decides entailment: whether this formula is TRUE or BOTH under every assignment that makes
    /// each premise TRUE or BOTH.
    ///
    /// ```
    /// use kumiki_d8_logic::{Formula, Tables};
    ///
    /// // A contradiction does not entail everything.
    /// let premises = [Formula::parse("p")?, Formula::parse("!p")?];
    /// let verdict = Formula::parse("q")?.follows_from(&premises, &Tables::STANDARD)?;
    /// assert_eq!(verdict.counter_model().unwrap().to_string(), "p = BOTH, q = FALSE");
    /// # Ok::<(), kumiki_d8_logic::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the question exceeds [`MAX_VARIABLES`](Self::MAX_VARIABLES) or
    /// [`MAX_STEPS`](Self::MAX_STEPS). That is checked before any work is done.
    pub fn follows_from(&self, premises: &[Self], tables: &Tables) -> Result<Verdict> {
        let mut question = Question::about(premises.iter().chain([self]))?;
        let operations = Operations::new(tables);
        question.machine.push_constant(Value::True);
        for premise in premises {
            question.push(premise, &operations);
            question.machine.combine(&BOTH_HOLD);
        }
        question.push(self, &operations);
        question.machine.combine(&FOLLOWS);
        Ok(question.decide())
    }
}

/// A program over the variables of several formulas.
struct Question<'a> {
    variables: Vec<&'a str>,
    inputs: BTreeMap<&'a str, usize>,
    machine: Machine<'a>,
}

impl<'a> Question<'a> {
    fn about(formulas: impl IntoIterator<Item = &'a Formula>) -> Result<Self> {
        let (mut variables, mut inputs, mut size) = (Vec::new(), BTreeMap::new(), 0);
        for formula in formulas {
            size += formula.nodes.len() as u64;
            for name in &formula.variables {
                inputs.entry(name.as_str()).or_insert_with(|| {
                    variables.push(name.as_str());
                    variables.len() - 1
                });
            }
        }
        let refuse = |cause| Err(Error::limit(cause).context("cannot try every assignment"));
        let (count, limit) = (variables.len(), Formula::MAX_VARIABLES);
        if count > limit {
            return refuse(format!("there are {count} variables; the limit is {limit}"));
        }
        let limit = Formula::MAX_STEPS >> (3 * count);
        if size > limit {
            return refuse(format!(
                "the total size of the formulas is {size}; with {count} variables the limit is {limit}"
            ));
        }
        Ok(Self { variables, inputs, machine: Machine::default() })
    }

    fn push(&mut self, formula: &Formula, operations: &'a Operations<'_>) {
        let input = |slot: usize| self.inputs[formula.variables[slot].as_str()];
        self.machine.push_formula(formula, operations, input);
    }

    fn decide(mut self) -> Verdict {
        let count = self.variables.len();
        let refuting_row = self.machine.run_assignments(count, |start, results| {
            // TRUE is the zero byte, so the OR of all results is zero only if all are TRUE. A fold
            // is used because the compiler vectorises it, which it does not do for a search that
            // can stop early.
            if results.iter().fold(0, |seen, &value| seen | value as u8) == 0 {
                return ControlFlow::Continue(());
            }
            ControlFlow::Break(start + results.iter().take_while(|&&v| v == Value::True).count())
        });
        refuting_row.map_or(Verdict::Holds, |row| {
            let names = self.variables.into_iter().map(String::from);
            Verdict::Fails(CounterModel(names.zip(assignment(row, count)).collect()))
        })
    }
}
