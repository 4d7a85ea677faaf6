//! The fixed codes for how a run ended.

use serde::{Deserialize, Serialize};

/// The four ways in which a run can end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OutcomeKind {
    /// The contract's checks passed on exactly the judged bytes.
    Accepted,
    /// The work was judged, and was not good enough.
    Rejected,
    /// The agent asked questions instead of working.
    NeedsClarification,
    /// Nothing is known about the work, good or bad. An outcome from a later release reads as this.
    #[serde(other)]
    NoVerdict,
}

/// Why a run, or one attempt, ended as it did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// Accepted: every required check passed.
    ChecksPassed,

    /// Rejected: a required check failed, or timed out where the baseline had not.
    CheckFailed,
    /// Rejected: tests that had to run were missing or skipped, or a new one was needed.
    TestsMissing,
    /// Rejected: a fixed file (one outside `writable`) or a test's source changed while a check
    /// ran.
    PinsChanged,
    /// Rejected: the agent changed nothing under `writable`.
    NoChange,
    /// Rejected: the agent timed out or failed, and no check went from failing to passing.
    AgentCutShort,
    /// Rejected: the change is past a limit on size.
    TooLarge,
    /// Rejected: the agent both asked questions and changed files.
    AskedAndEdited,
    /// Rejected: the agent broke a rule of Plan-Execute-Verify.
    RuleBroken,

    /// Needs clarification: the agent wrote questions and changed nothing.
    QuestionsAsked,

    /// No verdict: the checks passed before any work was done.
    AlreadyPassing,
    /// No verdict: only tests that the agent would add could make the checks pass.
    TooFewTests,
    /// No verdict: a required check could not start.
    CheckNotStarted,
    /// No verdict: a required check could not decide, or timed out as it had at baseline.
    CheckUndecided,
    /// No verdict: the set-up command failed.
    SetupFailed,
    /// No verdict: the agent could not start.
    AgentNotStarted,
    /// No verdict: the model's provider refused, failed or was still being retried.
    ProviderFailure,
    /// No verdict: the agent timed out before any output from its model.
    NoModelOutput,
    /// No verdict: the agent was denied tools and changed nothing.
    ToolsDenied,
    /// No verdict: something that the agent started may still be running, or it changed the
    /// user's toolchain where nothing could prevent that.
    NotContained,
    /// No verdict: the confinement that was asked for is not available on this machine.
    ConfinementUnavailable,
    /// No verdict: the budget ran out before an attempt was judged.
    OutOfBudget,
    /// No verdict: the kill switch, or the caller, ended the run.
    Aborted,
    /// No verdict: the gate itself failed, as on a full disk.
    GateError,
    /// No verdict: the run is still going, or its host died.
    Unfinished,
    /// No verdict: it was a dry run.
    DryRun,

    /// A reason from a later release. It is never read as an acceptance.
    #[serde(other)]
    Unknown,
}

impl Reason {
    /// The outcome that goes with this reason.
    pub fn outcome(self) -> OutcomeKind {
        match self {
            Self::ChecksPassed => OutcomeKind::Accepted,
            Self::CheckFailed
            | Self::TestsMissing
            | Self::PinsChanged
            | Self::NoChange
            | Self::AgentCutShort
            | Self::TooLarge
            | Self::AskedAndEdited
            | Self::RuleBroken => OutcomeKind::Rejected,
            Self::QuestionsAsked => OutcomeKind::NeedsClarification,
            _ => OutcomeKind::NoVerdict,
        }
    }
}

/// Why a rejected run made no further attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stop {
    /// All attempts were used.
    MaxAttempts,
    /// Two attempts gave the same tree.
    SameTree,
    /// The time budget was spent.
    TimeBudget,
    /// The token budget was spent.
    TokenBudget,
    /// A cause from a later release.
    #[serde(other)]
    Unknown,
}
