use kumiki_agent_connector::gate::{Accepted, Branch, CheckSpec, Gate};
use kumiki_agent_connector::testing::MemoryJournal;

use crate::project::*;
use crate::{describe, project, three_file_change};

async fn release(project: &Project, accepted: &Accepted) -> Branch {
    project.gate().release_to_branch(accepted, "fix/answer", None).await.unwrap()
}

fn changes(project: &Project, commit: &str) -> String {
    project.shell(&format!("git diff-tree -r --root --no-commit-id --name-status {commit}"))
}

/// Checks the branch out elsewhere, and compares it with the verdict.
#[track_caller]
fn assert_holds_the_judged_tree(project: &Project, accepted: &Accepted) {
    let (clone, verdict) = (project.elsewhere("clone"), &accepted.report().verdict);
    project.shell(&format!("git clone -q -b fix/answer . {clone}"));
    assert_eq!(verdict.scope.hash_tree(clone).ok(), verdict.judged_tree);
}

const THREE_CHANGES: &str = "M\tsrc/lib.sh\nA\tsrc/new/file\nD\tsrc/old\n";

#[tokio::test]
async fn a_branch_is_one_commit_and_leaves_files_index_head_and_hooks_alone() {
    let project = project();
    project.commit();
    let accepted = three_file_change(&project).await;
    let (hook_ran, receipt) = (project.elsewhere("hook-ran"), project.elsewhere("receipt"));
    project.write(&receipt, "a receipt").shell(&format!(
        "mkdir -p .git/hooks; for hook in pre-commit commit-msg post-commit post-index-change reference-transaction
         do printf '#!/bin/sh\\ntouch {hook_ran}\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done"
    ));
    let state =
        || (describe(&project), project.shell("cksum .git/index .git/HEAD; git rev-parse HEAD"));
    let before = state();

    let gate = project.gate();
    let branch =
        gate.release_to_branch(&accepted, "fix/answer", Some(receipt.as_ref())).await.unwrap();
    assert_eq!(state(), before);
    assert!(!std::path::Path::new(&hook_ran).exists());
    assert_eq!(
        (changes(&project, "fix/answer"), branch.uncommitted_work),
        (THREE_CHANGES.into(), None)
    );
    let run_id = &accepted.report().verdict.run_id;
    let hash = "83eb65c95f440cb09910acf3c9cbefd64381a6097980698b568cc4a749668244";
    assert_eq!(
        project.shell("git log --format='%an%n%B' HEAD..fix/answer"),
        format!(
            "Test\nMake the answer right.\n\nKumiki-Run: {run_id}\nKumiki-Receipt: sha256:{hash}\n\n"
        )
    );
    assert_eq!(project.journal.records().pop().unwrap().detail["commit"], branch.commit);
    assert_holds_the_judged_tree(&project, &accepted);
}

#[tokio::test]
async fn uncommitted_work_is_a_commit_below_as_it_was_when_the_run_began() {
    for format in ["sha1", "sha256"] {
        let project = project();
        project.write(".gitignore", "*.log\n").write("gone", "").write("touched", "same");
        project.shell(&format!("git init -q --object-format={format}"));
        project.commit().shell(
            "echo '# mine' >> src/lib.sh; echo staged > staged; git add staged; echo new > 'un tracked'
             rm gone; touch touched secret.log; chmod +x tests/run.sh; ln -s src link",
        );
        let head = project.shell("git rev-parse HEAD");
        let accepted = three_file_change(&project).await;
        project.shell("echo later > 'un tracked'; echo later > src/lib.sh; git commit -qam later");

        let branch = release(&project, &accepted).await;
        assert_eq!(changes(&project, "fix/answer"), THREE_CHANGES);
        assert_eq!(
            changes(&project, &branch.uncommitted_work.unwrap()),
            "D\tgone\nA\tlink\nM\tsrc/lib.sh\nA\tstaged\nM\ttests/run.sh\nA\tun tracked\n"
        );
        assert_eq!(project.shell("git rev-parse fix/answer~2"), head);
        assert_holds_the_judged_tree(&project, &accepted);
    }
}

#[tokio::test]
async fn line_endings_are_converted_and_hidden_tests_stay_out() {
    let project = project();
    project.write(".gitattributes", "*.txt text eol=crlf\n").write("src/a.txt", "a\r\n");
    project.write(".gitignore", "hidden\n").write("hidden/test", "true").commit();
    let hidden = CheckSpec::command("hidden", ["sh", "hidden/test"]).hidden(true);
    let contract = contract().check(hidden).hidden_files(["hidden"]);
    let script = format!("{FIX}; printf 'b\\r\\n' > src/b.txt");
    let branch = release(&project, &accepted(project.attempt(contract, &script).await)).await;
    assert_eq!(branch.uncommitted_work, None);
    assert_eq!(project.shell("git cat-file blob fix/answer:src/b.txt"), "b\n");
}

#[tokio::test]
async fn a_workspace_may_be_one_directory_of_its_repository() {
    let project = project();
    project.shell(
        "cd ..; printf 'state\\nelsewhere\\n' > .gitignore; echo other > other; git init -q; git add -A
         git -c user.name=Test -c user.email=test@example.com commit -qm start; echo dirty > other",
    );
    let branch = release(&project, &three_file_change(&project).await).await;
    assert_eq!(changes(&project, "fix/answer"), THREE_CHANGES.replace("src", "project/src"));
    assert_eq!(branch.uncommitted_work, None);
}

#[tokio::test]
async fn without_a_first_commit_the_workspace_must_still_be_as_the_run_found_it() {
    let project = project();
    project.shell("git init -q -b main");
    let accepted = three_file_change(&project).await;
    assert!(project.gate().check_branch("main").unwrap_err().is_refused());
    let gate = project.write("later", "").gate();
    assert!(gate.release_to_branch(&accepted, "fix/answer", None).await.unwrap_err().is_refused());

    project.shell("rm later");
    assert_eq!(release(&project, &accepted).await.base, None);
    assert_eq!(changes(&project, "fix/answer"), THREE_CHANGES);
    assert_holds_the_judged_tree(&project, &accepted);
}

#[tokio::test]
async fn a_name_that_is_taken_or_invalid_makes_nothing() {
    let project = project();
    assert!(project.gate().check_branch("fix").unwrap_err().is_invalid_input());
    project.commit().shell("git branch taken; git branch dir/taken");
    let accepted = three_file_change(&project).await;
    let refs = project.shell("git for-each-ref");
    for name in ["taken", "taken/below", "dir"] {
        let error = project.gate().release_to_branch(&accepted, name, None).await.unwrap_err();
        assert!(
            error.is_refused() && error.to_string().ends_with("taken` already exists"),
            "{error}"
        );
    }
    for name in ["", "HEAD", "-f", "a b", "a..b", "@{-1}", "a\nb", "a\0b", "a/"] {
        let error = project.gate().release_to_branch(&accepted, name, None).await.unwrap_err();
        assert!(error.is_invalid_input(), "{name}: {error}");
    }
    let unrecorded =
        Gate::new(&project.root, &project.state, MemoryJournal::failing_after(1)).unwrap();
    assert!(unrecorded.release_to_branch(&accepted, "free", None).await.unwrap_err().is_journal());
    assert_eq!(project.shell("git for-each-ref"), refs);
}

#[tokio::test]
async fn a_submodule_is_kept_and_a_change_inside_it_is_refused() {
    let project = project();
    project.write("src/vendor/file", "theirs").shell(
        "cd src/vendor; git init -q; git add -A
         git -c user.name=Test -c user.email=test@example.com commit -qm start",
    );
    project.commit();
    let branch = release(&project, &three_file_change(&project).await).await;
    assert_eq!(
        (changes(&project, "fix/answer"), branch.uncommitted_work),
        (THREE_CHANGES.into(), None)
    );

    let inside =
        accepted(project.attempt(contract(), &format!("{FIX}; echo x > src/vendor/file")).await);
    let error = project.gate().release_to_branch(&inside, "inside", None).await.unwrap_err();
    assert!(error.is_refused() && error.to_string().ends_with("src/vendor/file"), "{error}");
}

#[test]
fn an_empty_git_directory_above_the_workspace_is_no_repository() {
    let project = Project::new();
    std::fs::create_dir(project.dir.path().join(".git")).unwrap();
    let error = project.gate().check_branch("fix").unwrap_err();
    assert!(error.is_invalid_input() && error.to_string().contains("in no repository"), "{error}");
}
