//! Letters of every script.

use super::Scanner;
use crate::syntax::function::Function;
use crate::syntax::lexeme::Lex;
use crate::syntax::marks::Marks;
use crate::syntax::token::{Gap, Kind};
use crate::{Result, text};

/// The modules and objects that qualify a function or a constant in Python, JavaScript and C++,
/// like the `np` of `np.sqrt`.
const MODULES: &str = "np numpy math cmath Math sp sym sympy scipy torch jnp mpmath linalg special \
    constants const std self";

impl Scanner<'_, '_> {
    pub(super) fn typed_letters(&mut self) {
        let (start, rest) = (self.at.position, self.at.rest());
        let is_script = self.latex
            && self
                .out
                .last()
                .is_some_and(|last| last.kind == Lex::Underscore || last.is(Kind::Caret));
        // LaTeX raises or lowers one letter at a time.
        let length =
            if is_script { 1 } else { rest.bytes().take_while(u8::is_ascii_alphabetic).count() };
        let (word, after) = rest.split_at(length);
        if matches!(after.as_bytes(), [b'.' | b':', ..]) && self.qualified(word, after) {
            return;
        }
        self.at.position += length;
        if matches!(word, "x" | "X") && self.is_times_power_of_ten(after) {
            return self.push(Kind::Times, start);
        }
        self.emit(Lex::Letters, word, start);
    }

    /// Whether the `x` before `after` is a multiplication sign, as in `3 x 10^8`.
    fn is_times_power_of_ten(&self, after: &str) -> bool {
        let is_power =
            |after: &str| after.starts_with(|c| c == '^' || text::superscript(c).is_some());
        matches!(self.last(), Some(Kind::Number(_)))
            && after.trim_start().strip_prefix("10").is_some_and(is_power)
    }

    /// Skips a qualifier such as the `np.` of `np.sqrt`. It also reads the names that have a fixed
    /// meaning only after a qualifier, such as `math.e`.
    fn qualified(&mut self, word: &str, after: &str) -> bool {
        let member =
            after.strip_prefix('.').or_else(|| after.strip_prefix("::")).unwrap_or_default();
        let name = member
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
            .unwrap_or_default();
        let is_inside_name = self.gap == Gap::None
            && self.out.last().is_some_and(|last| last.kind == Lex::Underscore);
        if name.is_empty() || is_inside_name || !text::lists(MODULES, word) {
            return false;
        }
        let start = std::mem::replace(&mut self.at.position, self.at.limit - member.len());
        let kind = match name {
            "pi" | "PI" => Kind::Pi,
            _ if matches!(word, "constants" | "const" | "self") => return true,
            "e" | "E" => Kind::Euler,
            "tau" | "I" => Kind::Pure,
            "inf" | "oo" => Kind::Any,
            "gamma" | "beta" | "zeta" => Kind::Function(Function::OF_NUMBERS),
            _ => match Function::called(name) {
                Some(function) => Kind::Function(function),
                None => return true,
            },
        };
        self.at.position += name.len();
        self.push(kind, start);
        true
    }

    /// Reads a letter of any script, or a combining accent.
    pub(super) fn letter(&mut self, written: char, start: usize) -> Result<()> {
        let spelling = self.at.since(start).of(self.at.source);
        if let Some(marks) = accent(written) {
            self.emit(Lex::Mark(marks), spelling, start);
        } else if let Some(marks) =
            text::accented(written).and_then(|(_, combining)| accent(combining))
        {
            self.emit(Lex::Accented(marks), spelling, start);
        } else if text::fold(written).is_alphabetic() {
            let outside = self.within.font;
            if text::is_script_letter(written) {
                self.within.font.marks = outside.marks.and(Marks::SCRIPT);
            } else if text::is_bold_letter(written) {
                self.within.font.marks = outside.marks.and(Marks::VECTOR);
            }
            self.folded_letter(text::fold(written), start);
            self.within.font = outside;
        } else {
            return Err(self.not_understood(start));
        }
        Ok(())
    }

    /// Emits `letter`, which is the plain form of what was written since `start`.
    pub(super) fn folded_letter(&mut self, letter: char, start: usize) {
        const ALPHABET: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
        let written = self.at.since(start).of(self.at.source);
        let plain = ALPHABET.find(letter).map(|at| &ALPHABET[at..=at]);
        let spelling = text::letter_name(letter).or(plain);
        let kind =
            if spelling.is_some_and(|name| name.len() > 1) { Lex::Symbol } else { Lex::Letters };
        self.emit(kind, spelling.unwrap_or(written), start);
    }
}

fn accent(combining: char) -> Option<Marks> {
    Some(match combining {
        '\u{307}' => Marks::DOT,
        '\u{308}' => Marks::dotted(2),
        '\u{20db}' => Marks::dotted(3),
        '\u{302}' => Marks::HAT,
        '\u{303}' => Marks::TILDE,
        '\u{304}' | '\u{305}' => Marks::BAR,
        '\u{20d1}' | '\u{20d7}' => Marks::VECTOR,
        _ => return None,
    })
}
