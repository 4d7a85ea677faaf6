//! What is different on Windows: jobs, shims, variables and command lines.
//!
//! Windows has no small programs to play an agent with, so a test runs itself again in a role.

use std::fs::{self, File};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io, thread};

use kumiki_agent_connector::{
    ActionExecutor, Cause, Cli, CommandLine, ExecutionStatus, Invocation, KillSwitch, McpServer,
    Mode, PromptVia, Status,
};
use serde_json::{Value, json};
use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, DETACHED_PROCESS};

use crate::support::{HANG, PATIENCE, eventually, program, run, shell, this_test};

const ROLE: &str = "KUMIKI_TEST_ROLE";
/// Text that `cmd` would change, or act on by making the file `injected`.
const HOSTILE: &str = "a \"b\" \\\" & echo x> injected & %PATH% !PATH! ^ (é)\r\n| c\\";

/// Plays this process's role, if it has one. It works in the current directory.
async fn has_played() -> bool {
    let Ok(role) = env::var(ROLE) else { return false };
    match &*role {
        "recorder" => {
            let (args, input) = (Vec::from_iter(env::args()), io::read_to_string(io::stdin()));
            fs::write("seen", json!({"args": args, "input": input.unwrap()}).to_string()).unwrap();
        }
        "host" => drop(run(in_role("staying agent", Path::new("."))).await),
        "orphan" => {
            let sign_of_life = File::create("lock").unwrap();
            sign_of_life.lock().unwrap();
            fs::write("ready", "").unwrap();
            thread::sleep(PATIENCE);
        }
        _ => {
            let mut orphan = this_test();
            orphan.env(ROLE, "orphan").stdin(Stdio::null());
            let free = orphan.creation_flags(DETACHED_PROCESS | CREATE_BREAKAWAY_FROM_JOB).spawn();
            drop(free.or_else(|_| orphan.creation_flags(DETACHED_PROCESS).spawn()).unwrap());
            eventually(|| Path::new("ready").exists()).await;
            if role == "staying agent" {
                thread::sleep(PATIENCE);
            }
        }
    }
    true
}

fn in_role(role: &str, dir: &Path) -> Invocation {
    let test = this_test();
    let agent = CommandLine::new(test.get_program()).args(test.get_args());
    Invocation::new(agent).env(ROLE, role).dir(dir).timeout(PATIENCE)
}

fn orphan_lives(dir: &Path) -> bool {
    File::open(dir.join("lock")).unwrap().try_lock().is_err()
}

async fn until_the_orphan_lives(dir: &Path) {
    eventually(|| dir.join("ready").exists()).await;
    assert!(orphan_lives(dir));
}

#[tokio::test]
async fn no_orphan_outlives_an_exit_an_abort_or_a_dropped_turn() {
    if has_played().await {
        return;
    }
    let [exited, aborted, dropped] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let switch = KillSwitch::new();
    let staying = in_role("staying agent", aborted.path()).kill_switch(switch.clone());
    let staying = tokio::spawn(run(staying));
    until_the_orphan_lives(aborted.path()).await;

    let turn = run(in_role("exiting agent", exited.path())).await;
    assert_eq!((turn.status, turn.contained), (Status::Completed, true));
    assert!(!turn.containment_is_best_effort && !orphan_lives(exited.path()));

    tokio::select! {
        turn = run(in_role("staying agent", dropped.path())) => panic!("{turn:?}"),
        () = until_the_orphan_lives(dropped.path()) => {}
    }
    eventually(|| !orphan_lives(dropped.path())).await;

    assert!(orphan_lives(aborted.path()), "another turn's job was ended too");
    switch.abort("enough");
    let turn = staying.await.unwrap();
    assert_eq!((turn.status, turn.contained), (Status::Aborted, true));
    assert!(!orphan_lives(aborted.path()));
}

#[tokio::test]
async fn no_orphan_outlives_a_killed_host() {
    if has_played().await {
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let mut host =
        this_test().env(ROLE, "host").current_dir(&dir).stdout(Stdio::null()).spawn().unwrap();
    until_the_orphan_lives(dir.path()).await;
    host.kill().and_then(|()| host.wait()).unwrap();
    eventually(|| !orphan_lives(dir.path())).await;
}

/// What the recorder in `dir` was given: its arguments, and its input.
fn seen(dir: &Path) -> (Vec<String>, String) {
    let mut seen: Value = serde_json::from_slice(&fs::read(dir.join("seen")).unwrap()).unwrap();
    fs::remove_file(dir.join("seen")).unwrap();
    assert!(!dir.join("injected").exists());
    serde_json::from_value(json!([seen["args"].take(), seen["input"].take()])).unwrap()
}

/// Arguments that make this program run only the present test, whatever follows them.
fn only_this_test() -> Vec<String> {
    let text =
        |command: Command| Vec::from_iter(command.get_args().map(|it| it.display().to_string()));
    [text(this_test()), vec!["--".into()]].concat()
}

#[tokio::test]
async fn a_large_prompt_arrives_intact_on_a_closed_stdin() {
    if has_played().await {
        return;
    }
    let (dir, prompt) = (tempfile::tempdir().unwrap(), format!("{HOSTILE}\0\x1A").repeat(20_000));
    assert_eq!(
        run(in_role("recorder", dir.path()).prompt(&prompt)).await.status,
        Status::Completed
    );
    assert!(seen(dir.path()).1 == prompt);
    assert_eq!(run(shell("exit 0").prompt(&prompt)).await.status, Status::Completed);
    let unread = shell(HANG).prompt(&prompt).timeout(Duration::ZERO);
    assert_eq!(run(unread).await.status, Status::TimedOut);
}

/// Writes `name` as npm would. These texts are what its `cmd-shim` makes, and what Node.js ships.
fn shim(bin: &Path, name: &str) -> PathBuf {
    const HEAD: &str = "@ECHO off\nGOTO start\n:find_dp0\nSET dp0=%~dp0\nEXIT /b\n:start\nSETLOCAL\n\
                        CALL :find_dp0\n";
    const SCRIPT: &str = r#"
IF EXIST "%dp0%\node.exe" (
  SET "_prog=%dp0%\node.exe"
) ELSE (
  SET "_prog=node"
  SET PATHEXT=%PATHEXT:;.JS;=;%
)

endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%" --quiet "%dp0%\..\tool\cli.js" %*
"#;
    const NPX: &str = r#"@ECHO OFF
SET "NODE_EXE=%~dp0\node.exe"
SET "NPX_CLI_JS=%~dp0\node_modules\npm\bin\npx-cli.js"

"%NODE_EXE%" "%NPX_CLI_JS%" %*
"#;
    let text = match name {
        "script" => format!("{HEAD}{SCRIPT}"),
        "native" => format!("{HEAD}\"%dp0%\\..\\node\\node.exe\"   %*\n"),
        _ => NPX.into(),
    };
    fs::create_dir_all(bin).unwrap();
    fs::write(bin.join(name), "#!/bin/sh\n").unwrap();
    fs::write(bin.join(format!("{name}.cmd")), text.replace('\n', "\r\n")).unwrap();
    bin.join(name)
}

#[tokio::test]
async fn an_npm_shim_starts_and_cmd_sees_no_argument() {
    if has_played().await {
        return;
    }
    let temporary = tempfile::tempdir().unwrap();
    let dir = temporary.path().join("a b & c");
    let (bin, node) = (dir.join("bin"), dir.join("node"));
    fs::create_dir_all(&node).unwrap();
    fs::copy(env::current_exe().unwrap(), node.join("node.exe")).unwrap();
    let path = env::join_paths([&bin, &node]).unwrap();
    let text = |path: PathBuf| path.display().to_string();
    let long_prompt = HOSTILE.repeat(300);

    for (name, before) in [
        ("script", vec!["--quiet".into(), text(dir.join(r"tool\cli.js"))]),
        ("native", vec![]),
        ("npx", vec![text(bin.join(r"node_modules\npm\bin\npx-cli.js"))]),
    ] {
        shim(&bin, name);
        let agent = Invocation::new(CommandLine::new(name).args(only_this_test()));
        let agent = agent.args([HOSTILE, ""]).prompt(&long_prompt).prompt_via(PromptVia::Argument);
        let turn =
            run(agent.env("Path", &path).env(ROLE, "recorder").dir(&dir).timeout(PATIENCE)).await;
        assert_eq!(turn.status, Status::Completed, "{name}: {:?}", turn.error);
        let given = [HOSTILE.into(), String::new(), long_prompt.clone()];
        assert!(seen(&dir).0[1..] == [&before[..], &only_this_test(), &given].concat(), "{name}");
    }

    let turn = run(Invocation::new(CommandLine::new(shim(&bin, "script"))).env("PATH", &bin)).await;
    assert_eq!(turn.cause, Some(Cause::NotInstalled));
    assert!(turn.error.unwrap().contains("needs node"));
}

#[tokio::test]
async fn cmd_is_given_no_argument_that_it_would_interpret() {
    let dir = tempfile::tempdir().unwrap();
    let batch = program(dir.path(), "tool", "echo x> ran\necho %1");
    let plain = Invocation::new(CommandLine::new(r".\tool").args(["a b"])).dir(dir.path());
    assert_eq!(run(plain).await.text, "\"a b\"\r\n");
    fs::remove_file(dir.path().join("ran")).unwrap();

    let through_cmd = CommandLine::new("cmd").args(["/c", "tool.cmd"]);
    for agent in [CommandLine::new(&batch), through_cmd] {
        let special = "\"%!^&|<>\r\n".chars().map(|c| (format!("s3cret{c}"), "would interpret"));
        for (prompt, cause) in special.chain([("s3cret".repeat(2000), "too long")]) {
            let agent = Invocation::new(agent.clone()).prompt(prompt).dir(dir.path());
            let turn = run(agent.prompt_via(PromptVia::Argument)).await;
            let error = turn.error.unwrap();
            assert_eq!((turn.status, turn.cause), (Status::NotStarted, Some(Cause::Startup)));
            assert!(error.contains(cause) && !error.contains("s3cret"), "{error}");
        }
    }
    assert!(!dir.path().join("ran").exists());
}

#[tokio::test]
async fn a_bare_name_is_not_looked_for_in_the_working_directory() {
    let dir = tempfile::tempdir().unwrap();
    program(dir.path(), "planted", "echo ran");
    let turn =
        run(Invocation::new(CommandLine::new("planted")).env("PATH", ";").dir(dir.path())).await;
    assert_eq!(turn.cause, Some(Cause::NotInstalled));
}

#[tokio::test]
async fn variables_match_without_case() {
    let set = async |invocation| run(invocation).await.text.to_lowercase();
    let has = |text: &str, start: &str| text.lines().filter(|it| it.starts_with(start)).count();
    let name = "cargo_pkg_name=";
    assert_eq!(has(&set(shell("set").env_allow(["Cargo_Pkg_Name"])).await, name), 1);
    assert_eq!(has(&set(shell("set").env_remove("Cargo_Pkg_Name")).await, name), 0);
    let text = set(shell("set").env_clear().env("mine", "old").env("MINE", "new")).await;
    assert_eq!([name, "mine=", "mine=new", "systemroot="].map(|it| has(&text, it)), [0, 1, 1, 1]);
}

#[tokio::test]
async fn the_whole_command_line_is_limited() {
    let agent = Invocation::new(Cli::Claude).prompt_via(PromptVia::Argument);
    let plan = async |prompt: String| agent.clone().prompt(prompt).invoke(Mode::DryRun).await;
    assert!(plan("天".repeat(32_000)).await.is_ok());
    for prompt in ["x".repeat(32_760), "\"".repeat(17_000)] {
        assert!(plan(prompt).await.unwrap_err().to_string().ends_with("pass it on stdin"));
    }
}

#[test]
fn a_server_that_no_shell_could_start_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let claude = Invocation::new(Cli::Claude).env("PATH", dir.path());
    let error = claude.mcp_server("a", McpServer::stdio("a")).translation().unwrap_err();
    assert!(error.to_string().contains("needs `sh`"), "{error}");
}

#[tokio::test]
async fn the_executor_runs_a_windows_command_line() {
    let executor = ActionExecutor::builder().dir(r"C:\").env("A", "b").timeout(PATIENCE).build();
    let ran = executor.execute(r#"cmd /d /c "echo %A% \"x y\" C:\dir& cd& exit 4""#).await.unwrap();
    assert_eq!((ran.exit_code, &*ran.stdout.text), (Some(4), "b \"x y\" C:\\dir\r\nC:\\\r\n"));
}

#[tokio::test]
async fn the_executor_judges_a_windows_command_line() {
    let rehearsal = ActionExecutor::builder().dry_run(true).dir(r"C:\Users\me\project");
    let rehearsal = rehearsal.backend(|_| async { Err("a rehearsal runs nothing".into()) }).build();
    for (line, status) in [
        (r"cmd /c rd /s /q C:\", ExecutionStatus::Blocked),
        (r#"cmd /c rd /s /q "C:\Program Files""#, ExecutionStatus::Blocked),
        ("sudo sh -c 'rm -rf /'", ExecutionStatus::Blocked),
        (r"cmd /c rd /s /q .\target", ExecutionStatus::DryRun),
    ] {
        assert_eq!(rehearsal.execute(line).await.unwrap().status, status, "{line}");
    }
}
