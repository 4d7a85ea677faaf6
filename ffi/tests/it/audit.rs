use std::fs;
use std::path::Path;

use kumiki_ffi::kumiki_result::{InvalidInput, NotFound, NullArgument, OutcomeUnknown, Unverified};
use kumiki_ffi::*;
use serde_json::Value;

use crate::support::*;

const EVENT: &str = r#"{"actor":"me","action":"pay","result":"success","detail":{"z":1,"a":12345678901234567890123}}"#;

pub(crate) fn signer(file: &Path) -> (Box<kumiki_signer>, String) {
    let signer = handle(|out| kumiki_signer_open(path(file), "test".into(), out)).unwrap();
    let key = string(|out| kumiki_signer_verifier_key(Some(&signer), out)).unwrap();
    (signer, key)
}

pub(crate) fn append(log: &kumiki_log) -> Value {
    json(|out| kumiki_log_append(Some(log), EVENT.into(), out)).unwrap()
}

#[test]
fn entries_come_back_as_written_page_by_page() {
    let dir = tempfile::tempdir().unwrap();
    let log = open_log(dir.path());
    let batch =
        |events: String| json(|out| kumiki_log_append_batch(Some(&log), (&events).into(), out));
    assert_fails(batch(format!(r#"[{EVENT}, {{"actor": "me"}}]"#)), InvalidInput, "[1]");
    assert_eq!(batch(format!("[{EVENT}, {EVENT}, {EVENT}]")).unwrap()[2]["seq"], 2);

    let page = |limit| {
        string(|out| kumiki_log_read(path(dir.path()), r#"{"start": 1}"#.into(), limit, out))
    };
    let one = page(1).unwrap();
    assert!(one.contains(r#""seq":1,"#) && !one.contains(r#""seq":2,"#));
    assert!(one.contains(r#""detail":{"z":1,"a":12345678901234567890123}"#), "{one}");
    assert_fails(page(0), InvalidInput, "`limit`");
}

#[test]
fn verifying_finds_edits_and_with_a_checkpoint_a_cut() {
    let dir = tempfile::tempdir().unwrap();
    let (log_dir, (signer, key)) = (dir.path().join("log"), signer(&dir.path().join("key")));
    let verify = |checkpoint: kumiki_text<'_>, key: kumiki_text<'_>| {
        judged(|valid, out| kumiki_log_verify(path(&log_dir), checkpoint, key, valid, out))
    };
    assert!(!verify(none(), none()).unwrap().0 && !log_dir.exists());

    let log = open_log(&log_dir);
    assert_eq!([&append(&log)["seq"], &append(&log)["seq"]], [0, 1]);
    let checkpoint = string(|out| kumiki_log_checkpoint(Some(&log), Some(&signer), out)).unwrap();
    let (checkpoint, key) = ((&checkpoint).into(), (&key).into());
    assert!(verify(checkpoint, key).unwrap().0);
    assert_fails(verify(none(), key), NullArgument, "`checkpoint`");
    assert_fails(verify("".into(), "".into()), InvalidInput, "checkpoint");

    let segment = log_dir.join("00000000000000000000.jsonl");
    let text = fs::read_to_string(&segment).unwrap();
    fs::write(&segment, text.split_inclusive('\n').next().unwrap()).unwrap();
    assert!(!verify(none(), none()).unwrap().0, "the directory's own checkpoint shows the cut");
    fs::remove_file(log_dir.join("latest.checkpoint")).unwrap();
    assert!(verify(none(), none()).unwrap().0 && !verify(checkpoint, key).unwrap().0);
    fs::write(&segment, text.replacen("pay", "rob", 1)).unwrap();
    let (valid, report) = verify(none(), none()).unwrap();
    assert!(!valid && report["brokenAt"] == 0);
}

#[test]
fn proofs_verify_only_under_their_key() {
    let dir = tempfile::tempdir().unwrap();
    let log = open_log(&dir.path().join("log"));
    let ((ours, key), (_, other)) = (signer(&dir.path().join("a")), signer(&dir.path().join("b")));
    let (log, ours) = (&*log, Some(&*ours));
    let first = append(log);
    let old = string(|out| kumiki_log_checkpoint(Some(log), ours, out)).unwrap();
    append(log);

    let proof = string(|out| kumiki_log_prove(Some(log), ours, 0, out)).unwrap();
    let verify = |key: &str| json(|out| kumiki_proof_verify((&proof).into(), key.into(), out));
    assert!(verify(&key).is_ok_and(|proven| proven["entry"]["hash"] == first["hash"]));
    assert_fails(verify(&other), Unverified, "");
    assert_fails(string(|out| kumiki_log_prove(Some(log), ours, 2, out)), NotFound, "no entry 2");

    let grown = string(|out| kumiki_log_prove_consistency(Some(log), ours, 1, out)).unwrap();
    let extends = |old: &str| {
        string(|out| {
            kumiki_proof_verify_consistency((&grown).into(), old.into(), (&key).into(), out)
        })
    };
    let new = extends(&old).unwrap();
    let claims = json(|out| kumiki_checkpoint_verify((&new).into(), (&key).into(), out)).unwrap();
    assert_eq!(claims["size"], 2);
    assert_fails(extends(&new), Unverified, "");
}

#[test]
fn a_key_is_made_only_when_named_and_can_be_read_from_text() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("key");
    assert!(handle(|out| kumiki_signer_open(path(&file), none(), out)).is_err() && !file.exists());
    let (_, key) = signer(&file);
    let secret = fs::read_to_string(&file).unwrap();
    let parsed = handle(|out| kumiki_signer_parse((&secret).into(), out)).unwrap();
    assert_eq!(string(|out| kumiki_signer_verifier_key(Some(&parsed), out)), Ok(key));
}

/// A log with one entry, in which each further entry needs a new segment file.
fn log_of_tiny_segments(dir: &Path) -> Box<kumiki_log> {
    let log = handle(|out| kumiki_log_open(path(dir), r#"{"segmentBytes": 1}"#.into(), out));
    let log = log.unwrap();
    append(&log);
    log
}

#[test]
fn a_batch_that_is_only_partly_written_has_an_unknown_outcome() {
    let dir = tempfile::tempdir().unwrap();
    let log = log_of_tiny_segments(dir.path());
    let obstacle = dir.path().join("00000000000000000002.jsonl");
    fs::create_dir(&obstacle).unwrap();
    let events = format!("[{EVENT}, {EVENT}]");
    let appended = json(|out| kumiki_log_append_batch(Some(&log), (&events).into(), out));
    assert_fails(appended, OutcomeUnknown, "may or may not be in the log");

    fs::remove_dir(obstacle).unwrap();
    assert_eq!(append(&log)["seq"], 2, "the first event of the failed batch is in the log");
}

#[test]
#[cfg(unix)]
fn a_record_in_doubt_has_an_unknown_outcome_through_the_connector_too() {
    let dir = tempfile::tempdir().unwrap();
    let log = log_of_tiny_segments(dir.path());
    let executor = handle(|out| kumiki_executor_new(none(), Some(&log), None, out)).unwrap();
    // The log finds no next segment here, and then fails to create it.
    let next = dir.path().join("00000000000000000001.jsonl");
    std::os::unix::fs::symlink("missing/file", next).unwrap();
    let executed = judged(|status, out| {
        let mode = kumiki_mode::DryRun as u32;
        kumiki_executor_execute(Some(&executor), mode, "true".into(), status, out)
    });
    assert_fails(executed, OutcomeUnknown, "may or may not be in the log");
}
