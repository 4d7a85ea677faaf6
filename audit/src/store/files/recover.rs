//! Finds the end of a log, and repairs what a crash left there.

use serde_json::json;

use super::names::{COPYING, Listing, STARTED, segment_name, torn_name};
use crate::disk::{Access, Dir, OpenFile, Stat};
use crate::error::{Error, Result};
use crate::format::{Event, Hash, Head, Line, MAX_ENTRY_BYTES, Outcome, Tail, damage};

/// The longest tail that is treated as an unfinished write. A longer tail is damage.
const MAX_TORN_BYTES: usize = 64 << 20;

/// The last segment, which ends in a whole line or is empty.
#[derive(Debug)]
pub(super) struct Tip {
    pub(super) file: OpenFile,
    pub(super) first_seq: u64,
    pub(super) stat: Stat,
    pub(super) head: Head,
}

/// The end of the log as it was found.
#[derive(Debug)]
pub(super) struct End {
    /// The last segment. Its length and head do not include the torn bytes.
    tip: Tip,
    torn: Vec<u8>,
    lacks_line_feed: bool,
}

/// `None` if the log has never had a segment.
pub(super) fn find_end(dir: &Dir) -> Result<Option<End>> {
    let listing = Listing::of(dir)?;
    let end = match (listing.segments.as_slice(), listing.stray) {
        ([], None) => match super::retention::read_start(dir)? {
            // A new copy of a pruned log holds only the statement of its start, so its first
            // segment is created here.
            Some(start) if dir.stat(STARTED)?.is_none() => {
                dir.sync_ancestors()?;
                let file = dir.open(&segment_name(start.seq()), Access::CreateAppend)?;
                dir.sync()?;
                Some(End::read(dir, file, start.seq(), None)?)
            }
            _ => None,
        },
        ([], Some(stray)) => {
            let cause = format!("it has no segment, but holds {}", stray.display());
            return Err(Error::damaged(dir, cause));
        }
        ([earlier @ .., last], _) => {
            let file = dir.open(&segment_name(*last), Access::Append)?;
            // The directory is synced, because the writer that created the segment may have died
            // before the segment's name was durable.
            dir.sync()?;
            Some(End::read(dir, file, *last, earlier.last().copied())?)
        }
    };
    let is_blank = end.as_ref().is_none_or(|end| end.head().size == 0 && end.torn.is_empty());
    if is_blank && dir.stat(STARTED)?.is_some() && dir.stat(&torn_name(0))?.is_none() {
        let cause = "its entries are gone; restore them, or begin a new log in another directory";
        return Err(Error::damaged(dir, cause));
    }
    Ok(end)
}

impl End {
    pub(super) fn clean(tip: Tip) -> Self {
        Self { tip, torn: Vec::new(), lacks_line_feed: false }
    }

    pub(super) fn head(&self) -> Head {
        self.tip.head
    }

    pub(super) fn first_seq(&self) -> u64 {
        self.tip.first_seq
    }

    /// Reads the end of a segment. `previous` names the segment before, if the caller knows it.
    pub(super) fn read(
        dir: &Dir,
        file: OpenFile,
        first_seq: u64,
        previous: Option<u64>,
    ) -> Result<Self> {
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::damaged(dir, format_args!("at the end of {}: {cause}", segment_name(first_seq)))
        };
        let mut stat = file.stat()?;
        let mut torn = line_before(&file, stat.len, MAX_TORN_BYTES)?
            .ok_or_else(|| damaged(&"the last line is longer than any write"))?;
        stat.len -= torn.len() as u64;

        let mut head = match (stat.len, first_seq) {
            (0, 0) => Head::EMPTY,
            (0, _) => head_before(dir, first_seq, previous)?,
            (len, _) => last_head(&file, len, first_seq)?.map_err(|cause| damaged(&cause))?,
        };
        let mut lacks_line_feed = false;
        match Tail::of(&torn) {
            Tail::Damaged(fault) => return Err(damaged(&fault)),
            Tail::Torn if head.size == 0 && !could_begin_a_log(&torn) => {
                return Err(damaged(&"it does not begin with an entry"));
            }
            Tail::Torn => {}
            Tail::Whole(len) => {
                let line = damage::parse_alone(&torn[..len])?;
                if line.before() != head {
                    return Err(damaged(&"the last entry does not follow the one before"));
                }
                (head, lacks_line_feed) = (line.after(), true);
                stat.len += len as u64;
                torn.drain(..len);
            }
        }
        Ok(Self { tip: Tip { file, first_seq, stat, head }, torn, lacks_line_feed })
    }

    /// Repairs the segment so that it ends in a whole line. A crash at any step loses nothing.
    pub(super) fn mend(self, dir: &Dir) -> Result<Tip> {
        let Self { mut tip, torn, lacks_line_feed } = self;
        if !torn.is_empty() {
            // During a copy, torn bytes are dropped and not reported. The source log still has
            // them, and a repair entry would make the copy differ from the source.
            if dir.stat(COPYING)?.is_none() {
                let aside = dir.open(&torn_name(tip.head.size), Access::CreateAppend)?;
                aside
                    .append_or_undo(&torn, aside.stat()?.len, true)
                    .map_err(|failed| failed.error)?;
                dir.sync()?;
            }
            tip.file.truncate(tip.stat.len)?;
            // The truncation is synced, because a second crash could otherwise leave new lines
            // mixed with the torn bytes.
            tip.file.sync()?;
        }
        if lacks_line_feed {
            tip.file.append_or_undo(b"\n", tip.stat.len, true).map_err(|failed| failed.error)?;
            tip.stat.len += 1;
        }
        Ok(tip)
    }
}

/// The entry that reports the bytes that were moved aside in place of entry `seq`.
pub(super) fn repair_event(dir: &Dir, seq: u64) -> Result<Event> {
    let name = torn_name(seq);
    let file = dir.open(&name, Access::Read)?;
    let len = usize::try_from(file.stat()?.len).unwrap_or(usize::MAX);
    let bytes = file.read(0, len.min(4 * MAX_TORN_BYTES))?;
    let detail = json!({"file": name, "bytes": bytes.len(), "sha256": Hash::of(&[&bytes])});
    Ok(Event::new("kumiki-audit", "repair-torn-tail", Outcome::Success).detail(detail))
}

/// Whether a crash in a log's first write could have left these bytes.
fn could_begin_a_log(torn: &[u8]) -> bool {
    let model = br#"{"v":1,"seq":0,"#;
    let written = &torn[..torn.iter().rposition(|&byte| byte != 0).map_or(0, |at| at + 1)];
    written.iter().zip(model).all(|(byte, model)| byte == model)
}

/// The head that an empty segment continues from.
fn head_before(dir: &Dir, first_seq: u64, previous: Option<u64>) -> Result<Head> {
    let previous = match previous {
        Some(previous) => Some(previous),
        None => Listing::of(dir)?.segments.into_iter().rfind(|&other| other < first_seq),
    };
    if let Some(previous) = previous {
        let file = dir.open(&segment_name(previous), Access::Read)?;
        let len = file.stat()?.len;
        if len > 0
            && let Ok(head) = last_head(&file, len, previous)?
            && head.size == first_seq
        {
            return Ok(head);
        }
    }
    if let Some(start) = super::retention::read_start(dir)?
        && start.seq() == first_seq
    {
        return Ok(start.claimed_head());
    }
    let name = segment_name(first_seq);
    Err(Error::damaged(dir, format_args!("the entry before {name} is missing or not intact")))
}

/// The head after the last line in the first `len` bytes, which must end in LF. The inner error
/// says what is wrong with that line.
fn last_head(file: &OpenFile, len: u64, first_seq: u64) -> Result<Result<Head, String>> {
    let Some(bytes) = line_before(file, len - 1, MAX_ENTRY_BYTES)? else {
        return Ok(Err("the last line is longer than any entry".to_owned()));
    };
    let line = match Line::parse(&bytes) {
        Ok(line) => line,
        Err(flaw) => return Ok(Err(damage::diagnose(&bytes, flaw).to_string())),
    };
    // The line must follow the line before it. If it was repeated or moved, appending after it
    // would use a sequence number twice.
    let follows = match (len - 1 - bytes.len() as u64).checked_sub(1) {
        None => line.seq == first_seq,
        Some(end) => {
            let before = line_before(file, end, MAX_ENTRY_BYTES)?.unwrap_or_default();
            Line::parse(&before).is_ok_and(|before| before.after() == line.before())
        }
    };
    let cause = || format!("entry {} does not follow an intact entry before it", line.seq);
    Ok(if follows { Ok(line.after()) } else { Err(cause()) })
}

/// The bytes between `end` and the LF before it, or `None` if there are more than `limit` of them.
fn line_before(file: &OpenFile, end: u64, limit: usize) -> Result<Option<Vec<u8>>> {
    let mut window = 2048;
    loop {
        let start = end.saturating_sub(window as u64);
        let mut bytes = file.read(start, (end - start) as usize)?;
        match memchr::memrchr(b'\n', &bytes) {
            Some(at) => return Ok(Some(bytes.split_off(at + 1))),
            None if start == 0 => return Ok(Some(bytes)),
            None if window > limit => return Ok(None),
            None => window = (window * 8).min(limit + 1),
        }
    }
}
