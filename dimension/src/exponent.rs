use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Error, Result};

/// An exact fraction in lowest terms. In JSON it is an integer or `"p/q"`.
///
/// ```
/// use kumiki_dimension::Exponent;
///
/// assert_eq!("0.8".parse::<Exponent>()?, Exponent::new(4, 5)?);
/// # Ok::<(), kumiki_dimension::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Exponent {
    numerator: i32,
    denominator: i32,
}

pub(crate) fn gcd(a: i64, b: i64) -> i64 {
    let (mut a, mut b) = (a.abs(), b.abs());
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// Narrows to 32 bits. `i32::MIN` is refused too, so that negation never overflows.
pub(crate) fn narrow(value: i64) -> Result<i32> {
    i32::try_from(value).ok().filter(|value| *value != i32::MIN).ok_or_else(Error::overflow)
}

impl Exponent {
    pub(crate) const ZERO: Self = Self::whole(0);
    pub(crate) const ONE: Self = Self::whole(1);
    pub(crate) const MINUS_ONE: Self = Self::whole(-1);
    pub(crate) const HALF: Self = Self::unit_fraction(2);

    /// The fraction `numerator / denominator`.
    ///
    /// # Errors
    ///
    /// If the denominator is zero, or a term in lowest form is `i32::MIN`.
    pub fn new(numerator: i32, denominator: i32) -> Result<Self> {
        Self::reduced(numerator.into(), denominator.into())
    }

    /// The numerator, which carries the sign.
    pub const fn numerator(self) -> i32 {
        self.numerator
    }

    /// The denominator, which is positive.
    pub const fn denominator(self) -> i32 {
        self.denominator
    }

    pub(crate) const fn whole(numerator: i32) -> Self {
        Self { numerator, denominator: 1 }
    }

    pub(crate) const fn unit_fraction(denominator: i32) -> Self {
        Self { numerator: 1, denominator }
    }

    pub(crate) fn reduced(numerator: i64, denominator: i64) -> Result<Self> {
        match denominator {
            0 => Err(Error::invalid("an exponent divides by zero")),
            1 => narrow(numerator).map(Self::whole),
            _ => {
                let common = gcd(numerator, denominator) * denominator.signum();
                let (numerator, denominator) = (numerator / common, denominator / common);
                Ok(Self { numerator: narrow(numerator)?, denominator: narrow(denominator)? })
            }
        }
    }

    pub(crate) fn wide(self) -> (i64, i64) {
        (self.numerator.into(), self.denominator.into())
    }

    pub(crate) fn is_zero(self) -> bool {
        self.numerator == 0
    }

    pub(crate) fn negated(self) -> Self {
        Self { numerator: -self.numerator, ..self }
    }

    pub(crate) fn plus(self, other: Self) -> Result<Self> {
        let ((a, b), (c, d)) = (self.wide(), other.wide());
        Self::reduced(a * d + c * b, b * d)
    }

    pub(crate) fn times(self, other: Self) -> Result<Self> {
        let ((a, b), (c, d)) = (self.wide(), other.wide());
        Self::reduced(a * c, b * d)
    }

    pub(crate) fn over(self, other: Self) -> Result<Self> {
        let ((a, b), (c, d)) = (self.wide(), other.wide());
        Self::reduced(a * d, b * c)
    }

    /// The value of `digits × 10^scale`, if it fits.
    pub(crate) fn scaled(digits: i64, scale: i32) -> Option<Self> {
        let power = 10_i64.checked_pow(scale.unsigned_abs())?;
        let (numerator, denominator) =
            if scale < 0 { (digits, power) } else { (digits.checked_mul(power)?, 1) };
        Self::reduced(numerator, denominator).ok()
    }

    fn decimal(text: &str) -> Option<Self> {
        let Some((whole, fraction)) = text.split_once('.') else {
            return Self::scaled(text.parse::<i32>().ok()?.into(), 0);
        };
        if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let digits: i64 = format!("{whole}{fraction}").parse().ok()?;
        Self::scaled(digits.max(-i64::MAX), -i32::try_from(fraction.len()).ok()?)
    }
}

impl From<i16> for Exponent {
    fn from(value: i16) -> Self {
        Self::whole(value.into())
    }
}

impl FromStr for Exponent {
    type Err = Error;

    /// Reads `-2`, `3/2` or `0.8`, exactly.
    fn from_str(text: &str) -> Result<Self> {
        let part = |part: &str| {
            Self::decimal(part.trim()).ok_or_else(|| {
                Error::invalid(format!("`{text}` is not a decimal or a fraction that fits 32 bits"))
            })
        };
        match text.split_once('/') {
            Some((numerator, denominator)) => part(numerator)?.over(part(denominator)?),
            None => part(text),
        }
    }
}

impl fmt::Display for Exponent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.denominator {
            1 => write!(f, "{}", self.numerator),
            denominator => write!(f, "{}/{denominator}", self.numerator),
        }
    }
}

impl fmt::Debug for Exponent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Exponent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.denominator {
            1 => serializer.serialize_i32(self.numerator),
            _ => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Exponent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "an exponent must be a 32-bit integer or \"p/q\"")]
        enum Written {
            Whole(i32),
            Fraction(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Whole(value) => Self::new(value, 1),
            Written::Fraction(text) => text.parse(),
        }
        .map_err(de::Error::custom)
    }
}
