//! Reading a tlog-policy, and what it lets through. Cosignatures are made here from the
//! specification, not by this crate's witness.

use base64::prelude::{BASE64_STANDARD, Engine};
use kumiki_audit::{Checkpoint, Policy, Result, SignedCheckpoint, Signer, SignerKey, WitnessKey};

use crate::support::{Files, key};

struct Parties {
    log: SignerKey,
    witnesses: [SignerKey; 4],
    checkpoint: String,
}

impl Parties {
    fn new() -> Self {
        let log = key();
        let checkpoint = Files::with_entries(3).open().checkpoint(&log).unwrap().to_string();
        let witnesses = ["a", "b", "c", "d"].map(|name| SignerKey::generate(name).unwrap());
        Self { log, witnesses, checkpoint }
    }

    fn witness_key(&self, index: usize) -> WitnessKey {
        self.witnesses[index].verifier_key().into()
    }

    /// A policy that lists everyone on its first five lines, and ends in `rules`.
    fn policy(&self, rules: &str) -> String {
        let witness = |index| {
            let key = self.witness_key(index);
            format!("witness {} {key}\n", key.name())
        };
        format!(
            "log {}\n{}{rules}\n",
            self.log.verifier_key(),
            (0..4).map(witness).collect::<String>()
        )
    }

    fn cosignature(&self, index: usize, signed_time: u64, stated_time: u64) -> String {
        let (key, body) = (self.witness_key(index), self.checkpoint.split_once("\n\n").unwrap().0);
        let message = format!("cosignature/v1\ntime {signed_time}\n{body}\n");
        let signature = self.witnesses[index].sign(message.as_bytes()).unwrap();
        let id = u32::from_str_radix(key.to_string().split('+').nth(1).unwrap(), 16).unwrap();
        let bytes = [&id.to_be_bytes()[..], &stated_time.to_be_bytes(), &signature].concat();
        format!("\u{2014} {} {}\n", key.name(), BASE64_STANDARD.encode(bytes))
    }

    fn verify(&self, lines: &str, policy: &Policy) -> Result<Checkpoint> {
        SignedCheckpoint::parse(format!("{}{lines}", self.checkpoint))?.verify_with(policy)
    }
}

#[test]
fn a_quorum_is_met_by_exactly_the_sets_that_its_groups_allow() {
    let parties = Parties::new();
    let policy = parties.policy("group abc 2 a b c\ngroup both all abc d\nquorum both");
    let policy = Policy::parse(policy).unwrap();
    for set in 0..16u32 {
        let members = (0..4).filter(|index| set >> index & 1 == 1);
        // Each line is there twice, and must count once.
        let lines: String =
            members.map(|index| parties.cosignature(index, 9, 9).repeat(2)).collect();
        match parties.verify(&lines, &policy) {
            Ok(checkpoint) => {
                assert!(set >= 8 && set.count_ones() >= 3, "{set:04b}");
                assert_eq!(checkpoint.cosignatures().len() as u32, set.count_ones());
                assert_eq!(checkpoint.cosignatures()[0].time().as_second(), 9);
            }
            Err(error) => assert!(error.is_unverified() && (set < 8 || set.count_ones() < 3)),
        }
    }
}

#[test]
fn a_wrong_cosignature_by_a_known_witness_is_fatal_and_a_stranger_s_is_skipped() {
    let (parties, strangers) = (Parties::new(), Parties::new());
    let policy = Policy::parse(parties.policy("quorum a")).unwrap();
    let good = parties.cosignature(0, 9, 9);
    assert!(parties.verify(&(strangers.cosignature(0, 9, 9) + &good), &policy).is_ok());
    assert!(parties.verify(&strangers.cosignature(0, 9, 9), &policy).is_err());
    for (signed, stated) in [(9, 10), (0, 0), (u64::MAX, u64::MAX)] {
        let error = parties.verify(&(parties.cosignature(1, signed, stated) + &good), &policy);
        assert!(error.unwrap_err().to_string().contains("the cosignature of b"));
    }
    // Witnesses alone are not enough.
    let (body, _) = parties.checkpoint.split_once('\u{2014}').unwrap();
    assert!(
        SignedCheckpoint::parse(format!("{body}{good}")).unwrap().verify_with(&policy).is_err()
    );
}

#[test]
fn the_key_and_the_origin_can_be_demanded() {
    let parties = Parties::new();
    let origin = parties.checkpoint.lines().next().unwrap();
    let policy = || Policy::from(parties.log.verifier_key());
    assert_eq!(parties.verify("", &policy().origin(origin)).unwrap().origin(), origin);
    let error = parties.verify("", &policy().origin("example.com/audit")).unwrap_err();
    assert!(error.is_unverified() && error.to_string().contains("it is for the log"), "{error}");

    let no_logs = Policy::parse("quorum none").unwrap();
    assert!(parties.verify("", &no_logs).unwrap_err().to_string().contains("lists no log"));
    assert!(parties.verify("", &no_logs.clone().key(parties.log.verifier_key()).unwrap()).is_ok());
    assert!(parties.verify("", &no_logs.key(key().verifier_key()).unwrap()).is_err());
    assert!(policy().key(key().verifier_key()).unwrap_err().is_invalid_input());
}

#[test]
fn a_policy_reads_the_same_however_it_was_saved() {
    let text = Parties::new().policy("group g any a b\nquorum g");
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spaced = text.replace(' ', " \t").replace('\n', " \n\n  # note\n\t");
    let latin1 = [b"# Z\xFCrich\n", text.trim_end().as_bytes()].concat();
    for saved in [windows.as_bytes(), &utf16, spaced.as_bytes(), &latin1] {
        assert_eq!(Policy::parse(saved).unwrap(), Policy::parse(&text).unwrap());
    }
}

#[test]
fn a_policy_that_could_miscount_is_refused_with_its_line() {
    let parties = Parties::new();
    let as_log = parties.witnesses[0].verifier_key();
    let too_many: String = (0..300).map(|n| format!("group g{} any g{n}\n", n + 1)).collect();
    for (rules, cause) in [
        (String::new(), "no quorum line"),
        ("quorum a\nquorum none".into(), "line 7: there is a quorum line already"),
        ("quorum e".into(), "line 6: no earlier line defines"),
        ("group g 2 a a".into(), "\"a\" is a member twice"),
        ("group g any a\ngroup h all g a".into(), "\"a\" is a member twice"),
        ("group g 0 a".into(), "from 1 to that many"),
        ("group g 2 a".into(), "from 1 to that many"),
        ("group g all".into(), "a group has members"),
        ("group g any none".into(), "no earlier line defines"),
        ("group none any a".into(), "is taken"),
        ("group a any b".into(), "is taken"),
        ("quorum a b".into(), "line 6: expected"),
        ("quorum a\u{b}".into(), "control character"),
        (format!("witness e {}", parties.witness_key(0)), "the same public key"),
        (format!("log {}", parties.log.verifier_key()), "the same public key"),
        (
            format!("witness e {as_log}"),
            &format!("as a witness's it is {}", parties.witness_key(0)),
        ),
        (format!("witness e x{}", parties.witness_key(0)), "its id does not match"),
        (format!("group g0 any a\n{too_many}"), "limit of 256 groups"),
        ("#".repeat(1 << 20), "over the limit"),
    ] {
        let error = Policy::parse(parties.policy(&rules)).unwrap_err();
        assert!(error.is_invalid_input() && error.to_string().contains(cause), "{error}");
    }
}
