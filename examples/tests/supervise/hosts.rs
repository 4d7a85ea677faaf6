//! Hosts that differ from this one: stricter, fuller, or with other variables.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::sample::*;
use crate::support::example_path;

/// Runs its arguments under a system-call filter that kills whoever calls `mount`, as systemd's can.
const FATAL_MOUNT: &str = r#"
import ctypes, os, struct, sys
MOUNT = {"x86_64": 165, "aarch64": 40}[os.uname().machine]
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, MOUNT), (0x06, 0, 0, 0x80000000), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == 0 and prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"#;

/// Runs `supervise` by way of the `wrapper` command.
#[track_caller]
fn wrapped(sample: &Sample, wrapper: &[&str], code: i32) -> Value {
    let mut command = Command::new(wrapper[0]);
    command.current_dir(sample.path("")).args(&wrapper[1..]).arg(example_path("supervise"));
    reply(command.args(sample.supervise(&["--", "sh", "-c", FIX]).get_args()), code)
}

#[test]
#[ignore = "needs Landlock and Python"]
fn a_probe_that_is_killed_does_not_count_as_confinement() {
    let run = wrapped(&Sample::new(), &["python3", "-c", FATAL_MOUNT], 0);
    assert_has(&run, json!({"confinement": "landlock", "samePath": false}));
    assert!(text(&run["warnings"][0]).contains("no user namespace is available"), "{run:#}");
}

#[test]
#[ignore = "needs user namespaces"]
fn where_no_overlay_can_be_mounted_the_tree_keeps_its_path_and_gets_copies() {
    let sample = Sample::new();
    sample
        .write("workspace/.gitignore", "deps\n")
        .write("workspace/test.sh", "[ -e deps/a ] && grep -qx 42 src/answer");
    let mount = "mkdir workspace/deps && mount -t tmpfs none workspace/deps && touch workspace/deps/a && exec \"$@\"";
    let run = wrapped(&sample, &["unshare", "-Urm", "sh", "-c", mount, "sh"], 0);
    assert_has(&run, json!({"samePath": true, "lent": ["deps"]}));
    assert!(text(&run["warnings"][0]).contains("no overlay"), "{run:#}");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_check_that_fills_the_state_disk_gives_no_verdict() {
    let sample = Sample::new();
    sample.write(
        "workspace/test.sh",
        "grep -qx 42 src/answer && head -c 9000000 /dev/zero > out; code=$?; rm -f out; exit $code",
    );
    let mount = "mkdir state && mount -t tmpfs -o size=4m none state && exec \"$@\"";
    assert_has(
        &wrapped(&sample, &["unshare", "-Urm", "sh", "-c", mount, "sh"], 4),
        json!({"reason": "check-undecided"}),
    );
}

#[test]
fn another_process_stops_agents_that_work_at_once() {
    let sample = Sample::new();
    let agent = ["--kill-switch", "switch", "--parallel", "2", "--", "sleep", "300"];
    let mut supervise =
        sample.supervise(&agent).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress =
        BufReader::new(supervise.stderr.take().unwrap()).lines().map_while(Result::ok);
    progress.find(|line| line.contains("starting")).unwrap();
    sample.write("switch/abort", "enough");
    let run: Value = serde_json::from_slice(&supervise.wait_with_output().unwrap().stdout).unwrap();
    assert_has(&run, json!({"reason": "aborted", "tried": 2}));
}

#[test]
fn checks_know_when_they_run_in_ci() {
    let sample = Sample::new();
    sample.write("workspace/test.sh", "[ \"$CI\" = true ] && grep -qx 42 src/answer");
    reply(sample.supervise(&["--", "sh", "-c", FIX]).env("CI", "true"), 0);
    reply(sample.supervise(&["--", "sh", "-c", FIX]).env_remove("CI"), 1);
}

#[test]
#[ignore = "needs user namespaces and curl"]
fn a_listed_host_is_reached_through_the_users_own_proxy() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    // It answers every request itself, with the first line that it was sent.
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let read_head = |stream: &mut BufReader<_>| {
                Vec::from_iter(
                    stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty()),
                )
            };
            let first = read_head(&mut stream).remove(0);
            if first.starts_with("CONNECT") {
                write!(stream.get_mut(), "HTTP/1.1 200 OK\r\n\r\n").unwrap();
                read_head(&mut stream);
            }
            writeln!(stream.get_mut(), "HTTP/1.0 200 OK\r\n\r\n{first}").unwrap();
        }
    });
    let sample = Sample::new();
    sample.contract(json!({"network": {"agent": {"allow": ["listed.invalid"]}}}));
    let script = format!(
        "curl -s listed.invalid/a; curl -s --proxytunnel listed.invalid/b; curl -s other.invalid; {FIX}"
    );
    let mut supervise = sample.supervise(&["--", "sh", "-c", &script]);
    let run = reply(
        supervise.env("http_proxy", &address).env("https_proxy", &address).env("no_proxy", "none"),
        0,
    );
    let seen = sample.read(&format!("{}/attempt-1/agent.stdout", text(&run["runDir"])));
    let refused = "the gate does not allow other.invalid: it is not in the contract's list";
    assert_eq!(
        seen,
        format!(
            "GET http://listed.invalid:80/a HTTP/1.1\nCONNECT listed.invalid:80 HTTP/1.1\n{refused}\n"
        )
    );
}
