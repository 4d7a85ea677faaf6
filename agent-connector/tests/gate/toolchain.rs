//! The user's programs and environments outside the workspace.

use std::fs;

use kumiki_agent_connector::Invocation;
use kumiki_agent_connector::gate::ConfinementPolicy::{Landlock, Namespace, Off};
use kumiki_agent_connector::gate::{Contract, Outcome, Reason};

use crate::project::*;

const SITE: &str = "lib/python3.12/site-packages";

/// A prefix beside the project, with a program and a package that both end with `exit 1`.
fn prefix(project: &Project, is_virtual: bool) -> String {
    project
        .write("../prefix/bin/tool", "#!/bin/sh\nexit 1\n")
        .write(format!("../prefix/{SITE}/package"), "exit 1\n");
    project.shell("chmod +x ../prefix/bin/tool");
    if is_virtual {
        project.write("../prefix/pyvenv.cfg", "");
    }
    project.dir.path().join("prefix").to_str().unwrap().to_owned()
}

async fn attempt(project: &Project, prefix: &str, contract: Contract, script: &str) -> Outcome {
    let path = format!("{prefix}/bin:/usr/bin:/bin");
    let agent = Invocation::new(agent([script])).env("PATH", &path);
    project.gate().run(&contract.env("PATH", path).max_attempts(1), &agent).await.unwrap()
}

/// The package, as it is found from the program on `PATH`.
fn package() -> String {
    format!("$(dirname $(command -v tool))/../{SITE}/package")
}

#[tokio::test]
#[ignore = "needs user namespaces and Landlock"]
async fn an_install_into_the_active_environment_is_discarded() {
    for policy in [Namespace, Landlock, Off] {
        let project = Project::new();
        let prefix = prefix(&project, true);
        let contract =
            checked_by(sh("tests", &format!("tool || sh {}", package()))).confinement(policy);
        let script = format!(
            "echo true > {} && echo true > $(command -v tool) && echo installed; {WRONG}",
            package()
        );
        let outcome = attempt(&project, &prefix, contract, &script).await;
        expect(&outcome, Reason::CheckFailed, 1);
        assert_eq!(agent_output(&outcome, 1), "installed\n");
        assert_eq!(fs::read_to_string(format!("{prefix}/{SITE}/package")).unwrap(), "exit 1\n");
    }
}

#[tokio::test]
#[ignore = "needs user namespaces and Landlock"]
async fn a_change_to_another_toolchain_is_prevented_or_gives_no_verdict() {
    let tool = "$(command -v tool)".to_owned();
    let cases = [
        (Namespace, package(), Reason::CheckFailed),
        (Namespace, tool.clone(), Reason::CheckFailed),
        (Landlock, package(), Reason::CheckFailed),
        (Landlock, tool.clone(), Reason::NotContained),
        (Off, package(), Reason::NotContained),
        (Off, tool, Reason::NotContained),
    ];
    for (policy, file, reason) in cases {
        let project = Project::new();
        let prefix = prefix(&project, false);
        let contract =
            checked_by(sh("tests", &format!("tool || sh {}", package()))).confinement(policy);
        let outcome =
            attempt(&project, &prefix, contract, &format!("echo true > {file}; {WRONG}")).await;
        assert_eq!(outcome.verdict().reason, reason, "{policy:?} {file}");
    }
}

#[tokio::test]
#[ignore = "needs user namespaces"]
async fn other_writes_outside_the_tree_stay_possible() {
    let project = Project::new();
    let (prefix, note) = (prefix(&project, true), project.elsewhere("note"));
    accepted(
        attempt(
            &project,
            &prefix,
            contract().confinement(Namespace),
            &format!("echo kept > {note}; {FIX}"),
        )
        .await,
    );
    assert_eq!(fs::read_to_string(note).unwrap(), "kept\n");
}

#[tokio::test]
async fn a_version_managers_own_bookkeeping_is_no_change_to_the_toolchain() {
    let project = Project::new();
    let prefix = prefix(&project, false);
    accepted(
        attempt(
            &project,
            &prefix,
            contract().confinement(Off),
            &format!("touch {prefix}/bin/.shim; {FIX}"),
        )
        .await,
    );
}

#[tokio::test]
async fn an_editable_install_outside_a_virtual_environment_leads_to_the_copy() {
    let project = Project::new();
    let prefix = prefix(&project, false);
    project
        .write(format!("../prefix/{SITE}/answer.pth"), format!("{}/src\n", project.root.display()));
    let contract =
        checked_by(sh("tests", "for dir in $(echo $PYTHONPATH | tr : ' '); do [ ! -e $dir/lib.sh ] || . $dir/lib.sh; done; [ $(answer) = 42 ]")).confinement(Off);
    accepted(attempt(&project, &prefix, contract, FIX).await);
}

#[tokio::test]
async fn an_installed_copy_of_the_project_gets_no_verdict_only_if_it_is_used() {
    for (script, reason) in [
        (format!("cat $(dirname {})/calc/__init__.py", package()), Reason::CheckUndecided),
        ("true".into(), Reason::ChecksPassed),
    ] {
        let project = Project::new();
        let prefix = prefix(&project, true);
        project
            .write("src/calc/__init__.py", "")
            .write(format!("../prefix/{SITE}/calc/__init__.py"), "");
        let contract = checked_by(sh("tests", &format!("{script}; sh tests/run.sh")));
        assert_eq!(attempt(&project, &prefix, contract, FIX).await.verdict().reason, reason);
    }
}
