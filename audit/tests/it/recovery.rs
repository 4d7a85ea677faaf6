//! Opening and appending after a crash, and after worse.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use kumiki_audit::{Event, Log, Outcome, Timestamp};
use serde_json::Value;

use crate::support::{BYTE_STEP, Files, all, event, key};

#[test]
fn a_tail_torn_at_any_byte_is_set_aside_and_reported() {
    let source = Files::with_entries(1);
    // The detail ends as an entry does, so that one cut looks like a whole line.
    let decoy = serde_json::json!({"a": 1, "hash": "0".repeat(64)});
    source.open().append(Event::new("a", "b", Outcome::Started).detail(decoy)).unwrap();
    let (intact, first) = (source.bytes(), source.reader().entry(0).unwrap());
    let start = first.line().len() + 1;
    for cut in (start + 1..intact.len() - 1).step_by(BYTE_STEP) {
        source.set_bytes(&intact[..cut]);
        assert_eq!(all(&source.reader()).len(), 1);
        let entries = all(source.open().reader());
        assert_eq!((&entries[0], entries[1].action()), (&first, "repair-torn-tail"));
        let detail: Value = entries[1].detail().unwrap();
        let aside = source.path().join(detail["file"].as_str().unwrap());
        assert_eq!(fs::read(&aside).unwrap(), &intact[start..cut]);
        assert_eq!(detail["bytes"], cut - start);
        fs::remove_file(aside).unwrap();
    }
}

#[test]
fn a_whole_entry_that_lacks_only_its_line_feed_is_kept() {
    for count in [1, 3] {
        let files = Files::with_entries(count);
        let (intact, entries) = (files.bytes(), all(&files.reader()));
        files.set_bytes(intact.trim_ascii_end());
        assert_eq!(all(&files.reader()), entries);
        assert_eq!(files.open().append(event(9)).unwrap().seq, count);
        assert!(files.bytes().starts_with(&intact) && files.verify().is_valid());
    }
}

#[test]
fn an_open_handle_repairs_what_another_writer_tore() {
    let files = Files::with_entries(2);
    let log = files.open();
    files.edit(|lines| lines.push(r#"{"v":1,"se"#.into()));
    assert_eq!(log.append(event(2)).unwrap().seq, 3);
    assert_eq!(files.verify().to_string(), "valid: 4 entries");
}

#[test]
fn a_damaged_end_is_refused_and_left_as_it_is() {
    let changes: [fn(&mut Vec<String>); 11] = [
        |l| l[2] = l[2].replace("success", "error"),
        |l| l[2] = l[2].trim_end().replace("success", "error"),
        |l| l[2] = l[2].replace('\n', "x"),
        |l| l.push("garbage\n".into()),
        |l| l.push(l[1].clone()),
        |l| l.push(l[1].trim_end().into()),
        |l| l.push("{\"v\":2}\n".into()),
        |l| *l = vec![l.concat().replace('\n', "\r\n")],
        |l| *l = vec![l.concat().replace('\n', "\r")],
        |l| *l = vec!["garbage".into()],
        Vec::clear,
    ];
    for (case, change) in changes.into_iter().enumerate() {
        let files = Files::with_entries(3);
        files.edit(change);
        let before = files.bytes();
        assert!(Log::open(files.path()).is_err_and(|error| error.is_damaged()), "case {case}");
        assert_eq!(files.bytes(), before);
    }
}

#[test]
#[cfg_attr(windows, ignore = "Wine keeps the name of a deleted file for as long as it is open")]
fn a_log_whose_segments_are_gone_is_not_begun_again() {
    let files = Files::with_entries(3);
    let log = files.open();
    fs::remove_file(files.last_segment()).unwrap();
    assert!(log.append(event(3)).unwrap_err().is_damaged());
    assert!(Log::open(files.path()).unwrap_err().is_damaged());
    assert!(files.segments().is_empty());
}

#[test]
fn a_segment_that_was_put_in_the_place_of_another_is_written_to() {
    let files = Files::with_entries(3);
    let (log, segment, moved) = (files.open(), files.last_segment(), files.path().join("moved"));
    fs::rename(&segment, &moved).unwrap();
    fs::write(&segment, fs::read(&moved).unwrap()).unwrap();
    log.append(event(3)).unwrap();
    assert_eq!(files.verify().entries(), 4);
}

#[test]
fn a_number_that_is_known_to_be_used_is_not_used_again() {
    let files = Files::with_entries(3);
    let log = files.open();
    log.checkpoint(&key()).unwrap();
    files.edit(|lines| lines.truncate(2));
    for _ in 0..2 {
        assert!(log.append(event(3)).unwrap_err().is_damaged());
    }
    assert!(Log::open(files.path()).unwrap_err().is_damaged());
}

#[test]
fn opening_reads_only_the_end() {
    let files = Files::in_segments(30, 2000);
    fs::write(&files.segments()[0], "unreadable").unwrap();
    assert_eq!(files.open().append(event(30)).unwrap().seq, 30);
    assert_eq!(files.verify().broken_at(), Some(0));
}

#[test]
fn an_empty_last_segment_is_continued_if_its_name_fits() {
    let files = Files::with_entries(3);
    fs::write(files.path().join("00000000000000000003.jsonl"), "").unwrap();
    assert!(files.verify().is_valid());
    assert_eq!(files.open().append(event(3)).unwrap().seq, 3);
    fs::write(files.path().join("00000000000000000009.jsonl"), "").unwrap();
    assert!(Log::open(files.path()).unwrap_err().is_damaged());
}

#[test]
fn writers_with_different_segment_sizes_share_one_chain() {
    let files = Files::with_entries(1);
    let (large, small) =
        (files.open(), Log::builder().segment_bytes(1).open(files.path()).unwrap());
    for n in 0..4 {
        large.append(event(n)).unwrap();
        small.append_batch([event(n), event(n)]).unwrap();
    }
    assert_eq!(
        (files.segments().len(), files.verify().to_string()),
        (9, "valid: 13 entries".into())
    );
}

#[test]
fn a_panic_in_the_callers_code_does_not_wedge_the_log() {
    static PANICKED: AtomicBool = AtomicBool::new(false);
    let clock = || {
        assert!(PANICKED.swap(true, Ordering::Relaxed), "the clock fails once");
        Timestamp::now()
    };
    let files = Files::with_entries(1);
    let log = Log::builder().clock(clock).open(files.path()).unwrap();
    assert!(log.append(event(1)).unwrap_err().is_outcome_unknown());
    assert_eq!(log.append(event(1)).unwrap().seq, 1);
}

#[cfg(unix)]
#[test]
fn files_are_private_unless_the_group_is_let_in() {
    use std::os::unix::fs::PermissionsExt;
    let parent = tempfile::tempdir().unwrap();
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    // The umask applies, and what it leaves shows in a file made in the ordinary way.
    fs::write(parent.path().join("plain"), "").unwrap();
    let group = mode(&parent.path().join("plain")) & 0o040;
    for (shared, expected) in [(false, 0o600), (true, 0o600 | group)] {
        let dir = parent.path().join(shared.to_string());
        let log = Log::builder().group_readable(shared).open(&dir).unwrap();
        log.append_batch((0..256).map(event)).unwrap();
        log.checkpoint(&key()).unwrap();
        let modes: Vec<_> = fs::read_dir(&dir).unwrap().map(|e| mode(&e.unwrap().path())).collect();
        assert_eq!((modes, mode(&dir) & 0o747), (vec![expected; 4], 0o100 | expected));
    }
}

/// A writer skips its look-ups in a directory that has been left alone for a while.
#[test]
#[cfg_attr(windows, ignore = "Wine keeps the name of a deleted file for as long as it is open")]
fn a_writer_in_a_quiet_directory_still_sees_what_others_do() {
    type Meddle = fn(&Files);
    let cases: [(Meddle, Option<u64>); _] = [
        (|files| _ = files.open().append(event(0)).unwrap(), Some(4)),
        (
            |files| {
                _ = Log::builder().segment_bytes(1).open(files.path()).unwrap().append(event(0))
            },
            Some(4),
        ),
        (|files| fs::write(files.path().join("00000000000000000003.torn"), "{").unwrap(), Some(4)),
        (|files| files.edit(|lines| lines.truncate(2)), None),
        (|files| fs::remove_file(files.last_segment()).unwrap(), None),
    ];
    let logs = cases.map(|_| Files::with_entries(1)).map(|files| (files.open(), files));
    std::thread::sleep(std::time::Duration::from_millis(100));
    for ((log, files), (meddle, next_seq)) in logs.iter().zip(cases) {
        log.append(event(1)).and_then(|_| log.append(event(2))).unwrap();
        meddle(files);
        assert_eq!(log.append(event(3)).ok().map(|appended| appended.seq), next_seq);
        assert!(next_seq.is_none() || files.verify().is_valid());
    }
}
