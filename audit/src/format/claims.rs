use serde::Serialize;

use super::hash::Hash;
use super::keys::VerifierKey;
use super::{line, text};
use crate::error::{Error, Result};

/// How many hex digits of the first entry's hash name a log.
const LOG_ID_DIGITS: usize = 32;

/// What the text of a checkpoint says, whether or not anyone has signed it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Claims {
    pub(crate) origin: String,
    pub(crate) size: u64,
    pub(crate) root: Hash,
}

impl Claims {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let lines: Vec<&str> = text.split_terminator('\n').collect();
        let (&[origin, size, root, ..], false) = (lines.as_slice(), lines.contains(&"")) else {
            return Err(Error::invalid(
                "its text is not an origin, a size and a root, a line each",
            ));
        };
        Ok(Self {
            origin: origin.to_owned(),
            size: line::decimal(size.as_bytes())
                .ok_or_else(|| Error::invalid("its second line is not a size in decimal"))?,
            root: text::decode_hash(root)
                .ok_or_else(|| Error::invalid("its third line is not a hash in base64"))?,
        })
    }

    pub(super) fn to_text(&self) -> String {
        format!("{}\n{}\n{}\n", self.origin, self.size, text::encode_hash(&self.root))
    }

    /// Whether the origin is the key's name, alone or followed by the id of one of its logs.
    pub(super) fn is_named_for(&self, key: &VerifierKey) -> bool {
        self.origin == key.name()
            || LogId::of_origin(&self.origin).is_some_and(|id| id.origin(key) == self.origin)
    }
}

/// A log's id, which is the first half of the hash of its first entry. It is derived from the
/// entries, so every copy of the log has the same id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LogId(String);

impl LogId {
    pub(crate) fn of_first_entry(hash: Hash) -> Self {
        Self(format!("{hash:.LOG_ID_DIGITS$}"))
    }

    pub(super) fn of_origin(origin: &str) -> Option<Self> {
        let (_, id) = origin.rsplit_once('/')?;
        let is_hex = id.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        (is_hex && id.len() == LOG_ID_DIGITS).then(|| Self(id.to_owned()))
    }

    pub(crate) fn origin(&self, key: &VerifierKey) -> String {
        format!("{}/{}", key.name(), self.0)
    }
}
