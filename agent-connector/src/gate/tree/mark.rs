//! Recognises environments and caches by their names and their marker files.

use std::ffi::OsStr;
use std::path::Path;

use super::Naming;

/// What a directory's name or contents show it to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mark {
    /// Installed packages: a virtual environment, a conda prefix or a `node_modules`.
    Environment,
    /// A directory with a `CACHEDIR.TAG`, which says that its contents can be made again.
    Cache,
    /// Python's `__pycache__`.
    Bytecode,
}

impl Mark {
    pub(super) const CACHE_TAG: &str = "CACHEDIR.TAG";

    /// The mark of a directory called `name`, given a way to ask what it `holds`.
    pub(super) fn find(name: &OsStr, holds: impl Fn(&str) -> bool) -> Option<Self> {
        const NODE_INSTALLERS: [&str; 4] =
            [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
        let name = Naming::HOST.fold_bytes(name.as_encoded_bytes());
        let is_node = *name == *b"node_modules" && NODE_INSTALLERS.into_iter().any(&holds);
        if *name == *b"__pycache__" {
            Some(Self::Bytecode)
        } else if is_node || holds("pyvenv.cfg") || holds("conda-meta") {
            Some(Self::Environment)
        } else {
            holds(Self::CACHE_TAG).then_some(Self::Cache)
        }
    }

    pub(crate) fn of(dir: &Path) -> Option<Self> {
        Self::find(dir.file_name()?, |name| dir.join(name).exists())
    }
}
