//! Each client's file, as people save it.

use std::fs;
use std::path::Path;
use std::time::Duration;

use kumiki_catalog::mcp::Mounts;
use kumiki_catalog::{Catalog, Code, ListRequest};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::mount::{MOCK, problems};
use crate::support::{assert_fails, eventually, names};

/// Saves `text` as `name`, with the mock's path for `MOCK` and its log for `LOGFILE`.
fn save(dir: &Path, name: &str, text: &str) {
    let text = text.replace("MOCK", MOCK).replace("LOGFILE", dir.join("log").to_str().unwrap());
    fs::create_dir_all(dir.join(name).parent().unwrap()).unwrap();
    fs::write(dir.join(name), text).unwrap();
}

async fn open(dir: &Path, name: &str) -> Catalog {
    let builder = Mounts::builder().file(dir.join(name)).input("key", "typed");
    let builder = builder.wait(Duration::from_secs(120)).watch(Some(Duration::from_millis(10)));
    Catalog::builder().mounts(&builder.start().await.unwrap()).build().unwrap()
}

/// The server's second argument, and its variable `GIVEN`.
async fn given(catalog: &Catalog) -> Value {
    catalog.execute("s.given", json!({})).await.unwrap().result()["content"][0]["text"].clone()
}

#[tokio::test]
async fn each_client_has_its_own_variables_and_filters() {
    let cases = [
        (
            "claude_desktop_config.json",
            "\u{FEFF}{\"globalShortcut\": \"\",\r\n \"mcpServers\": {\"s\": {\"command\": \"sh\",
              \"args\": [\"MOCK\", \"m\", \"${GIVEN}\"], \"disabledTools\": [\"die\"],
              \"env\": {\"LOG\": \"LOGFILE\", \"GIVEN\": \"$CARGO_PKG_NAME\"}}}}",
            "$CARGO_PKG_NAME $CARGO_PKG_NAME",
        ),
        (
            ".mcp.json",
            r#"{"mcpServers": {"off": {"command": "absent"}, "s": {"type": "stdio", "command": "${NO_SHELL:-sh}",
              "args": ["MOCK", "m", "${CARGO_PKG_NAME}"], "env": {"LOG": "LOGFILE", "GIVEN": 7}}}}"#,
            "kumiki-catalog 7",
        ),
        (
            ".cursor/mcp.json",
            r#"{"mcpServers": {"s": {"command": "sh", "args": ["MOCK", "m", "${env:CARGO_PKG_NAME}${/}"],
              "envFile": "${workspaceFolder}/.env", "env": {"LOG": "LOGFILE"}, "excludeTools": ["die"]}}}"#,
            "kumiki-catalog/ from a file",
        ),
        (
            ".vscode/mcp.json",
            r#"{ // Mine.
              "inputs": [{"id": "key", "password": true}, {"id": "zone", "default": "eu"}],
              "servers": {"s": {"command": "sh", "args": ["MOCK", "m", "${input:zone}",], /* and */
              "env": {"LOG": "log", "GIVEN": "${input:key}//x"}, "disabledTools": ["die"]},}}"#,
            "eu typed//x",
        ),
        (
            ".gemini/settings.json",
            r#"{"mcp": {"excluded": ["off"]}, "tools": {"exclude": ["s__fail"]}, "mcpServers": {
              "off": {"command": "absent"},
              "s": {"command": "sh", "args": ["MOCK", "m", "$CARGO_PKG_NAME.db"], "trust": true, "timeout": 60000,
              "env": {"LOG": "LOGFILE", "GIVEN": "pa$sword"}, "includeTools": ["given", "env(x)", "fail"]}}}"#,
            "kumiki-catalog.db pa$sword",
        ),
        (
            "opencode.jsonc",
            r#"{"tools": {"s_*": false, "s_given": true, "s_env": true}, "mcp": {
              "off": {"type": "local", "command": ["absent"], "enabled": false},
              "s": {"type": "local", "command": ["sh", "MOCK", "m", "{env:CARGO_PKG_NAME}"],
              "environment": {"LOG": "LOGFILE", "GIVEN": "{file:secret}"}}}}"#,
            "kumiki-catalog hunter2",
        ),
        (
            "config.toml",
            "model = 'x'\n[mcp_servers.s]\ncommand = 'sh'\nargs = ['MOCK', 'm', '${AS_IT_IS}']\n\
             enabled_tools = ['given', 'env', 'die']\ndisabled_tools = ['die']\n\
             startup_timeout_sec = 100\n[mcp_servers.s.env]\nLOG = 'LOGFILE'\nGIVEN = 'toml'\n",
            "${AS_IT_IS} toml",
        ),
    ];
    for (file, text, expected) in cases {
        let dir = tempdir().unwrap();
        save(dir.path(), file, text);
        save(dir.path(), ".env", "# A comment.\r\nGIVEN=\"from a file\"\r\n");
        save(dir.path(), "secret", "hunter2\n");
        let rules =
            r#"{"disabledMcpjsonServers": ["off"], "permissions": {"deny": ["mcp__s__die"]}}"#;
        save(dir.path(), ".claude/settings.local.json", rules);

        let catalog = open(dir.path(), file).await;
        assert_eq!(problems(&catalog), [""; 0], "{file}");
        assert_eq!(given(&catalog).await, expected, "{file}");
        let listed = names(&catalog, ListRequest::new());
        assert!(listed.contains(&"s.env".into()) && !listed.contains(&"s.die".into()), "{file}");
        assert_fails(catalog.execute("s.die", json!({})).await, Code::Denied, "switched off");
    }
}

#[tokio::test]
async fn what_is_not_understood_is_reported_and_never_widens_what_runs() {
    let cases = [
        (json!({"colour": "red"}), "`colour` is not supported", true),
        (json!({"default_tools_approval_mode": "prompt"}), "is not supported", true),
        (json!({"allowedTools": ["env"]}), "`allowedTools` is not understood", false),
        (json!({"sandboxEnabled": true}), "may restrict", false),
        (json!({"excludeTools": "die"}), "must be a list", false),
        (json!({"disabled": "perhaps"}), "true or false", false),
        (json!({"type": "sse"}), "\"sse\" is not supported", false),
        (json!({"timeout": -1}), "positive number", false),
        (json!({"cwd": "${input:folder}"}), "no value was given", false),
        (json!({"args": ["${NOT_SET_ANYWHERE}"]}), "`args` uses ${NOT_SET_ANYWHERE}", false),
    ];
    for (members, cause, runs) in cases {
        let dir = tempdir().unwrap();
        let mut server = json!({"command": "sh", "args": ["MOCK", "m"], "env": {"LOG": "LOGFILE"}});
        server.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
        save(dir.path(), "mounts.json", &json!({"mcpServers": {"s": server}}).to_string());
        let catalog = open(dir.path(), "mounts.json").await;
        let problems = problems(&catalog);
        assert!(problems.len() == 1 && problems[0].contains(cause), "{problems:?}");
        assert_eq!(catalog.report().entries > 0, runs, "{members}");
    }
}

#[tokio::test]
async fn an_edit_restarts_only_the_servers_that_it_touches() {
    let dir = tempdir().unwrap();
    let server = |word: &str| json!({"command": "sh", "args": ["MOCK", "m", word], "env": {"LOG": format!("LOGFILE-{word}")}});
    let write =
        |servers: Value| save(dir.path(), "m.json", &json!({"mcpServers": servers}).to_string());
    write(json!({"s": server("old"), "kept": server("kept"), "gone": server("gone")}));
    let catalog = open(dir.path(), "m.json").await;
    assert_eq!(given(&catalog).await, "old ");

    save(dir.path(), "m.json", "{\"mcpServers\": ");
    let reported =
        || catalog.reload().unwrap().problems.iter().any(|p| p.cause.contains("stay as"));
    eventually(reported).await;
    assert_eq!(given(&catalog).await, "old ");

    write(json!({"s": server("new"), "kept": server("kept")}));
    eventually(|| names(&catalog, ListRequest::new().domain("gone")).is_empty()).await;
    assert_eq!(given(&catalog).await, "new ");
    assert_eq!(fs::read_to_string(dir.path().join("log-kept.pid")).unwrap().lines().count(), 1);
    eventually(|| !crate::mount::is_running(dir.path(), "log-gone")).await;
}
