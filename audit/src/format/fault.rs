use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::error::Result;

/// What is wrong with a log. Its JSON form and its `Display` are a fixed kebab-case code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// There is no log at that location, or it has no entries.
    NoLog,
    /// An entry does not match its hash, or the next entry's `prev`.
    Edited,
    /// An intact entry is in another's place: entries were removed, repeated or reordered.
    RemovedOrReordered,
    /// The entries before a segment are not there.
    MissingSegment,
    /// The log ends in the middle of a line, as after a crash. The next writer repairs this.
    TornTail,
    /// A tool changed the line endings to CRLF or CR.
    LineEndingsConverted,
    /// A tool put a byte order mark in front.
    BomAdded,
    /// An entry is in a format that this version does not know.
    UnknownVersion,
    /// A line matches its hash but is not an entry of format 1.
    Malformed,
    /// A `.jsonl` file is not named as a segment of this chain.
    UnexpectedFile,
    /// The log has fewer entries than the checkpoint covers.
    ShorterThanCheckpoint,
    /// The log's entries are not those that the checkpoint covers.
    ForkedFromCheckpoint,
    /// The copy of the last checkpoint that is kept with the log is not a checkpoint.
    UnreadableCheckpoint,
    /// The log says that it was pruned, and no key that was given has signed that.
    UntrustedStart,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NoLog => "no-log",
            Self::Edited => "edited",
            Self::RemovedOrReordered => "removed-or-reordered",
            Self::MissingSegment => "missing-segment",
            Self::TornTail => "torn-tail",
            Self::LineEndingsConverted => "line-endings-converted",
            Self::BomAdded => "bom-added",
            Self::UnknownVersion => "unknown-version",
            Self::Malformed => "malformed",
            Self::UnexpectedFile => "unexpected-file",
            Self::ShorterThanCheckpoint => "shorter-than-checkpoint",
            Self::ForkedFromCheckpoint => "forked-from-checkpoint",
            Self::UnreadableCheckpoint => "unreadable-checkpoint",
            Self::UntrustedStart => "untrusted-start",
        })
    }
}

impl Serialize for FaultKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The first thing found wrong with a log. It displays as a sentence for people.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub(crate) kind: FaultKind,
    pub(crate) position: Option<u64>,
    pub(crate) file: Option<PathBuf>,
    pub(crate) line: Option<u64>,
    pub(crate) cause: String,
}

impl Fault {
    /// For a [`Store`](crate::Store) of your own, to report with
    /// [`Chunk::then_fault`](crate::Chunk::then_fault).
    pub fn new(kind: FaultKind, cause: impl Into<String>) -> Self {
        Self { kind, position: None, file: None, line: None, cause: cause.into() }
    }

    /// Names the file that is at fault. The default is none.
    #[must_use]
    pub fn in_file(self, file: impl Into<PathBuf>) -> Self {
        Self { file: Some(file.into()), ..self }
    }

    /// What is wrong.
    pub fn kind(&self) -> FaultKind {
        self.kind
    }

    /// The position, from 0, of the first bad or missing entry.
    ///
    /// It is `None` where no one entry can be blamed: a checkpoint shows that a log was forked,
    /// but not where.
    pub fn position(&self) -> Option<u64> {
        self.position
    }

    /// The file, if the log is kept in files.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The line of that file, from 1.
    pub fn line(&self) -> Option<u64> {
        self.line
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = self.position {
            write!(f, "entry {position}: ")?;
        }
        f.write_str(&self.cause)?;
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, " ({}, line {line})", file.display()),
            (Some(file), None) => write!(f, " ({})", file.display()),
            (None, _) => Ok(()),
        }
    }
}
