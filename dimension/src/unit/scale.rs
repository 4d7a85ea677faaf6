//! How large a unit is.

use std::f64::consts::PI;

use crate::Exponent;

/// The size of a unit, as a multiple of the product of SI base units that has the same dimension.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scale {
    Exact(Exact),
    /// A measured size, or an exact one that is irrational or has outgrown 128 bits.
    Rounded(f64),
    /// The unit has no factor, like the decibel.
    Nonlinear,
}

// This is sound because `Scale::rounded` never stores NaN.
impl Eq for Scale {}

/// `numerator / denominator × 10^tens × π^pis`. The fraction is in lowest terms, the numerator is no
/// multiple of ten and the denominator has no factor 2 or 5, so equal numbers have equal fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Exact {
    numerator: u128,
    denominator: u128,
    tens: i32,
    pis: i32,
}

fn gcd(mut a: u128, mut b: u128) -> u128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

impl Exact {
    const ONE: Self = Self { numerator: 1, denominator: 1, tens: 0, pis: 0 };

    fn normalized(mut self) -> Option<Self> {
        for (factor, complement) in [(2, 5), (5, 2)] {
            while self.denominator.is_multiple_of(factor) {
                self.denominator /= factor;
                self.numerator = self.numerator.checked_mul(complement)?;
                self.tens = self.tens.checked_sub(1)?;
            }
        }
        while self.numerator.is_multiple_of(10) {
            self.numerator /= 10;
            self.tens = self.tens.checked_add(1)?;
        }
        Some(self)
    }

    fn times(self, other: Self) -> Option<Self> {
        let first = gcd(self.numerator, other.denominator);
        let second = gcd(other.numerator, self.denominator);
        Self {
            numerator: (self.numerator / first).checked_mul(other.numerator / second)?,
            denominator: (self.denominator / second).checked_mul(other.denominator / first)?,
            tens: self.tens.checked_add(other.tens)?,
            pis: self.pis.checked_add(other.pis)?,
        }
        .normalized()
    }

    fn pow(self, power: i32) -> Option<Self> {
        let (above, below) = match power {
            0.. => (self.numerator, self.denominator),
            _ => (self.denominator, self.numerator),
        };
        Self {
            numerator: above.checked_pow(power.unsigned_abs())?,
            denominator: below.checked_pow(power.unsigned_abs())?,
            tens: self.tens.checked_mul(power)?,
            pis: self.pis.checked_mul(power)?,
        }
        .normalized()
    }

    /// The nearest float. It is parsed from decimal digits, because a float can seldom hold
    /// `10^tens` exactly.
    fn value(self) -> f64 {
        let (mut numerator, mut tens) = (self.numerator, i64::from(self.tens));
        while self.denominator != 1 && numerator < u128::MAX / 10 {
            (numerator, tens) = (numerator * 10, tens - 1);
        }
        let decimal = |digits: u128| format!("{digits}e{tens}").parse().unwrap_or(f64::NAN);
        let rational = match numerator / self.denominator {
            digits if self.denominator == 1 || digits >> 64 > 0 => decimal(digits),
            _ => decimal(numerator) / self.denominator as f64,
        };
        rational * PI.powi(self.pis)
    }
}

impl Scale {
    pub(super) const ONE: Self = Self::ten_to(0);
    pub(super) const PI: Self = Self::Exact(Exact { pis: 1, ..Exact::ONE });

    pub(super) const fn ten_to(tens: i32) -> Self {
        Self::Exact(Exact { tens, ..Exact::ONE })
    }

    pub(super) fn rounded(value: f64) -> Self {
        if value.is_normal() { Self::Rounded(value) } else { Self::Nonlinear }
    }

    /// Reads a positive number such as `0.3048` or `1.5e-3`.
    pub(super) fn decimal(text: &str) -> Option<Self> {
        let (mantissa, power) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let tens = power.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
        match format!("{whole}{fraction}").parse::<u128>() {
            Ok(0) => None,
            Ok(numerator) => Exact { numerator, tens, ..Exact::ONE }.normalized().map(Self::Exact),
            Err(_) => text.parse().ok().map(Self::rounded),
        }
    }

    /// The size as a float, unless there is none or it is beyond the range of floats.
    pub(crate) fn value(self) -> Option<f64> {
        match self {
            Self::ONE => Some(1.0),
            Self::Exact(exact) => Some(exact.value()).filter(|value| value.is_normal()),
            Self::Rounded(value) => Some(value),
            Self::Nonlinear => None,
        }
    }

    pub(super) fn times(self, other: Self) -> Self {
        match (self, other) {
            (Self::ONE, only) | (only, Self::ONE) => only,
            (Self::Exact(a), Self::Exact(b)) if let Some(product) = a.times(b) => {
                Self::Exact(product)
            }
            _ => match self.value().zip(other.value()) {
                Some((a, b)) => Self::rounded(a * b),
                None => Self::Nonlinear,
            },
        }
    }

    pub(super) fn pow(self, power: Exponent) -> Self {
        let (p, q) = (power.numerator(), power.denominator());
        match self {
            Self::ONE => self,
            Self::Exact(exact) if let (1, Some(raised)) = (q, exact.pow(p)) => Self::Exact(raised),
            _ => match self.value() {
                Some(value) => Self::rounded(value.powf(f64::from(p) / f64::from(q))),
                None => Self::Nonlinear,
            },
        }
    }
}
