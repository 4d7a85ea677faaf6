//! Emptying the staging directories, once a release has been committed or undone.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::intent::Step;
use super::transaction::{IGNORE_FILE, Transaction};
use crate::gate::tree::{RelPath, platform};
use crate::{Error, Result};

/// How a release ended, which decides what is worth keeping.
#[derive(Clone, Copy)]
pub(super) enum Ending<'a> {
    Committed,
    /// The release was undone. Its new files for these paths are kept, because the user may already
    /// have seen them in the workspace.
    Undone(&'a BTreeSet<RelPath>),
}

/// Where the contents of the staging directories went.
#[derive(Debug, Default)]
pub(super) struct Cleared {
    /// The directory in the state directory, if any file went there.
    pub kept_in: Option<PathBuf>,
    /// The files that hold the user's work, but could not go back to their original paths.
    pub rescued: Vec<PathBuf>,
}

impl Transaction<'_> {
    pub(super) fn clear(&self, ending: Ending<'_>) -> Result<Cleared> {
        // Sync the state directory before any old file is removed. Otherwise a loss of power could
        // bring back the open intent, and its undo would need those files.
        self.workspace.sync(&self.files.state)?;
        let mut cleared = Cleared::default();
        let slots = self.slots()?;
        let open = self
            .workspace
            .disk
            .open_for_writing(&slots.iter().map(|(_, slot)| slot.clone()).collect());
        for (index, slot) in slots {
            let step = index.map(|index| &self.intent.steps[index]);
            let is_gone = match step {
                Some(_) if !self.intent.is_staged => self.discard(&slot).map(|()| true)?,
                Some(step) if !open.contains(&slot) => {
                    self.put_away(&slot, step, ending, &mut cleared)?
                }
                _ => false,
            };
            if !is_gone {
                cleared.rescued.push(self.rescue(&slot, step)?);
            }
        }
        for anchor in self.intent.anchors() {
            let dir = self.intent.staging_dir(&anchor);
            if self.workspace.has_dir(&dir)? {
                self.workspace.remove_file(&self.workspace.root.join(&dir).join(IGNORE_FILE))?;
                self.workspace.remove_if_empty(&dir)?;
            }
        }
        if let Ending::Committed = ending {
            // Like git, a release removes the directories that its deletions leave empty.
            let deletions = self.intent.steps.iter().filter(|step| step.change.after.is_none());
            let dirs: BTreeSet<_> = deletions.flat_map(|step| step.change.path.parents()).collect();
            dirs.iter().rev().try_for_each(|dir| self.workspace.remove_if_empty(dir))?;
        }
        self.sync_dirs()?;
        Ok(cleared)
    }

    /// Empties a slot. Returns false, and leaves the slot alone, if it may hold the only copy of
    /// the user's work.
    fn put_away(
        &self,
        slot: &Path,
        step: &Step,
        ending: Ending<'_>,
        cleared: &mut Cleared,
    ) -> Result<bool> {
        let path = &step.change.path;
        if self.is_new_file(slot, step)? {
            if matches!(ending, Ending::Undone(seen) if seen.contains(path)) {
                self.keep(slot, path, ending, cleared);
            }
        } else if !self.workspace.is_original(slot, &step.change)? {
            return Ok(false);
        } else if step.change.before.is_some() {
            // If the old file cannot be kept, a committed release may delete it, since replacing it
            // was the purpose. An undo must never delete it.
            if !self.keep(slot, path, ending, cleared) && matches!(ending, Ending::Undone(_)) {
                return Ok(false);
            }
        }
        self.discard(slot).map(|()| true)
    }

    /// Moves a file to the run's directory, and returns whether that worked. It prefers a rename to
    /// a copy, so that nothing is lost even if an undetected process still writes to the file.
    fn keep(&self, slot: &Path, path: &RelPath, ending: Ending<'_>, cleared: &mut Cleared) -> bool {
        let (disk, state) = (self.workspace.disk, &self.files.state);
        let run_dir = state.join("runs").join(&self.intent.run_id);
        let top = run_dir.join(format!("replaced-{}", self.intent.token));
        let to = top.join(path);
        let dirs: Vec<_> = to.ancestors().skip(1).take_while(|dir| dir != state).collect();
        let keep = || -> io::Result<()> {
            for dir in dirs.iter().rev() {
                match disk.create_dir(dir, 0o700) {
                    Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                    _ => {}
                }
            }
            match (disk.rename(slot, &to), ending) {
                (Err(_), Ending::Undone(_)) => {
                    disk.copy(slot, &to).inspect_err(|_| _ = disk.remove_file(&to))?;
                    to.ancestors().take(dirs.len() + 2).try_for_each(|path| disk.sync(path))
                }
                // A committed release makes no copy, because the stored change already holds the
                // content.
                (renamed, _) => renamed,
            }
        };
        let is_kept = keep().is_ok();
        if is_kept {
            cleared.kept_in = Some(top);
        } else {
            let _ = dirs.iter().try_for_each(|dir| disk.remove_dir(dir));
        }
        is_kept
    }

    /// Removes a file, or a directory without files.
    fn discard(&self, slot: &Path) -> Result<()> {
        if !self.workspace.is_dir(slot)? {
            return self.workspace.remove_file(slot);
        }
        let remove = |dir: &PathBuf| self.workspace.disk.remove_dir(dir);
        self.workspace
            .below(slot)?
            .dirs
            .iter()
            .rev()
            .try_for_each(remove)
            .map_err(Error::at("remove", slot))
    }

    /// Moves a slot's content out to where the user will see it, and returns that path.
    fn rescue(&self, slot: &Path, step: Option<&Step>) -> Result<PathBuf> {
        const LONGEST_NAME: usize = 200;
        let known_as = step.map_or(slot, |step| step.change.path.as_path());
        let name = known_as.file_name().unwrap_or_default().as_encoded_bytes();
        // Some file systems refuse a name that ends in half a character.
        let end = str::from_utf8(name)
            .map_or(name.len().min(LONGEST_NAME), |text| text.floor_char_boundary(LONGEST_NAME));
        let mut name = platform::path_from_bytes(&name[..end]).as_os_str().to_owned();
        name.push(".kumiki-kept");
        let to = self.free_name(slot.parent().unwrap_or(slot).with_file_name(name))?;
        self.workspace.disk.rename_new(slot, &to).map_err(Error::at("create", &to))?;
        Ok(to.strip_prefix(self.workspace.root).unwrap_or(&to).to_owned())
    }
}
