use std::fmt;

use serde::{Deserialize, Serialize};

use crate::dimension::notation;
use crate::exponent::{gcd, narrow};
use crate::{Base, Dimension, Error, Exponent, Result, limits};

/// A dimension whose exponents are exact fractions, such as that of V/√Hz.
///
/// The checker computes with this type. The JSON form is that of [`Dimension`], with `"p/q"` for a
/// fraction.
///
/// ```
/// use kumiki_dimension::{Dimension, Exponent, RationalDimension};
///
/// let root = RationalDimension::from(Dimension::TIME).pow(Exponent::new(1, 2)?)?;
/// assert_eq!(root.to_string(), "T^(1/2)");
/// assert!(Dimension::try_from(root).is_err());
/// assert_eq!(Dimension::try_from(root.multiply(root)?)?, Dimension::TIME);
/// # Ok::<(), kumiki_dimension::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "Members", try_from = "Members")]
pub struct RationalDimension {
    numerators: [i32; 7],
    /// The denominator of all seven exponents. It is positive and as small as possible, so that
    /// equal dimensions have equal fields, and whole exponents need no division.
    denominator: i32,
}

impl RationalDimension {
    /// The dimension of a pure number.
    pub const DIMENSIONLESS: Self = Self { numerators: [0; 7], denominator: 1 };

    /// The dimension with these exponents of L, M, T, I, Θ, N and J.
    ///
    /// # Errors
    ///
    /// If the exponents overflow 32 bits when put over a common denominator.
    pub fn new(exponents: [Exponent; 7]) -> Result<Self> {
        Base::ALL.into_iter().zip(exponents).try_fold(Self::DIMENSIONLESS, |all, (base, power)| {
            all.multiply(Self::from(Dimension::base(base)).pow(power)?)
        })
    }

    fn reduced(mut wide: [i64; 7], mut denominator: i64) -> Result<Self> {
        if denominator != 1 {
            let common = wide.into_iter().fold(denominator, gcd);
            wide = wide.map(|numerator| numerator / common);
            denominator /= common;
        }
        if wide.iter().any(|numerator| numerator.abs() > i32::MAX.into()) {
            return Err(Error::overflow());
        }
        Ok(Self { numerators: wide.map(|n| n as i32), denominator: narrow(denominator)? })
    }

    /// The exponent of one base dimension.
    pub fn exponent(self, base: Base) -> Exponent {
        Exponent::new(self.numerators[base as usize], self.denominator)
            .expect("the denominator is positive and no term is i32::MIN")
    }

    /// Whether this is the dimension of a pure number.
    #[inline]
    pub fn is_dimensionless(self) -> bool {
        self == Self::DIMENSIONLESS
    }

    /// The dimension of a product.
    ///
    /// # Errors
    ///
    /// If an exponent overflows.
    #[inline(always)]
    pub fn multiply(self, other: Self) -> Result<Self> {
        if self.is_small_and_whole() && other.is_small_and_whole() {
            return Ok(Self {
                numerators: std::array::from_fn(|i| self.numerators[i] + other.numerators[i]),
                denominator: 1,
            });
        }
        self.multiply_fractions(other)
    }

    /// Whether the exponents are whole and fit 16 bits, so that sums and small multiples fit 32.
    #[inline]
    fn is_small_and_whole(self) -> bool {
        let spread = self
            .numerators
            .iter()
            .fold(0, |spread, n| spread | n.wrapping_add(1 << 15).cast_unsigned());
        self.denominator == 1 && spread < 1 << 16
    }

    fn multiply_fractions(self, other: Self) -> Result<Self> {
        let (b, d) = (i64::from(self.denominator), i64::from(other.denominator));
        let sum = |i: usize| i64::from(self.numerators[i]) * d + i64::from(other.numerators[i]) * b;
        Self::reduced(std::array::from_fn(sum), b * d)
    }

    /// The dimension of a quotient.
    ///
    /// # Errors
    ///
    /// If an exponent overflows.
    pub fn divide(self, other: Self) -> Result<Self> {
        self.multiply(other.inverse())
    }

    /// The dimension of a power or a root.
    ///
    /// # Errors
    ///
    /// If an exponent overflows.
    #[inline]
    pub fn pow(self, power: Exponent) -> Result<Self> {
        let (p, q) = power.wide();
        if q == 1 && p.abs() < 1 << 15 && self.is_small_and_whole() {
            return Ok(Self { numerators: self.numerators.map(|n| n * power.numerator()), ..self });
        }
        Self::reduced(self.numerators.map(|n| i64::from(n) * p), i64::from(self.denominator) * q)
    }

    /// The dimension in SI base units, such as `kg m s⁻²`.
    pub fn si_units(self) -> String {
        let order = [("kg", 1), ("m", 0), ("s", 2), ("A", 3), ("K", 4), ("mol", 5), ("cd", 6)];
        notation::product(order.map(|(unit, index)| (unit, self.exponent(Base::ALL[index]))))
    }

    /// The name of the best-known quantity with this dimension, such as `force`.
    pub fn name(self) -> Option<&'static str> {
        Dimension::try_from(self).ok()?.name()
    }

    #[inline]
    pub(crate) fn inverse(self) -> Self {
        Self { numerators: self.numerators.map(|numerator| -numerator), ..self }
    }

    /// Refuses a dimension with an exponent beyond [`limits::EXPONENT`]. It is applied to the
    /// result of each power in the input.
    #[inline]
    pub(crate) fn within_limit(self) -> Result<Self> {
        let most = i64::from(limits::EXPONENT) * i64::from(self.denominator);
        if self.numerators.iter().any(|numerator| i64::from(*numerator).abs() > most) {
            return Err(Error::limit(format!(
                "an exponent is larger than the limit of {}",
                limits::EXPONENT
            )));
        }
        Ok(self)
    }
}

impl Default for RationalDimension {
    fn default() -> Self {
        Self::DIMENSIONLESS
    }
}

impl From<Dimension> for RationalDimension {
    fn from(dimension: Dimension) -> Self {
        Self { numerators: dimension.exponents().map(i32::from), denominator: 1 }
    }
}

impl TryFrom<RationalDimension> for Dimension {
    type Error = Error;

    fn try_from(dimension: RationalDimension) -> Result<Self> {
        if dimension.denominator != 1 {
            return Err(Error::invalid(format!("{dimension} has a fractional exponent")));
        }
        let mut exponents = [0; 7];
        for (exponent, numerator) in exponents.iter_mut().zip(dimension.numerators) {
            *exponent = i16::try_from(numerator)
                .map_err(|_| Error::limit(format!("the exponent {numerator} overflows 16 bits")))?;
        }
        Ok(Self::new(exponents))
    }
}

impl PartialEq<Dimension> for RationalDimension {
    fn eq(&self, other: &Dimension) -> bool {
        *self == Self::from(*other)
    }
}

impl fmt::Display for RationalDimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let symbols = ["L", "M", "T", "I", "Θ", "N", "J"];
        f.pad(&notation::product(symbols.into_iter().zip(Base::ALL.map(|b| self.exponent(b)))))
    }
}

impl fmt::Debug for RationalDimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{self}]")
    }
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "PascalCase")]
struct Members {
    l: Exponent,
    m: Exponent,
    t: Exponent,
    i: Exponent,
    theta: Exponent,
    n: Exponent,
    j: Exponent,
}

impl Default for Members {
    fn default() -> Self {
        RationalDimension::DIMENSIONLESS.into()
    }
}

impl From<RationalDimension> for Members {
    fn from(dimension: RationalDimension) -> Self {
        let [l, m, t, i, theta, n, j] = Base::ALL.map(|base| dimension.exponent(base));
        Self { l, m, t, i, theta, n, j }
    }
}

impl TryFrom<Members> for RationalDimension {
    type Error = Error;

    fn try_from(Members { l, m, t, i, theta, n, j }: Members) -> Result<Self> {
        Self::new([l, m, t, i, theta, n, j])
    }
}
