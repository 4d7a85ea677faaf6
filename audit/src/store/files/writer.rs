//! Appends to the last segment, under the directory's lock.

use super::names::{COPYING, Listing, STARTED, segment_name, torn_name};
use super::options::Options;
use super::recover::{self, End, Tip};
use crate::disk::{Access, Dir, Lock, Stamp, Stat};
use crate::error::{Error, IoContext, Result};
use crate::format::{Head, line};
use crate::store::batch::Batch;

#[derive(Debug)]
pub(super) struct Writer {
    dir: Dir,
    options: Options,
    /// The end of the log as this handle left it. `None` after a failure.
    tip: Option<Tip>,
    /// The furthest head that this handle has seen. The log must never fall behind it.
    seen: Option<Head>,
    /// The directory's stamp at a time when it held no later segment than the tip, and no `.torn`
    /// file that still had to be reported. While the stamp is unchanged, another writer can only
    /// have changed the tip's length.
    quiet: Option<Stamp>,
    marked_started: bool,
    /// The error of a failed fsync that could not be undone. Once it is set, the handle refuses to
    /// write.
    broken: Option<Error>,
}

impl Writer {
    pub(super) fn new(dir: Dir, options: Options) -> Self {
        Self {
            dir,
            options,
            tip: None,
            seen: None,
            quiet: None,
            marked_started: false,
            broken: None,
        }
    }

    pub(super) fn append(&mut self, batch: &mut Batch) -> Result<()> {
        let lock = self.dir.lock(true)?;
        let tip = self.find_tip(&*lock)?;
        let is_copy = batch.is_copy();
        let lines = batch.chain(tip.as_ref().map_or(Head::EMPTY, |tip| tip.head))?;
        if is_copy {
            self.dir.open(COPYING, Access::CreateAppend)?;
            self.dir.sync()?;
        }
        // A copy is always synced, because `COPYING` may be removed only when a crash can no longer
        // tear the copied lines.
        let fsync = self.options.fsync || is_copy;
        let tip = self.write(tip, lines, fsync).map_err(Error::in_doubt)?;
        self.remember(tip, fsync);
        if is_copy {
            self.end_copy().map_err(Error::in_doubt)?;
        }
        Ok(())
    }

    fn end_copy(&self) -> Result<()> {
        self.dir.remove(COPYING)?;
        self.dir.sync()
    }

    pub(super) fn sync(&mut self) -> Result<Head> {
        if self.seen.is_none() {
            self.dir.create()?;
        }
        let lock = self.dir.lock(true)?;
        let tip = self.find_tip(&*lock)?;
        if let Some(tip) = &tip {
            self.sync_earlier_writes(tip)?;
        }
        if self.stat(&*lock, COPYING)?.is_some() {
            self.end_copy()?;
        }
        Ok(self.remember(tip, true))
    }

    fn remember(&mut self, tip: Option<Tip>, durable: bool) -> Head {
        let head = tip.as_ref().map_or(Head::EMPTY, |tip| tip.head);
        if durable && head.size > 0 && !self.marked_started {
            // A failure to create `STARTED` is ignored, because the file is only a safeguard and
            // the entries are already durable.
            self.marked_started = self.dir.open(STARTED, Access::CreateAppend).is_ok();
        }
        (self.tip, self.seen) = (tip, Some(head));
        head
    }

    /// The present end of the log, repaired if need be. `None` if there is no segment yet.
    fn find_tip(&mut self, lock: &dyn Lock) -> Result<Option<Tip>> {
        if let Some(cause) = &self.broken {
            let message = format!(
                "this handle refuses to write, because it could not undo a failed sync: {cause}"
            );
            return Err(Error::other(message).caused_by(cause.clone()));
        }
        let stamp = lock.stamp();
        let is_quiet = stamp.is_some() && stamp == self.quiet;
        let tip = match self.tip.take() {
            Some(tip) if is_quiet && tip.file.len()? == tip.stat.len => return Ok(Some(tip)),
            tip => self.look_for_tip(lock, tip)?,
        };
        if !is_quiet
            && let (Some(stamp), Some(tip)) = (stamp, &tip)
            && lock.is_settled(stamp)
            && Listing::of(&self.dir).is_ok_and(|names| {
                names.segments.last() == Some(&tip.first_seq)
                    && names.last_torn < Some(tip.head.size)
            })
        {
            self.quiet = Some(stamp);
        }
        Ok(tip)
    }

    /// Finds the tip by the directory's names. `old` is where this handle last left it.
    fn look_for_tip(&mut self, lock: &dyn Lock, old: Option<Tip>) -> Result<Option<Tip>> {
        let end = match old {
            Some(tip) => self.catch_up(lock, tip)?,
            None => recover::find_end(&self.dir)?,
        };
        if let Some(seen) = self.seen {
            let head = end.as_ref().map_or(Head::EMPTY, End::head);
            head.check_not_behind(seen, &self.dir)?;
        }
        let Some(end) = end else { return Ok(None) };
        let tip = end.mend(&self.dir)?;
        // A `.torn` file is named for the entry that must report it. If that entry is the next one,
        // it is written now. The repair is therefore reported even if the writer that moved the
        // bytes died before it could report them.
        match self.stat(lock, &torn_name(tip.head.size))? {
            None => Ok(Some(tip)),
            Some(_) => {
                let draft = recover::repair_event(&self.dir, tip.head.size)?.draft()?;
                let mut batch = Batch::new(vec![draft], self.options.clock.clone());
                let lines = batch.chain(tip.head)?;
                self.write(Some(tip), lines, true)
            }
        }
    }

    fn stat(&self, lock: &dyn Lock, name: &str) -> Result<Option<Stat>> {
        lock.stat(name).at("examine the files in", &self.dir.path)
    }

    /// Finds the end of the log after whatever other writers did since this handle last held the
    /// lock.
    fn catch_up(&self, lock: &dyn Lock, tip: Tip) -> Result<Option<End>> {
        let end = match self.stat(lock, &segment_name(tip.first_seq))? {
            Some(stat) if stat == tip.stat => End::clean(tip),
            Some(stat) if stat.id == tip.stat.id && stat.len > tip.stat.len => {
                End::read(&self.dir, tip.file, tip.first_seq, None)?
            }
            _ => return recover::find_end(&self.dir),
        };
        let next = end.head().size;
        if next != end.first_seq() && self.stat(lock, &segment_name(next))?.is_some() {
            return recover::find_end(&self.dir);
        }
        Ok(Some(end))
    }

    fn write(
        &mut self,
        mut tip: Option<Tip>,
        mut lines: &[u8],
        fsync: bool,
    ) -> Result<Option<Tip>> {
        while !lines.is_empty() {
            let room = |tip: &Tip| self.options.segment_bytes.saturating_sub(tip.stat.len);
            let first_len = line::lines(lines).next().map_or(0, <[u8]>::len);
            let (room, mut current) = match tip {
                Some(tip) if tip.stat.len == 0 || first_len as u64 <= room(&tip) => {
                    (room(&tip), tip)
                }
                full => (self.options.segment_bytes, self.begin_segment(full)?),
            };
            let fitting = &lines[..lines.len().min(room.try_into().unwrap_or(usize::MAX))];
            let len = memchr::memrchr(b'\n', fitting).map_or(first_len, |at| at + 1);
            let (part, rest) = lines.split_at(len);
            self.write_part(&mut current, part, fsync)?;
            (tip, lines) = (Some(current), rest);
        }
        Ok(tip)
    }

    fn write_part(&mut self, tip: &mut Tip, part: &[u8], fsync: bool) -> Result<()> {
        let last_start = memchr::memrchr(b'\n', &part[..part.len() - 1]).map_or(0, |at| at + 1);
        let head = Head::after(&part[last_start..])?;
        tip.file.append_or_undo(part, tip.stat.len, fsync).map_err(|failed| {
            self.broken = failed.left_unsynced.then(|| failed.error.clone());
            failed.error
        })?;
        tip.stat = Stat { len: tip.stat.len + part.len() as u64, ..tip.stat };
        tip.head = head;
        Ok(())
    }

    /// Syncs the bytes that are already in the tip. They are not removed if the sync fails, because
    /// they may have been acknowledged. A handle that skips fsync then stops, because its own
    /// entries may have been lost.
    fn sync_earlier_writes(&mut self, tip: &Tip) -> Result<()> {
        tip.file.sync().inspect_err(|error| {
            if !self.options.fsync {
                self.broken = Some(error.clone());
            }
        })
    }

    fn begin_segment(&mut self, full: Option<Tip>) -> Result<Tip> {
        // Earlier entries and the log's directory are made durable before a new segment is created,
        // even if fsync is skipped for appends.
        match &full {
            Some(full) => self.sync_earlier_writes(full)?,
            None => self.dir.sync_ancestors()?,
        }
        let head = full.map_or(Head::EMPTY, |full| full.head);
        let file = self.dir.open(&segment_name(head.size), Access::CreateAppend)?;
        self.dir.sync()?;
        Ok(Tip { stat: file.stat()?, file, first_seq: head.size, head })
    }
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind;
    use std::path::Path;
    use std::sync::Arc;

    use super::*;
    use crate::disk::{SimulatedDisk, Trouble};
    use crate::format::{Event, Outcome};

    fn append_one(writer: &mut Writer) -> Result<()> {
        let draft = Event::new("ci", "build", Outcome::Success).draft()?;
        writer.append(&mut Batch::new(vec![draft], writer.options.clock.clone()))
    }

    #[test]
    fn a_handle_that_has_stopped_keeps_the_cause() {
        let mut refusals = Vec::new();
        for step in 0.. {
            let disk = SimulatedDisk::default().restarted(Some((step, Trouble::Errors(2))));
            let dir = Dir::new(Arc::new(disk.clone()), Path::new("log")).unwrap();
            let mut writer = Writer::new(dir, Options::default());
            let _ = writer.sync().and_then(|_| append_one(&mut writer));
            if writer.broken.is_some() {
                let error = append_one(&mut writer).unwrap_err();
                refusals.push((error.io_kind(), error.is_outcome_unknown()));
            }
            if !disk.met_its_trouble() {
                break;
            }
        }
        assert_eq!(refusals, [(Some(ErrorKind::Other), false)]);
    }
}
