//! Spells out the lexemes that could be a unit, in the plain notation that the unit reader takes.

use std::fmt::Write;

use crate::scope::Scope;
use crate::syntax::function::Function;
use crate::syntax::label::flatten;
use crate::syntax::lexeme::{Face, Lex, Lexeme, closing};
use crate::syntax::marks::Marks;
use crate::syntax::notes::{Mode, Notes};
use crate::syntax::token::{Bracket, Gap, Kind};
use crate::text;

/// The most words in a unit, which also bounds its nesting.
const MOST_WORDS: usize = 12;

/// The lexemes from some point on that could be a unit, and each place where that unit could end.
#[derive(Default)]
pub(super) struct Spelled {
    pub(super) plain: String,
    pub(super) words: Vec<Word>,
    pub(super) ends: Vec<End>,
}

pub(super) struct Word {
    pub(super) text: String,
    pub(super) joiner: Joiner,
    /// Whether the word is upright or is a sign such as `°`, which is how units are typeset.
    pub(super) is_typeset: bool,
    /// Whether it is in a bracket or has a negative power.
    pub(super) is_bound: bool,
}

impl Word {
    pub(super) fn letters(&self) -> usize {
        self.text.chars().count()
    }
}

/// What stands between a word and the one before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Joiner {
    Space,
    /// `·` or `-` without spaces, which is used only inside units.
    Tie,
    /// Any other multiplication sign without spaces around it, or any `\cdot`.
    Dot,
    /// A slash without spaces.
    Slash,
    /// `×`, `*` or `/` with spaces around it, which is usual in arithmetic.
    Operator,
}

#[derive(Clone, Copy)]
pub(super) struct End {
    /// The first lexeme after the unit.
    pub(super) next: usize,
    pub(super) length: usize,
    pub(super) words: usize,
    /// The number of styles that began in the unit and are still open after it, as in
    /// `\text{ kg of water}`.
    pub(super) open_styles: usize,
}

struct Speller<'a, 's> {
    lexemes: &'s [Lexeme<'a>],
    notes: &'s Notes<'a>,
    scope: &'s Scope,
    at: usize,
    styles: usize,
    /// The widest gap since the last thing that was spelled.
    gap: Gap,
    out: Spelled,
}

pub(super) fn spell<'a>(
    lexemes: &[Lexeme<'a>],
    from: usize,
    scope: &Scope,
    notes: &Notes<'a>,
) -> Spelled {
    let mut speller = Speller {
        lexemes,
        notes,
        scope,
        at: from,
        styles: 0,
        gap: Gap::None,
        out: Spelled::default(),
    };
    speller.sequence(0);
    speller.out
}

impl<'a> Speller<'a, '_> {
    /// The next lexeme that is not the edge of an upright style.
    fn peek(&mut self) -> Option<Lexeme<'a>> {
        loop {
            let lexeme = *self.lexemes.get(self.at)?;
            self.gap = self.gap.max(lexeme.gap);
            match lexeme.kind {
                Lex::Style(style) if style.face == Face::Text || lexeme.text.trim().is_empty() => {
                    self.styles += 1
                }
                Lex::StyleEnd(_) if self.styles > 0 => self.styles -= 1,
                _ => return Some(lexeme),
            }
            self.at += 1;
        }
    }

    fn advance(&mut self) {
        (self.at, self.gap) = (self.at + 1, Gap::None);
    }

    /// Runs `attempt`, and restores the earlier state if it returns `None`.
    fn attempt<T>(&mut self, attempt: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = (self.at, self.styles, self.gap, self.out.plain.len(), self.out.words.len());
        let outcome = attempt(self);
        if outcome.is_none() {
            (self.at, self.styles, self.gap) = (before.0, before.1, before.2);
            self.out.plain.truncate(before.3);
            self.out.words.truncate(before.4);
        }
        outcome
    }

    /// Spells a run of factors and the signs between them. Returns whether there was at least one
    /// factor.
    fn sequence(&mut self, depth: usize) -> bool {
        let mut is_first = true;
        while self.out.words.len() < MOST_WORDS
            && self.attempt(|this| this.joined_factor(is_first, depth)).is_some()
        {
            is_first = false;
            while self.styles > 0
                && self
                    .lexemes
                    .get(self.at)
                    .is_some_and(|next| matches!(next.kind, Lex::StyleEnd(_)))
            {
                self.gap = self.gap.max(self.lexemes[self.at].gap);
                (self.at, self.styles) = (self.at + 1, self.styles - 1);
            }
            if depth == 0 {
                let Spelled { plain, words, ends } = &mut self.out;
                ends.push(End {
                    next: self.at,
                    length: plain.len(),
                    words: words.len(),
                    open_styles: self.styles,
                });
            }
        }
        !is_first
    }

    fn joined_factor(&mut self, is_first: bool, depth: usize) -> Option<()> {
        let next = self.peek()?;
        let is_spaced = self.gap != Gap::None;
        let is_tight =
            !is_spaced && self.lexemes.get(self.at + 1).is_some_and(|after| after.gap == Gap::None);
        let is_cross = matches!(next.extent.of(self.notes.source), "*" | "×" | "\\times");
        let (joiner, sign) = match next.token() {
            Kind::Slash
                if next.extent.of(self.notes.source) == "/" && (!is_first || self.styles > 0) =>
            {
                (if is_spaced { Joiner::Operator } else { Joiner::Slash }, "/")
            }
            _ if is_first => (Joiner::Space, ""),
            Kind::Times if is_cross && !is_tight => (Joiner::Operator, "*"),
            Kind::Times if is_tight && !is_cross => (Joiner::Tie, "*"),
            Kind::Times => (Joiner::Dot, "*"),
            Kind::Minus if is_tight => (Joiner::Tie, "-"),
            // Accept the point of `kg.m` as a product, although the scanner marked it as a fault.
            Kind::Fault(_) if is_tight && next.extent.of(self.notes.source) == "." => {
                (Joiner::Dot, "*")
            }
            _ => (Joiner::Space, " "),
        };
        if joiner != Joiner::Space {
            self.advance();
        }
        self.out.plain.push_str(sign);
        let (first, words) = (self.peek()?, self.out.words.len());
        match first.token() {
            Kind::Open(Bracket::Round | Bracket::Square) if is_first || joiner != Joiner::Space => {
                self.bracket(depth)?
            }
            Kind::Fraction => {
                self.advance();
                self.out.plain.push('(');
                self.bracket(depth)?;
                self.out.plain.push('/');
                self.bracket(depth)?;
                self.out.plain.push(')');
            }
            // The numerator of `\frac{1}{\text{s}}`.
            Kind::Number(_) if is_first && depth > 0 && first.text == "1" => {
                self.advance();
                self.out.plain.push('1');
                return Some(());
            }
            _ => self.word()?,
        }
        let is_negative = self.exponent()?;
        let word = self.out.words.get_mut(words)?;
        word.joiner = joiner;
        word.is_bound |= is_negative || depth > 0;
        Some(())
    }

    fn bracket(&mut self, depth: usize) -> Option<()> {
        matches!(self.peek()?.token(), Kind::Open(_) if depth < 2).then(|| self.advance())?;
        self.out.plain.push('(');
        (self.sequence(depth + 1) && matches!(self.peek()?.token(), Kind::Close(_)))
            .then(|| self.advance())?;
        self.out.plain.push(')');
        Some(())
    }

    /// One lexeme of a word, as the unit reader spells it.
    fn piece(&mut self) -> Option<&'a str> {
        let lexeme = self.peek().filter(|lexeme| lexeme.font.marks == Marks::NONE)?;
        let piece = match (lexeme.kind, lexeme.text) {
            (Lex::Letters | Lex::UnitSign | Lex::Accented(_), text) => text,
            (Lex::Symbol, "mu") => "μ",
            (Lex::Symbol, "Omega") => "Ω",
            (Lex::Symbol, "ell") => "ℓ",
            (Lex::Degree, _) => "°",
            _ => return None,
        };
        self.advance();
        Some(piece)
    }

    /// Spells one word. A prefix such as `μ`, or a degree sign, joins what follows it even across a
    /// space or a change of font.
    fn word(&mut self) -> Option<()> {
        let first = self.peek()?;
        let mut is_typeset = self.styles > 0 || matches!(first.kind, Lex::Degree | Lex::UnitSign);
        let mut text = self.piece()?.to_owned();
        while let Some(more) = self.attempt(|this| {
            let from = this.at;
            this.peek()?;
            let (touches, gap) = (this.at == from && this.gap == Gap::None, this.gap);
            let is_upright = this.styles > 0;
            let more = this.piece()?;
            let joins = match (&*text, more) {
                ("°", _) => matches!(more, "C" | "F" | "K" | "R") || (touches && more != "°"),
                ("μ", _) => true,
                ("k" | "m" | "M" | "G", "Ω") => gap != Gap::Deliberate,
                _ => touches && more != "°",
            };
            joins.then_some((more, is_upright))
        }) {
            text.push_str(more.0);
            is_typeset |= more.1;
        }
        self.suffix(&mut text);
        let folded: String = text.chars().map(text::fold).collect();
        let (before, next) = ((self.at, self.styles, self.gap), self.peek());
        let (is_touched, digits, next) = (
            self.gap == Gap::None && self.at == before.0,
            next.map_or("", |next| next.text),
            next.map(|next| next.kind),
        );
        (self.at, self.styles, self.gap) = before;
        let is_name = match next {
            Some(Lex::Underscore | Lex::Mark(_)) => true,
            // A digit on a word is a power in `cm3`, and part of a name in `m1`.
            Some(Lex::Token(Kind::Number(_))) if is_touched => {
                let is_lone_letter = self.out.words.is_empty()
                    && text.len() == 1
                    && (text != "m" || self.notes.mode == Mode::Formula || first.gap == Gap::None);
                is_lone_letter
                    || !matches!(digits, "2" | "3" | "4")
                    || self.scope.find_loosely(&format!("{text}{digits}")).is_some()
            }
            Some(Lex::Token(Kind::Open(_))) => is_touched && Function::called(&text).is_some(),
            // `d` and `e` can follow a number without being units, as in `2\,\mathrm{d}x` and
            // `2e^x`.
            Some(Lex::Letters | Lex::Symbol) => {
                matches!(&*text, "d" | "e")
                    || (text == "sec" && !is_typeset && next == Some(Lex::Symbol))
            }
            Some(Lex::Token(Kind::Caret)) => {
                matches!(&*text, "d" | "e") && self.out.words.is_empty()
            }
            _ => false,
        };
        let is_known = first.kind == Lex::UnitSign
            || self.scope.units.has_word(&folded)
            || (folded == "R" && !self.out.words.is_empty());
        if is_name || !is_known {
            return None;
        }
        self.out.plain.push_str(&folded);
        self.out.words.push(Word {
            text: folded,
            joiner: Joiner::Space,
            is_typeset,
            is_bound: false,
        });
        Some(())
    }

    /// Adds what belongs to the unit's own name, as in `lb_f`, `M_\odot` and `cmH2O`.
    fn suffix(&mut self, text: &mut String) {
        let longer = self.attempt(|this| {
            let suffix = if this.peek()?.kind == Lex::Underscore {
                let first = this.lexemes.get(this.at + 1)?;
                this.at = closing(this.lexemes, this.at + 1).unwrap_or(this.at + 1);
                format!("_{}", flatten(first.text).replace("odot", "sun"))
            } else {
                let [two, oxygen] = this.lexemes.get(this.at..)?.first_chunk()?;
                (two.text == "2" && oxygen.text == "O").then(|| this.at += 1)?;
                "2O".to_owned()
            };
            this.advance();
            // Ignore units as short as `m_e` and `g_0`, because they are more likely variables.
            Some(format!("{text}{suffix}"))
                .filter(|longer| longer.len() > 3 && this.scope.units.is_unit(longer))
        });
        if let Some(longer) = longer {
            *text = longer;
        }
    }

    /// Spells the exponent, if there is one, and returns whether it is negative. Returns `None` if
    /// the exponent is not a number.
    fn exponent(&mut self) -> Option<bool> {
        let Some(()) = self.attempt(|this| this.peek()?.is(Kind::Caret).then(|| this.advance()))
        else {
            return Some(self.attempt(Self::bare_exponent).unwrap_or(false));
        };
        let sign = usize::from(self.lexemes.get(self.at)?.is(Kind::Minus));
        let last = closing(self.lexemes, self.at).unwrap_or(self.at + sign);
        let power = self.lexemes.get(self.at..=last)?;
        self.out.plain.push_str("^(");
        let mut is_fraction = false;
        for part in power {
            match part.token() {
                Kind::Number(number) => {
                    write!(self.out.plain, "{}", number.exponent()?).ok()?;
                    self.out.plain.extend(std::mem::take(&mut is_fraction).then_some('/'));
                }
                Kind::Minus => self.out.plain.push('-'),
                Kind::Slash => self.out.plain.push('/'),
                Kind::Fraction => is_fraction = true,
                Kind::Open(_) | Kind::Close(_) | Kind::Plus => {}
                _ => return None,
            }
        }
        self.out.plain.push(')');
        self.at = last;
        self.advance();
        Some(power.iter().any(|part| part.is(Kind::Minus)))
    }

    /// Spells an exponent that has no `^`, as in `cm3` or `J K-1`. After a unit of only one word,
    /// `-1` is a subtraction instead.
    fn bare_exponent(&mut self) -> Option<bool> {
        let is_negative = self.lexemes.get(self.at)?.is(Kind::Minus);
        let power = self.lexemes.get(self.at..=self.at + usize::from(is_negative))?;
        let digit = power.last().filter(|_| power.iter().all(|part| part.gap == Gap::None))?.text;
        let has_sequel = self
            .lexemes
            .get(self.at + power.len())
            .is_some_and(|next| next.is_letter() && next.gap == Gap::None);
        let is_power = match (is_negative, digit) {
            (false, "2" | "3" | "4") => true,
            (true, "1" | "2" | "3") => self.out.words.len() > 1 && !has_sequel,
            _ => false,
        };
        is_power.then(|| {
            self.out.plain.extend([if is_negative { "^-" } else { "^" }, digit]);
            self.at += power.len();
            is_negative
        })
    }
}
