//! Giving an agent MCP servers and permissions. The rig checks that the real CLIs obey.

use std::fs;
use std::path::Path;

#[cfg(unix)]
use kumiki_agent_connector::testing::MemoryJournal;
use kumiki_agent_connector::{
    Cli, CommandLine, Fit, Invocation, McpServer, Mode, Permissions, Status,
};
use serde_json::json;

use crate::support::{fake, per_system, run};

/// `cli` played by `script`, with `dir` as its home and working directory and `dir/tmp` for files.
fn at_home(cli: Cli, dir: &Path, script: &str) -> Invocation {
    fs::create_dir_all(dir.join("tmp")).unwrap();
    // opencode takes any `.git` above it for a repository, and the machine may have one in `/tmp`.
    fs::create_dir_all(dir.join(".git")).unwrap();
    let invocation = fake(cli, dir, script).env_allow(["PATH"]);
    let invocation = invocation.env(per_system("HOME", "USERPROFILE"), dir);
    let invocation = invocation.env(per_system("TMPDIR", "TEMP"), dir.join("tmp"));
    if cfg!(unix) {
        return invocation;
    }
    // No test on Windows starts a server, so any file will do for its shell.
    fs::write(dir.join("sh.exe"), "").unwrap();
    invocation.env("PATH", dir)
}

fn accepting_all(invocation: Invocation) -> Invocation {
    let translation = invocation.translation().unwrap();
    translation.looser_losses().fold(invocation, |it, loss| it.accept_loss(&loss.name))
}

fn losses(invocation: &Invocation) -> String {
    let losses = invocation.translation().unwrap().losses;
    let mark = |fit| if fit == Fit::Looser { "+" } else { "-" };
    Vec::from_iter(losses.iter().map(|loss| format!("{}{}", mark(loss.fit), loss.name))).join(" ")
}

#[track_caller]
fn assert_refused(invocation: Invocation, cause: &str) {
    let error = invocation.translation().unwrap_err();
    assert!(error.is_invalid_input() && error.to_string().contains(cause), "{error}");
    assert!(!error.to_string().contains("s3cret"), "{error}");
}

fn with_secrets(invocation: Invocation) -> Invocation {
    let local = McpServer::stdio("serve").args(["--key=s3cret-arg"]).env("KEY", "s3cret-env");
    let remote = McpServer::http("https://example.com/mcp").header("X-Key", "s3cret-header");
    let invocation = invocation.mcp_server("local", local).mcp_server("remote", remote);
    accepting_all(invocation.permissions(Permissions::edit().command(["make", "test"])))
}

#[test]
fn each_cli_reports_what_it_cannot_say() {
    let dir = tempfile::tempdir().unwrap();
    let tests = Permissions::edit().command(["cargo", "test"]);
    for (cli, read_only, listed, any) in [
        (Cli::Claude, "", "-protected-paths +read-only-commands", "-protected-paths"),
        (Cli::Codex, "+any-command", "+any-command -sandboxed-commands", "-sandboxed-commands"),
        (
            Cli::Opencode,
            "-protected-paths",
            "-protected-paths +redirection -outside-paths",
            "-protected-paths -outside-paths",
        ),
        (Cli::Pi, "", "", ""),
        (Cli::Gemini, "-protected-paths", "-protected-paths", "-protected-paths"),
    ] {
        let of = |permissions| losses(&at_home(cli, dir.path(), "").permissions(permissions));
        assert_eq!(of(Permissions::read_only()), read_only, "{cli}");
        assert_eq!(of(tests.clone()), listed, "{cli}");
        assert_eq!(of(Permissions::edit().any_command()), any, "{cli}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_looser_loss_starts_nothing_until_it_is_accepted_by_name() {
    let dir = tempfile::tempdir().unwrap();
    let codex = at_home(Cli::Codex, dir.path(), "echo x> started").permissions(Permissions::edit());
    for mode in [Mode::DryRun, Mode::Execute] {
        let error = codex.clone().accept_loss("redirection").invoke(mode).await.unwrap_err();
        assert!(error.is_invalid_input() && error.to_string().contains("`any-command`"), "{error}");
    }
    assert!(!dir.path().join("started").exists());
    let turn = run(codex.accept_loss("any-command")).await;
    assert_eq!(turn.translation.unwrap().fit, Fit::Looser);
    assert!(dir.path().join("started").exists());
}

#[test]
fn an_agent_that_takes_no_tools_does_not_drop_them_silently() {
    let plain = Invocation::new(CommandLine::new("cat"));
    assert_eq!(plain.translation().unwrap().fit, Fit::Exact);
    assert_eq!(losses(&plain.clone().permissions(Permissions::read_only())), "+unrestricted");
    assert_refused(plain.mcp_server("a", McpServer::stdio("a")), "cat cannot be given MCP servers");
}

#[cfg(unix)]
#[tokio::test]
async fn secrets_reach_the_agent_but_no_command_line_or_journal() {
    let script = r#"env; ls -ld "$TMPDIR"/*; find "$TMPDIR" -type f -exec cat {} +"#;
    for &cli in Cli::ALL {
        let (dir, journal) = (tempfile::tempdir().unwrap(), MemoryJournal::new());
        let invocation = with_secrets(at_home(cli, dir.path(), script)).journal(journal.clone());
        let turn = run(invocation.clone()).await;
        for secret in ["s3cret-arg", "s3cret-env", "s3cret-header"] {
            assert!(turn.stdout.text.contains(secret), "{cli} did not get {secret}");
        }
        assert!(cli == Cli::Codex || turn.stdout.text.contains("drwx------"), "{cli}");
        let records = format!("{:?}", journal.records());
        let shown = format!("{records} {invocation:?} {:?} {:?}", turn.command, turn.translation);
        assert!(!shown.contains("s3cret") && !records.contains("example.com"), "{shown}");
        assert_eq!(journal.records()[0].detail["mcpServers"], json!(["local", "remote"]));
        assert_eq!(fs::read_dir(dir.path().join("tmp")).unwrap().count(), 0, "{cli}");
    }
}

#[tokio::test]
async fn a_dry_run_writes_nothing() {
    for &cli in Cli::ALL {
        let dir = tempfile::tempdir().unwrap();
        let invocation = with_secrets(at_home(cli, dir.path(), ""));
        assert_eq!(invocation.invoke(Mode::DryRun).await.unwrap().status, Status::DryRun);
        let count = |path: &Path| fs::read_dir(path).unwrap().count();
        assert_eq!(
            (count(dir.path()), count(&dir.path().join("tmp"))),
            (3 + usize::from(cfg!(windows)), 0),
            "{cli}"
        );
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_servers_arguments_and_variables_stay_text() {
    let dir = tempfile::tempdir().unwrap();
    let text = "a 'b' \"c\" $HOME `id` $(id) \\ *\n;~ 日本語";
    let server = McpServer::stdio("sh")
        .args(["-c", r#"printf '%s|' "$VALUE" "$@""#, "sh", text, ""])
        .env("VALUE", text);
    let pi = at_home(Cli::Pi, dir.path(), r#"sh "$TMPDIR"/*/echo.sh"#).mcp_server("echo", server);
    assert_eq!(run(pi).await.stdout.text, format!("{text}|{text}||"));
}

#[cfg(unix)]
#[tokio::test]
async fn geminis_own_home_is_used_and_left_as_it_was() {
    let dir = tempfile::tempdir().unwrap();
    let home = dir.path().join(".gemini");
    fs::create_dir_all(home.join("extensions/mine")).unwrap();
    fs::write(home.join("settings.json"), "// mine\n").unwrap();
    let script = r#"cd "$GEMINI_CLI_HOME/.gemini"; cat settings.json; ls extensions; : > tmp/chat"#;
    let turn = run(with_secrets(at_home(Cli::Gemini, dir.path(), script))).await;
    assert_eq!(turn.stdout.text, "// mine\nkumiki-tools\nmine\n");
    assert_eq!(fs::read_dir(home.join("extensions")).unwrap().count(), 1);
    assert!(home.join("tmp/chat").exists() && home.join("settings.json").exists());
}

#[cfg(unix)]
#[tokio::test]
async fn opencodes_own_variable_is_kept() {
    let dir = tempfile::tempdir().unwrap();
    let script = r#"echo "$OPENCODE_CONFIG_CONTENT"; cat "$OPENCODE_CONFIG""#;
    let opencode = with_secrets(
        at_home(Cli::Opencode, dir.path(), script).env("OPENCODE_CONFIG_CONTENT", "{}"),
    );
    let text = run(opencode.clone()).await.stdout.text;
    assert!(text.starts_with("{}\n") && text.contains("make test *"), "{text}");
    assert_refused(opencode.env("OPENCODE_CONFIG", "mine.json"), "both are set");
}

#[tokio::test]
async fn a_server_on_this_machine_is_not_reached_through_a_proxy() {
    let dir = tempfile::tempdir().unwrap();
    for (url, exempt) in [
        ("http://127.0.0.1:8080/mcp", "corp.example,127.0.0.1"),
        ("http://127.0.0.2/mcp", "corp.example,127.0.0.2"),
        ("http://LOCALHOST?a=b:c", "corp.example,localhost"),
        ("http://[::1]/mcp", "corp.example,[::1]"),
        ("http://[::1]:8080/mcp", "corp.example,[::1]"),
        ("http://localhost.example/mcp", "corp.example"),
    ] {
        let claude =
            at_home(Cli::Claude, dir.path(), per_system("echo $NO_PROXY", "echo %NO_PROXY%"))
                .env("HTTP_PROXY", "http://proxy.example")
                .env("NO_PROXY", "corp.example");
        assert_eq!(
            run(claude.mcp_server("a", McpServer::http(url))).await.stdout.text.trim_end(),
            exempt
        );
    }
}

#[cfg(unix)]
#[tokio::test]
async fn each_spelling_of_no_proxy_keeps_its_own_list() {
    let dir = tempfile::tempdir().unwrap();
    let claude = at_home(Cli::Claude, dir.path(), r#"echo "$no_proxy $NO_PROXY""#)
        .env("HTTP_PROXY", "http://proxy.example")
        .env("no_proxy", "*")
        .env("NO_PROXY", "corp.example")
        .mcp_server("a", McpServer::http("http://localhost/mcp"));
    assert_eq!(run(claude).await.stdout.text, "* corp.example,localhost\n");
}

#[test]
fn what_the_surroundings_add_is_a_loss_or_an_error() {
    let dir = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        fs::create_dir_all(dir.path().join(path).parent().unwrap()).unwrap();
        fs::write(dir.path().join(path), text).unwrap();
    };
    let agent = |cli| at_home(cli, dir.path(), "").permissions(Permissions::read_only());

    write(".codex/config.toml", "# [mcp_servers.old]\n");
    assert_eq!(losses(&agent(Cli::Codex)), "+any-command");
    write(".codex/config.toml", "[mcp_servers.mine]\n");
    assert_eq!(losses(&agent(Cli::Codex)), "+any-command +configured-servers");
    for (path, is_loss) in
        [("mcp?key=s3cret", true), ("s/4f9c2e7a1b8d3f60/mcp", true), ("api/v1/mcp", false)]
    {
        let server = McpServer::http(format!("https://a-long-name.example.com/{path}"));
        let losses = losses(&agent(Cli::Codex).mcp_server("a", server));
        assert_eq!(losses.contains("+visible-url"), is_loss, "{path}");
    }

    for (cli, file, key) in [
        (Cli::Claude, ".claude/settings.local.json", "additionalDirectories"),
        (Cli::Gemini, ".gemini/settings.json", "includeDirectories"),
    ] {
        for (list, is_loss) in [("[ ]", false), ("[\n  \"../docs\"\n]", true)] {
            write(file, &format!("{{\"section\": {{\"{key}\": {list}}}}}"));
            assert_eq!(losses(&agent(cli)).contains("+configured-directories"), is_loss, "{cli}");
        }
    }

    write(".git/HEAD", "");
    assert_eq!(losses(&agent(Cli::Opencode)), "-protected-paths");
    assert!(
        losses(&agent(Cli::Opencode).dir(dir.path().join("tmp"))).contains("+whole-repository")
    );

    for (cli, file) in [(Cli::Pi, ".pi/agent/mcp.json"), (Cli::Gemini, ".gemini/settings.json")] {
        write(file, "{\"mcpServers\": {\r\n  \"mine\" : {\"command\": \"other\"}}}");
        assert_refused(agent(cli).mcp_server("mine", McpServer::stdio("a")), "is taken in");
        assert!(agent(cli).mcp_server("other", McpServer::stdio("a")).translation().is_ok());
    }
}

#[tokio::test]
async fn a_command_that_would_be_read_as_a_pattern_is_left_out() {
    let dir = tempfile::tempdir().unwrap();
    for cli in [Cli::Claude, Cli::Opencode] {
        let permissions = Permissions::read_only().command(["make", "test*"]);
        let invocation =
            at_home(cli, dir.path(), per_system("env", "set")).permissions(permissions);
        assert!(losses(&invocation).contains("-command-left-out"), "{cli}");
        let turn = run(invocation).await;
        assert!(!format!("{:?} {}", turn.command, turn.stdout.text).contains("test*"), "{cli}");
    }
}

#[test]
fn flags_that_would_widen_permissions_are_refused_beside_them() {
    for (cli, flag) in [
        (Cli::Claude, "--permission-mode=acceptEdits"),
        (Cli::Codex, "-sdanger-full-access"),
        (Cli::Codex, "--config=sandbox_mode=danger-full-access"),
        (Cli::Opencode, "--auto"),
        (Cli::Pi, "--tools"),
        (Cli::Gemini, "-y"),
    ] {
        let invocation = Invocation::new(cli).args([flag]);
        assert_refused(invocation.permissions(Permissions::edit()), "either it or permissions");
    }
}

#[test]
fn bad_servers_and_permissions_are_refused_with_the_cause() {
    let (local, remote) = (McpServer::stdio("a"), McpServer::http("http://localhost/mcp"));
    for (name, server, cause) in [
        ("my_server", local.clone(), "its name"),
        ("../a", local.clone(), "its name"),
        (&"a".repeat(33), local.clone(), "its name"),
        ("a", McpServer::default(), "neither"),
        ("a", local.clone().env("A=s3cret", ""), "a variable's name"),
        ("a", local.clone().args(["s3cret\0"]), "NUL"),
        ("a", local.header("A", "s3cret"), "need a `url`"),
        ("a", McpServer::http("localhost:80/s3cret"), "must start with"),
        ("a", McpServer::http("https://me:s3cret@example.com"), "in a header"),
        ("a", remote.clone().header("A", "s3cret\n"), "one line"),
        ("a", remote.env("A", "s3cret"), "has no command"),
    ] {
        assert_refused(Invocation::new(Cli::Claude).mcp_server(name, server), cause);
    }
    for (permissions, cause) in [
        (Permissions::edit().command([""; 0]), "no words"),
        (Permissions::edit().command(["cargo test"]), "one by one"),
        (Permissions::edit().own_tool("Bash(*)"), "a tool's name"),
        (Permissions::edit().server_tools("absent", ["a"]), "does not have"),
    ] {
        assert_refused(Invocation::new(Cli::Claude).permissions(permissions), cause);
    }
}

#[tokio::test]
async fn options_carry_tools_as_json() {
    let options = json!({
        "mcpServers": {"docs": {"type": "http", "url": "https://example.com/mcp"}},
        "permissions": {"edit": true, "commands": [["make"]], "serverTools": {"docs": ["find"]}},
        "acceptLosses": ["read-only-commands"],
    });
    let claude = Invocation::new(Cli::Claude).options(serde_json::from_value(options).unwrap());
    let command = claude.invoke(Mode::DryRun).await.unwrap().command;
    let rules: Vec<_> =
        command.iter().filter_map(|it| it.strip_prefix("--allowedTools=")).collect();
    assert_eq!(rules, ["mcp__docs__find", "Edit(./**)", "Bash(make *)"]);
}
