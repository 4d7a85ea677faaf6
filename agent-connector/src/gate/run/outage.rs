//! Distinguishes an agent's own failure from an outage, in which it had no chance to do the work.

use crate::gate::verdict::{Fault, Reason};
use crate::{Cause, Status, Turn, text};

/// Returns a fault if the turn was an outage, and so says nothing about the agent's ability.
///
/// `did_something` means that this attempt left a change to judge, or questions.
pub(super) fn outage(turn: &Turn, did_something: bool) -> Option<Fault> {
    let error = error_of(turn);
    // A CLI has begun only once its model has answered. A plain command gives no such sign, so
    // it has begun unless the shell could not run it.
    let never_began = match turn.cause {
        Some(Cause::ToolDenied) => false,
        _ if turn.status_from_events => !turn.model_answered,
        _ => matches!(turn.exit_code, Some(126 | 127)),
    };
    let (reason, message) = match turn.status {
        Status::NotStarted => {
            (Reason::AgentNotStarted, format!("the agent could not start: {error}"))
        }
        Status::Aborted => (Reason::Aborted, format!("the agent was aborted: {error}")),
        _ if !turn.contained => {
            (Reason::NotContained, "something that the agent started may still be running".into())
        }
        Status::Failed | Status::TimedOut if is_providers_fault(turn) => {
            (Reason::ProviderFailure, format!("the agent's provider failed: {error}"))
        }
        _ if did_something => return None,
        Status::TimedOut if !turn.model_answered => {
            (Reason::NoModelOutput, "the agent timed out before any output".into())
        }
        Status::Failed if never_began => {
            (Reason::AgentNotStarted, format!("the agent could not start: {error}"))
        }
        _ if !turn.denied_tools.is_empty() => (
            Reason::ToolsDenied,
            format!(
                "the agent changed nothing after it was denied {}",
                text::list_briefly(&turn.denied_tools)
            ),
        ),
        _ => return None,
    };
    Some(Fault::new(reason, message))
}

pub(super) fn is_providers_fault(turn: &Turn) -> bool {
    matches!(turn.cause, Some(Cause::Authentication | Cause::RateLimit | Cause::Provider))
        || (turn.status == Status::TimedOut && turn.was_retrying)
}

pub(super) fn error_of(turn: &Turn) -> String {
    text::shorten(turn.error.as_deref().unwrap_or("it gave no reason"), 1024)
}
