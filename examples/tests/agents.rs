//! The `agents` example, from outside.

#[cfg(target_os = "linux")]
#[path = "agents/real.rs"]
mod real;
#[cfg(target_os = "linux")]
#[path = "agents/real_catalog.rs"]
mod real_catalog;
#[cfg(target_os = "linux")]
#[path = "agents/real_endings.rs"]
mod real_endings;
#[cfg(target_os = "linux")]
#[path = "agents/real_tools.rs"]
mod real_tools;
#[cfg(target_os = "linux")]
#[path = "agents/rig.rs"]
mod rig;
mod support;

use std::io::{Seek, Write};
use std::process::Output;

use serde_json::{Value, json};

/// Runs the example where it can find no agent CLI.
fn agents(args: &[&str], prompt: &[u8]) -> Output {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(prompt).unwrap();
    stdin.rewind().unwrap();
    let mut command = support::example("agents");
    command.args(args).env_clear().envs(support::system_variables());
    command.env("PATH", "/no/such/dir").stdin(stdin).output().unwrap()
}

#[track_caller]
fn reply(args: &[&str], prompt: &[u8], exit_code: i32) -> Value {
    let output = agents(args, prompt);
    assert_eq!(output.status.code(), Some(exit_code), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn missing_agents_are_listed_not_errors() {
    let found = reply(&["detect"], b"", 0);
    let found = found.as_array().unwrap().iter().map(|it| json!([it["agent"], it["isAvailable"]]));
    let expected = ["claude", "codex", "opencode", "pi", "gemini"].map(|name| json!([name, false]));
    assert_eq!(found.collect::<Vec<_>>(), expected);
    let turn = reply(&["run", "--execute", "codex"], b"hi", 1);
    assert_eq!([&turn["status"], &turn["cause"]], ["not-started", "not-installed"]);
}

#[test]
fn the_pinout_has_its_summary() {
    assert_eq!(reply(&["pinout"], b"", 0)["summary"]["falsificationRate"], 0.333);
}

#[test]
fn a_dry_run_prints_every_member() {
    let turn = reply(&["run", "--dry-run", "--arg", "-s", "--arg=read-only", "codex"], b"hi", 0);
    let expected = json!({
        "agent": "codex", "mode": "dry-run", "status": "dry-run", "exitCode": null, "elapsedMs": 0,
        "command": ["codex", "exec", "--json", "-s", "read-only", "-"],
        "timedOut": false, "text": "", "sessionId": null, "error": null,
    });
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(turn.get(name), Some(value), "{name}");
    }
}

#[test]
fn only_a_completed_turn_exits_0() {
    let (shell, hang) = if cfg!(windows) {
        (["cmd", "/c"], "for /l %n in (1,1,2000000000) do @rem")
    } else {
        (["/bin/sh", "-c"], "/bin/sleep 300")
    };
    let failing = [&["run", "--execute", "--"][..], &shell, &["exit 3"]].concat();
    assert_eq!(reply(&failing, b"", 1)["exitCode"], 3);
    let hanging = [&["run", "--execute", "--timeout-ms", "0", "--"][..], &shell, &[hang]].concat();
    let turn = reply(&hanging, b"", 1);
    assert_eq!((&turn["status"], &turn["timedOut"]), (&json!("timed-out"), &json!(true)));
}

#[cfg(unix)]
#[test]
fn a_prompt_reads_the_same_however_it_was_saved() {
    for saved in
        [&b"h\xC3\xA9"[..], b"\xEF\xBB\xBFh\xC3\xA9", b"\xFF\xFEh\0\xE9\0", b"\xFE\xFF\0h\0\xE9"]
    {
        assert_eq!(reply(&["run", "--execute", "--", "/bin/cat"], saved, 0)["text"], "hé");
    }
}

#[test]
fn a_file_of_servers_means_the_same_however_it_was_saved() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("servers.json");
    let args = ["run", "--dry-run", "--mcp-config", path.to_str().unwrap(), "codex"];
    let typed =
        "// Mine.\n{\"mcpServers\": {\"s\": /* a\nb */ {\"url\": \"http://localhost/*確認#\",},}}";
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let windows = format!("\u{FEFF}{}", typed.replace('\n', "\r\n"));
    for saved in [typed.into(), typed.replace('\n', "\r").into(), utf16(&windows), windows.into()] {
        std::fs::write::<_, Vec<u8>>(&path, saved).unwrap();
        let turn = reply(&args, b"hi", 0);
        assert!(turn["command"].to_string().contains("http://localhost/*確認#"), "{turn}");
    }
    for (saved, cause) in [
        (typed.replace("*/", "").into(), "EOF"),
        (typed.replace("url", "uri").into(), "unknown field `uri`"),
        (b"{\"mcpServers\": {\"caf\xE9\": {}}}".to_vec(), "save it as UTF-8"),
    ] {
        std::fs::write::<_, Vec<u8>>(&path, saved).unwrap();
        let output = agents(&args, b"hi");
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}

#[test]
fn usage_errors_exit_2_and_name_the_cause() {
    for (args, prompt, cause) in [
        ("run claude", &b"hi"[..], "--dry-run"),
        ("run --dry-run --execute claude", b"hi", "cannot be used with"),
        ("run --dry-run", b"hi", "NAME"),
        ("run --dry-run claude -- cat", b"hi", "cannot be used with"),
        ("run --dry-run cursor", b"hi", "unknown agent"),
        ("run --dry-run --timeout-ms soon pi", b"hi", "--timeout-ms"),
        ("run --dry-run --permissions edit codex", b"hi", "`any-command`"),
        ("run --dry-run --permissions {\"edits\":true} pi", b"hi", "unknown field `edits`"),
        ("run --dry-run --mcp-config /no/such.json pi", b"hi", "/no/such.json"),
        ("run --execute pi", b"", "prompt is empty"),
        ("run --execute pi", b"\xFF", "UTF-8"),
    ] {
        let output = agents(&args.split(' ').collect::<Vec<_>>(), prompt);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{args}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}
