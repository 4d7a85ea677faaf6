//! Which files a tree hash covers.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Digest, Exclusion, IgnoreRules, Listing, Mark, Naming, RelPath, Walk, existing_dir,
    in_parallel, inspect, is_real_dir, mark_executables, tree_hash, walk_all,
};
use crate::Result;

/// Each list of a scope is cut to this length, because a verdict has to fit in one journal entry.
/// Cutting a list can make a matching tree look different, but never the reverse.
const MOST_PATHS: usize = 500;

/// What a tree hash covers, beyond what the project's own `.gitignore` files say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    /// The paths that are not part of the tree although no `.gitignore` covers them: caches,
    /// carried folders, the notes folder, and what the user's own settings excluded.
    left_out: Vec<RelPath>,
    /// Files, or whole directories, that belong to the tree although a rule ignores them.
    kept: Vec<RelPath>,
    /// How many directories above the tree have a `.gitignore` that applies. It is `None` in a
    /// verdict from the first version of Kumiki. The rules then come from the repository that the
    /// tree is found in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parent_levels: Option<usize>,
}

impl Scope {
    /// Returns the scope with which anybody can list the same files as `listing`, whatever their
    /// own git settings are.
    pub(crate) fn describe(
        root: &Path,
        parent_levels: usize,
        listing: &Listing,
        mut left_out: Vec<RelPath>,
    ) -> Self {
        let mut rules = IgnoreRules::new(root).with_parents(parent_levels);
        for (path, exclusion) in &listing.ignored {
            let is_cache = matches!(exclusion, Exclusion::Marked(Mark::Cache | Mark::Bytecode));
            if !is_cache && rules.exclusion(path, is_real_dir(&root.join(path))).is_none() {
                left_out.push(path.clone());
            }
        }
        left_out.truncate(MOST_PATHS);

        let tagged =
            listing.files.iter().filter(|path| Naming::HOST.is_named(path, Mark::CACHE_TAG));
        let tagged: BTreeSet<_> = tagged.map(RelPath::parent).collect();
        let is_in_cache = |path: &RelPath| {
            path.parents()
                .any(|dir| Naming::HOST.is_named(&dir, "__pycache__") || tagged.contains(&dir))
        };
        let is_kept = |path: &&RelPath| is_in_cache(path) || rules.exclusion(path, false).is_some();
        let kept = shortened(listing.files.iter().filter(is_kept).cloned().collect());
        Self { left_out, kept, parent_levels: Some(parent_levels) }
    }

    /// Hashes the tree at `dir` as the gate did. It starts no process, and the caller's own git
    /// settings do not affect the result.
    pub fn hash_tree(&self, dir: impl AsRef<Path>) -> Result<Digest> {
        let dir = existing_dir("the tree", dir.as_ref())?;
        let kept = self.kept.iter().map(|path| walk_all(&dir, path)).collect::<Result<Vec<_>>>()?;
        let mut walk = Walk::new(&dir);
        walk.tracked = Arc::new(kept.into_iter().flatten().collect());
        walk.left_out.extend(self.left_out.iter().cloned());
        let rules = match self.parent_levels {
            Some(levels) => IgnoreRules::new(&dir).with_parents(levels),
            None => IgnoreRules::new(&dir).with_repository(),
        };
        let listing = rules.list(walk)?;
        listing.check_names()?;
        let files = listing.files;
        let entries = in_parallel(&files, |path, buffer| inspect(&dir.join(path), buffer))?;
        let mut tree = files.into_iter().zip(entries).collect();
        mark_executables(&dir, &mut tree)?;
        Ok(tree_hash(&tree))
    }
}

/// Replaces the deepest paths with their parent directories until the list is short enough.
fn shortened(mut kept: Vec<RelPath>) -> Vec<RelPath> {
    while kept.len() > MOST_PATHS {
        let depth = |path: &RelPath| path.parents().count();
        let Some(deepest @ 1..) = kept.iter().map(depth).max() else { break };
        let shorter =
            kept.into_iter().map(|path| if depth(&path) == deepest { path.parent() } else { path });
        kept = Vec::from_iter(shorter.collect::<BTreeSet<_>>());
    }
    kept.truncate(MOST_PATHS);
    kept
}
