//! Ranking the entries for a query.

mod keywords;
mod terms;
mod typos;

use std::sync::OnceLock;

use self::keywords::Keywords;
use crate::index::{Index, Record};
use crate::spec::Spec;

/// Ranks the entries of one index. What it needs is built by the first query.
#[derive(Default)]
pub(crate) struct Searcher {
    keywords: OnceLock<Keywords>,
}

impl Searcher {
    /// Each entry's score, which is 0 if it does not match.
    pub(crate) fn scores(
        &self,
        index: &Index,
        spec: impl Fn(&Record) -> Option<Spec> + Sync,
        query: &str,
    ) -> Vec<f32> {
        self.keywords.get_or_init(|| Keywords::build(&index.records, spec)).scores(query)
    }
}
