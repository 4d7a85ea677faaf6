//! What the gate keeps on disk and in the journal, and the release of a stored change.

mod base;
mod branch;
mod change;
mod git;
mod release;
mod retention;
mod run_log;
mod state_dir;

pub(crate) use base::Checkout;
pub use branch::Branch;
pub(crate) use branch::NewBranch;
pub(crate) use change::{SavedChange, StoredChange, hash_of, patch_path, verify_patch};
pub(crate) use release::Releaser;
pub use release::{Recovery, Released};
pub use retention::{Removed, Retention};
pub(crate) use run_log::{RunLog, record_now, record_release};
pub(crate) use state_dir::{Scratch, StateDir};

/// The file in a run's directory that holds its contract.
pub(crate) const CONTRACT: &str = "contract.json";
