//! Full verification: the chain, the start of a pruned log, and checkpoints.

use std::fmt;
use std::thread;

use super::report::{Progress, Report};
use super::walk::Walked;
use crate::error::{Error, Result};
use crate::format::{Checkpoint, Claims, Fault, FaultKind, SignedStart, VerifierKey};
use crate::store::Store;
use crate::tree::PrunedTree;

const MAX_THREADS: usize = 64;

/// A verification that has yet to [`run`](Self::run). It needs a few megabytes for each thread,
/// however long the log is.
#[must_use]
pub struct Verification<'a> {
    store: &'a dyn Store,
    checkpoint: Option<Checkpoint>,
    key: Option<VerifierKey>,
    threads: usize,
    progress: Box<dyn FnMut(Progress) + 'a>,
}

impl<'a> Verification<'a> {
    pub(crate) fn new(store: &'a dyn Store) -> Self {
        Self { store, checkpoint: None, key: None, threads: 1, progress: Box::new(|_| ()) }
    }

    /// Also requires that the log begins with the entries that `checkpoint` covers. The default
    /// is none. The key that signed it is also trusted as [`key`](Self::key) is.
    pub fn checkpoint(mut self, checkpoint: &Checkpoint) -> Self {
        self.checkpoint = Some(checkpoint.clone());
        self
    }

    /// Trusts this key to say where a pruned log starts. The default is none, and then a pruned
    /// log is [not valid](FaultKind::UntrustedStart), since anyone could have dropped its entries.
    pub fn key(mut self, key: &VerifierKey) -> Self {
        self.key = Some(key.clone());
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

    /// Reads the whole log. An error means that it could not be read, or that a checkpoint is
    /// older than anything that is left of a pruned log. Either way nothing is known.
    #[tracing::instrument(name = "audit.verify", skip_all, fields(log = %self.store))]
    pub fn run(mut self) -> Result<Report> {
        loop {
            let start = match self.store.start() {
                Err(error) if error.is_damaged() => {
                    return Ok(unread(FaultKind::UntrustedStart, &error));
                }
                start => start?,
            };
            let report = self.run_from(start.as_ref());
            // A prune that overtakes the reading looks like damage.
            if report.as_ref().is_ok_and(Report::is_valid)
                || !self.store.start().is_ok_and(|now| now != start)
            {
                return report;
            }
        }
    }

    fn run_from(&mut self, start: Option<&SignedStart>) -> Result<Report> {
        let first = start.map_or(0, SignedStart::seq);
        // Before the entries, so that a checkpoint that is signed meanwhile raises no alarm.
        let (own, unreadable) = match self.store.last_checkpoint() {
            Ok(own) => (own, None),
            Err(error) if error.is_not_found() => (None, None),
            Err(error) if error.is_damaged() => {
                (None, Some(Fault::new(FaultKind::UnreadableCheckpoint, error.to_string())))
            }
            Err(error) => return Err(error),
        };
        let chunks = match self.store.read(first) {
            Err(error) if error.is_not_found() => return Ok(unread(FaultKind::NoLog, &error)),
            chunks => chunks?,
        };

        // The log's own checkpoint needs no key, since it can only make the verdict stricter.
        let given = self.checkpoint.as_ref().map(|given| (given.claims.clone(), "the checkpoint"));
        let own = own.map(|own| (own.claims().clone(), "its own last checkpoint"));
        let checkpoints: Vec<_> = given.into_iter().chain(own).collect();
        let sizes = checkpoints.iter().map(|(claims, _)| claims.size).collect();
        let walked = super::walk::walk(chunks, start, sizes, self.threads, &mut self.progress)?;

        let entries = walked.progress.entries;
        let mut fault =
            walked.fault.clone().or_else(|| start.and_then(|start| self.judge_start(start)));
        for (claims, name) in &checkpoints {
            if fault.is_none() {
                fault = self.judge_checkpoint(claims, name, start, &walked)?;
            }
        }
        let fault = fault.or_else(|| self.judge_length(first, entries)).or(unreadable);
        Ok(Report { start: first, entries, fault })
    }

    fn judge_start(&self, start: &SignedStart) -> Option<Fault> {
        let keys = self.key.iter().chain(self.checkpoint.as_ref().map(|signed| &*signed.key));
        let mut cause = format!(
            "the log says that it was pruned and starts at entry {}; give the key that signed that",
            start.seq()
        );
        for key in keys {
            cause = start.verify(key).err()?.to_string();
        }
        Some(Fault::new(FaultKind::UntrustedStart, cause))
    }

    fn judge_checkpoint(
        &self,
        checkpoint: &Claims,
        name: &str,
        start: Option<&SignedStart>,
        walked: &Walked,
    ) -> Result<Option<Fault>> {
        let covered = checkpoint.size;
        let root = match (walked.roots.get(&covered), start) {
            (Some(&root), _) => root,
            (None, Some(start)) if covered < start.seq() => {
                PrunedTree { store: self.store, start }.root_at(covered)?
            }
            (None, _) => {
                let cause = format!("the log is shorter than {name}, which covers {covered}");
                let fault = Fault::new(FaultKind::ShorterThanCheckpoint, cause);
                return Ok(Some(Fault { position: Some(walked.progress.entries), ..fault }));
            }
        };
        let cause = format!(
            "forked from {name}: the first {covered} entries are not those that were signed, so \
             the log was rewritten or is another log"
        );
        Ok((root != checkpoint.root).then(|| Fault::new(FaultKind::ForkedFromCheckpoint, cause)))
    }

    fn judge_length(&self, first: u64, entries: u64) -> Option<Fault> {
        if entries == 0 {
            let cause = format!("there is no log at {}: it holds no entries", self.store);
            Some(Fault::new(FaultKind::NoLog, cause))
        } else if entries == first {
            let cause = "the entry that the log starts with is not there";
            Some(Fault { position: Some(first), ..Fault::new(FaultKind::MissingSegment, cause) })
        } else {
            None
        }
    }
}

/// The report on a log of which no entry could be checked.
fn unread(kind: FaultKind, cause: &Error) -> Report {
    Report { start: 0, entries: 0, fault: Some(Fault::new(kind, cause.to_string())) }
}

impl fmt::Debug for Verification<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verification").field("store", &self.store).finish_non_exhaustive()
    }
}
