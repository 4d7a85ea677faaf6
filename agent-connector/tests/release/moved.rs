//! A release onto a workspace that has changed elsewhere since the run began.

use kumiki_agent_connector::gate::{CheckSpec, Finding, Gate, Reason};

use crate::project::*;
use crate::{describe, project, three_file_change};

fn rechecking(project: &Project) -> Gate {
    let gate = Gate::builder(&project.root, &project.state).unwrap();
    gate.recheck(true).build(project.journal.clone()).unwrap()
}

#[tokio::test]
async fn the_result_and_the_journal_say_that_the_tree_is_not_the_judged_one() {
    let project = project();
    let accepted = three_file_change(&project).await;
    let released = project.write("tests/expected", "43\n").gate().release(&accepted).await.unwrap();
    assert!(!released.is_judged_tree && released.warnings[0].contains("not the judged one"));
    assert_eq!(project.journal.records().pop().unwrap().detail["isJudgedTree"], false);
}

#[tokio::test]
async fn ignored_files_and_changed_ignore_rules_are_no_move() {
    let project = project();
    project.write("src/.gitignore", "*.log\n").write("src/build.log", "").commit();
    let accepted =
        accepted(project.attempt(contract(), &format!("{FIX}; : > src/.gitignore")).await);
    project.write("src/later.log", "");
    let released = rechecking(&project).release(&accepted).await.unwrap();
    assert!(released.is_judged_tree && released.rechecked_by.is_none(), "{released:?}");
}

#[tokio::test]
async fn a_recheck_releases_only_what_passes_on_the_workspace_as_it_is() {
    let project = project();
    let accepted = three_file_change(&project).await;
    let before = describe(project.write("tests/expected", "43\n"));
    let error = rechecking(&project).release(&accepted).await.unwrap_err();
    assert!(error.is_refused() && error.to_string().contains("ended as rejected"), "{error}");
    assert_eq!(describe(&project), before);

    project.write("tests/expected", "42\n").write("README", "new");
    let released = rechecking(&project).release(&accepted).await.unwrap();
    assert_paths(&released.written, &["src/lib.sh", "src/new/file", "src/old"]);
    let again = project.gate().reopen(&released.rechecked_by.unwrap()).await.unwrap();
    let now = again.verdict().scope.hash_tree(&project.root).unwrap();
    assert!(released.is_judged_tree && again.verdict().judged_tree == Some(now));

    let repeat = rechecking(&project).release(&accepted).await.unwrap();
    assert!(repeat.written.is_empty() && repeat.rechecked_by.is_none());
}

#[tokio::test]
async fn a_recheck_refuses_if_the_workspace_moves_again_or_the_contract_was_altered() {
    let project = project();
    let accepted = three_file_change(&project).await;
    let readme = project.write("README", "new").root.join("README");
    let busy = Gate::builder(&project.root, &project.state).unwrap().recheck(true);
    let busy = busy.on_progress(move |_| std::fs::write(&readme, "newer").unwrap());
    let error = busy.build(project.journal.clone()).unwrap().release(&accepted).await.unwrap_err();
    assert!(error.to_string().ends_with("changed during the recheck"), "{error}");

    let file = accepted.report().run_dir.join("contract.json");
    project.write(&file, project.read(&file).replace("sh tests/run.sh", "true"));
    let error = rechecking(&project).release(&accepted).await.unwrap_err();
    assert!(error.to_string().contains("cannot be read back"), "{error}");
    assert_eq!(project.read("src/lib.sh"), BROKEN);
}

#[tokio::test]
async fn a_check_written_in_rust_is_judged_again_by_the_callers_contract() {
    let contract =
        checked_by(CheckSpec::from_fn("new", |tree| match tree.join("src/new").exists() {
            true => Finding::pass(),
            false => Finding::fail("it is missing"),
        }));
    let project = project();
    let first = accepted(project.attempt(contract.clone(), "echo new > src/new").await);
    project.write("README", "new");
    let error = rechecking(&project).release(&first).await.unwrap_err();
    assert!(error.is_refused() && error.to_string().contains("judge_again"), "{error}");
    expect(&project.gate().judge_again(&first, &contract).await.unwrap(), Reason::ChecksPassed, 1);

    project.write("src/new", "mine");
    let error = project.gate().judge_again(&first, &contract).await.unwrap_err();
    assert!(error.is_refused() && error.to_string().ends_with("src/new"), "{error}");
}
