//! Which files are not part of a tree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use super::{Digest, RelPath, existing_dir, in_parallel, inspect, tree_hash, walk};
use crate::{Result, text};

/// The rules that a workspace had when it was first walked. Later walks, of the
/// agent's copy, use them as they are.
#[derive(Clone, Debug)]
pub(crate) struct IgnoreRules {
    root: PathBuf,
    /// From outside the workspace, strongest first.
    outer: Vec<Gitignore>,
    /// By the directory that holds the file.
    inner: BTreeMap<RelPath, Gitignore>,
    /// Handled apart from the tree, whatever the rules say.
    pub left_out: Vec<RelPath>,
    /// Part of the tree, whatever the rules say.
    pub tracked: BTreeSet<RelPath>,
}

impl IgnoreRules {
    pub(crate) fn new(root: &Path, left_out: Vec<RelPath>, tracked: BTreeSet<RelPath>) -> Self {
        let mut rules = Self {
            root: root.to_owned(),
            outer: outer_rules(root),
            inner: BTreeMap::new(),
            left_out,
            tracked,
        };
        rules.outer.push(GitignoreBuilder::new(root).build_global().0);
        rules
    }

    /// Reads the `.gitignore` of a directory in the workspace.
    pub(super) fn learn(&mut self, dir: &RelPath) {
        let absolute = self.root.join(dir);
        self.inner.insert(dir.clone(), read_rules(&absolute, &absolute.join(".gitignore")));
    }

    pub(super) fn ignores(&self, path: &RelPath, is_dir: bool) -> bool {
        let dirs = path.parents().rev().chain([RelPath::default()]);
        let inner = dirs.filter_map(|dir| self.inner.get(&dir));
        first_match(inner.chain(&self.outer), &self.root.join(path), is_dir)
    }

    pub(super) fn tracks_below(&self, dir: &RelPath) -> bool {
        self.tracked.range(dir.below()).next().is_some()
    }
}

fn first_match<'a>(
    rules: impl IntoIterator<Item = &'a Gitignore>,
    path: &Path,
    is_dir: bool,
) -> bool {
    let mut answers = rules.into_iter().map(|rules| rules.matched(path, is_dir));
    answers.find(|answer| !answer.is_none()).is_some_and(|answer| answer.is_ignore())
}

/// The rules of the repository around `root`, unless they ignore `root` itself, which
/// makes it no part of that repository.
fn outer_rules(root: &Path) -> Vec<Gitignore> {
    let Some(top) = root.ancestors().find(|dir| dir.join(".git").exists()) else {
        return Vec::new();
    };
    let mut rules = vec![read_rules(top, &top.join(".git/info/exclude"))];
    let mut dir = top.to_owned();
    for name in root.strip_prefix(top).into_iter().flatten() {
        rules.insert(0, read_rules(&dir, &dir.join(".gitignore")));
        dir.push(name);
        if first_match(&rules, &dir, true) {
            return Vec::new();
        }
    }
    rules
}

fn read_rules(base: &Path, file: &Path) -> Gitignore {
    let mut builder = GitignoreBuilder::new(base);
    let bytes = if file.is_file() { fs::read(file).unwrap_or_default() } else { Vec::new() };
    for line in text::decode_lossy(&bytes).lines() {
        // Git, too, passes over a pattern that it cannot read.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// What a tree hash covers, beyond what the tree's own ignore files say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    /// Caches, carried folders and the artifacts folder.
    left_out: Vec<RelPath>,
    /// Files, or whole directories, that belong to the tree although a rule ignores them.
    kept: Vec<RelPath>,
}

impl Scope {
    /// A verdict has to fit in one journal entry, so a long list of kept files gives way to
    /// their directories. That can only make a matching tree look different, never the reverse.
    pub(crate) fn new(left_out: Vec<RelPath>, mut kept: Vec<RelPath>) -> Self {
        const MOST_KEPT: usize = 500;
        while kept.len() > MOST_KEPT {
            let depth = |path: &RelPath| path.parents().count();
            let Some(deepest @ 1..) = kept.iter().map(depth).max() else { break };
            let shorter = kept
                .into_iter()
                .map(|path| if depth(&path) == deepest { path.parent() } else { path });
            kept = Vec::from_iter(shorter.collect::<BTreeSet<_>>());
        }
        kept.truncate(MOST_KEPT);
        Self { left_out, kept }
    }

    /// Hashes the tree at `dir` as the gate would. It starts no process.
    pub fn hash_tree(&self, dir: impl AsRef<Path>) -> Result<Digest> {
        let dir = existing_dir("the tree", dir.as_ref())?;
        let kept =
            self.kept.iter().map(|path| walk::walk_all(&dir, path)).collect::<Result<Vec<_>>>()?;
        let mut rules =
            IgnoreRules::new(&dir, self.left_out.clone(), kept.into_iter().flatten().collect());
        let files = walk::walk_loading_ignores(&dir, &mut rules)?.files;
        let entries = in_parallel(&files, |path, buffer| inspect(&dir.join(path), buffer))?;
        Ok(tree_hash(&files.into_iter().zip(entries).collect()))
    }
}
