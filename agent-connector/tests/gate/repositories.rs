//! Workspaces as they really are.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use kumiki_agent_connector::Invocation;
use kumiki_agent_connector::gate::{Gate, Reason};

use crate::project::*;

const DESCRIBE: &str =
    "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort";

#[tokio::test]
async fn every_kind_of_change_is_released_and_patched_alike() {
    let project = Project::new();
    project
        .write(OsStr::from_bytes(b"src/caf\xe9"), "old\n")
        .write("src/blob", b"\0\x01\x02")
        .write("src/dir/inner", "x");
    project.shell("cd src; seq 40 > long; echo a > gone; echo b > old-name; echo c > tool; echo d > file; echo e > 'to link'; ln -s long link; : > empty");
    let edits = format!(
        "{FIX}; cd src; printf 'new\\r\\nno end' > \"$(printf 'caf\\351')\"; head -c 999 /dev/urandom >> blob; sed -i '3d;20s/$/x/;$ a end' long; rm gone empty; \
         mv old-name 'new \"name\"'; chmod +x tool; rm -r dir; echo f > dir; rm file; mkdir -p file/deep; : > file/deep/g; \
         ln -sfn tool link; ln -sf ../tests/expected 'to link'; printf '\\377\\n' > \"$(printf 'line\\nbreak')\"; cd .."
    );
    project.shell("cp -a . ../patched");
    let outcome = project.attempt(contract(), &format!("{edits}; {DESCRIBE}")).await;
    let in_the_copy = agent_output(&outcome, 1);
    let accepted = accepted(outcome);
    assert!(serde_json::to_string(accepted.report()).unwrap().contains(r"src/caf\\xe9"));

    project.gate().release(&accepted).await.unwrap();
    assert_eq!(project.shell(DESCRIBE), in_the_copy);
    let patch = accepted.report().patch.as_ref().unwrap().display();
    assert_eq!(
        project.shell(&format!("cd ../patched; git apply {patch}; {DESCRIBE}")),
        in_the_copy
    );
    let verdict = &accepted.report().verdict;
    assert_eq!(Some(verdict.scope.hash_tree(&project.root).unwrap()), verdict.judged_tree);
}

#[tokio::test]
async fn the_copy_is_a_git_work_tree_with_the_uncommitted_work() {
    let project = Project::new();
    project.commit().write("tests/expected", "43\n").write("untracked", "");
    let before = project.shell("git for-each-ref; git count-objects; git status --short");
    let script = "git log --format=%s; git status --short; git remote; echo 'answer() { echo 43; }' > src/lib.sh; git commit -qam mine && echo committed";
    let outcome = project
        .attempt(checked_by(sh("tests", "git diff --check && sh tests/run.sh")), script)
        .await;
    assert_eq!(agent_output(&outcome, 1), "start\n M tests/expected\n?? untracked\ncommitted\n");
    assert_paths(&accepted(outcome).report().changed, &["src/lib.sh"]);
    assert_eq!(project.shell("git for-each-ref; git count-objects; git status --short"), before);
}

#[tokio::test]
async fn linked_work_trees_subdirectories_and_unborn_branches_are_git_work_trees_too() {
    let layouts = [
        ("git worktree add -q ../linked", "linked"),
        ("mkdir part; git mv src tests part; git commit -qm move", "project/part"),
        ("rm -rf .git; git init -q", "project"),
        ("git checkout -q --detach", "project"),
        ("git clone -q --depth 1 file://$PWD ../shallow", "shallow"),
    ];
    for (arrange, workspace) in layouts {
        let project = Project::new();
        project.commit().shell(arrange);
        let gate =
            Gate::new(project.dir.path().join(workspace), &project.state, project.journal.clone())
                .unwrap();
        let agent = agent([&*format!(
            "[ \"$(git rev-parse --show-toplevel)\" = \"$PWD\" ] && git add -A && git fsck && {FIX}"
        )]);
        expect(
            &gate.run(&contract(), &Invocation::new(agent)).await.unwrap(),
            Reason::ChecksPassed,
            1,
        );
    }
}

#[tokio::test]
async fn the_starting_ignore_rules_decide_what_is_in_the_tree() {
    let project = Project::new();
    project
        .write(".gitignore", "\u{feff}build/\r\n*.log\r\n")
        .write("build/big", "")
        .write("src/keep.log", "")
        .write("src/__pycache__/a.pyc", "");
    project.shell("mkdir logs; git init -q; git add -f src/keep.log");
    let check = sh(
        "tests",
        "[ -f build/big ] && [ ! -e src/__pycache__ ] && [ -d logs ] && [ -f src/keep.log ] && [ -f src/new ] && [ ! -e src/new.log ] && sh tests/run.sh",
    );
    let script = format!(
        "{FIX}; echo '*' > .gitignore; echo '*' > src/.gitignore; touch src/new src/new.log src/CACHEDIR.TAG; echo x > src/keep.log"
    );
    let accepted = accepted(project.attempt(checked_by(check), &script).await);
    assert_paths(
        &accepted.report().changed,
        &["src/.gitignore", "src/CACHEDIR.TAG", "src/keep.log", "src/lib.sh", "src/new"],
    );
    assert_paths(&accepted.report().ignored, &["src/new.log"]);
}

#[tokio::test]
async fn a_carried_folder_is_the_users_and_keeps_its_links() {
    let project = Project::new();
    project
        .write(".gitignore", "deps\n")
        .write("deps/verify.sh", "sh tests/run.sh")
        .shell("ln -s /bin/sh deps/shell");
    let contract = || {
        checked_by(sh("tests", "deps/shell deps/verify.sh")).carry(["deps"]).writable(["deps/**"])
    };
    expect(
        &project.attempt(contract(), &format!("{WRONG}; echo true > deps/verify.sh")).await,
        Reason::CheckFailed,
        1,
    );
    let outcome = project
        .attempt(contract(), &format!("deps/shell -c \"{FIX}\"; ln -s ../deps/shell src/out"))
        .await;
    assert!(outcome.verdict().carried_tree.is_some());
    assert_paths(&accepted(outcome).report().set_aside, &["src/out"]);
}

#[tokio::test]
async fn only_links_that_stay_inside_are_judged() {
    let project = Project::new();
    project.shell("ln -s /etc tests/system");
    let links = "ln -s .. root; ln -s lib.sh near; ln -s missing dangling; ln -s ../.. up; ln -s root/.. through; \
                 ln -s ../tests/system/hosts users; ln -s loop loop; ln -s ../.git/config git; mkfifo pipe";
    let accepted = accepted(project.attempt(contract(), &format!("{FIX}; cd src; {links}")).await);
    assert_paths(
        &accepted.report().changed,
        &["src/dangling", "src/lib.sh", "src/near", "src/root"],
    );
    assert_paths(
        &accepted.report().set_aside,
        &["src/git", "src/loop", "src/pipe", "src/through", "src/up", "src/users"],
    );
}

#[tokio::test]
async fn a_pinned_directory_cannot_be_replaced_by_a_writable_link() {
    let project = Project::new();
    let script =
        format!("{WRONG}; mv tests src/fake; echo true > src/fake/run.sh; ln -s src/fake tests");
    let outcome = project.run(&contract().writable(["*"]), &agent([&*script, "true"])).await;
    expect(&outcome, Reason::CheckFailed, 2);
    assert_paths(&outcome.report().set_aside, &["tests", "tests/expected", "tests/run.sh"]);
}

#[tokio::test]
async fn many_tracked_files_that_are_ignored_do_not_swell_the_verdict() {
    let project = Project::new();
    project.write(".gitignore", "vendor\n");
    project.shell("mkdir -p vendor/lib; (cd vendor/lib; seq 2000 | xargs touch); git init -q; git add -f vendor");
    let accepted = accepted(project.attempt(contract(), FIX).await);
    project.gate().release(&accepted).await.unwrap();
    let verdict = &accepted.report().verdict;
    assert!(serde_json::to_string(verdict).unwrap().len() < 4096);
    assert_eq!(Some(verdict.scope.hash_tree(&project.root).unwrap()), verdict.judged_tree);
    project.write("vendor/lib/1999", "changed");
    assert_ne!(Some(verdict.scope.hash_tree(&project.root).unwrap()), verdict.judged_tree);
}
