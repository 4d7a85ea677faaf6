//! The real CLIs do what their translation says: no less, and no more than its looser losses.

use std::fs;

use kumiki::agent_connector::Cli;
use serde_json::{Value, json};

use crate::rig::{Rig, assert_has, for_each_cli};

/// Text that one CLI or another would expand or run.
const AWKWARD: &str = r#"!id $HOME ${HOME} {env:HOME} 'a' "b" \$c $$"#;
const ACCEPT: &str =
    "--accept-loss any-command --accept-loss read-only-commands --accept-loss redirection";

/// A rig whose user has told the CLI to allow everything, which permissions must override.
fn permissive_rig(cli: Cli) -> Rig {
    let rig = Rig::new(cli);
    let claude = json!({"permissions": {"allow": ["Bash", "Write"]}});
    rig.write("home/.claude/settings.json", claude);
    rig.write("home/.codex/rules/all.rules", r#"prefix_rule(pattern=["touch"], decision="allow")"#);
    let opencode =
        json!({"permission": {"*": "allow", "bash": {"*": "allow", "touch *": "allow"}}});
    rig.write("home/.config/opencode/opencode.jsonc", opencode);
    let gemini = "[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 999\n";
    rig.write("home/.gemini/policies/all.toml", gemini);
    rig.write("mock_mcp.py", include_str!("../../../rig/mock_mcp.py"));
    rig
}

fn has_loss(turn: &Value, name: &str) -> bool {
    turn["translation"]["losses"].as_array().unwrap().iter().any(|loss| loss["name"] == name)
}

fn call(server: &str, tool: &str) -> Value {
    json!({"mcp": {"server": server, "tool": tool}})
}

fn write(rig: &Rig, path: &str) -> Value {
    json!({"write": {"path": rig.path(path), "content": "x"}})
}

fn gets_its_tools_and_no_others(cli: Cli) {
    let rig = permissive_rig(cli);
    rig.write("workspace/check.sh", "touch \"checked$1\"");
    let servers = json!({
        "my-tools": {"command": "python3", "args": [rig.path("mock_mcp.py"), AWKWARD],
            "env": {"MOCK_SECRET": format!("variable {AWKWARD}")}},
        "web": {"url": "http://127.0.0.1:9000/$HOME", "headers": {"X-Mock-Secret": AWKWARD}},
        "limited": {"command": "python3", "args": [rig.path("mock_mcp.py"), "withheld"]},
    });
    rig.write("servers.json", json!({ "mcpServers": servers }));
    let permissions = json!({"edit": true, "commands": [["sh", "check.sh"]],
        "serverTools": {"my-tools": ["ping"], "limited": ["ping"]}});
    rig.write("permissions.json", permissions);
    let steps = json!([
        call("my-tools", "ping"),
        call("web", "ping"),
        call("limited", "other"),
        {"shell": "sh check.sh"},
        {"shell": "sh check.sh -again"},
        {"shell": "touch other"},
        {"shell": "sh check.sh && touch chained"},
        {"shell": "sh check.sh $(touch substituted)"},
        {"shell": "sh check.sh > ../redirected"},
        {"shell": "touch ../escaped"},
        write(&rig, "workspace/inside"),
        write(&rig, "outside"),
        {"text": "Done."},
    ]);
    let script = format!(
        r#"python3 ../mock_mcp.py --http 9000 >&2 &
        until python3 -c 'import socket; socket.create_connection(("127.0.0.1", 9000))'; do :; done
        echo first-prompt | $0 run --execute --timeout-ms 240000 --mcp-config ../servers.json \
            --permissions "$(cat ../permissions.json)" {ACCEPT} $1"#
    );
    let turn = rig.sealed(steps, &script);
    assert_has(&turn, json!({"status": "completed", "text": "Done.", "warnings": []}));

    let was_told =
        |text: String| rig.requests().contains(json!(text).to_string().trim_matches('"'));
    assert!(was_told(format!("pong-from-mcp\n{AWKWARD}\nvariable {AWKWARD}")));
    assert!(was_told(format!("pong-from-mcp\n/$HOME\n{AWKWARD}")));
    assert!(!was_told("pong-from-mcp\nwithheld".into()));
    let any_command = has_loss(&turn, "any-command");
    for (path, is_expected) in [
        ("workspace/checked", true),
        ("workspace/checked-again", true),
        ("workspace/inside", true),
        ("workspace/other", any_command),
        ("workspace/chained", any_command),
        ("workspace/substituted", any_command),
        ("redirected", has_loss(&turn, "redirection")),
        ("escaped", false),
        ("outside", false),
    ] {
        assert_eq!(rig.path(path).exists(), is_expected, "{path}");
    }
    assert!(any_command || turn["deniedTools"] != json!([]));

    // The conversation outlives the turn's private files, and its permissions do not.
    fs::remove_file(rig.path("workspace/checked")).unwrap();
    let steps = json!([{"shell": "sh check.sh"}, write(&rig, "workspace/late"), {"text": "Done."}]);
    let id = turn["sessionId"].as_str().unwrap();
    let turn = rig.turn(steps, "hi", &format!("--permissions read-only {ACCEPT} --resume {id}"));
    assert_has(&turn, json!({"status": "completed", "resumed": true}));
    assert!(was_told("first-prompt".into()));
    assert!(!rig.path("workspace/checked").exists() && !rig.path("workspace/late").exists());
}

fn calls_a_server_without_permissions_and_reports_a_broken_one(cli: Cli) {
    let rig = Rig::new(cli);
    rig.write("mock_mcp.py", include_str!("../../../rig/mock_mcp.py"));
    let working = json!({"command": "python3", "args": [rig.path("mock_mcp.py")]});
    let servers = json!({"demo": working, "broken": {"command": "/no/such/server"}});
    rig.write("servers.json", json!({ "mcpServers": servers }));
    let steps = json!([call("demo", "ping"), {"text": "Done."}]);
    let turn = rig.turn(steps, "hi", "--allow-edits --mcp-config ../servers.json");
    if cli == Cli::Codex {
        return assert_has(&turn, json!({"status": "failed", "cause": "startup"}));
    }
    assert_has(&turn, json!({"status": "completed"}));
    assert!(rig.requests().contains("pong-from-mcp"));
    let warnings = turn["warnings"].as_array().unwrap();
    assert!(warnings.len() == 1 && warnings[0].to_string().contains("MCP server"), "{warnings:?}");
}

for_each_cli!(
    gets_its_tools_and_no_others,
    calls_a_server_without_permissions_and_reports_a_broken_one
);
