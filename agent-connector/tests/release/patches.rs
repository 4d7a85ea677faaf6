use std::fs;

use kumiki_agent_connector::Invocation;
use kumiki_agent_connector::gate::Step;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::project::*;

/// Few kinds of line make many equally good diffs, which is where the count of a hunk goes wrong.
#[tokio::test]
async fn git_applies_the_patch_of_any_edit_and_gets_the_judged_tree() {
    let pieces = [&b"a\n"[..], b"a\n", b"b\n", b"b\n", b"\n", b"c\r\n", b"\r", b"\xff\n", b"end"];
    let content = prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..14);
    let mut runner = TestRunner::deterministic();
    let mut draw = || content.new_tree(&mut runner).unwrap().current().concat();
    let paths: Vec<_> = (0..600).map(|number| format!("src/{number}")).collect();

    let project = Project::new();
    for path in &paths {
        project.write(path, draw());
    }
    let run = project.commit().prepare(&contract()).await;
    for path in &paths {
        fs::write(run.dir().join(path), draw()).unwrap();
    }
    let Step::Ended(outcome) = run.attempt(&Invocation::new(agent([FIX]))).await.unwrap() else {
        panic!("the fix is accepted at once");
    };
    let report = accepted(outcome).report().clone();
    project.shell(&format!("git apply --whitespace=nowarn {}", report.patch.unwrap().display()));
    assert_eq!(report.verdict.scope.hash_tree(&project.root).ok(), report.verdict.judged_tree);
}
