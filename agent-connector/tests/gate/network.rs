//! The network rules, against servers of the tests' own on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use kumiki_agent_connector::gate::{ConfinementPolicy, Contract, NetworkRule, Reason};
use kumiki_agent_connector::{CommandLine, Invocation};

use crate::project::*;

/// Starts a server that answers each request with its first line and its body, and returns its port.
fn echo_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let head: Vec<_> = stream
                .by_ref()
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let length =
                head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
            let mut body = String::new();
            stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
            writeln!(stream.get_mut(), "HTTP/1.0 200 OK\r\n\r\n{} {body}", head[0]).unwrap();
        }
    });
    port
}

fn allow(hosts: &[&str]) -> NetworkRule {
    NetworkRule::Allow(hosts.iter().map(ToString::to_string).collect())
}

async fn agent_sees(contract: Contract, script: &str) -> String {
    let project = Project::new();
    agent_output(&project.attempt(contract, &format!("{script}; {FIX}")).await, 1)
}

#[tokio::test]
#[ignore = "needs user namespaces and curl"]
async fn a_private_loopback_has_its_own_ports_and_reaches_nothing_else() {
    let port = echo_server();
    let fetch = format!("curl -s 127.0.0.1:{port}/a || echo unreachable");
    assert_eq!(agent_sees(contract(), &fetch).await, "GET /a HTTP/1.1 \n");
    assert_eq!(
        agent_sees(contract().agent_network(NetworkRule::Loopback), &fetch).await,
        "unreachable\n"
    );

    let serve = format!(
        "python3 -c 'import socket; s = socket.create_server((\"127.0.0.1\", {port})); socket.create_connection(s.getsockname())'"
    );
    let contract = checked_by(sh("tests", &format!("{serve} && sh tests/run.sh")))
        .check_network(NetworkRule::Loopback);
    let accepted = accepted(Project::new().attempt(contract, FIX).await);
    let isolation = &accepted.report().verdict.isolation;
    assert_eq!((&isolation.agent_network, &isolation.check_network), (&None, &Some(Vec::new())));
}

#[tokio::test]
#[ignore = "needs user namespaces and curl"]
async fn a_listed_host_is_reached_by_request_and_by_tunnel_but_only_through_the_proxy() {
    let port = echo_server();
    let script = format!(
        "curl -s -d body 127.0.0.1:{port}/plain; curl -s --proxytunnel 127.0.0.1:{port}/tunnel; \
         curl -s --noproxy '*' 127.0.0.1:{port} || echo unreachable"
    );
    let seen = agent_sees(contract().agent_network(allow(&["127.0.0.1"])), &script).await;
    assert_eq!(seen, "POST /plain HTTP/1.1 body\nGET /tunnel HTTP/1.1 \nunreachable\n");
}

#[tokio::test]
#[ignore = "needs user namespaces and curl"]
async fn a_listed_loopback_port_is_reached_directly_and_no_other() {
    let (listed, other) = (echo_server(), echo_server());
    let script = format!(
        "curl -s 127.0.0.1:{listed}/a; curl -s 127.0.0.1:{other} || echo unreachable; curl -s --noproxy '' -o /dev/null -w '%{{http_code}}' 127.0.0.1:{other}"
    );
    let seen =
        agent_sees(contract().agent_network(allow(&[&format!("127.0.0.1:{listed}")])), &script)
            .await;
    assert_eq!(seen, "GET /a HTTP/1.1 \nunreachable\n403");
}

#[tokio::test]
#[ignore = "needs user namespaces and curl"]
async fn refused_hosts_are_journaled_and_shown() {
    let (project, port) = (Project::new(), echo_server());
    let fetch = |host| format!("curl -s --noproxy '' {host}:{port}");
    let contract = checked_by(sh("tests", &format!("{}; sh tests/run.sh", fetch("127.0.0.1"))))
        .agent_network(allow(&[]))
        .check_network(allow(&["*.localhost"]));
    let outcome = project.attempt(contract, &format!("{}; {FIX}", fetch("localhost"))).await;
    assert!(agent_output(&outcome, 1).contains("the gate does not allow localhost"));
    let records = project.journal.records();
    let refusals = records.iter().filter(|record| record.action == "network");
    let refusals: Vec<_> = refusals
        .map(|it| {
            format!("{} {} {}", it.detail["attempt"], it.detail["refusedTo"], it.detail["hosts"][0])
        })
        .collect();
    let expected =
        [(0, "checks", "127.0.0.1"), (1, "agent", "localhost"), (1, "checks", "127.0.0.1")];
    assert_eq!(
        refusals,
        expected.map(|(attempt, to, host)| format!("{attempt} \"{to}\" \"{host}:{port}\""))
    );
    assert!(
        accepted(outcome).report().verdict.warnings.concat().contains(&format!("localhost:{port}"))
    );
}

#[tokio::test]
#[ignore = "needs user namespaces and curl"]
async fn a_turn_that_failed_because_its_provider_was_refused_is_no_verdict() {
    let script = format!("{WRONG}; curl -sf --noproxy '' localhost:{}", echo_server());
    let agent = Invocation::new(CommandLine::new("sh").args(["-c", &script]));
    let project = Project::new();
    let outcome = project.gate().run(&contract().agent_network(allow(&[])), &agent).await.unwrap();
    expect(&outcome, Reason::ProviderFailure, 0);
    assert!(outcome.verdict().message.contains("refused localhost"));
}

#[tokio::test]
async fn a_rule_that_cannot_be_enforced_gives_no_verdict() {
    let contract =
        contract().check_network(NetworkRule::Loopback).confinement(ConfinementPolicy::Off);
    expect(&Project::new().attempt(contract, FIX).await, Reason::ConfinementUnavailable, 0);
}

#[test]
fn the_rules_are_read_from_json_and_a_bad_host_is_named() {
    let read = |network: &str| {
        Contract::from_json(&format!(
            r#"{{"task": "t", "writable": ["a"], "checks": [{{"name": "c", "command": ["true"]}}], "network": {network}}}"#
        ))
    };
    let built = Contract::new("t")
        .writable(["a"])
        .check(kumiki_agent_connector::gate::CheckSpec::command("c", ["true"]));
    assert_eq!(read(r#"{"agent": "open"}"#).unwrap().digest(), built.digest());
    let built = built.agent_network(allow(&["*.example.com"])).check_network(NetworkRule::Loopback);
    assert_eq!(
        read(r#"{"agent": {"allow": ["*.example.com"]}, "checks": "loopback"}"#).unwrap().digest(),
        built.digest()
    );
    let error = read(r#"{"checks": {"allow": ["a.example", "https://b.example"]}}"#).unwrap_err();
    assert!(error.to_string().contains("network.checks.allow[1]"), "{error}");
}
