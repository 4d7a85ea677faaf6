//! Finds out which confinement this machine allows, by trying each.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Access, Role};
use crate::gate::verdict::{Fault, Reason};
use crate::kill_switch::Watch;
use crate::process::{Flow, Mechanism, Process};

/// How much confinement a contract asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ConfinementPolicy {
    /// A namespace, or else Landlock, or else none.
    Auto,
    /// A namespace, or else Landlock, or else no verdict.
    Required,
    /// A namespace, or else no verdict.
    Namespace,
    /// Landlock, or else no verdict.
    Landlock,
    /// None.
    Off,
}

/// The first mechanism that really enforces `access` on this machine.
pub(crate) async fn mechanism(
    access: &Access,
    policy: ConfinementPolicy,
    tree: &Path,
    watch: &Watch,
) -> Result<Option<Mechanism>, Fault> {
    let candidates: &[Mechanism] = match policy {
        ConfinementPolicy::Auto | ConfinementPolicy::Required => {
            &[Mechanism::Namespace, Mechanism::Landlock]
        }
        ConfinementPolicy::Namespace => &[Mechanism::Namespace],
        ConfinementPolicy::Landlock => &[Mechanism::Landlock],
        ConfinementPolicy::Off => &[],
    };
    let mut problems = Vec::new();
    for mechanism in candidates {
        let access = Access { mechanism: Some(*mechanism), ..access.clone() };
        // A program can be found missing only after its jail has been built.
        let mut missing = Process::new(tree.join("no-such-program"), Duration::from_secs(10));
        missing.jail = access.jail(Role::Agent, &[tree]);
        match missing.run(watch, |_, _| Flow::Continue).await {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                problems.push(format!("{}: {error}", access.achieved()))
            }
            _ => return Ok(access.mechanism),
        }
    }
    if matches!(policy, ConfinementPolicy::Auto | ConfinementPolicy::Off) {
        return Ok(None);
    }
    let message =
        format!("confinement is required, and this machine allows none ({})", problems.join("; "));
    Err(Fault::new(Reason::ConfinementUnavailable, message))
}
