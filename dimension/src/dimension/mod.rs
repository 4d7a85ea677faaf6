//! Dimensions with whole or fractional exponents, their names, and how they are printed.

pub(crate) mod notation;
pub(crate) mod quantity;
mod rational;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::rational::RationalDimension;
use crate::{Exponent, Result};

/// One of the seven SI base dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Base {
    /// L, measured in metres.
    Length,
    /// M, measured in kilograms.
    Mass,
    /// T, measured in seconds.
    Time,
    /// I, measured in amperes.
    Current,
    /// Θ, measured in kelvins.
    Temperature,
    /// N, measured in moles.
    Amount,
    /// J, measured in candelas.
    LuminousIntensity,
}

impl Base {
    /// All seven, in the order of [`Dimension::exponents`].
    pub const ALL: [Self; 7] = [
        Self::Length,
        Self::Mass,
        Self::Time,
        Self::Current,
        Self::Temperature,
        Self::Amount,
        Self::LuminousIntensity,
    ];
}

/// A physical dimension: a vector in ℤ⁷ of exponents over the SI base dimensions.
///
/// Angles are dimensionless. The JSON form is `{"L":1,"M":1,"T":-2,"I":0,"Theta":0,"N":0,"J":0}`,
/// and members left out are read as 0.
///
/// ```
/// use kumiki_dimension::Dimension;
///
/// let force = Dimension::MASS.multiply(Dimension::ACCELERATION)?;
/// assert_eq!(force.to_string(), "L M T⁻²");
/// assert_eq!(force.si_units(), "kg m s⁻²");
/// assert_eq!(force.name(), Some("force"));
/// assert!(force.root(2).is_err());
/// # Ok::<(), kumiki_dimension::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "RationalDimension", try_from = "RationalDimension")]
pub struct Dimension([i16; 7]);

macro_rules! named {
    ($($name:ident $unit:literal [$($exponent:literal),*];)*) => {$(
        #[doc = concat!("The dimension of ", $unit, ".")]
        pub const $name: Self = Self::leading(&[$($exponent),*]);
    )*};
}

impl Dimension {
    named! {
        DIMENSIONLESS "a pure number" [];
        LENGTH "the metre" [1];
        MASS "the kilogram" [0, 1];
        TIME "the second" [0, 0, 1];
        CURRENT "the ampere" [0, 0, 0, 1];
        TEMPERATURE "the kelvin" [0, 0, 0, 0, 1];
        AMOUNT "the mole" [0, 0, 0, 0, 0, 1];
        LUMINOUS_INTENSITY "the candela" [0, 0, 0, 0, 0, 0, 1];
        AREA "m²" [2];
        VOLUME "m³" [3];
        FREQUENCY "the hertz" [0, 0, -1];
        VELOCITY "m/s" [1, 0, -1];
        ACCELERATION "m/s²" [1, 0, -2];
        DENSITY "kg/m³" [-3, 1];
        MOMENTUM "kg m/s" [1, 1, -1];
        FORCE "the newton" [1, 1, -2];
        PRESSURE "the pascal" [-1, 1, -2];
        ENERGY "the joule" [2, 1, -2];
        POWER "the watt" [2, 1, -3];
        ACTION "J s" [2, 1, -1];
        ENTROPY "J/K" [2, 1, -2, 0, -1];
        CHARGE "the coulomb" [0, 0, 1, 1];
        VOLTAGE "the volt" [2, 1, -3, -1];
        RESISTANCE "the ohm" [2, 1, -3, -2];
        CONDUCTANCE "the siemens" [-2, -1, 3, 2];
        CAPACITANCE "the farad" [-2, -1, 4, 2];
        INDUCTANCE "the henry" [2, 1, -2, -2];
        MAGNETIC_FLUX "the weber" [2, 1, -2, -1];
        MAGNETIC_FLUX_DENSITY "the tesla" [0, 1, -2, -1];
    }

    /// The dimension with these exponents of L, M, T, I, Θ, N and J.
    pub const fn new(exponents: [i16; 7]) -> Self {
        Self(exponents)
    }

    /// A base dimension to the first power.
    pub const fn base(base: Base) -> Self {
        let mut exponents = [0; 7];
        exponents[base as usize] = 1;
        Self(exponents)
    }

    /// Like [`new`](Self::new), with trailing zeros left out.
    pub(crate) const fn leading(first: &[i16]) -> Self {
        let mut exponents = [0; 7];
        exponents.split_at_mut(first.len()).0.copy_from_slice(first);
        Self(exponents)
    }

    /// The exponents of L, M, T, I, Θ, N and J.
    pub const fn exponents(self) -> [i16; 7] {
        self.0
    }

    /// The exponent of one base dimension.
    pub const fn exponent(self, base: Base) -> i16 {
        self.0[base as usize]
    }

    /// Whether this is the dimension of a pure number.
    pub const fn is_dimensionless(self) -> bool {
        matches!(self.0, [0, 0, 0, 0, 0, 0, 0])
    }

    /// The dimension of a product.
    ///
    /// # Errors
    ///
    /// If an exponent overflows.
    pub fn multiply(self, other: Self) -> Result<Self> {
        RationalDimension::from(self).multiply(other.into())?.try_into()
    }

    /// The dimension of a quotient.
    ///
    /// # Errors
    ///
    /// If an exponent overflows.
    pub fn divide(self, other: Self) -> Result<Self> {
        RationalDimension::from(self).divide(other.into())?.try_into()
    }

    /// The dimension of a power.
    ///
    /// # Errors
    ///
    /// If an exponent overflows.
    pub fn pow(self, power: i16) -> Result<Self> {
        RationalDimension::from(self).pow(power.into())?.try_into()
    }

    /// The dimension of a root. For a root that leaves fractional exponents, use
    /// [`RationalDimension::pow`].
    ///
    /// # Errors
    ///
    /// If `degree` is zero or does not divide every exponent.
    pub fn root(self, degree: u16) -> Result<Self> {
        RationalDimension::from(self).pow(Exponent::new(1, degree.into())?)?.try_into()
    }

    /// The dimension in SI base units, such as `kg m s⁻²`.
    pub fn si_units(self) -> String {
        RationalDimension::from(self).si_units()
    }

    /// The name of the best-known quantity with this dimension, such as `force`.
    pub fn name(self) -> Option<&'static str> {
        quantity::name_of(self)
    }
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        RationalDimension::from(*self).fmt(f)
    }
}

impl fmt::Debug for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{self}]")
    }
}
