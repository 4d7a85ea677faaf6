//! What agents and checks are kept from.

use std::path::{Path, PathBuf};

use crate::gate::verdict::Confinement;
use crate::process::{Jail, Mechanism};

/// Whom a sandbox is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Agent,
    Check,
    HiddenCheck,
}

/// The paths that one run protects, and the means by which it does.
#[derive(Clone, Debug, Default)]
pub(crate) struct Access {
    pub mechanism: Option<Mechanism>,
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
    pub(crate) fn achieved(&self) -> Confinement {
        match self.mechanism {
            Some(Mechanism::Namespace) => Confinement::Namespace,
            Some(Mechanism::Landlock) => Confinement::Landlock,
            None => Confinement::None,
        }
    }

    /// Landlock lets nothing be created beside the ancestors of a protected path, and the
    /// usual temporary directory is often one of them.
    pub(crate) fn needs_private_tmp(&self) -> bool {
        self.mechanism == Some(Mechanism::Landlock)
    }

    pub(crate) fn jail(&self, role: Role, writable: &[&Path]) -> Option<Jail> {
        let (mut read_only, mut hidden) = (self.read_only.clone(), self.secret.clone());
        let list = if role == Role::HiddenCheck { &mut read_only } else { &mut hidden };
        list.extend(self.for_hidden_checks.iter().cloned());
        let is_hidden = |path: &&PathBuf| hidden.iter().any(|outer| path.starts_with(outer));
        Some(Jail {
            mechanism: self.mechanism?,
            readable: self.readable.iter().filter(is_hidden).cloned().collect(),
            writable: writable.iter().map(PathBuf::from).collect(),
            read_only,
            hidden,
        })
    }
}
