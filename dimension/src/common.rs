//! The conventional meanings that [`Symbols::Common`] opts into.

use serde::{Deserialize, Serialize};

use crate::Dimension;

/// What an undeclared name means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Symbols {
    /// An undeclared name is an error.
    #[default]
    Declared,
    /// An undeclared name gets its conventional meaning, if it has only one. That covers `F`, `m`,
    /// `a`, `c`, `ħ`, `k_B` and others, but not `T`, `k` or `L`.
    /// [`Report::assumed`](crate::Report::assumed) lists the meanings that were used.
    Common,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Convention {
    pub(crate) meaning: &'static str,
    pub(crate) dimension: Dimension,
}

const fn of(exponents: &[i16]) -> Dimension {
    Dimension::leading(exponents)
}

/// Each row has a symbol's key, whether its subscripted forms mean the same, its meaning and its
/// dimension.
const CONVENTIONS: &[(&str, bool, &str, Dimension)] = &[
    ("F", true, "force", Dimension::FORCE),
    ("m", true, "mass", Dimension::MASS),
    ("M", true, "mass", Dimension::MASS),
    ("a", true, "acceleration", Dimension::ACCELERATION),
    ("v", true, "velocity", Dimension::VELOCITY),
    ("t", true, "time", Dimension::TIME),
    ("x", true, "position", Dimension::LENGTH),
    ("y", true, "position", Dimension::LENGTH),
    ("z", true, "position", Dimension::LENGTH),
    ("r", true, "distance", Dimension::LENGTH),
    ("E", true, "energy", Dimension::ENERGY),
    ("KE", true, "kinetic energy", Dimension::ENERGY),
    ("PE", true, "potential energy", Dimension::ENERGY),
    ("q", true, "electric charge", Dimension::CHARGE),
    ("B", true, "magnetic flux density", Dimension::MAGNETIC_FLUX_DENSITY),
    ("f", false, "frequency", Dimension::FREQUENCY),
    ("omega", true, "angular frequency", Dimension::FREQUENCY),
    ("lambda", true, "wavelength", Dimension::LENGTH),
    ("rho", true, "density", Dimension::DENSITY),
    ("theta", true, "angle", Dimension::DIMENSIONLESS),
    ("c", false, "speed of light", Dimension::VELOCITY),
    ("g", false, "acceleration of free fall", Dimension::ACCELERATION),
    ("e", false, "elementary charge", Dimension::CHARGE),
    ("G", false, "gravitational constant", of(&[3, -1, -2])),
    ("hbar", false, "reduced Planck constant", Dimension::ACTION),
    ("k_B", false, "Boltzmann constant", Dimension::ENTROPY),
    ("k_e", false, "Coulomb constant", of(&[3, 1, -4, -2])),
    ("N_A", false, "Avogadro constant", of(&[0, 0, 0, 0, 0, -1])),
    ("epsilon_0", false, "vacuum permittivity", of(&[-3, -1, 4, 2])),
    ("mu_0", false, "vacuum permeability", of(&[1, 1, -2, -2])),
    ("mu_B", false, "Bohr magneton", of(&[2, 0, 0, 1])),
];

/// The symbols that are never assumed, each with the meanings that it could have.
const SEVERAL_MEANINGS: &[(&str, &str)] = &[
    ("T", "temperature, period or tension"),
    ("k", "a spring constant, a wavenumber or Boltzmann's constant"),
    ("L", "length, angular momentum or inductance"),
    ("h", "height or Planck's constant"),
    ("p", "momentum or pressure"),
    ("P", "power or pressure"),
    ("V", "volume or voltage"),
    ("R", "radius, resistance or the gas constant"),
    ("I", "current, intensity or moment of inertia"),
    ("Q", "heat, charge or flow rate"),
    ("W", "work or weight"),
    ("A", "area or amplitude"),
    ("C", "capacitance or heat capacity"),
    ("S", "entropy, area or action"),
    ("U", "energy or voltage"),
    ("n", "a count, an amount or a number density"),
    ("mu", "viscosity, permeability or a coefficient of friction"),
    ("nu", "frequency or kinematic viscosity"),
    ("sigma", "stress, conductivity or the Stefan–Boltzmann constant"),
    ("tau", "torque, stress or a time constant"),
    ("a_0", "an acceleration or the Bohr radius"),
    ("E_0", "an energy or an electric field"),
    ("E_x", "an energy or an electric field"),
    ("E_y", "an energy or an electric field"),
    ("E_z", "an energy or an electric field"),
    ("E_a", "an energy or an energy per mole"),
];

pub(crate) fn find(key: &str) -> Option<Convention> {
    if several_meanings(key).is_some() {
        return None;
    }
    let stem = key.find(|c: char| c == '_' || c.is_ascii_digit()).map(|end| &key[..end]);
    let loose = crate::text::loose(key);
    let matches = |name: &str, family: bool| {
        name == key
            || (family
                && stem == Some(name)
                && several_meanings(&key.replacen(name, &format!("{name}_"), 1)).is_none())
            || (name != "k_e"
                && name.bytes().filter(|byte| *byte != b'_').eq(loose.bytes())
                && name.contains('_'))
    };
    let &(_, _, meaning, dimension) = CONVENTIONS.iter().find(|row| matches(row.0, row.1))?;
    Some(Convention { meaning, dimension })
}

pub(crate) fn several_meanings(key: &str) -> Option<&'static str> {
    SEVERAL_MEANINGS.iter().find(|(name, _)| *name == key).map(|(_, meanings)| *meanings)
}
