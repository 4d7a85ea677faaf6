//! The ways in which a turn can end that a CLI itself calls success, or does not name.

use kumiki_agent_connector::{Cause, Cli, Status, Turn};
use serde_json::{Value, json};

fn replay(cli: Cli, events: &[&Value], stderr: &str) -> Turn {
    let stdout: String = events.iter().map(|event| format!("{event}\n")).collect();
    Turn::replay(&cli, stdout.as_bytes(), stderr.as_bytes(), Some(0))
}

/// Checks that the events fail for `cause`, or complete if there is none.
#[track_caller]
fn assert_ends(cli: Cli, events: &[&Value], cause: Option<Cause>) {
    let turn = replay(cli, events, "");
    let status = if cause.is_some() { Status::Failed } else { Status::Completed };
    assert_eq!((turn.status, turn.cause), (status, cause), "{:?}", turn.error);
}

#[test]
fn gemini_completes_only_if_the_model_had_the_last_word() {
    let prompt = json!({"type": "message", "role": "user", "content": "hi"});
    let text = json!({"type": "message", "role": "assistant", "content": "Done."});
    let tool = json!({"type": "tool_result", "status": "success"});
    let stopped = json!({"type": "tool_result", "error": {"type": "stop_execution"}});
    let notice = |message| json!({"type": "error", "message": message});
    let blocked = notice("Agent execution blocked: no");
    let success = json!({"type": "result", "status": "success"});
    for (events, cause) in [
        (vec![], Some(Cause::Incomplete)),
        (vec![&text, &tool], Some(Cause::Incomplete)),
        (vec![&tool, &text], None),
        (vec![&text, &notice("Loop detected, stopping execution")], Some(Cause::Loop)),
        (vec![&tool, &notice("Maximum session turns exceeded")], Some(Cause::TurnLimit)),
        (vec![&stopped, &tool], Some(Cause::Hook)),
        (vec![&blocked], Some(Cause::Hook)),
        (vec![&text, &blocked, &text], None),
    ] {
        assert_ends(Cli::Gemini, &[&[&prompt], &events[..], &[&success]].concat(), cause);
    }
    let looped = json!({"response": "Again.", "warnings": ["Loop detected, stopping execution"]});
    assert_ends(Cli::Gemini, &[&looped], Some(Cause::Loop));
    assert_ends(Cli::Gemini, &[&json!({"response": ""})], Some(Cause::Incomplete));
}

#[test]
fn gemini_reports_an_answer_that_was_or_may_have_been_cut_off() {
    let message = "Model response was truncated because it exceeded the token limit.";
    let notice = json!({"type": "error", "message": message});
    let failure = json!({"type": "result", "status": "error"});
    assert_ends(Cli::Gemini, &[&notice, &failure], Some(Cause::OutputLimit));

    let text = json!({"type": "message", "role": "assistant", "content": "Half an ans"});
    // The total also counts reasoning, which uses up the output limit as the answer does.
    for (total_tokens, is_in_doubt) in [(101_000, false), (165_535, true)] {
        let success = json!({"type": "result", "status": "success", "stats":
            {"input_tokens": 100_000, "output_tokens": 900, "total_tokens": total_tokens}});
        let turn = replay(Cli::Gemini, &[&text, &success], "");
        assert_eq!(turn.status, Status::Completed);
        assert_eq!(turn.warnings.iter().any(|it| it.contains("cut off")), is_in_doubt);
    }
}

#[test]
fn opencode_goes_on_after_a_tool_call_or_a_summary() {
    let start = json!({"type": "step_start"});
    let finish = |reason| json!({"type": "step_finish", "part": {"reason": reason}});
    let (stop, length) = (finish("stop"), finish("length"));
    let tool = json!({"type": "tool_use", "part": {"tool": "read"}});
    let go_on = json!({"type": "text", "part":
        {"synthetic": true, "metadata": {"compaction_continue": true}, "text": "Continue."}});
    let overflow = json!({"type": "error", "error": {"name": "ContextOverflowError"}});
    for unfinished in [
        [&start, &tool, &stop],
        [&start, &tool, &length],
        [&start, &stop, &go_on],
        [&overflow, &start, &stop],
    ] {
        assert_ends(Cli::Opencode, &unfinished, Some(Cause::Incomplete));
        assert_ends(Cli::Opencode, &[&unfinished[..], &[&start, &stop]].concat(), None);
    }
    assert_ends(Cli::Opencode, &[&overflow], Some(Cause::ContextLimit));
    let hosted = json!({"type": "tool_use", "part": {"metadata": {"providerExecuted": true}}});
    assert_ends(Cli::Opencode, &[&start, &hosted, &stop], None);
    let asked = "! permission requested: doom_loop (read); auto-rejecting\n";
    assert_eq!(replay(Cli::Opencode, &[&start, &tool], asked).cause, Some(Cause::Loop));
}

#[test]
fn claudes_reasons_name_the_cause() {
    for (terminal_reason, stop_reason, cause) in [
        ("completed", "end_turn", None),
        ("completed", "refusal", Some(Cause::Provider)),
        ("completed", "max_tokens", Some(Cause::OutputLimit)),
        ("completed", "model_context_window_exceeded", Some(Cause::ContextLimit)),
        ("prompt_too_long", "stop_sequence", Some(Cause::ContextLimit)),
        ("hook_stopped", "tool_use", Some(Cause::Hook)),
        ("a_reason_of_a_later_version", "end_turn", Some(Cause::Incomplete)),
    ] {
        let result = json!({"type": "result", "subtype": "success", "is_error": false,
            "terminal_reason": terminal_reason, "stop_reason": stop_reason});
        assert_ends(Cli::Claude, &[&result], cause);
    }
}

#[test]
fn codex_has_not_completed_if_it_never_asked_the_model() {
    let completed = |tokens| json!({"type": "turn.completed", "usage": {"input_tokens": tokens}});
    let text = json!({"type": "item.completed", "item": {"type": "agent_message", "text": "Hi."}});
    assert_ends(Cli::Codex, &[&completed(0)], Some(Cause::Hook));
    assert_ends(Cli::Codex, &[&completed(100)], None);
    assert_ends(Cli::Codex, &[&text, &completed(0)], None);
}

#[test]
fn pi_has_not_completed_if_its_last_message_called_a_tool() {
    let message = json!({"type": "message_end", "message":
        {"role": "assistant", "stopReason": "stop", "content": [{"type": "toolCall"}]}});
    assert_ends(Cli::Pi, &[&message, &json!({"type": "agent_settled"})], Some(Cause::Incomplete));
}
