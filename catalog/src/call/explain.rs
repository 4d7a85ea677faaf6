//! Schema violations, worded so that a model can correct its inputs.

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use crate::failure::Failure;
use crate::json::json_bytes;
use crate::spec::Spec;
use crate::text::{quoted, shorten};

const MAX_VIOLATIONS: usize = 8;
/// For inputs larger than this, only the first violation is reported. Asking for more makes the
/// validator collect all of them in memory.
const MAX_SEARCHED_BYTES: usize = 16 << 10;
const MAX_SHOWN_INPUT_BYTES: usize = 80;
const MAX_SHOWN_SCHEMA_BYTES: usize = 1000;
/// How far to follow `anyOf` within `anyOf`.
const MAX_BRANCH_DEPTH: usize = 2;

#[cold]
pub(super) fn invalid(spec: &Spec, validator: &Validator, inputs: &Value) -> Failure {
    let schema = spec.input_schema().unwrap_or(&Value::Null);
    let errors: Vec<_> = match json_bytes(inputs) > MAX_SEARCHED_BYTES {
        true => validator.validate(inputs).err().into_iter().collect(),
        false => validator.iter_errors(inputs).take(MAX_VIOLATIONS + 1).collect(),
    };
    let mut parts: Vec<_> =
        errors.iter().take(MAX_VIOLATIONS).map(|error| describe(error, schema, 0)).collect();
    if errors.len() > MAX_VIOLATIONS {
        parts.push("and more".to_owned());
    }
    let name = quoted(spec.name());
    Failure::invalid_inputs(format_args!(
        "the schema of {name} rejects the inputs: {}",
        parts.join("; ")
    ))
}

fn describe(error: &ValidationError<'_>, schema: &Value, depth: usize) -> String {
    let path = error.instance_path();
    let given = shorten(error.instance().to_string(), MAX_SHOWN_INPUT_BYTES);
    let shown = |part: &Value| shorten(part.to_string(), MAX_SHOWN_SCHEMA_BYTES);
    // The `properties` of the schema object that holds the failed keyword.
    let properties = || {
        let (parent, _keyword) = error.schema_path().as_str().rsplit_once('/')?;
        schema.pointer(parent)?.get("properties")?.as_object()
    };
    let plain = || shorten(error.masked_with(&given).to_string(), MAX_SHOWN_SCHEMA_BYTES);
    match error.kind() {
        Kind::Enum { options } => format!("inputs{path}: {given} is not one of {}", shown(options)),
        Kind::Required { property: Value::String(key) } => {
            let expected = properties().and_then(|all| all.get(key));
            let hint = expected.map(|part| format!(", matching {}", shown(part)));
            format!("inputs{path}/{key}: missing, but required{}", hint.unwrap_or_default())
        }
        Kind::AdditionalProperties { .. } | Kind::UnevaluatedProperties { .. } => {
            let known = properties().map(|all| all.keys().cloned().collect::<Value>());
            let hint = known.map(|keys| format!(", expected only {}", shown(&keys)));
            format!("inputs{path}: {}{}", plain(), hint.unwrap_or_default())
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } if depth < MAX_BRANCH_DEPTH => {
            let firsts = context.iter().filter_map(|errors| errors.first()).take(MAX_VIOLATIONS);
            let reasons: Vec<_> = firsts.map(|error| describe(error, schema, depth + 1)).collect();
            format!("inputs{path}: fits none of the alternatives ({})", reasons.join(" | "))
        }
        _ => format!("inputs{path}: {}", plain()),
    }
}
