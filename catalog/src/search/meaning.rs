//! The entries' vectors, and how near a query's is to each.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Mutex;

use ahash::{AHashMap, AHashSet};

use super::terms::spelt_out;
use super::vector_file::{Key, Vector, VectorFile, key};
use crate::embedder::Embedder;
use crate::index::{Index, Record};
use crate::spec::Spec;
use crate::sync::lock;

/// How many texts are embedded, and saved, at a time.
const BATCH: usize = 32;
/// Models read only the start of a text, so no more is sent.
const MAX_TEXT_BYTES: usize = 2000;

/// An embedder and what it has computed, which outlasts reloads.
pub(crate) struct Meaning {
    embedder: Box<dyn Embedder>,
    file: Option<VectorFile>,
    /// Its lock is held through a build, so that the next one finds this one's work.
    known: Mutex<AHashMap<Key, Vector>>,
}

/// The vector of each entry, in their order.
pub(super) struct Vectors {
    each: Vec<Vector>,
    /// Why they could not be read from the cache or saved there.
    pub(super) cache_fault: Option<String>,
}

impl Meaning {
    pub(crate) fn new(embedder: Box<dyn Embedder>, cache: Option<&Path>) -> Self {
        let file = cache.map(|folder| VectorFile::new(folder, embedder.id()));
        Self { embedder, file, known: Mutex::default() }
    }

    /// Embeds the entries that are in no cache, for as long as the result `is_wanted`.
    #[tracing::instrument(name = "catalog.embed", skip_all)]
    pub(super) fn vectors(
        &self,
        index: &Index,
        is_wanted: impl Fn() -> bool,
    ) -> Result<Vectors, String> {
        let texts: Vec<_> = index.records.iter().map(|record| text(index, record)).collect();
        let keys: Vec<_> = texts.iter().map(|text| key(text)).collect();
        let mut known = lock(&self.known);
        let mut missing: AHashSet<_> = keys.iter().copied().collect();
        known.retain(|key, _| missing.remove(key));

        let mut cache_fault = None;
        let mut note = |file: &VectorFile, error| {
            cache_fault =
                Some(format!("cannot cache vectors in {}: {error}", file.path().display()));
        };
        if let Some(file) = self.file.as_ref().filter(|_| !missing.is_empty()) {
            match file.read(|key| missing.contains(key) || known.contains_key(key)) {
                Ok(cached) => known.extend(cached),
                Err(error) => note(file, error),
            }
        }

        let is_new = |(key, _): &(&Key, &String)| missing.remove(*key) && !known.contains_key(*key);
        let new: Vec<_> = keys.iter().zip(&texts).filter(is_new).collect();
        for batch in new.chunks(BATCH) {
            if !is_wanted() {
                return Err("the entries have changed".to_owned());
            }
            let texts: Vec<_> = batch.iter().map(|(_, text)| text.as_str()).collect();
            let vectors = guarded(|| self.embedder.embed(&texts))?;
            if vectors.len() != texts.len() {
                return Err(format!("it gave {} vectors for {} texts", vectors.len(), texts.len()));
            }
            let keyed =
                batch.iter().zip(vectors).map(|((key, _), vector)| Ok((**key, unit(vector)?)));
            let keyed = keyed.collect::<Result<Vec<_>, String>>()?;
            if let Some(file) = &self.file {
                file.append(&keyed).unwrap_or_else(|error| note(file, error));
            }
            known.extend(keyed);
        }

        let each: Vec<_> = keys.iter().map(|key| known[key].clone()).collect();
        if each.iter().any(|vector| vector.len() != each[0].len()) {
            return Err("its vectors differ in length; a new model needs a new id".to_owned());
        }
        Ok(Vectors { each, cache_fault })
    }

    /// The cosine between `query` and each entry.
    pub(super) fn similarities(&self, vectors: &Vectors, query: &str) -> Result<Vec<f32>, String> {
        let query = &query[..query.floor_char_boundary(MAX_TEXT_BYTES)];
        let query = unit(guarded(|| self.embedder.embed_query(query))?)?;
        if vectors.each.first().is_some_and(|first| first.len() != query.len()) {
            return Err("a query's vector is of another length than the entries'".to_owned());
        }
        Ok(vectors.each.iter().map(|vector| dot(vector, &query)).collect())
    }
}

/// What stands for an entry: its name and description, and those of its parameters.
fn text(index: &Index, record: &Record) -> String {
    let mut text = format!("{}: {}", spelt_out(&record.header.name), record.header.description);
    let spec = index.read(record).ok();
    let parameters = spec
        .as_ref()
        .and_then(Spec::input_schema)
        .and_then(|schema| schema["properties"].as_object());
    for (name, parameter) in parameters.into_iter().flatten() {
        let description = parameter["description"].as_str().unwrap_or_default();
        text.extend([" ", &spelt_out(name), ": ", description]);
    }
    text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    text
}

fn guarded<T>(embed: impl FnOnce() -> std::io::Result<T>) -> Result<T, String> {
    let outcome = catch_unwind(AssertUnwindSafe(embed)).map_err(|_| "it panicked".to_owned())?;
    outcome.map_err(|error| error.to_string())
}

/// `vector` at unit length. One of zeros stays so, and is near nothing.
fn unit(vector: Vec<f32>) -> Result<Vector, String> {
    let length = dot(&vector, &vector).sqrt();
    if vector.is_empty() || !length.is_finite() {
        return Err("it gave a vector that is empty or not finite".to_owned());
    }
    Ok(vector.iter().map(|part| part / length.max(f32::MIN_POSITIVE)).collect())
}

/// Summed in lanes, which the compiler can turn into SIMD although floats are not associative.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    const LANES: usize = 16;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}
