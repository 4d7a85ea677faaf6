use std::fs;
use std::path::Path;

use kumiki_ffi::kumiki_result::{AlreadyUsed, NullArgument, Refused};
use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::catalog::{build, builder, execute, reply};
use crate::mounts::mount;
use crate::project::*;
use crate::support::*;

/// A scripted agent has no MCP client, so this agent writes its servers to `dir` and waits while
/// the test makes the calls.
fn waiting_agent(dir: &Path) -> Box<kumiki_agent> {
    let dir = dir.display();
    agent(&json!({"script": [[
        {"shell": format!(r#"printf %s "$MCP_SERVERS" > '{dir}/servers'"#)},
        {"say": "Calling."},
        {"shell": format!("until [ -e '{dir}/called' ]; do sleep 0.05; done")},
        writes("42"),
    ]]}))
}

fn call_for_the_agent(dir: &Path, event: &Value) {
    if event["type"] == "text" && event["text"] == "Calling." {
        let servers: Value =
            serde_json::from_slice(&fs::read(dir.join("servers")).unwrap()).unwrap();
        let client = mount(&json!({"config": {"mcpServers": servers}, "waitMs": 120_000})).unwrap();
        let call = json!({"name": "work", "inputs": {}});
        let result = execute(&client, "kumiki-catalog.catalog_execute", call);
        fs::write(dir.join("called"), format!("{result:?}")).unwrap();
    }
}

/// The catalog's only entry calls the catalog from inside, and answers with the result.
fn served() -> Box<kumiki_catalog_builder> {
    builder("", |call, _| {
        let nested = execute(kumiki_call_catalog(Some(call)).unwrap(), "work", json!({}));
        reply(call, json!(format!("the host says {nested:?}")));
    })
}

#[track_caller]
fn assert_called(dir: &Path) {
    let result = fs::read_to_string(dir.join("called")).unwrap();
    assert!(result.contains("the host says Err((Refused"), "{result}");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix utilities")]
fn a_catalog_is_served_for_one_turn_and_its_calls_are_recorded() {
    let temp = tempfile::tempdir().unwrap();
    let (dir, builder) = (temp.path(), served());
    let (agent, log) = (waiting_agent(dir), open_log(&dir.join("log")));
    let options = json!({"dir": dir}).to_string();
    let (status, _) = listening(
        |event| call_for_the_agent(dir, &event),
        |callback, data| {
            judged(|status, out| {
                kumiki_agent_invoke_with_catalog(
                    Some(&agent),
                    Some(&builder),
                    Some(&log),
                    "Go.".into(),
                    (&options).into(),
                    None,
                    callback,
                    data,
                    status,
                    out,
                )
            })
        },
    )
    .unwrap();
    assert_eq!(status, kumiki_status::Completed);
    assert_called(dir);
    assert_eq!(logged_results(&dir.join("log")), ["started", "success"]);
    assert_fails(build(&builder), AlreadyUsed, "built");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix utilities")]
fn a_gate_s_log_holds_the_calls_of_its_agent() {
    let project = Project::new();
    let (dir, builder) = (project.dir.path(), served());
    let contract = parse(&CONTRACT.replacen('{', r#"{"confinement": "off","#, 1));
    let agent = waiting_agent(dir);
    let (outcome, report) = listening(
        |step| call_for_the_agent(dir, &step["event"]),
        |callback, data| {
            judged(|outcome, out| {
                kumiki_gate_run_with_catalog(
                    Some(&project.gate),
                    Some(&contract),
                    Some(&agent),
                    Some(&builder),
                    callback,
                    data,
                    outcome,
                    out,
                )
            })
        },
    )
    .unwrap();
    assert_eq!(outcome, kumiki_outcome::Accepted);
    assert_called(dir);
    let query = r#"{"action": "execute", "result": "success"}"#.into();
    let calls = json(|out| kumiki_log_read(member(&report, "auditDir"), query, 9, out)).unwrap();
    assert_eq!(calls[0]["detail"]["name"], "work");
}

#[test]
fn the_agent_entries_make_only_dry_runs_unless_they_are_overseen() {
    let builder = builder("", reply);
    let add = |options: Value| {
        let options = options.to_string();
        answer(kumiki_catalog_builder_agents(Some(&builder), (&options).into(), None, None))
    };
    assert_fails(add(json!({"allowExecute": true})), NullArgument, "`log`");
    let options = json!({"claude": {"program": "stand-in"}});
    add(json!({"options": options, "allowArgs": {"claude": [["--verbose"]]}})).unwrap();
    let catalog = build(&builder).unwrap();
    let invoke = |mode: &str, arg: &str| {
        let inputs = json!({"agent": "claude", "prompt": "Go.", "mode": mode, "args": [arg]});
        execute(&catalog, "agent-invoke", inputs)
    };
    let turn = invoke("dry-run", "--verbose").unwrap().to_string();
    assert!(turn.contains("stand-in"), "{turn}");
    assert_fails(invoke("dry-run", "--other"), Refused, "--other");
    assert_fails(invoke("execute", "--verbose"), Refused, "only the mode dry-run");
}
