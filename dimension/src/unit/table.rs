//! Looking up the built-in units.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use super::definitions::{BINARY_PREFIXES, DEFINITIONS, PREFIXES};
use super::scale::Scale;
use super::size::Size;
use crate::dimension::quantity;
use crate::{Base, Dimension, Exponent};

#[derive(Default)]
struct Table {
    /// Each symbol's size, and whether it takes prefixes.
    symbols: HashMap<&'static str, (Size, bool)>,
    names: HashMap<&'static str, Size>,
    /// The separate words of each symbol or name that has several, such as `light_year`.
    phrase_words: HashSet<&'static str>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    for (definition, metric, symbols, names) in DEFINITIONS {
        let mut size = table.evaluate(definition).expect("a definition uses only earlier units");
        match names.split(' ').next() {
            Some("celsius") => size.zero = 27315,
            Some("fahrenheit") => size.zero = 45967,
            Some("revolution") => size.rotation.turns = true,
            Some("hertz") => size.rotation.hertz = true,
            Some("radian") => size.rotation.radians = true,
            _ => {}
        }
        table.symbols.extend(metric.split_whitespace().map(|symbol| (symbol, (size, true))));
        table.symbols.extend(symbols.split_whitespace().map(|symbol| (symbol, (size, false))));
        table.names.extend(names.split_whitespace().map(|name| (name, size)));
    }
    let phrases = table.symbols.keys().chain(table.names.keys()).filter(|key| key.contains('_'));
    table.phrase_words = phrases.flat_map(|key| key.split('_')).filter(|w| w.len() > 1).collect();
    table
});

static QUANTITIES: LazyLock<HashMap<String, Dimension>> = LazyLock::new(|| {
    quantity::all().map(|(name, dimension)| (name.replace(' ', "_"), dimension)).collect()
});

impl Table {
    fn evaluate(&self, definition: &str) -> Option<Size> {
        definition.split(' ').try_fold(Size::ONE, |all, factor| {
            let (factor, sign) = factor.strip_prefix('/').map_or((factor, 1), |rest| (rest, -1));
            let (word, power) = factor.split_once('^').unwrap_or((factor, "1"));
            let size = match word.as_bytes() {
                b"pi" => Size::ONE.scaled(Scale::PI),
                b"log" => Size::ONE.scaled(Scale::Nonlinear),
                [b'~', ..] => Size::ONE.scaled(Scale::rounded(word[1..].parse().ok()?)),
                [b'0'..=b'9', ..] => Size::ONE.scaled(Scale::decimal(word)?),
                _ => self.symbol(word).or_else(|| self.names.get(word).copied())?,
            };
            all.times(size.pow(Exponent::whole(sign * power.parse::<i32>().ok()?)).ok()?).ok()
        })
    }

    /// Looks up a symbol. Whole symbols are tried before prefixed ones, so `min` is a minute and
    /// `Pa` a pascal.
    fn symbol(&self, word: &str) -> Option<Size> {
        if let Some(base) = base_symbol(word) {
            return Some(Size::coherent(Dimension::base(base).into()));
        }
        if let Some((size, _)) = self.symbols.get(word) {
            return Some(*size);
        }
        let metric = PREFIXES.iter().find_map(|(prefix, _, tens)| {
            let (size, takes_prefixes) = self.symbols.get(word.strip_prefix(prefix)?)?;
            takes_prefixes.then(|| size.scaled(Scale::ten_to(*tens)))
        });
        metric.or_else(|| {
            let index = BINARY_PREFIXES.iter().position(|(prefix, _)| word.starts_with(prefix))?;
            let unit = match &word[2..] {
                "b" | "bit" => "bit",
                "B" | "By" => "B",
                _ => return None,
            };
            Some(self.symbols.get(unit)?.0.scaled(binary_scale(index)))
        })
    }
}

fn binary_scale(index: usize) -> Scale {
    Scale::decimal("1024")
        .map_or(Scale::Nonlinear, |kibi| kibi.pow(Exponent::whole(index as i32 + 1)))
}

/// Looks up an SI base unit without hashing, because most declarations use only those.
pub(super) fn base_symbol(word: &str) -> Option<Base> {
    Some(match word {
        "m" => Base::Length,
        "kg" => Base::Mass,
        "s" => Base::Time,
        "A" => Base::Current,
        "K" => Base::Temperature,
        "mol" => Base::Amount,
        "cd" => Base::LuminousIntensity,
        _ => return None,
    })
}

pub(super) fn symbol(word: &str) -> Option<Size> {
    TABLE.symbol(word)
}

/// A unit's name, in any case, with or without a prefix, singular or plural.
pub(super) fn name(word: &str) -> Option<Size> {
    let word = word.to_lowercase();
    let named = |word: &str| singular(word, |word| TABLE.names.get(word).copied());
    named(&word).or_else(|| {
        let (scale, rest) = after_prefix_name(&word)?;
        let rest = rest.trim_start_matches('_');
        // The name of a prefix may also stand before a symbol, as in `megapsi`.
        let size =
            named(rest).or_else(|| Some(TABLE.symbols.get(rest).filter(|_| rest.len() > 2)?.0))?;
        Some(size.scaled(scale))
    })
}

/// The factor of the prefix whose name starts `word`, and the rest of the word.
pub(super) fn after_prefix_name(word: &str) -> Option<(Scale, &str)> {
    let metric = PREFIXES
        .iter()
        .find_map(|(_, name, tens)| Some((Scale::ten_to(*tens), word.strip_prefix(name)?)));
    metric.or_else(|| {
        let index = BINARY_PREFIXES.iter().position(|(_, name)| word.starts_with(name))?;
        Some((binary_scale(index), &word[4..]))
    })
}

/// The name and the factor of the prefix that has this symbol or name.
pub(super) fn prefix(word: &str) -> Option<(&'static str, Scale)> {
    let found = PREFIXES.iter().find(|(symbol, name, _)| *symbol == word || *name == word);
    found.map(|(_, name, tens)| (*name, Scale::ten_to(*tens)))
}

pub(super) fn quantity(word: &str) -> Option<Dimension> {
    QUANTITIES.get(&word.to_lowercase()).copied()
}

/// Whether `word` is part of a unit's name that has several words, as `light` is part of
/// `light year`.
pub(super) fn is_phrase_word(word: &str) -> bool {
    singular(word, |word| TABLE.phrase_words.get(word).copied()).is_some()
}

/// Looks `word` up as it is, then as a plural.
pub(super) fn singular<T>(word: &str, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    let stem = |ending| word.strip_suffix(ending).filter(|stem| stem.len() > 2);
    find(word)
        .or_else(|| find(stem("s")?))
        .or_else(|| find(stem("es")?))
        .or_else(|| find(&format!("{}y", stem("ies")?)))
        .or_else(|| word.contains("s_").then(|| find(&word.replacen("s_", "_", 1)))?)
}

/// Spellings to suggest in place of an unknown one.
pub(super) fn spellings() -> impl Iterator<Item = &'static str> {
    let lists = DEFINITIONS.iter().flat_map(|(_, metric, symbols, names)| [metric, symbols, names]);
    (lists.flat_map(|list| list.split_whitespace()))
        .chain(["kilogram", "kilometer", "centimeter", "millimeter"])
        .chain(quantity::all().map(|(name, _)| name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_is_defined_twice() {
        let count = |list: &str| list.split_whitespace().count();
        let symbols: usize = DEFINITIONS.iter().map(|row| count(row.1) + count(row.2)).sum();
        let names: usize = DEFINITIONS.iter().map(|row| count(row.3)).sum();
        assert_eq!((TABLE.symbols.len(), TABLE.names.len()), (symbols, names));
    }
}
