//! The output of the scanner: one vocabulary for ASCII, Python, Unicode and LaTeX.

use super::marks::Marks;
use super::token::{Gap, Kind};
use crate::span::Extent;

#[derive(Clone, Copy, Debug)]
pub(super) struct Lexeme<'a> {
    pub(super) kind: Lex,
    /// The spelling of letters and signs, or the content of a group at its opening.
    pub(super) text: &'a str,
    pub(super) font: Font,
    pub(super) extent: Extent,
    pub(super) gap: Gap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lex {
    /// Something that means the same whatever is declared.
    Token(Kind),
    /// Letters that were typed one after another.
    Letters,
    /// One letter that has a name, such as `\mu` or `μ`.
    Symbol,
    /// A letter such as `ä`, which is either spelling or a letter under this accent.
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
    /// Whether the content is arithmetic, which must stay together unless it is a unit.
    pub(super) has_operators: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Face {
    /// Upright or text, as words and units are set.
    Text,
    /// `\operatorname`.
    Operator,
    Other,
}

impl Lexeme<'_> {
    pub(super) fn is(&self, kind: Kind) -> bool {
        self.kind == Lex::Token(kind)
    }

    /// The token that this is, with every kind of name standing as a plain operand.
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
