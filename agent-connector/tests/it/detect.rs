use std::time::Duration;

use kumiki_agent_connector::{Cli, CommandLine, Detection, Invocation, detect};

use crate::support::{HANG, per_system, program};

async fn detect_script(script: &str) -> Detection {
    let dir = tempfile::tempdir().unwrap();
    let path = program(dir.path(), "codex", script);
    let search = format!("{}{}", dir.path().display(), per_system(":/usr/bin:/bin", ""));
    let found = Invocation::new(Cli::Codex).env("PATH", search).detect().await;
    assert_eq!(found.cli_path, Some(path));
    found
}

#[tokio::test]
async fn only_the_version_is_asked_for() {
    let found = detect_script(per_system(
        r#"[ "$*" = --version ] && cat && echo codex-cli 0.177.3"#,
        r#"if "%*" == "--version" echo codex-cli 0.177.3"#,
    ))
    .await;
    assert!(found.is_available && found.error.is_none());
    assert_eq!(found.raw_version_output.as_deref(), Some("codex-cli 0.177.3"));
    assert_eq!((found.version.as_deref(), found.version_differs), (Some("0.177.3"), Some(false)));
    assert!(found.detected_at.parse::<jiff::Timestamp>().is_ok());
}

#[tokio::test]
async fn another_version_is_pointed_out_and_an_unreadable_one_is_not_guessed() {
    assert_eq!(detect_script("echo v9.0.1 >&2").await.version_differs, Some(true));
    let found = detect_script("echo nightly").await;
    assert_eq!((found.is_available, found.version, found.version_differs), (true, None, None));
}

#[tokio::test]
async fn a_broken_cli_is_a_result() {
    let found = detect_script("echo 1.0.0\necho no module>&2\nexit 1").await;
    assert_eq!((found.is_available, found.version), (false, None));
    assert_eq!(found.error.unwrap(), "`codex --version` exited with code 1: no module");
}

#[tokio::test]
async fn a_missing_or_hanging_cli_is_a_result() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("text"), "").unwrap();
    program(dir.path(), "hangs", HANG);
    for (name, error) in [
        ("missing", "cannot find"),
        (".", "is a directory"),
        ("text", "cannot start"),
        ("hangs", "timed out"),
    ] {
        let invocation = Invocation::new(Cli::Pi).program(dir.path().join(name));
        let found = invocation.timeout(Duration::ZERO).detect().await;
        assert!(!found.is_available && found.error.as_ref().unwrap().contains(error), "{found:?}");
    }
}

#[tokio::test]
async fn a_plain_command_is_found_but_never_run() {
    let dir = tempfile::tempdir().unwrap();
    let found = detect(CommandLine::new(program(
        dir.path(),
        "claude",
        per_system("touch $0.ran", r#"echo x> "%~dpn0.ran""#),
    )))
    .await;
    assert_eq!((found.is_available, found.measured_version), (true, None));
    assert!(!dir.path().join("claude.ran").exists());
}
