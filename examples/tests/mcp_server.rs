//! The `mcp_server` example, through its flags and raw JSON-RPC.

mod support;

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use kumiki::audit::{Log, Query};
use serde_json::{Value, json};
use support::{example, example_path};
use tempfile::{TempDir, tempdir};

struct Client {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Client {
    fn start(dir: &Path, args: &[&str]) -> Self {
        Self::start_on("2025-06-18", dir, args)
    }

    fn start_on(revision: &str, dir: &Path, args: &[&str]) -> Self {
        let mut command = example("mcp_server");
        // So that no real agent can be found.
        command.env_clear().envs(support::system_variables()).env("PATH", dir).env("HOME", dir);
        command.current_dir(dir).args(args).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.stderr(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut client = Self { server, replies };
        let hello = json!({"protocolVersion": revision, "capabilities": {},
                           "clientInfo": {"name": "test", "version": "1"}});
        // PowerShell puts a byte-order mark before what it pipes, and ends lines with CRLF.
        client.ask(&format!(
            "\u{FEFF}{}\r",
            json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
        ));
        client.send(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        client
    }

    fn send(&mut self, line: &str) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn ask(&mut self, line: &str) -> Value {
        self.send(line);
        serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask(&request(tool, &arguments.to_string()))["result"]["structuredContent"].take()
    }

    fn execute(&mut self, name: &str, inputs: Value) -> Value {
        self.call("catalog_execute", json!({"name": name, "inputs": inputs}))
    }

    /// Closes the input, and gives what the server wrote for people.
    fn finish(self) -> String {
        let output = self.server.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}

/// With the id last, where the TypeScript client puts it.
fn request(tool: &str, arguments: &str) -> String {
    format!(
        r#"{{"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}}},"jsonrpc":"2.0","id":7}}"#
    )
}

fn with_specs(names: &[&str]) -> TempDir {
    let dir = tempdir().unwrap();
    fs::create_dir(dir.path().join("specs")).unwrap();
    names.iter().for_each(|name| add_spec(dir.path(), name));
    dir
}

fn add_spec(dir: &Path, name: &str) {
    let spec = json!({"name": name, "description": "Returns its inputs.", "handler": "echo_v1"});
    fs::write(dir.join(format!("specs/{name}.json")), spec.to_string()).unwrap();
}

#[test]
fn the_built_in_entries_are_served_unless_declined() {
    let dir = tempdir().unwrap();
    let mut client = Client::start(dir.path(), &[]);
    let handlers = client.call("catalog_list", json!({}))["registeredHandlers"].take();
    assert_eq!(handlers, json!(["d8_apply_v1", "d8_completeness_v1", "dimension_check_v1"]));
    let reply = client.execute("d8-apply", json!({"op": "not", "a": "TRUE"}));
    assert_eq!(reply["result"]["result"]["name"], "FALSE");
    assert_eq!(client.execute("d8-completeness", json!({}))["result"]["complete"], false);
    let reply =
        client.execute("dimension-check", json!({"equation": "F = ma", "symbols": "common"}));
    assert_eq!(reply["result"]["verdict"], "consistent");
    let filters = [
        (json!({}), 3),
        (json!({"domain": "logic"}), 2),
        (json!({"step": 1414}), 1),
        (json!({"nameSubstring": "d8"}), 2),
        (json!({"onlyRegistered": true}), 3),
    ];
    for (filter, count) in filters {
        assert_eq!(client.call("catalog_list", filter.clone())["count"], count, "{filter}");
    }
    client.finish();

    let mut client = Client::start(dir.path(), &["--no-builtins"]);
    assert_eq!(client.call("catalog_list", json!({}))["total"], 0);
    client.finish();
}

#[test]
fn agents_are_executed_only_if_allowed() {
    let dir = tempdir().unwrap();
    let invoke = |mode| json!({"agent": "claude", "prompt": "Hello.", "mode": mode});
    let mut client = Client::start(dir.path(), &["--agents"]);
    assert_eq!(client.call("catalog_list", json!({"domain": "agents"}))["total"], 3);
    assert_eq!(client.execute("agent-invoke", invoke("dry-run"))["result"]["status"], "dry-run");
    assert_eq!(client.execute("agent-invoke", invoke("execute"))["error"]["code"], "denied");
    client.finish();

    let mut client = Client::start(dir.path(), &["--agents", "--execute-agents", "--audit", "log"]);
    let reply = client.execute("agent-invoke", invoke("execute"));
    assert!(reply["error"]["message"].as_str().unwrap().contains("not-started"), "{reply}");
    client.finish();
}

#[test]
fn a_directory_is_served_reported_and_watched() {
    let dir = with_specs(&["first"]);
    fs::write(dir.path().join("specs/bad.json"), "{\n\"name\" 1}").unwrap();
    let mut client = Client::start(dir.path(), &["--catalog", "specs", "--poll-ms", "10"]);
    assert_eq!(client.execute("first", json!({"a": [1]}))["result"], json!({"a": [1]}));

    add_spec(dir.path(), "second");
    let mut appeared = |_| {
        std::thread::sleep(Duration::from_millis(10));
        client.execute("second", json!({}))["name"] == "second"
    };
    assert!((0..6000).any(&mut appeared));
    assert!(client.finish().replace('\\', "/").contains("warning: specs/bad.json:2: expected `:`"));
}

#[test]
fn an_unreadable_request_is_answered_and_the_next_one_served() {
    let dir = with_specs(&["echo"]);
    let mut client = Client::start(dir.path(), &["--catalog", "specs"]);
    let cases = [
        (format!("{}{}", "[".repeat(5000), "]".repeat(5000)), "recursion limit"),
        (r#""half \ud83d of a pair""#.to_owned(), "escape"),
        (format!("\"{}\"", "x".repeat(16 << 20)), "longer than"),
    ];
    for (inputs, cause) in cases {
        let reply = client
            .ask(&request("catalog_execute", &format!(r#"{{"name":"echo","inputs":{inputs}}}"#)));
        assert!(
            reply["id"] == 7 && reply["error"]["message"].as_str().unwrap().contains(cause),
            "{reply}"
        );
    }
    assert_eq!(client.ask("\nnot JSON")["error"]["code"], -32700);
    assert_eq!(client.execute("echo", json!({}))["result"], json!({}));
    client.finish();
}

#[test]
fn mounted_calls_and_refusals_reach_the_audit_log() {
    let dir = with_specs(&["echo"]);
    let inner = json!({"command": example_path("mcp_server"), "args": ["--catalog", "specs"]});
    let mounts = json!({"mcpServers": {"inner": inner, "broken": {"command": "./absent"}}});
    fs::write(dir.path().join("mounts.json"), mounts.to_string()).unwrap();
    let mut client = Client::start(
        dir.path(),
        &["--mounts", "mounts.json", "--audit", "log", "--allow", "*execute"],
    );

    let reply =
        client.execute("inner.catalog_execute", json!({"name": "echo", "inputs": {"a": 1}}));
    assert_eq!(reply["result"]["structuredContent"]["result"], json!({"a": 1}));
    assert_eq!(client.execute("inner.catalog_list", json!({}))["error"]["code"], "denied");
    assert!(client.finish().contains("warning: mcp:broken: cannot start"));

    let log = Log::open(dir.path().join("log")).unwrap();
    let results = log.reader().entries(Query::new()).map(|entry| entry.unwrap().result().as_str());
    assert_eq!(results.collect::<Vec<_>>(), ["started", "success", "started", "aborted"]);
}

#[test]
fn a_batch_is_answered_as_the_agreed_revision_requires() {
    let dir = tempdir().unwrap();
    let batch = r#"[{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","method":"x"},{"jsonrpc":"2.0","id":2,"method":"y"}]"#;
    let mut client = Client::start_on("2025-03-26", dir.path(), &[]);
    let replies = client.ask(batch);
    assert_eq!([&replies[0]["result"], &replies[1]["error"]["code"]], [&json!({}), &json!(-32601)]);
    assert_eq!(client.ask("[]")["error"]["code"], -32600);
    client.finish();

    let mut client = Client::start(dir.path(), &[]);
    let refusal = client.ask(batch);
    assert!(refusal["id"] == 1 && refusal["error"]["code"] == -32600, "{refusal}");
    client.finish();
}

#[test]
fn exposed_entries_are_ordinary_tools_and_their_changes_are_announced() {
    let dir = with_specs(&["say it", "hidden"]);
    let flags = ["--catalog", "specs", "--expose", "s*", "--poll-ms", "10"];
    let mut client = Client::start(dir.path(), &flags);
    let listed = client.ask(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#);
    let names: Vec<_> =
        listed["result"]["tools"].as_array().unwrap().iter().map(|t| &t["name"]).collect();
    assert_eq!(names, ["catalog_list", "catalog_execute", "say_it"]);
    assert_eq!(client.call("say_it", json!({"a": 1})), json!({"a": 1}));
    assert_eq!(client.ask(&request("hidden", "{}"))["error"]["code"], -32602);

    add_spec(dir.path(), "second");
    assert_eq!(client.ask("")["method"], "notifications/tools/list_changed");
    client.finish();
}

#[test]
fn a_large_result_comes_in_pages() {
    let dir = with_specs(&["echo"]);
    let mut client =
        Client::start(dir.path(), &["--catalog", "specs", "--max-result-bytes", "1000"]);
    let inputs = json!({"text": "天気".repeat(500)});
    let paged = client.execute("echo", inputs.clone())["paged"].take();
    let uri = paged["uri"].as_str().unwrap();
    let mut whole = String::new();
    for number in 1..=paged["pages"].as_u64().unwrap() {
        let page = json!({"name": format!("{uri}/{number}")}).to_string();
        whole += client.ask(&request("catalog_execute", &page))["result"]["content"][1]["text"]
            .as_str()
            .unwrap();
    }
    assert_eq!(whole, inputs.to_string());
    let read =
        json!({"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": {"uri": uri}});
    assert_eq!(client.ask(&read.to_string())["result"]["contents"][0]["text"], whole);
    client.finish();
}

#[cfg(target_os = "linux")]
fn peak_bytes(server: &Child) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", server.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() << 10
}

#[test]
#[cfg(target_os = "linux")]
fn a_request_of_many_small_values_is_refused_before_it_is_built() {
    let dir = with_specs(&["echo"]);
    let mut client = Client::start(dir.path(), &["--catalog", "specs"]);
    client.execute("echo", json!({}));
    let before = peak_bytes(&client.server);
    let line = request(
        "catalog_execute",
        &format!(r#"{{"name":"echo","inputs":[{}0]}}"#, r#"{"":0},"#.repeat(300_000)),
    );
    assert_eq!(client.ask(&line)["result"]["structuredContent"]["error"]["code"], "invalid-inputs");
    assert!(peak_bytes(&client.server) - before < 10 * line.len());
    client.finish();
}

#[test]
#[cfg(target_os = "linux")]
fn no_mounted_server_outlives_a_killed_gateway() {
    let dir = tempdir().unwrap();
    // It has a child, and neither of them ends when its input does.
    let script = r#"trap '' TERM; /bin/sleep 600 & echo $$ $! >pids; "$0"; exec /bin/sleep 600"#;
    let stubborn =
        json!({"command": "/bin/sh", "args": ["-c", script, example_path("mcp_server")]});
    fs::write(dir.path().join("m.json"), json!({"mcpServers": {"s": stubborn}}).to_string())
        .unwrap();
    let mut client = Client::start(dir.path(), &["--mounts", "m.json"]);
    assert_eq!(client.execute("s.catalog_list", json!({}))["name"], "s.catalog_list");
    let pids = fs::read_to_string(dir.path().join("pids")).unwrap();
    let is_running = |pid: &str| {
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
    };
    assert!(pids.split_whitespace().all(is_running));

    client.server.kill().and_then(|()| client.server.wait()).unwrap();
    let all_ended = |_| {
        std::thread::sleep(Duration::from_millis(10));
        !pids.split_whitespace().any(is_running)
    };
    assert!((0..6000).any(all_ended));
}

#[test]
fn a_file_that_mounts_the_gateway_itself_starts_it_once() {
    let dir = tempdir().unwrap();
    let itself = json!({"command": example_path("mcp_server"), "args": ["--mounts", "m.json"]});
    fs::write(dir.path().join("m.json"), json!({"mcpServers": {"me": itself}}).to_string())
        .unwrap();
    let mut client = Client::start(dir.path(), &["--mounts", "m.json"]);
    let reply = client.execute("me.catalog_list", json!({}));
    assert!(reply["error"]["message"].as_str().unwrap().contains("gateway itself"), "{reply}");
    client.finish();
}

#[test]
fn http_prints_the_address_that_it_bound() {
    let mut server =
        example("mcp_server").args(["--http", "0"]).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let printed: Value = serde_json::from_str(&line).unwrap();
    let address = printed["address"].as_str().unwrap();
    let connected = std::net::TcpStream::connect(address).and_then(|stream| stream.peer_addr());
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(connected.unwrap().ip().is_loopback());
    assert_eq!(printed["url"], format!("http://{address}/mcp"));
}

#[test]
fn bad_arguments_exit_2_and_name_the_cause() {
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("plain"), "text").unwrap();
    for args in [
        ["--catalog", "absent"],
        ["--catalog", "plain"],
        ["--mounts", "plain"],
        ["--audit", "plain"],
        ["--http", "nowhere"],
    ] {
        let output = example("mcp_server").current_dir(dir.path()).args(args).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{args:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(args[1]), "{output:?}");
    }
}
