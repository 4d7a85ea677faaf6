//! Signs checkpoints of a log, and builds proofs that end in them.

use super::handle::Log;
use crate::error::{Error, Result};
use crate::format::{Claims, Entry, Hash, SignedCheckpoint, SignedStart, Signer};
use crate::tree::{ConsistencyProof, HashPath, InclusionProof, Tree, merkle};

/// What to prove along with a checkpoint.
pub(super) enum Claim<'a> {
    Nothing,
    Includes(&'a Entry),
    Extends(u64),
}

impl Log {
    /// Signs the log's present size and root. Keep the result where the log's writers cannot
    /// change it.
    ///
    /// Entries are synced first. It is an error if the log is empty, or no longer extends the
    /// last checkpoint that it signed.
    ///
    /// The time does not grow with the log, because old entries are not read again: the root
    /// covers them as they were appended. Only [`Reader::verify`](crate::Reader::verify) finds
    /// an old entry that was edited in place.
    pub fn checkpoint(&self, signer: &dyn Signer) -> Result<SignedCheckpoint> {
        Ok(self.sign(&Claim::Nothing, signer)?.checkpoint)
    }

    /// Signs a [`checkpoint`](Self::checkpoint) and proves that it covers entry `seq`. The proof
    /// carries the entry, and reveals no other.
    pub fn prove(&self, seq: u64, signer: &dyn Signer) -> Result<InclusionProof> {
        let entry = self.reader.entry(seq)?;
        let path = self.sign(&Claim::Includes(&entry), signer)?;
        Ok(InclusionProof { extra: Some(entry.leaf()), index: seq, path })
    }

    /// Signs a [`checkpoint`](Self::checkpoint) and proves that it extends the log's first
    /// `old_size` entries.
    pub fn prove_consistency(
        &self,
        old_size: u64,
        signer: &dyn Signer,
    ) -> Result<ConsistencyProof> {
        Ok(ConsistencyProof { old_size, path: self.sign(&Claim::Extends(old_size), signer)? })
    }

    /// Proves that `checkpoint`, which was signed earlier, extends the first `old_size` entries.
    #[cfg(feature = "witness")]
    pub(crate) fn prove_consistency_of(
        &self,
        old_size: u64,
        checkpoint: &SignedCheckpoint,
    ) -> Result<ConsistencyProof> {
        let (claims, claim) = (checkpoint.claims(), Claim::Extends(old_size));
        let (_, hashes) = (self.reader.store).despite_pruning(|start| {
            self.root_and_proof(start, claims.size, Some(claims), &claim)
        })?;
        Ok(ConsistencyProof { old_size, path: HashPath { hashes, checkpoint: checkpoint.clone() } })
    }

    fn sign(&self, claim: &Claim<'_>, signer: &dyn Signer) -> Result<HashPath> {
        self.reader.store.despite_pruning(|start| self.sign_from(start, claim, signer))
    }

    #[tracing::instrument(name = "audit.sign", skip_all)]
    pub(super) fn sign_from(
        &self,
        start: Option<&SignedStart>,
        claim: &Claim<'_>,
        signer: &dyn Signer,
    ) -> Result<HashPath> {
        let store = &self.reader.store;
        // In this order, the last checkpoint cannot be newer than the size.
        let last = store.last_checkpoint()?;
        let last = last.as_ref().map(SignedCheckpoint::claims);
        let size = store.sync()?.size;
        if let Some(last) = last.filter(|last| last.size > size) {
            return Err(self.not_extending(last));
        }
        let needed = match claim {
            Claim::Nothing => 1,
            Claim::Includes(entry) => entry.seq() + 1,
            Claim::Extends(old_size) => 1.max(*old_size),
        };
        if size < needed {
            let message = format!("cannot sign the log at {store}: it has no entry {}", needed - 1);
            return Err(Error::not_found(message));
        }

        // A start that an earlier key signed cannot be checked here. Verification does that.
        let key = signer.verifier_key();
        if let Some(start) = start.filter(|start| start.note.names(&key)) {
            start.verify(&key).map_err(|cause| Error::damaged(store, cause))?;
        }

        let (root, hashes) = self.root_and_proof(start, size, last, claim)?;
        let origin = self.reader.log_id(start)?.origin(&key);
        let checkpoint = SignedCheckpoint::sign(origin, size, root, signer)?;
        store.save_checkpoint(&checkpoint)?;
        Ok(HashPath { hashes, checkpoint })
    }

    fn root_and_proof(
        &self,
        start: Option<&SignedStart>,
        size: u64,
        last: Option<&Claims>,
        claim: &Claim<'_>,
    ) -> Result<(Hash, Vec<Hash>)> {
        let store = &self.reader.store;
        match Tree::cached(store, start, size).and_then(|tree| self.checked_root(tree, last, claim))
        {
            // The cache may be what is wrong, so only the entries themselves can condemn the log.
            Err(error) if !error.is_pruned() => {
                self.checked_root(Tree::rebuilt(store, start, size)?, last, claim)
            }
            checked => checked,
        }
    }

    /// The root and the claim's proof, after checking both as an outsider would.
    fn checked_root(
        &self,
        mut tree: Tree<'_>,
        last: Option<&Claims>,
        claim: &Claim<'_>,
    ) -> Result<(Hash, Vec<Hash>)> {
        let size = tree.size();
        let root = tree.root_at(size)?;
        if let Some(last) = last.filter(|last| last.size > 0) {
            let proof = tree.nodes(&merkle::consistency_path(last.size, size))?;
            if !merkle::extends(last.size, last.root, &proof, size, root) {
                return Err(self.not_extending(last));
            }
        }
        let (holds, proof) = match *claim {
            Claim::Nothing | Claim::Extends(0) => (true, Vec::new()),
            Claim::Includes(entry) => {
                let proof = tree.nodes(&merkle::inclusion_path(entry.seq(), size))?;
                (merkle::includes(entry.seq(), entry.hash(), &proof, size, root), proof)
            }
            Claim::Extends(old) => {
                let proof = tree.nodes(&merkle::consistency_path(old, size))?;
                (merkle::extends(old, tree.root_at(old)?, &proof, size, root), proof)
            }
        };
        if !holds {
            return Err(Error::damaged(&self.reader.store, "it changed while it was being proven"));
        }
        Ok((root, proof))
    }

    fn not_extending(&self, last: &Claims) -> Error {
        let cause = format!("it no longer extends its last checkpoint, of {} entries", last.size);
        Error::damaged(&self.reader.store, cause)
    }
}
