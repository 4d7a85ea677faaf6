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
}

/// The file that a chunk came from.
#[derive(Debug)]
pub(crate) struct Segment {
    pub(crate) path: Arc<Path>,
    pub(crate) first_seq: u64,
    pub(crate) at_start: bool,
    pub(crate) is_last: bool,
}
