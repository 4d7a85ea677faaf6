//! The exit codes and the output that the gate's examples share.

use std::fmt::Display;
use std::io::{Write, stderr, stdout};

use kumiki::agent_connector::gate::OutcomeKind;

pub(crate) const USAGE: u8 = 2;

pub(crate) fn exit_code(outcome: OutcomeKind) -> u8 {
    match outcome {
        OutcomeKind::Accepted => 0,
        OutcomeKind::Rejected => 1,
        OutcomeKind::NeedsClarification => 3,
        OutcomeKind::NoVerdict => 4,
    }
}

// Unlike `println!`, these two do not panic in the middle of a run if a pipe is closed.

/// Prints a line to stderr. Control characters are escaped, because the line may quote an agent.
pub(crate) fn say(line: impl Display) {
    let escape = |char: char| match char.is_control() {
        true => char.escape_default().to_string(),
        false => char.to_string(),
    };
    let _ = writeln!(stderr(), "{}", line.to_string().chars().map(escape).collect::<String>());
}

pub(crate) fn print_json(value: &serde_json::Value) {
    let _ = writeln!(stdout(), "{value}");
}
