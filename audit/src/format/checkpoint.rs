use std::fmt;

use serde::Serialize;

use super::hash::Hash;
use super::keys::{Signer, VerifierKey};
use super::note::{MAX_NOTE_BYTES, Note};
use super::{line, text};
use crate::error::{Error, Result};

/// A log's size and root, as a key that you trust has signed them.
///
/// The only way to get one is to verify a [`SignedCheckpoint`] or a proof.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Checkpoint {
    origin: String,
    size: u64,
    root: Hash,
}

impl Checkpoint {
    /// Which log this is: the key's name, a `/`, and half of the hash of the log's first entry.
    ///
    /// If one key signs several logs, compare this with the origin that you expect.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// How many entries it covers.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The root of the Merkle tree over those entries.
    pub fn root(&self) -> Hash {
        self.root
    }
}

/// A C2SP checkpoint whose signature has not been checked. Its `Display` and its JSON form are
/// the signed note.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedCheckpoint {
    note: Note,
    claims: Checkpoint,
}

impl SignedCheckpoint {
    /// Reads a checkpoint of at most 128 KiB. A byte order mark, CRLF line endings and a lost or
    /// doubled last newline do no harm. Other signers' lines are kept.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self> {
        text::tidy(text.as_ref(), MAX_NOTE_BYTES)
            .and_then(|text| Self::parse_exact(&text))
            .map_err(|error| error.during("read the checkpoint"))
    }

    /// Checks that `key` signed it.
    pub fn verify(&self, key: &VerifierKey) -> Result<Checkpoint> {
        self.note.verify(key).map_err(|error| error.during("trust the checkpoint"))?;
        Ok(self.claims.clone())
    }

    /// How many entries it claims to cover. Only [`verify`](Self::verify) shows that to be true.
    pub fn claimed_size(&self) -> u64 {
        self.claims.size
    }

    pub(crate) fn claims(&self) -> &Checkpoint {
        &self.claims
    }

    pub(crate) fn sign(origin: String, size: u64, root: Hash, signer: &dyn Signer) -> Result<Self> {
        let note = Note::sign(format!("{origin}\n{size}\n{}\n", text::encode_hash(&root)), signer)?;
        Ok(Self { note, claims: Checkpoint { origin, size, root } })
    }

    pub(crate) fn parse_exact(text: &str) -> Result<Self> {
        let note = Note::parse(text)?;
        let lines: Vec<&str> = note.text.split_terminator('\n').collect();
        let (&[origin, size, root, ..], false) = (lines.as_slice(), lines.contains(&"")) else {
            return Err(Error::invalid(
                "its text is not an origin, a size and a root, a line each",
            ));
        };
        let claims = Checkpoint {
            origin: origin.to_owned(),
            size: line::decimal(size.as_bytes())
                .ok_or_else(|| Error::invalid("its second line is not a size in decimal"))?,
            root: text::decode_hash(root)
                .ok_or_else(|| Error::invalid("its third line is not a hash in base64"))?,
        };
        Ok(Self { note, claims })
    }
}

impl fmt::Display for SignedCheckpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.note.fmt(f)
    }
}

text::text_form!(SignedCheckpoint);
