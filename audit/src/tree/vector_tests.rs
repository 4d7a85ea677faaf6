//! Checks trees, notes and proofs against what other implementations produce.

use std::ops::Range;
use std::path::{Path, PathBuf};

use base64::Engine;
use serde_json::Value;

use super::merkle;
use super::proof::InclusionProof;
use crate::format::{Hash, Note, SignedCheckpoint, SignerKey, VerifierKey};

fn vectors(name: &str) -> Value {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data");
    let data = std::env::var_os("KUMIKI_TEST_DATA").map_or_else(beside, PathBuf::from);
    let path = data.join("merkle").join(name);
    let bytes = std::fs::read(&path).unwrap_or_else(|e| panic!("{}: {e}", path.display()));
    serde_json::from_slice(&bytes).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().filter(|list| !list.is_empty()).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn unhex(value: &Value) -> Vec<u8> {
    base16ct::mixed::decode_vec(text(value)).unwrap()
}

fn hash(value: &Value) -> Option<Hash> {
    text(value).parse().ok()
}

fn hashes(value: &Value) -> Option<Vec<Hash>> {
    value.as_array().unwrap().iter().map(hash).collect()
}

fn numbered_leaves(count: u64) -> Vec<Hash> {
    (0..count).map(|n| Hash::leaf(format!("leaf {n}").as_bytes())).collect()
}

fn proof(leaves: &[Hash], path: Vec<Range<u64>>) -> Vec<Hash> {
    path.iter()
        .map(|node| merkle::root_of(&leaves[node.start as usize..node.end as usize]))
        .collect()
}

#[test]
#[ignore = "needs the Merkle vectors in $KUMIKI_TEST_DATA"]
fn rfc_6962_roots_and_proofs() {
    let file = vectors("rfc6962.json");
    let leaves: Vec<_> = list(&file["leaves_hex"]).iter().map(|l| Hash::leaf(&unhex(l))).collect();
    assert_eq!(Some(&leaves), hashes(&file["leaf_hashes"]).as_ref());
    let roots = (0..=leaves.len()).map(|size| merkle::root_of(&leaves[..size]));
    assert_eq!(Some(roots.collect()), hashes(&file["roots_by_size"]));

    let holds = |case: &Value, from: &str, known: &str, check: fn(_, _, &[Hash], _, _) -> bool| {
        let (known, proof, root) =
            (hash(&case[known])?, hashes(&case["proof"])?, hash(&case["root"])?);
        check(number(&case[from]), known, &proof, number(&case["size"]), root).then_some(())
    };
    for case in list(&file["inclusion"]) {
        let valid = holds(case, "index", "leaf_hash", merkle::includes).is_some();
        assert_eq!(valid, case["valid"], "inclusion {}", case["id"]);
    }
    for case in list(&file["consistency"]) {
        let valid = holds(case, "old_size", "old_root", merkle::extends).is_some();
        assert_eq!(valid, case["valid"], "consistency {}", case["id"]);
    }
}

#[test]
#[ignore = "needs the Merkle vectors in $KUMIKI_TEST_DATA"]
fn go_tlog_roots_and_proofs() {
    let (file, leaves) = (vectors("tlog_go.json"), numbered_leaves(100_000));
    for case in list(&file["roots"]) {
        let root = merkle::root_of(&leaves[..number(&case["size"]) as usize]);
        assert_eq!(Some(root), hash(&case["root"]));
    }
    for case in list(&file["inclusion"]) {
        let path = merkle::inclusion_path(number(&case["index"]), number(&case["size"]));
        assert_eq!(Some(proof(&leaves, path)), hashes(&case["proof"]));
    }
    for case in list(&file["consistency"]) {
        let path = merkle::consistency_path(number(&case["old_size"]), number(&case["size"]));
        assert_eq!(Some(proof(&leaves, path)), hashes(&case["proof"]));
    }

    let (mut roots, mut inclusion, mut consistency) = (Vec::new(), Vec::new(), Vec::new());
    for size in 1..=number(&file["exhaustive"]["max_size"]) {
        roots.push(merkle::root_of(&leaves[..size as usize]));
        for index in 0..size {
            inclusion.extend(proof(&leaves, merkle::inclusion_path(index, size)));
            consistency.extend(proof(&leaves, merkle::consistency_path(index + 1, size)));
        }
    }
    for (name, all) in [("roots", roots), ("inclusion", inclusion), ("consistency", consistency)] {
        let digest = Hash::of(&all.iter().map(|hash| &hash.0[..]).collect::<Vec<_>>());
        assert_eq!(Some(digest), hash(&file["exhaustive"][name]), "{name}");
    }
}

#[test]
#[ignore = "needs the Merkle vectors in $KUMIKI_TEST_DATA"]
fn go_checkpoints_are_signed_byte_for_byte_and_tlog_proofs_verify() {
    let file = vectors("tlog_go.json");
    let key: VerifierKey = text(&file["vkey"]).parse().unwrap();
    let seed =
        base64::prelude::BASE64_STANDARD.encode([vec![1], unhex(&file["seed_hex"])].concat());
    let id = u32::from_be_bytes(key.id());
    let signer: SignerKey = format!("PRIVATE+KEY+{}+{id:08x}+{seed}", key.name()).parse().unwrap();
    assert_eq!(signer.verifier_key().to_string(), file["vkey"]);
    for case in list(&file["checkpoints"]) {
        let size = number(&case["size"]);
        let root = merkle::root_of(&numbered_leaves(size));
        let signed = SignedCheckpoint::sign(key.name().to_owned(), size, root, &signer).unwrap();
        assert_eq!(signed.to_string(), case["note"]);
    }
    for case in list(&file["tlog_proofs"]) {
        let proof = InclusionProof::parse(text(&case["text"])).unwrap();
        assert_eq!(proof.to_string(), case["text"]);
        proof.verify_leaf(text(&case["leaf_utf8"]).as_bytes(), &key).unwrap();
        assert!(proof.verify_leaf(b"another leaf", &key).unwrap_err().is_unverified());
    }
}

#[test]
#[ignore = "needs the Merkle vectors in $KUMIKI_TEST_DATA"]
fn published_notes() {
    for case in list(&vectors("signed_note.json")["cases"]) {
        let note = Note::parse(text(&case["note"])).unwrap();
        let keys = list(&case["vkeys"]).iter().map(|key| text(key).parse().unwrap());
        let verified = keys.filter(|key| note.verify(key).is_ok()).count();
        assert_eq!(verified, case["verified"], "{}", case["id"]);
        assert!(case["text"].as_str().is_none_or(|text| text == note.text));
        assert_eq!(note.to_string(), case["note"]);
        if let Some(secret) = case["published_test_skey"].as_str() {
            let signer: SignerKey = secret.parse().unwrap();
            assert_eq!(Note::sign(note.text.clone(), &signer).unwrap(), note);
        }
    }
}

#[test]
#[ignore = "needs the Merkle vectors in $KUMIKI_TEST_DATA"]
fn tessera_checkpoints() {
    let file = vectors("tessera_log.json");
    let key = text(&file["vkey"]).parse().unwrap();
    let entries = list(&file["entries_utf8"]).iter();
    let leaves: Vec<_> = entries.map(|entry| Hash::leaf(text(entry).as_bytes())).collect();
    for (size, note) in list(&file["checkpoints_by_size"]).iter().enumerate() {
        let checkpoint = SignedCheckpoint::parse(text(note)).unwrap().verify(&key).unwrap();
        assert_eq!(checkpoint.size(), size as u64);
        assert_eq!(checkpoint.root(), merkle::root_of(&leaves[..size]));
    }
}

/// Needs no outside data: every proof of every small tree holds, and no altered one does.
#[test]
fn proofs_hold_exactly_when_they_are_intact() {
    let leaves = numbered_leaves(20);
    let altered = |proof: &[Hash]| {
        let swap = |at: usize| [&proof[..at], &[Hash::leaf(b"x")], &proof[at + 1..]].concat();
        let mut all: Vec<Vec<Hash>> = (0..proof.len()).map(swap).collect();
        all.extend(proof.split_last().map(|(_, shorter)| shorter.to_vec()));
        all.push([proof, &leaves[..1]].concat());
        all
    };
    for size in 1..=20 {
        let root = merkle::root_of(&leaves[..size as usize]);
        for (index, &leaf) in (0..size).zip(&leaves) {
            let holds = |proof: &[Hash]| merkle::includes(index, leaf, proof, size, root);
            let good = proof(&leaves, merkle::inclusion_path(index, size));
            assert!(holds(&good) && !altered(&good).iter().any(|bad| holds(bad)));

            let old_root = merkle::root_of(&leaves[..=index as usize]);
            let holds = |proof: &[Hash]| merkle::extends(index + 1, old_root, proof, size, root);
            let good = proof(&leaves, merkle::consistency_path(index + 1, size));
            assert!(holds(&good) && !altered(&good).iter().any(|bad| holds(bad)));
            assert!(!merkle::extends(index + 1, Hash::leaf(b"x"), &good, size, root));
        }
    }
}
