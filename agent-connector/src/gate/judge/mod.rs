//! Runs a contract's checks on a tree. Nothing here knows of agents or attempts.

mod caches;
mod canary;
mod diagnosis;
mod runner;
mod trial;
mod update;
mod versions;

use std::sync::Arc;

pub(crate) use diagnosis::may_count_too_few;
pub(crate) use runner::{CheckRun, Runner};
pub(crate) use versions::OldTests;

use crate::gate::contract::Contract;
use crate::gate::sandbox::Blueprint;
use crate::gate::snapshot::Snapshot;
use crate::kill_switch::{KillSwitch, Watch};

/// Everything that is fixed when a run begins.
#[derive(Clone, Debug)]
pub(crate) struct Setup {
    /// Tells apart the agents that work at once. Each has a kill switch of its own.
    pub lane: usize,
    pub contract: Contract,
    pub snapshot: Arc<Snapshot>,
    pub blueprint: Arc<Blueprint>,
    pub kill_switch: KillSwitch,
    pub watch: Watch,
}
