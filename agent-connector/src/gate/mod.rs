//! The acceptance gate: let an agent work on a private copy, judge that work from
//! outside, and release only what was judged.
//!
//! An acceptance claims that the contract's checks passed on exactly the judged bytes. It does not
//! claim that the work is correct.
//!
//! # Concepts
//!
//! A **tree** is a set of files as a value: paths, kinds and contents, named by one [`Digest`].
//! The snapshot of the workspace is a tree, and so is the snapshot with the agent's changes.
//!
//! A **sandbox** is where one process works. It shows a tree at a path, and limits what else the
//! process can reach, by the best [`Confinement`] that the machine allows.
//!
//! A **check** looks at a tree and gives a [`Finding`]. It is usually the project's test command,
//! described by a [`CheckSpec`], but it can be any [`Check`].
//!
//! A [`Contract`] gives the task, the paths that the agent may change, and the checks.
//! [`Contract::detect`] works out the last two from the project.
//!
//! A **run** takes the snapshot, runs the checks on it as a baseline, and then lets the agent make
//! attempts. A [`Gate`] makes runs, either whole or a [`Step`] at a time.
//!
//! A [`Verdict`] is the stored record of how a run ended. The caller gets it inside an
//! [`Outcome`], and only an [`Accepted`] one can be released to the workspace.
//!
//! # Example
//!
//! ```
//! use kumiki_agent_connector::gate::{CheckSpec, Contract, Gate, Outcome};
//! use kumiki_agent_connector::testing::MemoryJournal;
//! use kumiki_agent_connector::{CommandLine, Invocation};
//!
//! # #[cfg(windows)] fn main() {}
//! # #[cfg(unix)]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (workspace, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let contract = Contract::new("Write a greeting.")
//!     .writable(["greeting.txt"])
//!     .check(CheckSpec::command("greets", ["grep", "hello", "greeting.txt"]));
//! let agent = Invocation::new(CommandLine::new("sh").args(["-c", "echo hello > greeting.txt"]));
//!
//! let gate = Gate::new(&workspace, &state, MemoryJournal::new())?;
//! if let Outcome::Accepted(accepted) = gate.run(&contract, &agent).await? {
//!     gate.release(&accepted).await?;
//! }
//! assert_eq!(std::fs::read_to_string(workspace.path().join("greeting.txt"))?, "hello\n");
//! # Ok(())
//! # }
//! ```

mod check;
pub(crate) mod contract;
mod judge;
mod run;
mod sandbox;
mod snapshot;
mod store;
pub(crate) mod toolchain;
pub(crate) mod tree;
mod verdict;

pub use async_trait::async_trait;

pub use self::check::{Canary, Check, CheckSpec, Finding};
pub use self::contract::{Contract, Pick};
pub use self::run::{Accepted, Gate, GateBuilder, Outcome, Progress, Report, Run, Step};
pub(crate) use self::run::{Hooks, StandIn};
pub use self::sandbox::{ConfinementPolicy, Isolation, Network, NetworkRule};
pub(crate) use self::snapshot::Submission;
pub use self::store::*;
pub use self::tree::{Digest, Scope};
pub use self::verdict::{
    AgentInfo, CanaryResult, CheckResult, CheckStatus, Confinement, Evidence, Fallback, Isolated,
    OutcomeKind, Reason, Round, Stop, TestCounts, Verdict,
};
pub use crate::notes::questions::{Choice, Clarification, Question};
