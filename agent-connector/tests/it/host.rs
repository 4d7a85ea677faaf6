//! What an agent and its host can do to each other. Each test changes or measures its whole
//! process, and so runs in one of its own.

use std::{env, fs};

use kumiki_agent_connector::{Cli, Status};
#[cfg(not(kumiki_portable))]
use kumiki_agent_connector::{CommandLine, Invocation};

use crate::support::{fake, playback, run, shell, this_test};

/// Whether this is the test's own process. If not, the test has now passed in one.
fn is_alone() -> bool {
    const ALONE: &str = "KUMIKI_TEST_ALONE";
    if env::var_os(ALONE).is_some() {
        return true;
    }
    let output = this_test().env(ALONE, "1").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    false
}

#[allow(unsafe_code)]
fn set_disposition(signal: libc::c_int, disposition: libc::sighandler_t) {
    // SAFETY: the disposition is `SIG_DFL` or `SIG_IGN`, so no code of ours runs as a handler.
    assert_ne!(unsafe { libc::signal(signal, disposition) }, libc::SIG_ERR);
}

fn peak_mib() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
}

#[cfg(not(kumiki_portable))]
#[tokio::test]
async fn the_agent_gets_default_signal_dispositions() {
    if !is_alone() {
        return;
    }
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGPIPE, libc::SIGCHLD] {
        set_disposition(signal, libc::SIG_IGN);
    }
    let turn = run(Invocation::new(CommandLine::new("cat").args(["/proc/self/status"]))).await;
    assert_eq!(turn.exit_code, Some(0));
    for mask in ["SigIgn", "SigBlk"] {
        assert!(turn.text.contains(&format!("{mask}:\t0000000000000000")), "{}", turn.text);
    }
}

#[tokio::test]
async fn a_closed_pipe_raises_no_signal_in_the_host() {
    if !is_alone() {
        return;
    }
    set_disposition(libc::SIGPIPE, libc::SIG_DFL);
    for script in ["exit 0", "exec <&-; sleep 0.2", "head -c 1"] {
        assert_eq!(run(shell(script).prompt("x".repeat(4 << 20))).await.exit_code, Some(0));
    }
}

#[cfg(not(kumiki_portable))]
#[tokio::test]
async fn the_agent_gets_none_of_the_hosts_descriptors() {
    if !is_alone() {
        return;
    }
    use std::os::fd::AsRawFd;

    // `dup` does not set close-on-exec.
    let leaky = rustix::io::dup(fs::File::open("/dev/null").unwrap()).unwrap();
    let turn = run(shell("ls /proc/$$/fd; true")).await;
    assert_eq!(turn.text, "0\n1\n2\n", "descriptor {} was open", leaky.as_raw_fd());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hundred_turns_at_once_leave_no_process_or_descriptor() {
    if !is_alone() {
        return;
    }
    let descriptors = || fs::read_dir("/proc/self/fd").unwrap().count();
    let before = descriptors();
    let turns: tokio::task::JoinSet<_> = (0..100)
        .map(|n| async move { (n, run(shell("cat; sleep 300 &").prompt(n.to_string())).await) })
        .collect();
    for (n, turn) in turns.join_all().await {
        assert_eq!((turn.text, turn.contained), (n.to_string(), true));
    }
    assert_eq!(descriptors(), before);
    for task in fs::read_dir("/proc/self/task").unwrap() {
        assert_eq!(fs::read_to_string(task.unwrap().path().join("children")).unwrap(), "");
    }
}

#[tokio::test]
async fn memory_stays_bounded_under_floods() {
    if !is_alone() {
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let floods = [
        ("head -c 1073741824 /dev/zero; echo", "cut from the middle of stdout"),
        ("head -c 52428800 /dev/zero | tr '\\0' '{'; echo", "1 line(s) over 4 MiB"),
        ("head -c 52428800 /dev/zero | tr '\\0' '\\377' >&2", "cut from the middle of stderr"),
        (
            r#"text=$(head -c 100000 /dev/zero | tr '\0' x); for n in $(seq 100); do
                echo "{\"type\":\"message\",\"role\":\"assistant\",\"content\":\"$n$text\"}"
            done"#,
            "cut from the middle of stdout",
        ),
    ];
    for (flood, warning) in floods {
        let script = format!("{flood}; {}", playback(Cli::Gemini, "write"));
        let turn = run(fake(Cli::Gemini, dir.path(), &script).on_event(|_| {})).await;
        assert_eq!((turn.status, &*turn.text), (Status::Completed, "Done."), "{flood}");
        assert!(turn.warnings.iter().any(|it| it.contains(warning)), "{:?}", turn.warnings);
    }
    assert!(peak_mib() < 100, "{} MiB", peak_mib());
}
