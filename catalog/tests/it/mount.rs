use std::fs;
use std::path::Path;
use std::time::Duration;

use kumiki_catalog::mcp::{Mounts, MountsBuilder};
use kumiki_catalog::{AllowList, CancellationToken, Catalog, Code, ListRequest};
use serde_json::{Map, Value, json};
use tempfile::tempdir;

use crate::support::{assert_fails, eventually, names};

pub(crate) const MOCK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mock_server.sh");

/// A mock server for each behaviour, named after it, and logging to a file of that name.
fn mocks(dir: &Path, behaviours: &[&str]) -> MountsBuilder {
    let mock = |name: &&str| {
        let env = json!({"LOG": name, "GIVEN": "${CARGO_PKG_NAME}+${NOT_SET_ANYWHERE:-default}"});
        (name.to_string(), json!({"command": "sh", "args": [MOCK, name], "env": env, "cwd": dir}))
    };
    let servers: Map<_, _> = behaviours.iter().map(mock).collect();
    Mounts::builder()
        .json(json!({"mcpServers": servers}).to_string())
        .wait(Duration::from_secs(120))
}

async fn mount(builder: MountsBuilder) -> (Catalog, Mounts) {
    let mounts = builder.start().await.unwrap();
    (Catalog::builder().mounts(&mounts).build().unwrap(), mounts)
}

pub(crate) fn problems(catalog: &Catalog) -> Vec<String> {
    catalog.report().problems.iter().map(ToString::to_string).collect()
}

pub(crate) fn is_running(dir: &Path, name: &str) -> bool {
    let pids = fs::read_to_string(dir.join(format!("{name}.pid"))).unwrap();
    pids.lines().any(|pid| Path::new("/proc").join(pid).exists())
}

#[tokio::test]
async fn tools_on_every_page_become_entries() {
    let dir = tempdir().unwrap();
    let (catalog, mounts) = mount(mocks(dir.path(), &["m"])).await;
    assert_eq!(problems(&catalog), [""; 0]);
    let listed = names(&catalog, ListRequest::new().domain("m").only_registered(true));
    assert_eq!(
        listed,
        ["m.die", "m.env", "m.fail", "m.flood", "m.given", "m.grow", "m.hang", "m.odd", "m.wedge"]
    );

    let reply = catalog.execute("m.env", json!({})).await.unwrap();
    assert_eq!(
        reply.result(),
        &json!({"content": [{"type": "text", "text": "kumiki-catalog+default/withheld"}]})
    );
    let failure = catalog.execute("m.fail", json!({})).await.unwrap_err();
    assert!(failure.payload_json().unwrap().ends_with(r#""isError":true}"#));
    assert_fails(Err::<(), _>(failure), Code::HandlerFailed, "no such file");
    assert_fails(catalog.execute("m.fail", json!([])).await, Code::InvalidInputs, "object");

    catalog.execute("m.grow", json!({})).await.unwrap();
    assert_eq!(catalog.execute("m.new", json!({})).await.unwrap().spec().name(), "m.new");
    assert_eq!(catalog.reload().unwrap().added, 1);

    mounts.close().await;
    assert!(!is_running(dir.path(), "m"));
    assert_fails(catalog.execute("m.env", json!({})).await, Code::HandlerFailed, "closed");
}

#[tokio::test]
async fn a_flood_or_a_death_fails_one_call() {
    let dir = tempdir().unwrap();
    let (catalog, mounts) = mount(mocks(dir.path(), &["m"])).await;
    for (name, cause) in [("m.flood", "longer than 67108864 bytes"), ("m.die", "out of memory")] {
        assert_fails(catalog.execute(name, json!({})).await, Code::HandlerFailed, cause);
        catalog.execute("m.env", json!({})).await.unwrap();
    }
    assert_eq!(fs::read_to_string(dir.path().join("m")).unwrap().matches("\"die\"").count(), 1);
    drop((catalog, mounts));
    assert!(!is_running(dir.path(), "m"));
}

#[tokio::test]
async fn cancellation_is_forwarded() {
    let dir = tempdir().unwrap();
    let (catalog, _mounts) = mount(mocks(dir.path(), &["m"])).await;
    let received = |part: &str| {
        let log = fs::read_to_string(dir.path().join("m")).unwrap();
        serde_json::from_str::<Value>(log.lines().find(|line| line.contains(part))?).ok()
    };
    let cancel = CancellationToken::new();
    let give_up = async {
        eventually(|| received("hang").is_some()).await;
        cancel.cancel();
    };
    let (outcome, ()) = tokio::join!(catalog.execute_until("m.hang", json!({}), &cancel), give_up);
    assert_fails(outcome, Code::Cancelled, "");
    eventually(|| received("notifications/cancelled").is_some()).await;
    assert_eq!(
        received("notifications/cancelled").unwrap()["params"]["requestId"],
        received("hang").unwrap()["id"]
    );
}

#[tokio::test]
async fn each_faulty_server_is_one_problem() {
    let dir = tempdir().unwrap();
    let miswritten = json!({"servers": {
        "absent": {"command": dir.path().join("absent")},
        "off": {"command": "sh", "disabled": true},
        "secret": {"command": "sh", "env": {"KEY": "${NOT_SET_ANYWHERE}"}},
        "typo": {"command": "sh", "args": "-c"},
        "web": {"type": "http", "url": "ftp://localhost/mcp"},
    }});
    let builder = mocks(dir.path(), &["crashes", "endless", "loops", "m"])
        .json(format!("\u{FEFF}{miswritten}"));
    let (catalog, _mounts) = mount(builder).await;
    let expected = [
        ("crashes", "no API key"),
        ("endless", "runs past 2000 pages"),
        ("loops", "a tool has no name"),
        ("loops", "go round in a loop"),
        ("absent", "No such file"),
        ("secret", "${NOT_SET_ANYWHERE}, which is not set"),
        ("typo", "args: invalid type"),
        ("web", "must start with http"),
    ];
    let problems = problems(&catalog);
    assert_eq!(problems.len(), expected.len(), "{problems:#?}");
    for (problem, (server, cause)) in problems.iter().zip(expected) {
        assert!(
            problem.starts_with(&format!("mcp:{server}: ")) && problem.contains(cause),
            "{problem}"
        );
    }
    assert_eq!(names(&catalog, ListRequest::new().domain("loops")), ["loops.again"]);
    catalog.execute("m.env", json!({})).await.unwrap();
}

#[tokio::test]
async fn a_slow_server_joins_later_and_a_silent_one_is_killed() {
    let dir = tempdir().unwrap();
    let (catalog, _) = mount(mocks(dir.path(), &["slow"]).wait(Duration::ZERO)).await;
    assert_eq!(problems(&catalog), ["mcp:slow: the server is still starting"]);
    let page = catalog.list(&ListRequest::new()).unwrap();
    assert!(page.servers[0].unavailable.as_ref().unwrap().contains("still starting"));
    fs::write(dir.path().join("slow.go"), "").unwrap();
    eventually(|| catalog.reload().unwrap().entries == 9).await;
    assert_eq!(problems(&catalog), [""; 0]);

    let (catalog, _mounts) =
        mount(mocks(dir.path(), &["silent"]).start_timeout(Duration::from_secs(2))).await;
    assert_eq!(
        problems(&catalog),
        ["mcp:silent: cannot start the server: it was not ready within 2s"]
    );
    let pids = fs::read_to_string(dir.path().join("silent.pid")).unwrap();
    assert!(!Path::new("/proc").join(pids.lines().next().unwrap()).exists());
    assert_fails(
        catalog.execute("silent.any", json!({})).await,
        Code::HandlerFailed,
        "tried again",
    );
    let starts = || fs::read_to_string(dir.path().join("silent.pid")).unwrap().lines().count();
    eventually(|| starts() > 1).await;
}

#[tokio::test]
async fn text_passes_through_as_it_was_written() {
    let dir = tempdir().unwrap();
    let (catalog, _mounts) = mount(mocks(dir.path(), &["m"])).await;
    let inputs = r#"{"year":100000000000000000001,"name":1.10}"#;
    let reply = catalog.execute_json("m.odd", inputs).await.unwrap();
    assert!(fs::read_to_string(dir.path().join("m")).unwrap().contains(inputs));
    assert!(reply.result_json().contains(r#"{"z":100000000000000000001,"a":"\ud83d"}"#));
    assert_eq!(reply.result()["structuredContent"]["a"], "\u{FFFD}");
    assert_fails(catalog.execute("m.odd", json!({"nan": 1})).await, Code::HandlerFailed, "NaN");
}

#[tokio::test]
async fn an_interceptor_sees_what_the_server_would_get() {
    let dir = tempdir().unwrap();
    let mounts = mocks(dir.path(), &["m"]).start().await.unwrap();
    let builder = Catalog::builder().mounts(&mounts).interceptor(AllowList::new(["m.env"]));
    let catalog = builder.build().unwrap();
    let outcome = catalog.execute_json("m.env", r#"{"path": "a", "path": "b"}"#).await;
    assert_fails(outcome, Code::InvalidInputs, "same key twice");
}

#[tokio::test]
async fn a_schema_that_does_not_compile_is_reported_and_left_to_its_server() {
    let dir = tempdir().unwrap();
    let (catalog, _mounts) = mount(mocks(dir.path(), &["sloppy"])).await;
    assert!(problems(&catalog)[0].contains("only the server checks its inputs"));
    catalog.execute("sloppy.env", json!({"a": 1})).await.unwrap();
}

#[tokio::test]
async fn a_wedged_server_is_restarted_and_holds_up_no_other() {
    let dir = tempdir().unwrap();
    let mounts = mocks(dir.path(), &["stuck", "well"]).start().await.unwrap();
    let builder = Catalog::builder().mounts(&mounts).max_in_flight(1);
    let catalog = builder.handler_timeout("mcp:stuck", Duration::from_millis(300)).build().unwrap();
    let unanswered = catalog.execute("well.hang", json!({}));
    let meanwhile = async {
        assert_fails(catalog.execute("stuck.wedge", json!({})).await, Code::Timeout, "no answer");
        assert_fails(catalog.execute("stuck.env", json!({})).await, Code::Timeout, "restarted");
        while catalog.execute("stuck.env", json!({})).await.is_err() {}
    };
    tokio::select! {
        biased;
        outcome = unanswered => panic!("{outcome:?}"),
        () = meanwhile => {}
    }
}

#[tokio::test]
async fn an_unusable_configuration_is_an_error() {
    let one = r#"{"mcpServers": {"a": {}}}"#;
    let cases = [
        (Mounts::builder().json("{\n,}"), "line 2"),
        (Mounts::builder().json("{}"), "no `mcpServers`"),
        (Mounts::builder().file("absent.json"), "absent.json"),
        (Mounts::builder().json(one).json(one), "duplicate name"),
    ];
    for (builder, part) in cases {
        let message = builder.start().await.unwrap_err().to_string();
        assert!(message.contains(part), "{message}");
    }
}
