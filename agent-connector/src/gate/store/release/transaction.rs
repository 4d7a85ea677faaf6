//! The way forward: stage every new file, swap each into place, and commit.
//!
//! Each step has a numbered slot in a staging directory. Before the swap the slot holds the new
//! file, and afterwards it holds the file that was displaced. Nothing is deleted until the release
//! is committed or undone, so an undo needs only renames.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::disk::{Form, Stamp, Stat, is_absent};
use super::intent::{Intent, IntentFiles, OPEN_FOR_WRITING, Step, refusal};
use super::workspace::{Found, Workspace};
use crate::gate::tree::{self, Entry, Kind, Pack, RelPath};
use crate::{Error, Result};

pub(super) const IGNORE_FILE: &str = ".gitignore";
const IGNORE_ALL: &[u8] = b"\
# A Kumiki release keeps files here, yours among them. The next run or release clears this up.
*
";
const CHANGED_MEANWHILE: &str = "the workspace changed during the release";

/// One release, from storing its intent to removing that intent.
pub(super) struct Transaction<'a> {
    pub workspace: Workspace<'a>,
    pub files: &'a IntentFiles,
    pub intent: Intent,
}

impl Transaction<'_> {
    /// Writes the new files to the staging directories, so that a full disk is noticed before any
    /// of the user's files has moved. Returns the files whose owner cannot be kept.
    pub(super) fn stage(&mut self, pack: &Pack) -> Result<Vec<RelPath>> {
        self.save_intent()?;
        for anchor in self.intent.anchors() {
            let dir = self.workspace.root.join(self.intent.staging_dir(&anchor));
            let disk = self.workspace.disk;
            let created = disk.create_dir(&dir, 0o700).and_then(|()| {
                disk.write(&dir.join(IGNORE_FILE), &|out| out.write_all(IGNORE_ALL))
            });
            created.map_err(Error::at("create", &dir))?;
            self.hand_over(&dir, &anchor)?;
        }
        let steps: Vec<_> = self.intent.steps.iter().enumerate().collect();
        let staged = tree::in_parallel(&steps, |&(index, step), _| {
            step.change.after.map(|entry| self.stage_file(index, &entry, pack)).transpose()
        })?;
        let mut new_owner = Vec::new();
        for (step, staged) in self.intent.steps.iter_mut().zip(staged) {
            let Some((stamp, has_owner)) = staged else { continue };
            step.stamp = Some(stamp);
            new_owner.extend((!has_owner).then(|| step.change.path.clone()));
        }
        self.sync_dirs()?;
        self.intent.is_staged = true;
        self.save_intent()?;
        Ok(new_owner)
    }

    /// Returns the staged file's stamp, and whether it has the owner that it should.
    fn stage_file(&self, index: usize, entry: &Entry, pack: &Pack) -> Result<(Stamp, bool)> {
        let (step, slot, disk) = (&self.intent.steps[index], self.slot(index), self.workspace.disk);
        let target = self.target(step);
        disk.extract(pack, entry, &slot).map_err(Error::at("write", &target))?;
        let old = if step.change.before.is_some() { self.workspace.stat(&target)? } else { None };
        let has_owner = match old {
            Some(old) => {
                if old.form == Form::File && entry.kind != Kind::Link {
                    let kept = disk.set_mode(&slot, keep_mode(old.mode, entry.kind));
                    kept.map_err(Error::at("write", &target))?;
                }
                self.keep_owner(&slot, &old)?
            }
            None => self.hand_over(&slot, &step.anchor()).map(|()| true)?,
        };
        disk.sync(&slot).map_err(Error::at("write", &target))?;
        Ok((self.stat_own(&slot)?.stamp, has_owner))
    }

    /// Swaps every staged file into its place, and then reads the whole release back.
    pub(super) fn swap_in(&self) -> Result<()> {
        let mut displaced = Vec::new();
        for (index, step) in self.intent.steps.iter().enumerate() {
            displaced.extend(self.swap_step(index, step)?.map(|slot| (slot, &step.change)));
        }
        // A program that opened a file before its swap still writes to the displaced file. Look for
        // open files first and compare the content second: a writer that has closed the file by the
        // first check has left its changes for the second to find.
        let slots = displaced.iter().map(|(slot, _)| slot.clone());
        let open = self.workspace.disk.open_for_writing(&slots.collect());
        for (slot, change) in displaced {
            if open.contains(&slot) {
                return Err(refusal(OPEN_FOR_WRITING, &[&change.path]));
            }
            if !self.workspace.is_original(&slot, change)? {
                return Err(refusal(CHANGED_MEANWHILE, &[&change.path]));
            }
        }
        for Step { change, .. } in &self.intent.steps {
            if !self.workspace.current(&change.path)?.is(change.after) {
                return Err(refusal("a file does not read back as written", &[&change.path]));
            }
        }
        self.sync_dirs()
    }

    /// Returns the slot that holds what the step displaced.
    fn swap_step(&self, index: usize, step: &Step) -> Result<Option<PathBuf>> {
        let (change, slot, target) = (&step.change, self.slot(index), self.target(step));
        let conflict = || refusal(CHANGED_MEANWHILE, &[&change.path]);
        while let Some(dir) = self.workspace.first_gap(&change.path)? {
            let path = self.workspace.root.join(&dir);
            if !self.intent.new_dirs.contains(&dir) {
                return Err(conflict());
            }
            unless_raced(self.workspace.disk.create_dir(&path, 0o777), &path)?
                .ok_or_else(conflict)?;
            self.hand_over(&path, &step.anchor())?;
        }
        // This check only avoids moving a file that was edited earlier. The check after the swap is
        // the one that catches a concurrent edit.
        let now = self.workspace.look(&target)?;
        if !now.is(change.before) {
            return Err(conflict());
        }
        let incoming = change.after.map(|_| slot.as_path());
        if now == Found::Nothing {
            return if self.place(&slot, &target)? { Ok(None) } else { Err(conflict()) };
        }
        match self.displace(index, &target, incoming)? {
            Some(out) if self.workspace.is_original(&out, change)? => Ok(Some(out)),
            _ => Err(conflict()),
        }
    }

    /// Takes whatever is at `target` out of the workspace, puts `incoming` in its place, and
    /// returns the slot that holds what was taken out. `None` means that another process created or
    /// removed `target` first.
    pub(super) fn displace(
        &self,
        index: usize,
        target: &Path,
        incoming: Option<&Path>,
    ) -> Result<Option<PathBuf>> {
        if let Some(slot) = incoming {
            match self.workspace.disk.exchange(slot, target) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {}
                swapped => return Ok(unless_raced(swapped, target)?.map(|()| slot.to_owned())),
            }
        }
        let out = self.free_name(self.slot(index))?;
        let is_done = unless_raced(self.workspace.disk.rename(target, &out), target)?.is_some()
            && incoming.map_or(Ok(true), |slot| self.place(slot, target))?;
        Ok(is_done.then_some(out))
    }

    /// Moves a slot's content to `target`, and returns false if that place is taken or gone.
    pub(super) fn place(&self, slot: &Path, target: &Path) -> Result<bool> {
        Ok(unless_raced(self.workspace.disk.rename_new(slot, target), target)?.is_some())
    }

    /// Makes the release final. After this it is never undone.
    pub(super) fn commit(&self) -> Result<()> {
        let IntentFiles { open, committed, .. } = self.files;
        self.workspace.disk.rename(open, committed).map_err(Error::at("rename", open))
    }

    pub(super) fn forget(&self) -> Result<()> {
        for path in [&self.files.draft(), &self.files.open, &self.files.committed] {
            self.workspace.remove_file(path)?;
        }
        self.workspace.sync(&self.files.state)
    }

    fn save_intent(&self) -> Result<()> {
        let (disk, draft) = (self.workspace.disk, self.files.draft());
        let save = || {
            disk.write(&draft, &|out| Ok(serde_json::to_writer(out, &self.intent)?))?;
            disk.sync(&draft)?;
            disk.rename(&draft, &self.files.open)?;
            disk.sync(&self.files.state)
        };
        save().map_err(Error::at("write", &self.files.open))
    }

    pub(super) fn sync_dirs(&self) -> Result<()> {
        let mut dirs = BTreeSet::from([RelPath::default()]);
        dirs.extend(self.intent.steps.iter().flat_map(|step| step.change.path.parents()));
        dirs.extend(self.intent.anchors().iter().map(|anchor| self.intent.staging_dir(anchor)));
        for dir in dirs {
            if self.workspace.has_dir(&dir)? {
                self.workspace.sync(&self.workspace.root.join(dir))?;
            }
        }
        Ok(())
    }

    /// Gives `path` the old file's owner and group, and returns whether that worked. Only root may
    /// change the owner, but any member of the group may still set the group.
    fn keep_owner(&self, path: &Path, old: &Stat) -> Result<bool> {
        let new = self.stat_own(path)?;
        if (new.user, new.group) == (old.user, old.group)
            || self.try_owner(path, Some(old.user), old.group)?
        {
            return Ok(true);
        }
        self.try_owner(path, None, old.group).map(|_| false)
    }

    /// Gives something new to the owner of the directory that it is in, if that is allowed.
    fn hand_over(&self, path: &Path, anchor: &RelPath) -> Result<()> {
        let dir = self.stat_own(&self.workspace.root.join(anchor))?;
        if self.stat_own(path)?.user != dir.user {
            self.try_owner(path, Some(dir.user), dir.group)?;
        }
        Ok(())
    }

    fn try_owner(&self, path: &Path, user: Option<u32>, group: u32) -> Result<bool> {
        use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
        match self.workspace.disk.set_owner(path, user, group) {
            Ok(()) => Ok(true),
            Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
                Ok(false)
            }
            Err(error) => Err(Error::at("set the owner of", path)(error)),
        }
    }

    /// Examines something that the release has just made or seen.
    fn stat_own(&self, path: &Path) -> Result<Stat> {
        self.workspace.stat(path)?.ok_or_else(|| refusal(CHANGED_MEANWHILE, &[path.display()]))
    }

    /// `wanted`, or else the first of `wanted.1`, `wanted.2` and so on that is not taken.
    pub(super) fn free_name(&self, wanted: PathBuf) -> Result<PathBuf> {
        let (mut name, mut number) = (wanted.clone(), 0);
        while self.workspace.stat(&name)?.is_some() {
            number += 1;
            name = wanted.with_added_extension(number.to_string());
        }
        Ok(name)
    }

    pub(super) fn target(&self, step: &Step) -> PathBuf {
        self.workspace.root.join(&step.change.path)
    }

    fn slot(&self, index: usize) -> PathBuf {
        let dir = self.intent.staging_dir(&self.intent.steps[index].anchor());
        self.workspace.root.join(dir).join(index.to_string())
    }

    /// Everything in the staging directories, with the step that each belongs to, if any.
    pub(super) fn slots(&self) -> Result<Vec<(Option<usize>, PathBuf)>> {
        let mut slots = Vec::new();
        for anchor in self.intent.anchors() {
            let dir = self.intent.staging_dir(&anchor);
            if !self.workspace.has_dir(&dir)? {
                continue;
            }
            for slot in self.workspace.children(&self.workspace.root.join(dir))? {
                let index = slot.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
                if !slot.ends_with(IGNORE_FILE) {
                    slots.push((index.filter(|index| *index < self.intent.steps.len()), slot));
                }
            }
        }
        slots.sort();
        Ok(slots)
    }
}

/// `None` if the operation failed because the user has just made or removed `target`.
fn unless_raced(result: io::Result<()>, target: &Path) -> Result<Option<()>> {
    match result {
        Ok(()) => Ok(Some(())),
        Err(error) if is_absent(&error) || error.kind() == ErrorKind::AlreadyExists => Ok(None),
        Err(error) => Err(Error::at("write", target)(error)),
    }
}

/// The old file's permissions, with the executable bits adjusted if the change sets or clears them.
fn keep_mode(old: u32, kind: Kind) -> u32 {
    match (old & 0o100 != 0, kind == Kind::Executable) {
        (false, true) => old & 0o777 | 0o100 | (old & 0o044) >> 2,
        (true, false) => old & 0o666,
        _ => old & 0o777,
    }
}
