//! Letters and digits whose meaning depends on what is declared.

use super::Gatherer;
use crate::span::Extent;
use crate::syntax::function::Function;
use crate::syntax::label::flatten;
use crate::syntax::lexeme::{Font, Lex, Lexeme, Operator};
use crate::syntax::literal::Literal;
use crate::syntax::marks::Marks;
use crate::syntax::resolve::word::Joint;
use crate::syntax::token::{Bracket, DStyle, Gap, Kind};
use crate::{Result, text};

impl<'a> Gatherer<'a, '_> {
    /// Reads an ASCII identifier as one name, if no other reading is possible. Returns whether it
    /// did.
    #[inline]
    pub(super) fn identifier(&mut self, first: &Lexeme<'a>) -> bool {
        let Some(scope) = self.scope.filter(|_| !self.continues_word(first.text)) else {
            return false;
        };
        let (mut extent, mut parts) = (first.extent, 0);
        for part in self.rest {
            let is_digits =
                matches!(part.kind, Lex::Token(Kind::Number(number)) if number.is_integer());
            if part.gap != Gap::None
                || !(is_digits || matches!(part.kind, Lex::Letters | Lex::Underscore))
            {
                break;
            }
            (extent.end, parts) = (part.extent.end, parts + 1);
        }
        let (word, after) =
            (extent.of(self.notes.source), &self.notes.source[extent.end as usize..]);
        let has_label = || {
            ["^*", "^0", "^2_"].iter().any(|label| after.starts_with(label))
                || self.declares(|key| key.contains('^'))
        };
        if after.starts_with('^') && has_label() {
            return false;
        }
        let kind = match (word, scope.find(word)) {
            ("D" | "e" | "Delta" | "delta", _) => return false,
            ("d", _) if self.rest.get(parts).is_some_and(|next| next.kind == Lex::Letters) => {
                return false;
            }
            ("d", variable) => Kind::LetterD { variable, style: DStyle::Italic },
            (_, Some(_)) if after.starts_with('*') && self.is_starred(word, parts + 1) => {
                return false;
            }
            // A function's name can be declared, as a loss tangent is with `tan(delta)`. The
            // argument is then part of the name, and is not a variable.
            (_, Some(id)) if after.starts_with('(') && Function::elementary(word).is_some() => {
                if let [_, argument, close, ..] = &self.rest[parts..]
                    && argument.kind == Lex::Letters
                    && close.is(Kind::Close(Bracket::Round))
                {
                    (extent.end, parts) = (close.extent.end, parts + 3);
                }
                Kind::name(id)
            }
            (_, Some(id)) => Kind::name(id),
            ("pi", None) => Kind::Pi,
            (_, None) => match Function::elementary(word) {
                Some(function) if after.starts_with('(') => Kind::Function(function),
                _ => return false,
            },
        };
        self.skip(parts);
        self.push(kind, extent);
        true
    }

    /// Whether the `*` here is part of a name, as in `T* = T/T_c`.
    #[inline]
    pub(super) fn is_star(&self, extent: Extent) -> bool {
        self.next.gap == Gap::None
            && self.last_word().is_some_and(|word| {
                extent.of(self.notes.source) == "*"
                    && (self.scope.is_none() || self.is_starred(word, 0))
            })
    }

    /// Whether the star after `word` is part of its name. The starred name must be declared, and
    /// the lexeme at `ahead` must not be a factor that the star could multiply by.
    #[inline]
    fn is_starred(&self, word: &str, ahead: usize) -> bool {
        !self.rest.get(ahead).is_some_and(|next| next.token().starts_operand())
            && self.is_declared(&format!("{word}_star"))
    }

    pub(super) fn letters(&mut self, lexeme: &Lexeme<'a>) -> Result<()> {
        let Lexeme { text, mut font, extent, .. } = *lexeme;
        let stands_alone = !self.continues_word(text)
            && !self.rest.first().is_some_and(|next| {
                next.gap == Gap::None
                    && (next.is_letter() || matches!(next.token(), Kind::Number(_)))
            });
        let operator = match text {
            "sum" => Some(Operator::Sum),
            "prod" => Some(Operator::Product),
            "int" | "integral" => Some(Operator::Integral),
            "lim" => Some(Operator::Limit),
            "partial" => Some(Operator::Partial),
            "nabla" => Some(Operator::Nabla),
            _ => None,
        };
        if let Some(operator) = operator.filter(|_| stands_alone && self.is_free(text)) {
            return self.operator(operator, extent);
        }
        // Python writes the imaginary unit as `1j`.
        let follows_number =
            self.next.gap == Gap::None && self.last() == Some(Kind::Number(Literal::whole(1)));
        if text == "j" && follows_number && stands_alone && !self.is_declared("j") {
            self.push(Kind::Pure, extent);
            return Ok(());
        }
        if text.len() as u32 != extent.end - extent.start || !text.is_ascii() {
            self.push_letter(text, font, extent);
            return Ok(());
        }
        for at in 0..text.len() {
            let start = extent.start as usize + at;
            self.push_letter(&text[at..=at], font, Extent::new(start, start + 1));
            font.marks.dots = 0;
        }
        Ok(())
    }

    pub(super) fn symbol(&mut self, lexeme: &Lexeme<'a>) -> Result<()> {
        let Lexeme { text: name, font, extent, .. } = *lexeme;
        match name {
            "Sigma" if self.is_free(name) => return self.operator(Operator::Sum, extent),
            "Re" if self.scope.is_some() && !self.is_declared(name) => {
                self.push(Kind::Function(Function::Same), extent)
            }
            // `\varphi` is `\phi`, unless the declarations tell them apart.
            _ if name.starts_with("var")
                && self.scope.is_some()
                && !self.declares(|key| key.starts_with(name)) =>
            {
                self.push_letter(
                    text::named_letter(name).map_or(name, |(_, plain)| plain),
                    font,
                    extent,
                );
            }
            _ => self.push_letter(name, font, extent),
        }
        Ok(())
    }

    /// Reads an accented letter. The accent is part of the spelling in `Länge`, but marks a
    /// derivative in `ẋ`.
    pub(super) fn accented(&mut self, marks: Marks, lexeme: &Lexeme<'a>) {
        let Lexeme { text: written, font, extent, .. } = *lexeme;
        let is_spelling = match self.scope {
            None => self.notes.source.chars().take_while(|c| c.is_alphabetic()).count() > 3,
            Some(_) => self.declares(|key| key.contains(written)),
        };
        match written.chars().next().and_then(text::accented).filter(|_| !is_spelling) {
            Some((base, _)) => {
                let font = Font { marks: font.marks.and(marks), ..font };
                self.push_letter(
                    text::letter_name(base).unwrap_or(base.encode_utf8(&mut [0; 4])),
                    font,
                    extent,
                );
            }
            None => self.push_letter(written, font, extent),
        }
    }

    /// Digits belong to the word before them if they touch it.
    #[inline]
    pub(super) fn number(&mut self, number: Literal, lexeme: &Lexeme<'a>) {
        let touches = self.next.gap == Gap::None && self.next.joint != Joint::Must;
        if touches && number.is_integer() && self.last_word().is_some() {
            self.extend_word(&flatten(lexeme.text), Joint::Never, lexeme.extent);
        } else if number.scale == 0 || !self.difference(lexeme) {
            self.push(Kind::Number(number), lexeme.extent);
        }
    }

    /// Reads `2E-3V` as `2E` minus `3V` if `E` is a variable. Returns whether it did.
    fn difference(&mut self, number: &Lexeme<'a>) -> bool {
        let has_factor =
            self.rest.first().is_some_and(|next| next.gap == Gap::None && next.is_letter());
        let Some(at) = number.text.find(['e', 'E']).filter(|_| has_factor) else { return false };
        let (first, (letter, second)) = (&number.text[..at], number.text[at..].split_at(1));
        let variable = self.scope.and_then(|scope| scope.find(letter));
        let (Some(id), Ok(first), Ok(second)) = (variable, first.parse(), second.parse::<i32>())
        else {
            return false;
        };
        let sign = if second < 0 { Kind::Minus } else { Kind::Plus };
        let second = Literal::whole(second.unsigned_abs().into());
        for kind in
            [Kind::Number(Literal::whole(first)), Kind::name(id), sign, Kind::Number(second)]
        {
            self.push(kind, number.extent);
        }
        true
    }

    /// Reads a concentration such as `[H^+]` or `[A]_0` as one name. Its `[` has already been read.
    /// Returns whether it did.
    pub(super) fn concentration(&mut self, open: Extent) -> bool {
        const MOST_LEXEMES: usize = 32;
        let is_close = |lexeme: &Lexeme<'_>| lexeme.is(Kind::Close(Bracket::Square));
        let Some(close) = self.rest.iter().take(MOST_LEXEMES).position(is_close) else {
            return false;
        };
        let inner = Extent { start: open.end, end: self.rest[close].extent.start };
        let species = flatten(inner.of(self.notes.source)).replace(['^', '_'], "");
        let bracketed = format!("[{species}]");
        let is_ion = species.ends_with(['+', '-']);
        let is_formula = species.starts_with(|c: char| c.is_ascii_uppercase())
            && species.trim_end_matches(['+', '-']).chars().all(|c| c.is_ascii_alphanumeric());
        let is_subscripted =
            self.rest.get(close + 1).is_some_and(|next| next.kind == Lex::Underscore);
        let spelling = if self.scope.is_none() || self.declares(|key| key.starts_with(&bracketed)) {
            &bracketed
        } else if is_formula && is_ion && !self.is_declared(&species) {
            species.trim_end_matches(['+', '-'])
        } else if is_formula && (is_ion || is_subscripted) {
            &species
        } else {
            return false;
        };
        self.next.joint = Joint::Must;
        self.push_letter(spelling, Font::default(), open.to(self.rest[close].extent));
        self.next.joint = Joint::Must;
        self.skip(close + 1);
        true
    }
}
