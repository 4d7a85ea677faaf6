//! Ignore rules that are read without git, for a project that has no repository and for verifying
//! a receipt, which starts no process.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Exclusion, Listing, RelPath, Walk};
use crate::{Result, text};

/// The `.gitignore` files at and below one directory, each read when it is first needed.
#[derive(Debug)]
pub(crate) struct IgnoreRules {
    root: PathBuf,
    /// The rules that come from outside the directory, in order of precedence.
    outer: Vec<(Gitignore, Exclusion)>,
    /// For each directory met so far: its own rules, and whether it is ignored as a whole.
    dirs: BTreeMap<RelPath, (Gitignore, Option<Exclusion>)>,
}

impl IgnoreRules {
    pub(crate) fn new(root: &Path) -> Self {
        let own = read_rules(root, &root.join(".gitignore"));
        let dirs = BTreeMap::from([(RelPath::default(), (own, None))]);
        Self { root: root.to_owned(), outer: Vec::new(), dirs }
    }

    /// Adds the `.gitignore` files of this many directories above the root.
    pub(super) fn with_parents(mut self, levels: usize) -> Self {
        let parents = self.root.ancestors().skip(1).take(levels);
        let rules =
            parents.map(|dir| (read_rules(dir, &dir.join(".gitignore")), Exclusion::Project));
        self.outer.extend(rules);
        self
    }

    /// Adds the rules of the repository around the root. If those rules ignore the root itself,
    /// they are not added, because the root is then no part of that repository.
    pub(super) fn with_repository(self) -> Self {
        let mut ancestors = self.root.ancestors().enumerate();
        let Some((levels, top)) = ancestors.find(|(_, dir)| super::is_work_tree_top(dir)) else {
            return self;
        };
        let inside = self.root.strip_prefix(top).ok().and_then(RelPath::parse);
        let excludes = (read_rules(top, &top.join(".git/info/exclude")), Exclusion::Personal);
        let mut around = Self { outer: vec![excludes.clone()], ..Self::new(top) };
        if inside.is_some_and(|inside| around.exclusion(&inside, true).is_some()) {
            return self;
        }
        let mut rules = self.with_parents(levels);
        rules.outer.push(excludes);
        rules
    }

    /// Adds the user's global ignore file.
    pub(crate) fn with_global(mut self) -> Self {
        self.outer.push((GitignoreBuilder::new(&self.root).build_global().0, Exclusion::Personal));
        self
    }

    /// Why `path` is ignored, if it or a directory above it is.
    pub(crate) fn exclusion(&mut self, path: &RelPath, is_dir: bool) -> Option<Exclusion> {
        let parent = path.parent();
        if !self.dirs.contains_key(&parent) {
            let (exclusion, dir) = (self.exclusion(&parent, true), self.root.join(&parent));
            self.dirs
                .insert(parent.clone(), (read_rules(&dir, &dir.join(".gitignore")), exclusion));
        }
        if let Some((_, Some(exclusion))) = self.dirs.get(&parent) {
            return Some(*exclusion);
        }
        let absolute = self.root.join(path);
        let dirs = path.parents().rev().chain([RelPath::default()]);
        let inner = dirs.filter_map(|dir| Some((&self.dirs.get(&dir)?.0, Exclusion::Project)));
        for (rules, exclusion) in inner.chain(self.outer.iter().map(|(rules, why)| (rules, *why))) {
            let answer = rules.matched(&absolute, is_dir);
            if !answer.is_none() {
                return answer.is_ignore().then_some(exclusion);
            }
        }
        None
    }

    /// Finishes `walk` by these rules.
    pub(super) fn list(mut self, mut walk: Walk) -> Result<Listing> {
        loop {
            let untracked = walk.advance()?;
            if untracked.is_empty() {
                return Ok(walk.finish());
            }
            for entry in untracked {
                let exclusion = self.exclusion(&entry.path, entry.kind.is_dir());
                walk.settle(entry, exclusion);
            }
        }
    }
}

fn read_rules(base: &Path, file: &Path) -> Gitignore {
    if !file.is_file() {
        return Gitignore::empty();
    }
    let mut builder = GitignoreBuilder::new(base);
    for line in text::format_1::decode_lossy(&fs::read(file).unwrap_or_default()).lines() {
        // Git, too, passes over a pattern that it cannot read.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
