use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use super::damage;
use super::hash::Hash;
use super::line::{self, Line, SEAL_BYTES};
use super::outcome::Outcome;
use crate::error::{Error, Result};

/// A stored event, whose hash has been checked against its bytes.
///
/// Its `Display` and its JSON form are both the stored line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    line: String,
    seq: u64,
    prev: Option<Hash>,
    time: Timestamp,
    actor: String,
    action: String,
    result: Outcome,
    detail_len: usize,
    hash: Hash,
}

impl Entry {
    /// Reads one stored line, with or without its LF.
    ///
    /// This shows that the line agrees with its own hash, not that any log holds it.
    pub fn parse(line: impl AsRef<[u8]>) -> Result<Self> {
        let line = line.as_ref();
        Self::new(&damage::parse_alone(line)?)
    }

    pub(crate) fn from_leaf(leaf: &[u8]) -> Result<Self> {
        let mut line = leaf.strip_suffix(b"}").unwrap_or(leaf).to_vec();
        line::seal(Hash::leaf(leaf), &mut line);
        Self::parse(line)
    }

    pub(crate) fn new(line: &Line<'_>) -> Result<Self> {
        let text = |json| {
            serde_json::from_str(json).map_err(|cause| {
                Error::invalid(format_args!("cannot read a name in entry {}: {cause}", line.seq))
            })
        };
        Ok(Self {
            line: format!(r#"{},"hash":"{}"}}"#, line.body, line.hash),
            seq: line.seq,
            prev: line.prev,
            time: line.time,
            actor: text(line.actor)?,
            action: text(line.action)?,
            result: line.result,
            detail_len: line.detail.len(),
            hash: line.hash,
        })
    }

    /// The position in the log, from 0.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// The hash of the entry before, or `None` for the first.
    pub fn prev(&self) -> Option<Hash> {
        self.prev
    }

    /// When the entry was written, by the writer's clock. Clocks can go back, so use `seq` to order
    /// entries.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// Who acted.
    pub fn actor(&self) -> &str {
        &self.actor
    }

    /// What was done.
    pub fn action(&self) -> &str {
        &self.action
    }

    /// How it went.
    pub fn result(&self) -> Outcome {
        self.result
    }

    /// Reads the detail as a `serde_json::Value` or as a type of yours.
    pub fn detail<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_str(self.detail_json()).map_err(|cause| {
            Error::invalid(format_args!("cannot read the detail of entry {}: {cause}", self.seq))
        })
    }

    /// The detail as the JSON text that is stored.
    pub fn detail_json(&self) -> &str {
        let body = self.body();
        &body[body.len() - self.detail_len..]
    }

    /// The hash that links the next entry to this one, and is its leaf hash in the tree.
    pub fn hash(&self) -> Hash {
        self.hash
    }

    /// The stored line, without its LF.
    pub fn line(&self) -> &str {
        &self.line
    }

    pub(crate) fn leaf(&self) -> Vec<u8> {
        [self.body().as_bytes(), b"}"].concat()
    }

    fn body(&self) -> &str {
        &self.line[..self.line.len() - SEAL_BYTES]
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line)
    }
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_str(&self.line).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}
