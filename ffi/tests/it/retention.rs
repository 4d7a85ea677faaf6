use kumiki_ffi::kumiki_result::Unverified;
use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::audit::{append, signer};
use crate::support::*;

pub(crate) fn reader_of(log: &kumiki_log) -> Box<kumiki_reader> {
    handle(|out| kumiki_log_reader(Some(log), out)).unwrap()
}

pub(crate) fn verify(reader: &kumiki_reader, key: kumiki_text<'_>) -> (bool, Value) {
    judged(|valid, out| kumiki_reader_verify(Some(reader), none(), key, None, valid, out)).unwrap()
}

pub(crate) fn entries(reader: &kumiki_reader) -> Value {
    json(|out| kumiki_reader_read(Some(reader), none(), usize::MAX, out)).unwrap()
}

#[test]
fn a_pruned_log_verifies_with_its_key_or_its_archive() {
    let temp = tempfile::tempdir().unwrap();
    let at = |name| temp.path().join(name);
    let ((first, key), (second, new_key)) = (signer(&at("first.key")), signer(&at("second.key")));
    let options = r#"{"segmentBytes": 1}"#.into();
    let log = handle(|out| kumiki_log_open(path(&at("log")), options, out)).unwrap();
    let archive = open_log(&at("archive"));
    for _ in 0..4 {
        append(&log);
    }
    let prune = |signer, before, previous_key| {
        json(|out| {
            kumiki_log_prune(Some(&log), Some(signer), before, Some(&archive), previous_key, out)
        })
    };
    assert_eq!(prune(&first, 2, none()).unwrap(), json!({"start": 2, "dropped": 2}));

    let reader = handle(|out| kumiki_reader_open(path(&at("log")), out)).unwrap();
    assert_eq!(entries(&reader)[0]["seq"], 2);
    let (valid, report) = verify(&reader, none());
    assert_eq!((valid, &report["reason"]), (false, &json!("untrusted-start")));
    let (valid, report) = verify(&reader, (&key).into());
    assert_eq!((valid, &report["start"]), (true, &json!(2)));
    let whole =
        handle(|out| kumiki_reader_with_archive(Some(&reader), Some(&reader_of(&archive)), out));
    let whole = whole.unwrap();
    assert!(verify(&whole, none()).0 && entries(&whole)[0]["seq"] == 0);

    assert_fails(prune(&second, 3, none()), Unverified, "");
    assert_eq!(prune(&second, 3, (&key).into()).unwrap()["start"], 3);
    assert!(verify(&reader, (&new_key).into()).0);
}

#[test]
fn a_copy_takes_only_what_it_lacks() {
    let temp = tempfile::tempdir().unwrap();
    let [source, copy] = ["source", "copy"].map(|name| open_log(&temp.path().join(name)));
    let reader = reader_of(&source);
    for _ in 0..2 {
        append(&source);
        assert_eq!(value(|it| kumiki_log_copy_from(Some(&copy), Some(&reader), it)), Ok(1));
    }
    assert_eq!(entries(&reader_of(&copy)), entries(&reader));
}
