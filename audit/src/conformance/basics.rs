//! What every store must do.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use jiff::Timestamp;

use super::place::{Place, all, event, key};
use crate::error::Result;
use crate::format::{Entry, Event, FaultKind, MAX_ENTRY_BYTES, Outcome};
use crate::log::Log;
use crate::store::Query;
use crate::tree::{ConsistencyProof, InclusionProof};

/// A new handle continues the chain where the last handle stopped.
pub fn reopening_continues_the_chain<P: Place>() {
    let place = P::fresh();
    let first = place.open().append(event(0)).unwrap();
    let second = place.open().append(event(1)).unwrap();
    assert_eq!((first.seq, second.seq), (0, 1));
    let links: Vec<_> = all(&place.reader()).iter().map(|e| (e.prev(), e.hash())).collect();
    assert_eq!(links, [(None, first.hash), (Some(first.hash), second.hash)]);
    assert_eq!(place.reader().verify().unwrap().to_string(), "valid: 2 entries");
}

/// A store with no entries does not verify, and cannot be signed.
pub fn an_empty_log_is_not_valid_and_is_not_signed<P: Place>() {
    let place = P::fresh();
    let kind = || place.reader().verify().unwrap().fault().unwrap().kind();
    assert_eq!(kind(), FaultKind::NoLog);
    let log = place.open();
    assert_eq!(log.append_batch([]).unwrap(), []);
    assert_eq!(kind(), FaultKind::NoLog);
    assert!(log.checkpoint(&key()).unwrap_err().is_not_found());
}

/// Concurrent writers make one chain without gaps, and each acknowledgement matches what was
/// stored.
pub fn threads_and_handles_make_one_gapless_chain<P: Place>() {
    let place = P::fresh();
    let write = |log: Log, writer: u64| {
        let batch = |round: u64| {
            let numbers = [0, 1, 2].map(|n| writer * 1000 + round * 3 + n);
            let appended = log.append_batch(numbers.map(event)).unwrap();
            assert_eq!(appended[2].seq, appended[0].seq + 2);
            appended.into_iter().zip(numbers).map(|(ack, n)| (ack.seq, (ack.hash, n)))
        };
        (0..10).flat_map(batch).collect::<Vec<_>>()
    };
    let acknowledged: BTreeMap<_, _> = thread::scope(|scope| {
        let opening: Vec<_> = (0..4).map(|_| scope.spawn(|| place.open())).collect();
        let logs: Vec<Log> = opening.into_iter().map(|handle| handle.join().unwrap()).collect();
        let spawn = |(log, writer): (Log, u64)| scope.spawn(move || write(log, writer));
        let writers: Vec<_> = logs.into_iter().cycle().zip(0..16).map(spawn).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    assert_eq!(acknowledged.len(), 480);
    let number = |entry: &Entry| entry.detail::<BTreeMap<&str, u64>>().unwrap()["n"];
    let stored = all(&place.reader()).iter().map(|e| (e.seq(), (e.hash(), number(e)))).collect();
    assert_eq!(acknowledged, stored);
}

/// While others append, a read still ends, and returns only whole lines.
pub fn verifying_works_while_others_write<P: Place>() {
    let place = P::fresh();
    let (log, reader) = (place.open(), place.reader());
    log.append(event(0)).unwrap();
    thread::scope(|scope| {
        let writer = scope.spawn(|| (0..40).all(|_| log.append_batch((0..50).map(event)).is_ok()));
        let mut seen = 0;
        while !writer.is_finished() {
            let report = reader.verification().threads(2).run().unwrap();
            assert!(report.is_valid() && report.entries() >= seen, "{report}");
            seen = report.entries();
        }
        assert!(writer.join().unwrap());
    });
    let mut progress = Vec::new();
    let report = reader.verification().progress(|p| progress.push(p.entries)).run().unwrap();
    assert_eq!(report.entries(), 2001);
    assert!(progress.len() > 2 && progress.is_sorted() && progress.ends_with(&[2001]));
}

/// A read can begin anywhere, also past the end.
pub fn reading_starts_at_any_entry<P: Place>() {
    let place = P::fresh();
    let padded =
        |n: u64| event(n).detail("x".repeat(if n % 50 == 7 { 20_000 } else { n as usize }));
    let appended = place.open().append_batch((0..300).map(padded)).unwrap();
    let reader = place.reader();
    for ack in &appended {
        assert_eq!(reader.entry(ack.seq).unwrap().hash(), ack.hash);
    }
    assert_eq!(reader.entries(Query::new().start(123)).map(Result::unwrap).count(), 177);
    for beyond in [300, 301, u64::MAX] {
        assert!(reader.entry(beyond).unwrap_err().is_not_found());
    }
}

/// Reading from the end gives the same entries as reading forwards, in reverse order.
pub fn reading_from_the_end_is_reading_in_reverse<P: Place>() {
    let place = P::fresh();
    let (log, reader) = (place.open(), place.reader());
    assert!(reader.entries_from_end(Query::new()).next().is_none());
    let actor = |n: u64| if n.is_multiple_of(7) { "rare" } else { "common" };
    log.append_batch((0..400).map(|n| Event::new(actor(n), "act", Outcome::Success))).unwrap();
    // These entries are together larger than a reader from the end holds in memory.
    let large = event(0).detail("x".repeat(MAX_ENTRY_BYTES - 1000));
    log.append_batch(std::iter::repeat_n(large, 5)).unwrap();
    for query in [Query::new(), Query::new().start(123).actor("rare"), Query::new().start(405)] {
        let hash = |entry: Result<Entry, _>| entry.unwrap().hash();
        let forwards: Vec<_> = reader.entries(query.clone()).map(hash).collect();
        assert!(reader.entries_from_end(query).map(hash).eq(forwards.into_iter().rev()));
    }
}

/// Queries find the same entries as in any other store.
pub fn filters_combine<P: Place>() {
    let place = P::fresh();
    let at = |second| Timestamp::from_second(second).unwrap();
    for (second, actor, action, result) in [
        (10, "ann", "read", Outcome::Success),
        (20, "bo\"b", "read", Outcome::Error),
        (5, "ann", "write", Outcome::DryRun),
        (30, "anne", "write", Outcome::Success),
    ] {
        let log = place.open_with(Log::builder().clock(move || at(second)));
        log.append(Event::new(actor, action, result)).unwrap();
    }
    let reader = place.reader();
    let found = |query| reader.entries(query).map(|e| e.unwrap().seq()).collect::<Vec<_>>();
    assert_eq!(found(Query::new().actor("ann")), [0, 2]);
    assert_eq!(found(Query::new().actor("bo\"b")), [1]);
    assert_eq!(found(Query::new().action("write").result(Outcome::Success)), [3]);
    assert_eq!(found(Query::new().since(at(10)).until(at(30))), [0, 1]);
    let json = r#"{"start":1,"actor":"ann","until":"1970-01-01T01:00:06+01:00"}"#;
    assert_eq!(found(serde_json::from_str(json).unwrap()), [2]);
}

/// A read sees what another handle has appended.
pub fn a_follower_sees_other_handles<P: Place>() {
    let place = P::fresh();
    let log = place.open();
    let mut follow = place.reader().follow(Query::new().start(1));
    assert_eq!(follow.next_timeout(Duration::ZERO).unwrap(), None);
    log.append_batch((0..2).map(event)).unwrap();
    assert_eq!(follow.next_timeout(Duration::ZERO).unwrap().unwrap().seq(), 1);
    log.append(event(2)).unwrap();
    assert_eq!(follow.next_timeout(Duration::ZERO).unwrap().unwrap().seq(), 2);
    thread::scope(|scope| {
        scope.spawn(|| (0..10).for_each(|_| drop(log.append_batch((0..50).map(event)).unwrap())));
        assert!(follow.take(500).map(|entry| entry.unwrap().seq()).eq(3..503));
    });
}

/// Lines come back byte for byte, whatever they hold.
pub fn awkward_and_large_entries_come_back_whole<P: Place>() {
    let place = P::fresh();
    let forged = format!(r#"","hash":"{}"}}"#, "0".repeat(64));
    let large = "x".repeat(MAX_ENTRY_BYTES / 3 - 200);
    let texts =
        ["", "a\nb\r\n\0\u{1b}\u{2028}", "'); DROP TABLE t; --", "\\", &forged, &large, "組木"];
    let log = place.open();
    log.append_batch(texts.map(|text| Event::new(text, text, Outcome::Error).detail(text)))
        .unwrap();
    let entries = all(&place.reader());
    assert_eq!(entries.len(), texts.len());
    for (entry, text) in entries.iter().zip(texts) {
        assert!([entry.actor(), entry.action(), &entry.detail::<String>().unwrap()] == [text; 3]);
    }
    let key = key();
    let proof: InclusionProof = log.prove(5, &key).unwrap().to_string().parse().unwrap();
    assert!(proof.verify(&key.verifier_key()).unwrap().entry() == &entries[5]);
}

/// Proofs and earlier checkpoints verify at every size of the log, with or without a tree cache.
pub fn proofs_hold_at_every_size<P: Place>() {
    let (place, key) = (P::fresh(), key());
    let (trusted, mut earlier) = (key.verifier_key(), Vec::new());
    let mut size = 0;
    for next in [1, 2, 255, 256, 257, 1024, 2100] {
        let log = place.open();
        log.append_batch((size..next).map(event)).unwrap();
        size = next;
        for seq in [0, size / 3, size - 1] {
            let proof = InclusionProof::parse(log.prove(seq, &key).unwrap().to_string()).unwrap();
            let proven = proof.verify(&trusted).unwrap();
            assert_eq!(proven.entry().detail_json(), format!(r#"{{"n":{seq}}}"#));
            assert_eq!(proven.checkpoint().size(), size);
        }
        earlier.push(log.checkpoint(&key).unwrap().verify(&trusted).unwrap());
        for old in &earlier {
            let text = log.prove_consistency(old.size(), &key).unwrap().to_string();
            let new = ConsistencyProof::parse(text).unwrap().verify(old, &trusted).unwrap();
            assert_eq!(Some(&new), earlier.last());
        }
        assert!(log.prove(size, &key).unwrap_err().is_not_found());
        assert!(log.prove_consistency(size + 1, &key).unwrap_err().is_not_found());
    }
    // Verification computes its roots from the entries alone, so this checks the cached tree.
    for old in &earlier {
        assert!(place.reader().verification().checkpoint(old).threads(2).run().unwrap().is_valid());
    }
}

/// Lines copied from another log are stored unchanged, and a log that has diverged refuses them.
pub fn a_log_moves_with_its_root_and_origin<P: Place>() {
    let (places, key) = ([P::fresh(), P::fresh(), P::fresh()], key());
    let [home, away, back] = places.each_ref().map(P::open);
    home.append_batch((0..300).map(event)).unwrap();
    assert_eq!(away.copy_from(home.reader()).unwrap(), 300);
    home.append_batch((300..600).map(event)).unwrap();
    let checkpoint = home.checkpoint(&key).unwrap();
    assert_eq!(away.copy_from(home.reader()).unwrap(), 300);
    assert_eq!(away.copy_from(home.reader()).unwrap(), 0);
    assert_eq!(back.copy_from(away.reader()).unwrap(), 600);
    assert_eq!(all(back.reader()), all(home.reader()));
    assert_eq!(away.checkpoint(&key).unwrap(), checkpoint);
    assert_eq!(back.checkpoint(&key).unwrap(), checkpoint);

    away.append(event(1)).unwrap();
    assert!(away.copy_from(home.reader()).unwrap_err().is_invalid_input());
    home.append_batch([event(2), event(3)]).unwrap();
    assert!(away.copy_from(home.reader()).unwrap_err().is_invalid_input());
}
