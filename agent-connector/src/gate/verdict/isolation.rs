//! The part of a verdict that says how far the run was kept from the rest of the machine.

use serde::{Deserialize, Serialize};

/// What a run's isolation achieved, beyond its confinement. By default that is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Isolated {
    /// Whether all four of the following held.
    pub full: bool,
    /// Whether writes outside the tree were thrown away or refused.
    pub writes: bool,
    /// Whether the usual credential stores were out of reach, apart from those in the contract.
    pub credentials: bool,
    /// Whether git held nothing but the history of `HEAD`.
    pub history: bool,
    /// Whether each process had a PID namespace, which nothing outlives.
    pub processes: bool,
    /// The hosts that the agent could reach. `None` means an open network, and an empty list means
    /// only a private loopback.
    pub agent_network: Option<Vec<String>>,
    /// The same for the checks.
    pub check_network: Option<Vec<String>>,
}
