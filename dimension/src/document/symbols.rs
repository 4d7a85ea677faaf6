//! What the symbols of a document mean at each point in it.

use std::collections::{BTreeMap, HashMap};

use crate::RationalDimension;
use crate::check::Estimate;
use crate::syntax::flatten;

/// One meaning that a text gives to a symbol.
#[derive(Clone)]
pub(super) struct Meaning {
    pub(super) key: String,
    pub(super) dimension: RationalDimension,
    pub(super) value: Option<Estimate>,
    pub(super) source: Source,
    /// Where in the text it is given.
    pub(super) position: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// `m = 2 kg`.
    Assignment,
    /// "where v is the speed in m/s".
    Description,
    /// "where v is the speed", or a formula for the symbol. A hint can confirm a formula but cannot
    /// refute one, because the hint itself may be wrong: "the heat" may be per mole, and a formula
    /// may have a mistake.
    Hint,
}

/// The meanings that a symbol has just before some point and just after it.
#[derive(Clone, Copy, Default)]
pub(super) struct Around<'m> {
    pub(super) earlier: Option<&'m Meaning>,
    pub(super) later: Option<&'m Meaning>,
}

/// Every meaning in the document. Meanings are grouped by *stem*, which is the letters that a
/// symbol begins with, and then sorted by position.
#[derive(Default)]
pub(super) struct Glossary {
    by_stem: HashMap<String, BTreeMap<usize, Meaning>>,
}

/// The longest stem that is looked for.
const LONGEST_STEM: usize = 16;

/// How many meanings of one stem are examined on each side of a position. This bound keeps the time
/// for one chain from growing with the document.
const REACH: usize = 24;

fn stem(key: &str) -> &str {
    key.split(|c: char| !c.is_alphabetic()).next().unwrap_or(key)
}

/// `chain` without the commonest commands, whose letters would be taken for symbols.
fn without_operators(chain: &str) -> String {
    let commands = ["\\times", "\\frac", "\\cdot", "\\approx", "\\sqrt"];
    commands.iter().fold(chain.to_owned(), |text, command| text.replace(command, "*"))
}

impl Glossary {
    pub(super) fn add(&mut self, meaning: Meaning) {
        self.by_stem
            .entry(stem(&meaning.key).to_owned())
            .or_default()
            .insert(meaning.position, meaning);
    }

    /// Finds the nearest meanings before and after `chain`, for every symbol that its text could
    /// contain. Meanings that the chain itself gives, between `start` and `end`, are left out.
    pub(super) fn around(
        &self,
        chain: &str,
        start: usize,
        end: usize,
    ) -> BTreeMap<&str, Around<'_>> {
        let letters =
            if chain.contains('\\') { flatten(&without_operators(chain)) } else { flatten(chain) };
        let mut stems = Vec::new();
        for run in letters.split(|c: char| !c.is_alphabetic()) {
            for (from, _) in run.char_indices() {
                let ends = run[from..]
                    .char_indices()
                    .take(LONGEST_STEM)
                    .map(|(at, c)| from + at + c.len_utf8());
                stems.extend(ends.filter_map(|to| self.by_stem.get_key_value(&run[from..to])));
            }
        }
        stems.sort_unstable_by_key(|(stem, _)| *stem);
        stems.dedup_by_key(|(stem, _)| *stem);
        let mut found: BTreeMap<_, Around<'_>> = BTreeMap::new();
        for (_, meanings) in stems {
            for (_, meaning) in meanings.range(..start).rev().take(REACH) {
                nearest(&mut found.entry(&*meaning.key).or_default().earlier, meaning);
            }
            for (_, meaning) in meanings.range(end..).take(REACH) {
                nearest(&mut found.entry(&*meaning.key).or_default().later, meaning);
            }
        }
        found
    }

    /// The value of `meaning`, unless the text gives its symbol another value somewhere near.
    pub(super) fn only_value(&self, meaning: &Meaning) -> Option<Estimate> {
        let (value, meanings) = (meaning.value?, self.by_stem.get(stem(&meaning.key))?);
        let near = meanings
            .range(..meaning.position)
            .rev()
            .take(REACH)
            .chain(meanings.range(meaning.position..).take(REACH));
        let mut others = near
            .filter(|(_, other)| other.key == meaning.key && other.dimension == meaning.dimension)
            .filter_map(|(_, other)| other.value);
        others
            .all(|other| (other.value - value.value).abs() <= value.value.abs() / 100.0)
            .then_some(value)
    }
}

/// Keeps the nearest meaning, which the caller offers first. A hint or a description is replaced by
/// a farther assignment or description that has the same dimension.
fn nearest<'m>(kept: &mut Option<&'m Meaning>, meaning: &'m Meaning) {
    let bears_out = |near: &Meaning| {
        near.source != Source::Assignment
            && meaning.source != Source::Hint
            && near.dimension == meaning.dimension
    };
    if kept.is_none_or(bears_out) {
        *kept = Some(meaning);
    }
}
