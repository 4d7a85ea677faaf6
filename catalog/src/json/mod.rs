//! JSON that is measured before it is built, and passed on without being built at all.
//!
//! A `serde_json::Value` sorts keys, rounds long integers and can take a hundred times the size of
//! its text. The features of serde_json that mend the first two would change every other use of it
//! in the host program, so whatever must arrive unchanged travels as text.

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

/// `value` as text. It is for this crate's own types, all of which JSON can hold.
pub(crate) fn raw(value: &(impl Serialize + ?Sized)) -> Raw {
    serde_json::value::to_raw_value(value).unwrap_or_else(|_| RawValue::NULL.to_owned())
}

/// The nearest `Value` to `json`, for code that only looks at it.
///
/// JavaScript leaves half of a surrogate pair where it cuts a string, and that becomes U+FFFD.
/// What no `Value` can hold, such as the number 1e999, is given as a string of the whole text.
pub(crate) fn nearest_value(json: &RawValue) -> Value {
    serde_json::from_str(json.get()).unwrap_or_else(|_| {
        let mut text = json.get().to_owned();
        for at in Measure::of(json).half_pairs {
            text.replace_range(at..at + r"\uFFFD".len(), r"\uFFFD");
        }
        serde_json::from_str(&text).unwrap_or(Value::String(text))
    })
}
