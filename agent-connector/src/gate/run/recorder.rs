//! Keeps a run's history, and sees to it that the run's last entry is its verdict.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;

use super::history::History;
use super::outcome::{Outcome, Report};
use super::progress::Listener;
use crate::gate::contract::Contract;
use crate::gate::snapshot::Submission;
use crate::gate::store::{self, Checkout, RunLog, SavedChange, Scratch, StateDir};
use crate::gate::tree::blocking;
use crate::gate::verdict::{Conclusion, Fault, OutcomeKind, Reason};
use crate::{Error, Journal, RecordResult, Result};

/// Records one run. If it is dropped before it is closed, it records that the run has no verdict.
pub(super) struct Recorder {
    pub log: RunLog,
    pub listener: Listener,
    pub history: History,
    pub scratch_dir: PathBuf,
    /// What the run's change would be committed on top of.
    pub checkout: Option<Checkout>,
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
                checkout: None,
                scratch: Some(scratch),
            })
        })
        .await?;
        let detail =
            json!({"contractHash": contract.digest(), "gateVersion": env!("CARGO_PKG_VERSION")});
        recorder.log.record("prepare", RecordResult::Started, detail).await?;
        recorder.log.save_file(store::CONTRACT.into(), contract.to_json()).await?;
        Ok(recorder)
    }

    /// Stores the last attempt's work, records the verdict and clears the scratch directory.
    ///
    /// All of that is one task, so that it is finished even if the caller stops waiting.
    pub(super) async fn close(mut self, conclusion: impl Into<Conclusion>) -> Result<Outcome> {
        let (mut conclusion, scratch) = (conclusion.into(), self.scratch.take());
        blocking(move || {
            let saved = self.save_work(&mut conclusion, scratch.as_ref());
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

    /// Saves finished work as a patch at once, so that a later failure cannot lose it. It blocks.
    pub(super) fn keep(&self, work: &Submission) -> Result<()> {
        match &self.history.setup {
            Some(setup) if !work.changes.is_empty() => {
                self.log.save_patch(work, &setup.snapshot.pack).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Stores the last attempt's work. If that fails, `conclusion` becomes the fault, and says
    /// where the work has been kept instead.
    fn save_work(
        &self,
        conclusion: &mut Conclusion,
        scratch: Option<&Scratch>,
    ) -> Option<SavedChange> {
        let (setup, work) = (self.history.setup.as_ref()?, &self.history.last.as_ref()?.work);
        // The run has no verdict if the workspace or the state directory has been moved or
        // replaced, because a verdict is about one particular workspace.
        if let Err(error) = self.log.dirs.confirm() {
            *conclusion = Fault::from(error).into();
        }
        let is_accepted = conclusion.outcome() == OutcomeKind::Accepted;
        let save =
            || self.log.save_change(work, (&setup.snapshot, self.checkout.as_ref()), is_accepted);
        let saved = save().or_else(|_| {
            // The likely cause is a full disk, and the trees that filled it are no longer needed.
            scratch.into_iter().for_each(Scratch::empty);
            save()
        });
        let error = match saved {
            Ok(saved) => return Some(saved),
            Err(error) => error,
        };
        let pack = &setup.snapshot.pack;
        let kept = self.log.save_patch(work, pack).or_else(|_| self.log.save_files(work, pack));
        let fate = kept.map_or_else(
            |cause: Error| format!("the work could not be kept either: {cause}"),
            |path| format!("the work is kept in {}", path.display()),
        );
        *conclusion = Fault::new(Reason::GateError, format!("{error}; {fate}")).into();
        None
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let Some(scratch) = self.scratch.take() else { return };
        // An existing patch is not overwritten, because it holds this attempt's work or later work.
        if let Some(last) = self.history.last.as_ref().filter(|_| !self.log.has_patch()) {
            // There is nobody left to tell if this fails.
            let _ = self.keep(&last.work);
        }
        let dropped = Conclusion::new(Reason::Aborted, "the run was dropped before it ended");
        // A failure here is harmless, because a run without a verdict entry has no verdict either.
        let _ = self.log.record_verdict(&self.history.verdict(&self.log.run_id, &dropped));
        let _ = std::thread::Builder::new().spawn(move || scratch.remove());
    }
}
