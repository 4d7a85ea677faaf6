//! D-FUMT₈ logic. Its values and proofs are plain data, so each request is one JSON message.

use std::collections::BTreeMap;
use std::fmt::Display;

use kumiki::d8_logic::{
    Certificate, Connective, Formula, OperatorSet, Question, Refutation, Tables, Term,
    Value as Truth, Witness,
};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::json;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Value(Truth),
    Apply {
        tables: Tables,
        op: Connective,
        operands: Vec<Truth>,
    },
    Tables(Tables),
    TablesText(String),
    Laws(Tables),
    /// The formula is parsed here and not by serde, so that the error still says whether a limit
    /// was passed.
    Formula(String),
    Evaluate {
        formula: Formula,
        tables: Tables,
        values: BTreeMap<String, Truth>,
    },
    Columns {
        formula: Formula,
        tables: Tables,
        columns: BTreeMap<String, Vec<Truth>>,
    },
    TruthTable {
        formula: Formula,
        tables: Tables,
    },
    Valid {
        formula: Formula,
        tables: Tables,
    },
    Follows {
        formula: Formula,
        tables: Tables,
        premises: Vec<Formula>,
    },
    Equivalent {
        formula: Formula,
        tables: Tables,
        other: Formula,
    },
    Operators(OperatorSet),
    Question(Box<Question>),
    TermText(Term),
    // Each of these four holds the JSON text of a stored proof, which is to be read.
    Term(String),
    Certificate(String),
    Witness(String),
    Refutation(String),
}

#[pyfunction]
pub(crate) fn ask_logic(py: Python<'_>, request: &str) -> Result<String> {
    py.detach(|| json::write(&answer(json::read(request)?)?))
}

fn answer(request: Request) -> Result<Value> {
    Ok(match request {
        Request::Value(value) => json!({
            "name": value,
            "symbol": value.symbol(),
            "numeric": value.numeric(),
            "isDesignated": value.is_designated(),
            "bool": value.to_bool(),
        }),
        Request::Apply { tables, op, operands } => json!(tables.apply(op, &operands)?),
        Request::Tables(tables) => describe(&tables),
        Request::TablesText(text) => describe(&text.parse()?),
        Request::Laws(tables) => Value::from_iter(tables.laws().iter().map(|law| {
            let mut described = json!(law);
            described["summary"] = law.to_string().into();
            described
        })),
        Request::Formula(text) => {
            let formula = Formula::parse(&text)?;
            json!({"text": formula, "variables": formula.variables()})
        }
        Request::Evaluate { formula, tables, values } => json!(formula.evaluate(&tables, values)?),
        Request::Columns { formula, tables, columns } => {
            let columns = columns.iter().map(|(name, column)| (name, &column[..]));
            json!(formula.evaluate_columns(&tables, columns)?)
        }
        Request::TruthTable { formula, tables } => json!(formula.truth_table(&tables)?),
        Request::Valid { formula, tables } => json!(formula.valid(&tables)?),
        Request::Follows { formula, tables, premises } => {
            json!(formula.follows_from(&premises, &tables)?)
        }
        Request::Equivalent { formula, tables, other } => {
            json!(formula.equivalent_to(&other, &tables)?)
        }
        Request::Operators(set) => json!(set.completeness()),
        Request::Question(question) => json!(question.answer()?),
        Request::TermText(term) => term.to_string().into(),
        Request::Term(text) => json!(read_proof::<Term>("Term", &text)?),
        Request::Certificate(text) => json!(read_proof::<Certificate>("Certificate", &text)?),
        Request::Witness(text) => explain(&read_proof::<Witness>("Witness", &text)?),
        Request::Refutation(text) => explain(&read_proof::<Refutation>("Refutation", &text)?),
    })
}

fn read_proof<T: DeserializeOwned>(class: &str, text: &str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|cause| Error::invalid(format_args!("the text is not a {class} in JSON: {cause}")))
}

fn explain(relation: &(impl Serialize + Display)) -> Value {
    let mut described = json!(relation);
    described["explanation"] = relation.to_string().into();
    described
}

fn describe(tables: &Tables) -> Value {
    json!({"not": tables.not(), "and": tables.and(), "or": tables.or(), "text": tables.to_text()})
}
