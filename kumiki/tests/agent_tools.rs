//! Serving a catalog to an agent. The rig's tests do the same with the real CLIs.
#![cfg(all(unix, feature = "gate", feature = "audit", feature = "mcp"))]

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use kumiki::agent_connector::gate::{CheckSpec, ConfinementPolicy, Contract, Outcome};
use kumiki::agent_connector::testing::{ScriptedAgent, ScriptedTurn};
use kumiki::agent_connector::{Event, Invocation, Mode};
use kumiki::audit::{Log, Query, Reader};
use kumiki::catalog::{Catalog, CatalogBuilder};
use kumiki::{Receipt, Supervisor, serve_catalog};
use serde_json::{Value, json};
use tempfile::tempdir;

fn catalog() -> CatalogBuilder {
    let spec = json!({"name": "echo", "description": "", "handler": "echo_v1", "inputSchema": {}});
    let builder = Catalog::builder().spec("echo.json", spec.to_string());
    builder.handler_fn("echo_v1", |inputs, _| async { Ok(inputs) })
}

/// What an agent was told about the catalog's server.
struct Client {
    address: String,
    authorization: String,
}

impl Client {
    fn new(servers: &str) -> Self {
        let server = &serde_json::from_str::<Value>(servers).unwrap()["kumiki-catalog"];
        Self {
            address: server["url"].as_str().unwrap().split('/').nth(2).unwrap().into(),
            authorization: server["headers"]["Authorization"].as_str().unwrap().into(),
        }
    }

    async fn of(agent: Invocation) -> Self {
        Self::new(&agent.invoke(Mode::Execute).await.unwrap().stderr.text)
    }

    fn post(&self, session: &str, message: &Value) -> String {
        let (Self { address, authorization }, body) = (self, message.to_string());
        let mut stream = TcpStream::connect(address).unwrap();
        let request = format!(
            "POST /mcp HTTP/1.1\r\nHost: {address}\r\nAuthorization: {authorization}\r\n{session}\
             Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n\
             Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        // The server runs on this runtime, and must go on while the test waits for it.
        tokio::task::block_in_place(|| stream.read_to_string(&mut response)).unwrap();
        response
    }

    /// Calls the entry `echo`, and returns the whole HTTP response.
    fn echo(&self) -> String {
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"}});
        let message =
            |method, params| json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let welcome = self.post("", &message("initialize", hello));
        let session = welcome.lines().find(|line| line.starts_with("mcp-session-id"));
        let session = session.map(|line| format!("{line}\r\n")).unwrap_or_default();
        self.post(&session, &json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        let arguments = json!({"name": "echo", "inputs": {"word": "marco"}});
        let call = json!({"name": "catalog_execute", "arguments": arguments});
        self.post(&session, &message("tools/call", call))
    }
}

fn agent_that_prints_its_servers() -> Invocation {
    let turn = ScriptedTurn::new().shell(r#"printf %s "$MCP_SERVERS""#);
    Invocation::new(ScriptedAgent::new([turn]))
}

fn calls(log: &Reader) -> usize {
    log.entries(Query::new()).filter(|entry| entry.as_ref().unwrap().action() == "execute").count()
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_agent_can_call_and_only_while_it_works() {
    let dir = tempdir().unwrap();
    let log = Log::open(dir.path()).unwrap();
    let work = async |agent| {
        let client = Client::of(agent).await;
        let stranger =
            Client { authorization: "Bearer other".into(), address: client.address.clone() };
        assert!(stranger.echo().starts_with("HTTP/1.1 401"));
        assert!(client.echo().contains("marco"));
        client
    };
    let served = log.clone();
    let serving = async move {
        serve_catalog(catalog(), &served, agent_that_prints_its_servers(), work).await.unwrap()
    };
    let first = tokio::spawn(serving).await.unwrap();
    assert_eq!(calls(log.reader()), 2, "one entry before the call and one after it");

    let work = async |agent| {
        let address = Client::of(agent).await.address;
        Client { address, ..first }.echo()
    };
    let response = serve_catalog(catalog(), &log, agent_that_prints_its_servers(), work).await;
    assert!(response.unwrap().starts_with("HTTP/1.1 401"));
}

#[tokio::test]
async fn a_catalog_that_cannot_be_built_starts_no_work() {
    let dir = tempdir().unwrap();
    let log = Log::open(dir.path()).unwrap();
    let catalog = Catalog::builder().directory(dir.path().join("absent"));
    let work = async |_| panic!("the work began");
    let error = serve_catalog::<()>(catalog, &log, agent_that_prints_its_servers(), work).await;
    assert!(error.unwrap_err().to_string().contains("absent"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_supervisor_signs_a_log_that_holds_the_calls() {
    let (project, state, outside) = (tempdir().unwrap(), tempdir().unwrap(), tempdir().unwrap());
    let servers = outside.path().join("servers.json");
    let turn = ScriptedTurn::new()
        .shell(format!(r#"printf %s "$MCP_SERVERS" > '{}'"#, servers.display()))
        .say("Calling.")
        .write("answer.txt", "42");
    let response = Arc::new(Mutex::new(String::new()));
    let seen = Arc::clone(&response);
    // The script has no HTTP client, so the test calls for it in the middle of its turn.
    let agent = Invocation::new(ScriptedAgent::new([turn])).on_event(move |event| {
        if matches!(event, Event::Text { .. }) {
            *seen.lock().unwrap() = Client::new(&std::fs::read_to_string(&servers).unwrap()).echo();
        }
    });
    let contract = Contract::new("Write the answer.")
        .writable(["answer.txt"])
        .check(CheckSpec::command("answer", ["grep", "42", "answer.txt"]))
        .confinement(ConfinementPolicy::Off);

    let supervisor = Supervisor::open(&project, &state).unwrap();
    let run = supervisor.run_with_catalog(&contract, &agent, catalog()).await.unwrap();
    assert!(matches!(run.outcome, Outcome::Accepted(_)), "{:?}", run.outcome);
    assert!(response.lock().unwrap().contains("marco"));
    assert_eq!(calls(supervisor.log()), 2);
    let receipt = Receipt::verify_file(run.receipt.unwrap(), &supervisor.verifier_key()).unwrap();
    assert_eq!(receipt.verdict(), run.outcome.verdict());
    let _ = supervisor.reopen(&run.outcome.verdict().run_id).await.unwrap();
}

#[tokio::test]
async fn a_catalog_that_the_agent_could_not_reach_is_refused() {
    let (project, state) = (tempdir().unwrap(), tempdir().unwrap());
    let contract = Contract::new("Wait.").writable(["a"]).check(CheckSpec::command("a", ["true"]));
    let mut contract = json!(contract);
    contract["network"] = json!({"agent": "loopback"});
    let contract = serde_json::from_value(contract).unwrap();
    let (supervisor, agent) =
        (Supervisor::open(&project, &state).unwrap(), agent_that_prints_its_servers());
    let error = supervisor.run_with_catalog(&contract, &agent, catalog()).await.unwrap_err();
    assert!(error.is_invalid_input() && error.to_string().contains("could not reach"), "{error}");
}
