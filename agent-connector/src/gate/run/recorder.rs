//! Keeps a run's history, and sees to it that the run's last entry is its verdict.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;

use super::history::History;
use super::outcome::{Outcome, Report};
use super::progress::Listener;
use crate::gate::contract::Contract;
use crate::gate::store::{RunLog, SavedChange, Scratch, StateDir};
use crate::gate::tree::blocking;
use crate::gate::verdict::{Conclusion, Fault, OutcomeKind, Reason};
use crate::{Journal, RecordResult, Result};

/// Dropping this before it is closed records that the run has no verdict.
pub(super) struct Recorder {
    pub log: RunLog,
    pub listener: Listener,
    pub history: History,
    pub scratch_dir: PathBuf,
    /// `None` once the run is being closed.
    scratch: Option<Scratch>,
}

impl Recorder {
    /// Makes a new run's directories, and writes its first entry.
    pub(super) async fn begin(
        dirs: Arc<StateDir>,
        journal: Arc<dyn Journal>,
        listener: Listener,
        contract: &Contract,
    ) -> Result<Self> {
        let history = History::new(contract);
        let recorder = blocking(move || {
            let (log, scratch) = RunLog::begin(dirs, journal)?;
            Ok(Self {
                log,
                listener,
                history,
                scratch_dir: scratch.path.clone(),
                scratch: Some(scratch),
            })
        })
        .await?;
        let detail =
            json!({"contractHash": contract.digest(), "gateVersion": env!("CARGO_PKG_VERSION")});
        recorder.log.record("prepare", RecordResult::Started, detail).await?;
        recorder.log.save_file("contract.json".into(), contract.to_json()).await?;
        Ok(recorder)
    }

    /// Stores the last attempt's work, records the verdict and clears the scratch directory.
    ///
    /// All of that is one task, so that it is finished even if the caller stops waiting.
    pub(super) async fn close(mut self, conclusion: impl Into<Conclusion>) -> Result<Outcome> {
        let (mut conclusion, scratch) = (conclusion.into(), self.scratch.take());
        blocking(move || {
            let saved = self.save_work(&conclusion).unwrap_or_else(|error| {
                conclusion = Fault::from(error).into();
                None
            });
            let mut verdict = self.history.verdict(&self.log.run_id, &conclusion);
            verdict.change_hash = saved.as_ref().map(|saved| saved.change_hash);
            verdict.patch_hash = saved.as_ref().and_then(|saved| saved.patch_hash);
            let recorded = self.log.record_verdict(&verdict);
            scratch.into_iter().for_each(Scratch::remove);
            recorded?;
            let change = saved.map(|saved| saved.change);
            Ok(Outcome::new(Report::new(self.log.run_dir(), verdict, change)))
        })
        .await
    }

    fn save_work(&self, conclusion: &Conclusion) -> Result<Option<SavedChange>> {
        let (Some(setup), Some(last)) = (&self.history.setup, &self.history.last) else {
            return Ok(None);
        };
        let is_accepted = conclusion.outcome() == OutcomeKind::Accepted;
        self.log.save_change(&last.work, &setup.snapshot.pack, is_accepted).map(Some)
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let Some(scratch) = self.scratch.take() else { return };
        let dropped = Conclusion::new(Reason::Aborted, "the run was dropped before it ended");
        // A failure here is harmless, because a run without a verdict entry has no verdict either.
        let _ = self.log.record_verdict(&self.history.verdict(&self.log.run_id, &dropped));
        let _ = std::thread::Builder::new().spawn(move || scratch.remove());
    }
}
