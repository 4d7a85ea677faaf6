//! What the first release stored must stay readable. The fixtures are never written again.

#![cfg(all(feature = "gate", feature = "audit"))]

use std::fs;
use std::path::{Path, PathBuf};

use kumiki::agent_connector::gate::{Contract, Gate, Outcome, OutcomeKind};
use kumiki::audit::Log;
use kumiki::{AuditJournal, Receipt};

/// A copy outside the checkout, since opening a log and a gate writes to them.
fn fixtures() -> (tempfile::TempDir, PathBuf) {
    let dir = tempfile::tempdir().unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release-1");
    let copy = dir.path().join("release-1");
    copy_all(&source, &copy);
    (dir, copy)
}

fn copy_all(from: &Path, to: &Path) {
    if from.is_file() {
        fs::copy(from, to).unwrap();
        return;
    }
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        copy_all(&entry.path(), &to.join(entry.file_name()));
    }
}

fn receipt(fixtures: &Path) -> Receipt {
    let key = fs::read_to_string(fixtures.join("verifier.key")).unwrap().trim().parse().unwrap();
    let run = fs::read_dir(fixtures.join("state/runs")).unwrap().next().unwrap().unwrap().path();
    Receipt::verify_file(run.join("receipt.tlog-proof"), &key).unwrap()
}

#[test]
fn the_receipt_still_binds_its_tree_its_contract_and_its_log() {
    let (_dir, fixtures) = fixtures();
    let receipt = receipt(&fixtures);
    assert_eq!(receipt.outcome(), OutcomeKind::Accepted);
    receipt.verify_tree(fixtures.join("workspace")).unwrap();
    let contract = Contract::load(fixtures.join("contract.json")).unwrap();
    assert_eq!(receipt.verdict().contract_hash, Some(contract.digest()));
    let log = Log::open(fixtures.join("state/audit")).unwrap();
    assert!(log.reader().verification().checkpoint(receipt.checkpoint()).run().unwrap().is_valid());
}

#[tokio::test]
async fn the_stored_run_still_reopens() {
    let (_dir, fixtures) = fixtures();
    let verdict = receipt(&fixtures).verdict().clone();
    let journal = AuditJournal::new(Log::open(fixtures.join("state/audit")).unwrap());
    let gate = Gate::new(fixtures.join("workspace"), fixtures.join("state"), journal).unwrap();
    let Outcome::Accepted(accepted) = gate.reopen(&verdict.run_id).await.unwrap() else {
        panic!("it was accepted")
    };
    let report = accepted.report();
    assert_eq!(*report.verdict, verdict);
    assert_eq!(
        (&report.changed[..], &report.set_aside[..]),
        (&["src/answer".into()][..], &["stray".into()][..])
    );
}
