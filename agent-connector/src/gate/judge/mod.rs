//! Runs a contract's checks on a tree. Nothing here knows of agents or attempts.

mod runner;

use std::path::PathBuf;

pub(crate) use runner::{CheckRun, Runner};

use crate::gate::contract::Contract;
use crate::gate::sandbox::Access;
use crate::gate::snapshot::Snapshot;
use crate::kill_switch::{KillSwitch, Watch};

/// Everything that is fixed when a run begins.
#[derive(Debug)]
pub(crate) struct Setup {
    pub contract: Contract,
    pub snapshot: Snapshot,
    pub access: Access,
    pub kill_switch: KillSwitch,
    pub watch: Watch,
    pub scratch: PathBuf,
}
