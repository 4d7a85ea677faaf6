//! Which files belong to a run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::ignores::Ignores;
use super::{Repository, notes_dir};
use crate::Result;
use crate::gate::contract::{Contract, PathRules};
use crate::gate::sandbox::{Loans, Terms};
use crate::gate::tree::{self, Listing, RelPath, Scope, Visit, Walk, blocking};
use crate::kill_switch::Watch;

/// Which files a workspace has, and what the contract makes of each.
#[derive(Debug)]
pub(crate) struct Selection {
    pub rules: PathRules,
    pub scope: Scope,
    /// The paths that `carry` names or matches.
    pub carried: Vec<RelPath>,
    /// Whether the workspace holds anything that the agent must not read.
    pub has_hidden: bool,
    pub files: Arc<BTreeSet<RelPath>>,
    /// What lies in a sandbox's tree without being part of it: carried and lent paths, caches and notes.
    pub(super) foreign: BTreeSet<RelPath>,
    pub(super) ignores: Ignores,
    pub(super) empty_dirs: Vec<RelPath>,
    lends: bool,
    /// The contract's own file, if it is in the workspace, and whether it is hidden.
    contract_file: Option<(RelPath, bool)>,
}

impl Selection {
    /// Selects the workspace's files by `contract`, and also returns what the workspace lends.
    pub(crate) async fn take(
        workspace: &Path,
        contract: &Contract,
        watch: &Watch,
    ) -> Result<(Self, Loans)> {
        let (since, rules) = (SystemTime::now(), contract.path_rules()?);
        let root = workspace.to_owned();
        let (rules, carried, hidden) = blocking(move || {
            let (carried, hidden) = (find_carried(&root, &rules)?, find_hidden(&root, &rules)?);
            Ok((rules, carried, hidden))
        })
        .await?;
        let left_out: Vec<_> =
            carried.iter().chain(&rules.caches).cloned().chain([notes_dir()]).collect();
        let mut walk = Walk::new(workspace);
        walk.tracked = Arc::new(hidden);
        walk.left_out.extend(left_out.iter().cloned());
        walk.skips_environments = contract.lends();
        let (ignores, listing) = Ignores::list_workspace(workspace, walk, watch).await?;
        listing.check_names()?;

        let hides_files = listing.files.iter().any(|path| rules.hidden.matches(path));
        if !contract.hidden_files.is_empty() && !hides_files {
            return Err(Contract::invalid("hiddenFiles", "no file in the workspace matches"));
        }
        let contract_file = contract
            .source
            .as_deref()
            .and_then(|file| RelPath::parse(file.strip_prefix(workspace).ok()?));
        let hides_contract =
            contract_file.is_some() && contract.checks.iter().any(|check| check.hidden);
        let (has_hidden, lends) = (hides_files || hides_contract, contract.lends());
        let terms = match (lends, has_hidden) {
            (false, _) => Terms::Nothing,
            (true, true) => Terms::Environments,
            (true, false) => Terms::Everything,
        };
        let workspace = workspace.to_owned();
        blocking(move || {
            let loans = Loans::choose(&workspace, &listing.ignored, terms, since)?;
            let scope =
                Scope::describe(&workspace, ignores.parent_levels(), &listing, left_out.clone());
            let Listing { files, empty_dirs, .. } = listing;
            let selection = Self {
                foreign: left_out.into_iter().chain(loans.lent.keys().cloned()).collect(),
                files: Arc::new(files.into_iter().collect()),
                contract_file: contract_file.map(|path| (path, hides_contract)),
                rules,
                scope,
                carried,
                has_hidden,
                ignores,
                empty_dirs,
                lends,
            };
            Ok((selection, loans))
        })
        .await
    }

    /// Lists a sandbox's tree by the workspace's ignore rules. `scratch` is a path where the rules
    /// can be written out.
    pub(super) async fn list_copy(&self, root: &Path, scratch: &Path) -> Result<Listing> {
        let mut walk = Walk::new(root);
        (walk.tracked, walk.left_out) = (Arc::clone(&self.files), self.foreign.clone());
        (walk.skips_environments, walk.is_own) = (self.lends, true);
        self.ignores.list_copy(walk, scratch).await
    }

    /// The workspace's repository, and those inside it, by the directory that each governs.
    pub(crate) fn repositories(&self) -> impl Iterator<Item = (&RelPath, &Repository)> {
        self.ignores.repositories.iter()
    }

    pub(crate) fn is_hidden(&self, path: &RelPath) -> bool {
        self.rules.hidden.matches(path)
            || self.contract_file.as_ref().is_some_and(|(file, hidden)| *hidden && file == path)
    }

    pub(crate) fn is_writable(&self, path: &RelPath) -> bool {
        self.rules.writable.matches(path)
            && !self.is_hidden(path)
            && self.contract_file.as_ref().is_none_or(|(file, _)| file != path)
    }
}

/// Finds the hidden files without regard to the ignore rules, because hidden tests are often
/// ignored to keep them out of the history.
fn find_hidden(workspace: &Path, rules: &PathRules) -> Result<BTreeSet<RelPath>> {
    let mut hidden = BTreeSet::new();
    for prefix in &rules.hidden.fixed_prefixes {
        hidden.extend(
            tree::walk_all(workspace, prefix)?
                .into_iter()
                .filter(|path| rules.hidden.matches(path)),
        );
    }
    Ok(hidden)
}

fn find_carried(workspace: &Path, rules: &PathRules) -> Result<Vec<RelPath>> {
    if let Some(missing) = rules.carry.iter().find(|path| !workspace.join(path).exists()) {
        return Err(Contract::invalid("carry", format_args!("the workspace has no `{missing}`")));
    }
    if rules.carry_patterns.is_empty() {
        return Ok(rules.carry.clone());
    }
    let named: BTreeSet<_> = rules.carry.iter().chain(&rules.caches).collect();
    let mut matched = tree::scan([PathBuf::from(workspace)], |entry| {
        match entry.path().strip_prefix(workspace).ok().and_then(RelPath::parse) {
            Some(path) if path.name() == ".git" || named.contains(&path) => Visit::Skip,
            Some(path) if rules.carry_patterns.matches(&path) => Visit::Found(path),
            _ => Visit::Enter,
        }
    })?;
    if matched.is_empty() {
        return Err(Contract::invalid("carry", "nothing in the workspace matches its patterns"));
    }
    matched.sort();
    let outermost: BTreeSet<_> = matched.iter().cloned().collect();
    let plain = rules.carry.iter().filter(|path| !path.is_within_any(&outermost));
    Ok(plain.cloned().chain(matched).collect())
}
