//! A supervised run, one step at a time, for a host that has its own agent loop.

use std::path::Path;

use kumiki_agent_connector::Invocation;
use kumiki_agent_connector::gate::{Contract, Run, Step};

use super::{Supervised, Supervisor};
use crate::Result;

/// Where a supervised run stands after a step.
#[derive(Debug)]
#[must_use = "dropping an open run ends it with no verdict"]
pub enum SupervisedStep {
    /// An attempt can be made.
    Open(SupervisedRun),
    /// The run is over, and its verdict is signed.
    Ended(Box<Supervised>),
}

/// A [`Run`] whose verdict is signed when it ends.
///
/// Dropping it ends the run with no verdict and no receipt. [Reopening](Supervisor::reopen) that
/// run signs one.
#[derive(Debug)]
pub struct SupervisedRun {
    supervisor: Box<Supervisor>,
    run: Run,
}

impl Supervisor {
    /// [Prepares](kumiki_agent_connector::gate::Gate::prepare) a run, which the caller then takes
    /// through its attempts.
    ///
    /// ```no_run
    /// use kumiki::agent_connector::gate::Contract;
    /// use kumiki::{SupervisedStep, Supervisor};
    ///
    /// # fn my_agent(dir: &std::path::Path, prompt: &str) {}
    /// # #[tokio::main] async fn main() -> kumiki::Result<()> {
    /// let supervisor = Supervisor::open("my-project", "kumiki-state")?;
    /// let mut step = supervisor.prepare(&Contract::detect("my-project", "Fix it.")?).await?;
    /// let ended = loop {
    ///     match step {
    ///         SupervisedStep::Open(run) => {
    ///             my_agent(run.dir(), &run.prompt());
    ///             step = run.judge().await?;
    ///         }
    ///         SupervisedStep::Ended(ended) => break ended,
    ///     }
    /// };
    /// println!("{}", ended.outcome.verdict().outcome);
    /// # Ok(()) }
    /// ```
    pub async fn prepare(&self, contract: &Contract) -> Result<SupervisedStep> {
        self.sign_if_ended(self.gate.prepare(contract).await?).await
    }

    async fn sign_if_ended(&self, step: Step) -> Result<SupervisedStep> {
        Ok(match step {
            Step::Open(run) => {
                SupervisedStep::Open(SupervisedRun { supervisor: Box::new(self.clone()), run })
            }
            Step::Ended(outcome) => SupervisedStep::Ended(Box::new(self.sign(outcome).await?)),
        })
    }
}

impl SupervisedRun {
    /// Names the run in its state directory and log.
    pub fn id(&self) -> &str {
        self.run.id()
    }

    /// The [private copy](Run::dir) in which to work.
    pub fn dir(&self) -> &Path {
        self.run.dir()
    }

    /// The task, what may be changed for it, and how the last attempt failed.
    pub fn prompt(&self) -> String {
        self.run.prompt()
    }

    /// Runs `agent` in the private copy, confined, and judges what it leaves.
    pub async fn attempt(self, agent: &Invocation) -> Result<SupervisedStep> {
        self.supervisor.sign_if_ended(self.run.attempt(agent).await?).await
    }

    /// Judges the private copy as it stands. Whatever changed it must have finished.
    pub async fn judge(self) -> Result<SupervisedStep> {
        self.supervisor.sign_if_ended(self.run.judge().await?).await
    }

    /// Ends the run with no verdict, and signs that.
    pub async fn abandon(self, why: &str) -> Result<Supervised> {
        self.supervisor.sign(self.run.abandon(why).await?).await
    }
}
