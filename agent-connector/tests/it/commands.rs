//! The exact commands that options turn into.

use kumiki_agent_connector::Cli::{self, *};
use kumiki_agent_connector::{
    Agent, CommandLine, Invocation, Mode, OutputFormat, PromptVia, Status,
};

use crate::support::{per_system, program};

async fn line(invocation: Invocation) -> String {
    let line = invocation
        .dir(per_system("/w", r"C:\w"))
        .invoke(Mode::DryRun)
        .await
        .unwrap()
        .command_line();
    line.replace(r"'C:\w'", "/w")
}

async fn refusal(invocation: Invocation) -> String {
    let error = invocation.program("/no/such/program").invoke(Mode::Execute).await.unwrap_err();
    assert!(error.is_invalid_input(), "{error}");
    error.to_string()
}

fn with_argument(agent: impl Agent, prompt: &str) -> Invocation {
    Invocation::new(agent).prompt(prompt).prompt_via(PromptVia::Argument)
}

#[tokio::test]
async fn the_default_commands_grant_nothing() {
    for (cli, expected) in [
        (Claude, "claude -p --output-format stream-json --verbose"),
        (Codex, "codex exec --json -"),
        (Opencode, "opencode run --format json --dir /w"),
        (Pi, "pi -p --mode json"),
        (Gemini, "gemini -o stream-json"),
    ] {
        assert_eq!(line(Invocation::new(cli).prompt("hi")).await, expected);
    }
}

#[tokio::test]
async fn model_resume_and_plain_text_use_each_clis_own_flags() {
    for (cli, expected) in [
        (Claude, "claude -p --output-format text --model m --resume s --x=1"),
        (Codex, "codex exec --x=1 --model m resume s -"),
        (Opencode, "opencode run --dir /w --model m --session s --x=1"),
        (Pi, "pi -p --mode text --model m --session s --x=1"),
        (Gemini, "gemini -o text --model m --resume s --x=1"),
    ] {
        let invocation = Invocation::new(cli).model("m").resume("s").args(["--x=1"]);
        assert_eq!(line(invocation.output_format(OutputFormat::Text)).await, expected);
    }
}

#[tokio::test]
async fn a_separator_is_inserted_only_where_the_prompt_could_be_misread() {
    let cases: &[(Cli, &[&str], &str, &str)] = &[
        (Claude, &[], "summarize this", r#"--verbose "summarize this""#),
        (Claude, &[], "--fix", "--verbose -- --fix"),
        (Claude, &["--allowedTools", "Bash"], "hi", "Bash -- hi"),
        (Claude, &["--allowedTools=Bash"], "hi", "=Bash hi"),
        (Claude, &["--permission-mode", "plan"], "hi", "plan hi"),
        (Claude, &["--some-future-flag", "a"], "hi", "a -- hi"),
        (Claude, &["--debug"], "hi", "--debug -- hi"),
        (Codex, &[], "summarize this", r#"codex exec --json "summarize this""#),
        (Codex, &[], "help", "--json -- help"),
        (Codex, &[], "review", "--json -- review"),
        (Codex, &["-i", "a.png"], "hi", "a.png -- hi"),
        (Codex, &["-s", "read-only"], "hi", "read-only hi"),
        (Opencode, &["--file=a"], "hi", "--file=a -- hi"),
        (Opencode, &["--auto"], "true", "--auto -- true"),
        (Pi, &[], "-v", "json -- -v"),
        (Gemini, &["-e", "x"], "--fix", "x --prompt=--fix"),
    ];
    for (cli, args, prompt, ending) in cases {
        let line = line(with_argument(*cli, prompt).args(*args)).await;
        assert!(line.ends_with(ending), "{line}");
    }
}

#[tokio::test]
async fn a_list_of_images_does_not_swallow_what_codex_needs_next() {
    let images = Invocation::new(Codex).args(["-i", "a.png"]);
    assert_eq!(line(images.clone()).await, "codex exec --json -i a.png -- -");
    assert_eq!(line(images.resume("s")).await, "codex exec -i a.png --json resume s -");
}

#[tokio::test]
async fn what_cannot_work_is_refused_with_its_cause() {
    let plain = || CommandLine::new("cat");
    for (invocation, cause) in [
        (with_argument(Claude, &"x".repeat(200_000)), "prompt is too long for an argument"),
        (with_argument(Claude, "a\0b"), "prompt contains a NUL"),
        (with_argument(Codex, "-"), "on stdin"),
        (with_argument(Pi, "@notes.md"), "as a file"),
        (with_argument(plain(), "--help"), "read as a flag"),
        (Invocation::new(Pi).prompt(" \n"), "prompt is empty"),
        (Invocation::new(Gemini).prompt("x".repeat(9 << 20)), "reads only the first"),
        (Invocation::new(Claude).prompt("hi").model("--yolo"), "read as a flag"),
        (Invocation::new(Claude).prompt("hi").resume(""), "session id is empty"),
        (Invocation::new(plain()).resume("s"), "cannot resume"),
        (Invocation::new(plain()).model("m"), "no model option"),
        (Invocation::new(plain()).args(["a\0"]), "argument 1 contains a NUL"),
        (Invocation::new(plain()).env("KEY=secret", "x"), "variable \"KEY\": its name"),
    ] {
        let error = refusal(invocation).await;
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_dry_run_starts_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let touch = program(dir.path(), "claude", "echo x> ran");
    let invocation = Invocation::new(Claude).program(touch).dir(dir.path()).prompt("hi");
    assert_eq!(invocation.invoke(Mode::DryRun).await.unwrap().status, Status::DryRun);
    assert!(!dir.path().join("ran").exists());
    let _ = invocation.invoke(Mode::Execute).await.unwrap();
    assert!(dir.path().join("ran").exists());
}

#[test]
fn quoting_disarms_only_what_each_cli_acts_on() {
    let text = "/usage of @a.txt (@b) by me@host, \\@c";
    assert_eq!(Claude.quote(text), "\\/usage of \\@a.txt (\\@b) by me@host, \\@c");
    assert_eq!(Gemini.quote(text), "\\/usage of \\@a.txt (\\@b) by me\\@host, \\@c");
    assert_eq!(Pi.quote("\n/skill:x @a"), "\n\\/skill:x @a");
    assert_eq!([Codex.quote(text), Opencode.quote(text)], [text; 2]);
}

#[test]
fn codex_has_its_own_sandbox_unless_turned_off() {
    for (args, expected) in [
        ("", true),
        ("-s workspace-write", true),
        ("-s danger-full-access", false),
        ("-sdanger-full-access", false),
        ("--sandbox=danger-full-access", false),
        ("-c sandbox_mode=\"danger-full-access\"", false),
        ("-c sandbox_mode=danger-full-access -s read-only", true),
        ("--dangerously-bypass-approvals-and-sandbox", false),
    ] {
        let words: Vec<_> = args.split_whitespace().map(Into::into).collect();
        assert_eq!(Codex.has_own_sandbox(&words), expected, "{args}");
    }
    assert!(!Claude.has_own_sandbox(&[]));
}

#[test]
fn names_read_back() {
    for &cli in Cli::ALL {
        assert_eq!(cli.to_string().parse::<Cli>().unwrap(), cli);
        assert_eq!(serde_json::to_value(cli).unwrap(), cli.as_str());
    }
    assert_eq!(serde_json::from_str::<Cli>("\" Claude Code\"").unwrap(), Claude);
    assert!("cursor".parse::<Cli>().unwrap_err().to_string().contains("expected claude, codex"));
}
