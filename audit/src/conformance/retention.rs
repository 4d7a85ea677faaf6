//! What a store with [`Retention`](crate::Retention) must do.

use std::thread;

use super::place::{Place, all, event, key};
use crate::error::Result;
use crate::format::FaultKind;
use crate::store::Query;

/// Reading an entry before the start fails as pruned. The remaining entries can be read and
/// verified, and the chain continues after them.
pub fn a_pruned_log_goes_on_from_its_signed_start<P: Place>() {
    let (place, key) = (P::fresh(), key());
    let log = place.open();
    log.append_batch((0..1500).map(event)).unwrap();
    let whole = all(log.reader());
    assert!(log.prune(1501, &key).unwrap_err().is_invalid_input());
    assert_eq!(log.prune(0, &key).unwrap().dropped, 0);
    assert_eq!(place.reader().start().unwrap(), None);

    let mut start = 0;
    for before in [700, 1500] {
        let pruned = log.prune(before, &key).unwrap();
        assert!((start + 1..=before.min(1499)).contains(&pruned.start), "{pruned:?}");
        assert_eq!(pruned.dropped, pruned.start - start);
        start = pruned.start;
        assert_eq!(log.prune(before / 2, &key).unwrap().start, start);

        let reader = place.reader();
        assert_eq!(all(&reader), whole[start as usize..]);
        assert_eq!(
            reader.entries_from_end(Query::new()).map(Result::unwrap).count() as u64,
            1500 - start
        );
        for gone in [0, start - 1] {
            assert!(reader.entry(gone).unwrap_err().is_pruned());
        }
        let from_1 = || Query::new().start(1);
        assert!(reader.entries(from_1()).next().unwrap().unwrap_err().is_pruned());
        assert!(reader.entries_from_end(from_1()).last().unwrap().unwrap_err().is_pruned());

        let report = reader.verification().key(&key.verifier_key()).threads(2).run().unwrap();
        assert_eq!((report.fault(), report.start(), report.entries()), (None, start, 1500));
        assert_eq!(reader.verify().unwrap().fault().unwrap().kind(), FaultKind::UntrustedStart);
    }
    assert_eq!(log.append(event(0)).unwrap().seq, 1500);
    assert_eq!(place.open().append(event(0)).unwrap().seq, 1501);
}

/// Pruning changes no checkpoint and no proof, and older checkpoints can still be checked.
pub fn pruning_changes_nothing_that_is_signed<P: Place>() {
    let (places, key) = ([P::fresh(), P::fresh()], key());
    let ([log, twin], trusted) = (places.each_ref().map(P::open), key.verifier_key());
    let (mut size, mut earlier) = (0, Vec::new());
    for (next, before) in [(3, 0), (300, 256), (700, 513), (1024, 1024), (2500, 1999)] {
        log.append_batch((size..next).map(event)).unwrap();
        twin.copy_from(log.reader()).unwrap();
        size = next;
        let start = log.prune(before, &key).unwrap().start;
        for seq in [start, size - 1] {
            assert_eq!(log.prove(seq, &key).unwrap(), twin.prove(seq, &key).unwrap());
        }
        earlier.push(log.checkpoint(&key).unwrap().verify(&trusted).unwrap());
        for old in &earlier {
            let proof = log.prove_consistency(old.size(), &key).unwrap();
            assert_eq!(proof, twin.prove_consistency(old.size(), &key).unwrap());
            let report = places[0].reader().verification().checkpoint(old).run().unwrap();
            assert!(report.is_valid(), "{report}");
        }
    }
    assert!(log.prove(0, &key).unwrap_err().is_pruned());
}

/// An archive verifies both alone and joined to its log, and a pruned log can be copied.
pub fn archives_verify_and_join_the_rest<P: Place>() {
    let (places, key) = ([P::fresh(), P::fresh(), P::fresh(), P::fresh()], key());
    let ([log, first, second, copy], trusted) =
        (places.each_ref().map(P::open), key.verifier_key());
    log.append_batch((0..2000).map(event)).unwrap();
    let whole = all(log.reader());
    let signed = log.checkpoint(&key).unwrap();
    let prune = |before, archive| log.pruning(before).archive(archive).run(&key);
    assert!(prune(500, &log).unwrap_err().is_invalid_input());
    prune(500, &first).unwrap();
    let seam = prune(1000, &first).unwrap().start;
    let start = prune(1600, &second).unwrap().start;

    assert_eq!(first.reader().verify().unwrap().to_string(), format!("valid: {seam} entries"));
    let report = second.reader().verification().key(&trusted).run().unwrap();
    assert_eq!((report.fault(), report.start(), report.entries()), (None, seam, start));
    let joined = log.reader().with_archive(second.reader()).with_archive(first.reader());
    assert_eq!(joined.verify().unwrap().to_string(), "valid: 2000 entries");
    assert_eq!(all(&joined), whole);
    let with_a_gap = log.reader().with_archive(first.reader()).verify().unwrap();
    assert_eq!(with_a_gap.broken_at(), Some(seam));

    assert_eq!(copy.copy_from(log.reader()).unwrap(), 2000 - start);
    assert_eq!(places[3].open().checkpoint(&key).unwrap(), signed);
    assert_eq!(copy.prove_consistency(7, &key).unwrap(), log.prove_consistency(7, &key).unwrap());
    assert!(first.copy_from(log.reader()).unwrap_err().is_pruned());
    first.copy_from(&joined).unwrap();
    assert_eq!(all(first.reader()), whole);
}

/// Appending, signing and verifying never fail because others prune meanwhile.
pub fn others_work_while_a_log_is_pruned<P: Place>() {
    let (place, key) = (P::fresh(), key());
    place.open().append(event(0)).unwrap();
    let write = || {
        let log = place.open();
        for _ in 0..20 {
            log.append_batch((0..100).map(event)).unwrap();
        }
    };
    let prune = || {
        let log = place.open();
        log.prune(log.sync().unwrap(), &key).unwrap();
    };
    let check = || {
        let checkpoint =
            place.open().checkpoint(&key).unwrap().verify(&key.verifier_key()).unwrap();
        let report = place.reader().verification().checkpoint(&checkpoint).run().unwrap();
        assert!(report.is_valid(), "{report}");
    };
    thread::scope(|outer| {
        let writers = [outer.spawn(write), outer.spawn(write)];
        while !writers.iter().all(|writer| writer.is_finished()) {
            thread::scope(|scope| {
                scope.spawn(prune);
                scope.spawn(prune);
                check();
            });
        }
    });
    prune();
    let report = place.reader().verification().key(&key.verifier_key()).run().unwrap();
    assert!(report.is_valid() && report.start() > 3000 && report.entries() == 4001, "{report}");
}
