use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Output, RecordResult};

/// The result of one command line.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[must_use = "a command that was blocked or failed is not an error, so look at its status"]
pub struct Execution {
    /// The program and its arguments, if the line could be split.
    pub command: Vec<String>,
    /// Whether it ran, and how it ended.
    pub status: ExecutionStatus,
    /// Why it was refused, failed or was stopped.
    pub error: Option<String>,
    /// The policy's warnings, and one more if a process that the command started could not be ended.
    pub warnings: Vec<String>,
    /// The exit code, if it exited by itself.
    pub exit_code: Option<i32>,
    /// How long it ran.
    pub elapsed_ms: u64,
    /// Standard output.
    pub stdout: Output,
    /// Standard error.
    pub stderr: Output,
}

/// What became of a command line.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ExecutionStatus {
    /// It ran and exited 0.
    Succeeded,
    /// It could not be started, or ended in any other way than exiting 0.
    Failed,
    /// It ran too long and was stopped.
    TimedOut,
    /// The kill switch stopped it, or kept it from starting.
    Aborted,
    /// The policy refused it.
    Blocked,
    /// It is not a single command, or has an unfinished quote.
    Unparsable,
    /// The policy allowed it, and it was not run.
    DryRun,
    /// There was nothing to run.
    Blank,
}

impl Execution {
    pub(super) fn blank() -> Self {
        Self {
            command: Vec::new(),
            status: ExecutionStatus::Blank,
            error: None,
            warnings: Vec::new(),
            exit_code: None,
            elapsed_ms: 0,
            stdout: Output::default(),
            stderr: Output::default(),
        }
    }

    pub(super) fn ended(self, status: ExecutionStatus, error: String) -> Self {
        Self { status, error: Some(error), ..self }
    }

    /// The result and the detail for the journal. They never include the command's output.
    pub(super) fn to_record(&self) -> (RecordResult, Value) {
        use ExecutionStatus::*;
        let Self { error, elapsed_ms, exit_code, .. } = self;
        let (result, mut detail) = match self.status {
            Succeeded => (RecordResult::Success, json!({ "elapsedMs": elapsed_ms })),
            Failed | TimedOut => (
                RecordResult::Error,
                json!({ "elapsedMs": elapsed_ms, "error": error, "exitCode": exit_code }),
            ),
            Aborted => (RecordResult::Aborted, json!({ "reason": error })),
            Blocked | Unparsable => (RecordResult::Error, json!({ "rejectionReason": error })),
            DryRun | Blank => (RecordResult::DryRun, json!({})),
        };
        if !self.warnings.is_empty() {
            detail["warnings"] = json!(self.warnings);
        }
        (result, detail)
    }
}
