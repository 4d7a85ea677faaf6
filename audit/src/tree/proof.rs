//! Proofs that can be checked with a verifier key alone, and no I/O.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Serialize;

use super::merkle;
use crate::error::{Error, Result};
use crate::format::{
    Checkpoint, Claims, Entry, Hash, MAX_ENTRY_BYTES, Policy, SignedCheckpoint, VerifierKey, text,
};

const HEADER: &str = "c2sp.org/tlog-proof@v1";
/// This is enough for the largest entry in base64, even in a file that was saved as UTF-16.
const MAX_PROOF_BYTES: usize = 3 * MAX_ENTRY_BYTES;
const MAX_HASHES: usize = 65;

/// A C2SP tlog-proof that a log holds an entry, not yet checked. Its `Display` and its JSON form
/// are the text of a `.tlog-proof` file, which carries the entry in `extra`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InclusionProof {
    pub(crate) extra: Option<Vec<u8>>,
    pub(crate) index: u64,
    pub(crate) path: HashPath,
}

/// An entry that a trusted key has vouched for.
///
/// The proof shows only that the entry was recorded. To learn whether the action succeeded, look at
/// its [`result`](Entry::result).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Proven {
    entry: Entry,
    checkpoint: Checkpoint,
}

impl Proven {
    /// The entry.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// The checkpoint of the log that holds it.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }
}

impl InclusionProof {
    /// Reads a proof of at most 12 MiB, as leniently as [`SignedCheckpoint::parse`].
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self> {
        text::tidy(text.as_ref(), MAX_PROOF_BYTES)
            .and_then(|text| Self::parse_exact(&text))
            .map_err(|error| error.during("read the proof"))
    }

    fn parse_exact(mut text: &str) -> Result<Self> {
        if text::take_line(&mut text, HEADER) != Some("") {
            return Err(Error::invalid(format_args!("its first line is not {HEADER}")));
        }
        let extra =
            text::take_line(&mut text, "extra ").map(|extra| BASE64.decode(extra)).transpose();
        let extra = extra.map_err(|_| Error::invalid("its extra line is not base64"))?;
        Ok(Self {
            extra,
            index: text::take_number(&mut text, "index ")?,
            path: HashPath::parse(text)?,
        })
    }

    /// Checks the signature and the hashes, and only then reads the entry.
    pub fn verify(&self, key: &VerifierKey) -> Result<Proven> {
        self.proven_by(self.path.checkpoint.verify(key)?)
    }

    /// As [`verify`](Self::verify), with the logs, the origin and the witnesses of a policy.
    pub fn verify_with(&self, policy: &Policy) -> Result<Proven> {
        self.proven_by(self.path.checkpoint.verify_with(policy)?)
    }

    fn proven_by(&self, checkpoint: Checkpoint) -> Result<Proven> {
        let cause = "the proof carries no entry: it has no extra line";
        let leaf = self.extra.as_deref().ok_or_else(|| Error::unverified(cause))?;
        self.check_path(leaf, &checkpoint)?;
        let entry = Entry::from_leaf(leaf).map_err(|error| error.during("read the proven leaf"))?;
        if entry.seq() != self.index {
            let (seq, index) = (entry.seq(), self.index);
            return Err(Error::unverified(format_args!("entry {seq} is proven at index {index}")));
        }
        Ok(Proven { entry, checkpoint })
    }

    /// Checks the proof for a leaf that you supply, from this or any other transparency log.
    pub fn verify_leaf(&self, leaf: &[u8], key: &VerifierKey) -> Result<Checkpoint> {
        let checkpoint = self.path.checkpoint.verify(key)?;
        self.check_path(leaf, &checkpoint).map(|()| checkpoint)
    }

    fn check_path(&self, leaf: &[u8], checkpoint: &Checkpoint) -> Result<()> {
        let (size, root) = (checkpoint.size(), checkpoint.root());
        if !merkle::includes(self.index, Hash::leaf(leaf), &self.path.hashes, size, root) {
            return Err(Error::unverified(
                "the proof does not lead from the entry to the signed root",
            ));
        }
        Ok(())
    }

    /// The checkpoint that the proof ends in.
    pub fn checkpoint(&self) -> &SignedCheckpoint {
        &self.path.checkpoint
    }
}

impl fmt::Display for InclusionProof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}")?;
        if let Some(extra) = &self.extra {
            writeln!(f, "extra {}", BASE64.encode(extra))?;
        }
        write!(f, "index {}\n{}", self.index, self.path)
    }
}

text::text_form!(InclusionProof);

/// A proof that a log has only grown since an older checkpoint, not yet checked. Its `Display`
/// and its JSON form are the body of a C2SP tlog-witness `add-checkpoint` request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConsistencyProof {
    pub(crate) old_size: u64,
    pub(crate) path: HashPath,
}

impl ConsistencyProof {
    /// Reads a proof, as leniently as [`SignedCheckpoint::parse`].
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self> {
        let parse = |mut text: &str| {
            Ok(Self {
                old_size: text::take_number(&mut text, "old ")?,
                path: HashPath::parse(text)?,
            })
        };
        text::tidy(text.as_ref(), MAX_PROOF_BYTES)
            .and_then(|text| parse(&text))
            .map_err(|error| error.during("read the consistency proof"))
    }

    /// Checks that `key` signed the newer checkpoint and that it extends `old`, and returns it.
    pub fn verify(&self, old: &Checkpoint, key: &VerifierKey) -> Result<Checkpoint> {
        let new = self.path.checkpoint.verify(key)?;
        self.check_extends(&old.claims).map(|()| new)
    }

    /// As [`verify`](Self::verify), with the logs, the origin and the witnesses of a policy.
    pub fn verify_with(&self, old: &Checkpoint, policy: &Policy) -> Result<Checkpoint> {
        let new = self.path.checkpoint.verify_with(policy)?;
        self.check_extends(&old.claims).map(|()| new)
    }

    /// Checks the hashes, but no signature.
    pub(crate) fn check_extends(&self, old: &Claims) -> Result<()> {
        let (new, hashes) = (self.path.checkpoint.claims(), &self.path.hashes);
        let empty_root = merkle::root_of(&[]);
        let leads_there = match old.size {
            0 => {
                let is_sound = |tree: &Claims| tree.size > 0 || tree.root == empty_root;
                hashes.is_empty() && is_sound(old) && is_sound(new)
            }
            size => merkle::extends(size, old.root, hashes, new.size, new.root),
        };
        let cause = if new.origin != old.origin {
            format!("it is for the log {}, not {}", new.origin, old.origin)
        } else if self.old_size != old.size {
            format!("it starts from {} entries, not {}", self.old_size, old.size)
        } else if !leads_there {
            "it does not lead from the old root to the new".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::unverified(cause).during("trust the consistency proof"))
    }

    /// The newer checkpoint.
    pub fn checkpoint(&self) -> &SignedCheckpoint {
        &self.path.checkpoint
    }
}

impl fmt::Display for ConsistencyProof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "old {}\n{}", self.old_size, self.path)
    }
}

text::text_form!(ConsistencyProof);

/// The part that both kinds of proof end with: hashes, an empty line and a checkpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HashPath {
    pub(crate) hashes: Vec<Hash>,
    pub(crate) checkpoint: SignedCheckpoint,
}

impl HashPath {
    fn parse(mut text: &str) -> Result<Self> {
        let mut hashes = Vec::new();
        while let Some(line) = text::take_line(&mut text, "").filter(|line| !line.is_empty()) {
            if hashes.len() == MAX_HASHES {
                return Err(Error::invalid("it has more hashes than any tree needs"));
            }
            let cause = || {
                Error::invalid(format_args!("hash {} is not 32 bytes in base64", hashes.len() + 1))
            };
            hashes.push(text::decode_hash(line).ok_or_else(cause)?);
        }
        let checkpoint = SignedCheckpoint::parse_exact(text);
        Ok(Self { hashes, checkpoint: checkpoint.map_err(|e| e.during("read its checkpoint"))? })
    }
}

impl fmt::Display for HashPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.hashes.iter().try_for_each(|hash| writeln!(f, "{}", text::encode_hash(hash)))?;
        write!(f, "\n{}", self.checkpoint)
    }
}
