use std::net::SocketAddr;
use std::time::Duration;

use kumiki_catalog::mcp::{Mounts, Server, Tools};
use kumiki_catalog::{Call, Catalog};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::with_entries;

/// Sends one request, and gives all that came back before the connection ended.
async fn post(address: SocketAddr, headers: &str, body: Value) -> String {
    let body = body.to_string();
    let request = format!(
        "POST /mcp HTTP/1.1\r\n{headers}\r\nConnection: close\r\nContent-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut response = String::new();
    let _ = stream.read_to_string(&mut response).await;
    response
}

fn initialize() -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
        "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}})
}

#[tokio::test]
async fn only_allowed_hosts_and_origins_are_served() {
    let catalog = with_entries(&[]).build().unwrap();
    let builder =
        Server::http(&catalog).allow_host("tools.test").allow_origin("https://app.test:443");
    let server = builder.start().await.unwrap();
    let address = server.address().unwrap();
    assert!(address.ip().is_loopback());
    let cases = [
        ("Host: localhost:1", "200"),
        ("Host: [::1]:1\r\nOrigin: http://[::1]:5173", "200"),
        ("Host: 127.0.0.1\r\nOrigin: http://localhost", "200"),
        ("Host: tools.test\r\nOrigin: https://app.test", "200"),
        ("Host: other.test", "403"),
        ("Host: localhost.other.test", "403"),
        ("Host: localhost\r\nOrigin: http://other.test", "403"),
        ("Host: localhost\r\nOrigin: http://localhost.other.test", "403"),
        ("Host: localhost\r\nOrigin: null", "403"),
    ];
    for (headers, status) in cases {
        assert_eq!(&post(address, headers, initialize()).await[9..12], status, "{headers}");
    }
    let taken = Server::http(&catalog).address(address).start().await.unwrap_err();
    assert!(taken.to_string().starts_with(&format!("cannot listen on {address}")));
}

#[tokio::test]
async fn a_bearer_token_names_the_caller_and_owns_its_session() {
    let who = |_, call: Call| async move { Ok(json!({"caller": call.caller()})) };
    let catalog = with_entries(&["who"]).handler_fn("who", who).build().unwrap();
    let builder =
        Server::http(&catalog).bearer_token("ci", "first\n").bearer_token("bot", "second");
    let server = builder.start().await.unwrap();
    let address = server.address().unwrap();
    for header in [
        "X: 1",
        "Authorization: Bearer firs",
        "Authorization: Basic first",
        "Authorization: Bearer",
    ] {
        let response = post(address, &format!("Host: localhost\r\n{header}"), initialize()).await;
        assert!(&response[9..12] == "401" && response.contains("www-authenticate"), "{response}");
    }

    let greeting =
        post(address, "Host: localhost\r\nAuthorization: bearer first", initialize()).await;
    let session = greeting.lines().find(|line| line.starts_with("mcp-session-id")).unwrap();
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call",
                      "params": {"name": "catalog_execute", "arguments": {"name": "who"}}});
    let with = |token| format!("Host: localhost\r\n{session}\r\nAuthorization: Bearer {token}");
    assert!(post(address, &with("first"), call.clone()).await.contains(r#"{"caller":"ci"}"#));
    assert_eq!(&post(address, &with("second"), call).await[9..12], "404");

    let empty = Server::http(&catalog).bearer_token("ci", " ").start().await.unwrap_err();
    assert!(empty.to_string().contains("not empty"));
}

#[tokio::test]
async fn the_headers_of_a_stateless_request_must_match_its_body() {
    let catalog = with_entries(&[]).build().unwrap();
    let server = Server::http(&catalog).start().await.unwrap();
    let cases = [
        ("2026-07-28", "tools/list", "2026-07-28", "tools/list", "200", r#""ttlMs":0"#),
        ("2026-07-28", "tools/list", "2026-07-28", "tools/call", "400", "-32020"),
        ("2026-07-28", "tools/list", "2025-11-25", "tools/list", "400", "-32020"),
        ("2099-01-01", "tools/list", "2099-01-01", "tools/list", "400", "-32022"),
        ("2026-07-28", "ping", "2026-07-28", "ping", "404", "-32601"),
    ];
    for (revision, method, in_header, method_in_header, status, part) in cases {
        let meta = json!({"io.modelcontextprotocol/protocolVersion": revision,
                          "io.modelcontextprotocol/clientCapabilities": {}});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"_meta": meta}});
        let headers = format!(
            "Host: localhost\r\nMCP-Protocol-Version: {in_header}\r\nMcp-Method: {method_in_header}"
        );
        let response = post(server.address().unwrap(), &headers, body).await;
        assert!(&response[9..12] == status && response.contains(part), "{response}");
    }
}

#[tokio::test]
async fn a_server_on_http_is_mounted_with_its_token_and_outlasts_a_restart() {
    let inner = with_entries(&[]).build().unwrap();
    let serve = || {
        Server::http_with(Tools::new(&inner).expose(["echo"]))
            .bearer_token("gateway", "kumiki-catalog")
    };
    let server = serve().start().await.unwrap();
    let (url, address) = (server.url().unwrap(), server.address().unwrap());
    let config = json!({"mcpServers": {
        "stranger": {"url": url},
        "web": {"url": url, "headers": {"Authorization": "Bearer ${CARGO_PKG_NAME}"}},
    }});
    let mounts = Mounts::builder().json(config.to_string()).wait(Duration::from_secs(120));
    let catalog = Catalog::builder().mounts(&mounts.start().await.unwrap()).build().unwrap();
    assert!(catalog.report().problems[0].cause.contains("401"), "{:?}", catalog.report());

    let echo =
        || async { catalog.execute("web.echo", json!({"a": 1})).await.unwrap().into_result() };
    assert_eq!(echo().await["structuredContent"], json!({"a": 1}));
    server.stop().await.unwrap();
    let _server = serve().address(address).start().await.unwrap();
    assert_eq!(echo().await["structuredContent"], json!({"a": 1}));
}

#[tokio::test]
async fn stopping_cancels_the_calls_in_flight() {
    let (calls, mut started) = tokio::sync::mpsc::unbounded_channel();
    let waits = move |_, call| (calls.send(call).unwrap(), std::future::pending()).1;
    let catalog = with_entries(&["waits"]).handler_fn("waits", waits).build().unwrap();
    let server = Server::http(&catalog).start().await.unwrap();
    let address = server.address().unwrap();

    let greeting = post(address, "Host: localhost", initialize()).await;
    let session = greeting.lines().find(|line| line.starts_with("mcp-session-id")).unwrap();
    let headers = format!("Host: localhost\r\n{session}");
    post(address, &headers, json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call",
                      "params": {"name": "catalog_execute", "arguments": {"name": "waits"}}});
    let stop = async {
        let running = started.recv().await.unwrap();
        server.stop().await.unwrap();
        assert!(running.is_cancelled());
    };
    tokio::join!(post(address, &headers, call), stop);
}
