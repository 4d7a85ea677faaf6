//! Subscripts and superscripts. `x²`, `x^{2}` and `x^\text{a}` all become a sign and a group.

use super::Scanner;
use crate::span::Extent;
use crate::syntax::label::flatten;
use crate::syntax::lexeme::Lex;
use crate::syntax::literal::Literal;
use crate::syntax::marks::Marks;
use crate::syntax::token::{Bracket, Gap, Kind};
use crate::{Result, text};

impl Scanner<'_, '_> {
    pub(super) fn underscore(&mut self, start: usize) -> Result<()> {
        self.emit(Lex::Underscore, "", start);
        self.script_group()
    }

    pub(super) fn caret(&mut self, start: usize) -> Result<()> {
        let mut ahead = self.at;
        if let Some(kind) =
            ahead.argument().ok().and_then(|raised| self.raised_sign(raised, ahead.rest()))
        {
            self.at = ahead;
            self.emit(kind, "", start);
            return Ok(());
        }
        self.push(Kind::Caret, start);
        self.script_group()
    }

    /// Reads a script that is a brace group or a command. For any other script, a later stage
    /// decides where it ends.
    fn script_group(&mut self) -> Result<()> {
        if !self.at.rest().trim_start().starts_with(['{', '\\']) {
            return Ok(());
        }
        let content = self.at.argument()?;
        self.grouped(content)
    }

    /// The lexeme for a superscript that is a mark and not a power, as in `G^\circ`.
    fn raised_sign(&self, raised: Extent, after: &str) -> Option<Lex> {
        const LONGEST: u32 = 40;
        let written = raised.of(self.at.source);
        if raised.end - raised.start > LONGEST || written.starts_with(|c: char| c.is_ascii_digit())
        {
            return None;
        }
        let follows_zero = matches!(self.last(), Some(Kind::Number(number)) if number.is_zero());
        Some(Lex::Mark(match flatten(written).as_str() {
            "circ" | "°" | "∘" => return Some(Lex::Degree),
            "ominus" | "⊖" | "⦵" | "standardstate" => Marks::STANDARD,
            "*" | "ast" | "star" => Marks::STAR,
            "dagger" | "ddagger" | "†" | "‡" | "top" | "intercal" => Marks::DAGGER,
            "T" if written.contains('\\') => Marks::DAGGER,
            // `0^-` and `0^+` are the moments just before and just after time zero.
            "+" | "-" if follows_zero && !after.starts_with(char::is_alphanumeric) => Marks::NONE,
            "prime" | "'" => Marks::PRIME,
            "primeprime" | "''" => Marks::PRIME.and(Marks::PRIME),
            _ => return None,
        }))
    }

    /// Reads a run of Unicode's raised or lowered characters. The first one has already been
    /// consumed.
    pub(super) fn small_script(&mut self, is_raised: bool, start: usize) -> Result<()> {
        let plain = if is_raised { text::superscript } else { text::subscript };
        self.at.eat_while(|c| plain(c).is_some());
        // Unicode has no small slash or point, so people write `¹/²` and `⁰·⁸`.
        while (self.at.peek() == Some('/')
            || (is_raised && matches!(self.at.peek(), Some('.' | '·'))))
            && self.at.rest().chars().nth(1).and_then(plain).is_some()
        {
            self.at.bump();
            self.at.eat_while(|c| plain(c).is_some());
        }
        let (written, end) = (self.at.since(start).of(self.at.source), self.at.position);
        (self.at.position, self.gap) = (start, Gap::None);
        self.emit(if is_raised { Lex::Token(Kind::Caret) } else { Lex::Underscore }, "", start);
        self.emit(Lex::Token(Kind::Open(Bracket::Group)), written, start);
        let plain = |c| plain(c).unwrap_or(text::fold(c));
        let mut chars = written.chars().peekable();
        while let Some(c) = chars.next() {
            let from = self.at.position;
            self.at.bump();
            let kind = match plain(c) {
                '0'..='9' => {
                    let mut literal = Literal::whole(plain(c).to_digit(10).unwrap_or(0).into());
                    while let Some(next) =
                        chars.next_if(|next| matches!(plain(*next), '0'..='9' | '.' | '·'))
                    {
                        self.at.bump();
                        match plain(next).to_digit(10) {
                            Some(digit) => literal.push(digit),
                            None => literal.has_point = true,
                        }
                    }
                    Kind::Number(literal)
                }
                letter if letter.is_alphabetic() => {
                    self.folded_letter(letter, from);
                    continue;
                }
                '+' => Kind::Plus,
                '-' => Kind::Minus,
                '/' => Kind::Slash,
                '(' => Kind::Open(Bracket::Round),
                ')' => Kind::Close(Bracket::Round),
                _ => self.notes.fault(self.not_understood(from)),
            };
            self.push(kind, from);
        }
        self.push(Kind::Close(Bracket::Group), end);
        Ok(())
    }
}
