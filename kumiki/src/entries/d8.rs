//! The `d8-apply` and `d8-completeness` entries.

use kumiki_catalog::{CatalogBuilder, Failure};
use kumiki_d8_logic::{Connective, Question, Tables, Value};
use serde::Deserialize;
use serde_json::{Value as Json, json};

pub(super) fn register(builder: CatalogBuilder) -> CatalogBuilder {
    builder
        .spec("d8-apply.json", include_str!("d8-apply.json"))
        .spec("d8-completeness.json", include_str!("d8-completeness.json"))
        .handler_fn("d8_apply_v1", |inputs, _| async move { d8_apply(&inputs) })
        .blocking_fn("d8_completeness_v1", |inputs, _| d8_completeness(&inputs))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{op, a, b?, tables?}")]
struct Application {
    op: Connective,
    a: Value,
    b: Option<Value>,
    tables: Option<Tables>,
}

/// The `d8-apply` entry, without a catalog: looks up `{op, a, b?, tables?}` in a truth table.
///
/// # Errors
///
/// `invalid-inputs`, for an unknown name or the wrong number of operands.
pub fn d8_apply(inputs: &Json) -> Result<Json, Failure> {
    let Application { op, a, b, tables } = read(inputs)?;
    let tables = tables.unwrap_or_default();
    let operands: Vec<Value> = [a].into_iter().chain(b).collect();
    let result = tables.apply(op, &operands).map_err(Failure::invalid_inputs)?;

    let mut reply = json!({
        "op": op,
        "arity": op.arity(),
        "inputs": {"a": describe(a)},
        "result": describe(result),
        "source": "static-truth-table",
    });
    if let Some(b) = b {
        reply["inputs"]["b"] = describe(b);
    }
    if tables.is_extension(op, &operands) {
        reply["extension"] = true.into();
    }
    Ok(reply)
}

/// The `d8-completeness` entry, without a catalog: decides whether `{operators?, constants?, tables?}`
/// is complete, and answers the rest of a [`Question`].
///
/// # Errors
///
/// `invalid-inputs`, for an unknown name, a table of the wrong shape, or a request past a limit.
pub fn d8_completeness(inputs: &Json) -> Result<Json, Failure> {
    let answer = read::<Question>(inputs)?.answer().map_err(Failure::invalid_inputs)?;
    Ok(serde_json::to_value(answer)?)
}

fn read<'a, T: Deserialize<'a>>(inputs: &'a Json) -> Result<T, Failure> {
    // Serde would also read a list, taking its items for the members in order.
    if !inputs.is_object() {
        return Err(Failure::invalid_inputs("the inputs must be a JSON object"));
    }
    T::deserialize(inputs).map_err(Failure::invalid_inputs)
}

fn describe(value: Value) -> Json {
    json!({"name": value.name(), "symbol": value.symbol(), "numeric": value.numeric()})
}
