//! The executor of Plan-Execute-Verify, with its rules enforced from the diff.
//!
//! A [`Job`] reads the files that earlier phases left in `.pev-artifacts/`, takes an
//! agent through the [gate](crate::gate), and writes `execute.log`, `verify.json` and
//! `clarification.md` back for later ones.
//!
//! ```no_run
//! use kumiki_agent_connector::gate::{Contract, Gate};
//! use kumiki_agent_connector::pev::{Engines, Job};
//! use kumiki_agent_connector::testing::MemoryJournal;
//!
//! # async fn example() -> kumiki_agent_connector::Result<()> {
//! let job = Job::load("project")?.approve(|step| step.command.starts_with("cargo "));
//! let gate = Gate::new(job.workspace(), "state", MemoryJournal::new())?;
//! let settings = Contract::default().caches(["target"]);
//! let outcome = job.run(&gate, settings, &Engines::from_env(None)?).await?;
//! println!("{}", outcome.verdict().outcome);
//! # Ok(())
//! # }
//! ```

mod artifacts;
mod brief;
mod conventions;
mod engines;
mod job;
mod plan;
mod rules;
mod triage;

pub use artifacts::UnwrittenArtifacts;
pub use engines::{Engine, Engines};
pub use job::Job;
pub use plan::{Plan, VerificationStep};
pub use triage::{Decision, Triage};
