use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kumiki_agent_connector::{Cli, CommandLine, Event, Invocation, Mode, Turn};

/// Long enough that only a hang reaches it.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// A script that prints nothing and does not end.
pub(crate) const HANG: &str = per_system("sleep 300", "for /l %n in (1,1,2000000000) do @rem");
pub(crate) const SHELL: &str = per_system("sh", "cmd");
pub(crate) const NEWLINE: &str = per_system("\n", "\r\n");

pub(crate) const fn per_system<'a>(unix: &'a str, windows: &'a str) -> &'a str {
    if cfg!(windows) { windows } else { unix }
}

pub(crate) fn shell(script: &str) -> Invocation {
    Invocation::new(CommandLine::new(SHELL).args([per_system("-c", "/c"), script]))
        .timeout(PATIENCE)
}

/// Writes a batch file. Its text is that of a command line, so the variable of a loop has one `%`.
#[cfg(windows)]
pub(crate) fn program(dir: &Path, name: &str, script: &str) -> PathBuf {
    let path = dir.join(format!("{name}.cmd"));
    let script = script.replace("%n ", "%%n ").replace('\n', "\r\n");
    std::fs::write(&path, format!("@echo off\r\n{script}\r\n")).unwrap();
    path
}

/// Writes an executable script. Another process does the writing, because a file cannot be run
/// while a child of a parallel test holds a copy of a descriptor that is open for writing to it.
#[cfg(unix)]
pub(crate) fn program(dir: &Path, name: &str, script: &str) -> PathBuf {
    let path = dir.join(name);
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#;
    assert!(
        Command::new("sh").args(["-c", write]).arg(&path).arg(script).status().unwrap().success()
    );
    path
}

/// `cli`, played by a script.
pub(crate) fn fake(cli: Cli, dir: &Path, script: &str) -> Invocation {
    let program = program(dir, cli.as_str(), script);
    Invocation::new(cli).program(program).dir(dir).prompt("hi").timeout(PATIENCE)
}

pub(crate) async fn run(invocation: Invocation) -> Turn {
    invocation.invoke(Mode::Execute).await.unwrap()
}

pub(crate) async fn run_with_events(invocation: Invocation) -> (Turn, Vec<Event>) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&events);
    let turn =
        run(invocation.on_event(move |event| seen.lock().unwrap().push(event.clone()))).await;
    (turn, events.lock().unwrap().clone())
}

/// The path, without its ending, of output that `rig/record.sh` recorded.
pub(crate) fn fixture(cli: Cli, case: &str) -> PathBuf {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    std::path::absolute(fixtures.join(cli.as_str()).join(case)).unwrap()
}

/// A script that prints a file.
pub(crate) fn print(file: &Path) -> String {
    let file = file.display();
    if cfg!(windows) { format!(r#"type "{file}""#) } else { format!("cat '{file}'") }
}

/// A script that prints a fixture and exits as the CLI did.
pub(crate) fn playback(cli: Cli, case: &str) -> String {
    let [stderr, stdout, exit] =
        ["stderr", "stdout", "exit"].map(|ending| fixture(cli, case).with_added_extension(ending));
    let code = std::fs::read_to_string(exit).unwrap();
    format!("{} 1>&2\n{}\nexit {}", print(&stderr), print(&stdout), code.trim())
}

pub(crate) async fn eventually(mut condition: impl FnMut() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.expect("the condition never held");
}

/// The running test, to be run again in a process of its own.
#[cfg(any(target_os = "linux", windows))]
pub(crate) fn this_test() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command
}
