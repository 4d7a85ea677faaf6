//! What one word of a unit string means.

use super::size::Size;
use super::{Units, table};
use crate::{Base, Dimension};

/// Symbols that people type in the wrong case.
const MISCASED: &str = "kg km cm mm Hz kHz MHz GHz THz Pa hPa kPa MPa GPa kW kWh MWh Wh kJ kN kV \
    kA kVA eV keV MeV GeV TeV mAh kcal kmol mol mmHg atm Wb mL dB lb lbs lbf ft hr kΩ kohm degC degF";

/// Units that are run together without a space, as in `Nm` and `kgK`. Longer ones come first.
const JOINABLE: &str = "mol rad ohm Ohm min atm kg Pa Hz Wb eV sr cm mm km kN kJ kW lb ft °C °F \
    N J W V A C K T F H S Ω L m s h g";

/// Prefixed units that can begin a run of units, as in `mPas` and `MNm`.
const JOINABLE_FIRST: &str = "mPa MPa MN mN μΩ mΩ kΩ MJ";

/// The meaning of a word. Its last unit is kept separate, because an exponent after `Nm` applies
/// only to the `m`.
#[derive(Clone, Copy)]
pub(super) struct Word {
    pub(super) leading: Size,
    pub(super) last: Size,
}

impl From<Size> for Word {
    fn from(last: Size) -> Self {
        Self { leading: Size::ONE, last }
    }
}

impl Word {
    /// The product of these units, with the last kept apart.
    pub(super) fn of(parts: impl IntoIterator<Item = Option<Size>>) -> Option<Self> {
        parts.into_iter().try_fold(Self::from(Size::ONE), |all, part| {
            let leading = if all.last == Size::ONE {
                all.leading
            } else {
                all.leading.times(all.last).ok()?
            };
            Some(Self { leading, last: part? })
        })
    }
}

/// A word that is one unit exactly as it is written.
pub(super) fn whole(units: &Units, word: &str) -> Option<Size> {
    let built_in = || table::symbol(word).or_else(|| table::name(word));
    units.own(word).or_else(built_in).or_else(|| units.own_inflected(word))
}

/// The symbol that `word` is in its proper case.
pub(super) fn recased(word: &str) -> Option<&'static str> {
    MISCASED.split(' ').find(|symbol| symbol.eq_ignore_ascii_case(word))
}

/// Cuts `word` into different units that were run together.
pub(super) fn joined(word: &str) -> Option<Vec<&'static str>> {
    const MOST_PARTS: usize = 3;
    let mut parts = Vec::new();
    let mut rest = word;
    while !rest.is_empty() {
        let prefixed = JOINABLE_FIRST.split(' ').filter(|_| parts.is_empty());
        let part = prefixed.chain(JOINABLE.split(' ')).find(|part| rest.starts_with(part))?;
        if parts.len() == MOST_PARTS || parts.contains(&part) {
            return None;
        }
        parts.push(part);
        rest = &rest[part.len()..];
    }
    Some(parts)
}

/// Reads `word` as dimension symbols run together, as in `MLT`.
pub(super) fn dimension_symbols(word: &str) -> Option<Word> {
    if word == "mol" || word == "cd" {
        return table::symbol(word).map(Word::from);
    }
    Word::of(word.replace("Theta", "Θ").replace("theta", "Θ").chars().map(|symbol| {
        let base = match symbol {
            'L' => Base::Length,
            'M' => Base::Mass,
            'T' => Base::Time,
            'I' | 'A' => Base::Current,
            'Θ' | 'θ' | 'K' => Base::Temperature,
            'N' => Base::Amount,
            'J' => Base::LuminousIntensity,
            _ => return None,
        };
        Some(Size::coherent(Dimension::base(base).into()))
    }))
}
