//! What the gateway adds to a call, and what a request costs in memory.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use kumiki_catalog::mcp::{Mounts, Server, Tools};
use serde_json::json;

use crate::client::Client;
use crate::support::{echoing, median, milliseconds, peer, within};

const EVERYTHING: &str = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";

pub(crate) async fn serve(mounts: &str) {
    let mounts = Mounts::builder().file(mounts).wait(Duration::from_secs(120)).start().await;
    let spec = json!({"name": "echo", "description": "", "handler": "echo_v1"}).to_string();
    let catalog = echoing().spec("echo", spec).mounts(&mounts.unwrap()).build().unwrap();
    let tools = Tools::new(&catalog).envelope(false);
    Server::stdio_with(tools).await.unwrap().wait().await.unwrap();
}

/// One server, directly, behind the gateway and behind FastMCP's proxy.
struct Routes {
    server: [String; 2],
    mounts: tempfile::NamedTempFile,
}

impl Routes {
    fn new(server: [String; 2]) -> Self {
        let mounts = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
        let env = json!({"FASTMCP_CHECK_FOR_UPDATES": "off"});
        let described = json!({"command": server[0], "args": [server[1]], "env": env});
        fs::write(&mounts, json!({"mcpServers": {"s": described}}).to_string()).unwrap();
        Self { server, mounts }
    }

    fn everything() -> Self {
        Self::new(["node".to_owned(), peer(EVERYTHING).display().to_string()])
    }

    fn direct(&self) -> Client {
        start(Command::new(&self.server[0]), &[&self.server[1]])
    }

    fn gateway(&self) -> Client {
        let mounts = self.mounts.path().to_str().unwrap();
        start(Command::new(env::current_exe().unwrap()), &["serve-gateway", mounts])
    }

    fn proxy(&self) -> Client {
        let [python, script] = fastmcp();
        start(Command::new(python), &[&script, self.mounts.path().to_str().unwrap()])
    }
}

fn fastmcp() -> [String; 2] {
    ["venv/bin/python", "fastmcp_proxy.py"].map(|file| peer(file).display().to_string())
}

fn start(mut command: Command, args: &[&str]) -> Client {
    command.args(args).env("FASTMCP_CHECK_FOR_UPDATES", "off");
    Client::start(command)
}

/// Echoes 8 KB. Each route is timed in runs of 20 calls, which alternate with the others'.
pub(crate) fn mounted_call() {
    let message = "Kumiki joins wood without nails. ".repeat(250)[..8192].to_owned();
    let inputs = json!({"message": message});
    for (name, routes) in
        [("Node's everything", Routes::everything()), ("a FastMCP server", Routes::new(fastmcp()))]
    {
        let mut sides = [
            (routes.direct(), "echo", inputs.clone()),
            (routes.gateway(), "catalog_execute", json!({"name": "s.echo", "inputs": inputs})),
            (routes.proxy(), "echo", inputs.clone()),
        ];
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..25 {
            for ((client, tool, arguments), times) in sides.iter_mut().zip(&mut times) {
                for _ in 0..20 {
                    let started = Instant::now();
                    let text = client.call(tool, arguments.clone());
                    times.push(milliseconds(started) * 1e3);
                    assert!(text.ends_with(&message));
                }
            }
        }
        // The first fifth warms up the servers' compilers and caches.
        let [direct, ours, theirs] = times.map(|mut times| median(times.split_off(100)));
        within(&format!("A mounted call of 8 KB to {name}, direct"), "µs", ours, direct, 1.5);
        println!(
            "| FastMCP's proxy in the gateway's place | {theirs:.1} µs | | {:.2}× | | |",
            theirs / direct
        );
    }
}

/// How much one request raises the peak memory of a new server.
pub(crate) fn memory() {
    let routes = Routes::everything();
    let list = |item: &str, bytes: usize| {
        format!(r#"{{"message":"","a":[{}0]}}"#, item.repeat(bytes / item.len()))
    };
    let requests = [
        ("16 MB of empty objects", "echo", list(r#"{"":0},"#, 16_000_000)),
        ("4 MB of them", "echo", list(r#"{"":0},"#, 4_000_000)),
        ("4 MB of them, to a mounted tool", "s.echo", list(r#"{"":0},"#, 4_000_000)),
        ("4 MB of text, echoed", "echo", json!({"message": "x".repeat(4_000_000)}).to_string()),
        (
            "4 MB of text, echoed by a mounted tool",
            "s.echo",
            json!({"message": "x".repeat(4_000_000)}).to_string(),
        ),
        (
            "1 MB of small records, echoed",
            "echo",
            list(r#"{"id":12345,"name":"a name"},"#, 1_000_000),
        ),
    ];
    for (what, name, inputs) in requests {
        let mut client = routes.gateway();
        client.call("catalog_execute", json!({"name": name, "inputs": {"message": ""}}));
        let before = client.peak_megabytes();
        let params = format!(
            r#"{{"name":"catalog_execute","arguments":{{"name":"{name}","inputs":{inputs}}}}}"#
        );
        let line =
            format!(r#"{{"jsonrpc":"2.0","id":"big","method":"tools/call","params":{params}}}"#)
                + "\n";
        let mut reply = client.exchange(&line);
        while !reply.contains(r#""id":"big""#) {
            assert!(!reply.is_empty(), "the server ended");
            reply = client.exchange("");
        }
        let taken = client.peak_megabytes() - before;
        within(&format!("Memory for {what}, its size"), "MB", taken, line.len() as f64 / 1e6, 10.0);
    }
}
