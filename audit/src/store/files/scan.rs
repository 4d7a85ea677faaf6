//! Reads segments in chunks of whole lines. The lock is taken only to confirm that a last line is
//! torn.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::names::{Listing, segment_name};
use crate::disk::{Access, Dir, OpenFile};
use crate::error::Result;
use crate::format::{Fault, FaultKind, MAX_ENTRY_BYTES, line};
use crate::store::chunk::{Chunk, Segment};

/// Reads start small, for callers that want one entry, and grow to a size that still fits in a
/// core's cache.
const FIRST_READ: usize = 16 << 10;
const FULL_READ: usize = 256 << 10;

pub(super) struct Scan {
    dir: Dir,
    from: u64,
    segments: VecDeque<u64>,
    stray: Option<PathBuf>,
    current: Option<Current>,
    read_size: usize,
}

struct Current {
    file: OpenFile,
    first_seq: u64,
    offset: u64,
    /// The file's length when it was opened. Reading stops there, so that a busy writer cannot keep
    /// a reader going for ever.
    end: u64,
}

impl Scan {
    pub(super) fn new(dir: Dir, from: u64) -> Result<Self> {
        let mut listing = Listing::of(&dir)?;
        if let Some(&last @ 1..) = listing.segments.last() {
            // The directory is listed twice, because a listing that races with a writer may show a
            // new segment and miss the segment before it.
            listing = Listing::of(&dir)?;
            listing.segments.retain(|&first_seq| first_seq <= last);
        }
        let skipped = listing.segments.partition_point(|&first| first <= from).saturating_sub(1);
        let segments = listing.segments.split_off(skipped).into();
        Ok(Self { dir, from, segments, stray: listing.stray, current: None, read_size: FIRST_READ })
    }

    fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let mut current = match self.current.take() {
            Some(current) => current,
            None => match self.segments.pop_front() {
                Some(first_seq) => match self.open(first_seq)? {
                    Some(current) => current,
                    None => return self.next_chunk(),
                },
                None => {
                    return Ok(self.stray.take().map(report_stray));
                }
            },
        };
        let is_last = self.segments.is_empty();
        let left = usize::try_from(current.end - current.offset).unwrap_or(usize::MAX);
        let size = self.read_size.min(left.max(1));
        let mut bytes = whole_lines(&current.file, current.offset, size)?;
        if is_last && !bytes.is_empty() && !bytes.ends_with(b"\n") {
            // The line is read again under the lock, because a writer may still be writing it. A
            // failure to lock is ignored, since writers need the same lock to work.
            let _lock = self.dir.lock(false);
            bytes = whole_lines(&current.file, current.offset, size)?;
        }
        self.read_size = FULL_READ.min(self.read_size * 2);

        let segment = Segment::new(current.file.path.clone(), current.first_seq, current.offset);
        current.offset += bytes.len() as u64;
        if bytes.ends_with(b"\n") && current.offset < current.end {
            self.current = Some(current);
        }
        Ok(Some(Chunk::new(bytes).in_segment(segment.last(is_last))))
    }

    /// `None` if the segment ends before the first entry that is wanted.
    fn open(&self, first_seq: u64) -> Result<Option<Current>> {
        let file = self.dir.open(&segment_name(first_seq), Access::Read)?;
        let end = file.stat()?.len;
        let offset = seek(&file, first_seq, end, self.from)?;
        Ok(offset.map(|offset| Current { file, first_seq, offset, end: end.max(offset) }))
    }
}

impl Iterator for Scan {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        let next = self.next_chunk();
        if next.is_err() {
            (self.segments, self.stray) = (VecDeque::new(), None);
        }
        next.transpose()
    }
}

/// A stray file is a fault, because tools that read `*.jsonl` would treat it as part of the log.
fn report_stray(path: PathBuf) -> Chunk {
    let cause =
        "a file ends in .jsonl but is not named as a segment, so the chain does not cover it";
    Chunk::new(Vec::new()).then_fault(Fault::new(FaultKind::UnexpectedFile, cause).in_file(path))
}

/// Reads the whole lines in about `size` bytes from `offset`. If no line is finished, the
/// unfinished line is returned.
///
/// A larger read starts again at `offset`, so that bytes from before and after a repair are never
/// joined.
fn whole_lines(file: &OpenFile, offset: u64, mut size: usize) -> Result<Vec<u8>> {
    loop {
        let mut bytes = file.read(offset, size)?;
        if let Some(at) = memchr::memrchr(b'\n', &bytes) {
            bytes.truncate(at + 1);
            return Ok(bytes);
        }
        if bytes.len() < size || size > MAX_ENTRY_BYTES {
            return Ok(bytes);
        }
        size = (size * 4).clamp(FIRST_READ, MAX_ENTRY_BYTES + 1);
    }
}

/// The offset of entry `seq`, or `None` if the segment ends before it. The binary search needs no
/// index, because each line begins with its sequence number.
fn seek(file: &OpenFile, first_seq: u64, end: u64, seq: u64) -> Result<Option<u64>> {
    const PROBE: usize = 2048;
    // Entry `low_seq`, which is not after the one wanted, starts at `low`.
    let (mut low, mut low_seq, mut high) = (0, first_seq, end);
    while low_seq < seq && high.saturating_sub(low) > PROBE as u64 {
        let middle = low + (high - low) / 2;
        let passed = line::lines(&whole_lines(file, middle, PROBE)?).next().map_or(0, <[u8]>::len);
        let start = middle + passed as u64;
        match line::claimed_seq(&file.read(start, 40)?) {
            Some(found) if found > low_seq && found <= seq => (low, low_seq) = (start, found),
            _ => high = middle,
        }
    }
    while low_seq < seq {
        let bytes = whole_lines(file, low, FIRST_READ)?;
        if !bytes.ends_with(b"\n") {
            return Ok(None);
        }
        for line in line::lines(&bytes) {
            // A line's own number is preferred to the count of lines, so that a missing or extra
            // line before the entry does not hide the entry.
            low_seq = line::claimed_seq(line).filter(|&n| n <= seq).unwrap_or(low_seq);
            if low_seq >= seq {
                return Ok(Some(low));
            }
            (low, low_seq) = (low + line.len() as u64, low_seq + 1);
        }
    }
    Ok(Some(low))
}

/// The number of entries in the log, according to the sequence number in its last whole line.
pub(super) fn size(dir: &Dir) -> Result<u64> {
    let Some(&first_seq) = Listing::of(dir)?.segments.last() else { return Ok(0) };
    let file = dir.open(&segment_name(first_seq), Access::Read)?;
    let end = file.stat()?.len;
    let mut window = FIRST_READ as u64;
    loop {
        let start = end.saturating_sub(window);
        let bytes = file.read(start, (end - start) as usize)?;
        // The first line is skipped, because it may have begun before the window.
        let lines = line::lines(&bytes).skip(usize::from(start > 0));
        match lines.filter(|line| line.ends_with(b"\n")).filter_map(line::claimed_seq).last() {
            Some(seq) => return Ok(seq.saturating_add(1)),
            None if start == 0 || window > 4 * MAX_ENTRY_BYTES as u64 => return Ok(first_seq),
            None => window *= 8,
        }
    }
}
