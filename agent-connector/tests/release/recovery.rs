use std::fs;
use std::sync::{Arc, Mutex};

use kumiki_agent_connector::RecordResult;
use kumiki_agent_connector::gate::{Accepted, Gate, Reason};
use serde_json::json;

use crate::project::*;
use crate::{describe, interrupt_release, project, three_file_change};

#[tokio::test]
async fn a_change_that_arrived_whole_stands() {
    let project = project();
    interrupt_release(&project, &three_file_change(&project).await).await;
    let recovery = project.gate().recover().await.unwrap().unwrap();
    assert!(recovery.is_complete && recovery.restored.is_empty(), "{recovery}");
    assert_eq!(project.shell("find src | sort"), "src\nsrc/lib.sh\nsrc/new\nsrc/new/file\n");
    assert_eq!(project.gate().recover().await.unwrap(), None);
}

#[tokio::test]
async fn a_run_first_undoes_what_the_release_wrote_and_says_so_even_without_its_run() {
    for delete_runs in [false, true] {
        let project = project();
        let told = Arc::new(Mutex::new(Vec::new()));
        let listener = Arc::clone(&told);
        let gate = Gate::builder(&project.root, &project.state).unwrap();
        let gate =
            gate.on_recovery(move |recovery| listener.lock().unwrap().push(recovery.clone()));
        let gate = gate.build(project.journal.clone()).unwrap();
        interrupt_release(&project, &three_file_change(&project).await).await;
        project.write("src/lib.sh", "# mine\n");
        if delete_runs {
            fs::remove_dir_all(project.state.join("runs")).unwrap();
        }

        let agent = kumiki_agent_connector::Invocation::new(agent([FIX]));
        expect(&gate.run(&contract(), &agent).await.unwrap(), Reason::ChecksPassed, 1);
        assert_eq!(describe(&project), describe(crate::project().write("src/lib.sh", "# mine\n")));
        let [recovery] = &told.lock().unwrap()[..] else { panic!("one recovery is reported") };
        assert_paths(&recovery.restored, &["src/old", "src/new/file"]);
        assert_paths(&recovery.left, &["src/lib.sh"]);
        assert_eq!(project.read(recovery.kept_in.as_ref().unwrap().join("src/new/file")), "new\n");
        let records = project.journal.records();
        let entry = records.iter().find(|it| it.result == RecordResult::Aborted).unwrap();
        assert_eq!(entry.detail["reason"], recovery.to_string());
    }
}

#[tokio::test]
async fn what_has_been_committed_since_is_the_users() {
    for had_git in [true, false] {
        let project = project();
        if had_git {
            project.commit();
        }
        interrupt_release(&project, &three_file_change(&project).await).await;
        project.write("src/lib.sh", "# finished by hand\n").shell("git init -q");
        if !had_git {
            project.write("src/old", "wanted after all\n");
        }
        project.commit();
        assert!(!project.shell("git ls-files").contains("kumiki"), "staged files were committed");

        let recovery = project.gate().recover().await.unwrap().unwrap();
        assert_eq!((recovery.restored.len(), recovery.left.len()), (0, 3), "{recovery}");
        assert_eq!(project.shell("git status --short --ignored"), "");
    }
}

#[tokio::test]
async fn a_cleared_staging_directory_wedges_nothing_and_deletes_nothing() {
    let project = project();
    interrupt_release(&project, &three_file_change(&project).await).await;
    project.shell("rm -r src/.kumiki-release-* src/new");
    let recovery = project.gate().recover().await.unwrap().unwrap();
    assert_paths(&recovery.left, &["src/old", "src/lib.sh"]);
    assert!(project.read("src/lib.sh").contains("42"));
}

/// Leaves the first two of the three changes, as version 0.1 did when it was killed.
fn interrupt_as_the_first_version(project: &Project, accepted: &Accepted) {
    let report = accepted.report();
    let stored: serde_json::Value =
        serde_json::from_str(&project.read(report.run_dir.join("change.json"))).unwrap();
    let intent = json!({
        "runId": report.verdict.run_id, "changeHash": report.verdict.change_hash,
        "pending": [[0, 0o100644], [1, null], [2, 0o100644]],
    });
    let name = format!("releasing-{}", stored["workspaceId"].as_str().unwrap());
    project.write(project.state.join(name), intent.to_string());
    project
        .shell(&format!("rm src/old; {FIX}; mkdir src/new; echo ne > src/new/.kumiki-release.tmp"));
}

#[tokio::test]
async fn a_release_that_the_first_version_left_is_undone_or_finished() {
    let project = project();
    let before = describe(&project);
    let accepted = three_file_change(&project).await;
    interrupt_as_the_first_version(&project, &accepted);
    let recovery = project.gate().recover().await.unwrap().unwrap();
    assert_paths(&recovery.restored, &["src/lib.sh", "src/old"]);
    assert_eq!(describe(&project), before);

    interrupt_as_the_first_version(&project, &accepted);
    assert!(project.gate().release(&accepted).await.unwrap().is_judged_tree);
}

#[tokio::test]
async fn a_release_that_the_first_version_left_spares_commits_and_needs_no_run() {
    let project = project();
    let accepted = three_file_change(&project).await;
    project.commit();
    interrupt_as_the_first_version(&project, &accepted);
    project.shell("git commit -qm mine src/lib.sh");
    let recovery = project.gate().recover().await.unwrap().unwrap();
    assert_paths(&recovery.left, &["src/lib.sh"]);
    assert_eq!(project.shell("git status --short"), "");

    interrupt_as_the_first_version(&project, &accepted);
    fs::remove_dir_all(project.state.join("runs")).unwrap();
    let recovery = project.gate().recover().await.unwrap().unwrap();
    assert!(recovery.to_string().ends_with("nothing was undone"), "{recovery}");
    assert_eq!(project.gate().recover().await.unwrap(), None);
}
