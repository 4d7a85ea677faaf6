//! How a workflow that is built on the gate, such as Plan-Execute-Verify, takes part in a run.

use std::time::Duration;

use crate::gate::snapshot::Submission;
use crate::gate::verdict::Reason;
use crate::notes::NoteFiles;
use crate::{Invocation, Turn};

/// A rule on what may be submitted. If the rule is broken, it returns a message for the agent.
pub(crate) type Rule = Box<dyn Fn(&Submission) -> Option<String> + Send + Sync>;

/// The default adds nothing to a run.
#[derive(Default)]
pub(crate) struct Hooks {
    pub note_files: NoteFiles,
    pub rule: Option<Rule>,
    /// Shortens the contract's timeout for the first agent, but not for its stand-in.
    pub turn_limit: Option<Duration>,
    pub stand_in: Option<StandIn>,
}

/// An agent that starts again from the snapshot if the first one cannot do the work.
pub(crate) struct StandIn {
    pub agent: Invocation,
    /// What the verdict calls the first agent.
    pub replaces: &'static str,
    /// Returns a reason to give up on the first agent, or `None` to keep it. The argument is the
    /// agent's turn, or the reason why no turn took place.
    pub reason: fn(Result<&Turn, Reason>) -> Option<&'static str>,
}
