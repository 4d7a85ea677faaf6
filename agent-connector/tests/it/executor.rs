use std::sync::{Arc, Mutex};
use std::time::Duration;

use kumiki_agent_connector::ExecutionStatus::*;
use kumiki_agent_connector::testing::MemoryJournal;
use kumiki_agent_connector::{
    ActionExecutor, ActionExecutorBuilder, CommandOutput, KillSwitch, RecordResult,
};

use crate::journal::results;
use crate::support::eventually;

/// An executor whose back end notes each command, and acts as its program's name says.
fn pretending(journal: &MemoryJournal) -> (ActionExecutorBuilder, Arc<Mutex<Vec<String>>>) {
    let ran = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&ran);
    let backend = move |words: Vec<String>| {
        log.lock().unwrap().push(words.join("|"));
        async move {
            match &*words[0] {
                "hang" => std::future::pending().await,
                "unreachable" => Err("no route".into()),
                "fail" => Ok(CommandOutput::new(Some(3), "", "secret")),
                _ => Ok(CommandOutput::new(Some(0), "secret", "")),
            }
        }
    };
    (ActionExecutor::builder().backend(backend).journal(journal.clone()), ran)
}

#[tokio::test]
async fn each_action_leaves_exactly_one_record() {
    use RecordResult::{Error, Success};
    let cases = [
        ("pass 'a b'", Succeeded, Success, "command elapsedMs"),
        ("fail", Failed, Error, "command elapsedMs error exitCode"),
        ("unreachable", Failed, Error, "command elapsedMs error exitCode"),
        ("hang", TimedOut, Error, "command elapsedMs error exitCode"),
        ("mkfs /dev/sda", Blocked, Error, "command rejectionReason"),
        ("pass 'a", Unparsable, Error, "command rejectionReason"),
        ("sudo pass", Succeeded, Success, "command elapsedMs warnings"),
    ];
    let journal = MemoryJournal::new();
    let (builder, ran) = pretending(&journal);
    let executor = builder.timeout(Duration::from_millis(20)).build();
    for (index, (line, status, result, members)) in cases.into_iter().enumerate() {
        assert_eq!(executor.execute(line).await.unwrap().status, status, "{line}");
        let records = journal.records();
        let [record] = &records[index..] else { panic!("{records:?}") };
        assert_eq!((&*record.actor, &*record.action), ("ActionExecutor", "execute"));
        let mut keys: Vec<_> = record.detail.as_object().unwrap().keys().cloned().collect();
        keys.sort();
        assert_eq!((record.result, &*keys.join(" ")), (result, members), "{line}");
        assert!(record.detail["command"] == line && !record.detail.to_string().contains("secret"));
    }
    assert_eq!(*ran.lock().unwrap(), ["pass|a b", "fail", "unreachable", "hang", "sudo|pass"]);
}

#[tokio::test]
async fn a_blank_command_leaves_no_record_and_a_dry_run_runs_nothing() {
    let journal = MemoryJournal::new();
    let (builder, ran) = pretending(&journal);
    let executor = builder.dry_run(true).journal_started(true).build();
    for blank in ["", " \t\r\n", "\u{a0}", "# a comment"] {
        assert_eq!(executor.execute(blank).await.unwrap().status, Blank);
    }
    assert_eq!(executor.execute("pass").await.unwrap().status, DryRun);
    assert_eq!(results(&journal), [RecordResult::DryRun]);
    assert!(ran.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_started_record_must_be_stored_before_the_command_runs() {
    let journal = MemoryJournal::failing_after(2);
    let (builder, ran) = pretending(&journal);
    let executor = builder.journal_started(true).build();
    assert_eq!(executor.execute("first").await.unwrap().status, Succeeded);
    assert!(executor.execute("second").await.unwrap_err().is_journal());
    assert_eq!(results(&journal), [RecordResult::Started, RecordResult::Success]);
    assert_eq!(*ran.lock().unwrap(), ["first"]);
}

#[tokio::test]
async fn the_kill_switch_is_obeyed_at_every_level() {
    let (journal, switch) = (MemoryJournal::new(), KillSwitch::new());
    let (builder, ran) = pretending(&journal);
    let executor = builder.kill_switch(switch.clone()).build();
    let start = |line| {
        let executor = executor.clone();
        tokio::spawn(async move { executor.execute(line).await.unwrap().status })
    };
    switch.pause();
    let held = start("hang");
    tokio::task::yield_now().await;
    assert!(ran.lock().unwrap().is_empty());
    switch.resume();
    eventually(|| !ran.lock().unwrap().is_empty()).await;

    switch.abort("enough");
    assert_eq!([held.await.unwrap(), start("refused").await.unwrap()], [Aborted; 2]);
    assert_eq!(results(&journal), [RecordResult::Aborted; 2]);
    assert!(journal.records().iter().all(|record| record.detail["reason"] == "enough"));
    switch.reset();
    assert_eq!(start("pass").await.unwrap(), Succeeded);
    switch.halt("for good");
    switch.reset();
    assert_eq!(start("refused").await.unwrap(), Aborted);
    assert_eq!(*ran.lock().unwrap(), ["hang", "pass"]);
}

#[tokio::test]
async fn a_dropped_action_still_leaves_its_record() {
    let journal = MemoryJournal::new();
    let executor = pretending(&journal).0.build();
    assert!(tokio::time::timeout(Duration::ZERO, executor.execute("hang")).await.is_err());
    assert_eq!(results(&journal), [RecordResult::Aborted]);
}

#[cfg(unix)]
#[tokio::test]
async fn the_default_back_end_runs_a_local_process_without_a_shell() {
    let builder = ActionExecutor::builder().dir("/").env_allow(["PATH"]).env("A", "b");
    let executor = builder.clone().build();
    let stdout = async |line| executor.execute(line).await.unwrap().stdout.text;
    assert_eq!(stdout("echo $A * `id` 'x; y'").await, "$A * `id` x; y\n");
    assert_eq!(stdout("sh -c 'cat; echo $A$HOME; pwd'").await, "b\n/\n");

    let failed = executor.execute("sh -c 'echo no >&2; exit 4'").await.unwrap();
    assert_eq!((failed.status, failed.exit_code, &*failed.stderr.text), (Failed, Some(4), "no\n"));
    let missing = executor.execute("no-such-program").await.unwrap();
    assert_eq!(missing.error.unwrap(), "cannot run no-such-program: not found on PATH");
    let hasty = builder.timeout(Duration::from_millis(50)).build();
    assert_eq!(hasty.execute("sleep 300").await.unwrap().status, TimedOut);
}
