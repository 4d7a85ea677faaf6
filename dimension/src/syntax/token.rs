use super::function::Function;
use super::literal::Literal;
use crate::scope::SymbolId;
use crate::span::Extent;

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) extent: Extent,
    /// What stood between this token and the one before.
    pub(super) gap: Gap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    None,
    Space,
    /// Space that the writer asked for, such as `\,`.
    Deliberate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Letters not yet split into names: a range in the text of all the words.
    Word {
        start: u32,
        end: u32,
    },
    /// A variable, with the dots over it and any primes that are not part of its declared name.
    Name {
        id: SymbolId,
        dots: u8,
        primes: u8,
    },
    Number(Literal),
    Pi,
    /// The base of the exponential.
    Euler,
    /// Any other pure number, such as `i` or a unit vector.
    Pure,
    /// Something that fits any dimension, such as `∞`.
    Any,
    /// The word "constant", or terms left out as `…`.
    Arbitrary,
    /// A position in the list of units that were written in the equation.
    Unit(u32),
    Plus,
    Minus,
    /// `±` or `∥`. Its operands must have the same dimension, but they are not added.
    Beside,
    Times,
    Slash,
    /// `\over`, which divides all that is before it by all that is after.
    Over,
    Caret,
    Factorial,
    Comma,
    Relation(Relation),
    Open(Bracket),
    Close(Bracket),
    /// `|`, which may open or close.
    Bar,
    /// A subscript on a bracket, as in `(∂U/∂T)_V`.
    Label,
    /// `\frac`, which is followed by two groups.
    Fraction,
    /// `\sqrt`, followed by its degree if `indexed`, then by a group.
    Root {
        indexed: bool,
    },
    /// `√`, which does not show where it ends.
    Radical(u8),
    Function(Function),
    /// An integral sign, which is followed by two groups if `limits` is set.
    Integral {
        limits: bool,
    },
    /// `∑` or `∏`, followed by a group if it has an upper limit.
    Series {
        product: bool,
        limit: bool,
    },
    /// `∇` to this power.
    Nabla(u8),
    /// Division by time to this power. It stands for dots over a whole expression.
    Rate(u8),
    /// Division by the group that follows, as in `∂_t`.
    Per,
    /// `Δ`, `δ` or `lim`, which leave the dimension of what follows as it is.
    Prefix,
    /// A `d` that may be a differential. `variable` is what it means otherwise, if it is declared.
    LetterD {
        variable: Option<SymbolId>,
        style: DStyle,
    },
    Differential(Role),
    Break(Break),
    /// Something that could not be read: a position in the list of faults.
    Fault(u32),
    /// The end of one equation.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Equal,
    /// `≈`.
    Near,
    /// `<` or `≤`.
    Less,
    /// `>` or `≥`.
    Greater,
    /// `≠`, `∼` and any other relation whose sides need the same dimension, but whose values are
    /// not compared.
    Alike,
    Proportional,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bracket {
    Round,
    /// Round brackets that are certain to hold the arguments of the name before them.
    Arguments,
    Square,
    Curly,
    /// LaTeX's own braces, which do not show.
    Group,
    Angle,
    Bars,
    Floor,
    /// `\left.` or `\right.`, which pairs with any other.
    Blank,
    /// `cases`, or a column vector.
    Rows,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DStyle {
    Italic,
    /// `\mathrm{d}` or `∂`, which is never a variable.
    Certain,
    /// The `D` of a material derivative.
    Capital,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Numerator,
    Denominator,
    /// In an integral, or in a form such as `dU = T dS`.
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Break {
    /// `;`, a full stop, `⇒` or "where": always the end of an equation.
    Hard,
    /// `\\`.
    Row,
    /// `&`.
    Column,
    /// A line break, `$` or `\quad`. It ends an equation only if a whole equation stands on each
    /// side of it.
    Soft,
    /// `→`: "implies" between two equations, and otherwise "tends to".
    Arrow,
}

impl Kind {
    pub(super) fn name(id: SymbolId) -> Self {
        Self::Name { id, dots: 0, primes: 0 }
    }

    pub(super) fn vector_operator(name: &str) -> Option<Self> {
        match name {
            "grad" | "div" | "curl" | "rot" => Some(Self::Nabla(1)),
            "laplacian" => Some(Self::Nabla(2)),
            _ => None,
        }
    }

    pub(super) fn starts_operand(self) -> bool {
        !self.is_infix()
            && !matches!(
                self,
                Self::Factorial
                    | Self::Comma
                    | Self::Close(_)
                    | Self::Label
                    | Self::Break(_)
                    | Self::End
            )
    }

    pub(super) fn is_infix(self) -> bool {
        matches!(
            self,
            Self::Plus
                | Self::Minus
                | Self::Beside
                | Self::Times
                | Self::Slash
                | Self::Over
                | Self::Caret
                | Self::Relation(_)
        )
    }
}

/// The position of the bracket that closes the one at `open`.
pub(super) fn closing(tokens: &[Token], open: usize) -> Option<usize> {
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate().skip(open) {
        match token.kind {
            Kind::Open(_) => depth += 1,
            Kind::Close(_) if depth == 1 => return Some(index),
            Kind::Close(_) => depth = depth.checked_sub(1)?,
            _ if depth == 0 => return None,
            _ => {}
        }
    }
    None
}
