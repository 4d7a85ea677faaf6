//! Follows the chain on several threads.
//!
//! Workers take chunks in turn. Each checks its chunk alone, and assumes that the first entry's
//! `seq` and `prev` are right. The results are then joined in order, which checks that assumption.
//! A chunk that has a flaw or does not join is checked again from the true head, so the same fault
//! is reported for any number of threads.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

use super::report::Progress;
use crate::error::Result;
use crate::format::{Fault, FaultKind, Hash, Head, Line, SignedStart, line};
use crate::mutex::lock;
use crate::store::{Chain, Chunk, Chunks};
use crate::tree::Frontier;

/// How many checked chunks may wait for a slower one before them.
const MAX_WAITING: usize = 16;

/// The result of a walk: how far the chain is intact, and the fault that ended it, if any.
pub(super) struct Walked {
    pub(super) progress: Progress,
    pub(super) fault: Option<Fault>,
    /// The root of the tree at each size that was asked for and reached.
    pub(super) roots: BTreeMap<u64, Hash>,
}

/// Checks `chunks`, which begin at the log's start, and finds the roots at `sizes`.
pub(super) fn walk(
    chunks: Chunks,
    start: Option<&SignedStart>,
    sizes: Vec<u64>,
    threads: usize,
    report: &mut dyn FnMut(Progress),
) -> Result<Walked> {
    let run = Run::new(chunks, start, sizes);
    thread::scope(|scope| {
        for _ in 1..threads {
            // A failure to start a thread is ignored, because it only makes the work take longer.
            let _ = thread::Builder::new().spawn_scoped(scope, || run.work(&mut |_| ()));
        }
        run.work(report);
    });
    let joined = run.joined.into_inner().unwrap_or_else(PoisonError::into_inner);
    let progress = joined.progress();
    report(progress);
    Ok(Walked { progress, fault: joined.stop.transpose()?, roots: joined.roots })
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
    sizes: Vec<u64>,
    roots: BTreeMap<u64, Hash>,
    bytes: u64,
    next: usize,
    waiting: BTreeMap<usize, Checked>,
    stop: Option<Result<Fault>>,
}

impl Run {
    fn new(chunks: Chunks, start: Option<&SignedStart>, sizes: Vec<u64>) -> Self {
        let covered = sizes.iter().copied().max().unwrap_or(0);
        let mut joined = Joined {
            chain: Chain::after(start.map_or(Head::EMPTY, SignedStart::claimed_head)),
            tree: Frontier::before(start),
            sizes,
            roots: BTreeMap::new(),
            bytes: 0,
            next: 0,
            waiting: BTreeMap::new(),
            stop: None,
        };
        joined.note_root();
        let source = Mutex::new(chunks.fuse().enumerate());
        Self { source, covered, joined: Mutex::new(joined), advanced: Condvar::new() }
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

    fn note_root(&mut self) {
        if self.sizes.contains(&self.chain.head.size) {
            self.roots.insert(self.chain.head.size, self.tree.root());
        }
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
        // If a root is wanted at a size inside the span, the chunk is walked entry by entry. The
        // span's subtrees cannot give that root.
        let hides_a_root = |span: &Span| {
            self.sizes.iter().any(|size| (span.before.size + 1..span.after.size).contains(size))
        };
        if let Some(span) =
            span.filter(|span| span.before == self.chain.head && !hides_a_root(span))
        {
            self.chain.head = span.after;
            self.tree.extend(span.tree);
            self.bytes += chunk.bytes.len() as u64;
            self.note_root();
        } else {
            for raw in line::lines(&chunk.bytes) {
                self.tree.push(0, self.chain.step(raw, chunk)?.hash);
                self.bytes += raw.len() as u64;
                self.note_root();
            }
        }
        let Some(fault) = chunk.misfiled.clone() else { return Ok(()) };
        let blames_an_entry = fault.kind != FaultKind::UnexpectedFile;
        Err(Fault { position: blames_an_entry.then_some(self.chain.head.size), ..fault })
    }
}
