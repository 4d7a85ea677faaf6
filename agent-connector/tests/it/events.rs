//! Reading the CLIs' events: recorded ones, and ones that the rig cannot provoke.

use std::fs;

use kumiki_agent_connector::{Cause, Cli, Event, Status, Turn};
use serde_json::{Value, json};

use crate::support::{fake, fixture, playback, print, run_with_events};

async fn play(cli: Cli, case: &str) -> (Turn, Vec<Event>) {
    let dir = tempfile::tempdir().unwrap();
    run_with_events(fake(cli, dir.path(), &playback(cli, case))).await
}

fn replay(cli: Cli, events: &[Value], exit_code: i32) -> Turn {
    let stdout: String = events.iter().map(|event| format!("{event}\n")).collect();
    Turn::replay(&cli, stdout.as_bytes(), b"", Some(exit_code))
}

fn kinds(events: &[Event]) -> Vec<String> {
    let kind = |event| serde_json::to_value(event).unwrap()["type"].as_str().unwrap().to_owned();
    events.iter().map(kind).filter(|kind| kind != "other").collect()
}

#[tokio::test]
async fn a_file_write_reads_the_same_from_all_five() {
    for &cli in Cli::ALL {
        let (turn, events) = play(cli, "write").await;
        assert_eq!((turn.status, &*turn.text, turn.error), (Status::Completed, "Done.", None));
        assert_eq!(kinds(&events), ["text", "tool-call", "tool-result", "text", "end"], "{cli}");
        assert!(turn.status_from_events && turn.model_answered && turn.denied_tools.is_empty());
        assert!(turn.session_id.is_some(), "{cli}");
        assert_eq!(turn.model.is_some(), ![Cli::Codex, Cli::Opencode].contains(&cli), "{cli}");
        let usage = turn.usage.unwrap();
        assert_eq!((usage.input_tokens, usage.total_tokens()), (200, 240), "{cli}");
        assert_eq!((usage.cost_usd.is_some(), usage.is_session_total), (cli == Cli::Claude, false));
    }
}

#[tokio::test]
async fn a_denied_tool_is_reported_although_the_exit_code_is_0() {
    for &cli in Cli::ALL {
        let (turn, _) = play(cli, "denied").await;
        assert_eq!((turn.exit_code, turn.denied_tools.len()), (Some(0), 1), "{cli}");
    }
}

#[tokio::test]
async fn a_401_is_an_authentication_failure_whatever_the_exit_code() {
    for &cli in Cli::ALL {
        let (turn, events) = play(cli, "unauthorized").await;
        assert_eq!((turn.status, turn.cause), (Status::Failed, Some(Cause::Authentication)));
        assert!(turn.error.unwrap().contains("401"), "{cli}");
        assert!(!turn.model_answered && !turn.was_retrying && turn.text.is_empty(), "{cli}");
        let retries = [Cli::Claude, Cli::Codex].contains(&cli);
        assert_eq!(kinds(&events).contains(&"retry".into()), retries, "{cli}");
    }
}

#[test]
fn output_that_stops_early_never_completes() {
    for &cli in Cli::ALL {
        let stdout = fs::read_to_string(fixture(cli, "write").with_extension("stdout")).unwrap();
        let answered = stdout.find("Done.").unwrap();
        for end in (0..answered).step_by(97).chain([answered]) {
            let turn = Turn::replay(&cli, &stdout.as_bytes()[..end], b"", Some(0));
            assert_eq!((turn.status, turn.cause), (Status::Failed, Some(Cause::Incomplete)));
        }
    }
}

#[test]
fn untidy_output_reads_like_clean_output() {
    for &cli in Cli::ALL {
        let clean = fs::read_to_string(fixture(cli, "write").with_extension("stdout")).unwrap();
        let noise = "\r\n\r\nnpm warn {\r\n{\r\n{\"type\":\"novel\"}\r\n[1]\r\n{\"type\":7}\r\n  ";
        let untidy = format!("\u{feff}{}", clean.trim_end().replace('\n', noise));
        let read = |stdout: &str| {
            let turn = Turn::replay(&cli, stdout.as_bytes(), b"", Some(0));
            (turn.status, turn.text, turn.session_id, turn.usage)
        };
        assert_eq!(read(&untidy), read(&clean), "{cli}");
    }
}

#[tokio::test]
async fn unknown_events_and_other_lines_reach_listeners() {
    let dir = tempfile::tempdir().unwrap();
    let output = dir.path().join("output");
    let bytes = b"{\n x\n{\"type\":\"novel\"}\nnot \xFFjson\n{\"type\":\"turn.completed\"}";
    std::fs::write(&output, bytes).unwrap();
    let script = &print(&output);
    let (turn, events) = run_with_events(fake(Cli::Codex, dir.path(), script)).await;
    assert_eq!(turn.status, Status::Completed);
    let line = |text| json!({"type": "line", "text": text, "isCut": false});
    let other = |kind| json!({"type": "other", "value": {"type": kind}});
    let end = json!({"type": "end", "status": "completed", "cause": null});
    assert_eq!(
        json!(events),
        json!([
            line("{"),
            line(" x"),
            other("novel"),
            line("not �json"),
            other("turn.completed"),
            end
        ])
    );
}

#[test]
fn half_a_character_does_not_lose_the_final_event() {
    let result = br#"{"type":"result","subtype":"success","is_error":false,"result":"\ud83d \ud83d\ude00 \\ud83d"}"#;
    let turn = Turn::replay(&Cli::Claude, result, b"", Some(0));
    assert_eq!((turn.status, &*turn.text), (Status::Completed, "� 😀 \\ud83d"));
}

#[test]
fn claudes_subagents_and_local_commands_are_not_its_answer() {
    let say = |model, text, parent: Value| {
        let message = json!({"model": model, "content": [{"type": "text", "text": text}]});
        json!({"type": "assistant", "message": message, "parent_tool_use_id": parent})
    };
    let turn =
        replay(Cli::Claude, &[say("big", "a", json!(null)), say("small", "b", json!("t"))], 1);
    assert_eq!((turn.model.as_deref(), &*turn.text), (Some("big"), "a"));

    let local = json!({"type": "result", "subtype": "success", "is_error": false, "num_turns": 0});
    let turn = replay(Cli::Claude, &[say("<synthetic>", "cost", json!(null)), local], 0);
    assert_eq!((turn.cause, turn.model_answered), (Some(Cause::LocalCommand), false));
}

#[test]
fn claude_is_not_done_while_a_background_task_can_wake_it() {
    let tasks = json!({"type": "system", "subtype": "background_tasks_changed", "tasks": [{}]});
    let none = json!({"type": "system", "subtype": "background_tasks_changed", "tasks": []});
    let init = json!({"type": "system", "subtype": "init"});
    let result = |cost| {
        let usage = json!({"input_tokens": 100});
        json!({"type": "result", "subtype": "success", "is_error": false, "usage": usage,
            "total_cost_usd": cost})
    };
    let events = [tasks, result(0.25), none, init, result(0.5)];
    assert_eq!(replay(Cli::Claude, &events[..2], 143).status, Status::Failed);
    assert_eq!(replay(Cli::Claude, &events[..2], 0).status, Status::Completed);
    assert_eq!(replay(Cli::Claude, &events[..4], 0).status, Status::Failed);
    let turn = replay(Cli::Claude, &events, 0);
    let usage = turn.usage.unwrap();
    assert_eq!(
        (turn.status, usage.input_tokens, usage.cost_usd),
        (Status::Completed, 200, Some(0.5))
    );
}

#[test]
fn cached_and_reasoning_tokens_are_counted_alike() {
    let claude = json!({"type": "result", "usage": {"input_tokens": 1, "output_tokens": 20,
        "cache_creation_input_tokens": 39, "cache_read_input_tokens": 60}});
    let codex = json!({"type": "turn.completed", "usage":
        {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 20}});
    let opencode = json!({"type": "step_finish", "part": {"tokens":
        {"input": 1, "output": 15, "reasoning": 5, "cache": {"read": 60, "write": 39}}}});
    let pi = json!({"type": "message_end", "message": {"role": "assistant", "usage":
        {"input": 1, "output": 20, "cacheRead": 60, "cacheWrite": 39}}});
    let gemini = json!({"type": "result", "stats": {"models": {"m":
        {"total_tokens": 120, "input_tokens": 100, "output_tokens": 15, "cached": 60}}}});
    for (&cli, event) in Cli::ALL.iter().zip([claude, codex, opencode, pi, gemini]) {
        let usage = replay(cli, &[event], 0).usage.unwrap();
        let counts = (usage.input_tokens, usage.cached_input_tokens, usage.output_tokens);
        assert_eq!(counts, (100, 60, 20), "{cli}");
    }
}

#[test]
fn geminis_pieces_are_joined_and_its_repeats_dropped() {
    let piece = |text| json!({"type": "message", "role": "assistant", "content": text});
    let pieces = ["The answer", " i", "The answer", " is", " is"].map(piece);
    let end = [json!({"type": "result", "status": "success"})];
    assert_eq!(replay(Cli::Gemini, &[&pieces[..], &end].concat(), 0).text, "The answer is is");
}

#[test]
fn geminis_exit_code_gives_the_http_status_that_its_message_lacks() {
    let failed = [json!({"type": "result", "status": "error", "error": {"message": "no"}})];
    let causes = [145, 173, 244, 1].map(|code| replay(Cli::Gemini, &failed, code).cause.unwrap());
    assert_eq!(causes, [Cause::Authentication, Cause::RateLimit, Cause::Provider, Cause::Provider]);
}

#[test]
fn geminis_summary_is_read_across_lines() {
    let summary = format!("Loaded.\n{:#}\n", json!({"session_id": "s", "response": "Done."}));
    let turn = Turn::replay(&Cli::Gemini, summary.as_bytes(), b"", Some(0));
    assert_eq!((turn.status, &*turn.text), (Status::Completed, "Done."));
}

#[test]
fn older_pi_versions_end_without_settling() {
    let message =
        json!({"type": "message_end", "message": {"role": "assistant", "stopReason": "stop"}});
    let turn = replay(Cli::Pi, &[message, json!({"type": "agent_end"})], 0);
    assert_eq!(turn.status, Status::Completed);
}
