//! Reading from the end, and finding entries by a key.

use std::fs;
use std::path::Path;

use kumiki_audit::{Entry, Index, Query, Reader};
use serde_json::Value;

use crate::support::{Files, all, event, rehash};

#[test]
fn reading_from_the_end_stops_at_the_first_damage_that_it_reaches() {
    // Entry 83 is the last of one window, so only the link between windows can show its change.
    for (at, forge) in [(40, false), (83, true), (99, false)] {
        let files = Files::with_entries(100);
        files.edit(|lines| {
            let edited = lines[at].replace("tester", "forger");
            lines[at] = if forge { rehash(&edited) } else { edited };
        });
        let mut read: Vec<_> = files.reader().entries_from_end(Query::new()).collect();
        assert!(read.pop().unwrap().unwrap_err().is_damaged());
        assert!(read.into_iter().all(|entry| entry.unwrap().seq() > at as u64));
    }
}

#[test]
fn reading_from_the_end_counts_the_same_last_entry_as_reading_forwards() {
    for cut in [1, 30] {
        let files = Files::in_segments(40, 1500);
        let bytes = files.bytes();
        files.set_bytes(&bytes[..bytes.len() - cut]);
        let backwards = files.reader().entries_from_end(Query::new()).map(Result::unwrap);
        assert!(backwards.eq(all(&files.reader()).into_iter().rev()));
    }
}

fn by_remainder(reader: &Reader, dir: &Path) -> Index {
    let key =
        |entry: &Entry| Some((entry.detail::<Value>().ok()?["n"].as_u64()? % 500).to_string());
    Index::open(reader, dir, key).unwrap()
}

fn found(index: &Index, key: &str) -> Vec<u64> {
    index.find(key).unwrap().iter().map(Entry::seq).collect()
}

#[test]
fn an_index_follows_the_log_and_does_not_read_it_again() {
    let (files, dir) = (Files::with_entries(1200), tempfile::tempdir().unwrap());
    let index = by_remainder(&files.reader(), dir.path());
    assert_eq!(found(&index, "7"), [7, 507, 1007]);
    files.edit(|lines| lines[100] = lines[100].replace("tester", "forger"));
    files.open().append_batch((1200..1510).map(event)).unwrap();
    assert_eq!(found(&index, "7"), [7, 507, 1007, 1507]);
    files.open().append(event(7)).unwrap();
    assert_eq!(found(&index, "7"), [7, 507, 1007, 1507, 1510]);
    assert_eq!(found(&index, "none"), [0; 0]);
    assert!(index.find("100").unwrap_err().is_damaged());
}

#[test]
fn a_lost_garbled_foreign_or_unwritable_index_changes_no_answer() {
    let (files, dir) = (Files::with_entries(600), tempfile::tempdir().unwrap());
    let index = by_remainder(&files.reader(), dir.path());
    let harms: [fn(&Path); 3] = [
        |file| fs::remove_file(file).unwrap(),
        |file| fs::write(file, "").unwrap(),
        |file| fs::write(file, vec![0; fs::read(file).unwrap().len()]).unwrap(),
    ];
    assert_eq!(found(&index, "7"), [7, 507]);
    for (harm, victims) in harms.into_iter().flat_map(|harm| [(harm, "bucket"), (harm, "manifest")])
    {
        let paths = fs::read_dir(dir.path()).unwrap().map(|file| file.unwrap().path());
        paths.filter(|path| path.to_string_lossy().ends_with(victims)).for_each(|path| harm(&path));
        assert_eq!(found(&index, "7"), [7, 507]);
    }

    let other = Files::with_entries(0);
    other.open().append_batch((1..700).map(event)).unwrap();
    assert_eq!(found(&by_remainder(&other.reader(), dir.path()), "7"), [6, 506]);
    assert_eq!(found(&by_remainder(&files.reader(), &files.last_segment()), "7"), [7, 507]);
}
