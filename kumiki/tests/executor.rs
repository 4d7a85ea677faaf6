//! The executor wired to the audit log. This binary holds a single test, because it changes the
//! current directory.

#![cfg(all(unix, feature = "agent-connector", feature = "audit"))]

use std::{env, fs};

use kumiki::AuditedExecutor;
use kumiki::agent_connector::{ActionExecutor, ExecutionStatus};
use kumiki::audit::Outcome;

#[tokio::test]
async fn commands_are_recorded_in_the_default_directory_unless_opted_out() {
    let dir = tempfile::tempdir().unwrap();
    env::set_current_dir(&dir).unwrap();

    let unaudited = AuditedExecutor::open_in("", ActionExecutor::builder()).unwrap();
    let execution = unaudited.execute("true").await.unwrap();
    assert_eq!(execution.status, ExecutionStatus::Succeeded);
    assert!(execution.warnings[0].starts_with("commands are not audited"));
    assert!(unaudited.entries().unwrap().is_empty() && unaudited.verify().unwrap().is_none());
    assert!(unaudited.log().is_none());
    assert_eq!(fs::read_dir(".").unwrap().count(), 0);

    // Reopening continues the chain.
    for line in ["echo one", " ", "false", "echo 'open"] {
        let _ = AuditedExecutor::open().unwrap().execute(line).await.unwrap();
    }
    let executor = AuditedExecutor::open().unwrap();
    let entries = executor.entries().unwrap();
    let summary: Vec<_> = entries.iter().map(|entry| (entry.actor(), entry.result())).collect();
    let expected = [Outcome::Success, Outcome::Error, Outcome::Error];
    assert_eq!(summary, expected.map(|result| ("ActionExecutor", result)));
    assert!(executor.verify().unwrap().unwrap().is_valid());

    let segment = "data/actionexecutor-audit/00000000000000000000.jsonl";
    fs::write(segment, fs::read_to_string(segment).unwrap().replace("false", "true ")).unwrap();
    assert_eq!(executor.verify().unwrap().unwrap().broken_at(), Some(1));
    assert!(executor.entries().is_err());
}
