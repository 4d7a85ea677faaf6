//! Reads JSON as people type it: with comments, trailing commas and whole numbers in any notation.

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Number;

/// Drops a byte order mark, and turns comments and trailing commas into spaces. Everything else
/// stays in its place, so that the parser's errors name the right line and column.
pub(crate) fn without_comments(json: &str) -> serde_json::Result<Vec<u8>> {
    let json = json.trim_start_matches('\u{feff}');
    let mut bytes = json.as_bytes().to_vec();
    let mut scanner = Scanner::new(json, &ScannerOptions::default());
    let mut comma = None;
    loop {
        let token = scanner.scan();
        let place = scanner.token_start()..scanner.token_end();
        match token {
            Ok(Some(Token::CommentLine(_) | Token::CommentBlock(_))) => {
                bytes[place].split_mut(|byte| *byte == b'\n').for_each(|line| line.fill(b' '));
            }
            // A comma in an otherwise empty list counts as trailing, as it did in release 0.1.
            Ok(Some(Token::Comma)) => comma = Some(place.start),
            Ok(Some(token)) => {
                if let (Some(at), Token::CloseBrace | Token::CloseBracket) = (comma.take(), token) {
                    bytes[at] = b' ';
                }
            }
            Err(error) if json[place.start..].starts_with(['/', '#']) => {
                return Err(serde_json::Error::custom(format_args!(
                    "a comment must start with `//`, or start with `/*` and end with `*/`, at line \
                     {} column {}",
                    error.line_display(),
                    error.column_display()
                )));
            }
            // Any other mistake is left for the parser, whose error can name the field.
            Ok(None) | Err(_) => return Ok(bytes),
        }
    }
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
