//! JSON as people type it, where that can mean only one thing.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Number;

/// Turns comments and trailing commas into spaces, so that errors keep their line and column.
pub(crate) fn blank_out_extras(json: &str) -> Vec<u8> {
    let mut bytes = json.as_bytes().to_vec();
    let (mut at, mut last_comma) = (0, None);
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        let comment = match rest {
            [b'/', b'/', ..] => Some(memchr::memchr(b'\n', rest).unwrap_or(rest.len())),
            [b'/', b'*', inside @ ..] => match memchr::memmem::find(inside, b"*/") {
                Some(end) => Some(end + 4),
                // The parser will point at it.
                None => break,
            },
            _ => None,
        };
        if let Some(length) = comment {
            bytes[at..at + length]
                .iter_mut()
                .filter(|byte| **byte != b'\n')
                .for_each(|byte| *byte = b' ');
            at += length;
            continue;
        }
        let length = if byte == b'"' { string_length(rest) } else { 1 };
        if let (b']' | b'}', Some(comma)) = (byte, last_comma) {
            bytes[comma] = b' ';
        }
        if !byte.is_ascii_whitespace() {
            last_comma = (byte == b',').then_some(at);
        }
        at += length;
    }
    bytes
}

fn string_length(quoted: &[u8]) -> usize {
    let mut at = 1;
    while quoted.get(at).is_some_and(|byte| *byte != b'"') {
        at += if quoted[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}

/// Takes `600000.0` and `6e5` too, as a program that computed a timeout may write them.
pub(crate) fn whole<'de, D: Deserializer<'de>, T: TryFrom<u64>>(json: D) -> Result<T, D::Error> {
    to_whole(&Number::deserialize(json)?)
}

pub(crate) fn optional_whole<'de, D: Deserializer<'de>>(json: D) -> Result<Option<u64>, D::Error> {
    Option::<Number>::deserialize(json)?.as_ref().map(to_whole).transpose()
}

fn to_whole<T: TryFrom<u64>, E: Error>(number: &Number) -> Result<T, E> {
    let exact = |float: f64| Some(float as u64).filter(|whole| *whole as f64 == float);
    let whole =
        number.as_u64().or_else(|| exact(number.as_f64()?)).and_then(|whole| whole.try_into().ok());
    whole.ok_or_else(|| {
        E::custom(format_args!("invalid value: {number} is not a whole number in range"))
    })
}
