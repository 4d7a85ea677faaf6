//! The gate's examples on every system, with no shell but the system's own.

mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::example;

/// Passes once there is a file `answer`.
const CHECK: &str = if cfg!(windows) { "cmd /d /c type answer" } else { "cat answer" };
const AGENT: [&str; 3] =
    if cfg!(windows) { ["cmd", "/c", "echo 42 >answer"] } else { ["sh", "-c", "echo 42 >answer"] };

#[track_caller]
fn printed(command: &mut Command, dir: &Path, code: i32) -> String {
    let output = command.current_dir(dir).output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_run_is_released_and_its_receipt_binds_the_tree() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    fs::create_dir(dir.join("project")).unwrap();
    let check = json!({"name": "answered", "command": Vec::from_iter(CHECK.split(' '))});
    let contract = json!({"task": "Answer.", "writable": ["answer"], "checks": [check]});
    fs::write(dir.join("contract.json"), contract.to_string()).unwrap();

    let mut supervise = example("supervise");
    supervise.args(["--workspace", "project", "--state", "state", "--contract", "contract.json"]);
    let run: Value =
        printed(supervise.args(["--release", "--"]).args(AGENT), dir, 0).parse().unwrap();
    assert_eq!(run["releasedJudgedTree"], true);

    let [receipt, key] = ["receipt", "verifierKey"].map(|member| run[member].as_str().unwrap());
    let mut verify = example("receipt");
    printed(verify.args([receipt, "--key", key, "--tree", "project"]), dir, 0);
    fs::write(dir.join("project/answer"), "7").unwrap();
    printed(&mut verify, dir, 2);
}

#[test]
fn the_quickstart_says_so_where_it_cannot_run_the_tests() {
    let dir = tempfile::tempdir().unwrap();
    // This is the whole `PATH`. It has no Cargo, but the scripted agent needs `mkdir`.
    #[cfg(unix)]
    {
        let path = std::env::var_os("PATH").unwrap();
        let mkdir =
            std::env::split_paths(&path).map(|dir| dir.join("mkdir")).find(|it| it.exists());
        std::os::unix::fs::symlink(mkdir.unwrap(), dir.path().join("mkdir")).unwrap();
    }
    let printed = printed(example("quickstart").env("PATH", dir.path()), dir.path(), 0);
    let parts = ["no test is run", "attempt 1: rejected", "attempt 2: accepted", "caught at"];
    assert!(parts.map(|part| printed.find(part).expect(part)).is_sorted(), "{printed}");
}
