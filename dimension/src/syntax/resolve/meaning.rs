//! What a stretch of letters could mean, and how likely that is.

use std::ops::Range;

use super::gather::is_connective;
use super::word::Words;
use crate::ambiguity::Notation;
use crate::common::{self, Convention};
use crate::scope::{Scope, SymbolId};
use crate::syntax::function::Function;
use crate::syntax::literal::Literal;
use crate::syntax::marks::Marks;
use crate::syntax::token::{Bracket, Break, DStyle, Gap, Kind, Token, closing};
use crate::{Symbols, text};

/// The cost of each kind of reading. A word is cut into the pieces with the lowest total cost. So
/// an exactly declared name beats any other reading of the same letters, and two such names beat
/// one loose match.
mod cost {
    pub(super) const DECLARED: u32 = 10;
    pub(super) const BUILT_IN: u32 = 12;
    pub(super) const ASSUMED: u32 = 14;
    pub(super) const OPERATOR: u32 = 16;
    pub(super) const LOOSE: u32 = 23;
    pub(super) const GUESS: u32 = 40;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Token(Kind),
    /// A declared name in a slightly different spelling, which gets a warning.
    Loose(Kind),
    /// A hat that is read as a unit vector, though the letter under it is declared.
    UnitVector,
    /// An undeclared `j`.
    ImaginaryJ,
    /// A function with digits after it, as in `sin2θ`.
    FunctionOfNumber(Function, Literal),
    /// The standard meaning of a name, which could also be a variable that the user forgot to
    /// declare.
    Guess(Kind, Notation),
    Assumed(Convention, Marks),
}

/// A word, and what is around it.
pub(super) struct Context<'a> {
    pub(super) scope: &'a Scope,
    pub(super) words: &'a Words,
    pub(super) indices: &'a [char],
    pub(super) word: Range<usize>,
    pub(super) before: Option<Kind>,
    pub(super) after: &'a [Token],
    /// Whether the text has `Ĥ` or `p̂`, so that `x̂` is an operator too.
    pub(super) has_operators: bool,
    /// Whether the text has a bold `i`, so that bold `j` and `k` are unit vectors too.
    pub(super) has_bold_basis: bool,
}

fn is_direction(stem: &str) -> bool {
    matches!(
        stem,
        "i" | "j"
            | "k"
            | "x"
            | "y"
            | "z"
            | "r"
            | "n"
            | "e"
            | "u"
            | "s"
            | "t"
            | "theta"
            | "phi"
            | "rho"
    )
}

fn stem(name: &str) -> &str {
    name.split('_').next().unwrap_or(name)
}

impl Context<'_> {
    /// The best reading of `piece` as one token, and its cost.
    pub(super) fn meaning(&self, piece: Range<usize>) -> Option<(Meaning, u32)> {
        let name = &self.words.text[piece.clone()];
        let marks = self.words.marks(piece.clone());
        if name == "e"
            && piece.end == self.word.end
            && self.is_exponential(piece.start == self.word.start)
        {
            return Some((Meaning::Token(Kind::Euler), cost::DECLARED));
        }
        if marks == Marks::NONE && matches!(name, "d" | "D") {
            let variable = self.scope.find(name);
            let upright = self.words.glyphs[piece.start].upright;
            let style = match name {
                "D" => DStyle::Capital,
                _ if upright => DStyle::Certain,
                _ => DStyle::Italic,
            };
            let cost = if variable.is_some() || upright { cost::DECLARED } else { cost::OPERATOR };
            return Some((Meaning::Token(Kind::LetterD { variable, style }), cost));
        }
        let declared = self.declared(name, marks);
        if let Some((_, cost::DECLARED)) = declared {
            return declared;
        }
        let built_in = self.built_in(piece, name, marks);
        [built_in, declared, self.assumed(name, marks)]
            .into_iter()
            .flatten()
            .min_by_key(|(_, cost)| *cost)
    }

    /// Whether an `e` that ends the word is raised to anything but a plain number.
    fn is_exponential(&self, stands_alone: bool) -> bool {
        let [caret, exponent @ ..] = self.after else { return false };
        if caret.kind != Kind::Caret {
            return false;
        }
        let is_variable =
            self.scope.find("e").is_some() || self.scope.conventions == Symbols::Common;
        let signs = exponent
            .iter()
            .take_while(|token| matches!(token.kind, Kind::Minus | Kind::Plus))
            .count();
        let mut end = closing(exponent, signs).unwrap_or(signs) + 1;
        if !is_variable
            && end == signs + 1
            && exponent
                .get(end)
                .is_some_and(|next| next.gap == Gap::None && matches!(next.kind, Kind::Word { .. }))
        {
            end += 1;
        }
        let exponent = &exponent[..end.min(exponent.len())];
        let is_numeric = |kind| {
            matches!(
                kind,
                Kind::Number(_)
                    | Kind::Minus
                    | Kind::Plus
                    | Kind::Slash
                    | Kind::Fraction
                    | Kind::Open(_)
                    | Kind::Close(_)
            )
        };
        if !exponent.iter().all(|token| is_numeric(token.kind)) {
            return true;
        }
        // Do not read every undeclared `e` with a numeric power as the exponential. `e²` is more
        // likely a forgotten charge, and `Re^0.8` a forgotten name.
        let mut parts = exponent
            .iter()
            .map(|token| token.kind)
            .filter(|kind| !matches!(kind, Kind::Open(_) | Kind::Close(_)));
        let is_even = |n: Literal| n == Literal::whole(2) || n == Literal::whole(4);
        !is_variable
            && match parts.next() {
                Some(Kind::Minus) => true,
                Some(Kind::Number(n)) if is_even(n) && parts.next().is_none() => false,
                _ => stands_alone,
            }
    }

    fn declared(&self, name: &str, marks: Marks) -> Option<(Meaning, u32)> {
        if let Some((id, left)) = self.with_marks_in_name(name, marks) {
            return Some((self.variable(id, name, left), cost::DECLARED));
        }
        if let Some(id) = self.scope.find(name) {
            return Some((self.variable(id, name, marks), cost::DECLARED));
        }
        if name.ends_with('_') && name != "lambda_" {
            return None;
        }
        let loosely =
            self.scope.find_loosely(name).or_else(|| self.scope.find(&format!("{name}_vec")));
        if let Some(id) = loosely.or_else(|| self.indexed(name, marks)) {
            let key = self.scope.symbols()[id as usize].key();
            let is_change = name.starts_with("Delta") || name.starts_with("delta");
            // `mg` could be `m_g`, or `m` times a `g` that was not declared.
            let is_doubtful = !is_change
                && key.contains('_')
                && name.len() == 2
                && name.bytes().all(|b| b.is_ascii_alphabetic())
                && name != "kB";
            return Some(match self.variable(id, name, marks) {
                Meaning::Token(kind) if is_doubtful => (Meaning::Loose(kind), cost::LOOSE),
                meaning => (meaning, if is_change { cost::DECLARED } else { cost::LOOSE }),
            });
        }
        // Read `x_dot` and `xddot` as derivatives when only `x` is declared.
        let (base, dots) = [("ddot", 2), ("dot", 1)].into_iter().find_map(|(suffix, dots)| {
            Some((self.scope.find(name.strip_suffix(suffix)?.trim_end_matches('_'))?, dots))
        })?;
        Some((self.variable(base, name, marks.and(Marks::dotted(dots))), cost::LOOSE))
    }

    fn variable(&self, id: SymbolId, name: &str, marks: Marks) -> Meaning {
        if self.is_unit_vector(name, marks) {
            return Meaning::UnitVector;
        }
        Meaning::Token(Kind::Name { id, dots: marks.dots, primes: marks.primes })
    }

    fn is_unit_vector(&self, name: &str, marks: Marks) -> bool {
        // A hat on the left side, as in `ŷ = ax + b`, marks an estimate and not a unit vector.
        let is_subject = self.before.is_none()
            && self.after.first().is_some_and(|next| matches!(next.kind, Kind::Relation(_)));
        let is_operator =
            self.has_operators || (is_subject && !matches!(name, "r" | "n" | "u" | "e" | "k"));
        marks.has(Marks::HAT) && marks.dots == 0 && is_direction(stem(name)) && !is_operator
    }

    /// Finds a declared name that spells out the marks, such as `m_dot` for `\dot{m}`. It uses as
    /// many of the marks as it can, and also returns the marks that are left over.
    fn with_marks_in_name(&self, name: &str, marks: Marks) -> Option<(SymbolId, Marks)> {
        const MOST_MARKS: usize = 4;
        let spelled = marks.spelled();
        if spelled.is_empty() || spelled.len() > MOST_MARKS {
            return None;
        }
        let (base, subscript) = name.split_at(stem(name).len());
        let mut subsets: Vec<u32> = (1..1 << spelled.len()).collect();
        subsets.sort_by_key(|subset| std::cmp::Reverse(subset.count_ones()));
        subsets.into_iter().find_map(|subset| {
            let part = |used: bool| {
                spelled
                    .iter()
                    .enumerate()
                    .filter(move |(bit, _)| (subset >> bit & 1 == 1) == used)
                    .map(|(_, mark)| mark)
            };
            let id = (0..3).find_map(|variant| {
                let words: String =
                    part(true).map(|(_, words)| format!("_{}", words[variant])).collect();
                [
                    format!("{name}{words}"),
                    format!("{base}{words}{subscript}"),
                    format!("{words}_{name}"),
                ]
                .iter()
                .find_map(|key| self.scope.find_loosely(key))
            })?;
            Some((id, part(false).fold(Marks::NONE, |left, (mark, _)| left.and(*mark))))
        })
    }

    /// Finds the declared name for an indexed one. `x_{n+1}` matches `x_n` or `x`. In a sum over
    /// `j`, `m_j` matches `m` or `m_i`.
    fn indexed(&self, name: &str, marks: Marks) -> Option<SymbolId> {
        let (base, index) = name.rsplit_once('_')?;
        let (letters, offset) = index.split_at(index.find(['+', '-']).unwrap_or(index.len()));
        let is_shifted = offset.len() > 1
            && letters.len() == 1
            && offset[1..].bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'/'));
        let is_bound =
            !letters.is_empty() && letters.chars().all(|letter| self.indices.contains(&letter));
        if !is_shifted && !is_bound {
            return None;
        }
        let subscripted = |index: &str| self.scope.find_loosely(&format!("{base}_{index}"));
        let marked =
            || self.with_marks_in_name(base, marks).filter(|_| marks.dots == 0).map(|(id, _)| id);
        subscripted(letters).or_else(marked).or_else(|| self.scope.find(base)).or_else(|| {
            ["i", "j", "n"].into_iter().find_map(subscripted).filter(|_| letters.len() == 1)
        })
    }

    fn assumed(&self, name: &str, marks: Marks) -> Option<(Meaning, u32)> {
        // Two kinds of name are never assumed. One is a marked `E`, because a vector `E` is a field
        // and not an energy. The other is a subscripted name whose stem the user has declared.
        if self.scope.conventions != Symbols::Common || (stem(name) == "E" && marks != Marks::NONE)
        {
            return None;
        }
        let family = name.split(|c: char| c == '_' || c.is_ascii_digit()).next().unwrap_or(name);
        let convention = common::find(name).filter(|convention| {
            self.scope.find(family).is_none() || common::find(family) != Some(*convention)
        })?;
        // A subscript does not mix digits and letters, so `v_0t` is `v_0` times `t`.
        let subscript = name[family.len()..].trim_start_matches('_');
        let is_mixed = subscript.starts_with(|c: char| c.is_ascii_digit())
            && subscript.contains(char::is_alphabetic);
        (!is_mixed && !subscript.contains('_') && !name.ends_with('_'))
            .then_some((Meaning::Assumed(convention, marks), cost::ASSUMED))
    }

    fn built_in(&self, piece: Range<usize>, name: &str, marks: Marks) -> Option<(Meaning, u32)> {
        let token = |kind| Some((Meaning::Token(kind), cost::BUILT_IN));
        let (is_first, is_last) = (piece.start == self.word.start, piece.end == self.word.end);
        let next = self.after.first().filter(|_| is_last).map(|token| token.kind);
        let has_operand = !is_last
            || next.is_some_and(|next| {
                next.starts_operand() || matches!(next, Kind::Caret | Kind::Minus)
            });
        let is_bold_basis = marks.has(Marks::VECTOR)
            && (name == "n"
                || name.starts_with("e_")
                || (self.has_bold_basis && matches!(name, "i" | "j" | "k")));
        if is_bold_basis || self.is_unit_vector(name, marks) {
            return token(Kind::Pure);
        }
        if marks.dots > 0 || marks.primes > 0 {
            return None;
        }
        // After a typed letter, `i` is more likely a subscript or a typing mistake than √-1.
        let follows_symbol = is_first
            || !self.words.text[..piece.start].ends_with(char::is_alphabetic)
            || self.words.text[..piece.start].ends_with("pi");
        match name {
            "pi" => return token(Kind::Pi),
            "i" if follows_symbol => return token(Kind::Pure),
            "j" if is_first && marks == Marks::NONE && self.is_imaginary_j(&piece) => {
                return Some((Meaning::ImaginaryJ, cost::OPERATOR));
            }
            "delta" if is_last && self.is_call(true) => {
                return token(Kind::Function(Function::Dirac));
            }
            "Delta" | "delta" if has_operand => {
                return Some((Meaning::Token(Kind::Prefix), cost::OPERATOR));
            }
            _ if name.len() == 1 && name.chars().all(|letter| self.indices.contains(&letter)) => {
                return token(Kind::Pure);
            }
            _ => {}
        }
        if is_first
            && is_last
            && let Some(kind) = self.whole_word(name, has_operand)
        {
            return token(kind);
        }
        if is_first
            && is_last
            && let Some(guess) = self.standard_name(name)
        {
            return Some((guess, cost::GUESS));
        }
        let function = Function::elementary(match name {
            "log_2" => "log2",
            "log_10" => "log10",
            "log_e" => "ln",
            _ => name,
        });
        match function {
            Some(function) if has_operand => token(Kind::Function(function)),
            Some(_) => None,
            None => {
                let letters = name.trim_end_matches(|c: char| c.is_ascii_digit());
                let function = Function::elementary(letters)
                    .filter(|function| !matches!(function, Function::Power(..)) || is_last)?;
                let number = Literal::whole(name[letters.len()..].parse().ok()?);
                Some((Meaning::FunctionOfNumber(function, number), cost::OPERATOR))
            }
        }
    }

    /// Guesses the standard meaning of a name: SymPy's imaginary unit `I` as a factor in code, or a
    /// special function such as `J_0(x)`.
    fn standard_name(&self, name: &str) -> Option<Meaning> {
        let next = self.after.first().map(|token| token.kind);
        match name.as_bytes() {
            b"I" if self.before == Some(Kind::Times)
                || matches!(next, Some(Kind::Times | Kind::Slash)) =>
            {
                Some(Meaning::Guess(Kind::Pure, Notation::ImaginaryI))
            }
            [b'J' | b'Y' | b'H' | b'P', b'_', _] if self.is_call(false) => {
                Some(Meaning::Guess(Kind::Function(Function::OF_NUMBERS), Notation::Guess))
            }
            _ => None,
        }
    }

    /// Whether a bracket follows the word, perhaps after a power as in `δ³(r)`.
    fn is_call(&self, may_be_raised: bool) -> bool {
        let raised =
            may_be_raised && self.after.first().is_some_and(|next| next.kind == Kind::Caret);
        let skip = if raised { closing(self.after, 1).unwrap_or(1) + 1 } else { 0 };
        matches!(
            self.after.get(skip).map(|next| next.kind),
            Some(Kind::Open(Bracket::Round | Bracket::Arguments))
        )
    }

    /// Whether `j` is the engineers' imaginary unit, as in `jω`, `j2π` and `R + jX`. Elsewhere it
    /// may be a current density, and must be declared.
    fn is_imaginary_j(&self, piece: &Range<usize>) -> bool {
        let following = &self.words.text[piece.end..];
        let is_term =
            matches!(self.before, Some(Kind::Plus | Kind::Minus | Kind::Open(Bracket::Group)));
        let has_factor = piece.end < self.word.end
            || self
                .after
                .first()
                .is_some_and(|next| next.kind.starts_operand() || next.kind == Kind::Times);
        has_factor && (is_term || following.starts_with("omega"))
    }

    fn whole_word(&self, name: &str, has_operand: bool) -> Option<Kind> {
        Some(match name {
            "const" | "constant" | "Const" | "Constant" | "cst" => Kind::Arbitrary,
            "inf" | "infty" | "infinity" | "oo" => Kind::Any,
            "True" => Kind::Any,
            "M_PI" => Kind::Pi,
            "del" => Kind::Nabla(1),
            _ if has_operand && let Some(operator) = Kind::vector_operator(name) => operator,
            _ if name.len() > 2 && is_connective(name) => Kind::Break(Break::Hard),
            _ if self.is_call(false) => Kind::Function(Function::called(name)?),
            _ => return None,
        })
    }
}

/// Whether a word reads as English or as one Greek letter, so that cutting it up would be a mistake.
pub(super) fn is_never_a_product(word: &str) -> bool {
    const SUFFIXES: [&str; 9] = ["max", "min", "net", "avg", "tot", "total", "eff", "rms", "ref"];
    let is_labelled = |suffix| word.strip_suffix(suffix).is_some_and(|stem| stem.len() == 1);
    (word.len() > 2 && text::named_letter(word).is_some())
        || (word.len() > 3 && crate::dimension::quantity::is_name(word))
        || SUFFIXES.into_iter().any(is_labelled)
}
