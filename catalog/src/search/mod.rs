//! Ranking the entries for a query: by keywords, and with an embedder by meaning too.

mod keywords;
mod meaning;
mod terms;
mod typos;
mod vector_file;

use std::sync::{Arc, Mutex, OnceLock};

use serde::Serialize;

use self::keywords::Keywords;
pub(crate) use self::meaning::Meaning;
use self::meaning::Vectors;
use crate::index::{Index, Record};
use crate::spec::Spec;
use crate::sync::lock;

/// What the best keyword match adds to an entry's cosine, at most.
const KEYWORD_WEIGHT: f32 = 1.0;
/// The keyword score at which the best match adds half of `KEYWORD_WEIGHT`. Low scores add little,
/// because they are mostly chance, as when the query is a paraphrase.
const HALF_WEIGHT_SCORE: f32 = 12.0;
/// An entry that shares no word with the query matches only if its cosine is at least this.
const MIN_SIMILARITY: f32 = 0.15;

/// How the entries of a [`Page`](crate::Page) were ranked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Ranking {
    /// By the words that they share with the query. The vectors are not ready, or have failed.
    Keywords,
    /// By words and by meaning.
    Hybrid,
}

/// Ranks the entries of one index. The first query builds the keyword index, and a thread of its
/// own builds the vectors.
pub(crate) struct Searcher {
    keywords: OnceLock<Keywords>,
    meaning: Option<Arc<Meaning>>,
    vectors: Arc<OnceLock<Result<Vectors, String>>>,
    /// Why the latest query could not be embedded.
    query_fault: Mutex<Option<String>>,
}

impl Searcher {
    pub(crate) fn new(index: &Arc<Index>, meaning: Option<&Arc<Meaning>>) -> Self {
        let vectors = Arc::new(OnceLock::new());
        if let Some(meaning) = meaning.cloned() {
            // The work stops once a reload has replaced this searcher, or the catalog is dropped.
            let (index, slot) = (index.clone(), Arc::downgrade(&vectors));
            let build = move || {
                let built = meaning.vectors(&index, || slot.strong_count() > 0);
                slot.upgrade().map(|slot| slot.set(built).is_ok())
            };
            if let Err(error) =
                std::thread::Builder::new().name("catalog-vectors".into()).spawn(build)
            {
                vectors.get_or_init(|| Err(format!("cannot start a thread: {error}")));
            }
        }
        Self {
            keywords: OnceLock::new(),
            meaning: meaning.cloned(),
            vectors,
            query_fault: Mutex::default(),
        }
    }

    /// Each entry's score, which is 0 if the entry does not match, and the ranking that was used.
    /// The ranking is `None` without an embedder. If `by_meaning` is false, only keywords are used.
    pub(crate) fn scores(
        &self,
        index: &Index,
        spec: impl Fn(&Record) -> Option<Spec> + Sync,
        query: &str,
        by_meaning: bool,
    ) -> (Vec<f32>, Option<Ranking>) {
        let scores =
            self.keywords.get_or_init(|| Keywords::build(&index.records, spec)).scores(query);
        let Some(meaning) = &self.meaning else { return (scores, None) };
        let Some(Ok(vectors)) = self.vectors.get().filter(|_| by_meaning) else {
            return (scores, Some(Ranking::Keywords));
        };
        let similarities = meaning.similarities(vectors, query);
        *lock(&self.query_fault) = similarities.as_ref().err().cloned();
        match similarities {
            Ok(similarities) => (fuse(&scores, &similarities), Some(Ranking::Hybrid)),
            Err(_) => (scores, Some(Ranking::Keywords)),
        }
    }

    /// Blocks until the vectors are ready or have failed.
    pub(crate) fn wait(&self) -> Result<(), String> {
        self.meaning.as_ref().ok_or("the catalog has no embedder")?;
        self.vectors.wait().as_ref().map(drop).map_err(String::clone)
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.vectors.get().is_some_and(Result::is_err)
    }

    /// What is wrong with the search by meaning.
    pub(crate) fn problem(&self) -> Option<String> {
        let keywords_only = |cause: &String| format!("search is by keywords alone: {cause}");
        match self.vectors.get()? {
            Err(cause) => Some(keywords_only(cause)),
            Ok(vectors) => {
                lock(&self.query_fault).as_ref().map(keywords_only).or(vectors.cache_fault.clone())
            }
        }
    }
}

/// Combines keyword scores with cosines. It adds scores rather than ranks, so that a strong keyword
/// match counts for more than a weak one.
fn fuse(keyword_scores: &[f32], similarities: &[f32]) -> Vec<f32> {
    let best = keyword_scores.iter().copied().fold(0.0, f32::max);
    let weight = KEYWORD_WEIGHT / (best + HALF_WEIGHT_SCORE);
    let fused = |(&keywords, &similarity): (&f32, &f32)| {
        let matches = keywords > 0.0 || similarity >= MIN_SIMILARITY;
        // The offset of 2 keeps every match above 0, since a cosine can be as low as -1.
        if matches { 2.0 + similarity + weight * keywords } else { 0.0 }
    };
    keyword_scores.iter().zip(similarities).map(fused).collect()
}
