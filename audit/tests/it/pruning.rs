//! What pruning does to files, and what it must never hide. Every store's share is in `stores`.

use std::fs;

use kumiki_audit::{FaultKind, Log, Report, SignedCheckpoint, SignedStart, SignerKey};
use serde_json::json;

use crate::support::{BYTE_STEP, Files, event, key, overwrite};

/// Ten entries, two to a segment.
fn five_segments() -> Files {
    let files = Files::in_segments(10, 600);
    assert_eq!(files.segments().len(), 5);
    files
}

fn verify(files: &Files, key: &SignerKey) -> Report {
    files.reader().verification().key(&key.verifier_key()).run().unwrap()
}

fn found(report: &Report) -> (FaultKind, Option<u64>) {
    (report.fault().expect("a fault").kind(), report.broken_at())
}

#[test]
fn whole_segments_go_and_the_rest_are_untouched() {
    let (files, key) = (five_segments(), key());
    let contents = || files.segments().iter().map(|it| fs::read(it).unwrap()).collect::<Vec<_>>();
    let before = contents();
    let count = || fs::read_dir(files.path()).unwrap().count();
    let count_before = count();
    assert_eq!(json!(files.open().prune(1, &key).unwrap()), json!({"start": 0, "dropped": 0}));
    assert_eq!(count(), count_before, "a prune of nothing wrote a file");
    assert_eq!(json!(files.open().prune(5, &key).unwrap()), json!({"start": 4, "dropped": 4}));
    assert_eq!(contents(), before[2..]);

    let report = verify(&files, &key);
    assert_eq!(report.to_string(), "valid from entry 4 to entry 9; those before were pruned");
    assert_eq!(json!(report)["start"], 4);
}

#[test]
fn a_missing_segment_stays_damage() {
    for (victim, position) in [(0, 4), (1, 6)] {
        let (files, key) = (five_segments(), key());
        files.open().prune(4, &key).unwrap();
        fs::remove_file(&files.segments()[victim]).unwrap();
        assert_eq!(found(&verify(&files, &key)), (FaultKind::MissingSegment, Some(position)));
        assert!(files.open().prune(8, &key).unwrap_err().is_damaged());
    }
    let (files, key) = (five_segments(), key());
    files.open().prune(4, &key).unwrap();
    fs::remove_file(files.path().join("pruned.start")).unwrap();
    assert_eq!(found(&verify(&files, &key)), (FaultKind::MissingSegment, Some(0)));
}

#[test]
fn a_pruned_log_whose_segments_are_all_gone_is_not_continued() {
    let (files, key) = (five_segments(), key());
    files.open().prune(8, &key).unwrap();
    fs::remove_file(files.last_segment()).unwrap();
    fs::remove_file(files.path().join("latest.checkpoint")).unwrap();
    assert_eq!(found(&verify(&files, &key)), (FaultKind::MissingSegment, Some(8)));
    assert!(Log::open(files.path()).unwrap_err().is_damaged());
}

#[test]
fn damage_is_never_pruned_away() {
    // The second case is the first entry that would be kept.
    for (segment, from) in [(1, r#""n":3"#), (3, r#""n":6"#)] {
        let (files, key) = (five_segments(), key());
        let (log, path) = (files.open(), &files.segments()[segment]);
        overwrite(path, fs::read_to_string(path).unwrap().replace(from, r#""n":0"#).as_bytes());
        assert!(log.prune(6, &key).unwrap_err().is_damaged());
        assert_eq!((files.segments().len(), files.reader().start().unwrap()), (5, None));
    }
}

#[test]
fn only_the_key_that_signed_the_start_makes_it_good() {
    let (files, ours, theirs) = (five_segments(), key(), key());
    files.open().prune(4, &theirs).unwrap();
    assert_eq!(found(&files.verify()), (FaultKind::UntrustedStart, None));
    assert_eq!(found(&verify(&files, &ours)), (FaultKind::UntrustedStart, None));
    assert!(files.open().prune(6, &ours).unwrap_err().is_unverified());

    let rotated = files.open().pruning(0).previous_key(&theirs.verifier_key()).run(&ours).unwrap();
    assert_eq!((rotated.start, rotated.dropped), (4, 0));
    assert!(verify(&files, &ours).is_valid());
}

#[test]
fn a_start_with_any_byte_changed_or_from_another_log_is_not_valid() {
    let (files, other, key) = (five_segments(), five_segments(), key());
    let path = files.path().join("pruned.start");
    files.open().prune(6, &key).unwrap();
    let intact = fs::read(&path).unwrap();
    for at in (0..intact.len() - 1).step_by(BYTE_STEP) {
        let mut changed = intact.clone();
        changed[at] ^= 1;
        overwrite(&path, &changed);
        assert!(!verify(&files, &key).is_valid(), "byte {at}");
    }
    other.open().prune(6, &key).unwrap();
    fs::copy(other.path().join("pruned.start"), &path).unwrap();
    assert_eq!(found(&verify(&files, &key)), (FaultKind::Edited, Some(6)));

    assert!(SignedCheckpoint::parse(&intact).is_err());
    assert!(SignedStart::parse(fs::read(files.path().join("latest.checkpoint")).unwrap()).is_err());
}

#[test]
fn an_older_checkpoint_is_checked_and_never_just_waved_through() {
    let (files, other, key) = (Files::in_segments(3, 600), Files::in_segments(3, 600), key());
    let sign = |files: &Files| files.open().checkpoint(&key).unwrap().verify(&key.verifier_key());
    let (own, foreign) = (sign(&files).unwrap(), sign(&other).unwrap());
    let log = Log::builder().segment_bytes(600).open(files.path()).unwrap();
    log.append_batch((3..10).map(event)).unwrap();
    log.prune(6, &key).unwrap();
    let against = |checkpoint| files.reader().verification().checkpoint(checkpoint).run();
    assert!(against(&own).unwrap().is_valid());
    assert_eq!(found(&against(&foreign).unwrap()), (FaultKind::ForkedFromCheckpoint, None));

    // Without the kept hashes nothing is known of it, and all else goes on.
    let hashes = files.path().join("pruned.hashes");
    for content in [vec![0; 6 * 32], Vec::new()] {
        fs::write(&hashes, content).unwrap();
        assert!(against(&own).unwrap_err().to_string().contains("needs its archive"));
        assert!(log.prove_consistency(3, &key).is_err());
    }
    fs::remove_file(&hashes).unwrap();
    assert_eq!(log.prune(8, &key).unwrap().start, 8);
    assert!(log.prove(9, &key).unwrap().verify(&key.verifier_key()).is_ok());
}

#[test]
fn a_pruned_log_rebuilds_a_lost_tree_cache() {
    let (files, key) = (Files::in_segments(3000, 100_000), key());
    let (log, cache) = (files.open(), files.path().join("tree.cache"));
    let proof = log.prove(2000, &key).unwrap();
    assert!(log.prune(1500, &key).unwrap().start > 1024);
    fs::remove_file(files.path().join("pruned.hashes")).unwrap();
    fs::remove_file(&cache).unwrap();
    assert_eq!(log.prove(2000, &key).unwrap(), proof);
    // The cache is in use again: an entry that is damaged now is not read.
    for segment in files.segments() {
        let text = fs::read_to_string(&segment).unwrap();
        overwrite(&segment, text.replace(r#""n":2400"#, r#""n":9999"#).as_bytes());
    }
    assert!(!verify(&files, &key).is_valid());
    assert_eq!(log.prove(2000, &key).unwrap(), proof);
}

#[test]
fn nothing_is_dropped_unless_the_archive_has_it() {
    let (files, key) = (five_segments(), key());
    let prune =
        |before, archive: &Files| files.open().pruning(before).archive(&archive.open()).run(&key);
    let archive = Files::with_entries(0);
    archive.open().copy_from(&files.reader()).unwrap();
    archive.edit(|lines| {
        lines.truncate(5);
        lines[0] = lines[0].replace("tester", "forger");
    });
    assert!(prune(6, &archive).unwrap_err().is_damaged());
    assert!(prune(6, &Files::with_entries(2)).unwrap_err().is_invalid_input());
    assert_eq!(files.segments().len(), 5);
}

#[test]
fn an_archive_that_lost_its_tail_or_was_edited_does_not_verify() {
    let changes: [fn(&mut Vec<String>); 2] =
        [|lines| lines.truncate(5), |lines| lines[1] = lines[1].replace("tester", "forger")];
    for (change, position) in changes.into_iter().zip([5, 1]) {
        let (files, archive, key) = (five_segments(), Files::with_entries(0), key());
        files.open().pruning(6).archive(&archive.open()).run(&key).unwrap();
        archive.edit(change);
        let joined = files.reader().with_archive(&archive.reader());
        assert_eq!(archive.verify().broken_at(), Some(position));
        assert_eq!(joined.verify().unwrap().broken_at(), Some(position));
    }
}

#[test]
fn an_archive_that_has_every_entry_does_not_stand_in_for_the_log() {
    let (files, copy, key) = (five_segments(), Files::with_entries(0), key());
    copy.open().copy_from(&files.reader()).unwrap();
    files.open().prune(4, &key).unwrap();
    let joined = files.reader().with_archive(&copy.reader());
    assert_eq!(joined.verify().unwrap().to_string(), "valid: 10 entries");
    files.edit(|lines| lines[0] = lines[0].replace("tester", "forger"));
    assert_eq!(joined.verify().unwrap().broken_at(), Some(8));
}
