//! Limits on the size and nesting of JSON values.

use std::{fmt, io};

use serde::Serialize;
use serde_json::Value;

/// The deepest nesting that is accepted. Many JSON readers allow 128 levels, and the difference
/// leaves room for the envelopes around a result.
pub(crate) const MAX_DEPTH: usize = 100;
/// An upper bound on the length of a number, `true`, `false` or `null`, including its comma.
const SCALAR_BYTES: usize = 32;
/// The longest that one byte of a string can become: `\u0000`.
const ESCAPE_BYTES: usize = 6;

pub(crate) enum Excess {
    Depth,
    Bytes { actual: usize, limit: usize },
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Depth => write!(f, "nested more than {MAX_DEPTH} levels deep"),
            Self::Bytes { actual, limit } => {
                write!(f, "too large: {actual} bytes of JSON, over the limit of {limit}")
            }
        }
    }
}

/// Checks `value` against the limits, and replaces it by `null` if it is past one.
#[inline]
pub(crate) fn enforce(value: &mut Value, limit: usize) -> Result<(), Excess> {
    // A cheap upper bound is tried first. Nearly every value is so far under the limit that it need
    // not be serialised to be measured.
    let excess = match most_bytes(value, MAX_DEPTH) {
        Some(most) if most <= limit => return Ok(()),
        Some(_) => match json_bytes(value) {
            actual if actual <= limit => return Ok(()),
            actual => Excess::Bytes { actual, limit },
        },
        None => Excess::Depth,
    };
    dismantle(value.take());
    Err(excess)
}

/// An upper bound on the length of `value` as JSON, or `None` if it nests over `levels` deep.
#[inline(always)]
fn most_bytes(value: &Value, levels: usize) -> Option<usize> {
    match value {
        Value::String(text) => Some(string_bytes(text)),
        Value::Array(_) | Value::Object(_) => most_bytes_inside(value, levels.checked_sub(1)?),
        _ => Some(SCALAR_BYTES),
    }
}

fn most_bytes_inside(container: &Value, levels: usize) -> Option<usize> {
    let mut sum = SCALAR_BYTES;
    if let Value::Object(members) = container {
        for (key, member) in members {
            sum = sum.saturating_add(string_bytes(key)).saturating_add(most_bytes(member, levels)?);
        }
    } else if let Value::Array(items) = container {
        for item in items {
            sum = sum.saturating_add(most_bytes(item, levels)?);
        }
    }
    Some(sum)
}

fn string_bytes(text: &str) -> usize {
    text.len().saturating_mul(ESCAPE_BYTES).saturating_add(SCALAR_BYTES)
}

/// The length of `value` as compact JSON.
pub(crate) fn json_bytes(value: &impl Serialize) -> usize {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX, |()| counter.0)
}

/// Drops `value` without recursion, because a deeply nested value would overflow the stack.
fn dismantle(value: Value) {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.into_values()),
            _ => {}
        }
    }
}
