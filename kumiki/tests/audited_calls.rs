//! Catalog calls in the audit log.
#![cfg(all(feature = "audit", feature = "catalog"))]

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use kumiki::AuditedCalls;
use kumiki::audit::{Log, Query};
use kumiki::catalog::{AllowList, Catalog, CatalogBuilder, Code};
use serde_json::{Value, json};
use tempfile::tempdir;

/// `printf '{"a":1,"secret":"hunter2"}' | sha256sum`
const DIGEST: &str = "73e1dc23d857ea1f9e7d1404a7beaaaa3cf489c8ce7783fb078c74d5f5481a9d";

fn builder() -> CatalogBuilder {
    let spec = json!({"name": "it", "description": "", "handler": "it_v1", "step": 3,
                      "inputSchema": {"properties": {"a": {"type": "integer"}}}});
    Catalog::builder().spec("it.json", spec.to_string())
}

fn echoing() -> CatalogBuilder {
    builder().handler_fn("it_v1", |inputs, _| async { Ok(inputs) })
}

/// Each entry's result and detail, without the time taken.
fn entries(log: &Log) -> Vec<(&'static str, Value)> {
    assert!(log.reader().verify().unwrap().is_valid());
    let entries = log.reader().entries(Query::new()).map(Result::unwrap);
    entries
        .map(|entry| {
            let mut detail: Value = entry.detail().unwrap();
            detail.as_object_mut().unwrap().remove("elapsedMs");
            (entry.result().as_str(), detail)
        })
        .collect()
}

#[tokio::test]
async fn calls_and_refusals_are_recorded_without_their_inputs() {
    let dir = tempdir().unwrap();
    let log = Log::open(dir.path()).unwrap();
    let audited = AuditedCalls::new(log.clone());
    let catalog =
        echoing().interceptor(AllowList::new(["it"])).interceptor(audited).build().unwrap();
    let inputs = json!(r#"{ "secret": "hunter2", "a": 1 }"#);
    catalog.execute("it", inputs.clone()).await.unwrap();
    catalog.execute("other", inputs).await.unwrap_err();
    catalog.execute("it", json!({"a": "hunter2"})).await.unwrap_err();

    let entries = entries(&log);
    let expected = [
        ("started", json!({"name": "it", "handler": "it_v1", "step": 3, "inputsSha256": DIGEST})),
        (
            "success",
            json!({"name": "it", "handler": "it_v1", "step": 3, "startedSeq": 0, "ran": true}),
        ),
        (
            "aborted",
            json!({"name": "other", "handler": null, "step": null, "inputsSha256": DIGEST,
                           "code": "denied", "ran": false}),
        ),
    ];
    assert_eq!(entries[..3], expected);
    assert_eq!((entries[4].0, &entries[4].1["code"]), ("error", &json!("invalid-inputs")));
    assert!(!format!("{entries:?}").contains("hunter2"));
}

#[tokio::test]
async fn inputs_are_recorded_if_asked_and_if_they_fit() {
    let dir = tempdir().unwrap();
    let log = Log::open(dir.path()).unwrap();
    let audited = AuditedCalls::new(log.clone()).actor("tools").record_inputs(true);
    let catalog = echoing().interceptor(audited).build().unwrap();
    catalog.execute("it", json!({"a": "x"})).await.unwrap_err();
    catalog.execute("it", (0..100).fold(json!(0), |inner, _| json!([inner]))).await.unwrap();

    let entries = entries(&log);
    assert_eq!(entries[0].1["inputs"], json!({"a": "x"}));
    assert!(entries[1].1["message"].as_str().unwrap().contains("inputs/a"));
    assert!(entries[2].1["inputsOmitted"].is_string() && entries[2].1["inputsSha256"].is_string());
    assert_eq!(log.reader().entries(Query::new().actor("tools")).count(), 4);
}

#[tokio::test]
#[cfg_attr(windows, ignore = "Wine keeps the name of a deleted file for as long as it is open")]
async fn a_log_that_breaks_admits_the_call_that_ran_and_stops_the_next() {
    fn spoil(dir: &Path) {
        fs::remove_dir_all(dir).unwrap();
        fs::write(dir, "").unwrap();
    }

    let dir = tempdir().unwrap();
    let path = dir.path().join("log");
    let audited = AuditedCalls::new(Log::open(&path).unwrap());
    let runs = Arc::new(AtomicUsize::new(0));
    let counter = runs.clone();
    let spoiler = move |inputs, _| {
        counter.fetch_add(1, SeqCst);
        spoil(&path);
        Ok(inputs)
    };
    let catalog = builder().blocking_fn("it_v1", spoiler).interceptor(audited).build().unwrap();

    let first = catalog.execute("it", json!({})).await.unwrap_err();
    assert!(
        first.message().starts_with("the call ran and succeeded, but it could not be recorded"),
        "{first}"
    );
    let second = catalog.execute("it", json!({})).await.unwrap_err();
    assert!(second.code() == Code::Denied && second.message().contains("did not run"), "{second}");
    assert_eq!(runs.load(SeqCst), 1);
}
