//! Nothing that an agent started outlives its turn.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs};

use kumiki_agent_connector::{Invocation, KillSwitch, Status};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::{eventually, run, shell, this_test};

/// An agent that starts an ordinary child, and one that double-forks into a new session, clears its
/// environment and ignores polite requests. Then it runs `rest`.
///
/// Without a keeper only a descendant that was seen can be followed, so there the process in the
/// middle stays for a while.
fn escaping(dir: &Path, rest: &str) -> Invocation {
    let script = r#"
        sleep 300 & echo $$ $! >pids
        (setsid env -i /bin/sh -c 'trap "" TERM INT HUP; echo $$ >escaped; exec sleep 300' & sleep $STAY)
        until [ -s escaped ]; do sleep 0.01; done
        cat escaped >>pids; touch ready
    "#;
    shell(&format!("{script}{rest}"))
        .dir(dir)
        .env("STAY", if cfg!(kumiki_portable) { "1" } else { "0" })
}

fn survivors(dir: &Path) -> Vec<String> {
    let pids = fs::read_to_string(dir.join("pids")).unwrap();
    assert_eq!(pids.split_whitespace().count(), 3);
    // Without a keeper the dead are left for init to reap.
    let is_alive = |pid: &&str| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat"));
        stat.is_ok_and(|stat| !(cfg!(kumiki_portable) && stat.contains(") Z ")))
    };
    pids.split_whitespace().filter(is_alive).map(String::from).collect()
}

async fn until_all_are_running(dir: &Path) {
    eventually(|| dir.join("ready").exists()).await;
    assert_eq!(survivors(dir).len(), 3);
}

#[tokio::test]
async fn after_a_normal_exit() {
    let dir = tempfile::tempdir().unwrap();
    let turn = run(escaping(dir.path(), "exit 0")).await;
    assert_eq!((turn.status, turn.contained), (Status::Completed, true));
    assert_eq!(turn.containment_is_best_effort, cfg!(kumiki_portable));
    assert_eq!(survivors(dir.path()), [""; 0]);
}

#[tokio::test]
async fn after_a_timeout() {
    let dir = tempfile::tempdir().unwrap();
    let turn = run(escaping(dir.path(), "wait").timeout(Duration::from_secs(4))).await;
    assert_eq!((turn.status, turn.contained), (Status::TimedOut, true));
    assert_eq!(survivors(dir.path()), [""; 0]);
}

#[tokio::test]
async fn after_an_abort_which_asks_politely_first() {
    let dir = tempfile::tempdir().unwrap();
    let switch = KillSwitch::new();
    let rest = "trap 'echo tidied up; exit' TERM; touch trapped; wait";
    let turn = tokio::spawn(run(escaping(dir.path(), rest).kill_switch(switch.clone())));
    eventually(|| dir.path().join("trapped").exists()).await;
    switch.abort("stop");
    let turn = turn.await.unwrap();
    assert_eq!((turn.status, &*turn.text), (Status::Aborted, "tidied up\n"));
    assert_eq!(survivors(dir.path()), [""; 0]);
}

#[tokio::test]
async fn after_the_future_is_dropped() {
    let dir = tempfile::tempdir().unwrap();
    tokio::select! {
        turn = run(escaping(dir.path(), "wait")) => panic!("{turn:?}"),
        () = until_all_are_running(dir.path()) => {}
    }
    eventually(|| survivors(dir.path()).is_empty()).await;
}

#[tokio::test]
async fn after_the_host_or_its_group_is_killed() {
    const DIR: &str = "KUMIKI_TEST_HOST_DIR";
    if let Some(dir) = env::var_os(DIR) {
        return drop(run(escaping(dir.as_ref(), "wait")).await);
    }
    for kill in [kill_process, kill_process_group] {
        let dir = tempfile::tempdir().unwrap();
        let mut command = this_test();
        command.env(DIR, dir.path()).process_group(0).stdout(Stdio::null());
        let mut host = command.spawn().unwrap();
        until_all_are_running(dir.path()).await;
        kill(Pid::from_child(&host), Signal::KILL).unwrap();
        assert!(!host.wait().unwrap().success());
        eventually(|| survivors(dir.path()).is_empty()).await;
    }
}

#[tokio::test]
async fn other_processes_are_left_alone() {
    let dir = tempfile::tempdir().unwrap();
    let switch = KillSwitch::new();
    let neighbour = tokio::spawn(run(escaping(dir.path(), "wait").kill_switch(switch.clone())));
    until_all_are_running(dir.path()).await;
    assert!(run(shell("sleep 300 &")).await.contained);
    assert_eq!(survivors(dir.path()).len(), 3);
    switch.abort("done");
    assert!(neighbour.await.unwrap().contained);
}

#[cfg(not(kumiki_portable))]
#[tokio::test]
async fn a_killed_keeper_is_reported() {
    let turn = run(shell("[ $(cat /proc/$PPID/comm) = kumiki-keeper ] && kill -KILL $PPID")).await;
    assert_eq!((turn.status, turn.contained), (Status::Failed, false));
    assert!(turn.warnings[0].contains("may still be running"));
}
