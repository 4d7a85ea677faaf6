//! The executor's rules, as a function of what it left behind.

use crate::gate::Submission;
use crate::notes::{self, DIR as ARTIFACTS, NoteFiles, markdown};
use crate::text;

pub(super) const NOTE_FILES: NoteFiles = NoteFiles {
    stale: &["execute.log", "verify.json"],
    priority: &["execute.log", "plan.md", "triage.json"],
};

pub(super) const SELF_CHECK: &str = "[Mode B Self-Clarify check — passed]";
/// The three conditions, by their labels in `execute.log`.
pub(super) const CONDITIONS: [&str; 3] = ["pattern 踏襲先", "1 file scope", "skip 根拠"];

/// The rule that `submission` breaks, in words for the agent. Two rules are enforced elsewhere: the
/// contract limits changes to the plan's files, and the gate rejects an agent that both asks and
/// edits.
pub(super) fn breach(submission: &Submission, has_plan: bool) -> Option<String> {
    if let Some(name) =
        ["plan.md", "triage.json"].iter().find(|name| submission.changed_notes.contains(**name))
    {
        return Some(format!("{ARTIFACTS}/{name} may not be changed"));
    }
    let asks = submission.note_text(notes::QUESTIONS).is_some_and(|text| !text.trim().is_empty());
    if has_plan || asks {
        return None;
    }
    if !submission.note_text("execute.log").is_some_and(|log| records_self_check(&log)) {
        return Some(format!(
            "without a plan, either ask in {ARTIFACTS}/clarification.md, or record all three lines of the \
             self-clarify check in {ARTIFACTS}/execute.log; neither was done"
        ));
    }
    let touched = submission.touched();
    (touched.len() > 1).then(|| {
        format!(
            "without a plan only one file may change, but these did: {}",
            text::list_briefly(&touched)
        )
    })
}

fn records_self_check(log: &str) -> bool {
    let letters =
        |text: &str| text.to_lowercase().replace(|char: char| !char.is_alphanumeric(), "");
    let mut lines = log.lines().skip_while(|line| letters(line) != letters(SELF_CHECK));
    let found_marker = lines.next().is_some();
    let block = lines.take_while(|line| !line.trim_start().starts_with('['));
    let fields: Vec<_> =
        block.filter_map(|line| markdown::bullet(line)?.split_once([':', '：'])).collect();
    // A placeholder copied from the prompt is not an answer.
    let is_answer = |value: &str| {
        let is_placeholder = value.trim().starts_with('<') && value.trim().ends_with('>');
        !is_placeholder && !letters(value).is_empty()
    };
    let is_given = |condition: &&str| {
        fields.iter().any(|(label, value)| letters(label) == letters(condition) && is_answer(value))
    };
    found_marker && CONDITIONS.iter().all(is_given)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_self_check_needs_its_marker_and_three_real_answers() {
        let log = "[Executor: codex]\n[Mode B Self-Clarify check - passed]\n- pattern 踏襲先: `add`\n- 1 file scope： a.rs\n- skip 根拠: clear\n";
        assert!(records_self_check(log));
        for (from, to) in [
            ("passed", "failed"),
            ("clear", "..."),
            ("clear", "<why>"),
            ("- skip", "[step 1]\n- skip"),
        ] {
            assert!(!records_self_check(&log.replace(from, to)), "{to}");
        }
    }
}
