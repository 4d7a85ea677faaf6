//! What a contract can ask of a sandbox, beyond protecting the workspace and the gate.

use serde::{Deserialize, Serialize};

/// How far the agent and the checks are kept from the rest of the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Isolation {
    /// The workspace, the toolchain and the gate's own files are protected, and nothing else.
    #[default]
    Basic,
    /// As much of [`Full`](Self::Full) as this machine allows. The verdict says what that was.
    Best,
    /// Writes outside the tree are thrown away, credentials are out of reach, git holds only the
    /// history of `HEAD`, and no process can survive. If the machine cannot provide all of this,
    /// there is no verdict.
    Full,
}

/// What a process may connect to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NetworkRule {
    /// The process can connect to whatever the user can.
    #[default]
    Open,
    /// Only a loopback interface of its own.
    Loopback,
    /// Its own loopback interface and, through a proxy, these hosts. An entry is a name, `*.` and a
    /// domain, or an address, with or without a port.
    Allow(Vec<String>),
}

/// The network of the agent, and that of the checks and of `setup`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Network {
    /// The agent's rule. A CLI must at least be able to reach its model's provider.
    pub agent: NetworkRule,
    /// The rule of every command that the contract gives.
    pub checks: NetworkRule,
}
