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
    /// What the store found wrong, after these lines, with the way they are filed.
    pub(crate) misfiled: Option<Fault>,
}

impl Chunk {
    /// Whole lines, each ended by its LF.
    pub fn new(lines: Vec<u8>) -> Self {
        Self { bytes: lines, segment: None, misfiled: None }
    }

    /// Says which file the lines came from, so that a fault names its file and line, and a
    /// missing file is told from a removed entry. The default is none.
    #[must_use]
    pub fn in_segment(self, segment: Segment) -> Self {
        Self { segment: Some(segment), ..self }
    }

    /// Reports what is wrong, after these lines, with the way that lines are filed. It must be
    /// the last chunk. The default is none.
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

    /// Whether this is the log's last file. Only there is an unfinished line a torn tail, and
    /// not an edit. The default is `false`.
    #[must_use]
    pub fn last(self, is_last: bool) -> Self {
        Self { is_last, ..self }
    }
}
