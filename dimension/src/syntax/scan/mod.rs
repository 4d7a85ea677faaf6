//! The first stage: from text to lexemes. It knows nothing of the declarations.
//!
//! Text that cannot be read becomes a [`Kind::Fault`] instead of an error, because a later stage
//! may find that it is part of a label.

mod cursor;
mod latex;
mod layout;
mod letters;
mod number;
mod scripts;
mod style;

use self::cursor::Cursor;
use super::function::Function;
use super::lexeme::{Font, Lex, Lexeme, Operator};
use super::marks::Marks;
use super::notes::Notes;
use super::token::{Bracket, Break, DStyle, Gap, Kind, Relation};
use crate::span::Extent;
use crate::{Error, Result, limits, text};

struct Scanner<'a, 'n> {
    at: Cursor<'a>,
    /// Whether the text has any LaTeX command.
    latex: bool,
    within: Within,
    /// The space that has been seen since the last lexeme.
    gap: Gap,
    out: Vec<Lexeme<'a>>,
    notes: &'n mut Notes<'a>,
}

/// What encloses the position.
#[derive(Clone, Copy, Default)]
struct Within {
    font: Font,
    groups: usize,
    /// The number of open brackets. Inside brackets, a comma is never a decimal point.
    brackets: usize,
    /// The number of open LaTeX displays. Inside a display, a line break is only a space.
    displays: usize,
}

pub(super) fn scan<'a>(notes: &mut Notes<'a>) -> Result<Vec<Lexeme<'a>>> {
    let source = notes.source;
    let mut scanner = Scanner {
        at: Cursor::over(source, layout::without_emphasis(source)),
        latex: source.contains('\\'),
        within: Within::default(),
        gap: Gap::None,
        out: Vec::with_capacity(source.len().min(40)),
        notes,
    };
    scanner.run()?;
    Ok(scanner.out)
}

impl<'a> Scanner<'a, '_> {
    fn last(&self) -> Option<Kind> {
        self.out.last().map(Lexeme::token)
    }

    #[inline(always)]
    fn emit(&mut self, kind: Lex, text: &'a str, start: usize) {
        let gap = std::mem::replace(&mut self.gap, Gap::None);
        let (font, extent) = (self.within.font, self.at.since(start));
        self.out.push(Lexeme { kind, text, font, extent, gap });
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, start: usize) {
        let brackets = &mut self.within.brackets;
        match kind {
            Kind::Open(Bracket::Round | Bracket::Square) => *brackets += 1,
            Kind::Close(Bracket::Round | Bracket::Square) => *brackets = brackets.saturating_sub(1),
            _ => {}
        }
        self.emit(Lex::Token(kind), "", start);
    }

    fn widen_gap(&mut self, gap: Gap) {
        self.gap = self.gap.max(gap);
    }

    fn not_understood(&self, start: usize) -> Error {
        self.notes.not_understood(self.at.since(start))
    }

    fn run(&mut self) -> Result<()> {
        while self.at.position < self.at.limit {
            let start = self.at.position;
            if self.common_byte() {
                continue;
            }
            match self.step() {
                Err(error) if error.is_limit() => return Err(error),
                Err(error) => {
                    let fault = self.notes.fault(error);
                    self.push(fault, start);
                }
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// Reads `content` as a group of its own, and leaves the position as it was.
    fn group(&mut self, content: Extent) -> Result<()> {
        if self.within.groups == limits::DEPTH {
            return Err(Error::too_deep().at(content));
        }
        let (outside, font) = (self.at, self.within.font);
        self.at = Cursor::over(outside.source, content);
        self.within.groups += 1;
        self.run()?;
        self.within.groups -= 1;
        (self.at, self.within.font) = (outside, font);
        Ok(())
    }

    /// Reads `content` between two lexemes, the first of which begins at `start`.
    fn between(&mut self, [open, close]: [Lex; 2], content: Extent, start: usize) -> Result<()> {
        let after = std::mem::replace(&mut self.at.position, content.start as usize);
        self.emit(open, content.of(self.at.source), start);
        self.group(content)?;
        self.at.position = after;
        self.emit(close, "", (content.end as usize).min(after));
        Ok(())
    }

    fn bracketed(&mut self, content: Extent, bracket: Bracket, start: usize) -> Result<()> {
        self.between([Kind::Open(bracket), Kind::Close(bracket)].map(Lex::Token), content, start)
    }

    /// Reads `content` as if it stood between invisible brackets.
    fn grouped(&mut self, content: Extent) -> Result<()> {
        self.bracketed(content, Bracket::Group, content.start as usize)
    }

    /// A fast path for the one-byte tokens that make up half of most equations. It needs no
    /// decoding or folding.
    #[inline]
    fn common_byte(&mut self) -> bool {
        let start = self.at.position;
        let (kind, length) = match self.at.source.as_bytes()[start..self.at.limit] {
            [b' ', ..] => {
                self.at.position += 1;
                self.widen_gap(Gap::Space);
                return true;
            }
            [b'(', ..] => (Kind::Open(Bracket::Round), 1),
            [b')', ..] => (Kind::Close(Bracket::Round), 1),
            [b'/', ..] => (Kind::Slash, 1),
            [b'*', b'*', ..] => (Kind::Caret, 2),
            [b'*', 0..0x80, ..] => (Kind::Times, 1),
            _ => return false,
        };
        self.at.position += length;
        self.push(kind, start);
        true
    }

    fn step(&mut self) -> Result<()> {
        let start = self.at.position;
        let Some(written) = self.at.rest().chars().next() else { return Ok(()) };
        let c = text::fold(written);
        if c.is_ascii_digit() {
            self.number();
            return Ok(());
        }
        if written.is_ascii_alphabetic() {
            self.typed_letters();
            return Ok(());
        }
        self.at.position += written.len_utf8();
        match c {
            ' ' | '\t' | '\r' | '\x0b' => self.widen_gap(Gap::Space),
            '\n' => self.new_line(start),
            '\\' => return self.command(start),
            '{' => return self.brace_group(start),
            '^' => return self.caret(start),
            '_' => return self.underscore(start),
            '.' => return self.full_stop(start),
            '<' if self.average(start)? => {}
            _ => match self.punctuation(c) {
                Some(kind) => self.push(kind, start),
                None => return self.other(written, start),
            },
        }
        Ok(())
    }

    /// The token that begins with `c`, if it is an operator or a bracket.
    fn punctuation(&mut self, c: char) -> Option<Kind> {
        Some(match c {
            '(' => Kind::Open(Bracket::Round),
            ')' => Kind::Close(Bracket::Round),
            '*' if self.at.eat('*') => Kind::Caret,
            '*' | '·' | '×' | '∧' | '⊗' => Kind::Times,
            '/' | '÷' => Kind::Slash,
            '=' if self.at.eat('>') => Kind::Break(Break::Hard),
            '-' if self.at.eat('>') => Kind::Break(Break::Arrow),
            '<' if self.at.eat_str("=>") => Kind::Break(Break::Hard),
            '+' | '-' | '!' if self.at.eat('=') => Kind::Relation(Relation::Alike),
            ':' if self.at.eat('=') => Kind::Relation(Relation::Equal),
            '~' if self.at.eat('=') => Kind::Relation(Relation::Near),
            '+' if self.at.eat_str("/-") => Kind::Beside,
            // `R1 || R2` means resistances in parallel, which must have the same dimension, as the
            // terms of a sum do.
            '|' if self.gap == Gap::Space
                && self.is_between_operands()
                && self.at.eat_str("| ") =>
            {
                Kind::Beside
            }
            '±' | '∓' | '∥' => Kind::Beside,
            '+' => Kind::Plus,
            '-' => Kind::Minus,
            '∠' => Kind::Function(Function::OF_NUMBERS),
            '=' | '<' | '>' => {
                let _ = self.at.eat(c) || self.at.eat('=');
                Kind::Relation(match c {
                    '<' => Relation::Less,
                    '>' => Relation::Greater,
                    _ => Relation::Equal,
                })
            }
            '≡' | '≔' | '≜' => Kind::Relation(Relation::Equal),
            '≈' | '≃' | '≅' | '≒' | '≐' => Kind::Relation(Relation::Near),
            '≤' | '≦' | '⩽' | '≪' => Kind::Relation(Relation::Less),
            '≥' | '≧' | '⩾' | '≫' => Kind::Relation(Relation::Greater),
            '∼' | '≠' | '≲' | '≳' => Kind::Relation(Relation::Alike),
            '∝' => Kind::Relation(Relation::Proportional),
            '[' => Kind::Open(Bracket::Square),
            ']' => Kind::Close(Bracket::Square),
            '⟨' => Kind::Open(Bracket::Angle),
            '⟩' => Kind::Close(Bracket::Angle),
            '⌊' | '⌈' => Kind::Open(Bracket::Floor),
            '⌋' | '⌉' => Kind::Close(Bracket::Floor),
            '|' | '‖' => Kind::Bar,
            ',' => Kind::Comma,
            '!' => Kind::Factorial,
            '√' => Kind::Radical(2),
            '∛' => Kind::Radical(3),
            '∜' => Kind::Radical(4),
            '□' | '◻' => Kind::Nabla(2),
            '∞' => Kind::Any,
            '…' | '⋯' => Kind::Arbitrary,
            'đ' => Kind::LetterD { variable: None, style: DStyle::Certain },
            ';' | '⇒' | '⟹' | '⇔' | '⟺' | '∴' => Kind::Break(Break::Hard),
            '→' | '⟶' => Kind::Break(Break::Arrow),
            _ => return None,
        })
    }

    fn is_between_operands(&self) -> bool {
        matches!(self.last(), Some(Kind::Pure | Kind::Number(_) | Kind::Close(_)))
            && !self.out.iter().any(|lexeme| lexeme.is(Kind::Bar))
    }

    fn other(&mut self, written: char, start: usize) -> Result<()> {
        let kind = match text::fold(written) {
            '\'' => Lex::Mark(Marks::PRIME),
            '″' => Lex::Mark(Marks::PRIME.and(Marks::PRIME)),
            '⦵' => Lex::Mark(Marks::STANDARD),
            '†' | '‡' => Lex::Mark(Marks::DAGGER),
            '°' => Lex::Degree,
            '%' if !self.is_comment('%') => Lex::UnitSign,
            '‰' | '℃' | '℉' | 'Å' | '\u{3371}'..='\u{33df}' => Lex::UnitSign,
            '∫' | '∬' | '∭' | '∮' | '∯' | '∰' => Lex::Operator(Operator::Integral),
            '∑' => Lex::Operator(Operator::Sum),
            '∏' => Lex::Operator(Operator::Product),
            '∂' => Lex::Operator(Operator::Partial),
            '∇' => Lex::Operator(Operator::Nabla),
            '∈' => return self.membership(start),
            '¼'..='¾' | '⅐'..='⅞' => {
                Lex::Token(Kind::Number(number::vulgar_fraction(written)))
            }
            c @ ('~' | '#' | '%' | '&' | '$' | '`') => return self.layout_character(c, start),
            // These control characters are what `\alpha`, `\beta` and `\frac` start with in a
            // string whose backslashes were not escaped.
            '\x07' | '\x08' | '\x0c' => {
                return Err(self
                    .not_understood(start)
                    .help("a backslash may have been read as an escape"));
            }
            '☉' | '⊙' => return self.small_script(false, start),
            _ if text::superscript(written).is_some() => return self.small_script(true, start),
            _ if text::subscript(written).is_some() => return self.small_script(false, start),
            _ => return self.letter(written, start),
        };
        self.emit(kind, self.at.since(start).of(self.at.source), start);
        Ok(())
    }

    /// Reads a membership. In `x ∈ [0, L)`, both ends must have the dimension of `x`. In `n ∈ ℕ`,
    /// `n` must be a pure number.
    fn membership(&mut self, start: usize) -> Result<()> {
        self.push(Kind::Relation(Relation::Alike), start);
        self.at.skip_space();
        let set = self.at.position;
        if ["\\mathbb{N}", "\\mathbb{Z}", "ℕ", "ℤ"].into_iter().any(|whole| self.at.eat_str(whole))
        {
            self.push(Kind::Pure, set);
            return Ok(());
        }
        let length = self.at.rest().strip_prefix(['[', '(']).and_then(|ends| ends.find([']', ')']));
        let length = length.ok_or_else(|| {
            self.not_understood(start).help("only an interval, ℕ or ℤ can follow it")
        })?;
        self.at.position += length + 2;
        self.within.brackets += 1;
        self.bracketed(Extent::new(set + 1, set + 1 + length), Bracket::Round, set)?;
        self.within.brackets = self.within.brackets.saturating_sub(1);
        Ok(())
    }

    /// Reads `<v^2>` as an average, unless it could be two inequalities. Its `<` has already been
    /// read.
    fn average(&mut self, start: usize) -> Result<bool> {
        const LONGEST: usize = 40;
        let rest = self.at.rest();
        let Some(length) = rest.bytes().take(LONGEST).position(|byte| byte == b'>') else {
            return Ok(false);
        };
        let (inner, after) = (&rest[..length], rest[length + 1..].trim_start());
        let is_tight =
            !inner.is_empty() && inner.trim() == inner && !inner.contains(['=', '<', ',', ';']);
        let wants_operand =
            self.last().is_none_or(|last| last.is_infix() || matches!(last, Kind::Open(_)));
        let has_operand =
            after.starts_with(|c: char| c.is_alphanumeric() || matches!(c, '\\' | '(' | '-'));
        if !is_tight || (has_operand && !wants_operand) {
            return Ok(false);
        }
        let content = Extent::new(self.at.position, self.at.position + length);
        self.at.position += length + 1;
        self.bracketed(content, Bracket::Angle, start).map(|()| true)
    }
}
