use super::handle::Log;
use super::reader::Reader;
use crate::error::{Error, Result};
use crate::format::Head;
use crate::store::{Batch, Entries, Query};
use crate::tree::Tree;

const BATCH_BYTES: usize = 4 << 20;

impl Log {
    /// Appends the entries of `source` that this log lacks, byte for byte, and returns how many.
    ///
    /// This moves a log between stores with its root, its origin and its last checkpoint. This
    /// log must be empty or hold the beginning of `source`, so a copy that was interrupted can
    /// be run again, and a mirror kept up to date. Each entry is checked on the way.
    pub fn copy_from(&self, source: &Reader) -> Result<u64> {
        let (from, to) = (&source.store, &self.reader.store);
        let checkpoint = from.last_checkpoint()?;
        let start = to.sync()?;
        let shared = source.entry(start.size.saturating_sub(1));
        let continues = match shared {
            Ok(entry) => start == Head::EMPTY || start.last == Some(entry.hash()),
            Err(error) if error.is_not_found() && start != Head::EMPTY => false,
            Err(error) => return Err(error),
        };
        if !continues {
            let cause = format!("{to} holds entries that are not those of {from}");
            return Err(Error::invalid(cause).during("copy the log"));
        }

        // Starting with the last shared entry checks the link from it.
        let query = Query::new().start(start.size.saturating_sub(1));
        let mut entries = Entries::new(from.clone(), query).skip(usize::from(start.size > 0));
        let mut head = start;
        loop {
            let (before, mut lines) = (head, Vec::new());
            while lines.len() < BATCH_BYTES
                && let Some(entry) = entries.next().transpose()?
            {
                lines.extend_from_slice(entry.line().as_bytes());
                lines.push(b'\n');
                head = Head { size: entry.seq() + 1, last: Some(entry.hash()) };
            }
            if lines.is_empty() {
                break;
            }
            to.append(&mut Batch::copied(before, lines))?;
            // The next proof makes up for a cache that fell behind.
            let _ = Tree::keep_up(to, before.size..head.size);
        }
        if let Some(checkpoint) = checkpoint {
            if checkpoint.claimed_size() > to.sync()?.size {
                return Err(Error::damaged(from, "it is shorter than its last checkpoint"));
            }
            to.save_checkpoint(&checkpoint)?;
        }
        Ok(head.size - start.size)
    }
}
