//! D-FUMT₈ values, formulas, completeness and terms.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use kumiki::d8_logic::{Connective, Expression, Formula, Question, Tables, Value};
use serde::Deserialize;

use crate::boundary::{entry, output, outputs, unknown_constant};
use crate::json::to_json;
use crate::result::{Error, Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// One of the eight truth values of D-FUMT8. These numbers are not the logic's numeric codes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_value {
    /// No value. A failed call leaves this.
    #[default]
    Unset = 0,
    /// True.
    True = 1,
    /// False.
    False = 2,
    /// True and false.
    Both = 3,
    /// Undecided.
    Neither = 4,
    /// Evaluation does not end.
    Infinity = 5,
    /// Not yet asked.
    Zero = 6,
    /// Changing.
    Flowing = 7,
    /// Self-referential.
    // `Self` is a keyword, and cbindgen drops the underscore.
    Self_ = 8,
}

/// An operator of the logic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_operator {
    /// Negation, which has one operand.
    Not = 1,
    /// Conjunction.
    And = 2,
    /// Disjunction.
    Or = 3,
    /// `(not a) or b`.
    Implies = 4,
}

/// A set of truth tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_tables {
    /// The standard tables.
    Standard = 1,
    /// The tables of the Lean formalisation.
    Lean = 2,
}

/// Whether a set of operators can express a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_expression {
    /// The search found no proof either way within its budget, or the call failed.
    #[default]
    Undecided = 0,
    /// A term was found and checked.
    Found = 1,
    /// There is provably no term.
    Impossible = 2,
}

/// In the order of [`Value::ALL`].
const VALUES: [(kumiki_value, &CStr); 8] = [
    (kumiki_value::True, c"TRUE"),
    (kumiki_value::False, c"FALSE"),
    (kumiki_value::Both, c"BOTH"),
    (kumiki_value::Neither, c"NEITHER"),
    (kumiki_value::Infinity, c"INFINITY"),
    (kumiki_value::Zero, c"ZERO"),
    (kumiki_value::Flowing, c"FLOWING"),
    (kumiki_value::Self_, c"SELF"),
];

fn to_c(value: Value) -> kumiki_value {
    VALUES[value.index()].0
}

fn from_c(number: u32, argument: &str) -> Result<Value> {
    let value = Value::ALL.into_iter().find(|value| to_c(*value) as u32 == number);
    value.ok_or_else(|| unknown_constant(argument, number, "truth value"))
}

/// The name of a `kumiki_value`, as a static string such as `BOTH`, or null for any other number.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_value_name(value: u32) -> *const c_char {
    let known = VALUES.iter().find(|(known, _)| *known as u32 == value);
    known.map_or(std::ptr::null(), |(_, name)| name.as_ptr())
}

/// Reads a value's name, in any letter case, or its symbol.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_value_parse(
    text: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_value>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = to_c(text.str("text")?.parse()?);
        Ok(())
    })
}

/// Applies the `kumiki_operator` `op` to the `kumiki_value`s `a` and `b`, in the `kumiki_tables`
/// `tables`. For `KUMIKI_OPERATOR_NOT`, `b` is `KUMIKI_VALUE_UNSET`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_logic_apply(
    tables: u32,
    op: u32,
    a: u32,
    b: u32,
    out: Option<&mut MaybeUninit<kumiki_value>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        let tables = match tables {
            n if n == kumiki_tables::Standard as u32 => &Tables::STANDARD,
            n if n == kumiki_tables::Lean as u32 => &Tables::LEAN,
            n => return Err(unknown_constant("tables", n, "kumiki_tables")),
        };
        let op = match op {
            n if n == kumiki_operator::Not as u32 => Connective::Not,
            n if n == kumiki_operator::And as u32 => Connective::And,
            n if n == kumiki_operator::Or as u32 => Connective::Or,
            n if n == kumiki_operator::Implies as u32 => Connective::Implies,
            n => return Err(unknown_constant("op", n, "kumiki_operator")),
        };
        *out = to_c(if b == kumiki_value::Unset as u32 {
            tables.apply(op, &[from_c(a, "a")?])?
        } else {
            tables.apply(op, &[from_c(a, "a")?, from_c(b, "b")?])?
        });
        Ok(())
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Evaluation {
    formula: Formula,
    values: Option<BTreeMap<String, Value>>,
    tables: Option<Tables>,
}

/// Evaluates `{formula, values?, tables?}`, such as
/// `{"formula": "p & !q", "values": {"p": "TRUE", "q": "BOTH"}}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_logic_evaluate(
    request: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_value>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        let Evaluation { formula, values, tables } = request.object("request")?;
        *out = to_c(formula.evaluate(&tables.unwrap_or_default(), values.unwrap_or_default())?);
        Ok(())
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Claim {
    formula: Formula,
    premises: Option<Vec<Formula>>,
    equivalent_to: Option<Formula>,
    tables: Option<Tables>,
}

/// Decides `{formula, premises? | equivalentTo?, tables?}`: entailment, equivalence or, with
/// neither, validity. `out` is `{holds, counterModel}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_logic_decide(
    request: kumiki_text<'_>,
    holds: Option<&mut MaybeUninit<bool>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (holds, out) = outputs(holds, "holds", out)?;
        let Claim { formula, premises, equivalent_to, tables } = request.object("request")?;
        let tables = tables.unwrap_or_default();
        let verdict = match (premises, equivalent_to) {
            (None, None) => formula.valid(&tables)?,
            (Some(premises), None) => formula.follows_from(&premises, &tables)?,
            (None, Some(other)) => formula.equivalent_to(&other, &tables)?,
            (Some(_), Some(_)) => {
                return Err(Error::invalid("`request` has both `premises` and `equivalentTo`"));
            }
        };
        (*out, *holds) = (to_json(&verdict)?, verdict.holds());
        Ok(())
    })
}

/// Decides whether `{operators?, constants?, tables?}` can express every function. `out` is
/// `{complete, witness}`. With `"certificate": true` in the request, it also has `certificate`,
/// which proves a complete set complete.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_logic_completeness(
    request: kumiki_text<'_>,
    complete: Option<&mut MaybeUninit<bool>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (complete, out) = outputs(complete, "complete", out)?;
        let answer = request.object::<Question>("request")?.answer()?;
        (*out, *complete) = (to_json(&answer)?, answer.completeness.is_complete());
        Ok(())
    })
}

/// Finds a term for the table or formula `express` in `{operators?, constants?, tables?, express,
/// budget?}`. `out` is `{complete, witness, expression}`, where `expression` holds the term, or the
/// proof that there is none.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_logic_express(
    request: kumiki_text<'_>,
    expression: Option<&mut MaybeUninit<kumiki_expression>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (expression, out) = outputs(expression, "expression", out)?;
        let answer = request.object::<Question>("request")?.answer()?;
        let short = match answer.expression {
            Some(Expression::Found { .. }) => kumiki_expression::Found,
            Some(Expression::Impossible(_)) => kumiki_expression::Impossible,
            Some(Expression::Undecided) => kumiki_expression::Undecided,
            None => return Err(Error::invalid("`request` has no `express`")),
        };
        (*out, *expression) = (to_json(&answer)?, short);
        Ok(())
    })
}

/// Checks the proof `verify` in `{operators?, constants?, tables?, verify}`, which is
/// `{certificate}`, `{witness}`, `{term, table}` or `{refutation, table}`. `out` is
/// `{complete, witness, verification}`, where `verification` is `{valid, reason}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_logic_verify(
    request: kumiki_text<'_>,
    valid: Option<&mut MaybeUninit<bool>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (valid, out) = outputs(valid, "valid", out)?;
        let answer = request.object::<Question>("request")?.answer()?;
        let Some(verification) = &answer.verification else {
            return Err(Error::invalid("`request` has no `verify`"));
        };
        (*out, *valid) = (to_json(&answer)?, verification.is_ok());
        Ok(())
    })
}
