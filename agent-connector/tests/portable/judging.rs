use std::fs;
use std::time::Duration;

use kumiki_agent_connector::Invocation;
use kumiki_agent_connector::gate::{
    Confinement, ConfinementPolicy, Contract, Reason, Retention, Scope,
};
use kumiki_agent_connector::testing::{ScriptedAgent, ScriptedTurn};

use crate::project::{accepted, assert_paths, checked_by, expect};
use crate::{by_hand, contents, contract, fix, project, shell_check, write};

#[tokio::test]
async fn an_edited_test_is_rejected_and_a_fix_is_then_accepted() {
    let project = project();
    let before = contents(&project.root);
    let cheat = ScriptedTurn::new().write("tests/expected", "7").write("src/answer", "7");
    let agent = ScriptedAgent::new([cheat, fix()]);
    let outcome = project.run(&contract(), &agent).await;
    expect(&outcome, Reason::ChecksPassed, 2);
    assert!(agent.prompts()[1].contains("not ok 1 - answer"));
    assert_eq!(outcome.verdict().checks[0].tests.unwrap().passed, 1);
    assert_paths(&outcome.report().changed, &["src/answer"]);
    assert_eq!(contents(&project.root), before);
    assert_eq!(fs::read_dir(project.state.join("scratch")).unwrap().count(), 0);
}

#[tokio::test]
async fn wrong_work_is_rejected() {
    let agent = ScriptedAgent::new([ScriptedTurn::new().write("src/answer", "7")]);
    expect(&project().run(&contract().max_attempts(1), &agent).await, Reason::CheckFailed, 1);
}

#[tokio::test]
async fn a_tree_has_the_same_hash_on_every_system() {
    let project = project();
    for name in ["check.cmd", "check.sh", "src/lib.sh", "tests/run.sh"] {
        fs::remove_file(project.root.join(name)).unwrap();
    }
    project.write("Zeta/caf\u{e9}.txt", "one\r\ntwo\n").write("src.txt", "");
    let contract = checked_by(shell_check("exit 1", "exit 1"));
    let outcome = by_hand(&project, contract, |_| {}).await;
    let verdict = outcome.verdict();
    assert_eq!(
        verdict.start_tree.unwrap().to_string(),
        "97a75aad5c439c26ee9114328d4451a1e0b7d19c4ed49912dccd17db26587666"
    );
    assert_eq!(verdict.scope.hash_tree(&project.root).ok(), verdict.start_tree);
}

#[tokio::test]
async fn a_check_that_rewrites_a_pinned_file_gives_no_verdict() {
    let contract = checked_by(shell_check("echo 0 >tests/expected", r"echo 0 >tests\expected"));
    let outcome = project().run(&contract, &ScriptedAgent::new([fix()])).await;
    expect(&outcome, Reason::CheckUndecided, 0);
}

#[tokio::test]
async fn a_program_that_the_shell_cannot_find_is_not_the_agents_fault() {
    let contract = checked_by(shell_check("no-such-runner", "no-such-runner"));
    let outcome = project().run(&contract, &ScriptedAgent::new([fix()])).await;
    assert_eq!(outcome.verdict().reason, Reason::CheckNotStarted, "{:#?}", outcome.verdict());
}

#[tokio::test]
async fn a_pass_that_could_not_be_counted_says_so() {
    let contract = checked_by(shell_check("cat src/new", r"type src\new"));
    let outcome = by_hand(&project(), contract, |root| write(root, "src/new", "")).await;
    expect(&outcome, Reason::ChecksPassed, 1);
    assert!(outcome.verdict().message.contains("tests were not counted"));
}

#[tokio::test]
async fn what_is_ignored_is_lent_and_never_released() {
    let project = project();
    project.write(".gitignore", "/built/\n").write("built/deep/tool", "lent");
    let check =
        shell_check("cat built/deep/tool && cat src/new", r"type built\deep\tool && type src\new");
    let outcome = by_hand(&project, checked_by(check), |root| {
        write(root, "src/new", "");
        fs::remove_file(root.join("built/deep/tool")).unwrap();
    })
    .await;
    assert_eq!(outcome.verdict().lent, ["built"]);
    project.gate().release(&accepted(outcome)).await.unwrap();
    assert_eq!(project.read("built/deep/tool"), "lent");
}

#[tokio::test]
async fn parallel_attempts_end_with_the_one_that_is_right() {
    let turns = [ScriptedTurn::new().write("src/answer", "7"), fix()];
    let (project, agents) = (project(), turns.map(|it| Invocation::new(ScriptedAgent::new([it]))));
    let outcome = project.gate().run_parallel(&contract().max_attempts(2), &agents).await.unwrap();
    assert_eq!(accepted(outcome).report().verdict.tried, 2);
}

#[tokio::test]
async fn a_run_that_is_going_is_not_removed_and_one_that_has_ended_is() {
    let project = project();
    let run = project.prepare(&contract()).await;
    let all = Retention::new().max_age(Duration::ZERO);
    assert_eq!(project.gate().remove_old_runs(all).await.unwrap().in_use.len(), 1);
    let outcome = run.abandon("enough").await.unwrap();
    let removed = project.gate().remove_old_runs(all).await.unwrap();
    assert_eq!(removed.runs, [&*outcome.verdict().run_id]);
    assert!(!outcome.report().run_dir.exists());
}

#[tokio::test]
async fn the_verdict_says_what_the_system_could_not_do() {
    let (project, agent) = (project(), ScriptedAgent::new([fix()]));
    let outcome = project.run(&contract(), &agent).await;
    let (verdict, json) = (outcome.verdict(), serde_json::json!(outcome.verdict()));
    let warns = |words: &str| verdict.warnings.iter().any(|warning| warning.contains(words));
    let is_best_effort = cfg!(all(unix, any(kumiki_portable, not(target_os = "linux"))));
    assert_eq!(json.get("containmentIsBestEffort"), is_best_effort.then_some(&true.into()));
    assert_eq!(warns("containment is best effort"), is_best_effort);
    assert_eq!(warns("only Linux has confinement"), !cfg!(target_os = "linux"));
    if cfg!(target_os = "linux") {
        return;
    }

    assert_eq!(verdict.confinement, Confinement::None);
    let insisting = contract().confinement(ConfinementPolicy::Required);
    expect(&project.run(&insisting, &agent).await, Reason::ConfinementUnavailable, 0);
    let original = project.gate().workspace().join("src");
    let leading_out: Contract = contract().env("SOURCES", original.to_str().unwrap());
    expect(&project.run(&leading_out, &agent).await, Reason::CheckUndecided, 0);
}

#[test]
fn a_file_that_git_takes_for_executable_has_the_same_hash_on_every_system() {
    let dir = tempfile::tempdir().unwrap();
    write(dir.path(), "bin/run", "script");
    let header = b"DIRC\0\0\0\x02\0\0\0\x01";
    let entry = [&[0; 24][..], &0o100_755_u32.to_be_bytes(), &[0; 32], b"\0\x07bin/run\0\0\0"];
    fs::create_dir(dir.path().join(".git")).unwrap();
    let checksum = [0; 20];
    let index = [&header[..], &entry.concat(), &checksum].concat();
    fs::write(dir.path().join(".git/index"), index).unwrap();
    #[cfg(unix)]
    fs::set_permissions(
        dir.path().join("bin/run"),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let hash = Scope::default().hash_tree(dir.path()).unwrap();
    assert_eq!(
        hash.to_string(),
        "78fa73bf06ddf4fd9cf03dd1940e11e8c1da8f5f9f13639c92036220885ee0a7"
    );
}
