//! Keys, policies, signed notes and proofs: what parses prints back the same, and no change to a real
//! proof makes it prove something else.

#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;
use std::sync::LazyLock;

use kumiki_audit::{
    ConsistencyProof, InclusionProof, Policy, Proven, SignedCheckpoint, SignedStart, SignerKey,
    VerifierKey, WitnessKey,
};
use libfuzzer_sys::fuzz_target;

const KEY: &str = include_str!("../../audit/tests/fixtures/0.1/verifier.key");
const CHECKPOINT: &str = include_str!("../../audit/tests/fixtures/0.1/5.checkpoint");
const PROOF: &str = include_str!("../../audit/tests/fixtures/0.1/2.tlog-proof");

static TRUTH: LazyLock<(VerifierKey, Proven)> = LazyLock::new(|| {
    let key = KEY.parse().unwrap();
    let proven = InclusionProof::parse(PROOF).unwrap().verify(&key).unwrap();
    (key, proven)
});

fuzz_target!(|data: &[u8]| {
    let [model, high, low, removed, data @ ..] = data else { return };
    let consistency = format!("old 5\n\n{CHECKPOINT}");
    let (key, truth) = &*TRUTH;
    let witness = WitnessKey::from(key.clone());
    let policy = format!("log {key}\nwitness w {witness} url\ngroup g 1 w\nquorum g\n");
    let [origin, _, hash, _, signature] = CHECKPOINT.lines().collect::<Vec<_>>()[..] else {
        return;
    };
    let start = format!(
        "kumiki-audit/log-start@v1\norigin {origin}\nstart 4\nprev {hash}\n{hash}\n\n{signature}\n"
    );
    let models = ["", KEY, CHECKPOINT, PROOF, &consistency, &policy, &start];
    let model = models[usize::from(*model) % models.len()].as_bytes();
    let at = usize::from(u16::from_be_bytes([*high, *low])) % (model.len() + 1);
    let rest = model.get(at + usize::from(*removed)..).unwrap_or_default();
    let text = [&model[..at], data, rest].concat();

    if let Ok(start) = SignedStart::parse(&text) {
        prints_back(&start);
        assert!(start.verify(key).is_err(), "that key has signed no start");
    }
    if let Ok(policy) = Policy::parse(&text)
        && SignedCheckpoint::parse(CHECKPOINT).unwrap().verify_with(&policy).is_ok()
    {
        // Nobody has cosigned it. The word may be in UTF-16.
        let letters: Vec<u8> = text.iter().copied().filter(|&byte| byte != 0).collect();
        assert!(letters.windows(4).any(|word| word == b"none"));
    }
    if let Ok(checkpoint) = SignedCheckpoint::parse(&text) {
        prints_back(&checkpoint);
        assert!(checkpoint.verify(key).ok().is_none_or(|seen| seen == *truth.checkpoint()));
    }
    if let Ok(proof) = InclusionProof::parse(&text) {
        prints_back(&proof);
        assert!(proof.verify(key).ok().is_none_or(|seen| seen == *truth));
    }
    if let Ok(proof) = ConsistencyProof::parse(&text) {
        prints_back(&proof);
        let seen = proof.verify(truth.checkpoint(), key);
        assert!(seen.ok().is_none_or(|seen| seen == *truth.checkpoint()));
    }
    let text = String::from_utf8_lossy(&text);
    if let Ok(parsed) = text.parse::<VerifierKey>() {
        prints_back(&parsed);
    }
    if let Ok(parsed) = text.parse::<WitnessKey>() {
        prints_back(&parsed);
    }
    // A public key taken as a seed gives another id.
    assert!(format!("PRIVATE+KEY+{text}").parse::<SignerKey>().is_err());
});

fn prints_back<T: Display + Debug + PartialEq + FromStr<Err: Debug>>(value: &T) {
    assert_eq!(&value.to_string().parse::<T>().unwrap(), value);
}
