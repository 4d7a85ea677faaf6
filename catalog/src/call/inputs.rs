//! Accepts a call's inputs: measures them, undoes the extra encoding that some clients apply, and
//! validates them.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::entry::Prepared;
use super::{explain, stringified};
use crate::failure::Failure;
use crate::json::{self, Excess, MAX_DEPTH, Measure, Raw, raw};
use crate::text::shorten;

/// Once parsed into a `Value`, inputs may use this many times `max_input_bytes` of memory.
const BUILT_PER_LIMIT: usize = 8;
/// Inputs for a mounted server are parsed only if the `Value` would be at most this many times the
/// size of their text, or at most `ALWAYS_BUILT_BYTES`. Skipping the parse is safe, because the
/// server checks its own inputs.
const BUILT_PER_BYTE: usize = 4;
const ALWAYS_BUILT_BYTES: usize = 256 << 10;

pub(crate) struct Inputs {
    /// What interceptors, the validator and the catalog's own handlers see. It is `null` for inputs
    /// past a limit, so that nothing else has to cope with them.
    value: Value,
    /// What a mounted server gets, if the inputs came as text.
    text: Option<Raw>,
    /// Whether the schema accepts the inputs, or `None` if they have not been validated.
    valid: Option<bool>,
}

impl From<Value> for Inputs {
    #[inline]
    fn from(value: Value) -> Self {
        Self { value, text: None, valid: None }
    }
}

impl From<Raw> for Inputs {
    fn from(text: Raw) -> Self {
        Self { value: Value::Null, text: Some(text), valid: None }
    }
}

impl Inputs {
    pub(super) fn value(&self) -> &Value {
        &self.value
    }

    #[inline]
    pub(super) fn into_parts(self) -> (Value, Option<Raw>) {
        (self.value, self.text)
    }

    /// Enforces the limits and decodes the inputs. `watched` means that an interceptor will see the
    /// parsed value, so that value must mean exactly what the text means.
    #[inline]
    pub(super) fn take_in(
        &mut self,
        entry: Option<&Prepared>,
        limit: usize,
        watched: bool,
    ) -> Result<(), Failure> {
        if self.text.is_none() {
            json::enforce(&mut self.value, limit).map_err(past_a_limit)?;
            if !self.value.is_string() && !self.value.is_null() {
                self.validate(entry);
                if self.valid == Some(true) || entry.is_none_or(|e| e.spec.input_schema().is_none())
                {
                    return Ok(());
                }
            }
        }
        self.decode(entry, limit, watched)
    }

    /// Fails, in words that let a model correct itself, if the schema rejected the inputs.
    #[inline]
    pub(super) fn check(&self, entry: &Prepared) -> Result<(), Failure> {
        match (&entry.validator, self.valid) {
            (Some(validator), Some(false)) => {
                Err(explain::invalid(&entry.spec, validator, &self.value))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn validate(&mut self, entry: Option<&Prepared>) {
        let validator = entry.and_then(|entry| entry.validator.as_ref());
        self.valid = validator.map(|validator| validator.is_valid(&self.value));
    }

    fn decode(
        &mut self,
        entry: Option<&Prepared>,
        limit: usize,
        watched: bool,
    ) -> Result<(), Failure> {
        let asks_for = |kind| entry.is_some_and(|entry| entry.asks_for(kind));
        let mut text = match self.text.take() {
            Some(text) => self.adopt(text, entry, limit, watched)?,
            None => {
                self.validate(entry);
                raw(&self.value)
            }
        };
        // This is a loop because some clients encode the inputs twice. It ends because each round
        // shortens the text.
        while !asks_for("string")
            && let Some(inner) = unquote(&text)?
        {
            text = self.adopt(inner, entry, limit, watched)?;
        }
        if text.get() == "null" && !asks_for("null") {
            text = self.adopt(raw(&Map::new()), entry, limit, watched)?;
        }
        // Inputs that the schema accepts are left alone, whatever their strings look like.
        if self.valid != Some(true)
            && let Some(schema) = entry.and_then(|entry| entry.spec.input_schema())
            && let Some(decoded) = stringified::decode(&text, schema)
        {
            text = self.adopt(decoded, entry, limit, watched)?;
        }
        self.text = Some(text).filter(|_| entry.is_some_and(Prepared::is_forwarded));
        Ok(())
    }

    /// Checks `text` against the limits first, and then parses and validates it.
    fn adopt(
        &mut self,
        text: Raw,
        entry: Option<&Prepared>,
        limit: usize,
        watched: bool,
    ) -> Result<Raw, Failure> {
        (self.value, self.valid) = (Value::Null, None);
        let measure = Measure::of(&text);
        if measure.depth > MAX_DEPTH {
            return Err(past_a_limit(Excess::Depth));
        }
        if measure.bytes > limit {
            return Err(past_a_limit(Excess::Bytes { actual: measure.bytes, limit }));
        }

        let forwarded = entry.is_some_and(Prepared::is_forwarded);
        if !watched && (forwarded || entry.is_none()) {
            let budget = (measure.bytes * BUILT_PER_BYTE).max(ALWAYS_BUILT_BYTES);
            if let Ok(value) = build(&text, &measure, budget) {
                self.value = value;
                self.validate(entry);
            }
            return Ok(text);
        }
        let budget = limit.saturating_mul(BUILT_PER_LIMIT).max(ALWAYS_BUILT_BYTES);
        self.value = build(&text, &measure, budget).map_err(|cause| refused(&cause))?;
        if forwarded && count_members(&self.value) != measure.members {
            return Err(refused("one object has the same key twice; send each key once"));
        }
        if let Some(integer) = measure.rounded.filter(|_| entry.is_some() && !forwarded) {
            return Err(refused(&would_be_rounded(integer)));
        }
        self.validate(entry);
        Ok(text)
    }
}

/// Reads JSON text as a `Value`, and refuses an integer that a `Value` would round.
///
/// It is for hosts whose handlers answer in text, such as language bindings.
///
/// # Errors
///
/// `invalid-inputs`, if the text is not JSON or holds such an integer.
pub fn parse_exact(json: &str) -> Result<Value, Failure> {
    let text: &RawValue = serde_json::from_str(json).map_err(Failure::invalid_inputs)?;
    let measure = Measure::of(text);
    match measure.rounded {
        Some(integer) => Err(Failure::invalid_inputs(would_be_rounded(integer))),
        None => build(text, &measure, usize::MAX).map_err(Failure::invalid_inputs),
    }
}

fn build(text: &RawValue, measure: &Measure<'_>, budget: usize) -> Result<Value, String> {
    if measure.built_bytes > budget {
        return Err(format!(
            "too large: once parsed, they would take {} bytes of memory, over the limit of \
             {budget}; send fewer values at a time",
            measure.built_bytes
        ));
    }
    if measure.reserved_key {
        return Err("a key that starts with $serde_json::private:: cannot be read".to_owned());
    }
    serde_json::from_str(text.get()).map_err(|error| error.to_string())
}

/// If `text` is a JSON string that itself contains JSON, returns the inner JSON. A blank string
/// counts as `null`.
fn unquote(text: &RawValue) -> Result<Option<Raw>, Failure> {
    if !text.get().starts_with('"') {
        return Ok(None);
    }
    let Ok(inner) = serde_json::from_str::<String>(text.get()) else { return Ok(None) };
    match serde_json::from_str(inner.trim()) {
        Ok(decoded) => Ok(Some(decoded)),
        Err(_) if inner.trim().is_empty() => Ok(Some(RawValue::NULL.to_owned())),
        Err(error) if inner.trim_start().starts_with(['{', '[']) => Err(Failure::invalid_inputs(
            format_args!("inputs are a string that is not valid JSON: {error}; send a JSON object"),
        )),
        Err(_) => Ok(None),
    }
}

fn count_members(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(count_members).sum(),
        Value::Object(members) => {
            members.len() + members.values().map(count_members).sum::<usize>()
        }
        _ => 0,
    }
}

fn would_be_rounded(integer: &str) -> String {
    let integer = shorten(integer.chars().take(100).collect(), 80);
    format!("the integer {integer} does not fit in 64 bits, and would be rounded; send a string")
}

fn refused(cause: &str) -> Failure {
    Failure::invalid_inputs(format_args!("inputs: {cause}"))
}

#[cold]
fn past_a_limit(excess: Excess) -> Failure {
    Failure::invalid_inputs(format_args!("inputs are {excess}"))
}
