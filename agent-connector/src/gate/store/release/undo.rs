//! Undoes a release. It acts on what it finds on disk and keeps no record of progress, so the same
//! code serves a release that failed, one whose host was killed, and an undo that was interrupted.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::intent::Step;
use super::transaction::Transaction;
use super::workspace::Found;
use crate::Result;
use crate::gate::tree::RelPath;

impl Transaction<'_> {
    /// Undoes every step that this release provably made, except at the paths in `committed`.
    /// Returns the paths that it restored.
    pub(super) fn undo(&self, committed: &BTreeSet<RelPath>) -> Result<BTreeSet<RelPath>> {
        let mut restored = BTreeSet::new();
        if !self.intent.is_staged {
            return Ok(restored);
        }
        let steps = &self.intent.steps;
        let mut slots = vec![Vec::new(); steps.len()];
        for (index, slot) in self.slots()? {
            if let Some(index) = index {
                slots[index].push(slot);
            }
        }
        let mut undo_all = |indices: Range<usize>| {
            for index in indices.rev() {
                let path = &steps[index].change.path;
                if !committed.contains(path) && self.undo_step(index, &slots[index])? {
                    restored.insert(path.clone());
                }
            }
            Ok(())
        };
        let deletions = steps.partition_point(|step| step.change.after.is_none());
        undo_all(deletions..steps.len())?;
        // New directories are removed first, because a deleted file may have to return to the same
        // path.
        self.intent
            .new_dirs
            .iter()
            .rev()
            .try_for_each(|dir| self.workspace.remove_if_empty(dir))?;
        undo_all(0..deletions)?;
        self.sync_dirs()?;
        Ok(restored)
    }

    /// Returns whether it put the path back as the release found it.
    fn undo_step(&self, index: usize, slots: &[PathBuf]) -> Result<bool> {
        let step = &self.intent.steps[index];
        let (change, target) = (&step.change, self.target(step));
        if self.workspace.first_gap(&change.path)?.is_some() {
            return Ok(false);
        }
        let (mut displaced, mut is_new_file_staged) = (None, false);
        for slot in slots {
            if self.is_new_file(slot, step)? {
                is_new_file_staged = true;
            } else {
                displaced = Some(slot.as_path());
            }
        }

        if !self.is_in_place(step)? {
            // Put the old file back only if the release emptied the path, by a deletion or by half
            // of a swap. If the new file is neither in place nor staged, the user has deleted or
            // changed it.
            return match displaced {
                Some(slot) if change.after.is_none() || is_new_file_staged => {
                    self.place(slot, &target)
                }
                _ => Ok(false),
            };
        }
        if displaced.is_none() && change.before.is_some() {
            // The old file is gone because somebody cleared the staging directory. Leave the new
            // file, since it is better than no file.
            return Ok(false);
        }
        let Some(out) = self.displace(index, &target, displaced)? else { return Ok(false) };
        if self.is_new_file(&out, step)? {
            return Ok(true);
        }
        // The user saved the file just before it was taken out, so the user's version is put back.
        if !self.place(&out, &target)? {
            self.displace(index, &target, Some(&out))?;
        }
        Ok(false)
    }

    /// Whether the step's place holds the very file that was staged, and nobody has written to it.
    /// The same content proves nothing, since the user may have made the change by hand.
    fn is_in_place(&self, step: &Step) -> Result<bool> {
        let target = self.target(step);
        let stamp = self.workspace.stat(&target)?.map(|stat| stat.stamp);
        Ok(stamp == step.stamp && self.is_new_file(&target, step)?)
    }

    pub(super) fn is_new_file(&self, path: &Path, step: &Step) -> Result<bool> {
        let Some(after) = step.change.after else { return Ok(false) };
        Ok(self.workspace.look(path)? == Found::File(after))
    }

    /// Whether the workspace has the whole change, and nothing of the user's was displaced for it.
    pub(super) fn is_complete(&self) -> Result<bool> {
        for Step { change, .. } in &self.intent.steps {
            if !self.workspace.current(&change.path)?.is(change.after) {
                return Ok(false);
            }
        }
        for (index, slot) in self.slots()? {
            let Some(step) = index.map(|index| &self.intent.steps[index]) else { continue };
            if self.intent.is_staged
                && !self.is_new_file(&slot, step)?
                && !self.workspace.is_original(&slot, &step.change)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
