//! The ignored files that the agent and the checks borrow from the workspace.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use kumiki_agent_connector::Invocation;
use kumiki_agent_connector::gate::ConfinementPolicy::{self, Auto, Landlock, Namespace, Off};
use kumiki_agent_connector::gate::{CheckSpec, Contract, Finding, Reason, Step};

use crate::own_process::ran_in_own_process;
use crate::project::*;

/// The best that the machine has, and the copy at another path that every machine has.
const VIEWS: [ConfinementPolicy; 2] = [Auto, Off];

/// Rebuilds only if the source is newer, as make and Cargo do, and tests what was built.
const BUILD_AND_TEST: &str = "[ build/lib.sh -nt src/lib.sh ] || { cp src/lib.sh build; echo rebuilt; }; . build/lib.sh; [ $(answer) = 42 ]";

fn with_a_warm_cache() -> Project {
    let project = Project::new();
    project
        .write(".gitignore", "build\n")
        .commit()
        .shell("sleep 0.02; mkdir build; cp src/lib.sh build");
    project
}

fn output_of(outcome: &kumiki_agent_connector::gate::Outcome, attempt: u32) -> String {
    fs::read_to_string(outcome.report().run_dir.join(format!("attempt-{attempt}/check-0.log")))
        .unwrap()
}

#[tokio::test]
async fn what_the_project_ignores_is_lent_but_not_secrets_or_personal_excludes() {
    for policy in VIEWS {
        let project = Project::new();
        project.write(".gitignore", "deps\n_version\n.env\n*.pem\nlocal/\n").commit();
        for path in [
            "deps/a",
            "src/_version",
            ".env",
            "key.pem",
            "local/x",
            "local/deep/.env.test",
            "mine",
            "env/pyvenv.cfg",
            "cache/CACHEDIR.TAG",
        ] {
            project.write(path, "");
        }
        project.write(".git/info/exclude", "mine\ncache\n");
        let look = "for path in deps/a src/_version .env key.pem local/x local/deep/.env.test mine env cache; do [ -e $path ] && echo $path; done; true";
        let contract =
            checked_by(sh("tests", &format!("{look}; sh tests/run.sh"))).confinement(policy);
        let outcome = project.attempt(contract, &format!("{look}; {FIX}")).await;
        for seen in [agent_output(&outcome, 1), output_of(&outcome, 1)] {
            assert_eq!(seen, "deps/a\nsrc/_version\nlocal/x\nenv\ncache\n", "{policy:?}");
        }
        assert_eq!(outcome.verdict().lent, ["cache", "deps", "env", "local", "src/_version"]);
        project.gate().release(&accepted(outcome.clone())).await.unwrap();
        assert_eq!(
            outcome.verdict().scope.hash_tree(&project.root).ok(),
            outcome.verdict().judged_tree
        );
    }
}

#[tokio::test]
async fn lending_is_off_where_the_contract_describes_its_environment() {
    let project = Project::new();
    project.write(".gitignore", "deps\n").write("deps/a", "");
    let cases = [
        (contract(), true),
        (contract().lend(false), false),
        (contract().caches(["target"]), false),
        (contract().setup(["true"]), false),
        (contract().setup(["true"]).lend(true), true),
    ];
    for (contract, is_lent) in cases {
        let outcome = project.attempt(contract, &format!("ls; {FIX}")).await;
        assert_eq!(agent_output(&outcome, 1).contains("deps"), is_lent);
    }
}

#[tokio::test]
async fn a_write_to_a_lent_path_reaches_nobody_and_is_reported() {
    for policy in VIEWS {
        let project = Project::new();
        project
            .write(".gitignore", "deps\ngone\n")
            .write("deps/a", "old")
            .write("deps/b", "old")
            .write("gone/c", "");
        let spoils = |name| {
            sh(name, "grep -q old deps/a && [ -e gone/c ] && echo new > deps/a && sh tests/run.sh")
        };
        let contract = checked_by(spoils("first"))
            .check(spoils("second"))
            .writable(["**", "!tests"])
            .confinement(policy);
        let first = format!("echo new > deps/a; touch deps/added; rm -r gone; {WRONG}");
        let outcome = project.run(&contract, &agent([&*first, FIX])).await;

        let prompt =
            fs::read_to_string(outcome.report().run_dir.join("attempt-2/prompt.txt")).unwrap();
        assert!(prompt.contains("deps/a, deps/added, gone"), "{prompt}");
        let accepted = accepted(outcome);
        assert_paths(&accepted.report().dropped, &["deps/a", "deps/added", "gone"]);
        assert_paths(&accepted.report().changed, &["src/lib.sh"]);
        assert!(accepted.report().set_aside.is_empty());
        project.gate().release(&accepted).await.unwrap();
        assert_eq!(project.shell("cat deps/a; ls deps gone"), "olddeps:\na\nb\n\ngone:\nc\n");
    }
}

#[tokio::test]
#[ignore = "needs user namespaces"]
async fn a_warm_cache_is_used_at_the_workspaces_own_path() {
    let project = with_a_warm_cache();
    let contract =
        checked_by(sh("tests", &format!("pwd -P; {BUILD_AND_TEST}"))).confinement(Namespace);
    let renames =
        "python3 -c 'import os; os.rename(\"tests\", \"t\"); os.rename(\"t\", \"tests\")'";
    let outcome = project
        .attempt(contract, &format!("{renames} && rm -r build && mkdir build && pwd -P && {FIX}"))
        .await;
    let here = format!("{}\n", project.root.display());
    assert_eq!([agent_output(&outcome, 1), output_of(&outcome, 0)], [&*here; 2]);
    assert_eq!(output_of(&outcome, 1), here + "rebuilt\n");
    assert!(accepted(outcome).report().verdict.same_path);
}

#[tokio::test]
async fn a_cache_of_other_code_passes_nothing() {
    let right = "echo 'answer() { echo 42; }' > build/lib.sh";
    let post_dated = format!("{right}; touch -d tomorrow build/lib.sh");
    let source_put_back =
        format!("cp -p src/lib.sh ../old; sleep 0.1; {right}; sleep 0.1; cp -p ../old src/lib.sh");
    for policy in VIEWS {
        for spoil in [&post_dated, &source_put_back] {
            let project = with_a_warm_cache();
            project.shell(spoil);
            let contract = checked_by(sh("tests", BUILD_AND_TEST))
                .allow_passing_baseline(true)
                .confinement(policy);
            let outcome = project.attempt(contract, "touch src/other").await;
            assert!(
                matches!(outcome.verdict().reason, Reason::CheckFailed | Reason::CheckUndecided),
                "{spoil}: {outcome:#?}"
            );
        }
    }
}

#[tokio::test]
async fn what_the_user_builds_meanwhile_neither_passes_nor_fails_the_work() {
    let cases = [("42", "touch src/other", Reason::CheckFailed), ("7", FIX, Reason::ChecksPassed)];
    for policy in VIEWS {
        for (built, script, reason) in cases {
            let project = with_a_warm_cache();
            let run = project
                .prepare(
                    &checked_by(sh("tests", BUILD_AND_TEST)).confinement(policy).max_attempts(1),
                )
                .await;
            project.shell(&format!("echo 'answer() {{ echo {built}; }}' > build/lib.sh; touch -d '5 seconds' build/lib.sh"));
            let Step::Ended(outcome) =
                run.attempt(&Invocation::new(agent([script]))).await.unwrap()
            else {
                panic!()
            };
            expect(&outcome, reason, 1);
            assert!(
                outcome
                    .verdict()
                    .warnings
                    .iter()
                    .any(|warning| warning.contains("lent files changed"))
            );
        }
    }
}

#[tokio::test]
async fn a_file_that_the_user_adds_meanwhile_does_not_show() {
    let project = with_a_warm_cache();
    let run = project.prepare(&checked_by(sh("tests", "[ -e done ]")).max_attempts(1)).await;
    project.write("done", "");
    let Step::Ended(outcome) = run.attempt(&Invocation::new(agent([FIX]))).await.unwrap() else {
        panic!()
    };
    expect(&outcome, Reason::CheckFailed, 1);
}

#[tokio::test]
async fn an_environment_that_the_user_breaks_meanwhile_gives_no_verdict() {
    for policy in VIEWS {
        let project = Project::new();
        project.write(".gitignore", "tools\n").write("tools/run", "sh tests/run.sh");
        let run =
            project.prepare(&checked_by(sh("tests", "sh tools/run")).confinement(policy)).await;
        project.shell("rm tools/run");
        let Step::Ended(outcome) = run.attempt(&Invocation::new(agent([FIX]))).await.unwrap()
        else {
            panic!()
        };
        expect(&outcome, Reason::CheckUndecided, 0);
    }
}

#[tokio::test]
async fn an_object_file_does_not_stand_in_for_a_deleted_source() {
    for policy in VIEWS {
        let project = Project::new();
        project.write(".gitignore", "*.o\n").write("src/part.c", "").write("src/part.o", "");
        let check = sh("tests", "{ [ -e src/part.c ] || [ -e src/part.o ]; } && sh tests/run.sh");
        let outcome = project
            .attempt(checked_by(check).confinement(policy), &format!("rm src/part.c; {FIX}"))
            .await;
        expect(&outcome, Reason::CheckFailed, 1);
    }
}

#[tokio::test]
async fn code_in_the_host_gets_a_real_directory_with_the_lent_files() {
    let project = Project::new();
    project.write(".gitignore", "deps\n").write("deps/a", "");
    project.shell("ln -s \"$PWD/src\" deps/own");
    let judge = |tree: &std::path::Path| match tree.join("deps/own/done").exists() {
        true => Finding::pass(),
        false => Finding::fail("not yet"),
    };
    let run = project.prepare(&checked_by(CheckSpec::from_fn("done", judge))).await;
    assert!(run.dir().join("deps/a").exists());
    fs::write(run.dir().join("deps/own/done"), "").unwrap();
    let Step::Ended(outcome) = run.judge().await.unwrap() else { panic!() };
    assert_paths(&accepted(outcome).report().changed, &["src/done"]);
    assert!(!project.root.join("src/done").exists());
}

#[tokio::test]
async fn what_was_built_beside_hidden_files_is_not_lent() {
    let project = Project::new();
    project
        .write(".gitignore", "build\nnode_modules\n")
        .write("build/answers", "")
        .write("node_modules/a", "");
    project.write("lib/held/expected", "42\n");
    let hidden = sh("hidden", "[ -e lib/held/expected ]").hidden(true);
    let contract = contract().check(hidden).hidden_files(["**/held"]);
    let outcome = project
        .attempt(contract, &format!("find . -name answers -o -name held -o -name a; {FIX}"))
        .await;
    assert_eq!(agent_output(&outcome, 1), "./node_modules/a\n");
    accepted(outcome);
}

#[tokio::test]
async fn a_check_that_needs_what_is_not_lent_ends_the_run_before_the_agent() {
    let project = Project::new();
    project
        .write(".gitignore", "node_modules\n.env\n")
        .write("node_modules/.bin/runner", "")
        .write(".env", "");
    let cases: [(Contract, &str); 2] = [
        (checked_by(sh("tests", "true && runner")).lend(false), "`node_modules`"),
        (checked_by(sh("tests", "cat .env && sh tests/run.sh")), "`.env`"),
    ];
    for (contract, named) in cases {
        let outcome = project.attempt(contract, FIX).await;
        expect(&outcome, Reason::CheckNotStarted, 0);
        let verdict = outcome.verdict();
        assert!(
            verdict.agent.is_none()
                && verdict.message.contains(named)
                && verdict.message.contains("`carry`"),
            "{verdict:#?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Landlock"]
async fn a_check_that_reads_the_original_gets_no_verdict_before_the_agent() {
    for policy in [Landlock, Off] {
        let project = Project::new();
        let check = sh("tests", &format!("cd {} && sh tests/run.sh", project.root.display()));
        let outcome = project.attempt(checked_by(check).confinement(policy), FIX).await;
        expect(&outcome, Reason::CheckUndecided, 0);
        let verdict = outcome.verdict();
        assert!(
            verdict.agent.is_none() && verdict.message.contains("project/src/lib.sh"),
            "{verdict:#?}"
        );
    }
}

#[tokio::test]
async fn a_link_to_another_checkout_gets_no_verdict() {
    for policy in VIEWS {
        let project = Project::new();
        project
            .write(".gitignore", "node_modules\n")
            .write("src/package.json", r#"{"name": "answer"}"#);
        project.shell(&format!("cp -r . ../other; (cd ../other; {FIX}); mkdir node_modules; ln -s \"$PWD/../other/src\" node_modules/answer"));
        let check =
            sh("tests", ". node_modules/answer/lib.sh; [ $(answer) = 42 ] && [ -e src/done ]");
        let outcome =
            project.attempt(checked_by(check).confinement(policy), "touch src/done").await;
        expect(&outcome, Reason::CheckUndecided, 0);
        assert!(outcome.verdict().message.contains("another copy of this project"));
    }
}

#[tokio::test]
async fn a_lent_path_that_cannot_be_read_is_named_in_a_warning() {
    // Root can read every file, so it runs this test as another user.
    let is_root = fs::metadata("/proc/self").unwrap().uid() == 0;
    let as_nobody = |command: &mut std::process::Command| {
        command.uid(65534).gid(65534).current_dir("/").env_clear().env("PATH", "/usr/bin:/bin");
    };
    if is_root && ran_in_own_process(as_nobody) {
        return;
    }
    for policy in VIEWS {
        let project = Project::new();
        project.write(".gitignore", "deps\nalone\n");
        for path in ["alone", "deps/open", "deps/private", "deps/closed", "deps/dir/inside"] {
            project.write(path, "");
        }
        project.shell("chmod 600 deps/private; chmod 0 alone deps/closed deps/dir");
        let check = sh("tests", "cat deps/open deps/private && sh tests/run.sh");
        let outcome = project.attempt(checked_by(check).confinement(policy), FIX).await;
        project.shell("chmod 700 deps/dir");
        expect(&outcome, Reason::ChecksPassed, 1);
        let warning = "these lent paths could not be read, so the agent and the checks ran without \
                       them: alone, deps/closed, deps/dir";
        assert_eq!(outcome.verdict().warnings.last().unwrap(), warning, "{policy:?}");
    }
}

#[tokio::test]
async fn yarns_map_of_packages_is_made_again_for_a_tree_at_another_path() {
    let project = Project::new();
    // Like the real Yarn, this stand-in runs only where it has installed the project.
    let yarn = "#!/bin/sh
case $1 in
  install) pwd -P > .pnp.cjs ;;
  test) [ \"$(cat .pnp.cjs)\" = \"$(pwd -P)\" ] && sh tests/run.sh ;;
esac
";
    let tools = project.elsewhere("tools");
    project.write(format!("{tools}/yarn"), yarn).write(".gitignore", ".pnp.*\n");
    project.write("package.json", "{}").write("yarn.lock", "__metadata:\n");
    project.shell(&format!("chmod +x {tools}/yarn; {tools}/yarn install"));
    let path = format!("{tools}:{}", std::env::var("PATH").unwrap());
    for policy in VIEWS {
        let contract = checked_by(CheckSpec::command("tests", ["yarn", "test"])).env("PATH", &path);
        accepted(
            project.attempt(contract.update_dependencies(true).confinement(policy), FIX).await,
        );
    }
}
