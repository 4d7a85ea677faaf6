//! Running a turn: input, environment, limits and the kill switch.

use std::time::Duration;

use kumiki_agent_connector::{
    Cause, Cli, Event, Invocation, InvokeOptions, KillSwitch, Mode, OutputFormat, Status,
};
#[cfg(unix)]
use kumiki_agent_connector::{CommandLine, Turn};

use crate::support::{
    HANG, NEWLINE, SHELL, eventually, fake, per_system, playback, run, run_with_events, shell,
};

const SECOND: Duration = Duration::from_secs(1);

#[cfg(unix)]
#[tokio::test]
async fn the_prompt_arrives_intact_on_a_closed_stdin() {
    let prompt = "$(touch x) `id` \0 é\r\n".repeat(20_000);
    let turn = run(Invocation::new(CommandLine::new("cat")).prompt(&prompt)).await;
    assert!(turn.text == prompt && turn.model_answered && turn.contained);
    assert_eq!((turn.status, turn.status_from_events), (Status::Completed, false));
    let json = serde_json::to_string(&turn).unwrap();
    assert!(serde_json::from_str::<Turn>(&json).unwrap() == turn);
}

#[tokio::test]
async fn a_plain_command_is_judged_by_its_exit_code() {
    let turn = run(shell("echo 401 unauthorized>&2 && exit 3")).await;
    assert_eq!((turn.status, turn.cause), (Status::Failed, Some(Cause::ExitCode)));
    assert_eq!(turn.error.unwrap(), format!("{SHELL} exited with code 3: 401 unauthorized"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_signal_is_an_interruption() {
    let turn = run(shell("kill -TERM $$")).await;
    assert_eq!(
        (turn.cause, turn.exit_code, turn.signal),
        (Some(Cause::Interrupted), None, Some(15))
    );
}

#[tokio::test]
async fn in_plain_text_only_the_exit_code_counts_and_the_turn_says_so() {
    let dir = tempfile::tempdir().unwrap();
    let text = |script| fake(Cli::Claude, dir.path(), script).output_format(OutputFormat::Text);
    let turn = run(text("echo Done.")).await;
    assert_eq!((turn.status, turn.status_from_events), (Status::Completed, false));
    let turn = run(text("echo Failed to authenticate.\nexit 1")).await;
    assert_eq!(turn.cause, Some(Cause::Authentication));
}

#[tokio::test]
async fn what_cannot_start_is_a_result() {
    let dir = tempfile::tempdir().unwrap();
    let (turn, events) =
        run_with_events(Invocation::new(Cli::Pi).prompt("hi").env("PATH", dir.path())).await;
    assert_eq!((turn.status, turn.cause), (Status::NotStarted, Some(Cause::NotInstalled)));
    assert!(matches!(events[..], [Event::End { status: Status::NotStarted, .. }]));

    let turn = run(shell("exit 0").dir(dir.path().join("missing"))).await;
    assert_eq!((turn.status, turn.cause), (Status::NotStarted, Some(Cause::Startup)));
    assert!(turn.error.unwrap().contains("missing"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_missing_interpreter_means_not_installed() {
    let dir = tempfile::tempdir().unwrap();
    let turn = run(fake(Cli::Gemini, dir.path(), "exec env no-such-interpreter")).await;
    assert_eq!(turn.cause, Some(Cause::NotInstalled));
}

#[cfg(unix)]
#[tokio::test]
async fn the_environment_is_inherited_or_exactly_what_was_allowed() {
    let env = || Invocation::new(CommandLine::new("env")).env("a.b", "c=d");
    let path = format!("PATH={}", std::env::var("PATH").unwrap());
    assert!(run(env()).await.text.lines().any(|line| line == path));
    assert!(!run(env().env_remove("PATH")).await.text.lines().any(|line| line == path));
    assert_eq!(run(env().env_clear()).await.text, "a.b=c=d\n");
    assert_eq!(run(env().env_allow(["PATH", "UNSET"])).await.text, format!("{path}\na.b=c=d\n"));
    assert!(!format!("{:?}", env().prompt("c=d")).contains("c=d"));
}

#[tokio::test]
async fn options_can_come_from_json() {
    let (options, script, printed) = if cfg!(windows) {
        (r#"{"dir": "C:\\", "env": {"A": "b"}}"#, "echo %A%& cd", "b\r\nC:\\\r\n")
    } else {
        let options = r#"{"prompt": "p", "args": ["zero"], "dir": "/", "env": {"A": "b"}}"#;
        (options, "cat; echo $0 $A; pwd", "pzero b\n/\n")
    };
    let invocation = shell(script).options(serde_json::from_str(options).unwrap());
    assert_eq!(run(invocation).await.text, printed);
    assert!(serde_json::from_str::<InvokeOptions>(r#"{"timeout": 1}"#).is_err());
}

#[tokio::test]
async fn a_timeout_is_at_least_a_second_and_is_not_undone_by_exit_0() {
    let turn = run(
        shell(per_system("trap 'exit 0' TERM; sleep 300 & wait", HANG)).timeout(Duration::ZERO)
    )
    .await;
    assert_eq!((turn.status, turn.timed_out, turn.exit_code), (Status::TimedOut, true, None));
    assert_eq!(turn.error.unwrap(), format!("{SHELL} timed out after 1s"));
}

#[tokio::test]
async fn silence_is_a_stall() {
    let turn = run(shell(HANG).stall_timeout(SECOND)).await;
    assert_eq!((turn.status, turn.cause), (Status::TimedOut, Some(Cause::Stalled)));
    assert_eq!(turn.error.unwrap(), format!("{SHELL} printed nothing for 1s"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_timeout_during_retries_names_the_outage() {
    let dir = tempfile::tempdir().unwrap();
    let stdout = crate::support::fixture(Cli::Claude, "unauthorized").with_extension("stdout");
    let script = format!("grep api_retry '{}'; sleep 300", stdout.display());
    let turn = run(fake(Cli::Claude, dir.path(), &script).stall_timeout(3 * SECOND)).await;
    assert_eq!((turn.status, turn.cause), (Status::TimedOut, Some(Cause::Authentication)));
    assert!(turn.was_retrying && !turn.model_answered);
    assert!(turn.error.unwrap().contains("while retrying"));
}

#[cfg(unix)]
#[tokio::test]
async fn an_agent_that_lingers_after_its_final_event_is_stopped() {
    let dir = tempfile::tempdir().unwrap();
    let mut turns = tokio::task::JoinSet::new();
    for &cli in Cli::ALL {
        let script = format!("({}); while :; do echo bye; sleep 1; done", playback(cli, "write"));
        turns.spawn(run(fake(cli, dir.path(), &script)));
    }
    for turn in turns.join_all().await {
        assert_eq!((turn.status, turn.exit_code), (Status::Completed, None));
        assert!(turn.warnings[0].contains("stayed on"));
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_child_cannot_hang_the_caller_through_its_pipes() {
    let big = "x".repeat(8 << 20);
    for script in [
        "exit 0",
        "exec <&-; head -c 20000000 /dev/zero >&2",
        "head -c 1000000 /dev/zero; cat >/dev/null",
        "sleep 300 & exit 0",
        "exec >&- 2>&-; cat >/dev/null",
    ] {
        assert_eq!(run(shell(script).prompt(&big)).await.status, Status::Completed, "{script}");
    }
    for script in ["sleep 300", "yes >&2 & yes"] {
        let turn = run(shell(script).prompt(&big).timeout(SECOND)).await;
        assert_eq!(turn.status, Status::TimedOut, "{script}");
    }
}

#[tokio::test]
async fn what_was_cut_is_stated_and_the_middle_is_still_read() {
    let dir = tempfile::tempdir().unwrap();
    let turn = run(fake(Cli::Pi, dir.path(), &playback(Cli::Pi, "write")).capture_limit(10)).await;
    assert_eq!((turn.status, &*turn.text), (Status::Completed, "Done."));
    let omitted = turn.stdout.omitted_bytes;
    assert_eq!(turn.warnings, [format!("{omitted} bytes were cut from the middle of stdout")]);
}

#[tokio::test]
async fn a_resume_that_became_a_new_conversation_is_reported() {
    let dir = tempfile::tempdir().unwrap();
    let codex = fake(Cli::Codex, dir.path(), &playback(Cli::Codex, "write"));
    let first = run(codex.clone()).await;
    assert_eq!(first.resumed, None);

    let same = run(codex.clone().resume(first.session_id.unwrap())).await;
    assert_eq!((same.resumed, same.usage.unwrap().is_session_total), (Some(true), true));

    let fresh = run(codex.resume("no-such-thread")).await;
    assert_eq!((fresh.resumed, fresh.usage.unwrap().is_session_total), (Some(false), false));
    assert!(fresh.warnings[0].contains("no-such-thread"));
}

#[tokio::test]
async fn events_are_live_and_an_abort_ends_the_turn() {
    let switch = KillSwitch::new();
    let puller = switch.clone();
    let invocation = shell(&format!("echo ready && {HANG}")).kill_switch(switch.clone());
    let turn = run(invocation.on_event(move |_| puller.abort("enough"))).await;
    assert_eq!((turn.status, turn.error.as_deref()), (Status::Aborted, Some("enough")));

    let next = shell("echo ran").kill_switch(switch.clone());
    let refused = run(next.clone()).await;
    assert_eq!((refused.status, &*refused.text), (Status::Aborted, ""));
    switch.reset();
    let admitted = run(next.clone()).await;
    assert_eq!((admitted.status, admitted.text), (Status::Completed, format!("ran{NEWLINE}")));
    switch.halt("for good");
    switch.reset();
    assert_eq!(run(next).await.status, Status::Aborted);
}

#[tokio::test]
async fn a_pause_holds_new_turns_but_not_running_ones() {
    let dir = tempfile::tempdir().unwrap();
    let switch = KillSwitch::new();
    let start = |script| {
        let invocation = shell(script).dir(dir.path()).kill_switch(switch.clone());
        tokio::spawn(async move { invocation.invoke(Mode::Execute).await.unwrap() })
    };
    let running = start(per_system(
        "touch begun; until [ -e go ]; do sleep 0.05; done",
        "echo x> begun && for /l %n in (1,1,2000000000) do @if exist go exit 0",
    ));
    eventually(|| dir.path().join("begun").exists()).await;
    switch.pause();
    let held = start("echo x> ran");
    std::fs::write(dir.path().join("go"), "").unwrap();
    assert_eq!(running.await.unwrap().status, Status::Completed);
    assert!(!held.is_finished() && !dir.path().join("ran").exists());
    switch.resume();
    assert_eq!(held.await.unwrap().status, Status::Completed);
}
