//! Mounting a program on Windows. The test runs itself again to play the server and its child.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, io, thread};

use kumiki_catalog::mcp::Mounts;
use kumiki_catalog::{Catalog, Code};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::{assert_fails, eventually};

const ROLE: &str = "KUMIKI_TEST_ROLE";
const PATIENCE: Duration = Duration::from_secs(120);

/// The lines of Node.js's own `npx.cmd` that say what it starts.
const NPX: &str =
    "@ECHO OFF\r\nSET \"NPX_CLI_JS=%~dp0\\npx-cli.js\"\r\n\"%NODE_EXE%\" \"%NPX_CLI_JS%\" %*\r\n";

/// A server with a child that holds its output open. Its tools give its last argument, and exit.
async fn serve(test: &str) -> io::Result<()> {
    let _ = fs::remove_file("ready");
    drop(Command::new(env::current_exe()?).args(["--exact", test]).env(ROLE, "child").spawn()?);
    eventually(|| Path::new("ready").exists()).await;
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
        let result = match request["params"]["name"].as_str().or(request["method"].as_str()) {
            Some("initialize") => json!({"protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}}, "serverInfo": {"name": "mock", "version": "1"}}),
            Some("tools/list") => json!({"tools": [tool("given"), tool("die")]}),
            Some("given") => {
                json!({"content": [{"type": "text", "text": env::args().next_back()}]})
            }
            Some("die") => std::process::exit(1),
            _ => continue,
        };
        println!("\n{}", json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }
    Ok(())
}

#[tokio::test]
async fn npx_starts_with_its_arguments_whole_and_leaves_no_child() {
    let test = thread::current().name().unwrap().to_owned();
    match env::var(ROLE).as_deref() {
        Ok("server") => return serve(&test).await.unwrap(),
        Ok(_) => {
            let sign_of_life = File::create("lock").unwrap();
            sign_of_life.lock().and_then(|()| fs::write("ready", "")).unwrap();
            return thread::sleep(PATIENCE);
        }
        Err(_) => {}
    }
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("npx.cmd"), NPX).unwrap();
    fs::write(dir.path().join("other.bat"), "@echo x> ran\r\n").unwrap();
    fs::copy(env::current_exe().unwrap(), dir.path().join("node.exe")).unwrap();
    let text = "https://example.com/?a=1&b=%PATH% \"c\"\n";
    let server = |command| {
        json!({"command": command, "args": ["--exact", test, "--nocapture", "--", text],
               "env": {"Path": dir.path(), ROLE: "server"}, "cwd": dir.path()})
    };
    let servers = json!({"mcpServers": {"s": server("npx"), "batch": server("other")}});
    let mounts = Mounts::builder().json(servers.to_string()).wait(PATIENCE).start().await.unwrap();
    let catalog = Catalog::builder().mounts(&mounts).build().unwrap();

    let problems: Vec<_> = catalog.report().problems.iter().map(ToString::to_string).collect();
    assert!(matches!(&problems[..], [it] if it.contains("cmd would interpret")), "{problems:?}");
    assert!(!dir.path().join("ran").exists());

    // The death is noticed only if the child, which holds the output open, is ended too.
    assert_fails(catalog.execute("s.die", json!({})).await, Code::HandlerFailed, "");
    let reply = catalog.execute("s.given", json!({})).await.unwrap();
    assert_eq!(reply.result()["content"][0]["text"], text);

    let child_lives = || File::open(dir.path().join("lock")).unwrap().try_lock().is_err();
    assert!(child_lives());
    mounts.close().await;
    assert!(!child_lives());
}
