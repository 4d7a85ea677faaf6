//! Several agents at once, from one snapshot and one baseline.

use std::collections::HashMap;
use std::convert::Infallible;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use super::lane::Lane;
use super::{OpenRun, Step};
use crate::gate::contract::{Contract, Pick};
use crate::gate::judge::{Runner, Setup};
use crate::gate::run::attempt::Attempt;
use crate::gate::run::{Gate, Outcome};
use crate::gate::tree::{Change, Entry, Pack, blocking};
use crate::gate::verdict::{Fault, OutcomeKind, Reason};
use crate::{Error, Invocation, KillLevel, KillSwitch, Result};

const MAX_AGENTS: usize = 64;

impl Gate {
    /// Like [`run`](Self::run), but all of `agents` work at the same time, each in a tree of its
    /// own. To get the best of several tries by one agent, list its invocation several times.
    ///
    /// The contract's [`pick`](Contract::pick) says which accepted change wins. The agents share
    /// the contract's budgets and its limit on attempts, but every agent gets a first attempt.
    pub async fn run_parallel(
        &self,
        contract: &Contract,
        agents: &[Invocation],
    ) -> Result<Outcome> {
        if !(1..=MAX_AGENTS).contains(&agents.len()) {
            let count = agents.len();
            return Err(Error::invalid_input(format_args!(
                "from 1 to {MAX_AGENTS} agents can work at once, not {count}"
            )));
        }
        match self.prepare(contract).await? {
            Step::Open(run) => run.0.race(agents).await,
            Step::Ended(outcome) => Ok(outcome),
        }
    }
}

impl OpenRun {
    async fn race(mut self, agents: &[Invocation]) -> Result<Outcome> {
        let setup = Arc::clone(&self.lane.runner.setup);
        let runners: Vec<_> = (0..agents.len()).map(|lane| own_runner(&setup, lane)).collect();
        let switches: Vec<_> =
            runners.iter().map(|runner| runner.setup.kill_switch.clone()).collect();
        self.lane.attempt.setup = Arc::clone(&runners[0].setup);
        self.lane.runner = runners[0].clone();

        let open = async |runner: &Runner| {
            let attempt = Attempt::open(runner, &self.recorder).await?;
            Ok(Lane::new(runner.clone(), attempt))
        };
        let opened = following(&setup, &switches, join_all(runners[1..].iter().map(open))).await;
        let mut others = match opened.into_iter().collect::<Result<Vec<_>>>() {
            Ok(others) => others,
            Err(error) => return self.close(Fault::from(error).into()).await,
        };

        let (recorder, hooks) = (&self.recorder, &self.hooks);
        let drive = async |(lane, agent): (&mut Lane, &Invocation)| loop {
            let Some(ending) = lane.step(Some(agent), recorder, hooks).await else { continue };
            if ending.conclusion.outcome() == OutcomeKind::Accepted
                && setup.contract.pick == Pick::First
            {
                switches.iter().for_each(|switch| switch.halt("another attempt was accepted"));
            }
            break ending;
        };
        let mut lanes: Vec<_> = [&mut self.lane].into_iter().chain(&mut others).collect();
        let driven =
            lanes.iter_mut().map(|lane| &mut **lane).zip(agents).map(drive).collect::<Vec<_>>();
        let mut endings = following(&setup, &switches, join_all(driven)).await;

        let changes: Vec<_> = lanes
            .iter()
            .map(|lane| lane.last.as_ref().map(|last| Arc::clone(&last.work)))
            .collect();
        let outcomes: Vec<_> = endings.iter().map(|ending| ending.conclusion.outcome()).collect();
        let snapshot = Arc::clone(&setup.snapshot);
        let winner = blocking(move || {
            let rank = |lane: &usize| {
                let size = changes[*lane]
                    .as_ref()
                    .map(|work| size_of_change(&work.changes, &snapshot.pack));
                (preference(outcomes[*lane]), size.is_none(), size)
            };
            Ok((0..outcomes.len()).min_by_key(rank).unwrap_or(0))
        });
        let winner = winner.await?;
        lanes[winner].hand_over(&mut self.recorder.history);
        let ending = match lanes.iter().any(|lane| lane.attempt.has_survivors) {
            true => Fault::new(
                Reason::NotContained,
                "something that an agent started may still be running",
            )
            .into(),
            false => endings.swap_remove(winner),
        };
        self.close(ending).await
    }
}

/// A runner with a kill switch of its own, so that one lane can be stopped without stopping the
/// run.
fn own_runner(setup: &Setup, lane: usize) -> Runner {
    let kill_switch = KillSwitch::new();
    Runner {
        setup: Arc::new(Setup { lane, watch: kill_switch.watch(), kill_switch, ..setup.clone() }),
    }
}

/// Runs `work`, and meanwhile copies the state of the run's kill switch to each lane's switch.
async fn following<T>(setup: &Setup, switches: &[KillSwitch], work: impl Future<Output = T>) -> T {
    const POLL: Duration = Duration::from_millis(50);
    let follow = async {
        loop {
            let is_paused = setup.kill_switch.level() == Some(KillLevel::Pause);
            switches.iter().for_each(if is_paused {
                KillSwitch::pause
            } else {
                KillSwitch::resume
            });
            if let Ok(why) = tokio::time::timeout(POLL, setup.watch.stopped()).await {
                switches.iter().for_each(|switch| switch.halt(&why));
                return std::future::pending::<Infallible>().await;
            }
        }
    };
    tokio::select! {
        biased;
        never = follow => match never {},
        done = work => done,
    }
}

/// Runs the futures in the caller's task, so that they may borrow from the caller and are cancelled
/// when this future is dropped.
async fn join_all<F: Future>(futures: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let mut running: Vec<_> = futures.into_iter().map(|future| (Box::pin(future), None)).collect();
    poll_fn(|context| {
        for (future, output) in running.iter_mut().filter(|(_, output)| output.is_none()) {
            if let Poll::Ready(value) = future.as_mut().poll(context) {
                *output = Some(value);
            }
        }
        if running.iter().all(|(_, output)| output.is_some()) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
    running.into_iter().filter_map(|(_, output)| output).collect()
}

/// Ranks a lane's outcome, where lower is better. Judged work ranks above an outage, because it
/// tells the user more.
fn preference(outcome: OutcomeKind) -> u8 {
    match outcome {
        OutcomeKind::Accepted => 0,
        OutcomeKind::Rejected => 1,
        OutcomeKind::NeedsClarification => 2,
        OutcomeKind::NoVerdict => 3,
    }
}

/// A key for sorting changes by size: first the number of lines added or removed, then the number
/// of files, and then the bytes in those lines.
fn size_of_change(changes: &[Change], pack: &Pack) -> (u64, usize, u64) {
    const MOST_BYTES_READ: u64 = 8 << 20;
    const BYTES_PER_LINE: u64 = 40;
    let (mut lines, mut bytes) = (0, 0);
    for Change { before, after, .. } in changes {
        let read = |entry: &Option<Entry>| match entry {
            Some(entry) if entry.size <= MOST_BYTES_READ => pack.read(entry).ok(),
            Some(_) => None,
            None => Some(Vec::new()),
        };
        let Some(sides) = read(before).zip(read(after)) else {
            let size: u64 = before.iter().chain(after).map(|entry| entry.size).sum();
            (lines, bytes) = (lines + size / BYTES_PER_LINE, bytes + size);
            continue;
        };
        let mut surplus: HashMap<&[u8], i64> = HashMap::new();
        for (content, sign) in [(&sides.0, -1), (&sides.1, 1)] {
            content
                .split_inclusive(|byte| *byte == b'\n')
                .for_each(|line| *surplus.entry(line).or_default() += sign);
        }
        for (line, count) in surplus {
            (lines, bytes) =
                (lines + count.unsigned_abs(), bytes + count.unsigned_abs() * line.len() as u64);
        }
    }
    (lines, changes.len(), bytes)
}
