//! Implements `Store` and `TreeCache` for a directory.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::names::{CHECKPOINT, TREE_CACHE};
use super::options::Options;
use super::retention::Segments;
use super::scan::Scan;
use super::writer::Writer;
use crate::disk::{Access, Dir, Disk};
use crate::error::{Error, Result};
use crate::format::{Head, MAX_NOTE_BYTES, SignedCheckpoint};
use crate::mutex::lock;
use crate::store::batch::Batch;
use crate::store::chunk::Chunks;
use crate::store::contract::{Retention, Store, TreeCache, TreeRecord};

#[derive(Debug)]
pub(crate) struct FileStore {
    dir: Dir,
    writer: Mutex<Writer>,
    segments: Segments,
}

impl FileStore {
    pub(crate) fn new(disk: Arc<dyn Disk>, path: &Path, options: Options) -> Result<Self> {
        // A URL is refused, because using it as a path would put its password in a directory's name
        // and in error messages.
        let text = path.to_string_lossy();
        if text.starts_with("postgres://") || text.starts_with("postgresql://") {
            let cause = "a PostgreSQL URL is not a directory; open it with PostgresStore, which \
                         needs the postgres feature";
            return Err(Error::invalid(cause));
        }
        let dir = Dir::new(disk, path)?;
        let writer = Mutex::new(Writer::new(dir.clone(), options));
        Ok(Self { writer, segments: Segments(dir.clone()), dir })
    }
}

impl fmt::Display for FileStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.dir.fmt(f)
    }
}

impl Store for FileStore {
    fn append(&self, batch: &mut Batch) -> Result<()> {
        lock(&self.writer).append(batch)
    }

    fn sync(&self) -> Result<Head> {
        lock(&self.writer).sync()
    }

    fn read(&self, from: u64) -> Result<Chunks> {
        Ok(Box::new(Scan::new(self.dir.clone(), from)?))
    }

    fn size(&self) -> Result<u64> {
        super::scan::size(&self.dir)
    }

    fn last_checkpoint(&self) -> Result<Option<SignedCheckpoint>> {
        let Some(note) = self.dir.read(CHECKPOINT, MAX_NOTE_BYTES + 1)? else { return Ok(None) };
        let damaged = |cause| Error::damaged(self, format_args!("{CHECKPOINT}: {cause}"));
        SignedCheckpoint::parse(note).map(Some).map_err(damaged)
    }

    fn save_checkpoint(&self, checkpoint: &SignedCheckpoint) -> Result<()> {
        let _lock = self.dir.lock(true)?;
        let size = checkpoint.claimed_size();
        if self.last_checkpoint()?.is_none_or(|last| last.claimed_size() < size) {
            self.dir.replace(CHECKPOINT, checkpoint.to_string().as_bytes())?;
        }
        self.dir.sync()
    }

    fn tree_cache(&self) -> Option<&dyn TreeCache> {
        Some(self)
    }

    fn retention(&self) -> Option<&dyn Retention> {
        Some(&self.segments)
    }
}

const RECORD_BYTES: usize = size_of::<TreeRecord>();

impl TreeCache for FileStore {
    fn count(&self) -> Result<u64> {
        Ok(self.dir.stat(TREE_CACHE)?.map_or(0, |stat| stat.len / RECORD_BYTES as u64))
    }

    fn get(&self, indexes: &[u64]) -> Result<Vec<TreeRecord>> {
        let file = self.dir.open(TREE_CACHE, Access::Read)?;
        let record = |index: &u64| {
            let bytes = file.read(index * RECORD_BYTES as u64, RECORD_BYTES)?;
            bytes.try_into().map_err(|_| Error::other("the tree cache was cut short"))
        };
        indexes.iter().map(record).collect()
    }

    fn put(&self, first: u64, records: &[TreeRecord]) -> Result<()> {
        let file = self.dir.open(TREE_CACHE, Access::Overwrite)?;
        file.write_at(records.as_flattened(), first * RECORD_BYTES as u64)
    }

    fn clear(&self) -> Result<()> {
        self.dir.remove(TREE_CACHE)
    }
}
