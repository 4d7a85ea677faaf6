//! A run between its baseline and its verdict, one step at a time.

mod lane;
mod parallel;

use std::path::Path;

use lane::{Ending, Lane};

use super::attempt::Attempt;
use super::hooks::Hooks;
use super::outcome::Outcome;
use super::recorder::Recorder;
use crate::gate::judge::Runner;
use crate::gate::verdict::Fault;
use crate::{Invocation, Result};

/// Where a run stands after a step.
#[derive(Debug)]
#[must_use = "dropping an open run ends it with no verdict"]
pub enum Step {
    /// An attempt can be made.
    Open(Run),
    /// The run is over, and its verdict is in the journal.
    Ended(Outcome),
}

/// A prepared run, ready for an attempt.
///
/// Either let the gate start an agent with [`attempt`](Self::attempt), or change the files
/// in [`dir`](Self::dir) by any other means and call [`judge`](Self::judge). Dropping it
/// ends the run with no verdict.
pub struct Run(Box<OpenRun>);

struct OpenRun {
    recorder: Recorder,
    lane: Lane,
    hooks: Hooks,
}

impl Run {
    pub(super) fn new(recorder: Recorder, runner: Runner, attempt: Attempt, hooks: Hooks) -> Self {
        Self(Box::new(OpenRun { recorder, lane: Lane::new(runner, attempt), hooks }))
    }

    /// Names the run in its state directory and journal.
    pub fn id(&self) -> &str {
        &self.0.recorder.log.run_id
    }

    /// The private copy in which to work.
    ///
    /// The first call blocks while it copies in the lent files. If that fails, the next step ends
    /// the run with no verdict.
    pub fn dir(&self) -> &Path {
        self.0.lane.attempt.open_to_host();
        self.0.lane.attempt.host_path()
    }

    /// The prompt for the next attempt: the task, the paths that may change, and how the last
    /// attempt failed.
    pub fn prompt(&self) -> String {
        self.0.lane.attempt.prompt()
    }

    /// Runs `agent` in the private copy, confined, and judges what it leaves.
    pub async fn attempt(self, agent: &Invocation) -> Result<Step> {
        self.step(Some(agent)).await
    }

    /// Judges the private copy as it stands. Whatever changed it must have finished.
    pub async fn judge(self) -> Result<Step> {
        self.step(None).await
    }

    /// Ends the run with no verdict.
    pub async fn abandon(self, why: &str) -> Result<Outcome> {
        self.end(Fault::aborted(why)).await
    }

    pub(super) async fn end(self, fault: Fault) -> Result<Outcome> {
        self.0.close(fault.into()).await
    }

    async fn step(mut self, agent: Option<&Invocation>) -> Result<Step> {
        let OpenRun { recorder, lane, hooks } = &mut *self.0;
        let ending = lane.step(agent, recorder, hooks).await;
        lane.hand_over(&mut recorder.history);
        match ending {
            None => Ok(Step::Open(self)),
            Some(ending) => Ok(Step::Ended(self.0.close(ending).await?)),
        }
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run")
            .field("id", &self.id())
            .field("dir", &self.0.lane.attempt.host_path())
            .finish_non_exhaustive()
    }
}

impl OpenRun {
    async fn close(self, Ending { mut conclusion, stop }: Ending) -> Result<Outcome> {
        let mut recorder = self.recorder;
        recorder.history.stop = stop;
        for (name, content) in recorder.history.last.iter().flat_map(|last| &last.work.notes) {
            let saved = recorder.log.save_file(format!("artifacts/{name}"), content.clone()).await;
            if let Err(error) = saved {
                conclusion = Fault::from(error).into();
            }
        }
        if let Some(why) =
            recorder.history.setup.as_ref().and_then(|setup| setup.watch.stop_reason())
        {
            conclusion = Fault::aborted(why).into();
        }
        recorder.close(conclusion).await
    }
}
