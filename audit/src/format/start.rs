use std::fmt;

use super::claims::LogId;
use super::hash::Hash;
use super::head::Head;
use super::keys::{Signer, VerifierKey};
use super::note::{MAX_NOTE_BYTES, Note};
use super::text;
use crate::error::{Error, Result};

/// The first line of the statement. The statement can never be read as a checkpoint, because its
/// second line is not a number.
const HEADER: &str = "kumiki-audit/log-start@v1";

/// The signed statement of where a pruned log now starts, not yet checked. Its `Display` and its
/// JSON form are the signed note.
///
/// The statement replaces the dropped entries. It holds the log's origin, the hash that the first
/// kept entry must follow, and the roots of the Merkle subtrees before that entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedStart {
    pub(crate) note: Note,
    pub(crate) log_id: LogId,
    head: Head,
    /// The roots of the fewest complete subtrees that cover the dropped entries, largest first.
    pub(crate) subtrees: Vec<Hash>,
}

impl SignedStart {
    /// Reads a statement, as leniently as [`SignedCheckpoint::parse`](crate::SignedCheckpoint::parse).
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self> {
        text::tidy(text.as_ref(), MAX_NOTE_BYTES)
            .and_then(|text| Self::from_note(Note::parse(&text)?))
            .map_err(|error| error.during("read the statement of the log's start"))
    }

    /// The head that the first kept entry follows. Its size is that entry's number. Do not trust it
    /// until [`verify`](Self::verify) has passed.
    pub fn claimed_head(&self) -> Head {
        self.head
    }

    /// Checks that `key` signed it, and returns the number of the first entry that is kept.
    pub fn verify(&self, key: &VerifierKey) -> Result<u64> {
        let action = format!("trust that the log starts at entry {}", self.seq());
        self.note.verify(key).map(|()| self.seq()).map_err(|error| error.during(action))
    }

    pub(crate) fn seq(&self) -> u64 {
        self.head.size
    }

    pub(crate) fn sign(
        origin: &str,
        head: Head,
        subtrees: impl Iterator<Item = Hash>,
        signer: &dyn Signer,
    ) -> Result<Self> {
        let hashes = head.last.into_iter().chain(subtrees);
        let hashes: String = hashes.map(|hash| text::encode_hash(&hash) + "\n").collect();
        let text = format!("{HEADER}\norigin {origin}\nstart {}\nprev {hashes}", head.size);
        Self::from_note(Note::sign(text, signer)?)
    }

    fn from_note(note: Note) -> Result<Self> {
        let mut rest = note.text.as_str();
        if text::take_line(&mut rest, HEADER) != Some("") {
            return Err(Error::invalid(format_args!("its first line is not {HEADER}")));
        }
        let log_id = text::take_line(&mut rest, "origin ").and_then(LogId::of_origin);
        let log_id = log_id.ok_or_else(|| Error::invalid("it lacks the line \"origin ORIGIN\""))?;
        let size = text::take_number(&mut rest, "start ")?;
        if size == 0 || i64::try_from(size).is_err() {
            return Err(Error::invalid(format_args!("no pruned log can start at entry {size}")));
        }
        let last = text::take_line(&mut rest, "prev ").and_then(text::decode_hash);
        let subtrees: Option<Vec<_>> = rest.lines().map(text::decode_hash).collect();
        match (last, subtrees) {
            (Some(_), Some(subtrees)) if subtrees.len() == size.count_ones() as usize => {
                Ok(Self { log_id, head: Head { size, last }, subtrees, note })
            }
            _ => Err(Error::invalid("its hashes are malformed, missing or too many for its start")),
        }
    }
}

impl fmt::Display for SignedStart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.note.fmt(f)
    }
}

text::text_form!(SignedStart);
