use kumiki_audit::{Event, Log, strategies};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::support::{Files, all, event, key};

fn written(events: Vec<Event>, segment_bytes: u64) -> Files {
    let files = Files::with_entries(0);
    let builder = Log::builder().segment_bytes(segment_bytes).dangerously_skip_fsync(true);
    builder.open(files.path()).unwrap().append_batch(events).unwrap();
    files
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if cfg!(windows) { 8 } else { 64 },
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_events_come_back_and_can_be_proven(
        events in strategies::events(1..12),
        segment_bytes in 1..3000u64,
        chosen: Index,
    ) {
        let files = written(events.clone(), segment_bytes);
        let entries = all(&files.reader());
        let read = entries.iter().map(|e| {
            Event::new(e.actor(), e.action(), e.result()).detail(e.detail::<Value>().unwrap())
        });
        prop_assert_eq!(read.collect::<Vec<_>>(), events);

        let (entry, key) = (chosen.get(&entries), key());
        let proven = files.open().prove(entry.seq(), &key)?.verify(&key.verifier_key())?;
        prop_assert_eq!(proven.entry(), entry);
        prop_assert!(files.reader().verification().checkpoint(proven.checkpoint()).run()?.is_valid());
    }

    #[test]
    fn any_changed_byte_is_caught_at_its_entry(
        events in strategies::events(1..8),
        at: Index,
        flip in 1..=255u8,
    ) {
        let files = written(events, u64::MAX);
        let mut bytes = files.bytes();
        let at = at.index(bytes.len());
        let position = bytes[..at].iter().filter(|&&byte| byte == b'\n').count();
        bytes[at] ^= flip;
        files.set_bytes(bytes);
        prop_assert_eq!(files.verify().broken_at(), Some(position as u64));
    }

    #[test]
    fn any_cut_keeps_every_whole_entry(
        events in strategies::events(1..8),
        cut: Index,
        zeros in prop_oneof![Just(0), 1..600usize],
    ) {
        let files = written(events, u64::MAX);
        let (bytes, before) = (files.bytes(), all(&files.reader()));
        let cut = cut.index(bytes.len());
        let whole = bytes[..=cut].iter().filter(|&&byte| byte == b'\n').count();
        files.set_bytes([&bytes[..cut], &vec![0; zeros]].concat());
        files.open().append(event(0))?;
        prop_assert!(files.verify().is_valid());
        prop_assert_eq!(&all(&files.reader())[..whole], &before[..whole]);
    }
}
