//! A pruned log and its archive, read as one.

use std::fmt;
use std::sync::Arc;

use super::batch::Batch;
use super::chunk::Chunks;
use super::contract::{Retention, Store};
use crate::error::{Error, Result};
use crate::format::{Head, SignedCheckpoint, line};

#[derive(Debug)]
pub(crate) struct Joined {
    pub(crate) archive: Arc<dyn Store>,
    pub(crate) rest: Arc<dyn Store>,
}

impl Joined {
    fn read_only(&self) -> Error {
        Error::other(format_args!("{self} can only be read"))
    }
}

impl fmt::Display for Joined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with its archive {}", self.rest, self.archive)
    }
}

impl Store for Joined {
    fn append(&self, _: &mut Batch) -> Result<()> {
        Err(self.read_only())
    }

    fn sync(&self) -> Result<Head> {
        Err(self.read_only())
    }

    /// The archive is read only up to the log's start. It may hold later entries too, but those are
    /// read from the log itself.
    fn read(&self, from: u64) -> Result<Chunks> {
        let seam = self.rest.start()?.map_or(0, |start| start.seq());
        let rest = self.rest.read(from.max(seam))?;
        if from >= seam {
            return Ok(rest);
        }
        let mut reached_seam = false;
        let archived = self.archive.read(from)?.map_while(move |chunk| {
            if reached_seam {
                return None;
            }
            Some(chunk.map(|mut chunk| {
                let is_archived = |line: &&[u8]| line::claimed_seq(line) != Some(seam);
                let len = line::lines(&chunk.bytes).take_while(is_archived).map(<[u8]>::len).sum();
                reached_seam = len < chunk.bytes.len();
                chunk.bytes.truncate(len);
                // The log continues after the archive, so an unfinished line in the archive is not
                // a torn tail.
                chunk.segment = chunk.segment.map(|segment| segment.last(false));
                chunk
            }))
        });
        Ok(Box::new(archived.chain(rest)))
    }

    fn size(&self) -> Result<u64> {
        self.rest.size()
    }

    fn last_checkpoint(&self) -> Result<Option<SignedCheckpoint>> {
        self.rest.last_checkpoint()
    }

    fn save_checkpoint(&self, _: &SignedCheckpoint) -> Result<()> {
        Err(self.read_only())
    }

    /// The two together start where the archive does.
    fn retention(&self) -> Option<&dyn Retention> {
        self.archive.retention()
    }
}
