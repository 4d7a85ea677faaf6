//! What one run leaves behind: its entries in the journal, and the files in its directory.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::change::OTHER_PATCH;
use super::state_dir::Scratch;
use super::{Checkout, SavedChange, StateDir, StoredChange};
use crate::gate::snapshot::{Snapshot, Submission};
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

    /// Keeps a file in the run's directory for people to read.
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

    /// Stores the agent's work, whose contents are in the snapshot's pack. It blocks.
    pub(crate) fn save_change(
        &self,
        work: &Submission,
        start: (&Snapshot, Option<&Checkout>),
        is_accepted: bool,
    ) -> Result<SavedChange> {
        let dir = self.dirs.ensure_run_dir(&self.run_id)?;
        StoredChange::save(&dir, self.dirs.workspace_id(), start, work, is_accepted)
    }

    /// Keeps work as a patch that was not accepted, and returns the file. It blocks.
    pub(crate) fn save_patch(&self, work: &Submission, pack: &Pack) -> Result<PathBuf> {
        Ok(StoredChange::save_patch(&self.dirs.ensure_run_dir(&self.run_id)?, pack, work)?.0)
    }

    pub(crate) fn has_patch(&self) -> bool {
        self.run_dir().join(OTHER_PATCH).exists()
    }

    /// Keeps the work's new files, and returns their directory. It blocks.
    pub(crate) fn save_files(&self, work: &Submission, pack: &Pack) -> Result<PathBuf> {
        StoredChange::save_files(&self.dirs.ensure_run_dir(&self.run_id)?, pack, work)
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

/// Records one step of the release of `verdict`'s change. It blocks.
pub(crate) fn record_release(
    journal: &dyn Journal,
    verdict: &Verdict,
    result: RecordResult,
    mut detail: Value,
) -> Result<()> {
    (detail["outcome"], detail["judgedTree"]) =
        (json!(verdict.outcome), json!(verdict.judged_tree));
    record_now(journal, &verdict.run_id, "release", result, detail)
}

fn entry(run_id: &str, action: &str, result: RecordResult, mut detail: Value) -> Record {
    detail["runId"] = run_id.into();
    Record::new(ACTOR, action, result, detail)
}
