//! The names in a log's directory.

use std::io::ErrorKind;
use std::path::PathBuf;

use crate::disk::Dir;
use crate::error::{Error, IoContext, Result};

/// This file exists once the log has had a durable entry. It keeps a log whose segments were
/// deleted from being mistaken for a new log.
pub(super) const STARTED: &str = "log.started";
pub(super) const CHECKPOINT: &str = "latest.checkpoint";
/// This file exists while lines that were copied from another log are being written.
pub(super) const COPYING: &str = "copy.pending";
pub(super) const START: &str = "pruned.start";
pub(super) const PRUNED_HASHES: &str = "pruned.hashes";
pub(super) const TREE_CACHE: &str = "tree.cache";

pub(super) fn segment_name(first_seq: u64) -> String {
    format!("{first_seq:020}.jsonl")
}

/// The file that keeps a torn tail which was found in place of entry `seq`.
pub(super) fn torn_name(seq: u64) -> String {
    format!("{seq:020}.torn")
}

#[derive(Debug, Default)]
pub(super) struct Listing {
    /// The first sequence number of each segment, in order.
    pub(super) segments: Vec<u64>,
    /// The highest sequence number that a `.torn` file is named for.
    pub(super) last_torn: Option<u64>,
    /// The first `.jsonl` file that is not named as a segment.
    pub(super) stray: Option<PathBuf>,
}

impl Listing {
    pub(super) fn of(dir: &Dir) -> Result<Self> {
        let mut names = match dir.disk.list(&dir.path) {
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                let message = format!("there is no log at {dir}: no such directory");
                return Err(Error::not_found(message));
            }
            names => names.at("list", &dir.path)?,
        };
        names.sort_unstable();
        let mut listing = Self::default();
        // Hidden files are ignored, because archivers and editors create hidden files that are
        // named after the real ones.
        for name in names.iter().filter(|name| !name.starts_with('.')) {
            let torn = name.strip_suffix(".torn").and_then(|stem| stem.parse().ok());
            listing.last_torn = listing.last_torn.max(torn);
            let Some(stem) = name.strip_suffix(".jsonl") else { continue };
            match stem.parse() {
                Ok(first_seq) if segment_name(first_seq) == *name => {
                    listing.segments.push(first_seq);
                }
                _ => drop(listing.stray.get_or_insert_with(|| dir.path.join(name))),
            }
        }
        Ok(listing)
    }
}
