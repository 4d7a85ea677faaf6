//! The output of the scanner: one vocabulary for ASCII, Python, Unicode and LaTeX.

use super::marks::Marks;
use super::token::{Gap, Kind};
use crate::span::Extent;

#[derive(Clone, Copy, Debug)]
pub(super) struct Lexeme<'a> {
    pub(super) kind: Lex,
    /// How the letters or the sign were spelled. For the opening of a group, this is the group's
    /// content.
    pub(super) text: &'a str,
    pub(super) font: Font,
    pub(super) extent: Extent,
    pub(super) gap: Gap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lex {
    /// A lexeme whose meaning does not depend on the declarations.
    Token(Kind),
    /// Letters that were typed one after another.
    Letters,
    /// One letter that has a name, such as `\mu` or `μ`.
    Symbol,
    /// A letter such as `ä`. It is either part of a word's spelling, or a plain letter under this
    /// accent.
    Accented(Marks),
    /// A prime or another sign that belongs to the name before it.
    Mark(Marks),
    /// `°`, which is a unit or marks a standard state.
    Degree,
    /// A sign that is only ever a unit, such as `%` or `℃`.
    UnitSign,
    /// The argument of siunitx's `\si`.
    Unit,
    /// Brackets that end a line, and hold a unit or a remark.
    Aside,
    Underscore,
    Operator(Operator),
    /// The start of a change of font, or of braces that do not group.
    Style(Style),
    StyleEnd(Style),
}

/// Operators that may carry limits or a subscript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Integral,
    Sum,
    Product,
    Limit,
    Partial,
    Nabla,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Font {
    pub(super) upright: bool,
    pub(super) marks: Marks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Style {
    pub(super) face: Face,
    /// Whether the content has arithmetic. If so, it is treated as bracketed, unless it is a unit.
    pub(super) has_operators: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Face {
    /// An upright or text font, which is used for words and units.
    Text,
    /// `\operatorname`.
    Operator,
    Other,
}

impl Lexeme<'_> {
    pub(super) fn is(&self, kind: Kind) -> bool {
        self.kind == Lex::Token(kind)
    }

    /// The token that this lexeme stands for. Any lexeme that is not yet a token counts as a plain
    /// operand.
    pub(super) fn token(&self) -> Kind {
        match self.kind {
            Lex::Token(kind) => kind,
            _ => Kind::Pure,
        }
    }

    pub(super) fn is_letter(&self) -> bool {
        matches!(self.kind, Lex::Letters | Lex::Symbol | Lex::Accented(_))
    }
}

/// The position of the lexeme that closes the bracket or the style at `open`.
pub(super) fn closing(lexemes: &[Lexeme<'_>], open: usize) -> Option<usize> {
    let is_style = matches!(lexemes.get(open)?.kind, Lex::Style(_));
    let mut depth = 0_usize;
    for (index, lexeme) in lexemes.iter().enumerate().skip(open) {
        match (lexeme.kind, is_style) {
            (Lex::Style(_), true) | (Lex::Token(Kind::Open(_)), false) => depth += 1,
            (Lex::StyleEnd(_), true) | (Lex::Token(Kind::Close(_)), false) => {
                depth = depth.checked_sub(1)?
            }
            _ if depth == 0 => return None,
            _ => {}
        }
        if depth == 0 {
            return Some(index);
        }
    }
    None
}
