//! Runs the store over a simulated disk, with a failure or a power cut at every step.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::handle::Log;
use crate::disk::{Files, Loss, SimulatedDisk, Trouble};
use crate::error::Result;
use crate::format::{Checkpoint, Event, Hash, Outcome, SignerKey};
use crate::store::files::{FileStore, Options};
use crate::store::{Appended, Clock, Query};

const DIR: &str = if cfg!(windows) { r"C:\var\app\log" } else { "/var/app/log" };

/// What callers were told, which must stay true after any failure.
#[derive(Clone, Debug, Default)]
struct Promises {
    acknowledged: Vec<Appended>,
    signed: Option<Checkpoint>,
    /// Actions of events whose error said that they were not written.
    refused: Vec<String>,
    events: usize,
}

struct Simulation {
    key: SignerKey,
    fsync: bool,
    /// The disk states that have passed the check, each with how much had been promised. Many steps
    /// leave the same state, which is then checked only once.
    passed: HashSet<(Files, usize, Option<u64>)>,
    repairs: usize,
}

pub(super) type Verdict = Result<(), Box<dyn std::error::Error>>;

pub(super) fn require(holds: bool, complaint: &str) -> Verdict {
    if holds { Ok(()) } else { Err(complaint.into()) }
}

impl Simulation {
    fn new(fsync: bool) -> Self {
        let key = SignerKey::generate("example.com/crash").unwrap();
        Self { key, fsync, passed: HashSet::new(), repairs: 0 }
    }

    fn open(&self, disk: &SimulatedDisk) -> Result<Log> {
        let now = || Timestamp::UNIX_EPOCH;
        let clock = Clock(Arc::new(now));
        // Three entries to a segment.
        let options =
            Options { segment_bytes: 850, fsync: self.fsync, clock, ..Options::default() };
        let store = FileStore::new(Arc::new(disk.clone()), Path::new(DIR), options)?;
        Log::builder().clock(now).open_store(store)
    }

    /// Two handles append and sign in turn, and carry on after errors.
    fn work(&self, disk: &SimulatedDisk, batches: &[usize], promises: &mut Promises) {
        let mut handles = [None, None];
        let mut unsynced = Vec::new();
        for (turn, &count) in batches.iter().enumerate() {
            let handle = &mut handles[turn / 2 % 2];
            *handle = handle.take().or_else(|| self.open(disk).ok());
            let Some(log) = handle else { continue };
            if count == 0 {
                if let Ok(signed) = log.checkpoint(&self.key) {
                    promises.signed = signed.verify(&self.key.verifier_key()).ok();
                    promises.acknowledged.append(&mut unsynced);
                }
                continue;
            }
            let actions: Vec<_> = (0..count).map(|n| format!("a{}", promises.events + n)).collect();
            promises.events += count;
            match log.append_batch(actions.iter().map(|a| Event::new("sim", a, Outcome::Success))) {
                Ok(appended) if self.fsync => promises.acknowledged.extend(appended),
                Ok(appended) => unsynced.extend(appended),
                Err(error) if error.is_outcome_unknown() => {}
                Err(_) => promises.refused.extend(actions),
            }
        }
    }

    fn check_every_loss(&mut self, disk: &SimulatedDisk, promises: &Promises) -> Verdict {
        Loss::ALL.into_iter().try_for_each(|loss| {
            let verdict = self.check(&disk.after_power_cut(loss), promises);
            verdict.map_err(|complaint| format!("losing {loss:?}: {complaint}").into())
        })
    }

    fn check(&mut self, disk: &SimulatedDisk, promises: &Promises) -> Verdict {
        let signed = promises.signed.as_ref().map(Checkpoint::size);
        let promised = promises.acknowledged.len() + promises.refused.len();
        if !self.passed.insert((disk.files(), promised, signed)) {
            return Ok(());
        }
        let log = self.open(disk)?;
        let remembered = log.reader.store.last_checkpoint()?.map(|last| last.claimed_size());
        require(remembered >= signed, "a checkpoint that was handed out is forgotten")?;
        log.append(Event::new("sim", "restart", Outcome::Success))?;

        let verification = log.reader().verification();
        let report = promises.signed.iter().fold(verification, |v, c| v.checkpoint(c)).run()?;
        require(report.is_valid(), &report.to_string())?;
        let entries: Vec<_> = log.reader().entries(Query::new()).collect::<Result<_>>()?;
        for promised in &promises.acknowledged {
            let found = entries.get(promised.seq as usize).map(|entry| entry.hash());
            require(found == Some(promised.hash), "an acknowledged entry is lost")?;
        }
        let was_refused = |action: &str| promises.refused.iter().any(|refused| refused == action);
        require(!entries.iter().any(|e| was_refused(e.action())), "a refused entry is there")?;

        let mut set_aside = disk.files();
        set_aside.retain(|name, _| name.extension().is_some_and(|ending| ending == "torn"));
        for entry in entries.iter().filter(|entry| entry.action() == "repair-torn-tail") {
            let detail: Value = entry.detail()?;
            let bytes = set_aside.remove(&Path::new(DIR).join(detail["file"].as_str().unwrap()));
            let digest = bytes.map(|bytes| Hash::of(&[&bytes]).to_string());
            require(digest.as_deref() == detail["sha256"].as_str(), "torn bytes are lost")?;
            self.repairs += 1;
        }
        require(set_aside.is_empty(), "a repair was not logged")
    }

    /// Injects `trouble` at each step of the work in turn, and returns the number of steps.
    fn at_every_step(
        &mut self,
        (start, promised): (&SimulatedDisk, &Promises),
        batches: &[usize],
        trouble: Trouble,
        mut then: impl FnMut(&mut Self, &SimulatedDisk, &Promises) -> Verdict,
    ) -> Result<usize, String> {
        let mut step = 0;
        loop {
            let (disk, mut promises) = (start.restarted(Some((step, trouble))), promised.clone());
            self.work(&disk, batches, &mut promises);
            then(self, &disk, &promises).map_err(|why| format!("{trouble:?} at {step}, {why}"))?;
            if !disk.met_its_trouble() {
                return Ok(step);
            }
            step += 1;
        }
    }
}

/// How many events each call appends, where 0 signs a checkpoint.
const WORK: &[usize] = &[1, 1, 2, 0, 5, 1, 1, 0];
const SHORT_WORK: &[usize] = &[2, 2];

fn power_cuts(fsync: bool, forgotten_sync: Option<&'static str>) -> Result<Simulation, String> {
    let mut simulation = Simulation::new(fsync);
    let start = (&SimulatedDisk::forgetting(forgotten_sync), &Promises::default());
    let steps =
        simulation.at_every_step(start, WORK, Trouble::Stop, Simulation::check_every_loss)?;
    assert!(steps > 100, "only {steps} steps were tried");
    Ok(simulation)
}

/// Injects `trouble` at every step of recovering from each kind of torn tail.
fn troubled_recoveries(
    trouble: Trouble,
    forgotten_sync: Option<&'static str>,
) -> Result<(), String> {
    let mut simulation = Simulation::new(true);
    let (disk, mut promises) = (SimulatedDisk::forgetting(forgotten_sync), Promises::default());
    simulation.work(&disk, &[1], &mut promises);
    let mut torn_tails = 0;
    let stop_before_fsync =
        |simulation: &mut Simulation, disk: &SimulatedDisk, promises: &Promises| {
            if disk.after_power_cut(Loss::Everything).files() == disk.files() {
                return Ok(());
            }
            for loss in [Loss::LastByte, Loss::Zeros] {
                torn_tails += 1;
                let start = (&disk.after_power_cut(loss), promises);
                simulation.at_every_step(start, &[1, 1], trouble, Simulation::check_every_loss)?;
            }
            Ok(())
        };
    let start = (&disk.restarted(None), &promises);
    simulation.at_every_step(start, &[2], Trouble::Stop, stop_before_fsync)?;
    assert!(torn_tails >= 4 && simulation.repairs > 0);
    Ok(())
}

#[test]
fn a_power_cut_at_any_step_loses_nothing_that_was_acknowledged() {
    assert!(power_cuts(true, None).unwrap().repairs > 0);
}

#[test]
fn without_fsync_a_power_cut_loses_nothing_that_was_signed() {
    power_cuts(false, None).unwrap();
}

#[test]
fn io_errors_at_any_step_are_told_truthfully_and_leave_the_log_usable() {
    let start = (&SimulatedDisk::default(), &Promises::default());
    let check = |simulation: &mut Simulation, disk: &SimulatedDisk, promises: &Promises| {
        require(promises.acknowledged.len() >= 4, "the log did not recover")?;
        simulation.check_every_loss(disk, promises)
    };
    Simulation::new(true).at_every_step(start, WORK, Trouble::Errors(1), check).unwrap();
}

#[test]
fn a_handle_that_cannot_undo_a_failed_fsync_acknowledges_nothing_more() {
    let start = (&SimulatedDisk::default(), &Promises::default());
    let check = Simulation::check_every_loss;
    Simulation::new(true).at_every_step(start, SHORT_WORK, Trouble::Errors(2), check).unwrap();
}

#[test]
fn a_writer_makes_durable_what_a_killed_one_left_unsynced() {
    let start = (&SimulatedDisk::default(), &Promises::default());
    let carry_on = |simulation: &mut Simulation, disk: &SimulatedDisk, promises: &Promises| {
        let (disk, mut promises) = (disk.restarted(None), promises.clone());
        simulation.work(&disk, &[1], &mut promises);
        simulation.check_every_loss(&disk, &promises)
    };
    Simulation::new(true).at_every_step(start, SHORT_WORK, Trouble::Stop, carry_on).unwrap();
}

#[test]
fn recovery_itself_survives_a_power_cut_or_an_error_at_any_step() {
    troubled_recoveries(Trouble::Stop, None).unwrap();
    troubled_recoveries(Trouble::Errors(1), None).unwrap();
}

#[test]
fn the_simulation_fails_when_an_fsync_is_removed() {
    for (forgotten, complaint) in [
        (".jsonl", "an acknowledged entry is lost"),
        ("/log", "its entries are gone"),
        ("/app", "an acknowledged entry is lost"),
        ("/var", "an acknowledged entry is lost"),
        (".checkpoint.tmp", "latest.checkpoint"),
    ] {
        let failure = power_cuts(true, Some(forgotten)).err().unwrap_or_default();
        assert!(failure.contains(complaint), "without syncing {forgotten}: {failure:?}");
    }
    let failure = troubled_recoveries(Trouble::Stop, Some(".torn")).unwrap_err();
    assert!(failure.contains("torn bytes are lost"), "{failure}");
}
