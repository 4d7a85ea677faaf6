//! A fast path for the commonest kind of unit string, which is SI base units with whole exponents,
//! as in `kg*m^2/(s^3*A)`. Anything that could need a warning or an error is left to the general
//! parser.

use super::table;
use crate::Dimension;

pub(super) fn parse(text: &str) -> Option<Dimension> {
    let mut exponents = [0; 7];
    let (_, rest) = match text.strip_prefix('1') {
        Some(rest) => (0, rest),
        None => product(text, 1, &mut exponents)?,
    };
    let rest = match rest.as_bytes() {
        [b'/', b'(', ..] => product(&rest[2..], -1, &mut exponents)?.1.strip_prefix(')')?,
        [b'/', ..] => product(&rest[1..], -1, &mut exponents).filter(|(count, _)| *count == 1)?.1,
        _ => rest,
    };
    rest.is_empty().then_some(Dimension::new(exponents))
}

/// Adds factors that are joined by `*` to `exponents`, and gives their count and the text after them.
#[inline(always)]
fn product<'a>(mut text: &'a str, sign: i16, exponents: &mut [i16; 7]) -> Option<(usize, &'a str)> {
    const MOST_FACTORS: usize = 8;
    for count in 1..=MOST_FACTORS {
        let (word, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
        let (power, rest) = match rest.as_bytes() {
            [b'^', digit @ b'0'..=b'9', ..] => (i16::from(digit - b'0'), &rest[2..]),
            _ => (1, rest),
        };
        exponents[table::base_symbol(word)? as usize] += sign * power;
        match rest.strip_prefix('*') {
            Some(next) => text = next,
            None => return Some((count, rest)),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::unit::{Pound, Unit, Units, Vocabulary, parse};

    #[test]
    fn it_agrees_with_the_general_parser_on_every_short_text() {
        let parts = ["", "m", "s", "1", "^2", "*", "/", "/(", ")"];
        let mut accepted = 0;
        for number in 0..parts.len().pow(6) {
            let text: String =
                (0..6).map(|place| parts[number / parts.len().pow(place) % parts.len()]).collect();
            if let Some(dimension) = super::parse(&text) {
                let unit = Unit::coherent(dimension.into());
                let vocabulary = Vocabulary::Units(Pound::Usual);
                assert_eq!(parse::parse(&Units::new(), &text, vocabulary), Ok(unit), "{text}");
                accepted += 1;
            }
        }
        assert!(accepted > 100);
    }
}
