//! Other spellings of a name, on the systems that take them for the same.

#![cfg(any(windows, target_vendor = "apple"))]

use std::fs;
use std::path::Path;

use kumiki_agent_connector::gate::{CheckSpec, Contract, Reason};

use crate::project::{accepted, assert_paths, expect};
use crate::{CHECK, by_hand, contents, contract, project, write};

/// It takes two steps, because Wine does nothing for a rename that changes only case.
fn respell(root: &Path, from: &str, to: &str) {
    fs::rename(root.join(from), root.join("between")).unwrap();
    fs::rename(root.join("between"), root.join(to)).unwrap();
}

fn all_but_tests() -> Contract {
    let check = CheckSpec::command("tests", CHECK.split(' '));
    Contract::new("Make the answer right.").writable(["**", "!tests", "!fixtures"]).check(check)
}

#[tokio::test]
async fn another_case_is_no_way_round_writable() {
    let outcome = by_hand(&project(), all_but_tests(), |root| {
        respell(root, "tests", "TESTS");
        write(root, "TESTS/expected", "0");
        write(root, "Fixtures/new", "");
        write(root, ".GIT/hooks/pre-commit", "");
        write(root, "src/__PYCACHE__/planted.pyc", "");
    })
    .await;
    expect(&outcome, Reason::NoChange, 1);
    let set_aside = ["Fixtures/new", "TESTS", "tests/expected"];
    assert_paths(&outcome.report().set_aside, &set_aside);
}

#[tokio::test]
async fn a_file_keeps_its_spelling_and_its_edit_is_released() {
    let project = project();
    let mut expected = contents(&project.root);
    let outcome = by_hand(&project, contract(), |root| {
        respell(root, "src/old", "src/OLD");
        fs::remove_file(root.join("src/answer")).unwrap();
        write(root, "src/Answer", "42");
    })
    .await;
    assert_paths(&outcome.report().changed, &["src/answer"]);
    assert_paths(&outcome.report().set_aside, &["src/OLD"]);
    assert!(project.gate().release(&accepted(outcome)).await.unwrap().is_judged_tree);
    expected.insert("src/answer".into(), "42".into());
    assert_eq!(contents(&project.root), expected);
}

#[tokio::test]
async fn a_hidden_file_is_hidden_in_any_case_and_cannot_be_replaced() {
    let project = project();
    let check = CheckSpec::command("tests", CHECK.split(' ')).hidden(true);
    let contract = Contract::new("Guess.").writable(["**"]).hidden_files(["Tests/EXPECTED"]);
    let outcome = by_hand(&project, contract.check(check), |root| {
        assert!(!root.join("tests/expected").exists());
        write(root, "tests/Expected", "7");
        write(root, "src/answer", "7");
    })
    .await;
    expect(&outcome, Reason::CheckFailed, 1);
    assert_paths(&outcome.report().changed, &["src/answer"]);
}

#[test]
fn a_state_directory_cannot_be_in_the_workspace_by_another_case() {
    let project = project();
    let state = project.root.with_file_name("PROJECT").join("state");
    let gate =
        kumiki_agent_connector::gate::Gate::new(&project.root, state, project.journal.clone());
    assert!(gate.unwrap_err().to_string().contains("overlaps the workspace"));
}
