//! Prunes over a simulated disk while another handle appends, with a failure or a power cut at
//! every step.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;

use super::crash_tests::{Verdict, require};
use super::handle::Log;
use crate::disk::{Files, Loss, SimulatedDisk, Trouble};
use crate::error::Result;
use crate::format::{Checkpoint, Entry, Event, Outcome, SignerKey};
use crate::mutex::lock;
use crate::store::files::{FileStore, Options};
use crate::store::{Appended, Clock, Query};

const LOG: &str = "/var/log";
const ARCHIVE: &str = "/var/archive";
const SECOND_ARCHIVE: &str = "/var/second";

fn open(disk: &SimulatedDisk, dir: &str) -> Result<Log> {
    let now = || Timestamp::UNIX_EPOCH;
    // Three entries to a segment.
    let options = Options { segment_bytes: 850, clock: Clock(Arc::new(now)), ..Options::default() };
    let store = FileStore::new(Arc::new(disk.clone()), Path::new(dir), options)?;
    Log::builder().clock(now).open_store(store)
}

fn event() -> Event {
    Event::new("sim", "act", Outcome::Success)
}

/// What callers were told, which must stay true after any failure.
#[derive(Clone, Default)]
struct Promises {
    acknowledged: Vec<Appended>,
    start: u64,
}

struct Simulation {
    key: SignerKey,
    /// A disk with a log of seven entries, and what was promised of them.
    disk: SimulatedDisk,
    promises: Promises,
    /// Signed when the log had two entries, so it is older than any start.
    old_checkpoint: Checkpoint,
    /// The disk states that have passed the check, each with how much had been promised. Many steps
    /// leave the same state, which is then checked only once.
    passed: HashSet<(Files, usize, u64)>,
}

impl Simulation {
    fn new(forgotten_sync: Option<&'static str>) -> Result<Self> {
        let (key, disk) = (SignerKey::generate("sim")?, SimulatedDisk::forgetting(forgotten_sync));
        let log = open(&disk, LOG)?;
        let mut acknowledged = log.append_batch([event(), event()])?;
        let old_checkpoint = log.checkpoint(&key)?.verify(&key.verifier_key())?;
        acknowledged.extend(log.append_batch(vec![event(); 5])?);
        let promises = Promises { acknowledged, start: 0 };
        Ok(Self { key, disk, promises, old_checkpoint, passed: HashSet::new() })
    }

    /// Prunes, while a writer appends before each time that the pruner locks the log. The second
    /// archive begins in mid-chain.
    fn work(&self, disk: &SimulatedDisk) -> Promises {
        let promises = Arc::new(Mutex::new(self.promises.clone()));
        let (writer, told) = (open(disk, LOG), Arc::clone(&promises));
        let contested = disk.with_rival(move || {
            let appended = writer.as_ref().ok().and_then(|log| log.append(event()).ok());
            lock(&told).acknowledged.extend(appended);
        });
        for (before, archive) in [(6, ARCHIVE), (9, SECOND_ARCHIVE)] {
            let pruned = open(&contested, LOG)
                .and_then(|log| log.pruning(before).archive(&open(disk, archive)?).run(&self.key));
            let Ok(pruned) = pruned else { break };
            lock(&promises).start = pruned.start;
        }
        lock(&promises).clone()
    }

    fn check(&mut self, disk: &SimulatedDisk, promises: &Promises) -> Verdict {
        if !self.passed.insert((disk.files(), promises.acknowledged.len(), promises.start)) {
            return Ok(());
        }
        let (log, first, second) =
            (open(disk, LOG)?, open(disk, ARCHIVE)?, open(disk, SECOND_ARCHIVE)?);
        log.append_batch(vec![event(); 3])?;
        let report = log.reader().verification().checkpoint(&self.old_checkpoint).run()?;
        require(report.is_valid(), &report.to_string())?;
        require(report.start() >= promises.start, "a prune that returned was undone")?;

        // Whatever was interrupted can be done again.
        if report.start() < 6 {
            log.pruning(6).archive(&first).run(&self.key)?;
        }
        let start = log.pruning(9).archive(&second).run(&self.key)?.start;
        let is_left_over = |name: &Path| {
            (0..start).any(|seq| name == Path::new(LOG).join(format!("{seq:020}.jsonl")))
        };
        require(!disk.files().keys().any(|name| is_left_over(name)), "a segment is left over")?;

        let whole = log.reader().with_archive(second.reader()).with_archive(first.reader());
        let entries: Vec<_> = whole.entries(Query::new()).collect::<Result<_>>()?;
        let is_kept = |promised: &Appended| {
            entries.get(promised.seq as usize).map(Entry::hash) == Some(promised.hash)
        };
        require(promises.acknowledged.iter().all(is_kept), "an acknowledged entry is lost")
    }

    fn at_every_step(&mut self, trouble: Trouble, losses: &[Loss]) -> Verdict {
        for step in 0.. {
            let disk = self.disk.restarted(Some((step, trouble)));
            let promises = self.work(&disk);
            for &loss in losses {
                self.check(&disk.after_power_cut(loss), &promises)
                    .map_err(|why| format!("{trouble:?} at {step}, losing {loss:?}: {why}"))?;
            }
            if !disk.met_its_trouble() {
                assert!(promises.start == 9 && promises.acknowledged.len() > 15 && step > 300);
                break;
            }
        }
        Ok(())
    }
}

#[test]
fn a_power_cut_at_any_step_of_pruning_loses_nothing() {
    Simulation::new(None).unwrap().at_every_step(Trouble::Stop, &Loss::ALL).unwrap();
}

#[test]
fn an_error_at_any_step_of_pruning_loses_nothing() {
    Simulation::new(None).unwrap().at_every_step(Trouble::Errors(1), &[Loss::Everything]).unwrap();
}

#[test]
fn the_simulation_fails_when_an_fsync_of_pruning_is_removed() {
    for (forgotten, complaint) in [
        ("pruned.start.tmp", "pruned.start"),
        ("pruned.hashes", "hashes that were kept"),
        (ARCHIVE, "archive"),
    ] {
        // It is enough to cut the power after the last step, when every promise has been made.
        let mut simulation = Simulation::new(Some(forgotten)).unwrap();
        let disk = simulation.disk.restarted(None);
        let promises = simulation.work(&disk);
        let failure = simulation.check(&disk.after_power_cut(Loss::Everything), &promises);
        let failure = failure.unwrap_err().to_string();
        assert!(failure.contains(complaint), "without syncing {forgotten}: {failure}");
    }
}
