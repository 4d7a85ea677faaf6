//! Which files belong to a run.

use std::collections::BTreeSet;
use std::path::Path;

use super::notes_dir;
use crate::Result;
use crate::gate::contract::{Contract, PathRules};
use crate::gate::tree::{self, IgnoreRules, RelPath, Scope};

/// Which files a workspace has, and what the contract makes of each.
#[derive(Debug)]
pub(crate) struct Selection {
    pub rules: PathRules,
    pub ignore: IgnoreRules,
    pub scope: Scope,
    /// Whether the workspace holds anything that the agent must not read.
    pub has_hidden: bool,
    /// The contract's own file, if it is in the workspace, and whether it is hidden.
    contract_file: Option<(RelPath, bool)>,
    pub(super) files: Vec<RelPath>,
    pub(super) empty_dirs: Vec<RelPath>,
}

impl Selection {
    pub(crate) fn take(
        workspace: &Path,
        contract: &Contract,
        mut tracked: BTreeSet<RelPath>,
    ) -> Result<Self> {
        let rules = contract.path_rules()?;
        if let Some(missing) = rules.carry.iter().find(|path| !workspace.join(path).exists()) {
            return Err(Contract::invalid(
                "carry",
                format_args!("the workspace has no `{missing}`"),
            ));
        }
        // Hidden tests are often ignored, to keep them out of the history.
        for prefix in &rules.hidden.fixed_prefixes {
            tracked.extend(
                tree::walk_all(workspace, prefix)?
                    .into_iter()
                    .filter(|path| rules.hidden.matches(path)),
            );
        }
        let left_out: Vec<_> =
            rules.carry.iter().chain(&rules.caches).cloned().chain([notes_dir()]).collect();
        let mut ignore = IgnoreRules::new(workspace, left_out.clone(), tracked);
        let listing = tree::walk_loading_ignores(workspace, &mut ignore)?;
        ignore.tracked = listing.files.iter().cloned().collect();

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
        Ok(Self {
            rules,
            ignore,
            scope: Scope::new(left_out, listing.kept),
            has_hidden: hides_files || hides_contract,
            contract_file: contract_file.map(|path| (path, hides_contract)),
            files: listing.files,
            empty_dirs: listing.empty_dirs,
        })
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
