//! Turns of the real CLIs that look finished and are not.

use kumiki::agent_connector::Cli;
use serde_json::json;

use crate::rig::{Rig, assert_has, done};

#[test]
#[ignore = "needs root and the agent CLIs from rig/install.sh"]
fn gemini_fails_on_a_loop_and_on_a_full_context_window() {
    let rig = Rig::new(Cli::Gemini);
    let list = json!({"name": "list_directory", "args": {"dir_path": "."}});
    let turn = rig.turn(json!([{"call": list}]), "hi", "--allow-edits");
    assert_has(&turn, json!({"status": "failed", "cause": "loop", "exitCode": 0}));

    let steps = json!([{"call": list, "tokens": 2_000_000}, {"text": "Done."}]);
    let turn = rig.turn(steps, "hi", "--allow-edits");
    assert_has(&turn, json!({"status": "failed", "cause": "incomplete", "exitCode": 0}));
}

#[test]
#[ignore = "needs root and the agent CLIs from rig/install.sh"]
fn gemini_names_the_output_limit_when_it_leaves_no_answer() {
    let turn =
        Rig::new(Cli::Gemini).turn(json!([{"text": "", "stop": "length"}]), "hi", "--allow-edits");
    assert_has(&turn, json!({"status": "failed", "cause": "output-limit"}));
}

#[test]
#[ignore = "needs root and the agent CLIs from rig/install.sh"]
fn opencode_is_left_to_go_on_after_a_tool_call_and_after_a_summary() {
    // Each delay is longer than an agent may stay after its final event.
    let steps = json!([
        {"shell": "true", "stop": "normal"},
        {"shell": "echo", "tokens": 2_000_000, "delay": 4},
        {"text": "Done.", "delay": 4},
    ]);
    let turn = Rig::new(Cli::Opencode).turn(steps, "hi", "");
    assert_has(&turn, json!({"status": "completed", "text": "Done.", "warnings": []}));
}

#[test]
#[ignore = "needs root and the agent CLIs from rig/install.sh"]
fn a_prompt_that_a_hook_blocks_fails() {
    let command = r#"echo '{"decision": "block", "reason": "no"}'"#;
    let hooks = json!({"UserPromptSubmit": [{"hooks": [{"type": "command", "command": command}]}]});
    for (cli, file, flags) in [
        (Cli::Claude, "home/.claude/settings.json", ""),
        (Cli::Codex, "home/.codex/hooks.json", "--arg=--dangerously-bypass-hook-trust"),
    ] {
        let rig = Rig::new(cli);
        rig.write(file, json!({ "hooks": hooks }));
        let turn = rig.turn(done(), "hi", flags);
        assert_has(&turn, json!({"status": "failed", "cause": "hook", "exitCode": 0}));
    }
}
