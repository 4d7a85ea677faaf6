use std::fmt;

use serde::Serialize;

use super::claims::Claims;
use super::cosignature::Cosignature;
use super::hash::Hash;
use super::keys::{Signer, VerifierKey};
use super::note::{MAX_NOTE_BYTES, Note};
use super::policy::Policy;
use super::text;
use crate::error::{Error, Result};

/// A log's size and root, as a key that you trust has signed them.
///
/// The only way to get a `Checkpoint` is to verify a [`SignedCheckpoint`] or a proof. Two
/// checkpoints are equal if they have the same origin, size and root.
#[derive(Clone, Debug, Serialize)]
pub struct Checkpoint {
    #[serde(flatten)]
    pub(crate) claims: Claims,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cosignatures: Vec<Cosignature>,
    #[serde(skip)]
    pub(crate) key: Box<VerifierKey>,
}

impl PartialEq for Checkpoint {
    fn eq(&self, other: &Self) -> bool {
        self.claims == other.claims
    }
}

impl Eq for Checkpoint {}

impl Checkpoint {
    /// The log's identity: the key's name, a `/`, and the first half of the hash of the log's first
    /// entry.
    ///
    /// If one key signs several logs, demand the one that you expect with [`Policy::origin`].
    pub fn origin(&self) -> &str {
        &self.claims.origin
    }

    /// How many entries it covers.
    pub fn size(&self) -> u64 {
        self.claims.size
    }

    /// The root of the Merkle tree over those entries.
    pub fn root(&self) -> Hash {
        self.claims.root
    }

    /// The cosignatures that were verified. There are none unless a [`Policy`] named witnesses.
    pub fn cosignatures(&self) -> &[Cosignature] {
        &self.cosignatures
    }
}

/// A C2SP checkpoint whose signature has not been checked. Its `Display` and its JSON form are
/// the signed note.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedCheckpoint {
    pub(crate) note: Note,
    claims: Claims,
}

impl SignedCheckpoint {
    /// Reads a checkpoint of at most 128 KiB. A byte order mark, CRLF line endings and a missing or
    /// doubled final newline are accepted. Other signers' lines are kept.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self> {
        text::tidy(text.as_ref(), MAX_NOTE_BYTES)
            .and_then(|text| Self::parse_exact(&text))
            .map_err(|error| error.during("read the checkpoint"))
    }

    /// Checks that `key` signed it.
    pub fn verify(&self, key: &VerifierKey) -> Result<Checkpoint> {
        self.note.verify(key).map_err(|error| error.during("trust the checkpoint"))?;
        let (claims, key) = (self.claims.clone(), Box::new(key.clone()));
        Ok(Checkpoint { claims, cosignatures: Vec::new(), key })
    }

    /// Checks that one of the policy's logs signed it, that it has the origin that the policy
    /// demands, and that a quorum of the policy's witnesses cosigned it.
    pub fn verify_with(&self, policy: &Policy) -> Result<Checkpoint> {
        let check = || {
            let key = Box::new(policy.signing_log(&self.note, &self.claims)?.clone());
            let cosignatures = policy.quorum_of(&self.note, &self.claims)?;
            Ok(Checkpoint { claims: self.claims.clone(), cosignatures, key })
        };
        check().map_err(|error: Error| error.during("trust the checkpoint"))
    }

    /// How many entries it claims to cover. Only [`verify`](Self::verify) shows that to be true.
    pub fn claimed_size(&self) -> u64 {
        self.claims.size
    }

    pub(crate) fn claims(&self) -> &Claims {
        &self.claims
    }

    pub(crate) fn sign(origin: String, size: u64, root: Hash, signer: &dyn Signer) -> Result<Self> {
        let claims = Claims { origin, size, root };
        Ok(Self { note: Note::sign(claims.to_text(), signer)?, claims })
    }

    pub(crate) fn parse_exact(text: &str) -> Result<Self> {
        let note = Note::parse(text)?;
        Ok(Self { claims: Claims::parse(&note.text)?, note })
    }
}

impl fmt::Display for SignedCheckpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.note.fmt(f)
    }
}

text::text_form!(SignedCheckpoint);
