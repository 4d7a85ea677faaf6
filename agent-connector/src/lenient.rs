//! Reads JSON as people type it: with comments, trailing commas and whole numbers in any notation.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Number;

/// Drops a byte order mark, and turns comments and trailing commas into spaces. Everything else
/// stays in its place, so that the parser's errors name the right line and column.
pub(crate) fn without_comments(json: &str) -> serde_json::Result<Vec<u8>> {
    let json = json.trim_start_matches('\u{feff}').as_bytes();
    let mut bytes = json.to_vec();
    json_strip_comments::strip_slice(&mut bytes)
        .map_err(|_| serde_json::Error::custom("a `/` outside a string starts no comment"))?;
    // The line breaks inside block comments were blanked too, so they are put back.
    memchr::memchr_iter(b'\n', json).for_each(|at| bytes[at] = b'\n');
    Ok(bytes)
}

/// Reads a whole number. `600000.0` and `6e5` are accepted too, because a program that computed a
/// timeout may write it that way.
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
