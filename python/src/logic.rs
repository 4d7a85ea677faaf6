//! D-FUMT₈ logic. Its values and proofs are plain data, so each request is one JSON message.

use std::collections::BTreeMap;

use kumiki::d8_logic::{Connective, Formula, OperatorSet, Question, Tables, Term, Value as Truth};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::Result;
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
    /// As text, so that a limit is told apart from a mistake.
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
    Term(Term),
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
        Request::Term(term) => term.to_string().into(),
    })
}

fn describe(tables: &Tables) -> Value {
    json!({"not": tables.not(), "and": tables.and(), "or": tables.or(), "text": tables.to_text()})
}
