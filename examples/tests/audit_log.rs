//! The `audit_log` example, from outside.

#![allow(clippy::unwrap_used)]

mod support;

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use kumiki::audit::{VerifierKey, WitnessKey};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    #[track_caller]
    fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self.stdout
    }

    fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn failed(&self, code: i32, cause: &str) {
        assert!(self.code == code && self.stderr.contains(cause), "{}: {}", self.code, self.stderr);
    }
}

/// A directory to run the example in.
struct Shell(TempDir);

impl Shell {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = support::example("audit_log");
        command.args(args).current_dir(self.0.path());
        command
    }

    fn finish(&self, mut command: Command, input: impl AsRef<[u8]>) -> Ran {
        self.write("stdin", input);
        let stdin = fs::File::open(self.0.path().join("stdin")).unwrap();
        let output = command.stdin(stdin).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap();
        Ran { code, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    fn run(&self, args: &[&str]) -> Ran {
        self.finish(self.command(args), "")
    }

    fn append(&self, log: &str, input: impl AsRef<[u8]>) -> Ran {
        self.finish(self.command(&["append", log]), input)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn keygen(&self, file: &str) -> String {
        let made = self.run(&["keygen", "example.com/log", file]);
        made.json()[0]["verifierKey"].as_str().unwrap().to_owned()
    }

    /// Every acknowledgement is in the log under its number, and no event is there twice.
    fn assert_kept(&self, log: &str, acknowledged: &[Value]) -> usize {
        self.run(&["verify", log]).ok();
        let entries = self.run(&["read", log]).json();
        let seqs: HashSet<_> = acknowledged.iter().map(|ack| ack["seq"].as_u64()).collect();
        assert_eq!(seqs.len(), acknowledged.len());
        for ack in acknowledged {
            assert_eq!(entries[ack["seq"].as_u64().unwrap() as usize]["hash"], ack["hash"]);
        }
        let events: HashSet<_> = entries.iter().map(|e| (&e["actor"], &e["detail"])).collect();
        assert_eq!(events.len(), entries.len());
        entries.len()
    }
}

const SEGMENT: &str = "log/00000000000000000000.jsonl";

fn event(actor: &str, n: usize) -> String {
    format!("{}\n", json!({"actor": actor, "action": "count", "result": "success", "detail": n}))
}

fn events(count: usize) -> String {
    (0..count).map(|n| event("tester", n)).collect()
}

/// An `append` that is fed one line at a time.
struct Appender(Child, BufReader<ChildStdout>);

impl Appender {
    fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    fn send(&mut self, lines: &str) {
        self.0.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
    }

    fn acknowledgement(&mut self) -> Option<Value> {
        serde_json::from_str(&self.1.by_ref().lines().next()?.unwrap()).ok()
    }
}

#[test]
fn a_log_is_appended_signed_proven_and_caught_out() {
    let shell = Shell::new();
    let acknowledged = shell.append("log", events(5)).json();
    assert_eq!(shell.assert_kept("log", &acknowledged), 5);
    let key = shell.keygen("signer");
    shell.write("checkpoint", shell.run(&["checkpoint", "log", "--signer", "signer"]).ok());
    shell.write("proof", shell.run(&["prove", "log", "3", "--signer", "signer"]).ok());
    assert_eq!(
        shell.run(&["verify-proof", "proof", "--key", &key]).json()[0]["entry"]["detail"],
        3
    );

    let verify = |key: &str| {
        let ran = shell.run(&["verify", "log", "--key", key, "--checkpoint", "checkpoint"]);
        let report = &ran.json()[0];
        json!([ran.code, report["valid"], report["entries"], report["brokenAt"], report["reason"]])
    };
    assert_eq!(verify(&key), json!([0, true, 5, null, null]));
    let stranger = shell.keygen("stranger");
    assert_eq!(verify(&stranger), json!([1, false, 0, null, "bad-signature"]));
    shell.run(&["verify-proof", "proof", "--key", &stranger]).failed(1, "not signed by");

    let intact = shell.read(SEGMENT);
    shell.write(SEGMENT, intact.replace(r#""detail":1,"#, r#""detail":7,"#));
    assert_eq!(verify(&key), json!([1, false, 1, 1, "edited"]));
    shell.run(&["checkpoint", "log", "--signer", "signer"]).failed(1, "entry 1: edited");
    shell.write(SEGMENT, intact.split_inclusive('\n').take(3).collect::<String>());
    assert_eq!(verify(&key), json!([1, false, 3, 3, "shorter-than-checkpoint"]));
}

#[test]
fn a_log_is_pruned_into_an_archive_and_goes_on() {
    let shell = Shell::new();
    let append = |count| {
        shell
            .finish(shell.command(&["append", "log", "--segment-bytes", "600"]), events(count))
            .ok()
    };
    let (key, stranger) = (shell.keygen("signer"), shell.keygen("stranger"));
    append(3);
    shell.write("old", shell.run(&["checkpoint", "log", "--signer", "signer"]).ok());
    append(7);
    let prune = |before| {
        shell.run(&[
            "prune",
            "log",
            "--before",
            before,
            "--signer",
            "signer",
            "--archive",
            "archive",
        ])
    };
    prune("11").failed(2, "past the end");
    assert_eq!(prune("7").json(), [json!({"start": 6, "dropped": 6})]);
    append(1);

    let verify = |args: &[&str]| {
        let ran = shell.run(&[&["verify"], args].concat());
        let report = &ran.json()[0];
        json!([ran.code, report["start"], report["entries"], report["reason"]])
    };
    assert_eq!(verify(&["log"]), json!([1, 6, 11, "untrusted-start"]));
    assert_eq!(verify(&["log", "--key", &key]), json!([0, 6, 11, null]));
    assert_eq!(verify(&["log", "--key", &key, "--checkpoint", "old"]), json!([0, 6, 11, null]));
    assert_eq!(verify(&["log", "--key", &stranger]), json!([1, null, 0, "bad-signature"]));
    assert_eq!(verify(&["archive"]), json!([0, null, 6, null]));
    assert_eq!(verify(&["log", "--archive", "archive"]), json!([0, null, 11, null]));

    assert_eq!(shell.run(&["read", "log"]).json()[0]["seq"], 6);
    shell.run(&["checkpoint", "log", "--signer", "signer"]).ok();
    shell.run(&["prove", "log", "10", "--signer", "signer"]).ok();
    shell.run(&["prove", "log", "5", "--signer", "signer"]).failed(2, "entry 5 was pruned");
    shell.run(&["copy", "log", "archive"]).ok();
    assert_eq!(verify(&["archive"]), json!([0, null, 11, null]));
}

#[test]
fn an_unmet_quorum_prints_no_checkpoint_and_verifies_nothing() {
    let shell = Shell::new();
    shell.append("log", events(2)).ok();
    let key = shell.keygen("signer");
    let witness = WitnessKey::from(shell.keygen("witness").parse::<VerifierKey>().unwrap());
    shell.write("policy", format!("log {key}\nwitness w {witness}\nquorum w\n"));
    let ran = shell.run(&["witness", "log", "--signer", "signer", "--policy", "policy"]);
    ran.failed(1, "witness w: the policy gives it no URL");
    assert_eq!(ran.stdout, "");

    shell.write("proof", shell.run(&["prove", "log", "1", "--signer", "signer"]).ok());
    shell.run(&["verify-proof", "proof", "--policy", "policy"]).failed(1, "is not met");
    shell.run(&["verify", "log", "--policy", "policy"]).failed(1, "is not met");
    shell.run(&["verify-proof", "proof", "--key", &key, "--origin", "o"]).failed(1, "not o");
}

#[test]
fn processes_killed_while_pruning_lose_nothing() {
    let shell = Shell::new();
    let key = shell.keygen("signer");
    let mut appender = Appender::start(shell.command(&["append", "log", "--segment-bytes", "600"]));
    for life in 0..20 {
        let mut append = || {
            appender.send(&events(10));
            (0..10).map(|_| appender.acknowledgement().unwrap()).last().unwrap()["seq"].to_string()
        };
        let before = append();
        let args =
            ["prune", "log", "--before", &before, "--signer", "signer", "--archive", "archive"];
        let mut pruner =
            shell.command(&args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        append();
        thread::sleep(std::time::Duration::from_millis(2 * life));
        pruner.kill().unwrap();
        pruner.wait().unwrap();
    }
    assert!(appender.0.wait().unwrap().success());
    shell
        .run(&["prune", "log", "--before", "400", "--signer", "signer", "--archive", "archive"])
        .ok();
    let report = shell.run(&["verify", "log", "--key", &key, "--archive", "archive"]).json();
    assert_eq!((&report[0]["valid"], &report[0]["entries"]), (&json!(true), &json!(400)));
}

#[test]
fn input_is_read_however_it_was_saved() {
    let (shell, clean) = (Shell::new(), events(3));
    let windows = format!("\u{FEFF}{}", clean.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spaced = clean.replace('\n', " \n\n\t");
    let forms = [windows.as_bytes(), &utf16, spaced.as_bytes(), clean.trim_end().as_bytes()];
    for (log, input) in ["a", "b", "c", "d"].into_iter().zip(forms) {
        assert_eq!(shell.append(log, input).ok().lines().count(), 3);
        let read = shell.run(&["read", log, "--start", "1", "--actor", "tester"]).json();
        assert!(read.iter().map(|entry| &entry["detail"]).eq(&[json!(1), json!(2)]));
    }
}

#[test]
fn a_bad_line_is_named_and_the_lines_before_it_are_kept() {
    let huge = format!(r#"{{"actor":"{}","action":"a","result":"error"}}"#, "x".repeat(5 << 20));
    for (bad, cause) in [
        (&br#"{"actor":"a","action":"b","result":"ok"}"#[..], "unknown variant `ok`"),
        (br#"{"actor":"a","result":"error"}"#, "missing field `action`"),
        (br#"["a","b","error"]"#, "expected one JSON object"),
        (b"{", "EOF"),
        (b"{\"actor\":\"\xE9\"}", "it is not UTF-8"),
        (huge.as_bytes(), "cannot record the event: it is over the limit"),
    ] {
        let shell = Shell::new();
        let ran =
            shell.append("log", [events(2).as_bytes(), bad, b"\n", events(1).as_bytes()].concat());
        ran.failed(2, &format!("input line 3: {cause}"));
        assert_eq!((ran.json().len(), shell.assert_kept("log", &ran.json())), (2, 2));
    }
}

#[test]
fn mistakes_are_named_and_create_nothing() {
    let shell = Shell::new();
    let key = shell.keygen("signer");
    shell.run(&["keygen", "name", "signer"]).failed(2, "signer");
    shell.run(&["verify", "typo"]).failed(1, "there is no log at");
    shell.run(&["checkpoint", "typo", "--signer", "signer"]).failed(2, "there is no log at");
    assert!(!shell.0.path().join("typo").exists());
    shell.append("log", events(1)).ok();
    shell.run(&["prove", "log", "1", "--signer", "signer"]).failed(2, "has no entry 1");
    shell.run(&["checkpoint", "log", "--signer", "lost"]).failed(2, "signer key lost");
    shell.run(&["verify", "log", "--key", &key]).failed(2, "--checkpoint");
    shell.run(&["verify", "log", "--key", &key, "--checkpoint", "signer"]).failed(2, "signer: ");
}

#[cfg(unix)]
#[test]
fn a_write_that_the_system_refuses_is_not_acknowledged() {
    let shell = Shell::new();
    let mut acknowledged = shell.append("log", events(2)).json();
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 4; exec "$0" append log"#]);
    limited.arg(support::example_path("audit_log")).current_dir(shell.0.path());
    let ran = shell.finish(limited, events(100));
    ran.failed(1, "outcome unknown");
    assert_eq!(ran.stdout, "");
    acknowledged.extend(shell.append("log", event("later", 0)).json());
    assert_eq!(shell.assert_kept("log", &acknowledged), 3);
}

#[test]
fn processes_killed_while_appending_lose_nothing_that_was_acknowledged() {
    let shell = Shell::new();
    let live_and_die = |writer: usize, life: usize| {
        let actor = format!("{writer}/{life}");
        let mut appender =
            Appender::start(shell.command(&["append", "log", "--segment-bytes", "9000"]));
        let mut acknowledged = Vec::new();
        for n in 0..=life {
            appender.send(&event(&actor, n));
            acknowledged.push(appender.acknowledgement().unwrap());
        }
        appender.send(&(100..300).map(|n| event(&actor, n)).collect::<String>());
        thread::sleep(std::time::Duration::from_micros(700 * life as u64));
        appender.0.kill().unwrap();
        acknowledged.extend(std::iter::from_fn(|| appender.acknowledgement()));
        appender.0.wait().unwrap();
        acknowledged
    };
    let mut acknowledged: Vec<Value> = thread::scope(|scope| {
        let lives =
            |writer| (0..12).flat_map(|life| live_and_die(writer, life)).collect::<Vec<_>>();
        let writers = [0, 1, 2, 3].map(|writer| scope.spawn(move || lives(writer)));
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    acknowledged.extend(shell.append("log", events(1)).json());
    assert!(shell.assert_kept("log", &acknowledged) > 4 * 78);
}

#[test]
#[ignore = "needs PostgreSQL: run .ci/postgres"]
fn postgres_keeps_one_chain_for_8_processes_while_the_server_is_killed() {
    let variable = |name| std::env::var(name).expect("set by .ci/postgres");
    let (shell, url) = (Shell::new(), variable("KUMIKI_TEST_POSTGRES") + "?log=fleet");
    let (count, done) = (AtomicUsize::new(0), AtomicBool::new(false));
    let write = |writer: usize| {
        let mut appender = Appender::start(shell.command(&["append", &url]));
        let mut acknowledged = Vec::new();
        while !done.load(Ordering::Relaxed) {
            appender.send(&event(&writer.to_string(), acknowledged.len()));
            acknowledged.push(appender.acknowledgement().expect("the writer outlasts the outage"));
            count.fetch_add(1, Ordering::Relaxed);
        }
        assert!(appender.0.wait().unwrap().success());
        acknowledged
    };
    let crash = variable("KUMIKI_TEST_POSTGRES_CONTROL");
    let acknowledged: Vec<Value> = thread::scope(|scope| {
        let writers: Vec<_> = (0..8).map(|writer| scope.spawn(move || write(writer))).collect();
        let let_them_write = || {
            let goal = count.load(Ordering::Relaxed) + 400;
            while count.load(Ordering::Relaxed) < goal && !writers.iter().any(|w| w.is_finished()) {
                thread::sleep(std::time::Duration::from_millis(5));
            }
        };
        let restarted = (0..3).all(|_| {
            let_them_write();
            Command::new(&crash).arg("--crash").status().is_ok_and(|status| status.success())
        });
        let_them_write();
        done.store(true, Ordering::Relaxed);
        assert!(restarted);
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    assert_eq!(shell.assert_kept(&url, &acknowledged), acknowledged.len());

    shell.keygen("signer");
    shell.run(&["copy", &url, "log"]).ok();
    let prove = |log| shell.run(&["prove", log, "1000", "--signer", "signer"]).ok();
    assert_eq!(prove(&url), prove("log"));
}
