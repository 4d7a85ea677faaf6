//! BM25F ranking over an entry's name, description and parameter text.

use std::collections::BTreeSet;
use std::sync::Arc;

use ahash::AHashMap;
use serde_json::Value;

use super::terms::{is_stop_word, stem, words};
use super::typos::Vocabulary;
use crate::index::Record;
use crate::parallel::map_chunks;
use crate::spec::Spec;

/// BM25's usual parameters. `K1` sets how soon repeats of a term stop counting, and `B` how much a
/// field's length counts.
const K1: f32 = 1.2;
const B: f32 = 0.75;

const NAME: usize = 0;
const DESCRIPTION: usize = 1;
const PARAMETERS: usize = 2;
const FIELD_WEIGHTS: [f32; 3] = [2.0, 1.0, 0.5];

/// A query word that no entry has is matched as a prefix, such as `temp` for `temperature`, if its
/// stem is at least this long.
const MIN_PREFIX_BYTES: usize = 4;
const PREFIX_WEIGHT: f32 = 0.5;
/// Typos are corrected only in queries of at most this many words. In a whole sentence, an unknown
/// word is more often a name or a place, and the other words are enough.
const MAX_CORRECTED_QUERY_WORDS: usize = 6;
const TYPO_WEIGHT: f32 = 0.8;

/// For each term in order, the entries that have it and what it adds to their score.
pub(super) struct Keywords {
    terms: Vec<(Box<str>, Postings)>,
    vocabulary: Vocabulary,
    entries: usize,
}

type Postings = Vec<(u32, f32)>;

impl Keywords {
    /// An entry whose spec cannot be read is still found by its name and description.
    pub(super) fn build(
        records: &[Arc<Record>],
        spec: impl Fn(&Record) -> Option<Spec> + Sync,
    ) -> Self {
        let tallies = map_chunks(records, |chunk| {
            let mut tally = Tally::default();
            chunk.iter().for_each(|record| tally.add_entry(record, spec(record).as_ref()));
            tally
        });
        let lengths: Vec<_> =
            tallies.iter().flat_map(|tally| tally.lengths.iter().copied()).collect();
        let entries = records.len() as f32;
        let means = [NAME, DESCRIPTION, PARAMETERS].map(|field| {
            let sum: u64 = lengths.iter().map(|length| u64::from(length[field])).sum();
            (sum as f32 / entries).max(1.0)
        });

        let mut merged = AHashMap::<Box<str>, Postings>::new();
        let mut first = 0;
        let mut known_words = Vec::new();
        for mut tally in tallies {
            known_words.extend(tally.words.into_keys());
            for (term, number) in tally.terms {
                let counted = std::mem::take(&mut tally.counts[number]);
                merged.entry(term).or_default().extend(counted.into_iter().map(
                    |(entry, counts)| {
                        let length = lengths[(first + entry) as usize];
                        let weighted = |field: usize| {
                            let relative = length[field] as f32 / means[field];
                            FIELD_WEIGHTS[field] * f32::from(counts[field])
                                / (1.0 - B + B * relative)
                        };
                        let frequency =
                            weighted(NAME) + weighted(DESCRIPTION) + weighted(PARAMETERS);
                        (first + entry, frequency / (K1 + frequency))
                    },
                ));
            }
            first += tally.lengths.len() as u32;
        }

        let mut terms: Vec<_> =
            merged.into_iter().filter(|(_, postings)| !postings.is_empty()).collect();
        terms.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (_, postings) in &mut terms {
            let holders = postings.len() as f32;
            let rarity = ((entries - holders + 0.5) / (holders + 0.5)).ln_1p();
            postings.iter_mut().for_each(|posting| posting.1 *= rarity);
            postings.shrink_to_fit();
        }
        Self { terms, vocabulary: Vocabulary::new(known_words), entries: records.len() }
    }

    /// Each entry's score, which is 0 if it shares no term with `query`.
    pub(super) fn scores(&self, query: &str) -> Vec<f32> {
        let mut wanted = Vec::new();
        words(query, |word| wanted.push(word.to_owned()));
        // A query of nothing but stop words may be a name, such as `is_on`.
        if !wanted.iter().all(|word| is_stop_word(word)) {
            wanted.retain(|word| !is_stop_word(word));
        }
        let mut wanted: Vec<_> = wanted.iter().map(|word| (stem(word), word)).collect();
        // The terms are sorted, so that the rounding of the sums does not depend on the order of
        // the words.
        wanted.sort_unstable();
        wanted.dedup_by(|a, b| a.0 == b.0);

        let mut scores = vec![0.0; self.entries];
        for (term, word) in &wanted {
            let (mut matches, mut weight) = self.matches(term);
            if matches.is_empty() && wanted.len() <= MAX_CORRECTED_QUERY_WORDS {
                (matches, weight) = (self.corrections(word), TYPO_WEIGHT);
            }
            for &(entry, score) in matches.iter().copied().flatten() {
                scores[entry as usize] += score * weight / matches.len() as f32;
            }
        }
        scores
    }

    /// The postings of `term`, or else those of the terms that start with it, and the weight to
    /// give them.
    fn matches(&self, term: &str) -> (Vec<&Postings>, f32) {
        let from = &self.terms[self.terms.partition_point(|(known, _)| **known < *term)..];
        let (count, weight) = match from.first() {
            Some((known, _)) if **known == *term => (1, 1.0),
            _ if term.len() < MIN_PREFIX_BYTES => (0, 0.0),
            _ => (from.partition_point(|(known, _)| known.starts_with(term)), PREFIX_WEIGHT),
        };
        (from[..count].iter().map(|(_, postings)| postings).collect(), weight)
    }

    /// The postings of the words that `word` may be a misspelling of.
    fn corrections(&self, word: &str) -> Vec<&Postings> {
        let position = |word: &str| {
            let term = stem(word);
            self.terms.binary_search_by(|(known, _)| (**known).cmp(&term)).ok()
        };
        let positions: BTreeSet<_> =
            self.vocabulary.nearest(word).into_iter().filter_map(position).collect();
        positions.into_iter().map(|position| &self.terms[position].1).collect()
    }
}

/// Term counts for a run of entries.
#[derive(Default)]
struct Tally {
    /// Each word's term number and whether it is a stop word. They are cached because stemming is
    /// slow.
    words: AHashMap<Box<str>, (usize, bool)>,
    terms: AHashMap<Box<str>, usize>,
    /// By term number: the entries that have the term, and how often in each field.
    counts: Vec<Vec<(u32, [u16; 3])>>,
    /// By entry: the number of terms in each field.
    lengths: Vec<[u32; 3]>,
}

impl Tally {
    fn add_entry(&mut self, record: &Record, spec: Option<&Spec>) {
        self.lengths.push([0; 3]);
        self.add_text(NAME, &record.header.name);
        self.add_text(DESCRIPTION, &record.header.description);
        if let Some(schema) = spec.and_then(Spec::input_schema) {
            self.add_schema(schema);
        }
    }

    /// Adds what a schema says to people: property names, titles, descriptions and choices.
    fn add_schema(&mut self, schema: &Value) {
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("title" | "description" | "const", Value::String(text)) => {
                    self.add_text(PARAMETERS, text)
                }
                ("enum", Value::Array(choices)) => {
                    choices
                        .iter()
                        .filter_map(Value::as_str)
                        .for_each(|text| self.add_text(PARAMETERS, text));
                }
                (
                    "properties" | "$defs" | "definitions" | "patternProperties",
                    Value::Object(parts),
                ) => {
                    for (name, part) in parts {
                        self.add_text(PARAMETERS, name);
                        self.add_schema(part);
                    }
                }
                ("default" | "examples", _) => {}
                (_, Value::Array(parts)) => parts.iter().for_each(|part| self.add_schema(part)),
                (_, part) => self.add_schema(part),
            }
        }
    }

    fn add_text(&mut self, field: usize, text: &str) {
        let entry = self.lengths.len() - 1;
        words(text, |word| {
            let (term, is_stop) = self.look_up(word);
            if is_stop && field != NAME {
                return;
            }
            self.lengths[entry][field] += u32::from(!is_stop);
            let counted = &mut self.counts[term];
            if counted.last().is_none_or(|last| last.0 as usize != entry) {
                counted.push((entry as u32, [0; 3]));
            }
            if let Some((_, counts)) = counted.last_mut() {
                counts[field] = counts[field].saturating_add(1);
            }
        });
    }

    fn look_up(&mut self, word: &str) -> (usize, bool) {
        if let Some(&known) = self.words.get(word) {
            return known;
        }
        let term = *self.terms.entry(stem(word).into()).or_insert_with(|| {
            self.counts.push(Vec::new());
            self.counts.len() - 1
        });
        *self.words.entry(word.into()).or_insert((term, is_stop_word(word)))
    }
}
