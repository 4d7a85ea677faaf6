//! Numeric literals.

use super::Scanner;
use crate::syntax::lexeme::Lex;
use crate::syntax::literal::Literal;
use crate::syntax::token::{Gap, Kind};
use crate::text;

impl Scanner<'_, '_> {
    /// Reads a number. Digits that touch a name, as in `m1` and `x_2`, may be part of it, so they have no
    /// separators and no power of ten.
    pub(super) fn number(&mut self) {
        let start = self.at.position;
        let touching = self.out.last().filter(|_| self.gap == Gap::None).map(|last| last.kind);
        let is_free = !matches!(touching, Some(Lex::Letters | Lex::Symbol | Lex::Underscore));
        let mut literal = Literal::whole(0);
        self.digits(&mut literal);
        while is_free && !literal.is_zero() && self.group_separator() {
            self.digits(&mut literal);
        }
        if touching != Some(Lex::Underscore) && self.decimal_point(is_free) {
            literal.has_point = true;
            self.digits(&mut literal);
            while self.group_separator() {
                self.digits(&mut literal);
            }
        }
        if is_free {
            literal.scale = literal.scale.saturating_add(self.power_of_ten());
        }
        self.emit(
            Lex::Token(Kind::Number(literal)),
            self.at.since(start).of(self.at.source),
            start,
        );
    }

    fn digits(&mut self, literal: &mut Literal) {
        while let Some(digit) = self.at.peek().and_then(|c| c.to_digit(10)) {
            self.at.bump();
            literal.push(digit);
        }
    }

    /// Skips the separator in `1,000`, `1_000` or `1\,000`.
    fn group_separator(&mut self) -> bool {
        let rest = self.at.rest();
        if !matches!(rest.as_bytes().first(), Some(b',' | b'{' | b'_' | b'\\' | b' ' | 0x80..)) {
            return false;
        }
        let separators = [",", "{,}", ",\\!", "_", "\\,", " ", "\u{2009}", "\u{202f}", "\u{a0}"];
        separators.into_iter().any(|separator| {
            let after = rest.strip_prefix(separator).unwrap_or_default();
            after.bytes().take_while(u8::is_ascii_digit).count() == 3 && self.at.eat_str(separator)
        })
    }

    fn decimal_point(&mut self, is_free: bool) -> bool {
        let mut ahead = self.at.rest().chars().map(text::fold);
        match (ahead.next(), ahead.next()) {
            (Some('.'), Some('0'..='9')) => self.at.eat('.'),
            _ if !is_free => false,
            (Some('.'), Some('*' | '/' | ')' | '+' | '-')) => self.at.eat('.'),
            (Some('.'), Some(' ')) if matches!(ahead.next(), Some('*' | '/' | '+' | '-')) => {
                self.at.eat('.')
            }
            (Some('.'), Some('e')) if matches!(ahead.next(), Some('0'..='9' | '-')) => {
                self.at.eat('.')
            }
            (Some(','), Some('0'..='9')) if self.within.brackets == 0 => self.at.eat(','),
            (Some('{'), Some(',')) => self.at.eat_str("{,}"),
            _ => false,
        }
    }

    /// Reads the `e-3` of `2e-3`.
    fn power_of_ten(&mut self) -> i16 {
        let (sign, skip) = match self.at.rest().as_bytes() {
            [b'e' | b'E', b'0'..=b'9', ..] => (1, 1),
            [b'e' | b'E', b'+', b'0'..=b'9', ..] => (1, 2),
            [b'e' | b'E', b'-', b'0'..=b'9', ..] => (-1, 2),
            _ => return 0,
        };
        self.at.position += skip;
        sign * self.at.eat_while(|c| c.is_ascii_digit()).parse().unwrap_or(i16::MAX)
    }
}

pub(super) fn vulgar_fraction(written: char) -> Literal {
    let expanded = text::expand(written);
    let (above, below) = expanded.split_once('⁄').unwrap_or(("1", "1"));
    Literal::ratio(above.parse().unwrap_or(1), below.parse().unwrap_or(1))
}
