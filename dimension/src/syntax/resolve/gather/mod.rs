//! Joins letters, with their scripts and accents, into words.

mod letters;
mod operators;
mod scripts;
mod words_in_text;

use std::ops::Range;

pub(super) use self::words_in_text::is_connective;
use super::word::{Glyph, Joint, Words};
use crate::scope::Scope;
use crate::span::Extent;
use crate::syntax::lexeme::{Font, Lex, Lexeme};
use crate::syntax::marks::Marks;
use crate::syntax::notes::Notes;
use crate::syntax::token::{Bracket, Gap, Kind, Token};
use crate::{Error, Result, limits};

#[derive(Default)]
pub(super) struct Gathered {
    pub(super) tokens: Vec<Token>,
    pub(super) words: Words,
    /// The letters that are the indices of sums.
    pub(super) indices: Vec<char>,
}

struct Gatherer<'a, 'g> {
    /// The lexemes that are still to be read.
    rest: &'g [Lexeme<'a>],
    /// The declared names. This is `None` when the text being read is itself a name to declare.
    scope: Option<&'g Scope>,
    next: Next,
    depth: usize,
    out: Gathered,
    notes: &'g mut Notes<'a>,
}

/// What applies to the next token or letter.
#[derive(Clone, Copy)]
struct Next {
    gap: Gap,
    joint: Joint,
    /// The start of a command that belongs to the next token, such as `\vec{`.
    lead: Option<u32>,
}

const NOTHING_WAITS: Next = Next { gap: Gap::None, joint: Joint::May, lead: None };

pub(super) fn gather<'a>(
    lexemes: &[Lexeme<'a>],
    scope: Option<&Scope>,
    notes: &mut Notes<'a>,
) -> Result<Gathered> {
    let out = Gathered { tokens: Vec::with_capacity(lexemes.len() + 1), ..Gathered::default() };
    let mut gatherer = Gatherer { rest: lexemes, scope, next: NOTHING_WAITS, depth: 0, out, notes };
    gatherer.run()?;
    Ok(gatherer.out)
}

impl<'a, 'g> Gatherer<'a, 'g> {
    fn run(&mut self) -> Result<()> {
        // If the text has none of these characters, a declared identifier can only be that one
        // name.
        let is_plain = self.scope.is_some()
            && !self.notes.source.bytes().fold(false, |found, byte| {
                found | matches!(byte, b'\\' | b'{' | b'\'' | b'[' | 0x80..)
            });
        while let [lexeme, rest @ ..] = self.rest {
            self.rest = rest;
            self.next.gap = self.next.gap.max(lexeme.gap);
            if is_plain && lexeme.kind == Lex::Letters && self.identifier(lexeme) {
                continue;
            }
            match self.step(lexeme) {
                Err(error) if error.is_limit() => return Err(error),
                Err(error) => {
                    let fault = self.notes.fault(error);
                    self.push(fault, lexeme.extent);
                }
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// Reads `content` as if it stood between invisible brackets.
    fn grouped(&mut self, content: &'g [Lexeme<'a>], extent: Extent) -> Result<()> {
        if self.depth >= limits::DEPTH {
            return Err(Error::too_deep().at(extent));
        }
        self.push(Kind::Open(Bracket::Group), Extent { end: extent.start, ..extent });
        let outside = std::mem::replace(&mut self.rest, content);
        // Count two levels: one for the group, and one for the operator that it belongs to.
        self.depth += 2;
        self.run()?;
        self.depth -= 2;
        self.rest = outside;
        self.push(Kind::Close(Bracket::Group), Extent { start: extent.end, ..extent });
        Ok(())
    }

    #[inline]
    fn step(&mut self, lexeme: &'g Lexeme<'a>) -> Result<()> {
        let extent = lexeme.extent;
        match lexeme.kind {
            Lex::Token(Kind::Number(number)) => self.number(number, lexeme),
            Lex::Token(Kind::Caret) => return self.caret(extent),
            Lex::Token(Kind::Times) if self.is_star(extent) => {
                return self.mark(Marks::STAR, extent);
            }
            Lex::Token(Kind::Open(Bracket::Square)) if self.concentration(extent) => {}
            Lex::Token(kind) => self.push(kind, extent),
            Lex::Letters => return self.letters(lexeme),
            Lex::Symbol => return self.symbol(lexeme),
            Lex::Accented(marks) => self.accented(marks, lexeme),
            Lex::Mark(marks) => return self.mark(marks, extent),
            Lex::Degree => return self.mark(Marks::STANDARD, extent),
            Lex::UnitSign if lexeme.text.chars().all(char::is_alphabetic) => {
                self.push_letter("Å", lexeme.font, extent)
            }
            Lex::UnitSign | Lex::Unit => return Err(self.notes.not_understood(extent)),
            Lex::Aside => self.notes.skipped("a remark", extent),
            Lex::Underscore => return self.underscore(extent),
            Lex::Operator(operator) => return self.operator(operator, extent),
            Lex::Style(style) if self.words_in_text(style, lexeme) => {}
            Lex::Style(style) if style.has_operators => {
                self.push(Kind::Open(Bracket::Group), extent)
            }
            Lex::StyleEnd(style) if style.has_operators => {
                self.push(Kind::Close(Bracket::Group), extent)
            }
            Lex::Style(_) => {
                self.next.lead.get_or_insert(extent.start);
                self.next.joint = Joint::Must;
            }
            Lex::StyleEnd(_) => {
                // If `lead` is still set, the style was empty, so there is no token to extend.
                if self.next.lead.take().is_none() {
                    self.stretch_last(extent);
                }
                self.next.joint = Joint::Must;
            }
        }
        Ok(())
    }

    fn skip(&mut self, count: usize) {
        self.rest = &self.rest[count..];
    }

    fn last(&self) -> Option<Kind> {
        self.out.tokens.last().map(|token| token.kind)
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, extent: Extent) {
        let Next { gap, lead, .. } = std::mem::replace(&mut self.next, NOTHING_WAITS);
        let extent = Extent { start: lead.unwrap_or(extent.start), ..extent };
        self.out.tokens.push(Token { kind, extent, gap });
    }

    /// Whether some declared name satisfies `test`.
    fn declares(&self, test: impl Fn(&str) -> bool) -> bool {
        self.scope.is_some_and(|scope| scope.keys().any(test))
    }

    fn is_declared(&self, key: &str) -> bool {
        self.scope.is_some_and(|scope| scope.find_loosely(key).is_some())
    }

    /// Whether `name` is free to be an operator. It is unless the user declared that name, with or
    /// without a subscript.
    fn is_free(&self, name: &str) -> bool {
        let claims = |key: &str| {
            key.strip_prefix(name).is_some_and(|rest| !rest.starts_with(char::is_lowercase))
        };
        self.scope.is_some() && !self.declares(claims)
    }

    /// The text of the last token, if that token is a word.
    #[inline]
    fn last_word(&self) -> Option<&str> {
        match self.last()? {
            Kind::Word { start, end } => Some(&self.out.words.text[start as usize..end as usize]),
            _ => None,
        }
    }

    /// Whether `spelling` continues the last word. `Δ T` is one word despite its space, and so is
    /// `d U` if `dU` is declared.
    fn continues_word(&self, spelling: &str) -> bool {
        let Some(word) = self.last_word() else { return false };
        let is_change = || {
            word.ends_with("Delta")
                || word.ends_with("delta")
                || (word.starts_with("Delta_") && word.len() < 12 && self.next.joint == Joint::Must)
        };
        let is_differential = |key: &str| {
            key.strip_prefix('d').is_some_and(|rest| {
                rest.trim_start_matches('_').split('_').next() == Some(spelling)
            })
        };
        match self.next.gap {
            Gap::None => true,
            Gap::Space => is_change() || (word == "d" && self.declares(is_differential)),
            Gap::Deliberate => false,
        }
    }

    /// Adds `spelling` to the last word, and gives the positions of its glyphs.
    fn extend_word(&mut self, spelling: &str, joint: Joint, extent: Extent) -> Range<usize> {
        let words = &mut self.out.words;
        let from = words.text.len();
        let inner = Glyph {
            extent,
            joint: Joint::Never,
            marks: Marks::NONE,
            upright: false,
            symbol: false,
        };
        words.text.push_str(spelling);
        words.glyphs.extend(
            (0..spelling.len())
                .map(|index| if index == 0 { Glyph { joint, ..inner } } else { inner }),
        );
        if let Some(token) = self.out.tokens.last_mut()
            && let Kind::Word { end, .. } = &mut token.kind
        {
            *end = words.text.len() as u32;
            token.extent = token.extent.to(extent);
        }
        self.next = NOTHING_WAITS;
        from..words.text.len()
    }

    /// Adds one letter to the last word, or starts a new word with it. `spelling` may be several
    /// bytes long, as `omega` is.
    fn push_letter(&mut self, spelling: &str, font: Font, extent: Extent) {
        let Next { mut joint, lead, .. } = self.next;
        let extent = Extent { start: lead.unwrap_or(extent.start), ..extent };
        if !self.continues_word(spelling) {
            let at = self.out.words.text.len() as u32;
            self.push(Kind::Word { start: at, end: at }, extent);
            joint = Joint::May;
        }
        let glyphs = self.extend_word(spelling, joint, extent);
        if let Some(first) = self.out.words.glyphs[glyphs].first_mut() {
            (first.marks, first.upright, first.symbol) =
                (font.marks, font.upright, spelling.len() > 1);
        }
    }

    /// Puts a prime, a combining accent or a raised sign on the name before it.
    fn mark(&mut self, marks: Marks, extent: Extent) -> Result<()> {
        if self.last_word().is_none() {
            // The conjugate or the transpose of a bracket has the bracket's dimension.
            let is_harmless = marks.dots == 0 && marks.primes == 0;
            let follows_operand =
                matches!(self.last(), Some(Kind::Close(_) | Kind::Name { .. } | Kind::Nabla(_)));
            let is_read = marks == Marks::NONE || (is_harmless && follows_operand);
            return if is_read { Ok(()) } else { Err(self.notes.not_understood(extent)) };
        }
        if let Some(glyph) = self.out.words.glyphs.last_mut() {
            glyph.marks = glyph.marks.and(marks);
        }
        self.stretch_last(extent);
        self.next.joint = Joint::Must;
        Ok(())
    }

    /// Extends the last token, and its last letter, to the end of `extent`.
    fn stretch_last(&mut self, extent: Extent) {
        let Some(token) = self.out.tokens.last_mut() else { return };
        token.extent = token.extent.to(extent);
        if let (Kind::Word { .. }, Some(glyph)) = (token.kind, self.out.words.glyphs.last_mut()) {
            glyph.extent = glyph.extent.to(extent);
        }
    }
}
