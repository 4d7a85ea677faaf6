//! Drops a log's oldest entries, and signs where it starts from then on.
//!
//! Nothing is dropped until the entries have been checked, tied to a new checkpoint and archived.
//! The one step that changes what the log is, [`Retention::start_at`](crate::Retention::start_at),
//! comes last.

use serde::Serialize;

use super::handle::Log;
use super::sign::Claim;
use crate::error::{Error, Result};
use crate::format::{Head, SignedCheckpoint, SignedStart, Signer, VerifierKey};
use crate::store::Entries;
use crate::tree::{Frontier, merkle};

/// What a prune did. Its JSON form is `{start, dropped}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pruned {
    /// The number of the first entry that is kept.
    pub start: u64,
    /// How many entries this call dropped.
    pub dropped: u64,
}

/// A prune that has yet to [`run`](Self::run).
#[derive(Clone, Debug)]
#[must_use]
pub struct Pruning {
    log: Log,
    before: u64,
    archive: Option<Log>,
    previous_key: Option<VerifierKey>,
}

impl Log {
    /// Drops entries before number `before` for good, and signs where the log now starts.
    ///
    /// Files are dropped as whole segments, and the last entry is always kept, so the log may
    /// start earlier than `before`. Others may append meanwhile. The time is in proportion to
    /// what is dropped, all of which is checked first: damage is an error, and is never pruned
    /// away. After any error or crash the log is whole, and the call can be made again.
    pub fn prune(&self, before: u64, signer: &dyn Signer) -> Result<Pruned> {
        self.pruning(before).run(signer)
    }

    /// Starts a [`prune`](Self::prune) that archives first, or that follows a change of key.
    pub fn pruning(&self, before: u64) -> Pruning {
        Pruning { log: self.clone(), before, archive: None, previous_key: None }
    }
}

impl Pruning {
    /// Copies the entries to `archive`, and reads them back from it, before they are dropped.
    /// The default is none.
    ///
    /// An archive is a log like any other, in any store. It must be empty, or have been this
    /// log's archive up to now. [`Reader::with_archive`](crate::Reader::with_archive) joins them.
    pub fn archive(mut self, archive: &Log) -> Self {
        self.archive = Some(archive.clone());
        self
    }

    /// Also trusts this key to have signed the log's present start, which is then signed anew
    /// even if nothing is dropped. The default trusts only the signer's own key.
    pub fn previous_key(mut self, key: &VerifierKey) -> Self {
        self.previous_key = Some(key.clone());
        self
    }

    /// Prunes the log, as [`Log::prune`] describes.
    #[tracing::instrument(name = "audit.prune", skip_all)]
    pub fn run(self, signer: &dyn Signer) -> Result<Pruned> {
        let store = &self.log.reader.store;
        let prune = || {
            let retention = store.prunable()?;
            let (start, dropped) = store.despite_pruning(|old| {
                let start = self.prepare(old, signer)?;
                let [old, new] =
                    [old, start.as_ref()].map(|start| start.map_or(0, SignedStart::seq));
                Ok((start, new - old))
            })?;
            let Some(start) = start else { return Ok(Pruned { start: 0, dropped }) };
            retention.start_at(&start)?;
            Ok(Pruned { start: start.seq(), dropped })
        };
        prune().map_err(|error: Error| error.during("prune the log"))
    }

    /// Does all that must come before the drop, and returns the statement of the new start.
    /// There is none for a log that still starts at entry 0.
    fn prepare(
        &self,
        old: Option<&SignedStart>,
        signer: &dyn Signer,
    ) -> Result<Option<SignedStart>> {
        let store = &self.log.reader.store;
        // Signing a later start would otherwise make a forged one good.
        if let Some(old) = old {
            let previous = self.previous_key.clone().filter(|key| old.note.names(key));
            old.verify(&previous.unwrap_or_else(|| signer.verifier_key()))?;
        }
        let cut = self.choose_cut(old)?;
        if cut == 0 {
            return Ok(None);
        }

        let proof = self.log.sign_from(old, &Claim::Extends(cut), signer)?;
        let whole = proof.checkpoint.claims();
        let (head, dropped) = self.keep_hashes(old, cut)?;
        if !merkle::extends(cut, dropped.root(), &proof.hashes, whole.size, whole.root) {
            return Err(Error::damaged(store, "its old entries are not those that were signed"));
        }
        if let Some(archive) =
            self.archive.as_ref().filter(|_| cut > old.map_or(0, SignedStart::seq))
        {
            self.fill(archive, old, head)?;
            // With a checkpoint of its own, an archive that loses its tail does not verify.
            let checkpoint =
                SignedCheckpoint::sign(whole.origin.clone(), cut, dropped.root(), signer)?;
            archive.reader.store.save_checkpoint(&checkpoint)?;
        }
        SignedStart::sign(&whole.origin, head, dropped.subtrees(), signer).map(Some)
    }

    fn choose_cut(&self, old: Option<&SignedStart>) -> Result<u64> {
        let store = &self.log.reader.store;
        let (before, size) = (self.before, store.sync()?.size);
        // A mistyped number must not cost nearly the whole log.
        if before > size {
            let cause = format!("{before} is past the end of {store}, which has {size} entries");
            return Err(Error::invalid(cause));
        }
        let first_kept = before.min(size.saturating_sub(1));
        let cut = store.prunable()?.cut_before(first_kept)?.min(first_kept);
        Ok(cut.max(old.map_or(0, SignedStart::seq)))
    }

    /// Checks the entries before `cut` and keeps their hashes. Returns the head and the tree there.
    fn keep_hashes(&self, old: Option<&SignedStart>, cut: u64) -> Result<(Head, Frontier)> {
        let store = &self.log.reader.store;
        let from = old.map_or(Head::EMPTY, SignedStart::claimed_head);
        let (mut entries, mut tree) = (Entries::after(store, from), Frontier::before(old));
        for batch in crate::tree::pruned::batches(from.size..cut) {
            let hashes = entries.take_hashes(batch.end - batch.start)?;
            hashes.iter().for_each(|&hash| tree.push(0, hash));
            store.prunable()?.keep_hashes(batch.start, &hashes)?;
        }
        let head = entries.head();
        // The first entry that is kept must follow from the last that is dropped.
        entries.take_hashes(1)?;
        Ok((head, tree))
    }

    /// Makes sure that `archive` durably holds the entries from the old start to `cut`.
    fn fill(&self, archive: &Log, old: Option<&SignedStart>, cut: Head) -> Result<()> {
        let store = &archive.reader.store;
        // The log itself would pass for an archive that has every entry, until they are dropped.
        if store.sync()?.size > cut.size {
            return Err(Error::invalid(format_args!(
                "the archive at {store} has entry {}, which is to be kept: it is the log itself, \
                 a whole copy of it, or the archive of a later cut",
                cut.size
            )));
        }
        archive.copy_entries(&self.log.reader, cut.size)?;
        store.sync()?;

        let mut entries = Entries::after(store, old.map_or(Head::EMPTY, SignedStart::claimed_head));
        for batch in crate::tree::pruned::batches(entries.head().size..cut.size) {
            entries.take_hashes(batch.end - batch.start)?;
        }
        if entries.head() != cut {
            return Err(Error::damaged(store, "it does not hold the entries that it was given"));
        }
        Ok(())
    }
}
