//! Releases through `supervise`, with real signals, limits and disks.

#![cfg(unix)]

#[path = "supervise/sample.rs"]
mod sample;
mod support;

use std::fs;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::sample::*;
use crate::support::example_path;

const COMMIT: &str =
    "git init -q; git add -A; git -c user.name=T -c user.email=t@example.com commit -qm x";
const FILES: usize = 600;

/// Runs `supervise` with a script as its agent, from a shell that runs `setup` first.
fn after(sample: &Sample, setup: &str, script: &str) -> Command {
    let mut command = Command::new("sh");
    let supervise = sample.supervise(&["--release", "--", "sh", "-c", script]);
    command.args(["-ec", &format!("{setup}; exec \"$@\""), "sh"]).current_dir(sample.path(""));
    command.arg(supervise.get_program()).args(supervise.get_args());
    command
}

fn signal(child: &Child, name: &str) {
    let script = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

fn start_until(command: &mut Command, happened: impl Fn() -> bool) -> Child {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !happened() {
        assert_eq!(child.try_wait().unwrap(), None, "it ended too soon");
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
    child
}

/// Starts the release of many files, and returns as soon as the first is in place.
fn start_large_release(sample: &Sample) -> Child {
    let script = format!("{FIX}; mkdir src/many; cd src/many; seq {FILES} | xargs touch");
    let mut command = sample.supervise(&["--release", "--", "sh", "-c", &script]);
    start_until(&mut command, || sample.path("workspace/src/many/1").exists())
}

fn reply_of(child: Child) -> Value {
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn a_hangup_lets_a_release_finish() {
    let sample = Sample::new();
    let child = start_large_release(&sample);
    signal(&child, "HUP");
    assert_has(&reply_of(child), json!({"released": true, "releasedJudgedTree": true}));
}

#[cfg(target_os = "linux")]
#[test]
fn a_hangup_ends_a_run_unless_it_is_ignored() {
    for (setup, reason) in [("true", "aborted"), ("trap '' HUP", "checks-passed")] {
        let sample = Sample::new();
        fs::create_dir(sample.path("signs")).unwrap();
        let [started, go] = ["signs/started", "signs/go"].map(|name| sample.path(name));
        let (started_at, go_at) = (started.display(), go.display());
        let script =
            format!("touch {started_at}; until [ -e {go_at} ]; do sleep 0.05; done; {FIX}");
        // The tests may themselves run under `nohup`, which a shell cannot undo.
        let (inner, mut command) = (after(&sample, setup, &script), Command::new("env"));
        command.arg("--default-signal=HUP").arg(inner.get_program()).args(inner.get_args());
        let child = start_until(command.current_dir(sample.path("")), || started.exists());
        signal(&child, "HUP");
        fs::write(go, "").unwrap();
        assert_has(&reply_of(child), json!({"reason": reason}));
    }
}

#[test]
fn the_next_run_says_what_it_did_about_a_killed_release() {
    let sample = Sample::new();
    let mut killed = start_large_release(&sample);
    killed.kill().unwrap();
    killed.wait().unwrap();
    sample.write("workspace/src/answer", "mine\n");

    let output = finished(&mut sample.supervise(&["--", "true"]), 1);
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("was interrupted, and has been undone; restored: src/many/1"), "{said}");
    let run: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_has(&run["recovery"], json!({"isComplete": false, "left": ["src/answer"]}));
    sample.shell("[ \"$(ls -A src)\" = answer ]; grep -q mine src/answer");
}

#[test]
fn a_branch_carries_the_hash_of_the_receipt_and_its_name_is_never_reused() {
    let sample = Sample::new();
    let to_branch = |name| sample.supervise(&["--branch", name, "--", "sh", "-c", FIX]);
    assert!(complaint(&mut to_branch("fix")).contains("is in no repository"));
    sample.shell(COMMIT);
    assert!(complaint(&mut to_branch("a b")).contains("not a valid branch name"));

    let run = reply(&mut to_branch("fix"), 0);
    assert_eq!(sample.read("workspace/src/answer"), "0\n");
    let (receipt, commit) = (text(&run["receipt"]), text(&run["branch"]["commit"]));
    sample.shell(&format!(
        "hash=$(sha256sum {receipt} || shasum -a 256 {receipt}); [ $(git rev-parse fix) = {commit} ]
         git log -1 --format=%B fix | grep -qx \"Kumiki-Receipt: sha256:${{hash%% *}}\""
    ));

    let refused = reply(&mut to_branch("fix"), 5);
    assert_has(&refused, json!({"outcome": "accepted", "released": false}));
    reply(&mut sample.supervise(&["--reopen", text(&refused["runId"]), "--branch", "other"]), 0);
    sample.shell(&format!("[ $(git rev-parse fix) = {commit} ]; git diff --quiet fix other"));
}

#[test]
fn a_moved_workspace_is_reported_or_checked_again() {
    let sample = Sample::new();
    let run = reply(&mut sample.supervise(&["--", "sh", "-c", FIX]), 0);
    let release = |more: &[&str]| {
        sample.supervise(&[&["--reopen", text(&run["runId"]), "--release"], more].concat())
    };
    sample.write("workspace/README", "new");
    let rechecked = reply(&mut release(&["--recheck"]), 0);
    let again =
        json!({"receipt": rechecked["recheck"]["receipt"], "verifierKey": run["verifierKey"]});
    reply(&mut sample.receipt(&again, &["--tree", "workspace"]), 0);

    sample.write("workspace/src/answer", "0\n").write("workspace/test.sh", "false");
    assert_has(&reply(&mut release(&["--recheck"]), 5), json!({"released": false}));
    let output = finished(&mut release(&[]), 0);
    assert!(
        String::from_utf8(output.stderr).unwrap().contains("warning: the released tree is not")
    );
    assert_has(
        &serde_json::from_slice(&output.stdout).unwrap(),
        json!({"releasedJudgedTree": false}),
    );
}

#[test]
fn a_file_name_cannot_write_to_the_terminal() {
    let script = r#": > "$(printf '\033[2J\naccepted (checks-passed)')""#;
    let said = finished(&mut Sample::new().supervise(&["--", "sh", "-c", script]), 1).stderr;
    let said = String::from_utf8(said).unwrap();
    assert!(
        said.contains("[2J") && !said.contains('\x1b') && !said.contains("\naccepted"),
        "{said}"
    );
}

#[test]
fn thirty_thousand_nested_directories_are_removed_with_few_descriptors() {
    // Some disks take milliseconds to free each directory.
    let memory = std::path::Path::new("/dev/shm");
    let sample = if memory.is_dir() { Sample::within(memory) } else { Sample::new() };
    // Each round moves the chain to the bottom of another, so that no path is ever long.
    let script = "cd src; chain=d$(printf '/d%.0s' $(seq 299)); mkdir top
                  for _ in $(seq 100); do mkdir -p $chain; mv top $chain; mv d top; done";
    sample.contract(json!({"maxAttempts": 1}));
    let run = reply(&mut after(&sample, "ulimit -n 1024", script), 1);
    assert_has(&run, json!({"reason": "too-large"}));
    assert_eq!(fs::read_dir(sample.path("state/scratch")).unwrap().count(), 0);
}

/// Runs `script` as root of a new user namespace, with a small disk at `disk`. `$RUN` starts `supervise`.
fn with_small_disk(sample: &Sample, megabytes: u32, script: &str) {
    fs::create_dir(sample.path("disk")).unwrap();
    let script = format!("mount -t tmpfs -o size={megabytes}m none disk; {script}");
    let mut command = Command::new("unshare");
    command.args(["-Urm", "sh", "-ec", &script]).current_dir(sample.path(""));
    let run = format!("{} --contract contract.json", example_path("supervise").display());
    finished(command.env("RUN", run).env("FIX", FIX), 0);
}

#[test]
#[ignore = "needs user namespaces, to mount a small disk"]
fn a_release_that_does_not_fit_leaves_the_disk_as_it_was() {
    let script = "cp -r workspace disk; code=0
        $RUN --workspace disk/workspace --state state --release -- \
            sh -c \"$FIX; head -c 700000 /dev/zero | tee src/a > src/b\" || code=$?
        [ $code = 5 ]; diff -r workspace disk/workspace";
    with_small_disk(&Sample::new(), 1, script);
}

#[test]
#[ignore = "needs user namespaces, to mount a small disk"]
fn work_that_fills_the_state_disk_is_kept_as_a_patch() {
    let script = "code=0
        $RUN --workspace workspace --state disk/state -- \
            sh -c \"$FIX; head -c 1500000 /dev/urandom > src/data\" || code=$?
        [ $code = 4 ]; cd workspace; git apply ../disk/state/runs/*/not-accepted.patch
        [ $(wc -c < src/data) = 1500000 ]";
    with_small_disk(&Sample::new(), 4, script);
}

#[test]
#[ignore = "needs root, to give files away"]
fn root_keeps_the_owner_of_files_directories_and_the_repository() {
    let sample = Sample::new();
    sample.shell(&format!("{COMMIT}; chown -R 54321:54321 .; chown 54322:54323 src/answer"));
    let run = sample.release(&format!("{FIX}; mkdir src/new; ln -s ../answer src/new/link"), 0);
    reply(&mut sample.supervise(&["--reopen", text(&run["runId"]), "--branch", "a/b"]), 0);
    sample.shell(
        "[ \"$(find . ! -user 54321 -o ! -group 54321)\" = ./src/answer ]
         [ $(stat -c %u:%g src/answer) = 54322:54323 ]",
    );
}

#[test]
#[ignore = "needs Linux, and takes a while without optimisation"]
fn a_change_needs_less_memory_than_it_holds() {
    let sample = Sample::new();
    let script = format!("{FIX}; yes 0 | head -c 96000000 > src/labels.csv");
    assert_has(
        &reply(&mut after(&sample, "ulimit -d 80000", &script), 0),
        json!({"released": true}),
    );
}
