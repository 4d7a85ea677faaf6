//! Where one process works, and what it may reach from there.

mod access;
mod probe;

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) use access::{Access, Role};
pub use probe::ConfinementPolicy;
pub(crate) use probe::mechanism;

use crate::gate::tree;
use crate::{Error, Result};

/// The directories of one process.
///
/// Two sandboxes share no parent below the scratch directory, because Cargo, Node and pytest all
/// search upwards for configuration.
#[derive(Debug)]
pub(crate) struct Sandbox {
    pub tree: PathBuf,
    pub tmp: PathBuf,
}

impl Sandbox {
    /// The tree has the workspace's own name, which some tools take as the project's.
    pub(crate) fn new(scratch: &Path, owner: &str, workspace: &Path) -> Self {
        let name = workspace.file_name().unwrap_or("workspace".as_ref());
        Self { tree: scratch.join(owner).join(name), tmp: scratch.join(format!("{owner}-tmp")) }
    }

    pub(crate) fn writable(&self) -> [&Path; 2] {
        [&self.tree, &self.tmp]
    }

    pub(crate) fn empty_tmp(&self) -> Result<()> {
        tree::remove(&self.tmp)?;
        fs::create_dir(&self.tmp).map_err(Error::at("create", &self.tmp))
    }
}
