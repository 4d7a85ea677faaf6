use std::path::Path;
use std::sync::Arc;

use crate::error::Result;
use crate::format::Fault;

/// What [`Store::read`](crate::Store::read) returns.
pub type Chunks = Box<dyn Iterator<Item = Result<Chunk>> + Send>;

/// A run of stored lines. A few hundred kilobytes is a good size.
#[derive(Debug)]
pub struct Chunk {
    pub(crate) bytes: Vec<u8>,
    pub(crate) segment: Option<Segment>,
    /// A fault in how the lines are stored, which the store found after these lines.
    pub(crate) misfiled: Option<Fault>,
}

impl Chunk {
    /// Whole lines, each ended by its LF.
    pub fn new(lines: Vec<u8>) -> Self {
        Self { bytes: lines, segment: None, misfiled: None }
    }

    /// Says which file the lines came from. A fault can then name its file and line, and a missing
    /// file can be told apart from a removed entry. The default is none.
    #[must_use]
    pub fn in_segment(self, segment: Segment) -> Self {
        Self { segment: Some(segment), ..self }
    }

    /// Reports a fault in how the lines are stored, such as a stray file or a misnumbered row,
    /// which comes after these lines. This must be the last chunk. The default is none.
    ///
    /// Verification stops at any such fault. Reading does too, except at
    /// [`FaultKind::UnexpectedFile`](crate::FaultKind::UnexpectedFile).
    #[must_use]
    pub fn then_fault(self, fault: Fault) -> Self {
        Self { misfiled: Some(fault), ..self }
    }
}

/// The file that a [`Chunk`] came from.
#[derive(Debug)]
pub struct Segment {
    pub(crate) path: Arc<Path>,
    pub(crate) first_seq: u64,
    pub(crate) at_start: bool,
    pub(crate) is_last: bool,
}

impl Segment {
    /// A file that is named for entry `first_seq`, read from `offset` bytes in.
    pub fn new(path: impl Into<Arc<Path>>, first_seq: u64, offset: u64) -> Self {
        Self { path: path.into(), first_seq, at_start: offset == 0, is_last: false }
    }

    /// Whether this is the log's last file. An unfinished line counts as a torn tail in the last
    /// file, and as an edit in any other. The default is `false`.
    #[must_use]
    pub fn last(self, is_last: bool) -> Self {
        Self { is_last, ..self }
    }
}
