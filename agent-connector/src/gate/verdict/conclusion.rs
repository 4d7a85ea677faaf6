//! How an attempt or a run came out, before that is written into a verdict.

use super::{Evidence, OutcomeKind, Reason};
use crate::Error;

/// Any of the four outcomes, with its reason.
#[derive(Clone, Debug)]
pub(crate) struct Conclusion {
    pub reason: Reason,
    pub message: String,
    /// What the agent should be told, beyond the checks that failed.
    pub advice: Option<String>,
    pub rests_on: Option<Evidence>,
}

impl Conclusion {
    pub(crate) fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), advice: None, rests_on: None }
    }

    pub(crate) fn outcome(&self) -> OutcomeKind {
        self.reason.outcome()
    }
}

/// Something that keeps a run from having a verdict: an error, an abort or an outage.
///
/// This is what `Err` holds inside a run, so `?` can never accept or reject work.
#[derive(Clone, Debug)]
pub(crate) struct Fault(Conclusion);

impl Fault {
    pub(crate) fn new(reason: Reason, message: impl Into<String>) -> Self {
        debug_assert_eq!(reason.outcome(), OutcomeKind::NoVerdict);
        Self(Conclusion::new(reason, message))
    }

    pub(crate) fn aborted(why: impl AsRef<str>) -> Self {
        Self::new(Reason::Aborted, format!("the run was aborted: {}", why.as_ref()))
    }

    pub(crate) fn reason(&self) -> Reason {
        self.0.reason
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::new(Reason::GateError, error.to_string())
    }
}

impl From<Fault> for Conclusion {
    fn from(fault: Fault) -> Self {
        fault.0
    }
}
