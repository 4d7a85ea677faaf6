//! Drops whole old segments.
//!
//! The signed statement of the new start is made durable before any segment is removed. Readers
//! begin at that start, so they never read the older segments that a crash leaves behind. The next
//! prune removes those segments.

use std::ops::Range;

use super::names::{Listing, PRUNED_HASHES, START, segment_name};
use crate::disk::{Access, Dir};
use crate::error::{Error, Result};
use crate::format::{Hash, MAX_NOTE_BYTES, SignedStart};
use crate::store::contract::Retention;

const HASH_BYTES: u64 = size_of::<Hash>() as u64;

#[derive(Debug)]
pub(super) struct Segments(pub(super) Dir);

pub(super) fn read_start(dir: &Dir) -> Result<Option<SignedStart>> {
    let Some(note) = dir.read(START, MAX_NOTE_BYTES + 1)? else { return Ok(None) };
    let damaged = |cause| Error::damaged(dir, format_args!("{START}: {cause}"));
    SignedStart::parse(note).map(Some).map_err(damaged)
}

impl Segments {
    /// Returns the number of the entry that the log starts with from now on.
    fn save_start(&self, start: &SignedStart) -> Result<u64> {
        let dir = &self.0;
        let _lock = dir.lock(true)?;
        let kept = read_start(dir)?.map_or(0, |kept| kept.seq());
        if kept <= start.seq() {
            if !Listing::of(dir)?.segments.is_empty() && super::scan::size(dir)? < start.seq() {
                return Err(Error::damaged(dir, "it ends before the start that it was to have"));
            }
            dir.replace(START, start.to_string().as_bytes())?;
        }
        dir.sync()?;
        Ok(kept.max(start.seq()))
    }

    /// Segments must be removed oldest first, and under the lock. A writer checks that its segment
    /// is unchanged and that the next segment does not exist, and then appends. Removing a later
    /// segment first, or removing both between those two checks, would make the writer append to an
    /// old segment.
    fn remove_segment(&self, first_seq: u64) -> Result<()> {
        let name = segment_name(first_seq);
        // The file is kept open until the lock is released, so that the slow work of freeing its
        // blocks does not hold up writers. This is not done on Windows, where the name of an open
        // file may outlast its removal.
        let _open = cfg!(unix).then(|| self.0.open(&name, Access::Read));
        let _lock = self.0.lock(true)?;
        self.0.remove(&name)
    }
}

impl Retention for Segments {
    fn start(&self) -> Result<Option<SignedStart>> {
        read_start(&self.0)
    }

    fn cut_before(&self, seq: u64) -> Result<u64> {
        let segments = Listing::of(&self.0)?.segments;
        Ok(segments.into_iter().rfind(|&first_seq| first_seq <= seq).unwrap_or(0))
    }

    fn start_at(&self, start: &SignedStart) -> Result<()> {
        let start = self.save_start(start)?;
        for pair in Listing::of(&self.0)?.segments.windows(2) {
            if pair[1] <= start {
                self.remove_segment(pair[0])?;
            }
        }
        self.0.sync()
    }

    fn keep_hashes(&self, first: u64, hashes: &[Hash]) -> Result<()> {
        let bytes: Vec<u8> = hashes.iter().flat_map(|hash| hash.0).collect();
        let file = self.0.open(PRUNED_HASHES, Access::Overwrite)?;
        file.write_at(&bytes, first.saturating_mul(HASH_BYTES))?;
        file.sync()?;
        self.0.sync()
    }

    fn kept_hashes(&self, entries: Range<u64>) -> Result<Vec<Hash>> {
        let len = ((entries.end - entries.start) * HASH_BYTES) as usize;
        let file = self.0.open(PRUNED_HASHES, Access::Read)?;
        let bytes = file.read(entries.start.saturating_mul(HASH_BYTES), len)?;
        if bytes.len() < len {
            return Err(Error::other(format_args!("{} was cut short", file.path.display())));
        }
        Ok(bytes.as_chunks().0.iter().copied().map(Hash).collect())
    }
}
