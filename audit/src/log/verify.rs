//! Full verification.
//!
//! Workers take chunks in turn and check each on its own, trusting its first entry's `seq` and
//! `prev`. The results are joined in order, which settles that trust. A chunk that is flawed or
//! does not join is walked again with the true head, so the fault that is reported is the same
//! for any number of threads.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::error::Result;
use crate::format::{Checkpoint, Fault, FaultKind, Head, Line, line};
use crate::mutex::lock;
use crate::store::{Chain, Chunk, Chunks, Store};
use crate::tree::Frontier;

const MAX_THREADS: usize = 64;
/// How many checked chunks may wait for a slower one before them.
const MAX_WAITING: usize = 16;

/// What verification found.
///
/// Its JSON form is `{valid, entries, brokenAt, reason, message, file, line}`, where `reason`
/// is the [`FaultKind`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "the log may be invalid"]
pub struct Report {
    entries: u64,
    fault: Option<Fault>,
}

impl Report {
    /// Whether there is a log and nothing is wrong with it.
    pub fn is_valid(&self) -> bool {
        self.fault.is_none()
    }

    /// How many entries, from the first, form an intact chain.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// The first fault.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    /// The position, from 0, of the first bad or missing entry.
    pub fn broken_at(&self) -> Option<u64> {
        self.fault.as_ref()?.position
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.fault, self.entries) {
            (Some(fault), _) => write!(f, "not valid: {fault}"),
            (None, 1) => f.write_str("valid: 1 entry"),
            (None, entries) => write!(f, "valid: {entries} entries"),
        }
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fault = self.fault();
        let mut report = serializer.serialize_struct("Report", 7)?;
        report.serialize_field("valid", &self.is_valid())?;
        report.serialize_field("entries", &self.entries)?;
        report.serialize_field("brokenAt", &self.broken_at())?;
        report.serialize_field("reason", &fault.map(Fault::kind))?;
        report.serialize_field("message", &fault.map(Fault::to_string))?;
        report
            .serialize_field("file", &fault.and_then(Fault::file).map(|f| f.to_string_lossy()))?;
        report.serialize_field("line", &fault.and_then(Fault::line))?;
        report.end()
    }
}

/// How far a verification has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// Entries found intact.
    pub entries: u64,
    /// The bytes of those entries.
    pub bytes: u64,
}

/// A verification that has yet to [`run`](Self::run). It needs a few megabytes for each thread,
/// however long the log is.
#[must_use]
pub struct Verification<'a> {
    store: &'a dyn Store,
    checkpoint: Option<Checkpoint>,
    threads: usize,
    progress: Box<dyn FnMut(Progress) + 'a>,
}

impl<'a> Verification<'a> {
    pub(crate) fn new(store: &'a dyn Store) -> Self {
        Self { store, checkpoint: None, threads: 1, progress: Box::new(|_| ()) }
    }

    /// Also requires that the log begins with the entries that `checkpoint` covers. The default
    /// is none.
    pub fn checkpoint(mut self, checkpoint: &Checkpoint) -> Self {
        self.checkpoint = Some(checkpoint.clone());
        self
    }

    /// How many threads work, the caller's included: at most 64, and 0 for one on each core.
    /// The default is 1.
    pub fn threads(mut self, threads: usize) -> Self {
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        self.threads = if threads == 0 { cores() } else { threads }.min(MAX_THREADS);
        self
    }

    /// Calls `report` on the caller's thread as the work goes on, and once at its end.
    pub fn progress(mut self, report: impl FnMut(Progress) + 'a) -> Self {
        self.progress = Box::new(report);
        self
    }

    /// Reads the whole log. An error means that it could not be read, so nothing is known.
    pub fn run(mut self) -> Result<Report> {
        let chunks = match self.store.read(0) {
            Err(error) if error.is_not_found() => {
                let fault = Fault::new(FaultKind::NoLog, error.to_string());
                return Ok(Report { entries: 0, fault: Some(fault) });
            }
            chunks => chunks?,
        };
        let run = Run::new(chunks, self.checkpoint.as_ref().map_or(0, Checkpoint::size));
        thread::scope(|scope| {
            for _ in 1..self.threads {
                // With fewer threads than asked for, the work only takes longer.
                let _ = thread::Builder::new().spawn_scoped(scope, || run.work(&mut |_| ()));
            }
            run.work(&mut self.progress);
        });
        let joined = run.joined.into_inner().unwrap_or_else(PoisonError::into_inner);
        (self.progress)(joined.progress());
        let entries = joined.chain.head.size;
        let fault = joined.stop.transpose()?.or_else(|| self.judge_end(entries, &joined.tree));
        Ok(Report { entries, fault })
    }

    fn judge_end(&self, entries: u64, tree: &Frontier) -> Option<Fault> {
        let covered = self.checkpoint.as_ref().map_or(0, Checkpoint::size);
        if entries < covered {
            let cause = format!("the log is shorter than the checkpoint, which covers {covered}");
            let fault = Fault::new(FaultKind::ShorterThanCheckpoint, cause);
            Some(Fault { position: Some(entries), ..fault })
        } else if entries == 0 {
            let cause = format!("there is no log at {}: it holds no entries", self.store);
            Some(Fault::new(FaultKind::NoLog, cause))
        } else if self.checkpoint.as_ref().is_some_and(|signed| signed.root() != tree.root()) {
            let cause = format!(
                "forked from the checkpoint: the first {covered} entries are not those that were \
                 signed, so the log was rewritten or is another log"
            );
            Some(Fault::new(FaultKind::ForkedFromCheckpoint, cause))
        } else {
            None
        }
    }
}

impl fmt::Debug for Verification<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verification").field("store", &self.store).finish_non_exhaustive()
    }
}

/// A chunk whose entries are intact and follow one another.
struct Span {
    before: Head,
    after: Head,
    tree: Frontier,
}

impl Span {
    /// `covered` is how many entries of the log go into the tree.
    fn of(chunk: &Chunk, covered: u64) -> Option<Self> {
        let mut span: Option<Self> = None;
        for raw in line::lines(&chunk.bytes) {
            let line = Line::parse(raw.strip_suffix(b"\n")?).ok()?;
            let span = span.get_or_insert_with(|| Self {
                before: line.before(),
                after: line.before(),
                tree: Frontier::starting_at(line.seq),
            });
            if line.before() != span.after {
                return None;
            }
            span.after = line.after();
            if line.seq < covered {
                span.tree.push(0, line.hash);
            }
        }
        span
    }
}

type Checked = Result<(Chunk, Option<Span>)>;

struct Run {
    source: Mutex<std::iter::Enumerate<std::iter::Fuse<Chunks>>>,
    covered: u64,
    joined: Mutex<Joined>,
    advanced: Condvar,
}

struct Joined {
    chain: Chain,
    tree: Frontier,
    bytes: u64,
    next: usize,
    waiting: BTreeMap<usize, Checked>,
    stop: Option<Result<Fault>>,
}

impl Run {
    fn new(chunks: Chunks, covered: u64) -> Self {
        let joined = Mutex::new(Joined {
            chain: Chain::starting_at(0),
            tree: Frontier::starting_at(0),
            bytes: 0,
            next: 0,
            waiting: BTreeMap::new(),
            stop: None,
        });
        let source = Mutex::new(chunks.fuse().enumerate());
        Self { source, covered, joined, advanced: Condvar::new() }
    }

    fn work(&self, report: &mut dyn FnMut(Progress)) {
        loop {
            let Some((index, chunk)) = lock(&self.source).next() else { return };
            let checked = chunk.map(|chunk| {
                let span = Span::of(&chunk, self.covered);
                (chunk, span)
            });
            let mut joined = lock(&self.joined);
            joined.waiting.insert(index, checked);
            joined.join_waiting();
            self.advanced.notify_all();
            let ahead = |j: &mut Joined| j.stop.is_none() && j.waiting.len() >= MAX_WAITING;
            joined =
                self.advanced.wait_while(joined, ahead).unwrap_or_else(PoisonError::into_inner);
            if joined.stop.is_some() {
                return;
            }
            let progress = joined.progress();
            drop(joined);
            report(progress);
        }
    }
}

impl Joined {
    fn progress(&self) -> Progress {
        Progress { entries: self.chain.head.size, bytes: self.bytes }
    }

    fn join_waiting(&mut self) {
        while self.stop.is_none()
            && let Some(checked) = self.waiting.remove(&self.next)
        {
            self.next += 1;
            self.stop = checked.map(|(chunk, span)| self.join(&chunk, span).err()).transpose();
        }
    }

    fn join(&mut self, chunk: &Chunk, span: Option<Span>) -> Result<(), Fault> {
        self.chain.enter(chunk)?;
        if let Some(span) = span.filter(|span| span.before == self.chain.head) {
            self.chain.head = span.after;
            self.tree.extend(span.tree);
            self.bytes += chunk.bytes.len() as u64;
        } else {
            for raw in line::lines(&chunk.bytes) {
                self.chain.step(raw, chunk)?;
                self.bytes += raw.len() as u64;
            }
        }
        let Some(fault) = chunk.misfiled.clone() else { return Ok(()) };
        let blames_an_entry = fault.kind != FaultKind::UnexpectedFile;
        Err(Fault { position: blames_an_entry.then_some(self.chain.head.size), ..fault })
    }
}
