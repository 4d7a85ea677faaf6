use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::transcript::Transcript;
use super::{DEFAULT_CAPTURE_LIMIT, OutputFormat};
use crate::process::{self, End, Stream};
use crate::{Agent, Cause, Mode, Output, Status, Translation, Usage};

/// The result of one turn of an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[must_use = "a turn that failed is not an error, so look at its status"]
pub struct Turn {
    /// The agent's name.
    pub agent: String,
    /// Whether this was a dry run.
    pub mode: Mode,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// What was lost in giving the agent its MCP servers and permissions, if it was given any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub translation: Option<Translation>,
    /// How the turn ended.
    pub status: Status,
    /// Whether the status comes from the agent's events. If not, it comes from the exit code alone,
    /// which is less reliable because coding agents exit 0 after many kinds of failure.
    pub status_from_events: bool,
    /// Why the turn did not complete, where that is known.
    pub cause: Option<Cause>,
    /// What went wrong, in words, for every status but `Completed` and `DryRun`.
    pub error: Option<String>,
    /// The exit code, if the program exited by itself.
    pub exit_code: Option<i32>,
    /// The signal that ended the program, if Kumiki did not send it.
    pub signal: Option<i32>,
    /// How long the program ran.
    pub elapsed_ms: u64,
    /// Whether the status is `TimedOut`.
    pub timed_out: bool,
    /// The model's last message or, without events, standard output.
    pub text: String,
    /// The id with which the conversation can be resumed.
    pub session_id: Option<String>,
    /// Whether the agent resumed the session that was asked for. Some agents silently start a new
    /// one. This is `None` if no resume was asked for, or if no session id came back.
    pub resumed: Option<bool>,
    /// The model that answered. Codex and opencode do not say.
    pub model: Option<String>,
    /// Tokens and cost, where reported.
    pub usage: Option<Usage>,
    /// The tools that the agent's permissions or sandbox refused, each once.
    pub denied_tools: Vec<String>,
    /// Whether the model produced anything or, without events, the program printed anything.
    pub model_answered: bool,
    /// Whether the agent was retrying its provider when it ended without a final event.
    pub was_retrying: bool,
    /// Whether everything that the agent started is known to have ended.
    pub contained: bool,
    /// Whether `contained` covers only the processes that were seen. This is true on Unix systems
    /// that have no keeper, such as macOS, where a process that detaches quickly enough goes
    /// unnoticed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub containment_is_best_effort: bool,
    /// Problems that did not decide the status, such as output that was cut, a session that was not
    /// resumed, an MCP server that failed, or a process that may still be running.
    pub warnings: Vec<String>,
    /// Standard output.
    pub stdout: Output,
    /// Standard error.
    pub stderr: Output,
}

impl Turn {
    /// Reads output that was captured earlier, as if the agent had just printed it and exited.
    /// `exit_code` is `None` if a signal ended it.
    pub fn replay(agent: &dyn Agent, stdout: &[u8], stderr: &[u8], exit_code: Option<i32>) -> Self {
        let mut transcript =
            Transcript::new(agent, OutputFormat::Events, DEFAULT_CAPTURE_LIMIT, &[]);
        transcript.push(Stream::Stdout, stdout);
        transcript.push(Stream::Stderr, stderr);
        let status = process::Status { code: exit_code, signal: None, contained: false };
        transcript.finish(Self::new(agent, Mode::Execute, Vec::new()), &End::Exited, status)
    }

    /// The command as it would be typed in a POSIX shell. It was not run through one.
    pub fn command_line(&self) -> String {
        self.command.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
    }

    /// A turn in which nothing has run.
    pub(super) fn new(agent: &dyn Agent, mode: Mode, command: Vec<String>) -> Self {
        Self {
            agent: agent.name().to_owned(),
            mode,
            command,
            translation: None,
            status: if mode == Mode::DryRun { Status::DryRun } else { Status::NotStarted },
            status_from_events: false,
            cause: None,
            error: None,
            exit_code: None,
            signal: None,
            elapsed_ms: 0,
            timed_out: false,
            text: String::new(),
            session_id: None,
            resumed: None,
            model: None,
            usage: None,
            denied_tools: Vec::new(),
            model_answered: false,
            was_retrying: false,
            contained: true,
            containment_is_best_effort: false,
            warnings: Vec::new(),
            stdout: Output::default(),
            stderr: Output::default(),
        }
    }

    pub(super) fn ended(self, status: Status, cause: Option<Cause>, error: String) -> Self {
        Self { status, cause, error: Some(error), timed_out: status == Status::TimedOut, ..self }
    }

    /// Compares the session that came back with the one that was asked for.
    pub(super) fn check_resume(&mut self, wanted: Option<&str>) {
        if let (Some(wanted), Some(got)) = (wanted, &self.session_id) {
            // pi also takes the start of an id, or the path of a file that is named after one.
            let (wanted_id, got_id) = (wanted.to_ascii_lowercase(), got.to_ascii_lowercase());
            let resumed = got_id == wanted_id
                || wanted_id.len() >= 8 && got_id.starts_with(&wanted_id)
                || wanted_id.ends_with(&format!("{got_id}.jsonl"));
            if !resumed {
                self.warnings.push(format!("asked to resume {wanted}, but the session is {got}"));
            }
            self.resumed = Some(resumed);
        }
        if let Some(usage) = &mut self.usage {
            let has_earlier_turns = self.resumed == Some(true);
            usage.is_session_total &= has_earlier_turns;
            usage.is_cost_session_total &= has_earlier_turns;
        }
    }
}

fn shell_word(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./=:,+@%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else if word.contains(['"', '\\', '$', '`', '!']) {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    } else {
        format!("\"{word}\"").into()
    }
}
