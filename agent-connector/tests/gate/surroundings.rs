//! What else the agent and the checks are given: `setup`, variables, neighbours and a temporary directory.

use kumiki_agent_connector::Invocation;
use kumiki_agent_connector::gate::ConfinementPolicy::{Auto, Landlock, Off};
use kumiki_agent_connector::gate::{Gate, Reason};

use crate::project::*;

#[tokio::test]
async fn the_agent_gets_the_result_of_setup_which_is_not_its_change() {
    let project = Project::new();
    project.write("src/lock", "old");
    let setup =
        ["sh", "-c", "mkdir deps; echo ready > deps/tool; echo new > src/lock; touch src/made"];
    let outcome = project.attempt(contract().setup(setup), &format!("cat deps/tool; {FIX}")).await;
    assert_eq!(agent_output(&outcome, 1), "ready\n");
    let accepted = accepted(outcome);
    assert_paths(&accepted.report().changed, &["src/lib.sh"]);
    assert_paths(&accepted.report().set_aside, &[]);
}

#[tokio::test]
async fn the_agent_gets_the_contracts_variables_only_if_they_are_shared() {
    for (is_shared, seen) in [(false, "\n"), (true, "value\n")] {
        let contract = contract().env("FOR_CHECKS", "value").share_env(is_shared);
        let project = Project::new();
        let outcome = project.attempt(contract, &format!("echo $FOR_CHECKS; {FIX}")).await;
        assert_eq!(agent_output(&outcome, 1), seen);
    }
}

#[tokio::test]
async fn carry_takes_patterns() {
    let project = Project::new();
    project
        .write(".gitignore", "deps\nother\n")
        .write("deps/a", "")
        .write("src/deps/b", "")
        .write("other/c", "");
    let check =
        sh("tests", "[ -e deps/a ] && [ -e src/deps/b ] && [ ! -e other ] && sh tests/run.sh");
    let outcome = project
        .attempt(checked_by(check).carry(["**/deps"]), &format!("touch src/deps/new; {FIX}"))
        .await;
    assert_paths(&accepted(outcome).report().dropped, &["src/deps/new"]);
    let error = project.gate().prepare(&contract().carry(["**/none"])).await.unwrap_err();
    assert!(error.is_invalid_input() && error.to_string().contains("carry"), "{error}");
}

#[tokio::test]
async fn a_new_output_is_never_released() {
    let project = Project::new();
    project.write("src/lock", "old");
    let contract = contract().outputs(["src/program", "src/lock"]);
    let accepted = accepted(
        project.attempt(contract, &format!("touch src/program; echo new > src/lock; {FIX}")).await,
    );
    assert_paths(&accepted.report().changed, &["src/lib.sh", "src/lock"]);
    assert_paths(&accepted.report().ignored, &["src/program"]);
}

#[tokio::test]
async fn each_process_has_a_temporary_directory_of_its_own() {
    for policy in [Auto, Off] {
        let check =
            |name| sh(name, "[ ! -e $TMPDIR/left ] && touch $TMPDIR/left && sh tests/run.sh");
        let contract = checked_by(check("first")).check(check("second")).confinement(policy);
        accepted(Project::new().attempt(contract, &format!("touch $TMPDIR/left && {FIX}")).await);
    }
}

#[tokio::test]
async fn a_sibling_of_the_workspace_is_found() {
    for policy in [Auto, Off] {
        let project = Project::new();
        project.write("../sibling/expected", "42\n");
        let check = sh("tests", "cmp ../sibling/expected tests/expected && sh tests/run.sh");
        accepted(project.attempt(checked_by(check).confinement(policy), FIX).await);
    }
}

#[tokio::test]
async fn paths_with_the_separators_of_mount_options_work() {
    let project = Project::new();
    project
        .write(".gitignore", "deps\n")
        .write("deps/a", "")
        .commit()
        .shell("mv ../project '../a b,c:d'");
    let [root, state] = ["a b,c:d", "s t,u:v"].map(|name| project.dir.path().join(name));
    let gate = Gate::new(root, state, project.journal.clone()).unwrap();
    let contract =
        checked_by(sh("tests", "[ -e deps/a ] && git cat-file -e HEAD && sh tests/run.sh"));
    accepted(gate.run(&contract, &Invocation::new(agent([FIX]))).await.unwrap());
}

#[tokio::test]
#[ignore = "needs Landlock"]
async fn under_landlock_a_check_can_make_a_cache_in_the_home_above_the_project() {
    let project = Project::new();
    let contract =
        checked_by(sh("tests", "mkdir -p ~/.cache/tool && sh tests/run.sh")).confinement(Landlock);
    accepted(
        project.attempt(contract.env("HOME", project.dir.path().to_str().unwrap()), FIX).await,
    );
}

#[tokio::test]
#[ignore = "needs root and user namespaces"]
async fn root_can_give_files_to_other_owners() {
    let outcome = Project::new()
        .attempt(checked_by(sh("tests", "touch f && chown 1000:1000 f && sh tests/run.sh")), FIX)
        .await;
    assert_confined(&outcome);
    accepted(outcome);
}

#[tokio::test]
async fn what_the_agent_made_unreadable_is_judged_all_the_same() {
    let outcome = Project::new()
        .attempt(
            contract(),
            &format!("{FIX}; mkdir junk; touch junk/a src/b; chmod 000 junk src/b"),
        )
        .await;
    let accepted = accepted(outcome);
    assert_paths(&accepted.report().changed, &["src/b", "src/lib.sh"]);
    assert_paths(&accepted.report().set_aside, &["junk/a"]);
}

#[tokio::test]
async fn a_message_cannot_be_forged_through_a_files_name() {
    let outcome =
        Project::new().attempt(contract(), r#"touch "$(printf '\033[2J\naccepted')""#).await;
    expect(&outcome, Reason::NoChange, 1);
    assert!(
        !outcome.verdict().message.contains(char::is_control),
        "{:?}",
        outcome.verdict().message
    );
}
