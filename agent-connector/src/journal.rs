use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{BoxError, Error, Result};

/// A durable store for records of what was done.
///
/// Methods may block; this crate calls them off the async runtime. Any
/// `Fn(&Record) -> Result<(), BoxError>` is a journal.
pub trait Journal: Send + Sync + 'static {
    /// Stores `record`, and returns `Ok` only once it would survive a crash.
    fn record(&self, record: &Record) -> Result<(), BoxError>;

    /// Reads back the last record that `wanted` accepts, after checking that the
    /// journal is intact.
    ///
    /// The gate needs this to reopen a run. The default is an error, which suits a
    /// journal that can only be written.
    fn recall(&self, wanted: &dyn Fn(&Record) -> bool) -> Result<Option<Record>, BoxError> {
        let _ = wanted;
        Err("it can only be written".into())
    }
}

impl<F> Journal for F
where
    F: Fn(&Record) -> Result<(), BoxError> + Send + Sync + 'static,
{
    fn record(&self, record: &Record) -> Result<(), BoxError> {
        self(record)
    }
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// Who acted, such as `Gate` or `ActionExecutor`.
    pub actor: String,
    /// What was done.
    pub action: String,
    /// How it went.
    pub result: RecordResult,
    /// Further facts, which depend on the action.
    pub detail: Value,
}

impl Record {
    /// Makes a record from its four parts.
    pub fn new(
        actor: impl Into<String>,
        action: impl Into<String>,
        result: RecordResult,
        detail: Value,
    ) -> Self {
        Self { actor: actor.into(), action: action.into(), result, detail }
    }
}

/// How a recorded action went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RecordResult {
    /// It is about to run.
    Started,
    /// It ran and succeeded.
    Success,
    /// It failed or was refused.
    Error,
    /// It was stopped before it could succeed or fail.
    Aborted,
    /// It was a dry run, so nothing was started.
    DryRun,
}

/// Records without blocking the runtime.
pub(crate) async fn write(journal: &Arc<dyn Journal>, record: Record) -> Result<()> {
    let journal = Arc::clone(journal);
    let action = format!("record `{}`", record.action);
    tokio::task::spawn_blocking(move || journal.record(&record))
        .await
        .unwrap_or_else(|panic| Err(panic.into()))
        .map_err(|cause| Error::journal(action, cause))
}

/// A journal in memory, for tests. Clones share their records.
#[derive(Clone, Debug, Default)]
pub struct MemoryJournal {
    records: Arc<Mutex<Vec<Record>>>,
    capacity: Option<usize>,
}

impl MemoryJournal {
    /// An empty journal.
    pub fn new() -> Self {
        Self::default()
    }

    /// A journal that takes `records` records and then fails, like a full disk.
    pub fn failing_after(records: usize) -> Self {
        Self { capacity: Some(records), ..Self::default() }
    }

    /// Everything recorded so far, oldest first.
    pub fn records(&self) -> Vec<Record> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Journal for MemoryJournal {
    fn record(&self, record: &Record) -> Result<(), BoxError> {
        let mut records = self.records.lock().unwrap_or_else(PoisonError::into_inner);
        if self.capacity == Some(records.len()) {
            return Err("it is full".into());
        }
        records.push(record.clone());
        Ok(())
    }

    fn recall(&self, wanted: &dyn Fn(&Record) -> bool) -> Result<Option<Record>, BoxError> {
        Ok(self.records().into_iter().rfind(|record| wanted(record)))
    }
}
