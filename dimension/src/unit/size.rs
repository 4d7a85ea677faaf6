//! A dimension together with a scale.

use super::scale::Scale;
use crate::{Exponent, RationalDimension, Result};

/// The full meaning of a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub(crate) dimension: RationalDimension,
    pub(crate) scale: Scale,
    /// How far the zero of a temperature scale lies above absolute zero, in hundredths of its
    /// degree. It is 0 when the degree is part of a larger unit, because the degree is then a
    /// difference.
    pub(crate) zero: u16,
    pub(crate) rotation: Rotation,
}

/// Which ways of counting rotation a unit contains. They all have the same dimension, and people
/// convert between them without writing the factor 2π.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rotation {
    pub(crate) turns: bool,
    pub(crate) hertz: bool,
    pub(crate) radians: bool,
}

impl Rotation {
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            turns: self.turns || other.turns,
            hertz: self.hertz || other.hertz,
            radians: self.radians || other.radians,
        }
    }
}

impl Size {
    pub(super) const ONE: Self = Self::coherent(RationalDimension::DIMENSIONLESS);

    /// The product of SI base units that has this dimension.
    pub(super) const fn coherent(dimension: RationalDimension) -> Self {
        let rotation = Rotation { turns: false, hertz: false, radians: false };
        Self { dimension, scale: Scale::ONE, zero: 0, rotation }
    }

    pub(super) fn scaled(self, scale: Scale) -> Self {
        Self { scale: self.scale.times(scale), zero: 0, ..self }
    }

    pub(super) fn times(self, other: Self) -> Result<Self> {
        if self == Self::ONE {
            return Ok(other);
        }
        Ok(Self {
            dimension: self.dimension.multiply(other.dimension)?,
            scale: self.scale.times(other.scale),
            zero: 0,
            rotation: self.rotation.and(other.rotation),
        })
    }

    pub(super) fn pow(self, power: Exponent) -> Result<Self> {
        if power == Exponent::ONE {
            return Ok(self);
        }
        let dimension = self.dimension.pow(power)?.within_limit()?;
        Ok(Self { dimension, scale: self.scale.pow(power), zero: 0, ..self })
    }
}
