//! Git in the copy agrees with git in the workspace.

use kumiki_agent_connector::Invocation;
use kumiki_agent_connector::gate::{ConfinementPolicy, Gate};

use crate::own_process::ran_in_own_process;
use crate::project::*;

const COMMIT: &str =
    "git add -A; git -c user.name=Test -c user.email=test@example.com commit -qm more";
const QUESTIONS: &str = "git status --short; git diff --cached --stat; git diff --stat; git ls-files -t; git log --format=%s; \
    git describe --tags --always; git branch --all --format='%(refname) %(HEAD)'; git submodule status --recursive; git config --default none test.value";

/// Arranges a committed project, and compares git's answers in `workspace` with those in its copy.
async fn agrees(arrange: &str, workspace: &str) {
    for policy in [ConfinementPolicy::Auto, ConfinementPolicy::Off] {
        let project = Project::new();
        project.commit().shell(arrange);
        let expected = project.shell(&format!("cd ../{workspace}; {QUESTIONS}"));
        let gate =
            Gate::new(project.dir.path().join(workspace), &project.state, project.journal.clone())
                .unwrap();
        let agent = Invocation::new(agent([&*format!("{QUESTIONS}; {FIX}")]));
        let outcome = gate.run(&contract().confinement(policy), &agent).await.unwrap();
        assert_eq!(agent_output(&outcome, 1), expected, "{arrange}");
        accepted(outcome);
    }
}

#[tokio::test]
async fn on_staged_files_and_local_settings() {
    agrees("git tag -am v1 v1; touch staged later; git add staged; git add -N later; git rm -q --cached tests/expected", "project").await;
    let settings = r#"git config core.autocrlf true; git config test.value "$(printf 'a "b"\n\\c')"; printf 'a\r\n' > text"#;
    agrees(&format!("{settings}; {COMMIT}"), "project").await;
    agrees("git update-index --split-index; git checkout -q --detach", "project").await;
}

#[tokio::test]
async fn on_submodules_and_linked_work_trees() {
    let submodule = format!(
        "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add \"$PWD/../lib\" lib; {COMMIT}"
    );
    agrees(&format!("{submodule}; echo x >> lib/tests/expected"), "project").await;
    agrees("git worktree add -q ../linked; cd ../linked; touch staged; git add staged", "linked")
        .await;
}

#[tokio::test]
async fn on_sparse_and_partial_clones() {
    agrees(
        &format!("mkdir docs; touch docs/a; {COMMIT}; git sparse-checkout set src tests"),
        "project",
    )
    .await;
    let clone = "git config uploadpack.allowFilter true; git clone -q --filter=blob:none \"file://$PWD\" ../partial";
    agrees(&format!("echo 1 > notes; {COMMIT}; echo 2 > notes; {COMMIT}; {clone}"), "partial")
        .await;
}

#[tokio::test]
async fn the_copy_cannot_push() {
    for filter in ["", "--filter=blob:none"] {
        let project = Project::new();
        project.commit().shell(&format!(
            "git config uploadpack.allowFilter true; git clone -q {filter} \"file://$PWD\" ../clone"
        ));
        let gate =
            Gate::new(project.dir.path().join("clone"), &project.state, project.journal.clone())
                .unwrap();
        let agent =
            Invocation::new(agent([&*format!("git push origin HEAD:refs/heads/pushed; {FIX}")]));
        accepted(gate.run(&contract(), &agent).await.unwrap());
        assert_eq!(project.shell("git branch --list pushed"), "");
    }
}

#[tokio::test]
async fn a_branch_that_names_a_path_as_its_remote_cannot_push_there() {
    for key in ["remote", "pushRemote"] {
        let project = Project::new();
        project.commit().shell(&format!(
            "git init -q --bare ../bare; git config push.default current; \
             git config branch.$(git branch --show-current).{key} \"$PWD/../bare\""
        ));
        let contract = contract().confinement(ConfinementPolicy::Off);
        accepted(project.attempt(contract, &format!("git push; {FIX}")).await);
        assert_eq!(project.shell("git -C ../bare for-each-ref"), "", "{key}");
    }
}

#[tokio::test]
async fn neither_the_gate_nor_git_in_the_copy_runs_the_users_hooks() {
    let settings = tempfile::NamedTempFile::new().unwrap();
    if ran_in_own_process(|command| _ = command.env("GIT_CONFIG_GLOBAL", settings.path())) {
        return;
    }
    for setting in [
        "core.hooksPath hooks",
        "core.hooksPath \"$PWD/hooks\"",
        "core.fsmonitor \"$PWD/hooks/post-commit\"",
        "--global core.hooksPath \"$PWD/hooks\"",
    ] {
        let project = Project::new();
        let log = project.elsewhere("log");
        project.commit();
        for hook in ["post-commit", "post-index-change", "reference-transaction"] {
            project.write(format!("hooks/{hook}"), format!("#!/bin/sh\necho {hook} >> {log}\n"));
        }
        project.shell(&format!("chmod +x hooks/*; git config {setting}; {COMMIT}; rm {log}"));
        let contract = checked_by(sh("tests", "git status && sh tests/run.sh"));
        let script = format!("{FIX}; {COMMIT}; git log -1 --format=%s");
        let outcome = project.attempt(contract.confinement(ConfinementPolicy::Off), &script).await;
        assert_eq!(agent_output(&outcome, 1), "more\n");
        project.gate().release(&accepted(outcome)).await.unwrap();
        assert_eq!(std::fs::read_to_string(log).unwrap_or_default(), "", "{setting}");
    }
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_workspace_of_another_owner_keeps_its_history() {
    let project = Project::new();
    project.commit().shell("git tag v1; chown -R 1234 .");
    accepted(
        project
            .attempt(checked_by(sh("tests", "git describe --tags && sh tests/run.sh")), FIX)
            .await,
    );
}

#[tokio::test]
#[ignore = "needs git-lfs"]
async fn lfs_files_are_clean_in_the_copy_and_their_patch_applies() {
    let project = Project::new();
    project.commit().shell(&format!(
        "git lfs install --local; git lfs track '*.csv'; echo 1 > src/data.csv; {COMMIT}"
    ));
    let script = format!(
        "git status --short; rm src/data.csv; git checkout -q src/data.csv; cat src/data.csv; echo 2 > src/data.csv; {FIX}"
    );
    let outcome = project.attempt(contract(), &script).await;
    assert_eq!(agent_output(&outcome, 1), "1\n");
    let patch = accepted(outcome).report().patch.clone().unwrap();
    assert_eq!(project.shell(&format!("git apply {}; cat src/data.csv", patch.display())), "2\n");
}

#[tokio::test]
async fn a_repository_that_git_cannot_read_is_an_error() {
    for damage in ["echo junk > .git/index", "echo junk > .git/HEAD", "echo '[' > .git/config"] {
        let project = Project::new();
        project.commit().shell(damage);
        let error = project.gate().prepare(&contract()).await.unwrap_err();
        assert!(error.to_string().contains("cannot run `git"), "{damage}: {error}");
    }
}

#[tokio::test]
async fn git_decides_what_is_ignored_and_the_scope_lets_anybody_find_the_same_tree() {
    let project = Project::new();
    // Git has classes of characters and no alternatives, unlike the reader that verifies a receipt.
    project
        .write(".gitignore", "*.{a,b}\nn[[:digit:]]\n")
        .write("src/x.a", "")
        .write("src/n1", "")
        .write("src/mine", "")
        .commit();
    project.shell("git rm -q --cached src/mine; echo mine > ../excludes; git config core.excludesFile \"$PWD/../excludes\"");
    let outcome =
        project.attempt(contract(), &format!("ls src; touch src/n2 'src/:(top)odd'; {FIX}")).await;
    assert_eq!(agent_output(&outcome, 1), "lib.sh\nn1\nx.a\n");
    let accepted = accepted(outcome);
    assert_paths(&accepted.report().changed, &["src/:(top)odd", "src/lib.sh"]);
    assert_paths(&accepted.report().ignored, &["src/n2"]);

    project.gate().release(&accepted).await.unwrap();
    let verdict = &accepted.report().verdict;
    project.write(".git/info/exclude", "expected\nextra\n");
    assert_eq!(verdict.scope.hash_tree(&project.root).ok(), verdict.judged_tree);
    project.write("src/extra", "");
    assert_ne!(verdict.scope.hash_tree(&project.root).ok(), verdict.judged_tree);
}
