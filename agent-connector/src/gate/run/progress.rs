//! What a run tells its host as it goes.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::Event;
use crate::gate::verdict::{CheckResult, Confinement, Reason, Round, TestCounts, describe};
use crate::text::{escape_controls, list_briefly};

/// Something that has just happened in a run. `Display` gives a line for people.
///
/// This goes to the host, so it names hidden checks too.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's sentence covers its fields")]
pub enum Progress {
    /// The workspace has been snapshotted. Of its ignored paths, some are lent and the others withheld.
    #[non_exhaustive]
    Prepared {
        run_id: String,
        files: usize,
        confinement: Confinement,
        lent: Vec<String>,
        withheld: Vec<String>,
    },
    /// A check has run. The baseline is attempt 0.
    #[non_exhaustive]
    Checked { attempt: u32, round: Round, result: CheckResult },
    /// The agent is about to start.
    #[non_exhaustive]
    AttemptStarted { attempt: u32, agent: String },
    /// The agent said or did something.
    #[non_exhaustive]
    Agent { attempt: u32, event: Event },
    /// The agent will be started again. This does not count as another attempt.
    #[non_exhaustive]
    Retrying { attempt: u32, message: String },
    /// An attempt has been judged.
    #[non_exhaustive]
    Judged { attempt: u32, reason: Reason, message: String },
    /// Something that the user should know, although the run goes on.
    #[non_exhaustive]
    Warning { message: String },
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = match self {
            Self::Prepared { run_id, files, confinement, lent, withheld } => {
                let mut line = format!(
                    "run {run_id}: files in the snapshot: {files}; confinement: {confinement}"
                );
                for (label, paths) in [("lent", lent), ("ignored and not lent", withheld)] {
                    if !paths.is_empty() {
                        line += &format!("; {label}: {}", list_briefly(paths));
                    }
                }
                line
            }
            Self::Checked { attempt, round, result } => checked(*attempt, *round, result),
            Self::AttemptStarted { attempt, agent } => {
                format!("attempt {attempt}: starting {agent}")
            }
            Self::Agent { attempt, event } => {
                format!("attempt {attempt}: agent: {}", serde_json::json!(event))
            }
            Self::Retrying { attempt, message } => {
                format!("attempt {attempt}: trying again: {message}")
            }
            Self::Judged { attempt, reason, message } => {
                format!("attempt {attempt}: {}: {message}", reason.outcome())
            }
            Self::Warning { message } => format!("warning: {message}"),
        };
        f.write_str(&escape_controls(&line))
    }
}

fn checked(attempt: u32, round: Round, result: &CheckResult) -> String {
    let when = if attempt == 0 { "baseline".into() } else { format!("attempt {attempt}") };
    let which = match round {
        Round::Baseline | Round::Work => "",
        Round::OldTests => ", with the tests as they were",
        Round::NewTests => ", with the tests as the agent left them",
        Round::OldCode => ", with the agent's tests on the old code",
        Round::Repeat => ", once more",
    };
    let counts = match result.tests {
        Some(TestCounts { passed, failed, skipped }) => {
            format!(" ({passed} passed, {failed} failed, {skipped} skipped)")
        }
        None if result.uncounted => " (tests were not counted)".into(),
        None => String::new(),
    };
    format!("{when}{which}: {}{counts}", describe(&result.name, result.status, &result.note))
}

type Callback = Arc<dyn Fn(&Progress) + Send + Sync>;

/// The host's listener, if it has one.
#[derive(Clone, Default)]
pub(super) struct Listener(pub Option<Callback>);

impl Listener {
    pub(super) fn emit(&self, progress: Progress) {
        if let Some(listener) = &self.0 {
            listener(&progress);
        }
    }
}
