//! The part of the tree whose entries were dropped.
//!
//! The log's signed start has everything that new checkpoints and proofs need. The kept hashes of
//! the pruned entries are needed only to check a checkpoint that is older than the start.

use std::ops::Range;

use super::merkle::{self, Frontier};
use crate::error::{Error, Result};
use crate::format::{Hash, SignedStart};
use crate::store::Store;

/// How many hashes go to or come from a store at once.
const HASH_BATCH: u64 = 1 << 16;

pub(crate) struct PrunedTree<'a> {
    pub(crate) store: &'a dyn Store,
    pub(crate) start: &'a SignedStart,
}

impl PrunedTree<'_> {
    /// The root of a complete subtree that ends at or before the start.
    pub(crate) fn subtree(&self, part: Range<u64>) -> Result<Hash> {
        let mut signed = merkle::complete_subtrees(0..self.start.seq()).zip(&self.start.subtrees);
        if let Some((_, &hash)) = signed.find(|(signed, _)| *signed == part) {
            return Ok(hash);
        }
        let mut frontier = Frontier::starting_at(0);
        self.push_kept(part, &mut frontier)?;
        Ok(frontier.root())
    }

    /// The root that the log had at `size`. It is computed from the kept hashes, which are checked
    /// against the signed start.
    pub(crate) fn root_at(&self, size: u64) -> Result<Hash> {
        let mut frontier = Frontier::starting_at(0);
        self.push_kept(0..size, &mut frontier)?;
        let root = frontier.root();
        self.push_kept(size..self.start.seq(), &mut frontier)?;
        if frontier.root() != Frontier::before(Some(self.start)).root() {
            return Err(self.hashes_lost(Error::other("they do not lead to its signed start")));
        }
        Ok(root)
    }

    fn push_kept(&self, entries: Range<u64>, frontier: &mut Frontier) -> Result<()> {
        for batch in batches(entries) {
            let hashes = self.store.prunable()?.kept_hashes(batch);
            for hash in hashes.map_err(|cause| self.hashes_lost(cause))? {
                frontier.push(0, hash);
            }
        }
        Ok(())
    }

    fn hashes_lost(&self, cause: Error) -> Error {
        Error::other(format_args!(
            "the log at {} starts at entry {}, so an older checkpoint needs its archive or the \
             hashes that were kept of its pruned entries, and those are unusable: {cause}",
            self.store,
            self.start.seq()
        ))
    }
}

/// Cuts a range of entries into pieces whose hashes fit in memory.
pub(crate) fn batches(entries: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let end = entries.end;
    entries.step_by(HASH_BATCH as usize).map(move |first| first..end.min(first + HASH_BATCH))
}
