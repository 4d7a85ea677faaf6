//! What one run leaves behind: its entries in the journal, and the files in its directory.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::state_dir::Scratch;
use super::{SavedChange, StateDir, StoredChange};
use crate::gate::snapshot::Submission;
use crate::gate::tree::{Pack, blocking};
use crate::gate::verdict::{ACTOR, Verdict};
use crate::{Error, Journal, Record, RecordResult, Result, journal};

/// Writes one run's entries and files. Clones write to the same run.
#[derive(Clone)]
pub(crate) struct RunLog {
    pub run_id: String,
    pub dirs: Arc<StateDir>,
    journal: Arc<dyn Journal>,
}

impl RunLog {
    /// Makes a new run's directories. It blocks.
    pub(crate) fn begin(dirs: Arc<StateDir>, journal: Arc<dyn Journal>) -> Result<(Self, Scratch)> {
        let (run_id, scratch) = dirs.lock().and_then(|_lock| dirs.new_run())?;
        Ok((Self { run_id, dirs, journal }, scratch))
    }

    pub(crate) async fn record(
        &self,
        action: &str,
        result: RecordResult,
        detail: Value,
    ) -> Result<()> {
        journal::write(&self.journal, entry(&self.run_id, action, result, detail)).await
    }

    /// Keeps a file in the run's directory for people to read. The gate never reads it back.
    pub(crate) async fn save_file(&self, name: String, content: impl Into<Vec<u8>>) -> Result<()> {
        let (path, content) = (self.run_dir().join(name), content.into());
        blocking(move || {
            let written = path
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(&path, content));
            written.map_err(Error::at("write", &path))
        })
        .await
    }

    /// Stores the agent's work, whose contents are in `pack`. It blocks.
    pub(crate) fn save_change(
        &self,
        work: &Submission,
        pack: &Pack,
        is_accepted: bool,
    ) -> Result<SavedChange> {
        self.dirs.confirm()?;
        StoredChange::save(&self.run_dir(), self.dirs.workspace_id(), pack, work, is_accepted)
    }

    /// Writes the run's last entry. It blocks.
    pub(crate) fn record_verdict(&self, verdict: &Verdict) -> Result<()> {
        let recorded = self.journal.record(&verdict.to_record());
        recorded.map_err(|cause| Error::journal("record the verdict", cause))
    }

    pub(crate) fn run_dir(&self) -> PathBuf {
        self.dirs.run_dir(&self.run_id)
    }
}

/// Records an entry from code that is already on a blocking thread.
pub(crate) fn record_now(
    journal: &dyn Journal,
    run_id: &str,
    action: &str,
    result: RecordResult,
    detail: Value,
) -> Result<()> {
    let recorded = journal.record(&entry(run_id, action, result, detail));
    recorded.map_err(|cause| Error::journal(format_args!("record `{action}`"), cause))
}

fn entry(run_id: &str, action: &str, result: RecordResult, mut detail: Value) -> Record {
    detail["runId"] = run_id.into();
    Record::new(ACTOR, action, result, detail)
}
