//! Finds a run in the gate's log, at a cost that does not grow with the log.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kumiki_agent_connector::gate::Verdict;
use kumiki_agent_connector::{BoxError, Journal, Record, RecordResult};
use kumiki_audit::{Entry, Index, Log};
use serde::Deserialize;
use serde_json::json;

use crate::{AuditJournal, Result, journal};

/// The gate's journal, with an index by run id. Clones share everything.
#[derive(Clone)]
pub(super) struct Runs {
    journal: AuditJournal,
    index: Index,
    scratch_dir: PathBuf,
    reopening: Arc<Mutex<Vec<String>>>,
}

impl Runs {
    pub(super) fn open(log: &Log, state: &Path) -> Result<Self> {
        Ok(Self {
            journal: AuditJournal::new(log.clone()),
            index: Index::open(log.reader(), state.join("run-index"), run_id_of)?,
            scratch_dir: state.join("scratch"),
            reopening: Arc::default(),
        })
    }

    pub(super) fn entries(&self, run_id: &str) -> Result<Vec<Entry>> {
        Ok(self.index.find(run_id)?)
    }

    /// Each verdict that the log holds for a run, with its position. The gate writes only one.
    pub(super) fn verdicts(&self, run_id: &str) -> Result<Vec<(u64, Verdict)>> {
        let mut verdicts = Vec::new();
        for entry in self.entries(run_id)? {
            let record = journal::to_record(&entry)?;
            if Verdict::is_record_of(run_id, &record) {
                verdicts.push((entry.seq(), Verdict::from_record(&record)?));
            }
        }
        Ok(verdicts)
    }

    /// Notes that the gate is about to ask for this run's verdict. The note lasts until the
    /// returned guard is dropped.
    pub(super) fn expect_recall<'a>(&'a self, run_id: &'a str) -> Reopening<'a> {
        self.reopening().push(run_id.to_owned());
        Reopening { runs: self, run_id }
    }

    fn reopening(&self) -> MutexGuard<'_, Vec<String>> {
        self.reopening.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The id of the run whose verdict `wanted` selects, or `None` if that cannot be determined.
    ///
    /// [`Journal::recall`] gets only a predicate, but the index needs a run id. The gate asks only
    /// about runs that are being reopened or that left a scratch directory, so this tries the
    /// predicate on a dummy verdict for each of those runs.
    fn run_asked_for(&self, wanted: &dyn Fn(&Record) -> bool) -> Option<String> {
        let wants_verdict_of = |run_id: &str| {
            wanted(&Record::new("Gate", "verdict", RecordResult::Aborted, json!({"runId": run_id})))
        };
        // A predicate that accepts an empty run id is not about one particular run.
        if wants_verdict_of("") {
            return None;
        }
        let scratch = fs::read_dir(&self.scratch_dir).into_iter().flatten().flatten();
        let unfinished = scratch.filter_map(|dir| dir.file_name().into_string().ok());
        let reopening = self.reopening().clone();
        reopening.into_iter().chain(unfinished).find(|run_id| wants_verdict_of(run_id))
    }
}

impl Journal for Runs {
    fn record(&self, record: &Record) -> Result<(), BoxError> {
        self.journal.record(record)
    }

    fn recall(&self, wanted: &dyn Fn(&Record) -> bool) -> Result<Option<Record>, BoxError> {
        let Some(run_id) = self.run_asked_for(wanted) else { return self.journal.recall(wanted) };
        let entries = self.index.find(&run_id)?;
        let records: Vec<_> = entries.iter().map(journal::to_record).collect::<Result<_, _>>()?;
        Ok(records.into_iter().rfind(wanted))
    }
}

pub(super) struct Reopening<'a> {
    runs: &'a Runs,
    run_id: &'a str,
}

impl Drop for Reopening<'_> {
    fn drop(&mut self) {
        let mut reopening = self.runs.reopening();
        if let Some(at) = reopening.iter().position(|run_id| run_id == self.run_id) {
            reopening.swap_remove(at);
        }
    }
}

fn run_id_of(entry: &Entry) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Detail {
        run_id: String,
    }
    entry.detail::<Detail>().ok().map(|detail| detail.run_id)
}
