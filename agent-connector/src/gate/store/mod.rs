//! What the gate keeps on disk and in the journal, and the release of a stored change.

mod change;
mod release;
mod run_log;
mod state_dir;

pub(crate) use change::{SavedChange, StoredChange, patch_path, verify_patch};
pub use release::Released;
pub(crate) use release::Releaser;
pub(crate) use run_log::{RunLog, record_now};
pub(crate) use state_dir::{Scratch, StateDir};
