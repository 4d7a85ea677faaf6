//! The stored record of how a run ended. It is plain data, and nothing here does I/O.

mod conclusion;
mod decide;
mod isolation;
mod reason;
mod record;
mod results;

use std::fmt;
use std::time::Duration;

use serde::Serialize;

pub(crate) use conclusion::{Conclusion, Fault};
pub(crate) use decide::{decide, describe, flakes};
pub use isolation::Isolated;
pub use reason::{OutcomeKind, Reason, Stop};
pub(crate) use record::ACTOR;
pub use record::Verdict;
pub use results::{
    AgentInfo, CanaryResult, CheckResult, CheckStatus, Confinement, Evidence, Fallback, Round,
    TestCounts,
};

/// A duration as verdicts and contracts store it.
pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Displays an enum by its name in JSON.
macro_rules! display_as_json {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
display_as_json!(OutcomeKind, Reason, Stop, CheckStatus, Confinement);
