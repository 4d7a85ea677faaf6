//! What all the sandboxes of one run have in common.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::{Mutex, MutexGuard};

use super::twins::Twin;
use super::{Access, Loans, Network, NetworkRule, Refusals, Role, Toolchain, Unreadable, View};
use crate::gate::tree::platform::Canonical;
use crate::gate::verdict::{Confinement, Isolated};
use crate::process::Mechanism;

/// Variables that can move a toolchain's writable directory out of the home directory.
const MOVED_CACHES: [&str; 10] = [
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "GOPATH",
    "GOMODCACHE",
    "GRADLE_USER_HOME",
    "PNPM_HOME",
    "DENO_DIR",
];

/// A second path to a directory that a sandbox's mounts may cover, such as the workspace's `.git`.
/// The host sees the second path as a link, and a namespace sees it as a read-only mount.
#[derive(Clone, Debug)]
pub(crate) struct Alias {
    pub real: PathBuf,
    pub path: PathBuf,
}

#[derive(Debug, Default)]
pub(crate) struct Blueprint {
    pub workspace: PathBuf,
    pub state: PathBuf,
    pub scratch: PathBuf,
    pub access: Access,
    pub loans: Loans,
    pub toolchain: Toolchain,
    pub aliases: Vec<Alias>,
    pub twins: Vec<Twin>,
    /// Whether the contract has a `setup` command.
    pub has_setup: bool,
    pub mechanism: Option<Mechanism>,
    pub has_overlay: bool,
    pub isolated: Isolated,
    pub network: Network,
    /// The user's home directory.
    pub home: Option<PathBuf>,
    /// The credential stores that stay readable, spelled as in the contract's `expose`.
    pub exposed: Vec<String>,
    pub check_variables: BTreeMap<OsString, OsString>,
    /// The hosts that the checks have been refused.
    pub check_refusals: Refusals,
    /// Set once a lent file is found to have changed since the snapshot.
    pub is_disturbed: AtomicBool,
    pub unreadable: Unreadable,
    /// Held by the check that is running, where checks have to take turns.
    pub turn: Mutex<()>,
}

impl Blueprint {
    pub(crate) fn confinement(&self) -> Confinement {
        match self.mechanism {
            Some(Mechanism::Namespace) => Confinement::Namespace,
            Some(Mechanism::Landlock) => Confinement::Landlock,
            None => Confinement::None,
        }
    }

    /// Whether a process that the gate starts sees its tree at the workspace's path.
    pub(crate) fn has_same_path(&self) -> bool {
        self.mechanism == Some(Mechanism::Namespace)
    }

    /// The best view for a process that the gate starts. The overlay is given up once the workspace
    /// has changed since the snapshot, because an overlay shows the workspace as it is now.
    pub(crate) fn view(&self) -> View {
        let can_overlay = self.has_overlay && !self.is_disturbed();
        if can_overlay && !self.loans.lent.is_empty() { View::Overlay } else { View::Copy }
    }

    /// Checks of different attempts run at once only if each has a network of its own, since their
    /// tests may all want the same port.
    fn checks_take_turns(&self) -> bool {
        self.network.checks == NetworkRule::Open
    }

    pub(crate) async fn wait_for_turn(&self) -> Option<MutexGuard<'_, ()>> {
        if self.checks_take_turns() { Some(self.turn.lock().await) } else { None }
    }

    /// The name of the sandbox for the checks of one lane. Checks that take turns share one,
    /// because a build cache that is not at the workspace's path holds the path of its sandbox.
    pub(crate) fn check_sandbox(&self, lane: usize) -> String {
        format!("check-{}", if self.checks_take_turns() { 0 } else { lane })
    }

    pub(super) fn network_rule(&self, role: Role) -> &NetworkRule {
        if role == Role::Agent { &self.network.agent } else { &self.network.checks }
    }

    /// The temporary, home and cache directories, which programs expect to be able to write. Under
    /// isolation their writes are thrown away, and all other directories are read-only. `home` is
    /// the process's home directory, if that differs from the user's.
    pub(super) fn throwaway_dirs(&self, home: Option<PathBuf>) -> BTreeSet<PathBuf> {
        let temporary = ["/tmp".into(), "/var/tmp".into(), env::temp_dir()];
        let moved = MOVED_CACHES.iter().filter_map(env::var_os).map(PathBuf::from);
        let dirs = temporary.into_iter().chain(self.home.clone()).chain(home).chain(moved);
        let is_usable = |dir: &PathBuf| {
            dir.parent().is_some()
                && dir.is_dir()
                && !dir.starts_with(&self.workspace)
                && !dir.starts_with(&self.state)
                && !dir.starts_with("/dev")
        };
        dirs.filter_map(|dir| dir.canonical().ok()).filter(is_usable).collect()
    }

    pub(crate) fn is_disturbed(&self) -> bool {
        self.is_disturbed.load(Ordering::Relaxed)
    }

    pub(super) fn set_disturbed(&self) {
        self.is_disturbed.store(true, Ordering::Relaxed);
    }

    /// The directories of the user's toolchain that an agent can really change, and that therefore
    /// have to be examined after its turn.
    pub(crate) fn unguarded(&self) -> Vec<PathBuf> {
        let Toolchain { environments, packages, .. } = &self.toolchain;
        match self.mechanism {
            Some(_) => Vec::new(),
            None => {
                let lent = self.loans.environments.iter().map(|path| self.workspace.join(path));
                lent.chain(environments.iter().chain(packages).cloned()).collect()
            }
        }
    }
}
