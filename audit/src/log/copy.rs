use super::handle::Log;
use super::reader::Reader;
use crate::error::{Error, Result};
use crate::format::{Head, SignedStart};
use crate::store::{Batch, Entries};
use crate::tree::Tree;

const BATCH_BYTES: usize = 4 << 20;

impl Log {
    /// Appends the entries of `source` that this log lacks, byte for byte, and returns how many.
    ///
    /// This moves a log between stores with its root, its origin and its last checkpoint. This
    /// log must be empty or hold the beginning of `source`, so a copy that was interrupted can
    /// be run again, and a mirror kept up to date. Each entry is checked on the way.
    ///
    /// An empty log takes over the start of a source that was pruned. An archive that is given
    /// its log as the source becomes the whole log again.
    pub fn copy_from(&self, source: &Reader) -> Result<u64> {
        let (from, to) = (&source.store, &self.reader.store);
        let checkpoint = from.last_checkpoint()?;
        let copied = self.copy_entries(source, u64::MAX)?;
        if let Some(checkpoint) = checkpoint {
            if checkpoint.claimed_size() > to.sync()?.size {
                return Err(Error::damaged(from, "it is shorter than its last checkpoint"));
            }
            to.save_checkpoint(&checkpoint)?;
        }
        Ok(copied)
    }

    /// Appends the entries before `end` that this log lacks, and returns how many.
    #[tracing::instrument(name = "audit.copy", skip_all)]
    pub(super) fn copy_entries(&self, source: &Reader, end: u64) -> Result<u64> {
        let to = &self.reader.store;
        let mut head = to.sync()?;
        if head == Head::EMPTY
            && let Some(start) = source.start()?
        {
            self.take_over_start(source, &start)?;
            head = to.sync()?;
        }
        if !continues(source, head).map_err(|error| error.during("copy the log"))? {
            let cause = format!("{to} holds entries that are not those of {}", source.store);
            return Err(Error::invalid(cause).during("copy the log"));
        }

        let (first, mut entries) = (head.size, Entries::after(&source.store, head));
        loop {
            let mut lines = Vec::new();
            while lines.len() < BATCH_BYTES
                && entries.head().size < end
                && let Some(entry) = entries.next().transpose()?
            {
                lines.extend_from_slice(entry.line().as_bytes());
                lines.push(b'\n');
            }
            if lines.is_empty() {
                return Ok(head.size - first);
            }
            to.append(&mut Batch::copied(head, lines))?;
            // The next proof makes up for a cache that fell behind.
            let _ = Tree::keep_up(to, head.size..entries.head().size);
            head = entries.head();
        }
    }

    fn take_over_start(&self, source: &Reader, start: &SignedStart) -> Result<()> {
        let (from, to) = (source.store.prunable()?, self.reader.store.prunable()?);
        for batch in crate::tree::pruned::batches(0..start.seq()) {
            // The source's owner may have deleted these hashes, and is free to.
            let Ok(hashes) = from.kept_hashes(batch.clone()) else { break };
            to.keep_hashes(batch.start, &hashes)?;
        }
        to.start_at(start)
    }
}

/// Whether `source` passes through `head`. Entries are chained, so one link shows it.
fn continues(source: &Reader, head: Head) -> Result<bool> {
    let is_past_the_end = |error: &Error| error.is_not_found() && !error.is_pruned();
    match source.entry(head.size) {
        Ok(next) => Ok(next.prev() == head.last),
        Err(error) if head == Head::EMPTY || !is_past_the_end(&error) => Err(error),
        Err(_) => match source.entry(head.size - 1) {
            Ok(last) => Ok(Some(last.hash()) == head.last),
            Err(error) if is_past_the_end(&error) => Ok(false),
            Err(error) => Err(error),
        },
    }
}
