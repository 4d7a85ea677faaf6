//! The record of how a run ended. It goes into the journal and into receipts, so its
//! JSON is a stable format: members are only ever added.

use serde::{Deserialize, Serialize};

use super::{
    AgentInfo, CheckResult, CheckStatus, Confinement, Evidence, Fallback, Isolated, OutcomeKind,
    Reason, Stop,
};
use crate::gate::tree::{Digest, Scope};
use crate::notes::questions::Clarification;
use crate::{Error, Record, RecordResult, Result};

pub(crate) const ACTOR: &str = "Gate";
const ACTION: &str = "verdict";
const FORMAT: u32 = 1;

/// What the gate claims about one run.
///
/// This is plain data that anyone can write. Trust it as far as you trust where it came
/// from: an [`Outcome`](crate::gate::Outcome), or a receipt that verified.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verdict {
    format: u32,
    /// Names the run in its state directory and journal.
    pub run_id: String,
    /// Which of the four outcomes it is.
    pub outcome: OutcomeKind,
    /// Why, as a fixed code.
    pub reason: Reason,
    /// Why, for people.
    pub message: String,
    /// Whose tests an acceptance rests on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rests_on: Option<Evidence>,
    /// How many attempts were judged. An outage uses none.
    pub attempts: u32,
    /// Why a rejected run made no further attempt.
    pub stop: Option<Stop>,
    /// See [`Contract::digest`](crate::gate::Contract::digest).
    pub contract_hash: Option<Digest>,
    /// The workspace as the run found it.
    pub start_tree: Option<Digest>,
    /// The last tree that was judged.
    pub judged_tree: Option<Digest>,
    /// The carried folders, if there are any.
    pub carried_tree: Option<Digest>,
    /// What the tree hashes cover.
    pub scope: Scope,
    /// The stored change that a release applies.
    pub change_hash: Option<Digest>,
    /// The patch file of an accepted change.
    pub patch_hash: Option<Digest>,
    /// The agent of the last attempt, unless the caller did the work.
    pub agent: Option<AgentInfo>,
    /// The agent that was meant to do the work, if another did.
    pub fallback: Option<Fallback>,
    /// The checks on the starting tree.
    pub baseline: Vec<CheckResult>,
    /// The checks on the judged tree.
    pub checks: Vec<CheckResult>,
    /// How command checks were confined.
    pub confinement: Confinement,
    /// Whether a process of the agent's or of a check's could have outlived it unnoticed, as on macOS.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub containment_is_best_effort: bool,
    /// How far the agent and the commands were kept from the rest of the machine.
    #[serde(default)]
    pub isolation: Isolated,
    /// How many attempts were started, including those that were stopped because another had won.
    /// It is recorded because one success in eight tries is weaker evidence than one in one. It is
    /// 0 in a verdict of the first release.
    #[serde(default)]
    pub tried: u32,
    /// Whether the agent and the commands saw their tree at the workspace's own path.
    #[serde(default)]
    pub same_path: bool,
    /// The ignored paths that were lent from the workspace, up to 500 of them. No hash covers them.
    #[serde(default)]
    pub lent: Vec<String>,
    /// What made the run weaker than it could have been, such as a confinement that was refused.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// The tokens that the agent reported, over the whole run.
    pub tokens: Option<u64>,
    /// How long the run took.
    pub elapsed_ms: u64,
    /// The agent's questions, if that is how the run ended.
    pub clarification: Option<Clarification>,
}

impl Verdict {
    /// A run of which nothing more is known than that it has no verdict.
    pub(crate) fn unfinished(run_id: &str) -> Self {
        Self {
            format: FORMAT,
            run_id: run_id.to_owned(),
            outcome: OutcomeKind::NoVerdict,
            reason: Reason::Unfinished,
            message: "the run has not reached a verdict".into(),
            rests_on: None,
            attempts: 0,
            stop: None,
            contract_hash: None,
            start_tree: None,
            judged_tree: None,
            carried_tree: None,
            scope: Scope::default(),
            change_hash: None,
            patch_hash: None,
            agent: None,
            fallback: None,
            baseline: Vec::new(),
            checks: Vec::new(),
            confinement: Confinement::None,
            containment_is_best_effort: false,
            isolation: Isolated::default(),
            tried: 0,
            same_path: false,
            lent: Vec::new(),
            warnings: Vec::new(),
            tokens: None,
            elapsed_ms: 0,
            clarification: None,
        }
    }

    /// Reads the gate's verdict record. Any other record is refused.
    ///
    /// Members and values from a later release are tolerated. However, an acceptance reads as no
    /// verdict if its reason, or the status of a required check, is an unknown value.
    pub fn from_record(record: &Record) -> Result<Self> {
        if (record.actor.as_str(), record.action.as_str()) != (ACTOR, ACTION) {
            let (action, actor) = (&record.action, &record.actor);
            return Err(Error::refused(format_args!(
                "the entry is `{action}` by `{actor}`, not the gate's verdict"
            )));
        }
        let format = &record.detail["format"];
        if *format != FORMAT {
            return Err(Error::refused(format_args!(
                "the verdict has format {format}; this release reads {FORMAT}"
            )));
        }
        let mut verdict = Self::deserialize(&record.detail)
            .map_err(|cause| Error::refused(format_args!("the verdict is malformed: {cause}")))?;
        let is_known_outcome = record.detail["outcome"] == verdict.outcome.to_string();
        let accepted = verdict.outcome == OutcomeKind::Accepted;
        let fits_reason =
            verdict.reason == Reason::Unknown || verdict.reason.outcome() == verdict.outcome;
        if is_known_outcome
            && (!fits_reason || accepted != (record.result == RecordResult::Success))
        {
            return Err(Error::refused("the verdict contradicts itself"));
        }
        if !is_known_outcome || (accepted && verdict.rests_on_the_unknown()) {
            (verdict.outcome, verdict.reason) = (OutcomeKind::NoVerdict, Reason::Unknown);
        }
        Ok(verdict)
    }

    fn rests_on_the_unknown(&self) -> bool {
        let is_unknown =
            |check: &CheckResult| !check.advisory && check.status == CheckStatus::Unknown;
        self.reason == Reason::Unknown || self.checks.iter().any(is_unknown)
    }

    /// Whether `record` claims to be the verdict of a run.
    pub fn is_record_of(run_id: &str, record: &Record) -> bool {
        record.actor == ACTOR && record.action == ACTION && record.detail["runId"] == run_id
    }

    pub(crate) fn to_record(&self) -> Record {
        let result = match (self.outcome, self.reason) {
            (OutcomeKind::Accepted, _) => RecordResult::Success,
            (OutcomeKind::Rejected, _) => RecordResult::Error,
            (_, Reason::DryRun) => RecordResult::DryRun,
            _ => RecordResult::Aborted,
        };
        Record::new(ACTOR, ACTION, result, serde_json::json!(self))
    }
}
