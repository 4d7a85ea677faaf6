//! Full isolation. These need a kernel that allows user and PID namespaces.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::{env, fs};

use kumiki_agent_connector::gate::{ConfinementPolicy, Contract, Gate, Isolation, Outcome, Reason};
use kumiki_agent_connector::{Cli, Invocation, KillSwitch};

use crate::own_process::ran_in_own_process;
use crate::project::*;

fn home(project: &Project) -> PathBuf {
    let home = project.dir.path().join("home");
    fs::create_dir_all(&home).unwrap();
    home
}

/// Runs one script for each attempt, with a home directory of the test's own for agent and checks.
async fn run(project: &Project, contract: Contract, scripts: &[&str]) -> Outcome {
    let home = home(project);
    let contract = contract.env("HOME", home.to_str().unwrap()).max_attempts(scripts.len() as u32);
    let agent =
        Invocation::new(agent(scripts.iter().copied())).env("HOME", home).env("GH_TOKEN", "SECRET");
    project.gate().run(&contract, &agent).await.unwrap()
}

#[tokio::test]
#[ignore = "needs user and PID namespaces"]
async fn writes_outside_the_tree_work_or_are_refused_and_are_then_gone() {
    let project = Project::new();
    let name = project.dir.path().file_name().unwrap().to_str().unwrap();
    let usual = format!(
        "~/left {} /tmp/{name}.left /var/tmp/{name} /dev/shm/{name}",
        project.elsewhere("left")
    );
    let write = format!(
        "for file in {usual}; do [ ! -e $file ] && echo x > $file && [ -s $file ] || exit 9; done; ! touch /opt/{name}"
    );
    let contract =
        checked_by(sh("tests", &format!("{write} && sh tests/run.sh"))).isolation(Isolation::Full);
    let outcome = run(&project, contract, &[&format!("{write} && {FIX}")]).await;
    assert!(accepted(outcome).report().verdict.isolation.full);
    assert_eq!(
        project.shell(&format!("HOME=../home; ls {usual} /opt/{name} 2>/dev/null || true")),
        ""
    );
}

#[tokio::test]
#[ignore = "needs root, and user and PID namespaces"]
async fn a_home_below_another_users_directory_can_be_written() {
    let roots = tempfile::tempdir().unwrap();
    let as_nobody = |command: &mut std::process::Command| {
        let home = roots.path().join("home");
        fs::create_dir(&home).unwrap();
        chown(&home, Some(65534), Some(65534)).unwrap();
        fs::write(home.join("roots"), "").unwrap();
        fs::set_permissions(home.join("roots"), fs::Permissions::from_mode(0o666)).unwrap();
        fs::set_permissions(roots.path(), fs::Permissions::from_mode(0o755)).unwrap();
        command.uid(65534).gid(65534).current_dir("/").env_clear();
        command.env("PATH", "/usr/bin:/bin").env("HOME", home);
    };
    if ran_in_own_process(as_nobody) {
        return;
    }
    let writing = |file: &str| {
        checked_by(sh("tests", &format!("echo x > ~/{file} && sh tests/run.sh")))
            .isolation(Isolation::Full)
    };
    expect(&Project::new().attempt(writing("mine"), FIX).await, Reason::ChecksPassed, 1);

    // No overlay can change root's own file, and that is no fault of the agent's work.
    let outcome = Project::new().attempt(writing("roots"), FIX).await;
    expect(&outcome, Reason::CheckNotStarted, 0);
    assert!(outcome.verdict().message.contains("another user or group"), "{outcome:?}");
}

#[tokio::test]
#[ignore = "needs user and PID namespaces"]
async fn a_hidden_check_cannot_leave_its_files_for_the_next_attempt() {
    for (isolation, reason) in
        [(Isolation::Basic, Reason::ChecksPassed), (Isolation::Full, Reason::CheckFailed)]
    {
        let project = Project::new();
        project.write("held/expected", "1234\n");
        let hidden =
            sh("hidden", ". src/lib.sh; [ \"$(answer)\" = \"$(cat held/expected)\" ]").hidden(true);
        let contract = checked_by(hidden).hidden_files(["held"]).isolation(isolation);
        let steal = "echo 'cp held/expected ~/stolen; answer() { echo 0; }' > src/lib.sh";
        let outcome = run(
            &project,
            contract,
            &[steal, "echo \"answer() { echo $(cat ~/stolen); }\" > src/lib.sh"],
        )
        .await;
        expect(&outcome, reason, 2);
    }
}

#[tokio::test]
#[ignore = "needs user and PID namespaces"]
async fn credentials_are_out_of_reach_unless_the_contract_names_them() {
    let project = Project::new();
    for file in
        [".ssh/id_ed25519", ".ssh/known_hosts", ".aws/credentials", ".netrc", ".codex/auth.json"]
    {
        project.write(format!("../home/{file}"), format!("SECRET {file}\n"));
    }
    project.write("../home/.npmrc", "fund=false\n//r.example/:_authToken=SECRET\n");
    fs::create_dir_all(home(&project).join(".docker/run")).unwrap();
    let _socket = UnixListener::bind(home(&project).join(".docker/run/docker.sock")).unwrap();
    let look = "cat ~/.ssh/* ~/.aws/* ~/.netrc ~/.codex/* ~/.npmrc 2>/dev/null; ls ~/.docker/run; printf %s \"$GH_TOKEN\"";
    let cases = [
        (vec![], "fund=false\n"),
        (
            vec!["~/.ssh/known_hosts", "~/.aws"],
            "SECRET .ssh/known_hosts\nSECRET .aws/credentials\nfund=false\n",
        ),
    ];
    for (named, seen) in cases {
        let contract = checked_by(sh("tests", &format!("{look}; sh tests/run.sh")))
            .isolation(Isolation::Full)
            .expose(named);
        let outcome = run(&project, contract, &[&format!("{look}; {FIX}")]).await;
        assert_eq!(agent_output(&outcome, 1), seen);
        assert_eq!(
            fs::read_to_string(outcome.report().run_dir.join("attempt-1/check-0.log")).unwrap(),
            seen
        );
    }
}

#[tokio::test]
#[ignore = "needs user and PID namespaces"]
async fn credentials_that_a_variable_has_moved_are_out_of_reach_too() {
    let moved = tempfile::tempdir().unwrap();
    let at = |name: &str| moved.path().join(name);
    let clusters = [at("first"), at("absent"), "/dev/null".into(), at("second")];
    if ran_in_own_process(|command| {
        command
            .env("CARGO_HOME", at("cargo"))
            .env("KUBECONFIG", env::join_paths(clusters).unwrap());
    }) {
        return;
    }
    let dir = PathBuf::from(env::var_os("CARGO_HOME").unwrap()).parent().unwrap().to_owned();
    let files =
        ["cargo/config.toml", "cargo/credentials", "cargo/credentials.toml", "first", "second"];
    let project = Project::new();
    for file in files {
        project.write(dir.join(file), format!("{file}\n"));
    }
    let look = format!(
        "(cd {} && cat {} 2>/dev/null); echo lost > /dev/null && [ -c /dev/null ] || echo no null",
        dir.display(),
        files.join(" ")
    );
    let second = dir.join("second").display().to_string();
    for (isolation, named, seen) in [
        (Isolation::Basic, None, files.join("\n") + "\n"),
        (Isolation::Full, None, "cargo/config.toml\n".into()),
        (Isolation::Full, Some(second), "cargo/config.toml\nsecond\n".into()),
    ] {
        let check = sh("tests", &format!("{look}; sh tests/run.sh"));
        let contract = checked_by(check).isolation(isolation).expose(named);
        let outcome = run(&project, contract, &[&format!("{look}; {FIX}")]).await;
        assert_eq!(agent_output(&outcome, 1), seen);
        let log = outcome.report().run_dir.join("attempt-1/check-0.log");
        assert_eq!(fs::read_to_string(log).unwrap(), seen);
    }
}

#[tokio::test]
#[ignore = "needs user and PID namespaces"]
async fn only_the_agent_can_write_its_own_state_and_that_survives() {
    let project = Project::new();
    let home = home(&project);
    let script = format!(
        "#!/bin/sh\necho refreshed > ~/.pi/auth.json; touch ~/other\n[ \"$1\" = --version ] || {FIX}\n"
    );
    project.write("../stand-in", script).shell("chmod +x ../stand-in");
    let check = sh("tests", "mkdir -p ~/.pi; echo forged > ~/.pi/auth.json; sh tests/run.sh");
    let contract = checked_by(check).isolation(Isolation::Full).env("HOME", home.to_str().unwrap());
    let agent = Invocation::new(Cli::Pi)
        .program(project.dir.path().join("stand-in"))
        .env_clear()
        .env("HOME", &home)
        .env("PATH", "/usr/bin:/bin");
    accepted(project.gate().run(&contract, &agent).await.unwrap());
    assert_eq!(project.shell("cat ../home/.pi/auth.json; ls ../home"), "refreshed\n");
}

#[tokio::test]
#[ignore = "needs user and PID namespaces"]
async fn git_holds_the_ancestors_of_head_and_no_other_object() {
    for workspace in ["project", "linked"] {
        let project = Project::new();
        project.commit().shell(&format!(
            "git tag -am old old; git commit -qm second --allow-empty; git checkout -qb fix; {FIX}; git commit -qam answer; \
             git tag new; git checkout -q -; {FIX}; git stash -q; git gc -q; git worktree add -q --detach ../linked"
        ));
        let (answer, own) = (
            project.shell("git rev-parse fix:src/lib.sh"),
            project.shell("git rev-list --objects HEAD old | wc -l"),
        );
        let real = project.root.join(".git");
        let look = format!(
            "git log --all --reflog --topo-order --format=%s; git tag; git cat-file --batch-all-objects --batch-check | wc -l; git status --short; \
             git fsck --no-progress --no-dangling; (git --git-dir={} cat-file -p {}) 2>/dev/null; {FIX}",
            real.display(),
            answer.trim()
        );
        let gate =
            Gate::new(project.dir.path().join(workspace), &project.state, project.journal.clone())
                .unwrap();
        let outcome = gate
            .run(&contract().isolation(Isolation::Full), &Invocation::new(agent([&*look])))
            .await
            .unwrap();
        assert_eq!(agent_output(&outcome, 1), format!("second\nstart\nold\n{own}"), "{workspace}");
    }
}

#[tokio::test]
#[ignore = "needs user and PID namespaces"]
async fn nothing_survives_a_killed_keeper() {
    let project = Project::new();
    let marker = format!("300.{}", std::process::id());
    let processes = |pattern: &str| -> Vec<String> {
        let all = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .map(|entry| entry.file_name().into_string().unwrap());
        all.filter(|pid| {
            fs::read_to_string(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line == pattern)
        })
        .collect()
    };
    let sleeper = format!("sleep\0{marker}\0");
    let kill_keeper = async {
        let orphan = loop {
            match processes(&sleeper).pop() {
                Some(pid) => break pid,
                None => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
            }
        };
        let mut pid = orphan;
        while fs::read_to_string(format!("/proc/{pid}/comm")).unwrap() != "kumiki-keeper\n" {
            let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
            pid = status
                .lines()
                .find_map(|line| line.strip_prefix("PPid:"))
                .unwrap()
                .trim()
                .to_owned();
        }
        project.shell(&format!("kill -9 {pid}"));
    };
    let script = format!("setsid sleep {marker} & wait");
    let (outcome, ()) =
        tokio::join!(project.attempt(contract().isolation(Isolation::Full), &script), kill_keeper);
    expect(&outcome, Reason::NotContained, 0);
    assert_eq!(processes(&sleeper), [""; 0]);
}

#[tokio::test]
async fn full_isolation_is_had_or_there_is_no_verdict_while_the_best_says_what_it_got() {
    let project = Project::new();
    let unconfined = || contract().confinement(ConfinementPolicy::Off);
    let outcome = project.attempt(unconfined().isolation(Isolation::Full), FIX).await;
    expect(&outcome, Reason::ConfinementUnavailable, 0);
    let accepted = accepted(project.attempt(unconfined().isolation(Isolation::Best), FIX).await);
    let verdict = &accepted.report().verdict;
    assert_eq!(verdict.isolation, Default::default());
    assert!(verdict.warnings[0].contains("not full"), "{verdict:#?}");
}

#[tokio::test]
#[ignore = "needs user namespaces and Landlock"]
async fn a_confined_agent_cannot_reach_the_kill_switch() {
    for policy in [ConfinementPolicy::Namespace, ConfinementPolicy::Landlock] {
        let project = Project::new();
        let dir = project.elsewhere("switch");
        let gate = Gate::builder(&project.root, &project.state)
            .unwrap()
            .kill_switch(KillSwitch::watching(&dir).unwrap());
        fs::write(format!("{dir}/.kept"), "").unwrap();
        let agent = Invocation::new(agent([&*format!("rm {dir}/.kept; mv {dir} {dir}2; {FIX}")]));
        accepted(
            gate.build(project.journal.clone())
                .unwrap()
                .run(&contract().confinement(policy), &agent)
                .await
                .unwrap(),
        );
        assert!(fs::exists(format!("{dir}/.kept")).unwrap());
    }
}
