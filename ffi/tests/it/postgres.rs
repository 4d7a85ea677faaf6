use kumiki_ffi::kumiki_result::InvalidInput;
use kumiki_ffi::*;
use serde_json::json;

use crate::audit::{append, signer};
use crate::retention::{entries, reader_of, verify};
use crate::support::*;

#[test]
fn a_url_or_an_option_that_cannot_be_read_is_named() {
    let open = |url: &str, options: &str| {
        handle(|out| kumiki_log_open_postgres(url.into(), options.into(), out))
    };
    assert_fails(open("a directory", ""), InvalidInput, "URL");
    assert_fails(open("a directory", r#"{"name": "fleet"}"#), InvalidInput, "name");
}

#[test]
#[ignore = "needs PostgreSQL; run it with .ci/postgres"]
fn a_log_moves_to_postgres_and_is_proved_and_pruned_there() {
    let url = std::env::var("KUMIKI_TEST_POSTGRES").expect("KUMIKI_TEST_POSTGRES is not set");
    let temp = tempfile::tempdir().unwrap();
    let options = json!({"log": temp.path(), "ignoreEnvironment": true}).to_string();
    let (url, options) = ((&url).into(), (&options).into());
    let (files, (signer, key)) =
        (open_log(&temp.path().join("log")), signer(&temp.path().join("key")));
    append(&files);

    let log = handle(|out| kumiki_log_open_postgres(url, options, out)).unwrap();
    assert_eq!(value(|it| kumiki_log_copy_from(Some(&log), Some(&reader_of(&files)), it)), Ok(1));
    assert_eq!(append(&log)["seq"], 1);
    #[cfg(target_os = "linux")]
    assert_the_store_s_thread_blocks_sigpipe();
    let proof = string(|out| kumiki_log_prove(Some(&log), Some(&signer), 0, out)).unwrap();
    let proven = json(|out| kumiki_proof_verify((&proof).into(), (&key).into(), out)).unwrap();
    assert_eq!(proven["entry"], entries(&reader_of(&files))[0]);
    let pruned = json(|out| kumiki_log_prune(Some(&log), Some(&signer), 1, None, none(), out));
    assert_eq!(pruned.unwrap(), json!({"start": 1, "dropped": 1}));
    kumiki_log_free(Some(log));

    let reader = handle(|out| kumiki_reader_open_postgres(url, options, out)).unwrap();
    assert_eq!(entries(&reader)[0]["seq"], 1);
    assert!(verify(&reader, (&key).into()).0 && !verify(&reader, none()).0);
}

/// A Rust test ignores the signal that would kill a C host, so this reads the thread's mask.
#[cfg(target_os = "linux")]
fn assert_the_store_s_thread_blocks_sigpipe() {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    let mut statuses = tasks.flat_map(|task| std::fs::read_to_string(task.path().join("status")));
    let status = statuses.find(|status| status.contains("kumiki-audit-pg")).unwrap();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:")).unwrap();
    assert_ne!(u64::from_str_radix(mask.trim(), 16).unwrap() & 1 << (libc::SIGPIPE - 1), 0);
}
