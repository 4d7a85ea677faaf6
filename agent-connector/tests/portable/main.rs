//! The gate on every system. These tests need no git, and no shell but the system's own.

#![cfg(feature = "gate")]

mod judging;
mod names;
mod pev;
#[path = "../gate/project.rs"]
#[expect(dead_code, reason = "the gate's own tests use the rest")]
mod project;
mod release;
#[cfg(windows)]
mod windows;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use kumiki_agent_connector::gate::{CheckSpec, Contract, Outcome, Step};
use kumiki_agent_connector::testing::ScriptedTurn;

use crate::project::Project;

/// Compares `src/answer` with `tests/expected`, and reports as one test.
const CHECK: &str = if cfg!(windows) { "cmd /d /c check.cmd" } else { "sh check.sh" };
const CHECK_CMD: &str = "@echo off\r\nset /p answer=<src\\answer\r\nset /p expected=<tests\\expected\r\n\
    echo 1..1\r\nif \"%answer%\"==\"%expected%\" goto right\r\necho not ok 1 - answer\r\nexit 1\r\n\
    :right\r\necho ok 1 - answer\r\n";
const CHECK_SH: &str = "echo 1..1\ncmp -s src/answer tests/expected || { echo not ok 1 - answer; exit 1; }\n\
    echo ok 1 - answer\n";

fn project() -> Project {
    let project = Project::new();
    project.write("src/answer", "0").write("src/old", "old").write("tests/expected", "42");
    project.write("check.cmd", CHECK_CMD).write("check.sh", CHECK_SH);
    project
}

fn contract() -> Contract {
    project::checked_by(CheckSpec::command("tests", CHECK.split(' ')))
}

/// A check that runs a line in the system's own shell.
fn shell_check(in_sh: &str, in_cmd: &str) -> CheckSpec {
    match cfg!(windows) {
        true => CheckSpec::command("line", ["cmd", "/d", "/c", in_cmd]),
        false => project::sh("line", in_sh),
    }
}

fn fix() -> ScriptedTurn {
    ScriptedTurn::new().write("src/answer", "42")
}

/// One attempt, in which the test does the work itself.
async fn by_hand(project: &Project, contract: Contract, work: impl FnOnce(&Path)) -> Outcome {
    let run = project.prepare(&contract.max_attempts(1)).await;
    // Windows takes any name at all behind the `\\?\` that this adds.
    work(&run.dir().canonicalize().unwrap());
    match run.judge().await.unwrap() {
        Step::Ended(outcome) => outcome,
        Step::Open(_) => panic!("the run went on after its only attempt"),
    }
}

fn write(root: &Path, path: &str, content: &str) {
    let file = root.join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, content).unwrap();
}

/// Every file below `root`, as the file system spells it.
fn contents(root: &Path) -> BTreeMap<PathBuf, String> {
    let (mut files, mut pending) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let content = fs::read_to_string(&path).unwrap();
            files.insert(path.strip_prefix(root).unwrap().to_owned(), content);
        }
    }
    files
}
