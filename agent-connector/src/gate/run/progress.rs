//! What a run tells its host as it goes.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::Event;
use crate::gate::verdict::{CheckResult, Confinement, Reason, describe, escape_controls};
use crate::text::list_briefly;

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
    Checked { attempt: u32, result: CheckResult },
    /// The agent is about to start.
    #[non_exhaustive]
    AttemptStarted { attempt: u32, agent: String },
    /// The agent said or did something.
    #[non_exhaustive]
    Agent { attempt: u32, event: Event },
    /// The agent will be started again, at no cost in attempts.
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
            Self::Checked { attempt, result } => {
                let finding = describe(&result.name, result.status, &result.note);
                match attempt {
                    0 => format!("baseline: {finding}"),
                    _ => format!("attempt {attempt}: {finding}"),
                }
            }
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
