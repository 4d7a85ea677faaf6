//! Checks one chain with the meanings that its symbols have there.

use std::collections::BTreeMap;
use std::ops::Range;

use super::symbols::{Around, Glossary, Meaning, Source};
use crate::check::{self, Statement};
use crate::scope::{Binding, Scope, Symbol};
use crate::{Result, Verdict, syntax, text};

/// A chain of the document, with the result of checking it against the caller's declarations alone.
pub(super) struct Chain<'a> {
    pub(super) range: Range<usize>,
    pub(super) text: &'a str,
    pub(super) alone: Result<Statement>,
    /// The key of the symbol that is the chain's first side, like the `m` of `m = 2 kg`.
    pub(super) subject: Option<String>,
}

/// How far a finding can be trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Footing {
    Firm,
    /// The finding depends on a meaning that the text only hints at, or gives much later.
    Hinted,
    /// The finding depends on numbers whose units were left out.
    HalfSubstituted,
}

impl<'a> Chain<'a> {
    pub(super) fn new(declared: &Scope, text: &'a str, range: Range<usize>) -> Self {
        let text = &text[range.clone()];
        let alone = check::statement(declared, text, &[]);
        let subject =
            alone.as_ref().ok().and_then(|alone| syntax::name_key(alone.subject?.of(text)).ok());
        Self { range, text, alone, subject }
    }

    /// The meaning that this chain gives to its subject, according to `statement`.
    pub(super) fn meaning(&self, statement: &Statement) -> Option<Meaning> {
        let (dimension, has_unit) = statement.dimension?;
        let key = self.subject.clone()?;
        // Treat an English word as only a hint, because it may be the end of a longer name, as
        // `drop` is in "voltage drop".
        let is_word = key.len() > 2
            && key.bytes().all(|byte| byte.is_ascii_lowercase())
            && text::named_letter(&key).is_none();
        let is_firm = has_unit
            && !is_word
            && !statement.has_guess
            && statement.report.verdict() != Verdict::Inconsistent;
        Some(Meaning {
            key,
            dimension,
            value: statement.value.filter(|_| is_firm && statement.tally.differed == 0),
            source: if is_firm { Source::Assignment } else { Source::Hint },
            position: self.range.start,
        })
    }

    /// Whether the chain assigns a quantity to its subject, as `m = 2 kg` does. An assignment is
    /// never a mismatch, whatever the symbol meant before.
    pub(super) fn is_assignment(&self) -> bool {
        self.subject.is_some()
            && self.alone.as_ref().is_ok_and(|alone| matches!(alone.dimension, Some((_, true))))
    }

    /// Checks the chain again, with the meanings that the document gives to its symbols. Returns
    /// `None` if the document gives none. A meaning that comes after the chain but before `horizon`
    /// applies to the chain, as a "where" clause does.
    pub(super) fn in_context(
        &self,
        declared: &Scope,
        glossary: &Glossary,
        horizon: usize,
    ) -> Option<(Statement, Footing)> {
        const MOST_CHOICES: usize = 3;
        // Skip a line such as `x = 1 m`, to save time. No symbol could change its reading, and a
        // list of data is mostly such lines.
        let quantity = self.text.split_once('=').map_or("", |(_, quantity)| quantity.trim());
        let is_datum = quantity.split_once(' ').is_some_and(|(number, unit)| {
            number.parse::<f64>().is_ok() && unit.chars().count() == 1
        });
        if is_datum && self.is_assignment() {
            return None;
        }
        let mut symbols = glossary.around(self.text, self.range.start, self.range.end);
        symbols.retain(|key, _| {
            declared.find(key).is_none()
                && !(self.is_assignment() && self.subject.as_deref() == Some(key))
        });
        if symbols.is_empty() {
            return None;
        }
        let usual: BTreeMap<_, _> = symbols
            .iter()
            .filter_map(|(key, around)| Some((*key, around.usual(horizon)?)))
            .collect();
        let first = self.with(declared, glossary, &usual)?;
        if first.report.verdict() != Verdict::Inconsistent {
            return Some((first, Footing::Firm));
        }
        // A symbol whose meaning changes near this chain may have either meaning, so try the other
        // combinations.
        let others = symbols
            .iter()
            .filter(|(key, _)| first.uses.iter().any(|used| used == *key))
            .filter_map(|(key, around)| {
                [around.earlier, around.later]
                    .into_iter()
                    .flatten()
                    .find(|other| other.dimension != usual[key].dimension)
            });
        let others: Vec<_> = others.take(MOST_CHOICES).collect();
        for choice in 1..1_u32 << others.len() {
            let mut meanings = usual.clone();
            meanings.extend(
                others
                    .iter()
                    .enumerate()
                    .filter(|(bit, _)| choice >> bit & 1 == 1)
                    .map(|(_, other)| (&*other.key, *other)),
            );
            if let Some(other) = self
                .with(declared, glossary, &meanings)
                .filter(|other| other.report.verdict() != Verdict::Inconsistent)
            {
                return Some((other, Footing::Firm));
            }
        }
        let is_hinted = |key: &String| {
            usual.get(&**key).is_some_and(|meaning| {
                meaning.source == Source::Hint || meaning.position >= horizon
            })
        };
        let footing = match first.uses.iter().any(is_hinted) {
            _ if first.is_half_substituted => Footing::HalfSubstituted,
            true => Footing::Hinted,
            false => Footing::Firm,
        };
        Some((first, footing))
    }

    fn with(
        &self,
        declared: &Scope,
        glossary: &Glossary,
        meanings: &BTreeMap<&str, &Meaning>,
    ) -> Option<Statement> {
        let learnt = meanings.values().map(|meaning| {
            Symbol::new(meaning.key.clone(), None, Binding::Known(meaning.dimension))
        });
        let given: Vec<_> = meanings
            .values()
            .filter(|meaning| meaning.position < self.range.start)
            .filter_map(|meaning| Some((meaning.key.clone(), glossary.only_value(meaning)?)))
            .collect();
        check::statement(&declared.with(learnt).ok()?, self.text, &given).ok()
    }
}

impl<'m> Around<'m> {
    /// The meaning to try first. A description that follows a formula applies to that formula.
    /// Otherwise a symbol keeps its last meaning.
    fn usual(self, horizon: usize) -> Option<&'m Meaning> {
        let follows = self.later.filter(|later| later.position < horizon);
        let is_stronger = |later: &&Meaning| match later.source {
            Source::Description => self.earlier.is_none_or(|earlier| {
                earlier.dimension != later.dimension || earlier.source == Source::Hint
            }),
            Source::Assignment => self.earlier.is_none_or(|earlier| earlier.source == Source::Hint),
            Source::Hint => false,
        };
        follows.filter(is_stronger).or(self.earlier).or(self.later)
    }
}
