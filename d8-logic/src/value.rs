use alloc::format;
use core::fmt;
use core::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not};
use core::str::FromStr;

use crate::error::{Error, Result, quoted};

/// One of the eight truth values, in one byte.
///
/// The methods and operators use the standard tables, whose AND and OR are **not associative**:
/// the result of a fold depends on its order. Their SELF row and column are this project's
/// extension; see [`Tables::STANDARD`](crate::Tables::STANDARD).
///
/// Values sort in table order, which says nothing about truth. Their serde form is the
/// upper-case name.
///
/// ```
/// use kumiki_d8_logic::Value::{self, Both, False, Infinity, Neither};
///
/// assert_eq!((Both & Neither) & Infinity, False);
/// assert_eq!(Both & (Neither & Infinity), Infinity);
/// assert_eq!("∞".parse::<Value>()?, Infinity);
/// # Ok::<(), kumiki_d8_logic::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Value {
    /// `TRUE`, ⊤: true.
    True = 0,
    /// `FALSE`, ⊥: false.
    False = 1,
    /// `BOTH`, B: true and false.
    Both = 2,
    /// `NEITHER`, N: undecided.
    Neither = 3,
    /// `INFINITY`, ∞: evaluation does not end.
    Infinity = 4,
    /// `ZERO`, 〇: not yet asked.
    Zero = 5,
    /// `FLOWING`, ～: changing.
    Flowing = 6,
    /// `SELF`, ⟲: self-referential.
    SelfRef = 7,
}

/// Belnap's four values, which D-FUMT₈ extends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Belnap {
    /// Told true only.
    True,
    /// Told false only.
    False,
    /// Told true and told false.
    Both,
    /// Told nothing.
    Neither,
}

impl Value {
    /// Every value, in the order of the rows and columns of a table.
    pub const ALL: [Self; 8] = [
        Self::True,
        Self::False,
        Self::Both,
        Self::Neither,
        Self::Infinity,
        Self::Zero,
        Self::Flowing,
        Self::SelfRef,
    ];

    /// The position in [`Value::ALL`]. This is not [`numeric`](Self::numeric): TRUE has index 0.
    pub const fn index(self) -> usize {
        self as usize
    }

    /// The value at this position of [`Value::ALL`].
    pub const fn from_index(index: usize) -> Option<Self> {
        if index < 8 { Some(Self::ALL[index]) } else { None }
    }

    /// The upper-case name, such as `BOTH`.
    pub const fn name(self) -> &'static str {
        ["TRUE", "FALSE", "BOTH", "NEITHER", "INFINITY", "ZERO", "FLOWING", "SELF"][self.index()]
    }

    /// The author's symbol, such as `⊤`.
    pub const fn symbol(self) -> &'static str {
        ["⊤", "⊥", "B", "N", "∞", "〇", "～", "⟲"][self.index()]
    }

    /// The ASCII letter that stands for the value in a printed table.
    pub(crate) const fn letter(self) -> char {
        b"TFBNIZWS"[self.index()] as char
    }

    /// The author's numeric code: 1 for TRUE, 0 for FALSE, -1 for NEITHER, and 2 to 6 for the rest.
    pub const fn numeric(self) -> i8 {
        [1, 0, 2, -1, 3, 4, 5, 6][self.index()]
    }

    /// Whether the value counts as holding, for validity and entailment: TRUE and BOTH do.
    pub const fn is_designated(self) -> bool {
        matches!(self, Self::True | Self::Both)
    }

    /// TRUE or FALSE.
    pub const fn from_bool(value: bool) -> Self {
        if value { Self::True } else { Self::False }
    }

    /// The `bool` for TRUE or FALSE, and `None` for the other six values.
    pub const fn to_bool(self) -> Option<bool> {
        match self {
            Self::True => Some(true),
            Self::False => Some(false),
            _ => None,
        }
    }

    /// The author's projection onto four values. It is `None` for SELF, for which none is published.
    pub const fn to_belnap(self) -> Option<Belnap> {
        match self {
            Self::True => Some(Belnap::True),
            Self::False => Some(Belnap::False),
            Self::Both | Self::Flowing => Some(Belnap::Both),
            Self::Neither | Self::Infinity | Self::Zero => Some(Belnap::Neither),
            Self::SelfRef => None,
        }
    }

    /// Swaps TRUE and FALSE, and leaves the other values unchanged.
    #[must_use]
    pub const fn not(self) -> Self {
        match self {
            Self::True => Self::False,
            Self::False => Self::True,
            other => other,
        }
    }

    /// Conjunction in the standard tables.
    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        use Value::*;
        match (self, other) {
            (Zero, _) | (_, Zero) => Zero,
            (False, _) | (_, False) | (Both, Neither) | (Neither, Both) => False,
            // In every other case, the value that comes later in table order wins. TRUE is first,
            // so it never wins against another value.
            _ if self.index() > other.index() => self,
            _ => other,
        }
    }

    /// Disjunction in the standard tables.
    #[must_use]
    pub const fn or(self, other: Self) -> Self {
        self.not().and(other.not()).not()
    }

    /// `(not self) or other` in the standard tables.
    #[must_use]
    pub const fn implies(self, other: Self) -> Self {
        self.not().or(other)
    }

    /// The value with this name, in any letter case and character width.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let letters = name.chars().map(|c| narrow(c).to_ascii_uppercase());
        Self::ALL.into_iter().find(|value| value.name().chars().eq(letters.clone()))
    }

    /// The value with this symbol, or with a look-alike that input methods produce for it.
    /// `B` and `N` are left out, since a formula reads them as variables.
    pub(crate) fn from_sign(sign: char) -> Option<Self> {
        match sign {
            '⊤' | '⟙' => Some(Self::True),
            '⊥' | '⟘' | '⟂' => Some(Self::False),
            '∞' => Some(Self::Infinity),
            '〇' | '○' | '◯' => Some(Self::Zero),
            '～' | '〜' => Some(Self::Flowing),
            '⟲' | '↺' => Some(Self::SelfRef),
            _ => None,
        }
    }
}

/// Whether `c` is white space, or an invisible mark that editors and web pages leave in text.
pub(crate) fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{fe0e}' | '\u{fe0f}')
}

/// Maps the full-width forms that East Asian input methods type to ASCII. The full-width tilde is
/// left alone: it is the symbol of FLOWING.
pub(crate) fn narrow(c: char) -> char {
    match c {
        '！'..='｝' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        _ => c,
    }
}

/// Reads a name, a symbol, or one of the table letters `T F B N I Z W S`. Letters may be in any
/// case, and may be full-width.
///
/// Numbers are refused, because an index and a numeric code would be confused.
impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim_matches(is_blank);
        let found = match word.parse::<char>() {
            Ok(c) => Self::from_sign(c).or_else(|| {
                Self::ALL.into_iter().find(|v| v.letter().eq_ignore_ascii_case(&narrow(c)))
            }),
            Err(_) => Self::from_name(word),
        };
        found.ok_or_else(|| {
            Error::invalid(format!(
                "unknown logic value {}: expected TRUE, FALSE, BOTH, NEITHER, INFINITY, ZERO, \
                 FLOWING or SELF",
                quoted(word)
            ))
        })
    }
}

/// Writes the name, or with `{:#}` the symbol.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if f.alternate() { self.symbol() } else { self.name() })
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::from_bool(value)
    }
}

impl From<Belnap> for Value {
    fn from(value: Belnap) -> Self {
        match value {
            Belnap::True => Self::True,
            Belnap::False => Self::False,
            Belnap::Both => Self::Both,
            Belnap::Neither => Self::Neither,
        }
    }
}

impl Not for Value {
    type Output = Self;

    fn not(self) -> Self {
        Self::not(self)
    }
}

impl BitAnd for Value {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.and(other)
    }
}

impl BitOr for Value {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.or(other)
    }
}

impl BitAndAssign for Value {
    fn bitand_assign(&mut self, other: Self) {
        *self = self.and(other);
    }
}

impl BitOrAssign for Value {
    fn bitor_assign(&mut self, other: Self) {
        *self = self.or(other);
    }
}
