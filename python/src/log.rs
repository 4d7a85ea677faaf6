//! Writing and reading an audit log.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use kumiki::audit::{self, Event, Follow, PostgresStore, Pruning, Query, Verification};
use pyo3::prelude::*;
use serde_json::json;
use serde_json::value::RawValue;

use crate::error::{Error, Result};
use crate::fork::ProcessLocal;
use crate::json::{self, Maybe};
use crate::port::{Port, lock};
use crate::proof::{Policy, SignerKey, VerifierKey};
use crate::text::Text;

/// How long a follower waits before it lets Python look for Ctrl-C.
const FOLLOW_SLICE: Duration = Duration::from_millis(100);

/// An actor, an action, a result, and the detail as JSON text.
type EventParts = (String, String, String, String);

fn event((actor, action, result, detail): EventParts) -> Result<Event> {
    let detail = RawValue::from_string(detail).map_err(Error::invalid)?;
    Ok(Event::new(actor, action, result.parse()?).detail(detail))
}

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Log(ProcessLocal<audit::Log>);

#[pymethods]
impl Log {
    #[staticmethod]
    fn open(
        py: Python<'_>,
        dir: PathBuf,
        segment_bytes: Option<u64>,
        group_readable: bool,
        skip_fsync: bool,
    ) -> Result<Self> {
        let builder = audit::Log::builder()
            .maybe(segment_bytes, audit::LogBuilder::segment_bytes)
            .group_readable(group_readable)
            .dangerously_skip_fsync(skip_fsync);
        Ok(Self(ProcessLocal::new("log", py.detach(|| builder.open(dir))?)))
    }

    #[staticmethod]
    fn postgres(py: Python<'_>, url: &str, name: Option<String>) -> Result<Self> {
        let log = py.detach(|| audit::Log::builder().open_store(connect(url, name)?))?;
        Ok(Self(ProcessLocal::new("log", log)))
    }

    fn reader(&self) -> Result<Reader> {
        Ok(self.0.get()?.reader().clone().into())
    }

    fn append(&self, py: Python<'_>, parts: EventParts) -> Result<(u64, String)> {
        let log = self.0.get()?;
        py.detach(|| {
            let appended = log.append(event(parts)?)?;
            Ok((appended.seq, appended.hash.to_string()))
        })
    }

    fn append_async(&self, port: &Port, parts: EventParts) -> Result<()> {
        let (log, event) = (self.get()?, event(parts)?);
        port.start(async move { json::write(&log.append_async(event).await?) })
    }

    fn append_batch(&self, py: Python<'_>, batch: Vec<EventParts>) -> Result<Vec<(u64, String)>> {
        let log = self.0.get()?;
        py.detach(|| {
            let events = batch.into_iter().map(event).collect::<Result<Vec<_>>>()?;
            let appended = log.append_batch(events)?;
            Ok(appended.iter().map(|entry| (entry.seq, entry.hash.to_string())).collect())
        })
    }

    fn sync(&self, py: Python<'_>) -> Result<u64> {
        let log = self.0.get()?;
        Ok(py.detach(|| log.sync())?)
    }

    fn checkpoint(&self, py: Python<'_>, signer: &SignerKey) -> Result<String> {
        let log = self.0.get()?;
        Ok(py.detach(|| log.checkpoint(&signer.0))?.to_string())
    }

    fn prove(&self, py: Python<'_>, seq: u64, signer: &SignerKey) -> Result<String> {
        let log = self.0.get()?;
        Ok(py.detach(|| log.prove(seq, &signer.0))?.to_string())
    }

    fn prove_consistency(&self, py: Python<'_>, size: u64, signer: &SignerKey) -> Result<String> {
        let log = self.0.get()?;
        Ok(py.detach(|| log.prove_consistency(size, &signer.0))?.to_string())
    }

    /// Asks the witnesses to cosign a checkpoint or, with `seq`, the proof of that entry. Returns
    /// the cosigned text, and a reason for each witness that did not cosign.
    fn witness(
        &self,
        py: Python<'_>,
        seq: Option<u64>,
        signer: &SignerKey,
        policy: &Policy,
        timeout: f64,
    ) -> Result<(String, Vec<String>)> {
        let (log, witnesses) = (self.0.get()?, policy.witnesses(timeout)?);
        py.detach(|| {
            let (text, failures) = match seq {
                Some(seq) => {
                    let proof = witnesses.prove(log, seq, &signer.0)?;
                    (proof.cosigned.to_string(), proof.failures)
                }
                None => {
                    let checkpoint = witnesses.checkpoint(log, &signer.0)?;
                    (checkpoint.cosigned.to_string(), checkpoint.failures)
                }
            };
            Ok((text, failures.iter().map(ToString::to_string).collect()))
        })
    }

    fn prune(
        &self,
        py: Python<'_>,
        before: u64,
        signer: &SignerKey,
        archive: Option<&Self>,
    ) -> Result<String> {
        let archive = archive.map(Self::get).transpose()?;
        let pruning = self.0.get()?.pruning(before).maybe(archive.as_ref(), Pruning::archive);
        json::write(&py.detach(|| pruning.run(&signer.0))?)
    }

    fn copy_from(&self, py: Python<'_>, source: &Reader) -> Result<u64> {
        let (log, source) = (self.0.get()?, source.0.get()?);
        Ok(py.detach(|| log.copy_from(source))?)
    }
}

impl Log {
    pub(crate) fn get(&self) -> Result<audit::Log> {
        self.0.get().cloned()
    }
}

fn connect(url: &str, name: Option<String>) -> audit::Result<PostgresStore> {
    PostgresStore::builder().maybe(name, audit::PostgresStoreBuilder::log).open(url)
}

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Reader(ProcessLocal<audit::Reader>);

impl From<audit::Reader> for Reader {
    fn from(reader: audit::Reader) -> Self {
        Self(ProcessLocal::new("log", reader))
    }
}

#[pymethods]
impl Reader {
    #[staticmethod]
    fn open(dir: PathBuf) -> Result<Self> {
        Ok(audit::Reader::open(dir)?.into())
    }

    #[staticmethod]
    fn postgres(py: Python<'_>, url: &str, name: Option<String>) -> Result<Self> {
        Ok(audit::Reader::new(py.detach(|| connect(url, name))?).into())
    }

    fn entry(&self, py: Python<'_>, seq: u64) -> Result<String> {
        let reader = self.0.get()?;
        Ok(py.detach(|| reader.entry(seq))?.line().to_owned())
    }

    fn entries(&self, py: Python<'_>, query: &str, newest_first: bool) -> Result<Entries> {
        let (reader, query): (_, Query) = (self.0.get()?, json::read(query)?);
        Ok(Entries::new(py.detach(|| match newest_first {
            true => Source::Stored(Box::new(reader.entries_from_end(query))),
            false => Source::Stored(Box::new(reader.entries(query))),
        })))
    }

    fn follow(&self, query: &str) -> Result<Entries> {
        Ok(Entries::new(Source::Followed(Box::new(self.0.get()?.follow(json::read(query)?)))))
    }

    fn last_checkpoint(&self, py: Python<'_>) -> Result<Option<String>> {
        let reader = self.0.get()?;
        Ok(py.detach(|| reader.last_checkpoint())?.map(|checkpoint| checkpoint.to_string()))
    }

    /// Verifies the log. `checkpoint` is a signed checkpoint's text, with the policy to trust.
    fn verify(
        &self,
        py: Python<'_>,
        checkpoint: Option<(Text, Py<Policy>)>,
        key: Option<&VerifierKey>,
        threads: usize,
    ) -> Result<String> {
        let reader = self.0.get()?;
        let checkpoint = checkpoint.map(|(text, policy)| policy.get().checkpoint(text));
        let checkpoint = checkpoint.transpose()?;
        py.detach(|| {
            let report = reader
                .verification()
                .threads(threads)
                .maybe(checkpoint.as_ref(), Verification::checkpoint)
                .maybe(key.map(|key| &key.0), Verification::key)
                .run()?;
            let mut described = json!(report);
            described["summary"] = report.to_string().into();
            json::write(&described)
        })
    }
}

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Entries(ProcessLocal<Mutex<Source>>);

enum Source {
    Stored(Box<dyn Iterator<Item = audit::Result<audit::Entry>> + Send>),
    Followed(Box<Follow>),
}

impl Entries {
    fn new(source: Source) -> Self {
        Self(ProcessLocal::new("iterator over a log", Mutex::new(source)))
    }
}

#[pymethods]
impl Entries {
    /// The next entry's line, or `None` at the end. A follower waits briefly before it returns
    /// `None`.
    fn next_line(&self, py: Python<'_>) -> Result<Option<String>> {
        let source = self.0.get()?;
        let entry = py.detach(|| match &mut *lock(source) {
            Source::Stored(entries) => entries.next().transpose(),
            Source::Followed(follow) => follow.next_timeout(FOLLOW_SLICE),
        })?;
        Ok(entry.map(|entry| entry.line().to_owned()))
    }
}
