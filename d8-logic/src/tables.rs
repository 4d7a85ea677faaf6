use alloc::format;
use core::fmt;
use core::str::FromStr;

use crate::Value::{
    Both as B, False as F, Flowing as W, Infinity as I, Neither as N, SelfRef as S, True as T,
    Zero as Z,
};
use crate::error::{Error, Result, quoted};
use crate::table::tabulate;
use crate::value::is_blank;
use crate::{BinaryTable, UnaryTable, Value};

/// The truth tables of NOT, AND and OR. They also define `a implies b`, which is `(not a) or b`.
///
/// Nobuki Fujimoto, the logic's author, has published two sets that disagree:
/// [`STANDARD`](Self::STANDARD) and [`LEAN`](Self::LEAN). Those two parse from their names. Any set
/// parses from its [text](Self::to_text) or its [Markdown](Self::to_markdown). The serde form is
/// one of the two names, or `{not?, and, or}` with a table for each member.
///
/// ```
/// use kumiki_d8_logic::{Tables, Value::{Both, False, Neither}};
///
/// assert_eq!(Tables::STANDARD.and().apply(Both, Neither), False);
/// assert_eq!(Tables::LEAN.and().apply(Both, Neither), Neither);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tables {
    not: UnaryTable,
    and: BinaryTable,
    or: BinaryTable,
    implies: BinaryTable,
}

const NOT: UnaryTable = UnaryTable::new([F, T, B, N, I, Z, W, S]);

impl Tables {
    /// The default, and the meaning of the operators on [`Value`].
    ///
    /// The 49 cells of AND and OR without SELF are the author's Rei-AIOS tables. We found no
    /// published SELF row for them, so **the 15 SELF cells of each are this project's extension**:
    /// SELF propagates as INFINITY and FLOWING do, and outranks them.
    ///
    /// **AND and OR are not associative**, so the result of a fold depends on its order.
    pub const STANDARD: Self = Self::new(
        NOT,
        BinaryTable::new(tabulate!(|a, b| a.and(b))),
        BinaryTable::new(tabulate!(|a, b| a.or(b))),
    );

    /// The tables of the author's Lean 4 library, `fc0web/lean-d-fumt8`, in all 64 cells.
    ///
    /// AND and OR are associative, but De Morgan's laws fail.
    pub const LEAN: Self = Self::new(
        NOT,
        BinaryTable::new([
            [T, F, B, N, I, Z, W, S],
            [F, F, F, F, F, F, F, F],
            [B, F, B, N, I, Z, W, S],
            [N, F, N, N, N, N, N, N],
            [I, F, I, N, I, N, N, N],
            [Z, F, Z, N, N, Z, N, N],
            [W, F, W, N, N, N, W, N],
            [S, F, S, N, N, N, N, S],
        ]),
        BinaryTable::new([
            [T, T, T, T, T, T, T, T],
            [T, F, B, F, I, Z, W, S],
            [T, B, B, B, B, B, B, B],
            [T, F, B, N, I, Z, W, S],
            [T, I, B, I, I, B, B, B],
            [T, Z, B, Z, B, Z, B, B],
            [T, W, B, W, B, B, W, B],
            [T, S, B, S, B, B, B, S],
        ]),
    );

    /// Your own tables. They do not have to obey any law, and [`laws`](Self::laws) reports which
    /// laws they do obey.
    pub const fn new(not: UnaryTable, and: BinaryTable, or: BinaryTable) -> Self {
        let implies = BinaryTable::new(tabulate!(|a, b| or.apply(not.apply(a), b)));
        Self { not, and, or, implies }
    }

    /// The table of NOT.
    pub const fn not(&self) -> &UnaryTable {
        &self.not
    }

    /// The table of AND.
    pub const fn and(&self) -> &BinaryTable {
        &self.and
    }

    /// The table of OR.
    pub const fn or(&self) -> &BinaryTable {
        &self.or
    }

    /// The table of `(not a) or b`.
    pub const fn implies(&self) -> &BinaryTable {
        &self.implies
    }

    /// Applies a connective that is chosen at run time.
    ///
    /// # Errors
    ///
    /// If the number of operands is not the connective's arity.
    pub fn apply(&self, connective: Connective, operands: &[Value]) -> Result<Value> {
        match (self.binary(connective), operands) {
            (None, &[a]) => Ok(self.not.apply(a)),
            (Some(table), &[a, b]) => Ok(table.apply(a, b)),
            (table, _) => Err(Error::invalid(format!(
                "cannot apply \"{connective}\": it takes {}, not {}",
                if table.is_some() { "2 operands (a and b)" } else { "1 operand (a)" },
                operands.len()
            ))),
        }
    }

    /// Whether [`apply`](Self::apply) reads one of the SELF cells that this project added to the
    /// standard tables, and not a cell that the author published.
    pub fn is_extension(&self, connective: Connective, operands: &[Value]) -> bool {
        connective != Connective::Not && operands.contains(&S) && *self == Self::STANDARD
    }

    /// The connective's table, or `None` for NOT.
    pub(crate) fn binary(&self, connective: Connective) -> Option<&BinaryTable> {
        match connective {
            Connective::Not => None,
            Connective::And => Some(&self.and),
            Connective::Or => Some(&self.or),
            Connective::Implies => Some(&self.implies),
        }
    }
}

/// The sets that have names.
pub(crate) const NAMED: [(&str, Tables); 2] =
    [("standard", Tables::STANDARD), ("lean", Tables::LEAN)];

impl Default for Tables {
    fn default() -> Self {
        Self::STANDARD
    }
}

/// The name of one of the operators in a set of [`Tables`]. Its serde form is that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Connective {
    /// `not`
    Not,
    /// `and`
    And,
    /// `or`
    Or,
    /// `implies`
    Implies,
}

impl Connective {
    /// The lower-case name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Not => "not",
            Self::And => "and",
            Self::Or => "or",
            Self::Implies => "implies",
        }
    }

    /// The number of operands.
    pub const fn arity(self) -> usize {
        if matches!(self, Self::Not) { 1 } else { 2 }
    }
}

impl fmt::Display for Connective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Reads a name in any letter case.
impl FromStr for Connective {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim_matches(is_blank);
        let all = [Self::Not, Self::And, Self::Or, Self::Implies];
        all.into_iter().find(|c| c.name().eq_ignore_ascii_case(word)).ok_or_else(|| {
            let word = quoted(word);
            Error::invalid(format!("unknown operator {word}: expected not, and, or or implies"))
        })
    }
}
