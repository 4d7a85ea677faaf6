//! Which files a workspace ignores. Git is asked wherever there is a repository.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Repository;
use crate::gate::tree::{
    self, Exclusion, IgnoreRules, Listing, RelPath, Untracked, Walk, blocking,
};
use crate::kill_switch::Watch;
use crate::{Error, Result};

/// The rules that a workspace had when it was listed. The agent's tree is listed by them too, so
/// the agent cannot change them.
#[derive(Clone, Debug)]
pub(crate) struct Ignores {
    /// The repositories, keyed by the directory of the workspace that each governs. The root's
    /// repository may have its top above the workspace.
    pub repositories: BTreeMap<RelPath, Repository>,
    /// The workspace's path, relative to the top of the outermost repository.
    prefix: PathBuf,
    /// The path of each `.gitignore`, relative to the top of the outermost repository, and its
    /// content.
    files: Vec<(PathBuf, Vec<u8>)>,
    watch: Watch,
}

impl Ignores {
    /// Lists the workspace. A repository that git cannot read is an error, since without its index
    /// a tracked file could be taken for an ignored one.
    pub(super) async fn list_workspace(
        workspace: &Path,
        mut walk: Walk,
        watch: &Watch,
    ) -> Result<(Self, Listing)> {
        let mut ignores = Self {
            repositories: BTreeMap::new(),
            prefix: PathBuf::new(),
            files: Vec::new(),
            watch: watch.clone(),
        };
        if let Some(top) = crate::gate::tree::work_tree_top(workspace) {
            let repository = Repository::open(top, watch).await?;
            let tracked = repository.tracked(workspace, watch).await?;
            let prefix = workspace.strip_prefix(top).unwrap_or(Path::new("")).to_owned();
            // An enclosing repository is disregarded if it ignores the whole workspace, as a
            // repository of dotfiles may.
            let is_outside = top != workspace
                && tracked.is_empty()
                && repository.exclusions(top, std::slice::from_ref(&prefix), watch).await?[0]
                    .is_some();
            if !is_outside {
                Arc::make_mut(&mut walk.tracked).extend(tracked);
                ignores.repositories.insert(RelPath::default(), repository);
                ignores.prefix = prefix;
            }
        }

        let top = workspace.ancestors().nth(ignores.parent_levels()).unwrap_or(workspace);
        let listing = loop {
            let untracked;
            (walk, untracked) = advance(walk).await?;
            for dir in std::mem::take(&mut walk.listing.repositories) {
                ignores.add_nested(workspace, dir, &mut walk).await?;
            }
            if untracked.is_empty() {
                break walk.finish();
            }
            ignores.settle(top, untracked, &mut walk).await?;
        };

        let above = ignores.prefix.ancestors().skip(1).map(|dir| dir.join(".gitignore"));
        let names: Vec<_> = above
            .chain(listing.ignore_files.iter().map(|path| ignores.prefix.join(path)))
            .collect();
        let top = top.to_owned();
        let read = move |name: PathBuf| Some((name.clone(), fs::read(top.join(name)).ok()?));
        ignores.files = blocking(move || Ok(names.into_iter().filter_map(read).collect())).await?;
        Ok((ignores, listing))
    }

    /// Lists a copy of the workspace. `scratch` is a path where the rules can be written out.
    pub(super) async fn list_copy(&self, mut walk: Walk, scratch: &Path) -> Result<Listing> {
        let mut rules = self.files.clone();
        tree::remove(scratch)?;
        loop {
            let untracked;
            (walk, untracked) = advance(walk).await?;
            if untracked.is_empty() {
                return Ok(walk.finish());
            }
            // Each directory is created beside the rules, because some rules match only
            // directories.
            let dirs =
                untracked.iter().filter(|entry| entry.kind.is_dir()).map(|entry| &entry.path);
            let dirs = dirs.chain(self.repositories.keys()).map(|dir| self.prefix.join(dir));
            let (top, dirs, files) =
                (scratch.to_owned(), Vec::from_iter(dirs), std::mem::take(&mut rules));
            blocking(move || write_rules(&top, &dirs, &files).map_err(Error::at("write", &top)))
                .await?;
            self.settle(scratch, untracked, &mut walk).await?;
        }
    }

    /// How many directories above the workspace have rules that apply in it.
    pub(super) fn parent_levels(&self) -> usize {
        self.prefix.iter().count()
    }

    /// Those of `paths` that git keeps in LFS.
    pub(super) async fn in_lfs(&self, paths: &[&RelPath]) -> Result<BTreeSet<RelPath>> {
        match self.repositories.get(&RelPath::default()) {
            Some(repository) => {
                repository.in_lfs(&repository.top.join(&self.prefix), paths, &self.watch).await
            }
            None => Ok(BTreeSet::new()),
        }
    }

    /// Adds the repository in `dir`. If git cannot read its `.git`, that is an error only in a
    /// submodule. Anywhere else, as in a test's fixtures, git itself does not take it for a
    /// repository, so the gate does not either.
    async fn add_nested(&mut self, workspace: &Path, dir: RelPath, walk: &mut Walk) -> Result<()> {
        let repository = match Repository::open(&workspace.join(&dir), &self.watch).await {
            Err(_) if !walk.tracked.contains(&dir) => return Ok(()),
            opened => opened?,
        };
        let tracked = repository.tracked(&repository.top, &self.watch).await?;
        Arc::make_mut(&mut walk.tracked)
            .extend(tracked.iter().map(|path| dir.join(path.as_path())));
        self.repositories.insert(dir, repository);
        Ok(())
    }

    /// Decides whether each entry is ignored, by asking the innermost repository that holds it.
    /// `top` is the directory that has the rules.
    async fn settle(&self, top: &Path, untracked: Vec<Untracked>, walk: &mut Walk) -> Result<()> {
        let mut by_repository: BTreeMap<Option<RelPath>, Vec<Untracked>> = BTreeMap::new();
        for entry in untracked {
            let owner = entry
                .path
                .parents()
                .rev()
                .chain([RelPath::default()])
                .find(|dir| self.repositories.contains_key(dir));
            by_repository.entry(owner).or_default().push(entry);
        }
        for (owner, entries) in by_repository {
            let exclusions = match owner {
                Some(dir) => self.ask_git(top, &dir, &entries).await?,
                None => {
                    let mut rules = IgnoreRules::new(top).with_global();
                    entries
                        .iter()
                        .map(|entry| rules.exclusion(&entry.path, entry.kind.is_dir()))
                        .collect()
                }
            };
            entries
                .into_iter()
                .zip(exclusions)
                .for_each(|(entry, exclusion)| walk.settle(entry, exclusion));
        }
        Ok(())
    }

    async fn ask_git(
        &self,
        top: &Path,
        dir: &RelPath,
        entries: &[Untracked],
    ) -> Result<Vec<Option<Exclusion>>> {
        let work_tree = if dir.is_root() { PathBuf::new() } else { self.prefix.join(dir) };
        let from_top = |entry: &Untracked| {
            self.prefix.join(&entry.path).iter().skip(work_tree.iter().count()).collect()
        };
        let paths: Vec<PathBuf> = entries.iter().map(from_top).collect();
        self.repositories[dir].exclusions(&top.join(work_tree), &paths, &self.watch).await
    }
}

async fn advance(mut walk: Walk) -> Result<(Walk, Vec<Untracked>)> {
    blocking(move || walk.advance().map(|untracked| (walk, untracked))).await
}

fn write_rules(top: &Path, dirs: &[PathBuf], files: &[(PathBuf, Vec<u8>)]) -> std::io::Result<()> {
    let holders = files.iter().filter_map(|(name, _)| name.parent());
    holders.chain([Path::new("")]).try_for_each(|dir| fs::create_dir_all(top.join(dir)))?;
    files.iter().try_for_each(|(name, content)| fs::write(top.join(name), content))?;
    // A failure is ignored. It happens only where the agent has replaced a `.gitignore` with a
    // directory, and that does not change which paths are ignored.
    dirs.iter().for_each(|dir| _ = fs::create_dir_all(top.join(dir)));
    Ok(())
}
