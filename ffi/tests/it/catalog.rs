use std::ffi::c_void;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::mpsc::{TryRecvError, channel};
use std::sync::{Arc, Barrier};
use std::{fs, thread};

use kumiki_ffi::kumiki_result::*;
use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::support::*;

type Body = Box<dyn Fn(&kumiki_call, Value) + Send + Sync>;

extern "C" fn run(
    body: *mut c_void,
    call: &kumiki_call,
    _: kumiki_text<'_>,
    inputs: kumiki_text<'_>,
) {
    // SAFETY: this is the box from `register`, which the library has not yet freed.
    let body = unsafe { &*body.cast::<Body>() };
    body(call, serde_json::from_str(&read(inputs)).unwrap());
}

fn register(builder: Option<&kumiki_catalog_builder>, body: Body) -> Answer<()> {
    let (body, free) = into_user_data(body);
    answer(kumiki_catalog_builder_handler(builder, "host".into(), Some(run), body, free))
}

/// A builder whose entry `work` is run by `body`.
pub(crate) fn builder(
    options: &str,
    body: impl Fn(&kumiki_call, Value) + Send + Sync + 'static,
) -> Box<kumiki_catalog_builder> {
    let builder = handle(|out| kumiki_catalog_builder_new(options.into(), out)).unwrap();
    let spec = r#"{"name": "work", "description": "Does the host's work.", "handler": "host"}"#;
    answer(kumiki_catalog_builder_spec(Some(&builder), "work".into(), spec.into())).unwrap();
    register(Some(&builder), Box::new(body)).unwrap();
    builder
}

pub(crate) fn build(builder: &kumiki_catalog_builder) -> Answer<Box<kumiki_catalog>> {
    handle(|out| kumiki_catalog_builder_build(Some(builder), out))
}

pub(crate) fn execute(catalog: &kumiki_catalog, name: &str, inputs: Value) -> Answer<Value> {
    let inputs = inputs.to_string();
    let reply =
        json(|out| kumiki_catalog_execute(Some(catalog), name.into(), (&inputs).into(), out));
    reply.map(|reply| reply["result"].clone())
}

pub(crate) fn reply(call: &kumiki_call, result: Value) {
    answer(kumiki_call_reply(Some(call), (&result.to_string()).into())).unwrap();
}

#[test]
fn only_a_usable_reply_is_a_success() {
    let catalog = build(&builder("", |call, inputs| {
        let call = Some(call);
        let fail = |code| answer(kumiki_call_fail(call, code, "not today".into()));
        match inputs["do"].as_str().unwrap() {
            "twice" => {
                answer(kumiki_call_reply(call, "1".into())).unwrap();
                assert_fails(fail(Refused as u32), AlreadyUsed, "answered");
            }
            "garble" => assert_fails(answer(kumiki_call_reply(call, "{".into())), InvalidInput, ""),
            "refuse" => fail(Refused as u32).unwrap(),
            "fail well" => assert_fails(fail(Ok as u32), InvalidInput, "`code`"),
            _ => {}
        }
    }))
    .unwrap();
    let ask = |what: &str| execute(&catalog, "work", json!({"do": what}));
    assert_eq!(ask("twice").unwrap(), 1);
    assert_fails(ask("garble"), HandlerFailed, "cannot read `result`");
    assert_fails(ask("refuse"), Refused, "not today");
    assert_fails(ask("fail well"), HandlerFailed, "`code` is 1000");
    assert_fails(ask("nothing"), HandlerFailed, "without an answer");
    assert_fails(execute(&catalog, "wrok", json!({})), NotFound, "wrok");
}

#[test]
fn a_handler_can_call_back_even_when_no_place_is_free() {
    let catalog = build(&builder(r#"{"builtins": true, "maxInFlight": 1}"#, |call, inputs| {
        let catalog = kumiki_call_catalog(Some(call)).unwrap();
        let result = match inputs["depth"].as_u64().unwrap() {
            0 => execute(catalog, "d8-apply", json!({"op": "not", "a": "TRUE"})),
            depth => execute(catalog, "work", json!({"depth": depth - 1})),
        };
        reply(call, result.unwrap());
    }))
    .unwrap();
    assert_eq!(execute(&catalog, "work", json!({"depth": 3})).unwrap()["result"]["name"], "FALSE");
}

#[test]
fn calls_from_many_threads_run_at_once() {
    let all_inside = Barrier::new(4);
    let catalog = build(&builder("", move |call, inputs| {
        all_inside.wait();
        reply(call, inputs);
    }))
    .unwrap();
    thread::scope(|scope| {
        for inputs in (0..4).map(|n| json!({"n": n})) {
            let catalog = &catalog;
            scope.spawn(move || {
                assert_eq!(execute(catalog, "work", inputs.clone()).unwrap(), inputs)
            });
        }
    });
}

#[test]
fn a_handler_that_timed_out_keeps_its_data_and_its_catalog() {
    let (meeting, (seen, sights)) = (Arc::new(Barrier::new(2)), channel());
    let (entered, held) = (meeting.clone(), meeting.clone());
    let options = r#"{"builtins": true, "handlerTimeoutsMs": {"host": 1}}"#;
    let catalog = build(&builder(options, move |call, _| {
        entered.wait();
        held.wait();
        let inputs = json!({"op": "not", "a": "TRUE"});
        let nested = execute(kumiki_call_catalog(Some(call)).unwrap(), "d8-apply", inputs);
        seen.send((kumiki_call_is_cancelled(Some(call)), nested.is_ok())).unwrap();
    }))
    .unwrap();

    assert_fails(execute(&catalog, "work", json!({})), Timeout, "did not finish");
    meeting.wait();
    kumiki_catalog_free(Some(catalog));
    assert_eq!(sights.try_recv(), Err(TryRecvError::Empty), "the user data was freed early");
    assert_fails(answer(kumiki_wait_for_callbacks(0)), Timeout, "still running");
    meeting.wait();
    answer(kumiki_wait_for_callbacks(KUMIKI_FOREVER)).unwrap();
    // The sender is the user data, so the channel is closed only once that is freed.
    assert_eq!(sights.try_recv(), Result::Ok((true, true)));
    assert_eq!(sights.try_recv(), Err(TryRecvError::Disconnected));
}

#[test]
fn a_handler_cannot_wait_for_itself() {
    let catalog = build(&builder("", |call, _| {
        reply(call, json!(kumiki_wait_for_callbacks(KUMIKI_FOREVER) as u32));
    }));
    assert_eq!(execute(&catalog.unwrap(), "work", json!({})).unwrap(), Refused as u32);
}

#[test]
fn user_data_is_freed_by_the_time_its_last_owner_is() {
    let data = Arc::new(());
    let body = || -> Body {
        let data = data.clone();
        Box::new(move |call, _| reply(call, json!(*data)))
    };
    assert_fails(register(None, body()), NullArgument, "`builder`");
    kumiki_catalog_builder_free(Some(builder("", body())));
    let repeated = builder("", body());
    register(Some(&repeated), body()).unwrap();
    assert_fails(build(&repeated), InvalidInput, "duplicate key");
    assert_fails(build(&repeated), AlreadyUsed, "built");
    assert_fails(register(Some(&repeated), body()), AlreadyUsed, "built");
    assert_eq!(Arc::strong_count(&data), 1);

    let catalog = build(&builder("", body())).unwrap();
    execute(&catalog, "work", json!({})).unwrap();
    assert_eq!(Arc::strong_count(&data), 2);
    kumiki_catalog_free(Some(catalog));
    assert_eq!(Arc::strong_count(&data), 1);
}

#[test]
fn directories_are_listed_reloaded_and_reported() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("broken.json"), "{").unwrap();
    let builder = builder("", reply);
    answer(kumiki_catalog_builder_directory(Some(&builder), path(dir.path()))).unwrap();
    let catalog = build(&builder).unwrap();
    let report = json(|out| kumiki_catalog_report(Some(&catalog), out)).unwrap();
    assert_eq!(report["problems"].as_array().unwrap().len(), 1);

    fs::write(dir.path().join("a.json"), r#"{"name": "a", "description": "Brews tea."}"#).unwrap();
    assert_eq!(json(|out| kumiki_catalog_reload(Some(&catalog), out)).unwrap()["added"], 1);
    let list = |request| json(|out| kumiki_catalog_list(Some(&catalog), request, out)).unwrap();
    assert_eq!(list(none())["total"], 2);
    assert_eq!(list(r#"{"query": "tea"}"#.into())["entries"][0]["name"], "a");
    assert_fails(execute(&catalog, "a", json!({})), HandlerNotRegistered, "");
}

#[test]
fn calls_and_refusals_are_audited() {
    let dir = tempfile::tempdir().unwrap();
    let builder = builder(r#"{"builtins": true, "allow": ["w*"]}"#, reply);
    answer(kumiki_catalog_builder_audit(Some(&builder), Some(&open_log(dir.path())), none()))
        .unwrap();
    let catalog = build(&builder).unwrap();
    execute(&catalog, "work", json!({})).unwrap();
    assert_fails(execute(&catalog, "d8-completeness", json!({})), Refused, "allow-list");
    assert_eq!(logged_results(dir.path()), ["started", "success", "aborted"]);
}

#[test]
fn a_server_outlives_its_catalog_s_handle_and_stops_from_another_thread() {
    let catalog = build(&builder("", reply)).unwrap();
    let server = handle(|out| kumiki_server_http(Some(&catalog), none(), out)).unwrap();
    let url = string(|out| kumiki_server_url(Some(&server), out)).unwrap();
    let address = url.trim_start_matches("http://").trim_end_matches("/mcp");
    let taken = json!({"address": address}).to_string();
    let second = handle(|out| kumiki_server_http(Some(&catalog), (&taken).into(), out));
    assert_fails(second, Failed, "cannot listen");
    kumiki_catalog_free(Some(catalog));

    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
        "protocolVersion": "2025-06-18", "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }})
    .to_string();
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    write!(
        stream,
        "POST /mcp HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\
         Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n\
         Content-Length: {}\r\n\r\n{hello}",
        hello.len()
    )
    .unwrap();
    stream.read_to_string(&mut response).unwrap();
    assert!(response.contains("catalog_execute"), "{response}");

    assert_fails(answer(kumiki_server_wait(Some(&server), 0)), Timeout, "still running");
    thread::scope(|scope| {
        scope.spawn(|| answer(kumiki_server_wait(Some(&server), KUMIKI_FOREVER)).unwrap());
        answer(kumiki_server_stop(Some(&server))).unwrap();
    });
    answer(kumiki_server_stop(Some(&server))).unwrap();
}
