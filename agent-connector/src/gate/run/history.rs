//! What has happened in a run so far. The verdict is built from this, once, at the end.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::progress::{Listener, Progress};
use super::result::{AttemptResult, results};
use crate::gate::contract::Contract;
use crate::gate::judge::{CheckRun, Setup};
use crate::gate::tree::{Digest, tree_hash};
use crate::gate::verdict::{AgentInfo, Conclusion, Fallback, Stop, Verdict, millis};
use crate::process::CONTAINMENT_IS_BEST_EFFORT;
use crate::text;

/// The list of lent paths is limited, because a verdict has to fit in one journal entry.
const MOST_LENT_LISTED: usize = 500;
const DISTURBED: &str = "some lent files changed during the run or could not be trusted, so the checks ran without them";

/// The totals that all the lanes of a run share.
#[derive(Debug, Default)]
pub(super) struct Tally {
    /// How many attempts have been given a number.
    pub claimed: u32,
    /// How many of those were begun.
    pub tried: u32,
    /// How many of those were judged. An attempt that ended with no verdict is not counted.
    pub judged: u32,
    pub tokens: Option<u64>,
    pub agent: Option<AgentInfo>,
    pub fallback: Option<Fallback>,
    pub refused_hosts: BTreeSet<String>,
}

pub(super) struct History {
    started: Instant,
    contract_hash: Digest,
    /// `None` until the snapshot has been taken.
    pub setup: Option<Arc<Setup>>,
    pub baseline: Vec<CheckRun>,
    tally: Mutex<Tally>,
    /// The attempt that the verdict is about.
    pub last: Option<AttemptResult>,
    pub stop: Option<Stop>,
    pub warnings: Vec<String>,
}

impl History {
    pub(super) fn new(contract: &Contract) -> Self {
        Self {
            started: Instant::now(),
            contract_hash: contract.digest(),
            setup: None,
            baseline: Vec::new(),
            tally: Mutex::default(),
            last: None,
            stop: None,
            warnings: Vec::new(),
        }
    }

    /// Sends a warning to the host's listener, and keeps it for the verdict.
    pub(super) fn warn(&mut self, message: String, listener: &Listener) {
        listener.emit(Progress::Warning { message: message.clone() });
        self.warnings.push(message);
    }

    pub(super) fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The number of a new attempt.
    pub(super) fn claim_attempt(&self) -> u32 {
        let mut tally = self.tally();
        tally.claimed += 1;
        tally.claimed
    }

    pub(super) fn time_left(&self, contract: &Contract) -> Option<Duration> {
        let budget = Duration::from_millis(contract.time_budget_ms?);
        Some(budget.saturating_sub(self.started.elapsed()))
    }

    pub(super) fn spent_budget(&self, contract: &Contract) -> Option<Stop> {
        if self
            .tally()
            .tokens
            .zip(contract.token_budget)
            .is_some_and(|(used, budget)| used >= budget)
        {
            Some(Stop::TokenBudget)
        } else if self.time_left(contract) == Some(Duration::ZERO) {
            Some(Stop::TimeBudget)
        } else {
            None
        }
    }

    /// The verdict of a run that ends now, without the hashes of its stored change.
    pub(super) fn verdict(&self, run_id: &str, conclusion: &Conclusion) -> Verdict {
        let (mut verdict, tally) = (Verdict::unfinished(run_id), self.tally());
        verdict.outcome = conclusion.outcome();
        verdict.reason = conclusion.reason;
        verdict.message = text::escape_controls(&text::shorten(&conclusion.message, 4096));
        verdict.attempts = tally.judged;
        verdict.tried = tally.tried;
        verdict.stop = self.stop;
        verdict.contract_hash = Some(self.contract_hash);
        verdict.agent = tally.agent.clone();
        verdict.fallback = tally.fallback.clone();
        verdict.baseline = results(&self.baseline);
        verdict.tokens = tally.tokens;
        verdict.warnings = self.warnings.clone();
        if !tally.refused_hosts.is_empty() {
            let hosts = text::list_briefly(&Vec::from_iter(&tally.refused_hosts));
            verdict.warnings.push(format!("the network rules refused {hosts}"));
        }
        verdict.elapsed_ms = millis(self.started.elapsed());
        if let Some(Setup { snapshot, blueprint, .. }) = self.setup.as_deref() {
            verdict.start_tree = Some(snapshot.hash);
            verdict.carried_tree =
                (!snapshot.carried.is_empty()).then(|| tree_hash(&snapshot.carried));
            verdict.scope = snapshot.selection.scope.clone();
            verdict.confinement = blueprint.confinement();
            verdict.containment_is_best_effort = CONTAINMENT_IS_BEST_EFFORT;
            verdict.isolation = blueprint.isolated.clone();
            verdict.isolation.agent_network = blueprint.network.agent.describe();
            verdict.isolation.check_network = blueprint.network.checks.describe();
            verdict.same_path = blueprint.has_same_path();
            verdict.lent = blueprint
                .loans
                .lent
                .keys()
                .take(MOST_LENT_LISTED)
                .map(ToString::to_string)
                .collect();
            if blueprint.is_disturbed() {
                verdict.warnings.push(DISTURBED.into());
            }
            verdict.warnings.extend(blueprint.unreadable.warning(&blueprint.workspace));
        }
        if let Some(last) = &self.last {
            last.describe_in(&mut verdict);
        }
        verdict
    }
}
