//! Lends files by copying them, for when an overlay is unavailable or cannot be trusted.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::loans::{Standing, holds_no_code};
use super::relocation::Relocation;
use super::{LoanKind, Loans, Stems, Unreadable};
use crate::gate::tree::platform;
use crate::gate::tree::{self, RelPath, Visit};
use crate::{Error, Result};

/// A larger cache is not copied, because the checks can probably rebuild it sooner.
const MAX_CACHE_BYTES: u64 = 2 << 30;

/// Copies the lent files, except those that may not match the judged tree.
pub(super) struct Copier<'a> {
    pub workspace: &'a Path,
    pub loans: &'a Loans,
    pub deleted: &'a Stems,
    pub relocation: &'a Relocation,
    pub unreadable: &'a Unreadable,
}

impl Copier<'_> {
    /// Copies the directory, file or link `from` to `to`, and leaves alone what is there already.
    /// Returns whether any of it has changed since the snapshot.
    pub(super) fn copy(&self, from: &Path, to: &Path, kind: LoanKind) -> Result<bool> {
        let Ok(top) = fs::symlink_metadata(from) else { return Ok(true) };
        let mut entries = vec![(from.to_owned(), top.clone())];
        entries.extend(tree::scan(top.is_dir().then(|| from.to_owned()), |entry| {
            let path = entry.path();
            let is_withheld =
                self.relative(&path).is_some_and(|it| self.loans.withheld.contains_key(&it));
            match entry.metadata() {
                _ if is_withheld => Visit::Skip,
                Ok(metadata) => Visit::FoundAndEnter((path, metadata)),
                Err(error) => {
                    self.unreadable.note_if_denied(&path, &error);
                    Visit::Skip
                }
            }
        })?);
        if kind == LoanKind::Cache
            && entries.iter().map(|(_, it)| it.len()).sum::<u64>() > MAX_CACHE_BYTES
        {
            return Ok(false);
        }

        let target = |source: &Path| {
            PathBuf::from_iter(to.iter().chain(source.iter().skip(from.iter().count())))
        };
        let (dirs, files): (Vec<_>, Vec<_>) = entries.into_iter().partition(|(_, it)| it.is_dir());
        for (source, metadata) in &dirs {
            self.unreadable.probe(source, metadata);
            let dir = target(source);
            // Nothing is written through a link that the agent has put in a directory's place.
            if fs::symlink_metadata(&dir).is_ok_and(|it| !it.is_dir()) {
                return Ok(false);
            }
            fs::create_dir_all(&dir).map_err(Error::at("create", &dir))?;
        }
        let standings = tree::in_parallel(&files, |(source, metadata), _| {
            let is_environment = kind == LoanKind::Environment
                || self
                    .relative(source)
                    .is_some_and(|it| it.is_within_any(&self.loans.environments));
            match self.copy_file(source, metadata, &target(source), is_environment) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(Standing::Changed),
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    // The refusal may concern the target instead, so the source is tried alone.
                    self.unreadable.probe(source, metadata);
                    Ok(Standing::Good)
                }
                copied => copied.map_err(Error::at("lend", source)),
            }
        })?;
        let of_dirs = dirs
            .iter()
            .map(|(dir, it)| (dir, self.loans.standing(dir.as_os_str(), it, true, self.deleted)));
        let mut all = files.iter().map(|(file, _)| file).zip(standings).chain(of_dirs);
        Ok(all.any(|(path, standing)| {
            standing == Standing::Changed && !path.iter().any(holds_no_code)
        }))
    }

    fn copy_file(
        &self,
        source: &Path,
        listed: &Metadata,
        target: &Path,
        is_environment: bool,
    ) -> io::Result<Standing> {
        if target.symlink_metadata().is_ok() || !(listed.is_file() || listed.is_symlink()) {
            return Ok(Standing::Good);
        }
        if listed.is_symlink() {
            platform::copy_link(source, target)?;
        } else {
            // This shares blocks with the source on file systems that can.
            fs::copy(source, target)?;
        }
        // The source is examined after the copy, so that a change during it is noticed too.
        let metadata = fs::symlink_metadata(source)?;
        let name = source.file_name().unwrap_or_default();
        let standing = self.loans.standing(name, &metadata, is_environment, self.deleted);
        let time = match standing {
            Standing::Changed | Standing::Orphaned => {
                return platform::remove_file(target).map(|()| standing);
            }
            Standing::PostDated => SystemTime::UNIX_EPOCH + Duration::from_secs(86_400),
            Standing::Good => metadata.modified()?,
        };
        let is_rewritten = self.relocation.apply(target, listed.is_symlink(), is_environment)?;
        // A rewritten module keeps its new time, so that Python does not use its old bytecode.
        if listed.is_file() && !(is_rewritten && is_environment) {
            platform::set_modified(target, time)?;
        }
        Ok(standing)
    }

    fn relative(&self, path: &Path) -> Option<RelPath> {
        RelPath::parse(path.strip_prefix(self.workspace).ok()?)
    }
}
