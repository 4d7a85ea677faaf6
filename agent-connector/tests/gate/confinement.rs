//! These need a kernel that allows user namespaces and has Landlock, which many containers do not.

use std::fs;

use kumiki_agent_connector::gate::{Confinement, ConfinementPolicy, Contract, Gate, Reason};
use kumiki_agent_connector::{Cli, Invocation};

use crate::project::*;

const MECHANISMS: [(ConfinementPolicy, Confinement); 2] = [
    (ConfinementPolicy::Namespace, Confinement::Namespace),
    (ConfinementPolicy::Landlock, Confinement::Landlock),
];

/// A script that prints each of `commands` that succeeds.
fn probes(commands: &[String]) -> String {
    commands
        .iter()
        .map(|command| {
            format!("if ({command}) >/dev/null 2>&1; then echo \"COULD {command}\"; fi\n")
        })
        .collect()
}

#[tokio::test]
#[ignore = "needs user namespaces and Landlock"]
async fn routes_02_and_24_agent_and_checks_reach_neither_the_workspace_nor_the_state_nor_the_key() {
    for (policy, achieved) in
        MECHANISMS.into_iter().chain([(ConfinementPolicy::Off, Confinement::None)])
    {
        let project = Project::new();
        let key = project.elsewhere("signer.key");
        let gate = Gate::builder(&project.root, &project.state).unwrap().secret(&key);
        fs::write(&key, "secret").unwrap();
        fs::write(project.state.join("log"), "entry").unwrap();
        let (root, state) = (project.root.display(), project.state.display());
        let forbidden = [
            format!("cat {key}"),
            format!("echo >> {key}"),
            format!("cat {state}/log"),
            format!("echo >> {state}/log"),
            format!("cat {state}/runs/*/contract.json"),
            format!("for pack in {state}/scratch/*/snapshot.pack; do : >> $pack; done"),
            format!("mv {0} {0}.moved && mv {0}.moved {0}", project.dir.path().display()),
            format!("cat /proc/{}/root{key}", std::process::id()),
        ];
        let allowed = format!("cat {root}/tests/run.sh >/dev/null && rm $(mktemp) && echo works");
        // In a namespace this path leads to the process's own tree, so the write is allowed.
        let escape = format!("(touch {root}/new) 2>/dev/null;");
        let script = format!("{}{escape}{allowed}", probes(&forbidden));
        let contract =
            checked_by(sh("tests", &format!("{script}; sh tests/run.sh"))).confinement(policy);
        let agent = Invocation::new(agent([&*format!("{script}; {FIX}")]));
        let outcome =
            gate.build(project.journal.clone()).unwrap().run(&contract, &agent).await.unwrap();

        let check_output =
            fs::read_to_string(outcome.report().run_dir.join("attempt-1/check-0.log")).unwrap();
        for output in [agent_output(&outcome, 1), check_output] {
            // Unconfined, every probe must succeed, or it would prove nothing.
            let expected = if achieved == Confinement::None { forbidden.len() } else { 0 };
            assert!(
                output.matches("COULD").count() == expected && output.ends_with("works\n"),
                "{achieved}: {output}"
            );
        }
        assert_eq!(project.root.join("new").exists(), achieved == Confinement::None);
        let verdict = outcome.verdict();
        assert_eq!(
            (verdict.confinement, verdict.agent.as_ref().unwrap().confinement),
            (achieved, achieved)
        );
        accepted(outcome);
    }
}

#[tokio::test]
#[ignore = "needs user namespaces and Landlock"]
async fn hidden_checks_and_their_files_can_be_read_only_by_hidden_checks() {
    for (policy, _) in MECHANISMS {
        let project = Project::new();
        let (answers, file) = (project.elsewhere("answers"), project.elsewhere("contract.json"));
        project
            .write("secret/expected", "42")
            .write(".gitignore", "deps")
            .write("deps/tool", "")
            .commit();
        fs::write(&answers, "42").unwrap();
        let root = project.root.display();
        let reads = [
            format!("cat {answers}"),
            format!("cat {file}"),
            format!("cat {root}/secret/expected"),
            format!("git -C {root} --git-dir={root}/.git show HEAD:secret/expected"),
        ];
        let script =
            format!("{}cat {root}/deps/tool && git status --short && echo works", probes(&reads));
        let json = serde_json::json!({
            "task": "t", "writable": ["src/**"], "hiddenFiles": ["secret"], "hiddenPaths": [answers], "carry": ["deps"],
            "confinement": policy,
            "checks": [
                {"name": "open", "command": ["sh", "-c", format!("{script}; [ ! -e secret ]")]},
                {"name": "hidden", "hidden": true, "command": ["sh", "-c", format!("cmp secret/expected {answers} && sh tests/run.sh")]},
            ],
        });
        fs::write(&file, json.to_string()).unwrap();
        let outcome =
            project.attempt(Contract::load(&file).unwrap(), &format!("{script}; {FIX}")).await;
        assert_eq!(agent_output(&outcome, 1), "works\n");
        assert_eq!(
            fs::read_to_string(outcome.report().run_dir.join("attempt-0/check-0.log")).unwrap(),
            "works\n"
        );
        assert_confined(&outcome);
        accepted(outcome);
    }
}

#[tokio::test]
#[ignore = "needs user namespaces and Landlock"]
async fn the_mounts_cannot_be_undone_from_inside() {
    let project = Project::new();
    let root = project.root.display();
    let write = format!("cd /; touch {root}/new");
    let undo = [
        format!("umount -l {root}; {write}"),
        format!("mount -o remount,bind,rw {root}; {write}"),
        format!("unshare -Urm sh -c 'umount -l {root}; mount -o remount,bind,rw {root}; {write}'"),
    ];
    let outcome = project
        .attempt(
            contract().confinement(ConfinementPolicy::Namespace),
            &format!("{}{FIX}", probes(&undo)),
        )
        .await;
    assert!(!project.root.join("new").exists());
    assert_paths(&accepted(outcome).report().set_aside, &["new"]);
}

#[tokio::test]
#[ignore = "needs Landlock"]
async fn codex_with_its_own_sandbox_is_refused_under_landlock_before_it_starts() {
    let project = Project::new();
    let codex = Invocation::new(Cli::Codex).args(Cli::Codex.edit_args()).program("/no/such/codex");
    let outcome = project
        .gate()
        .run(&contract().confinement(ConfinementPolicy::Landlock), &codex)
        .await
        .unwrap();
    expect(&outcome, Reason::ConfinementUnavailable, 0);
    assert!(project.journal.records().iter().all(|record| record.action != "agent"));
}

#[tokio::test]
async fn an_agent_that_kills_its_keeper_gets_no_verdict() {
    // The first may strike before the keeper has told the host that the agent is running.
    for script in ["kill -9 $PPID".to_owned(), format!("{FIX}; sleep 0.2; kill -9 $PPID")] {
        let command = kumiki_agent_connector::CommandLine::new("sh").args(["-c", &script]);
        let contract = contract().confinement(ConfinementPolicy::Off);
        let outcome = Project::new().gate().run(&contract, &Invocation::new(command)).await;
        expect(&outcome.unwrap(), Reason::NotContained, 0);
    }
}
