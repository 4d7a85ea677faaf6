//! Journalling direct invocations.

use kumiki_agent_connector::testing::MemoryJournal;
use kumiki_agent_connector::{KillSwitch, Mode, RecordResult};

use crate::support::{HANG, eventually, run, shell};

pub(crate) fn results(journal: &MemoryJournal) -> Vec<RecordResult> {
    journal.records().iter().map(|record| record.result).collect()
}

#[cfg(unix)]
#[tokio::test]
async fn the_journal_gets_a_hash_and_no_secrets() {
    use kumiki_agent_connector::PromptVia;

    for via in [PromptVia::Stdin, PromptVia::Argument] {
        let journal = MemoryJournal::new();
        let invocation = shell("cat >&2; echo $0 $KEY >&2; exit 1").env("KEY", "hunter2");
        let turn = run(invocation.prompt("abc").prompt_via(via).journal(journal.clone())).await;
        assert!(turn.error.is_some_and(|it| it.contains("abc") && it.contains("hunter2")));

        assert_eq!(results(&journal), [RecordResult::Started, RecordResult::Error]);
        let stored = serde_json::to_string(&journal.records()).unwrap();
        assert!(!stored.contains("abc") && !stored.contains("hunter2"), "{stored}");
        let detail = &journal.records()[1].detail;
        let hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!((&detail["promptSha256"], &detail["promptBytes"]), (&hash.into(), &3.into()));
        assert_eq!((&detail["status"], &detail["exitCode"]), (&"failed".into(), &1.into()));
    }
}

#[tokio::test]
async fn the_prompt_is_recorded_on_request() {
    let journal = MemoryJournal::new();
    let _ = run(shell("exit 0").prompt("abc").journal(journal.clone()).journal_prompt(true)).await;
    assert_eq!(results(&journal), [RecordResult::Started, RecordResult::Success]);
    assert_eq!(journal.records()[0].detail["prompt"], "abc");
}

#[tokio::test]
async fn turns_that_never_start_leave_one_record() {
    let (journal, switch) = (MemoryJournal::new(), KillSwitch::new());
    let invocation = shell("exit 0").journal(journal.clone()).kill_switch(switch.clone());
    let _ = invocation.invoke(Mode::DryRun).await.unwrap();
    switch.abort("no");
    let _ = run(invocation).await;
    assert_eq!(results(&journal), [RecordResult::DryRun, RecordResult::Aborted]);
    assert_eq!(journal.records()[1].detail["reason"], "no");
}

#[tokio::test]
async fn nothing_runs_if_the_journal_cannot_record() {
    let dir = tempfile::tempdir().unwrap();
    let invocation = shell("echo x> ran").dir(dir.path()).journal(MemoryJournal::failing_after(0));
    assert!(invocation.invoke(Mode::Execute).await.unwrap_err().is_journal());
    assert!(!dir.path().join("ran").exists());
}

#[tokio::test]
async fn a_dropped_turn_is_recorded_as_aborted() {
    let (dir, journal) = (tempfile::tempdir().unwrap(), MemoryJournal::new());
    tokio::select! {
        turn = run(shell(&format!("echo x> ran && {HANG}")).dir(dir.path()).journal(journal.clone())) => {
            panic!("{turn:?}")
        }
        () = eventually(|| dir.path().join("ran").exists()) => {}
    }
    assert_eq!(results(&journal), [RecordResult::Started, RecordResult::Aborted]);
}
