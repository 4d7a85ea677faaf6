//! Follows the chain through stored bytes, and names what breaks it.

use super::chunk::Chunk;
use crate::error::Result;
use crate::format::{Fault, FaultKind, Head, Line, MAX_ENTRY_BYTES, Tail, damage, line};

/// Checks that each line follows the one before.
#[derive(Debug)]
pub(crate) struct Chain {
    /// How far the chain has been followed.
    pub(crate) head: Head,
    /// Whether the next entry's `prev` can be checked. It is false when reading starts in the
    /// middle of the log, until the first entry has been read.
    anchored: bool,
}

impl Chain {
    pub(crate) fn starting_at(seq: u64) -> Self {
        Self { head: Head { size: seq, last: None }, anchored: seq == 0 }
    }

    pub(crate) fn after(head: Head) -> Self {
        Self { head, anchored: true }
    }

    /// If `chunk` is the start of a segment, checks that the segment's name matches the next
    /// sequence number.
    pub(crate) fn enter(&self, chunk: &Chunk) -> Result<(), Fault> {
        let expected = self.head.size;
        let Some(segment) = chunk.segment.as_ref().filter(|segment| segment.at_start) else {
            return Ok(());
        };
        let named = segment.first_seq;
        if named == expected {
            return Ok(());
        }
        let fault = if line::claimed_seq(&chunk.bytes) == Some(expected) {
            let cause = format!("the segment starts at {expected}, but is named for {named}");
            Fault::new(FaultKind::UnexpectedFile, cause)
        } else if named > expected {
            let cause = format!("no segment holds entries {expected} to {}", named - 1);
            Fault::new(FaultKind::MissingSegment, cause)
        } else {
            let cause = format!("the segment goes back to entry {named}");
            Fault::new(FaultKind::RemovedOrReordered, cause)
        };
        Err(Fault { line: Some(1), ..self.locate(fault, chunk) })
    }

    /// Accepts the next line of `chunk`, given with its LF if it has one.
    pub(crate) fn step<'a>(&mut self, raw: &'a [u8], chunk: &Chunk) -> Result<Line<'a>, Fault> {
        let Some(bytes) = raw.strip_suffix(b"\n") else {
            return Err(self.locate(unfinished(raw, chunk), chunk));
        };
        let line = Line::parse(bytes)
            .map_err(|flaw| damage::diagnose(bytes, flaw))
            .and_then(|line| self.check_link(&line).map(|()| line))
            .map_err(|fault| self.locate(fault, chunk))?;
        self.head = line.after();
        self.anchored = true;
        Ok(line)
    }

    fn check_link(&self, line: &Line<'_>) -> Result<(), Fault> {
        if line.seq != self.head.size {
            let cause = format!("entry {} is in its place: removed or reordered", line.seq);
            Err(Fault::new(FaultKind::RemovedOrReordered, cause))
        } else if self.anchored && line.prev != self.head.last {
            let cause = "its prev is wrong: it or the entry before was edited and hashed again";
            Err(Fault::new(FaultKind::Edited, cause))
        } else {
            Ok(())
        }
    }

    fn locate(&self, fault: Fault, chunk: &Chunk) -> Fault {
        let segment = chunk.segment.as_ref();
        Fault {
            position: Some(self.head.size),
            file: segment.map(|segment| segment.path.to_path_buf()),
            line: segment.and_then(|s| self.head.size.checked_sub(s.first_seq)).map(|n| n + 1),
            ..fault
        }
    }
}

fn unfinished(bytes: &[u8], chunk: &Chunk) -> Fault {
    let is_last = chunk.segment.as_ref().is_some_and(|segment| segment.is_last);
    let cause = match Tail::of(bytes) {
        Tail::Damaged(fault) => return fault,
        _ if !is_last => return Fault::new(FaultKind::Edited, "the line was cut short"),
        Tail::Whole(_) => "torn tail: the entry is whole but lacks its line feed",
        Tail::Torn if bytes.len() > MAX_ENTRY_BYTES && !bytes.ends_with(&[0]) => {
            return Fault::new(FaultKind::Edited, "the line is longer than any entry");
        }
        Tail::Torn => "torn tail: the log ends in an unfinished write",
    };
    Fault::new(FaultKind::TornTail, cause)
}
