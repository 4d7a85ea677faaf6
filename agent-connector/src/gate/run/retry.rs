//! Decides whether a run goes on after an attempt has been judged. Nothing here does I/O.

use super::history::History;
use super::result::AttemptResult;
use crate::gate::contract::Contract;
use crate::gate::tree::Digest;
use crate::gate::verdict::{OutcomeKind, Stop};

/// What follows an attempt.
#[derive(Debug)]
pub(super) enum Next {
    Retry,
    /// The run ends with the attempt's conclusion. After a rejection, the value says why no further
    /// attempt is made.
    End(Option<Stop>),
}

/// Remembers the rejected attempts, in order to notice one that repeats itself.
#[derive(Debug, Default)]
pub(super) struct Retries {
    fingerprints: Vec<Digest>,
}

impl Retries {
    /// The contract's attempts and budgets are shared by all the lanes of a run.
    pub(super) fn next(
        &mut self,
        contract: &Contract,
        history: &History,
        result: &AttemptResult,
    ) -> Next {
        let (OutcomeKind::Rejected, Some(judged)) =
            (result.conclusion.outcome(), result.judged_tree)
        else {
            return Next::End(None);
        };
        // The reason is part of the fingerprint, because an agent that is told of a broken rule may
        // correct that without changing the tree.
        let fingerprint =
            Digest::of(format!("{} {}", result.work.fingerprint(judged), result.conclusion.reason));
        let stop = if history.tally().claimed >= contract.max_attempts {
            Some(Stop::MaxAttempts)
        } else if self.fingerprints.contains(&fingerprint) {
            Some(Stop::SameTree)
        } else {
            history.spent_budget(contract)
        };
        self.fingerprints.push(fingerprint);
        if stop.is_some() { Next::End(stop) } else { Next::Retry }
    }
}
