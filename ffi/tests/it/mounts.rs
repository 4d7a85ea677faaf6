use std::fs;

use kumiki_ffi::kumiki_result::{InvalidInput, NotFound};
use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::catalog::{build, builder, execute, reply};
use crate::support::*;

const TOKEN: &str = "0123456789abcdef0123456789abcdef";

/// A catalog of only what `spec` mounts, which is also these tests' MCP client.
pub(crate) fn mount(spec: &Value) -> Answer<Box<kumiki_catalog>> {
    let builder = handle(|out| kumiki_catalog_builder_new(none(), out)).unwrap();
    answer(kumiki_catalog_builder_mount(Some(&builder), (&spec.to_string()).into()))?;
    build(&builder)
}

fn problems(catalog: &kumiki_catalog) -> Value {
    json(|out| kumiki_catalog_report(Some(catalog), out)).unwrap()["problems"].clone()
}

#[test]
fn a_mounted_server_s_listed_entry_is_called_with_a_token() {
    let inner = build(&builder("", |call, _| {
        let caller = string(|out| kumiki_call_caller(Some(call), out));
        reply(call, json!({"caller": caller.map_err(|(code, _)| code as u32)}));
    }))
    .unwrap();
    let direct = execute(&inner, "work", json!({})).unwrap();
    assert_eq!(direct["caller"]["Err"], NotFound as u32);
    let options = json!({"bearerTokens": {"alice": TOKEN}, "expose": ["work"]}).to_string();
    let server = handle(|out| kumiki_server_http(Some(&inner), (&options).into(), out)).unwrap();
    let url = string(|out| kumiki_server_url(Some(&server), out)).unwrap();

    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("mcp.json");
    let described = json!({"url": url, "headers": {"Authorization": "Bearer ${input:token}"}});
    fs::write(&file, json!({"servers": {"inner": described}}).to_string()).unwrap();
    let outer = mount(&json!({"files": [file], "inputs": {"token": TOKEN}, "waitMs": 120_000}));
    let result = execute(&outer.unwrap(), "inner.work", json!({})).unwrap().to_string();
    assert!(result.contains("alice"), "{result}");

    let config = json!({"mcpServers": {"inner": {"url": url}}});
    let stranger = mount(&json!({"config": config, "waitMs": 120_000})).unwrap();
    assert!(problems(&stranger).to_string().contains("401"), "{}", problems(&stranger));
}

#[test]
fn what_cannot_be_mounted_is_named() {
    assert_fails(mount(&json!({})), InvalidInput, "`files` or `config`");
    assert_fails(mount(&json!({"files": [""]})), InvalidInput, "files[0]: the path is empty");
    assert_fails(
        mount(&json!({"files": ["no such file.json"]})),
        InvalidInput,
        "no such file.json",
    );
    let config = json!({"mcpServers": {"ghost": {"command": "./no such program"}}});
    let catalog = mount(&json!({"config": config, "waitMs": 120_000})).unwrap();
    assert!(problems(&catalog).to_string().contains("ghost"), "{}", problems(&catalog));
}

#[test]
fn an_empty_list_of_tokens_does_not_open_the_server_to_everyone() {
    let catalog = build(&builder("", reply)).unwrap();
    let serve =
        |options: &str| handle(|out| kumiki_server_http(Some(&catalog), options.into(), out));
    assert_fails(serve(r#"{"bearerTokens": {}}"#), InvalidInput, "bearerTokens: there is no token");
    assert_fails(serve(r#"{"bearerTokens": null}"#), InvalidInput, "bearerTokens: invalid type");
}
