//! Filtering, ranking and paging.

mod page;
mod request;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Map, Value, json};

pub use self::page::{Domain, Entry, Page};
pub use self::request::ListRequest;
use crate::call::Pipeline;
use crate::failure::Failure;
use crate::gateway::ServerNote;
use crate::index::{Index, Record};
use crate::json::json_bytes;
use crate::registry::Registry;
use crate::search::{Ranking, Searcher};
use crate::spec::REPLY_SOURCE;

const DEFAULT_LIMIT: usize = 20;
const MAX_LIMIT: usize = 1000;
const MAX_QUERY_BYTES: usize = 64 * 1024;
const MAX_DOMAINS: usize = 100;
/// The last character of a cursor whose search was ranked by meaning as well as by keywords.
const HYBRID_MARK: char = 'h';

/// The entries as they are at one moment, and all that is needed to list them.
pub(crate) struct Lister<'a> {
    pub(crate) index: &'a Index,
    pub(crate) searcher: &'a Searcher,
    pub(crate) registry: &'a Registry,
    pub(crate) pipeline: &'a Pipeline,
}

struct Found<'a> {
    records: Vec<&'a Record>,
    /// Matches on earlier pages.
    skipped: usize,
    total: usize,
    ranking: Option<Ranking>,
}

impl<'a> Lister<'a> {
    pub(crate) fn list(&self, request: &ListRequest) -> Result<Page, Failure> {
        let limit = request.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT);
        if limit == 0 {
            return Err(Failure::invalid_inputs("\"limit\" must be at least 1"));
        }
        let found = match &request.query {
            Some(query) => self.search(request, query, limit)?,
            None => self.browse(request, limit)?,
        };

        let budget = self.pipeline.limits.max_result_bytes;
        let budget = request.max_bytes.map_or(budget, |asked| asked.min(budget));
        let mut entries = Vec::new();
        let mut handlers = BTreeSet::new();
        let mut bytes = 0usize;
        for record in &found.records {
            let entry = self.entry(record, request);
            bytes = bytes.saturating_add(json_bytes(&entry));
            if bytes > budget && !entries.is_empty() {
                break;
            }
            handlers.extend(record.header.handler.as_deref().filter(|_| entry.has_handler));
            entries.push(entry);
        }

        let shown = found.skipped + entries.len();
        let next_cursor =
            entries.last().filter(|_| shown < found.total).map(|last| match request.query {
                Some(_) if found.ranking == Some(Ranking::Hybrid) => {
                    cursor(request, format_args!("{shown}{HYBRID_MARK}"))
                }
                Some(_) => cursor(request, shown),
                // The cursor holds a name rather than a count, so it stays right when a reload adds
                // or removes entries.
                None => cursor(request, &last.name),
            });
        Ok(Page {
            count: entries.len(),
            total: found.total,
            next_cursor,
            source: REPLY_SOURCE,
            registered_handlers: handlers.into_iter().map(str::to_owned).collect(),
            ranking: found.ranking,
            domains: if found.total == 0 { self.domains() } else { Vec::new() },
            servers: self.servers(&entries),
            entries,
        })
    }

    /// The largest domains among the entries that lists show.
    pub(crate) fn domains(&self) -> Vec<Domain> {
        let mut sizes = BTreeMap::<&str, usize>::new();
        for header in self.index.records.iter().map(|record| &record.header) {
            if let Some(domain) = &header.domain
                && self.pipeline.is_listed(&header.name)
            {
                *sizes.entry(domain).or_default() += 1;
            }
        }
        let mut sizes: Vec<_> = sizes.into_iter().collect();
        sizes.sort_by_key(|&(_, entries)| std::cmp::Reverse(entries));
        let largest = sizes.into_iter().take(MAX_DOMAINS);
        largest.map(|(name, entries)| Domain { name: name.to_owned(), entries }).collect()
    }

    fn servers(&self, entries: &[Entry]) -> Vec<ServerNote> {
        let mut servers = self.registry.servers();
        servers.retain_mut(|server| {
            if !entries.iter().any(|entry| entry.domain.as_ref() == Some(&server.name)) {
                server.instructions = None;
            }
            server.instructions.is_some()
                || server.unavailable.is_some() && self.shows(&server.name)
        });
        servers
    }

    /// Whether lists may mention `server`: either one of its entries is listed, or the interceptors
    /// would list any name under it.
    pub(crate) fn shows(&self, server: &str) -> bool {
        let mut headers = self.index.records.iter().map(|record| &record.header);
        self.pipeline.is_listed(&format!("{server}."))
            || headers.any(|header| {
                header.domain.as_deref() == Some(server) && self.pipeline.is_listed(&header.name)
            })
    }

    fn browse(&self, request: &ListRequest, limit: usize) -> Result<Found<'a>, Failure> {
        let after: Option<String> = resume(request)?;
        let mut found = Found { records: Vec::new(), skipped: 0, total: 0, ranking: None };
        for record in self.index.records.iter().filter(|record| self.passes(request, record)) {
            found.total += 1;
            if after.as_deref().is_some_and(|after| &*record.header.name <= after) {
                found.skipped += 1;
            } else if found.records.len() < limit {
                found.records.push(record);
            }
        }
        Ok(found)
    }

    fn search(
        &self,
        request: &ListRequest,
        query: &str,
        limit: usize,
    ) -> Result<Found<'a>, Failure> {
        if query.len() > MAX_QUERY_BYTES {
            return Err(Failure::invalid_inputs(format_args!(
                "\"query\" may be at most {MAX_QUERY_BYTES} bytes long"
            )));
        }
        let index = self.index;
        // Later pages use the same ranking as the first page. Otherwise they would repeat some
        // entries and skip others.
        let place: Option<String> = resume(request)?;
        let by_meaning = place.as_ref().is_none_or(|place| place.ends_with(HYBRID_MARK));
        let skipped =
            place.as_ref().map_or(Ok(0), |place| place.trim_end_matches(HYBRID_MARK).parse());
        let skipped: usize = skipped.map_err(|_| foreign_cursor())?;
        let spec = |record: &Record| self.registry.spec(index, record).ok();
        let (mut scores, ranking) = self.searcher.scores(index, spec, query, by_meaning);
        if place.is_some() && by_meaning && ranking != Some(Ranking::Hybrid) {
            return Err(Failure::invalid_inputs(
                "the ranking has changed; leave \"cursor\" out to start again",
            ));
        }
        if let Some(exact) = index.position(query) {
            scores[exact] = f32::INFINITY;
        }
        let wanted = |&(position, score): &(usize, f32)| {
            score > 0.0 && self.passes(request, &index.records[position])
        };
        let mut hits: Vec<_> = scores.into_iter().enumerate().filter(wanted).collect();
        let total = hits.len();

        // Positions are in name order, which settles ties.
        let best_first =
            |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        let end = skipped.saturating_add(limit);
        if end < total {
            hits.select_nth_unstable_by(end, best_first);
            hits.truncate(end);
        }
        hits.sort_unstable_by(best_first);
        let records = hits.iter().skip(skipped).map(|hit| &*index.records[hit.0]).collect();
        Ok(Found { records, skipped, total, ranking })
    }

    fn passes(&self, request: &ListRequest, record: &Record) -> bool {
        let header = &record.header;
        let in_domain = |wanted: &String| {
            header.domain.as_ref().is_some_and(|domain| domain.to_lowercase() == *wanted)
        };
        request.step.is_none_or(|step| header.step == Some(step))
            && request.domain.as_ref().is_none_or(in_domain)
            && request
                .name_substring
                .as_ref()
                .is_none_or(|text| header.name.to_lowercase().contains(text))
            && (!request.only_registered || self.registry.has(header.handler.as_deref()))
            && self.pipeline.is_listed(&header.name)
    }

    fn entry(&self, record: &Record, request: &ListRequest) -> Entry {
        let header = &record.header;
        let needs_spec = request.detail || request.query.is_some();
        let members = match needs_spec.then(|| self.registry.spec(self.index, record)) {
            None => Map::new(),
            Some(Err(failure)) => {
                Map::from_iter([("error".into(), failure.to_json()["error"].take())])
            }
            Some(Ok(spec)) => shown_members(spec.into_members(), request),
        };
        Entry {
            name: header.name.to_string(),
            description: header.description.to_string(),
            domain: header.domain.as_deref().map(str::to_owned),
            step: header.step,
            path: record.location.to_string(),
            has_handler: self.registry.has(header.handler.as_deref()),
            members,
        }
    }
}

fn shown_members(mut members: Map<String, Value>, request: &ListRequest) -> Map<String, Value> {
    if request.query.is_some() && members.get("inputSchema").is_none_or(Value::is_null) {
        members.insert("inputSchema".into(), json!({"type": "object"}));
    }
    if !request.detail {
        // A search hit keeps its `annotations`, so that the model can see which tools are
        // destructive. The client cannot warn of that, since it approves only `catalog_execute`.
        members.retain(|key, _| key == "inputSchema" || key == "annotations");
    }
    // A spec's own `path` or `hasHandler` is renamed, so that it is neither lost nor mistaken for
    // the member that the catalog adds.
    for (ours, theirs) in [("path", "specPath"), ("hasHandler", "specHasHandler")] {
        if let Some(value) = members.remove(ours) {
            members.entry(theirs).or_insert(value);
        }
    }
    members.retain(|key, _| !["name", "description", "domain", "step"].contains(&key.as_str()));
    members
}

/// Makes a cursor: a digest of the query and the filters, followed by the position to continue
/// from.
fn cursor(request: &ListRequest, place: impl std::fmt::Display) -> String {
    let mut hasher = DefaultHasher::new();
    let ListRequest { domain, step, name_substring, only_registered, query, .. } = request;
    (domain, step, name_substring, only_registered, query).hash(&mut hasher);
    format!("{:08x}:{place}", hasher.finish() as u32)
}

fn resume(request: &ListRequest) -> Result<Option<String>, Failure> {
    let Some(given) = &request.cursor else { return Ok(None) };
    let place = given.strip_prefix(&cursor(request, "")).ok_or_else(foreign_cursor)?;
    Ok(Some(place.to_owned()))
}

fn foreign_cursor() -> Failure {
    Failure::invalid_inputs(
        "\"cursor\" is not a nextCursor of this query and these filters; \
         repeat them unchanged, or leave the cursor out to start again",
    )
}
