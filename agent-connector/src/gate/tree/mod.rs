//! Trees of files as values: listing, hashing, storing and writing them.

mod digest;
mod disk;
mod git_index;
mod ignore_rules;
pub(crate) mod links;
mod mark;
mod naming;
mod pack;
pub(crate) mod patch;
mod path;
mod patterns;
pub(crate) mod platform;
mod scan;
mod scope;
mod walk;
mod watcher;
mod work_tree;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

pub use digest::Digest;
pub(crate) use disk::*;
pub(crate) use git_index::mark_executables;
pub(crate) use ignore_rules::IgnoreRules;
pub(crate) use mark::Mark;
pub(crate) use naming::{Naming, Spellings};
pub(crate) use pack::{Pack, inspect, is_unchanged};
pub(crate) use path::RelPath;
pub(crate) use patterns::Patterns;
pub(crate) use scan::{Visit, is_dir, scan};
pub use scope::Scope;
pub(crate) use walk::{Exclusion, Listing, Untracked, Walk, walk_all};
pub(crate) use watcher::Watcher;
pub(crate) use work_tree::{is_work_tree_top, work_tree_top};

/// What a tree holds at one path. Only content, links and the executable bit count.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub kind: Kind,
    /// The hash of the file's content, or of the link's target.
    pub digest: Digest,
    pub size: u64,
    /// Where the content starts in its pack.
    pub offset: u64,
}

/// Where files have no executable bit, a file on disk still equals the entry that it was written from.
impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        let is_same_kind = match platform::HAS_EXECUTABLE_BIT {
            true => self.kind == other.kind,
            false => (self.kind == Kind::Link) == (other.kind == Kind::Link),
        };
        is_same_kind && self.digest == other.digest
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    File,
    Executable,
    Link,
}

impl Kind {
    /// The mode by which git, and our tree hash, know this kind.
    pub(crate) fn git_mode(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
        }
    }
}

/// Every file and link of a tree. Directories are implied.
pub(crate) type Manifest = BTreeMap<RelPath, Entry>;

pub(crate) fn tree_hash(manifest: &Manifest) -> Digest {
    let mut hasher = Sha256::new_with_prefix(b"kumiki-tree-1\0");
    for (path, entry) in manifest {
        for part in [
            entry.kind.git_mode().as_bytes(),
            b" ",
            path.as_bytes(),
            b"\0",
            entry.digest.as_bytes(),
        ] {
            hasher.update(part);
        }
    }
    Digest::finish(hasher)
}

/// One path that differs between two trees.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    pub path: RelPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

pub(crate) fn apply<'a>(
    start: &Manifest,
    changes: impl IntoIterator<Item = &'a Change>,
) -> Manifest {
    let mut manifest = start.clone();
    for change in changes {
        match change.after {
            Some(entry) => manifest.insert(change.path.clone(), entry),
            None => manifest.remove(&change.path),
        };
    }
    manifest
}
