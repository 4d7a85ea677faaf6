//! The ignored files that a sandbox borrows from the workspace.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Unreadable;
use super::secrets::looks_secret;
use crate::Result;
use crate::gate::tree::platform::changed_at;
use crate::gate::tree::{self, Exclusion, Mark, RelPath, Visit};

/// What an ignored path holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoanKind {
    Environment,
    /// A directory that is tagged as a cache, such as Cargo's `target`.
    Cache,
    /// Anything else that the project ignores, such as build products and generated sources.
    Generated,
    /// A secret, or something that only the user's own settings exclude. It is never lent.
    Private,
}

/// How much a run lends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Terms {
    Nothing,
    /// Only environments are lent. This is for a workspace with hidden files, since its build
    /// products may reveal their contents.
    Environments,
    Everything,
}

#[derive(Clone, Debug)]
pub(crate) struct Loans {
    pub lent: BTreeMap<RelPath, LoanKind>,
    /// The ignored paths that are not lent, and the secrets inside those that are.
    pub withheld: BTreeMap<RelPath, LoanKind>,
    /// Every lent environment, including those inside another loan, as under `.tox`.
    pub environments: BTreeSet<RelPath>,
    /// When the snapshot began. A lent file that changed later may not match the snapshot.
    pub since: SystemTime,
}

impl Default for Loans {
    fn default() -> Self {
        Self {
            lent: BTreeMap::new(),
            withheld: BTreeMap::new(),
            environments: BTreeSet::new(),
            since: SystemTime::now(),
        }
    }
}

/// Whether a lent file can be trusted to match the judged tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Good,
    /// It has changed since the snapshot, so it may have been built from other code.
    Changed,
    /// It is dated in the future, so a build tool would never rebuild it.
    PostDated,
    /// It was compiled from a source that the agent has deleted, and could be used in place of that
    /// source.
    Orphaned,
}

impl Loans {
    pub(crate) fn choose(
        workspace: &Path,
        ignored: &[(RelPath, Exclusion)],
        terms: Terms,
        since: SystemTime,
    ) -> Result<Self> {
        let mut loans = Self { since, ..Self::default() };
        for (path, exclusion) in ignored {
            let Some(kind) = classify(&workspace.join(path), *exclusion) else { continue };
            let is_lent = match (terms, kind) {
                (Terms::Nothing, _) | (_, LoanKind::Private) => false,
                (Terms::Environments, _) => kind == LoanKind::Environment,
                (Terms::Everything, _) => true,
            };
            if is_lent { &mut loans.lent } else { &mut loans.withheld }.insert(path.clone(), kind);
        }
        loans.environments = loans.of_kind(LoanKind::Environment).cloned().collect();

        let generated = loans.of_kind(LoanKind::Generated).map(|path| workspace.join(path));
        let inside = tree::scan(generated.filter(|dir| tree::is_real_dir(dir)), |entry| {
            let path = entry.path();
            match tree::is_dir(entry).then(|| Mark::of(&path)).flatten() {
                Some(Mark::Environment) => Visit::Found((path, LoanKind::Environment)),
                Some(_) => Visit::Skip,
                None if looks_secret(&path) => Visit::Found((path, LoanKind::Private)),
                None => Visit::Enter,
            }
        })?;
        for (path, kind) in inside {
            let Some(path) = path.strip_prefix(workspace).ok().and_then(RelPath::parse) else {
                continue;
            };
            match kind {
                LoanKind::Environment => _ = loans.environments.insert(path),
                _ => _ = loans.withheld.insert(path, kind),
            }
        }
        Ok(loans)
    }

    fn of_kind(&self, kind: LoanKind) -> impl Iterator<Item = &RelPath> {
        self.lent.iter().filter(move |(_, it)| **it == kind).map(|(path, _)| path)
    }

    /// The lent caches and generated files. A build tool may decide by their modification times
    /// whether they are up to date.
    pub(crate) fn products(&self) -> impl Iterator<Item = &RelPath> {
        let products = self.of_kind(LoanKind::Cache).chain(self.of_kind(LoanKind::Generated));
        products.filter(|path| !holds_no_code(path.name()))
    }

    /// When the newest build product was built in this workspace. A product that was copied or
    /// unpacked into the workspace does not count, since its times say nothing about the sources
    /// beside it.
    pub(crate) fn last_build(&self, workspace: &Path) -> Result<Option<SystemTime>> {
        let built = |metadata: &Metadata| {
            metadata.modified().ok().filter(|_| metadata.is_file() && !was_restored(metadata))
        };
        let tops = self.products().map(|path| workspace.join(path));
        Ok(examine(tops.collect(), |_, metadata| built(metadata))?.into_iter().max())
    }

    /// Whether anything that is lent has a standing other than good. `deleted` has the stems of
    /// the files that the tree no longer holds. Paths that cannot be read are noted in `unreadable`.
    pub(super) fn any_suspect(
        &self,
        workspace: &Path,
        deleted: &Stems,
        unreadable: &Unreadable,
    ) -> Result<bool> {
        for is_environment in [true, false] {
            let loans = self.lent.iter().filter(|(path, kind)| {
                (**kind == LoanKind::Environment) == is_environment && !holds_no_code(path.name())
            });
            let tops: Vec<_> = loans.map(|(path, _)| workspace.join(path)).collect();
            let is_suspect = |path: &Path, metadata: &Metadata| {
                unreadable.probe(path, metadata);
                let name = path.file_name().unwrap_or_default();
                (self.standing(name, metadata, is_environment, deleted) != Standing::Good)
                    .then_some(())
            };
            if tops.iter().any(|top| top.symlink_metadata().is_err())
                || !examine(tops, is_suspect)?.is_empty()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn standing(
        &self,
        name: &OsStr,
        metadata: &Metadata,
        is_environment: bool,
        deleted: &Stems,
    ) -> Standing {
        if changed_at(metadata) > self.since {
            Standing::Changed
        } else if is_environment || !metadata.is_file() {
            Standing::Good
        } else if metadata.modified().is_ok_and(|modified| modified > self.since) {
            Standing::PostDated
        } else if !deleted.is_empty() && is_object(name) && deleted.contains(&stem(name)) {
            Standing::Orphaned
        } else {
            Standing::Good
        }
    }
}

/// A set of file names, each cut off at its first dot.
pub(crate) type Stems = BTreeSet<String>;

pub(crate) fn stem(name: &OsStr) -> String {
    name.to_string_lossy().split('.').next().unwrap_or_default().to_owned()
}

fn is_object(name: &OsStr) -> bool {
    let extension = Path::new(name).extension().unwrap_or_default();
    ["o", "lo", "obj", "class", "pyc", "so"].iter().any(|object| extension == *object)
}

/// Whether a file was put in place later than it was written, as by `cp -p` or `tar`.
pub(crate) fn was_restored(metadata: &Metadata) -> bool {
    let gap = metadata
        .modified()
        .ok()
        .and_then(|modified| changed_at(metadata).duration_since(modified).ok());
    gap > Some(Duration::from_millis(50))
}

/// Whether `name` is a file or directory that editors and test runners write all the time, and that
/// no program loads in place of a source.
pub(super) fn holds_no_code(name: &OsStr) -> bool {
    const NAMES: [&str; 8] = [
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".coverage",
        ".idea",
        ".vscode",
        ".DS_Store",
    ];
    NAMES.iter().any(|known| name == *known)
        || [&b".log"[..], b".swp"].iter().any(|end| name.as_encoded_bytes().ends_with(end))
}

/// Looks at `tops` and everything below them, apart from what holds no code.
fn examine<T: Send>(
    tops: Vec<PathBuf>,
    look: impl Fn(&Path, &Metadata) -> Option<T> + Sync,
) -> Result<Vec<T>> {
    let own = tops.iter().filter_map(|top| look(top, &fs::symlink_metadata(top).ok()?));
    let mut found: Vec<_> = own.collect();
    found.extend(tree::scan(tops.into_iter().filter(|top| tree::is_real_dir(top)), |entry| {
        let path = entry.path();
        if path.file_name().is_some_and(holds_no_code) {
            return Visit::Skip;
        }
        entry
            .metadata()
            .ok()
            .and_then(|metadata| look(&path, &metadata))
            .map_or(Visit::Enter, Visit::FoundAndEnter)
    })?);
    Ok(found)
}

/// Says what kind of loan an ignored path is. Returns `None` for a special file and for Python
/// bytecode, which are neither lent nor reported as withheld. Python regenerates bytecode quickly,
/// and could use a stale file, because it compares only the source's size and its modification time
/// in whole seconds.
fn classify(path: &Path, exclusion: Exclusion) -> Option<LoanKind> {
    let kind = fs::symlink_metadata(path).ok()?.file_type();
    let is_dir = kind.is_dir() || (kind.is_symlink() && path.is_dir());
    let is_special = !(is_dir || kind.is_file() || kind.is_symlink());
    if is_special || path.extension().is_some_and(|extension| extension == "pyc") {
        return None;
    }
    Some(match is_dir.then(|| Mark::of(path)).flatten() {
        Some(Mark::Bytecode) => return None,
        Some(Mark::Environment) => LoanKind::Environment,
        Some(Mark::Cache) => LoanKind::Cache,
        None if exclusion != Exclusion::Project
            || looks_secret(path)
            || path.ends_with("secrets") =>
        {
            LoanKind::Private
        }
        None if path.ends_with("node_modules") => LoanKind::Environment,
        None => LoanKind::Generated,
    })
}
