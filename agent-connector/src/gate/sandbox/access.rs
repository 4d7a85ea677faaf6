//! The paths that agents and checks may not read or write.

use std::path::PathBuf;

use crate::process::{Jail, Mechanism};

/// Whom a sandbox is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Agent,
    Check,
    HiddenCheck,
}

/// The paths that one run protects.
#[derive(Clone, Debug, Default)]
pub(crate) struct Access {
    /// Nobody may write these.
    pub read_only: Vec<PathBuf>,
    /// Nobody may read these.
    pub secret: Vec<PathBuf>,
    /// Only hidden checks may read these.
    pub for_hidden_checks: Vec<PathBuf>,
    /// Everybody may read these, wherever they are.
    pub readable: Vec<PathBuf>,
}

impl Access {
    /// Returns a jail that enforces these rules for `role`. It has no mounts or writable paths yet.
    pub(super) fn jail(&self, mechanism: Mechanism, role: Role) -> Jail {
        let (mut read_only, mut hidden) = (self.read_only.clone(), self.secret.clone());
        let list = if role == Role::HiddenCheck { &mut read_only } else { &mut hidden };
        list.extend(self.for_hidden_checks.iter().cloned());
        let is_hidden = |path: &&PathBuf| hidden.iter().any(|outer| path.starts_with(outer));
        Jail {
            mechanism,
            layers: Vec::new(),
            readable: self.readable.iter().filter(is_hidden).cloned().collect(),
            writable: Vec::new(),
            mounts: Vec::new(),
            seals_the_rest: false,
            has_own_processes: false,
            network: None,
            read_only,
            hidden,
        }
    }

    pub(super) fn protected(&self) -> impl Iterator<Item = &PathBuf> {
        self.read_only.iter().chain(&self.secret).chain(&self.for_hidden_checks)
    }
}
