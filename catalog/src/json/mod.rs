//! Measures JSON before it is parsed, and passes JSON on without parsing it.
//!
//! Whatever must arrive unchanged travels as text. A `serde_json::Value` sorts keys, rounds long
//! integers and can take a hundred times the memory of its text. serde_json has features that fix
//! the sorting and the rounding, but they would change every other use of serde_json in the host
//! program.

mod measure;
mod object;
mod size;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub(crate) use self::measure::Measure;
pub(crate) use self::object::{Object, items};
pub(crate) use self::size::{Excess, MAX_DEPTH, enforce, json_bytes};

/// The text of one JSON value, known to be well formed.
pub(crate) type Raw = Box<RawValue>;

/// Serialises `value`. Use it only for this crate's own types, whose serialisation cannot fail.
pub(crate) fn raw(value: &(impl Serialize + ?Sized)) -> Raw {
    serde_json::value::to_raw_value(value).unwrap_or_else(|_| RawValue::NULL.to_owned())
}

/// The `Value` that is closest to `json`, for code that only inspects it.
///
/// An unpaired surrogate, which JavaScript leaves when it cuts a string, becomes U+FFFD. If no
/// `Value` can hold the JSON, as with the number 1e999, the whole text is returned as a string.
pub(crate) fn nearest_value(json: &RawValue) -> Value {
    serde_json::from_str(json.get()).unwrap_or_else(|_| {
        let mut text = json.get().to_owned();
        for at in Measure::of(json).half_pairs {
            text.replace_range(at..at + r"\uFFFD".len(), r"\uFFFD");
        }
        serde_json::from_str(&text).unwrap_or(Value::String(text))
    })
}
