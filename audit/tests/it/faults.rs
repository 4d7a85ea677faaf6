//! What verification says about each kind of damage.

use std::fs;

use kumiki_audit::{FaultKind, Log, Query, Reader, Report};
use serde_json::json;

use crate::support::{BYTE_STEP, Files, all, event, key, overwrite, rehash};

fn found(report: &Report) -> (FaultKind, Option<u64>) {
    (report.fault().expect("a fault").kind(), report.broken_at())
}

#[track_caller]
fn check(change: impl FnOnce(&mut Vec<String>), kind: FaultKind, position: u64) {
    let files = Files::with_entries(5);
    files.edit(change);
    let report = files.verify();
    assert_eq!(found(&report), (kind, Some(position)), "{report}");
    assert_eq!((report.entries(), report.fault().unwrap().line()), (position, Some(position + 1)));
}

#[test]
fn edits_are_told_from_removals() {
    let edited = |line: &str| line.replace("success", "error");
    check(|l| l[2] = edited(&l[2]), FaultKind::Edited, 2);
    check(|l| l[2] = rehash(&edited(&l[2])), FaultKind::Edited, 3);
    check(|l| l[0] = rehash(&l[0].replace("GENESIS", &"0".repeat(64))), FaultKind::Edited, 0);
    check(|l| l[4] = edited(l[4].trim_end()), FaultKind::Edited, 4);
    check(|l| l[1] = l[1].replace(',', ", "), FaultKind::Edited, 1);
    check(|l| l.insert(3, "\n".into()), FaultKind::Edited, 3);
    check(|l| l.push("x".repeat(5 << 20) + "\n"), FaultKind::Edited, 5);
    check(|l| drop(l.remove(0)), FaultKind::RemovedOrReordered, 0);
    check(|l| drop(l.remove(2)), FaultKind::RemovedOrReordered, 2);
    check(|l| l.swap(1, 3), FaultKind::RemovedOrReordered, 1);
    check(|l| l.push(l[4].clone()), FaultKind::RemovedOrReordered, 5);
}

#[test]
fn accidents_are_told_from_edits() {
    let endings =
        |to: &'static str| move |l: &mut Vec<String>| *l = vec![l.concat().replace('\n', to)];
    check(endings("\r\n"), FaultKind::LineEndingsConverted, 0);
    check(endings("\r"), FaultKind::LineEndingsConverted, 0);
    check(|l| l[0].insert(0, '\u{FEFF}'), FaultKind::BomAdded, 0);
    check(|l| l[4].truncate(100), FaultKind::TornTail, 4);
    check(|l| l[4] = l[4].trim_end().into(), FaultKind::TornTail, 4);
    check(|l| l.push("\u{FEFF}junk".into()), FaultKind::TornTail, 5);
    check(|l| l.push("\0".repeat(4096)), FaultKind::TornTail, 5);
    check(|l| l[3] = rehash(&l[3].replace(r#""v":1"#, r#""v":2"#)), FaultKind::UnknownVersion, 3);
}

#[test]
fn a_right_hash_does_not_excuse_a_malformed_entry() {
    for (from, to) in [
        (r#""seq":4"#, r#""seq":04"#),
        (r#""ts":"2"#, r#""ts":"x"#),
        ("tester", "tes\tter"),
        ("tester", r"tes\qter"),
        ("success", "successful"),
        (r#"{"n":4}"#, r#"{"n":}"#),
        (r#"{"n":4}"#, r#"null,"result":"error""#),
    ] {
        check(|l| l[4] = rehash(&l[4].replace(from, to)), FaultKind::Malformed, 4);
    }
}

#[test]
fn changing_any_one_byte_is_caught_at_its_entry() {
    let files = Files::in_segments(3, 500);
    let (reader, mut position) = (files.reader(), 0);
    for segment in files.segments() {
        let intact = fs::read(&segment).unwrap();
        for (at, &byte) in intact.iter().enumerate() {
            let is_tried = at.is_multiple_of(BYTE_STEP);
            let others = [byte ^ 1, byte ^ 0x20, 0, b'\n'];
            for other in others.into_iter().filter(|&other| other != byte && is_tried) {
                overwrite(&segment, &[&intact[..at], &[other], &intact[at + 1..]].concat());
                assert_eq!(reader.verify().unwrap().broken_at(), Some(position), "byte {at}");
            }
            position += u64::from(byte == b'\n');
        }
        overwrite(&segment, &intact);
    }
    assert_eq!(position, 3);
}

#[test]
fn the_first_fault_is_given_with_its_file_and_line() {
    let files = Files::in_segments(3000, 450_000);
    let segment = files.last_segment();
    let first: u64 = segment.file_stem().unwrap().to_str().unwrap().parse().unwrap();
    files.edit(|lines| [700, 1100].into_iter().for_each(|at| lines[at].insert(200, 'x')));
    let mut report = json!(files.verify());
    let message = report.as_object_mut().unwrap().remove("message").unwrap();
    let at = first + 700;
    assert!(first > 0 && message.as_str().unwrap().starts_with(&format!("entry {at}: edited")));
    assert_eq!(
        report,
        json!({"valid": false, "entries": at, "brokenAt": at, "reason": "edited",
               "file": segment, "line": 701})
    );

    let mut entries = files.reader().entries(Query::new().start(at - 1).actor("nobody"));
    assert!(entries.next().unwrap().unwrap_err().is_damaged());
    assert!(entries.next().is_none());
    assert_eq!(files.reader().entry(at + 1).unwrap().seq(), at + 1);
}

#[test]
fn segments_must_all_be_there_under_their_own_names() {
    let damaged = |change: &dyn Fn(&[std::path::PathBuf]) -> std::io::Result<()>| {
        let files = Files::in_segments(6, 600);
        assert_eq!(files.segments().len(), 3);
        change(&files.segments()).unwrap();
        found(&files.verify())
    };
    assert_eq!(damaged(&|s| fs::remove_file(&s[0])), (FaultKind::MissingSegment, Some(0)));
    assert_eq!(damaged(&|s| fs::remove_file(&s[1])), (FaultKind::MissingSegment, Some(2)));
    assert_eq!(damaged(&|s| fs::write(&s[1], "")), (FaultKind::MissingSegment, Some(2)));
    assert_eq!(damaged(&|s| fs::write(&s[1], "{")), (FaultKind::Edited, Some(2)));
    let renamed = |s: &[std::path::PathBuf], name| fs::rename(&s[2], s[2].with_file_name(name));
    let unexpected = FaultKind::UnexpectedFile;
    assert_eq!(damaged(&|s| renamed(s, "00000000000000000009.jsonl")), (unexpected, Some(4)));
    assert_eq!(damaged(&|s| renamed(s, "copy.jsonl")), (unexpected, None));
}

#[test]
fn a_read_only_copy_is_verified_and_left_as_it_is() {
    let files = Files::with_entries(3);
    files.edit(|lines| lines[2].truncate(50));
    if cfg!(windows) {
        fs::remove_file(files.path().join("writer.lock")).unwrap();
    }
    let (before, writable) = (files.bytes(), files.path().metadata().unwrap().permissions());
    for path in [files.path(), &files.last_segment()] {
        let mut permissions = path.metadata().unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(path, permissions).unwrap();
    }
    assert_eq!(found(&files.verify()), (FaultKind::TornTail, Some(2)));
    assert_eq!((files.bytes(), fs::read_dir(files.path()).unwrap().count()), (before, 2));
    fs::set_permissions(files.path(), writable).unwrap();
}

#[test]
fn other_files_do_not_matter() {
    let files = Files::with_entries(2);
    for name in ["._00000000000000000000.jsonl", ".DS_Store", "notes.txt"] {
        fs::write(files.path().join(name), "anything").unwrap();
    }
    assert!(files.verify().is_valid());
}

#[test]
fn nothing_is_not_a_valid_log_and_verifying_creates_nothing() {
    let files = Files::with_entries(1);
    files.set_bytes("");
    let missing = files.path().join("missing");
    for path in [files.path(), &missing, &files.last_segment()] {
        assert_eq!(found(&Reader::open(path).unwrap().verify().unwrap()), (FaultKind::NoLog, None));
    }
    assert!(!missing.exists());
    assert!(Reader::open(&missing).unwrap().entry(0).unwrap_err().is_not_found());
}

#[test]
fn only_a_checkpoint_shows_a_cut_tail_or_a_rewrite() {
    let (files, key) = (Files::with_entries(5), key());
    let checkpoint = files.open().checkpoint(&key).unwrap().verify(&key.verifier_key()).unwrap();
    let against = || files.reader().verification().checkpoint(&checkpoint).run().unwrap();
    files.edit(|lines| lines.truncate(3));
    assert_eq!(found(&files.verify()), (FaultKind::ShorterThanCheckpoint, Some(3)));

    let own = files.path().join("latest.checkpoint");
    let saved = fs::read(&own).unwrap();
    fs::remove_file(&own).unwrap();
    assert!(files.verify().is_valid());
    assert_eq!(found(&against()), (FaultKind::ShorterThanCheckpoint, Some(3)));

    Log::open(files.path()).unwrap().append_batch((7..10).map(event)).unwrap();
    assert_eq!(all(&files.reader()).len(), 6);
    assert_eq!(found(&against()), (FaultKind::ForkedFromCheckpoint, None));

    fs::write(&own, saved).unwrap();
    assert_eq!(found(&files.verify()), (FaultKind::ForkedFromCheckpoint, None));
    fs::write(&own, "garbled").unwrap();
    assert_eq!(found(&files.verify()), (FaultKind::UnreadableCheckpoint, None));
}
