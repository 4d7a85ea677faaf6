use std::fs;

use kumiki_agent_connector::gate::{Accepted, Gate};
use kumiki_agent_connector::testing::ScriptedAgent;
use kumiki_agent_connector::{Record, RecordResult};

use crate::project::{Project, accepted, assert_paths};
use crate::{by_hand, contents, contract, fix, project, write};

pub(crate) async fn three_file_change(project: &Project) -> Accepted {
    let turn = fix().delete("src/old").write("src/new/file", "new");
    accepted(project.run(&contract(), &ScriptedAgent::new([turn])).await)
}

/// A gate whose journal calls `hook` once a release has swapped all its files in.
fn gate_that_stops(project: &Project, hook: fn() -> &'static str) -> Gate {
    let journal = move |record: &Record| match (&*record.action, record.result) {
        ("release", RecordResult::Success) => Err(hook().into()),
        _ => Ok(()),
    };
    Gate::new(&project.root, &project.state, journal).unwrap()
}

/// Leaves what a host does that is killed after its last swap, since a panic undoes nothing.
async fn interrupt_release(project: &Project, accepted: &Accepted) {
    let die = || std::panic::resume_unwind(Box::new("the host is killed"));
    gate_that_stops(project, die).release(accepted).await.unwrap_err();
    assert!(format!("{:?}", contents(&project.root)).contains(".kumiki-release-"));
}

#[tokio::test]
async fn a_release_writes_the_judged_tree_and_keeps_what_it_replaced() {
    let project = project();
    let file = project.root.join("src/answer");
    let mut permissions = fs::metadata(&file).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&file, permissions).unwrap();
    let accepted = three_file_change(&project).await;
    let released = project.gate().release(&accepted).await.unwrap();
    assert_paths(&released.written, &["src/answer", "src/new/file", "src/old"]);
    assert!(released.is_judged_tree && released.warnings.is_empty(), "{released:?}");
    assert!(fs::metadata(&file).unwrap().permissions().readonly());
    assert_eq!(Vec::from_iter(contents(&released.kept_in.unwrap()).into_values()), ["0", "old"]);
    assert!(project.gate().release(&accepted).await.unwrap().written.is_empty());
}

#[tokio::test]
async fn a_file_and_a_directory_can_take_each_others_place() {
    let project = project();
    project.write("src/folder/inner", "inner");
    let outcome = by_hand(&project, contract(), |root| {
        fs::remove_dir_all(root.join("src/folder")).unwrap();
        fs::remove_file(root.join("src/old")).unwrap();
        for path in ["src/folder", "src/old/inner", "src/answer"] {
            write(root, path, "42");
        }
    })
    .await;
    assert!(project.gate().release(&accepted(outcome)).await.unwrap().is_judged_tree);
    assert_eq!([project.read("src/folder"), project.read("src/old/inner")], ["42", "42"]);
}

#[tokio::test]
async fn a_release_over_the_users_own_change_writes_nothing() {
    for path in ["src/answer", "src/old", "src/new/file", "src/new"] {
        let project = project();
        let accepted = three_file_change(&project).await;
        let before = contents(&project.write(path, "mine").root);
        assert!(project.gate().release(&accepted).await.unwrap_err().is_refused(), "{path}");
        assert_eq!(contents(&project.root), before);
    }
}

#[tokio::test]
async fn a_release_that_cannot_be_recorded_is_undone() {
    let project = project();
    let (accepted, before) = (three_file_change(&project).await, contents(&project.root));
    let error = gate_that_stops(&project, || "full").release(&accepted).await.unwrap_err();
    assert!(error.is_journal(), "{error}");
    assert_eq!(contents(&project.root), before);
}

#[tokio::test]
async fn an_interrupted_release_that_is_whole_stands() {
    let project = project();
    let accepted = three_file_change(&project).await;
    interrupt_release(&project, &accepted).await;
    assert!(project.gate().recover().await.unwrap().unwrap().is_complete);
    let verdict = &accepted.report().verdict;
    assert_eq!(verdict.scope.hash_tree(&project.root).ok(), verdict.judged_tree);
    assert!(!format!("{:?}", contents(&project.root)).contains(".kumiki-release-"));
}

#[tokio::test]
async fn a_recovery_undoes_its_own_files_and_leaves_the_users() {
    let project = project();
    let (accepted, mut expected) = (three_file_change(&project).await, contents(&project.root));
    interrupt_release(&project, &accepted).await;
    project.write("src/new/file", "mine");
    let recovery = project.gate().recover().await.unwrap().unwrap();
    assert_paths(&recovery.restored, &["src/old", "src/answer"]);
    assert_paths(&recovery.left, &["src/new/file"]);
    expected.insert("src/new/file".into(), "mine".into());
    assert_eq!(contents(&project.root), expected);
}
