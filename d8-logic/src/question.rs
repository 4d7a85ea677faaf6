//! One request for everything that can be asked about a set of operators, and its reply. The
//! catalog entry and the bindings both use these types, so that they always behave the same.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::error::quoted;
use crate::serde_forms::{Explained, NameOr, OperatorList, OwnOperator, Spelled, function_of};
use crate::{
    BinaryTable, Certificate, Completeness, Connective, DEFAULT_BUDGET, Error, Expression, Formula,
    Function, OperatorSet, Refutation, Result, Tables, Term, UnaryTable, Value, Witness,
};

/// A set of operators and what to find out about it, as it arrives in JSON.
///
/// | Member | Meaning |
/// | --- | --- |
/// | `operators`, `constants`, `tables` | The set, as for [`OperatorSet`]. Its completeness is always decided. |
/// | `certificate` | If `true`, prove a complete set complete. |
/// | `express` | Find a term for this table: 8 values, 8 rows of 8, or a formula in `x` and `y`. |
/// | `budget` | The look-ups for each of those two, up to [`MAX_BUDGET`](Self::MAX_BUDGET). |
/// | `verify` | Check `{certificate}`, `{witness}`, `{term, table}` or `{refutation, table}`. |
///
/// ```
/// use kumiki_d8_logic::Question;
/// use serde_json::json;
///
/// let question: Question = serde_json::from_value(json!({"operators": ["not", "or"], "express": "x -> y"}))?;
/// assert_eq!(json!(question.answer()?)["expression"]["formula"], "!x | y");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Question {
    set: OperatorSet,
    tables: Tables,
    certificate: bool,
    express: Option<Function>,
    budget: u64,
    verify: Option<Proof>,
}

#[derive(Clone, Debug)]
enum Proof {
    Certificate(Certificate),
    Witness(Witness),
    Term(Term, Function),
    Refutation(Refutation, Function),
}

/// The reply to a [`Question`].
///
/// Its serde form is `{complete, witness}`, and whichever were asked for of `certificate`,
/// `expression` and `verification`.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Answer {
    /// Whether the set is complete.
    pub completeness: Completeness,
    /// What [`OperatorSet::certificate`] gave, if it was asked for.
    pub certificate: Option<Result<Option<Certificate>>>,
    /// What [`OperatorSet::express`] gave, if it was asked for.
    pub expression: Option<Expression>,
    /// Whether the proof holds, if one was given.
    pub verification: Option<Result<()>>,
    formula: Option<Formula>,
    budget: u64,
}

impl Question {
    /// The largest `budget`. It keeps one request from occupying a server for long.
    pub const MAX_BUDGET: u64 = 10 * DEFAULT_BUDGET;

    /// Runs the searches and checks that were asked for.
    ///
    /// # Errors
    ///
    /// If the proof to verify exceeds a limit, so that it can be neither accepted nor rejected.
    pub fn answer(&self) -> Result<Answer> {
        let Self { set, budget, .. } = self;
        let verification = self.verify.as_ref().map(|proof| match proof {
            Proof::Certificate(certificate) => set.verify_certificate(certificate),
            Proof::Witness(witness) => set.verify(witness),
            Proof::Term(term, table) => set.verify_term(term, table),
            Proof::Refutation(refutation, table) => set.verify_refutation(refutation, table),
        });
        if let Some(Err(error)) = &verification
            && error.is_limit()
        {
            return Err(error.clone());
        }
        let expression =
            self.express.as_ref().map(|table| set.express_within(table, *budget)).transpose()?;
        let term = expression.as_ref().and_then(Expression::term);
        Ok(Answer {
            completeness: set.completeness(),
            certificate: self.certificate.then(|| set.certificate_within(*budget)),
            formula: term.and_then(|term| term.to_formula(&self.tables)),
            expression,
            verification,
            budget: *budget,
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(expecting = "{operators?, constants?, tables?, certificate?, express?, budget?, verify?}")]
struct QuestionForm {
    operators: Option<Vec<NameOr<Connective, OwnOperator>>>,
    constants: Option<Vec<Value>>,
    tables: Option<Tables>,
    certificate: Option<bool>,
    express: Option<TableForm>,
    budget: Option<u64>,
    verify: Option<ProofForm>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "{certificate}, {witness}, {term, table} or {refutation, table}"
)]
struct ProofForm {
    certificate: Option<Certificate>,
    witness: Option<Witness>,
    term: Option<Term>,
    refutation: Option<Refutation>,
    table: Option<TableForm>,
}

type TableForm = NameOr<Formula, Cells>;

#[derive(Deserialize)]
#[serde(transparent)]
struct Cells(Vec<NameOr<String, Vec<String>>>);

impl Spelled for Cells {
    const EXPECTED: &str = "8 values, 8 rows of 8, or a formula in x and y";
    const IS_LIST: bool = true;
}

impl<'de> Deserialize<'de> for Question {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        QuestionForm::deserialize(deserializer)?.read().map_err(de::Error::custom)
    }
}

impl QuestionForm {
    fn read(self) -> Result<Question> {
        let Self { operators, constants, tables, certificate, express, budget, verify } = self;
        let (budget, limit) = (budget.unwrap_or(DEFAULT_BUDGET), Question::MAX_BUDGET);
        if budget > limit {
            return Err(Error::limit(format!("the budget is {budget}; the limit is {limit}")));
        }
        let set = OperatorList { operators, constants, tables: tables.clone() }.read();
        let tables = tables.unwrap_or_default();
        let express = express.map(|table| read_table(table, &tables)).transpose();
        let verify = verify.map(|proof| proof.read(&tables)).transpose();
        Ok(Question {
            set: set.map_err(Error::invalid)?,
            certificate: certificate.unwrap_or(false),
            express: express.map_err(|cause| cause.context("express"))?,
            verify: verify.map_err(|cause| cause.context("verify"))?,
            tables,
            budget,
        })
    }
}

impl ProofForm {
    fn read(self, tables: &Tables) -> Result<Proof> {
        let table = self.table.map(|table| read_table(table, tables)).transpose()?;
        match (self.certificate, self.witness, self.term, self.refutation, table) {
            (Some(certificate), None, None, None, None) => Ok(Proof::Certificate(certificate)),
            (None, Some(witness), None, None, None) => Ok(Proof::Witness(witness)),
            (None, None, Some(term), None, Some(table)) => Ok(Proof::Term(term, table)),
            (None, None, None, Some(refutation), Some(table)) => {
                Ok(Proof::Refutation(refutation, table))
            }
            _ => Err(Error::invalid(
                "expected one of {certificate}, {witness}, {term, table} or {refutation, table}",
            )),
        }
    }
}

/// Reads a table that is given as cells or as a formula. A formula's variables must be `x` and `y`,
/// so that the order in which they appear cannot swap the arguments.
fn read_table(form: TableForm, tables: &Tables) -> Result<Function> {
    let formula = match form {
        NameOr::Spelled(Cells(cells)) => return function_of(&cells).map_err(Error::invalid),
        NameOr::Name(formula) => formula,
    };
    if let Some(other) = formula.variables().iter().find(|name| *name != "x" && *name != "y") {
        let cause = format!("the variables must be x and y, but the formula has {}", quoted(other));
        return Err(Error::invalid(cause));
    }
    let [x, y] = [BinaryTable::from_fn(|x, _| x), BinaryTable::from_fn(|_, y| y)];
    let columns = [("x", x.rows().as_flattened()), ("y", y.rows().as_flattened())];
    let results = formula.evaluate_columns(tables, columns)?;
    let at = |x: Value, y: Value| results[8 * x.index() + y.index()];
    if formula.variables().iter().any(|name| name == "y") {
        Ok(Function::from(&BinaryTable::from_fn(at)))
    } else {
        Ok(Function::from(&UnaryTable::from_fn(|x| at(x, x))))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AnswerForm<'a> {
    #[serde(flatten)]
    completeness: &'a Completeness,
    #[serde(skip_serializing_if = "Option::is_none")]
    certificate: Option<Option<&'a Certificate>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    no_certificate: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expression: Option<ExpressionForm<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verification: Option<VerificationForm>,
}

#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
enum ExpressionForm<'a> {
    Found { shortest: bool, formula: Option<&'a Formula>, term: &'a Term },
    Impossible { refutation: Explained<'a, Refutation> },
    Undecided { budget: u64 },
}

#[derive(Serialize)]
struct VerificationForm {
    valid: bool,
    reason: Option<String>,
}

impl Serialize for Answer {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (certificate, no_certificate) = match &self.certificate {
            None => (None, None),
            Some(Ok(Some(certificate))) => (Some(Some(certificate)), None),
            Some(Ok(None)) => {
                (Some(None), Some("the set is incomplete, as the witness shows".into()))
            }
            Some(Err(error)) => (Some(None), Some(format!("undecided: {error}"))),
        };
        let expression = self.expression.as_ref().map(|expression| match expression {
            Expression::Found { term, shortest } => {
                ExpressionForm::Found { shortest: *shortest, formula: self.formula.as_ref(), term }
            }
            Expression::Impossible(refutation) => {
                ExpressionForm::Impossible { refutation: Explained::new(refutation) }
            }
            Expression::Undecided => ExpressionForm::Undecided { budget: self.budget },
        });
        let verification = self.verification.as_ref().map(|checked| VerificationForm {
            valid: checked.is_ok(),
            reason: checked.as_ref().err().map(Error::to_string),
        });
        let completeness = &self.completeness;
        AnswerForm { completeness, certificate, no_certificate, expression, verification }
            .serialize(serializer)
    }
}
