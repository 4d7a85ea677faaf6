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
    /// The release's own files are kept at these paths, where the user may have seen them.
    Undone(&'a BTreeSet<RelPath>),
}

/// Where the contents of the staging directories went.
#[derive(Debug, Default)]
pub(super) struct Cleared {
    /// The directory in the state directory, if any file went there.
    pub kept_in: Option<PathBuf>,
    /// The files that hold something of the user's and had no place to go back to.
    pub rescued: Vec<PathBuf>,
}

impl Transaction<'_> {
    pub(super) fn clear(&self, ending: Ending<'_>) -> Result<Cleared> {
        // Old files may go only once no loss of power can bring the open intent back.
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

    /// Returns false, and leaves the slot alone, if it may hold the only copy of the user's work.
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
            // Replacing the old file is the purpose of a release, but not of an undo.
            if !self.keep(slot, path, ending, cleared) && matches!(ending, Ending::Undone(_)) {
                return Ok(false);
            }
        }
        self.discard(slot).map(|()| true)
    }

    /// Moves a file to the run's directory, and returns whether there was room. A rename keeps the
    /// file itself, so that even a writer whom the system does not show loses nothing.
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
                // After a release, a copy would only repeat what the stored change holds.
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
