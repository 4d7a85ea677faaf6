//! The declared names, and how to find one from any of its spellings.
//!
//! Each name has a *key*, which is its spelling in ASCII words: `ε₀` and `\epsilon_0` both have the
//! key `epsilon_0`.

use std::cmp::Ordering;
use std::sync::OnceLock;

use crate::message::quote;
use crate::text::{self, loose};
use crate::{Error, RationalDimension, Result, Symbols, Units};

/// An index into [`Scope::symbols`]. An index past the end refers to a name that one check assumed.
pub(crate) type SymbolId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    Known(RationalDimension),
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    /// The name as the user wrote it.
    pub(crate) name: String,
    /// The name in ASCII words, if it was not written that way: `epsilon_0` for `ε₀`.
    key: Option<String>,
    /// The first eight bytes of the key as a number, which makes most comparisons fast.
    prefix: u64,
    pub(crate) binding: Binding,
    /// Warnings about ambiguities in the declared unit.
    pub(crate) warnings: Vec<String>,
    /// If the declared unit has a pound that was read as a mass, this is the dimension that the
    /// pound-force would give.
    pub(crate) as_force: Option<Box<RationalDimension>>,
}

impl Symbol {
    #[inline]
    pub(crate) fn new(name: String, key: Option<String>, binding: Binding) -> Self {
        let prefix = prefix(key.as_deref().unwrap_or(&name));
        Self { name, key, prefix, binding, warnings: Vec::new(), as_force: None }
    }

    #[inline]
    fn compare(&self, prefix: u64, key: &str) -> Ordering {
        let is_whole = key.len() < size_of::<u64>();
        self.prefix.cmp(&prefix).then_with(|| {
            if is_whole { self.key().len().cmp(&key.len()) } else { self.key().cmp(key) }
        })
    }

    #[inline]
    pub(crate) fn key(&self) -> &str {
        self.key.as_deref().unwrap_or(&self.name)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    /// Sorted by key.
    symbols: Vec<Symbol>,
    /// The [`loose`] keys, sorted. They are computed the first time that a name is not found as it
    /// is written.
    loose: OnceLock<Vec<(String, SymbolId)>>,
    longest_key: usize,
    pub(crate) units: Units,
    pub(crate) conventions: Symbols,
}

impl Scope {
    pub(crate) fn new(
        mut symbols: Vec<Symbol>,
        units: Units,
        conventions: Symbols,
    ) -> Result<Self> {
        symbols.sort_by(|a, b| a.compare(b.prefix, b.key()));
        let is_same = |a: &Symbol, b: &Symbol| a.prefix == b.prefix && a.key() == b.key();
        let clash =
            |pair: &&[Symbol]| is_same(&pair[0], &pair[1]) && pair[0].binding != pair[1].binding;
        if let Some([first, second]) = symbols.windows(2).find(clash) {
            let cause = if first.binding == Binding::Unknown || second.binding == Binding::Unknown {
                "it is both declared and listed as unknown".into()
            } else {
                format!("it is already declared, as {}, with another dimension", quote(&first.name))
            };
            return Err(
                Error::invalid(cause).during(format!("cannot declare {}", quote(&second.name)))
            );
        }
        symbols.dedup_by(|a, b| is_same(a, b));
        let longest_key = symbols.iter().map(|symbol| symbol.key().len()).max().unwrap_or(0);
        Ok(Self { symbols, loose: OnceLock::new(), longest_key, units, conventions })
    }

    /// This scope with `more` symbols.
    pub(crate) fn with(&self, more: impl Iterator<Item = Symbol>) -> Result<Self> {
        Self::new(
            self.symbols.iter().cloned().chain(more).collect(),
            self.units.clone(),
            self.conventions,
        )
    }

    pub(crate) fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.symbols.iter().map(Symbol::key)
    }

    pub(crate) fn longest_key(&self) -> usize {
        self.longest_key
    }

    #[inline]
    pub(crate) fn find(&self, key: &str) -> Option<SymbolId> {
        let prefix = prefix(key);
        let found = self.symbols.binary_search_by(|symbol| symbol.compare(prefix, key));
        found.ok().map(|index| index as SymbolId)
    }

    /// Finds a name that is spelled slightly differently, such as `m_1` for `m1` or `eps0` for
    /// `epsilon_0`. Several names may match only if they all have the same known dimension.
    pub(crate) fn find_loosely(&self, key: &str) -> Option<SymbolId> {
        let table = self.loose.get_or_init(|| {
            let mut table: Vec<_> = self.keys().map(loose).zip(0..).collect();
            table.sort();
            table
        });
        let key = loose(key);
        let from = table.partition_point(|(other, _)| *other < key);
        let mut matches = table[from..].iter().take_while(|(other, _)| *other == key).map(|m| m.1);
        let first = matches.next()?;
        let binding = |id: SymbolId| self.symbols[id as usize].binding;
        let agrees = |id| binding(id) == binding(first) && binding(id) != Binding::Unknown;
        matches.all(agrees).then_some(first)
    }

    /// The declared name that `key` is most likely a misspelling of.
    pub(crate) fn nearest(&self, key: &str) -> Option<&str> {
        let stem = |key: &str| {
            key.split(|c: char| c == '_' || c.is_ascii_digit()).next().map(str::to_owned)
        };
        let same_stem = || self.keys().find(|other| stem(other) == stem(key));
        let extends = || self.keys().find(|other| key.len() > 2 && other.starts_with(key));
        let near = text::closest(key, self.keys()).or_else(same_stem).or_else(extends)?;
        Some(&self.symbols[self.find(near)? as usize].name)
    }
}

/// Packs the first eight bytes of a key into a number. The numbers sort in the same order as the
/// keys.
fn prefix(key: &str) -> u64 {
    let start = &key.as_bytes()[..key.len().min(8)];
    let packed = start.iter().fold(0, |packed, byte| packed << 8 | u64::from(*byte));
    packed.unbounded_shl(8 * (8 - start.len() as u32))
}
