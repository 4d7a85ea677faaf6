//! The result of one load of every source. An index is immutable, so a reload only swaps a pointer.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result};
use crate::failure::{Code, Failure};
use crate::parallel::map_chunks;
use crate::report::{LoadReport, Problem};
use crate::source::{Scan, Source};
use crate::spec::{Header, MAX_NAME_BYTES, Spec, claimed_name};
use crate::text::{self, Fault, quoted};

const SUGGESTIONS: usize = 3;

#[derive(PartialEq)]
pub(crate) struct Record {
    pub(crate) header: Header,
    pub(crate) location: Box<str>,
    source: usize,
    /// A hash of the spec's bytes, which shows whether the spec has changed.
    fingerprint: u64,
}

pub(crate) struct Index {
    /// In name order.
    pub(crate) records: Vec<Arc<Record>>,
    /// What was loaded from each source. It is kept apart so that one source can be reloaded alone.
    parts: Vec<Arc<Part>>,
    /// Specs that were left out because an earlier spec has the same name.
    duplicates: Vec<Problem>,
}

struct Part {
    source: Arc<dyn Source>,
    records: Vec<Arc<Record>>,
    problems: Vec<Problem>,
    ignored: Vec<String>,
    /// Specs that did not load, under the names that a caller might try.
    broken: HashMap<String, Problem>,
    /// Set when a read finds that a spec has gone or changed since the load. The next reload then
    /// discards the search index and the cached entries.
    drifted: AtomicBool,
}

/// A spec that did not load, and the name it claims.
type Rejected = Box<(Problem, Option<String>)>;

impl Part {
    fn load(source: Arc<dyn Source>, number: usize) -> Result<Self> {
        let mut scan = Scan::default();
        source.scan(&mut scan).map_err(|error| Error::new("load specs", error))?;
        let Scan { locations, mut problems, ignored } = scan;
        let mut records = Vec::with_capacity(locations.len());
        let mut broken = HashMap::new();
        let read = |chunk: &[Box<str>]| -> Vec<_> {
            chunk.iter().map(|location| read_record(&*source, number, location)).collect()
        };
        for outcome in map_chunks(&locations, read).into_iter().flatten() {
            match outcome.map_err(|rejected| *rejected) {
                Ok(record) => records.push(record),
                Err((problem, name)) => {
                    broken.extend(name.map(|name| (name, problem.clone())));
                    problems.push(problem);
                }
            }
        }
        Ok(Self { source, records, problems, ignored, broken, drifted: AtomicBool::new(false) })
    }
}

impl Index {
    #[tracing::instrument(name = "catalog.load", skip_all)]
    pub(crate) fn load(sources: Vec<Arc<dyn Source>>) -> Result<Self> {
        let load = |(number, source)| Part::load(source, number).map(Arc::new);
        sources.into_iter().enumerate().map(load).collect::<Result<_>>().map(Self::merge)
    }

    /// Reloads the sources whose positions are `chosen`, and keeps what was loaded from the others.
    #[tracing::instrument(name = "catalog.reload", skip_all)]
    pub(crate) fn reload(&self, chosen: impl Fn(usize) -> bool) -> Result<Self> {
        let load = |(number, part): (usize, &Arc<Part>)| match chosen(number) {
            true => Part::load(part.source.clone(), number).map(Arc::new),
            false => Ok(part.clone()),
        };
        self.parts.iter().enumerate().map(load).collect::<Result<_>>().map(Self::merge)
    }

    fn merge(parts: Vec<Arc<Part>>) -> Self {
        let mut records: Vec<_> = parts.iter().flat_map(|part| &part.records).cloned().collect();
        let mut duplicates = Vec::new();
        // The sort is stable, so of two specs with one name the one found first stays.
        records.sort_by(|a, b| a.header.name.cmp(&b.header.name));
        records.dedup_by(|later, first| {
            let same_name = later.header.name == first.header.name;
            if same_name {
                duplicates.push(duplicate(&*parts[later.source].source, later, first));
            }
            same_name
        });
        Self { records, parts, duplicates }
    }

    /// Each source's revision, or `None` if any source has none.
    pub(crate) fn revisions(&self) -> Option<Vec<u64>> {
        self.parts.iter().map(|part| part.source.revision()).collect()
    }

    /// What was found, and how it differs from the load `before`.
    pub(crate) fn report(&self, before: Option<&Self>) -> LoadReport {
        let before = before.map_or(&[][..], |before| &before.records);
        let kept = before.iter().filter_map(|was| Some((&**was, self.find(&was.header.name)?)));
        let (kept, changed) = kept.fold((0, 0), |(kept, changed), (was, now)| {
            (kept + 1, changed + usize::from(was != now))
        });
        let problems = self.parts.iter().flat_map(|part| &part.problems).chain(&self.duplicates);
        LoadReport {
            entries: self.records.len(),
            added: self.records.len() - kept,
            changed,
            removed: before.len() - kept,
            problems: problems.cloned().collect(),
            ignored: self.parts.iter().flat_map(|part| &part.ignored).cloned().collect(),
        }
    }

    /// Whether data derived from `old`, such as a search index, is out of date for this index.
    pub(crate) fn outdates(&self, old: &Self) -> bool {
        self.records != old.records
            || old.parts.iter().any(|part| part.drifted.load(Ordering::Relaxed))
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.records.binary_search_by(|record| (*record.header.name).cmp(name)).ok()
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Record> {
        self.position(name).map(|position| &*self.records[position])
    }

    /// Reads the whole spec from its source. A spec that was edited since the load is used in its
    /// edited form, provided that its name is unchanged.
    pub(crate) fn read(&self, record: &Record) -> Result<Spec, Failure> {
        let part = &self.parts[record.source];
        let bytes = part.source.read(&record.location);
        if !bytes.as_ref().is_ok_and(|bytes| fingerprint(bytes) == record.fingerprint) {
            part.drifted.store(true, Ordering::Relaxed);
        }
        let parse = |bytes: Vec<u8>| Spec::from_bytes(&record.location, &bytes);
        let fault = match bytes.map_err(Fault::from).and_then(parse) {
            Ok(spec) if *spec.name() == *record.header.name => return Ok(spec),
            Ok(_) => Fault::new(None, "its name has changed since the catalog was loaded"),
            Err(fault) => fault,
        };
        Err(invalid_spec(&record.header.name, &problem(&record.location, fault)))
    }

    /// Explains why there is no entry called `name`. It suggests only names for which `is_listed`
    /// is true.
    pub(crate) fn missing(&self, name: &str, is_listed: impl Fn(&str) -> bool) -> Failure {
        if let Some(problem) = self.parts.iter().find_map(|part| part.broken.get(name)) {
            return invalid_spec(name, problem);
        }
        let near: Vec<_> =
            self.near(name).filter(|name| is_listed(name)).take(SUGGESTIONS).map(quoted).collect();
        let advice = match near.is_empty() {
            true => "search for one with catalog_list".to_owned(),
            false => format!("did you mean {}?", near.join(" or ")),
        };
        Failure::new(Code::EntryNotFound, format!("no entry is named {}; {advice}", quoted(name)))
    }

    /// The names that are within a few typos of `name`, contain it or are part of it, nearest
    /// first.
    fn near(&self, name: &str) -> impl Iterator<Item = &str> {
        let squash = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let wanted = squash(&name[..name.floor_char_boundary(MAX_NAME_BYTES)]);
        let length = wanted.chars().count();
        let slips = (length / 3).clamp(1, 4);
        let distance = |candidate: &str| {
            let gap = candidate.chars().count().abs_diff(length);
            let edits = (gap <= slips).then(|| strsim::osa_distance(&wanted, candidate));
            let holds = |outer: &str, inner: &str| inner.len() >= 3 && outer.contains(inner);
            let related = || holds(candidate, &wanted) || holds(&wanted, candidate);
            edits.filter(|&edits| edits <= slips).or_else(|| related().then_some(gap))
        };
        let names = self.records.iter().map(|record| &*record.header.name);
        let mut near: Vec<_> =
            names.filter_map(|name| Some((distance(&squash(name))?, name))).collect();
        near.sort_unstable();
        near.into_iter().map(|(_, name)| name)
    }
}

fn read_record(
    source: &dyn Source,
    number: usize,
    location: &str,
) -> Result<Arc<Record>, Rejected> {
    let reject = |fault, name: Option<String>| {
        let stem = || Some(Path::new(location).file_stem()?.to_str()?.to_owned());
        Box::new((problem(location, fault), name.or_else(stem)))
    };
    let bytes = source.read(location).map_err(|error| reject(error.into(), None))?;
    let header = Header::from_bytes(location, &bytes)
        .map_err(|fault| reject(fault, claimed_name(location, &bytes)))?;
    Ok(Arc::new(Record {
        header,
        location: location.into(),
        source: number,
        fingerprint: fingerprint(&bytes),
    }))
}

fn fingerprint(bytes: &[u8]) -> u64 {
    ahash::RandomState::with_seeds(1, 2, 3, 4).hash_one(bytes)
}

fn problem(location: &str, fault: Fault) -> Problem {
    Problem::new(location.to_owned(), fault.line, fault.cause)
}

fn duplicate(source: &dyn Source, later: &Record, first: &Record) -> Problem {
    let name = quoted(&later.header.name);
    let line = source.read(&later.location).ok().and_then(|bytes| {
        let names_it = |line: &str| line.contains("\"name\"") && line.contains(&name);
        Some(text::decode_json(&bytes).ok()?.lines().position(names_it)? + 1)
    });
    let cause = format!("duplicate name {name}, already taken by {}", first.location);
    problem(&later.location, Fault::new(line, cause))
}

fn invalid_spec(name: &str, problem: &Problem) -> Failure {
    Failure::new(Code::InvalidSpec, format!("cannot load the spec of {}: {problem}", quoted(name)))
}
