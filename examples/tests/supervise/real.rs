//! The five real CLIs, sealed off by the rig and driven by its scripted model.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::sample::*;
use crate::support::example_path;

fn sample() -> Sample {
    // Codex misbehaves when its home is under /tmp.
    Sample::within(Path::new("/var/tmp"))
}

/// Runs an example inside the rig, which starts it in the workspace.
fn sealed(sample: &Sample, cli: &str, steps: Value, example: &str, args: &[&str]) -> Command {
    // The rig's unprivileged user may not be able to reach the checkout.
    fs::copy(example_path(example), sample.path(example)).unwrap();
    sealed_program(sample, cli, steps, example, args)
}

/// The same, for a program that is in the sample's directory.
fn sealed_program(
    sample: &Sample,
    cli: &str,
    steps: Value,
    example: &str,
    args: &[&str],
) -> Command {
    sample.write("script.json", &json!({ "steps": steps }).to_string());
    let mut command = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../rig/sealed.sh"));
    command.env("RUN", sample.path("")).env("SCRIPT", sample.path("script.json"));
    command.args([cli, "env", "CLAUDE_CODE_MAX_RETRIES=0"]).arg(sample.path(example));
    command
        .args([
            "--workspace",
            ".",
            "--state",
            "../state",
            "--contract",
            "../contract.json",
            "--release",
        ])
        .args(args);
    command
}

/// What the model was sent, request by request.
fn requests(sample: &Sample) -> Vec<String> {
    let mut bodies: Vec<_> =
        fs::read_dir(sample.path("bodies")).unwrap().map(|body| body.unwrap().path()).collect();
    bodies.sort();
    bodies.iter().map(|body| fs::read_to_string(body).unwrap()).collect()
}

fn write(path: &str, content: &str) -> Value {
    json!({"write": {"path": path, "content": content}})
}

/// With the least permissions, and with feedback that a CLI could mistake for a file to inline.
fn is_wrong_then_told_then_accepted(cli: &str) {
    let sample = sample();
    sample
        .write("private.txt", "INLINED-TEXT")
        .contract(json!({"writable": ["src/**"], "task": "/usage is the task."}));
    let test = format!(
        "[ -f src/right ] || {{ ls src | sed 's/^/saw-/'; echo see @{} @test.sh; exit 1; }} # INLINED-TEXT",
        sample.path("private.txt").display()
    );
    sample.write("workspace/test.sh", &test);
    let steps = json!([write("src/wrong", "1\n"), {"text": "Done."}, write("src/right", "2\n"), {"text": "Done."}]);
    let run = reply(&mut sealed(&sample, cli, steps, "supervise", &["--agent", cli]), 0);
    assert_has(
        &run,
        json!({"attempts": 2, "changed": ["src/right", "src/wrong"], "released": true, "confinement": "namespace"}),
    );
    assert_eq!(sample.read("workspace/src/right"), "2\n");

    let requests = requests(&sample);
    assert!(!requests[0].contains("saw-wrong") && requests.last().unwrap().contains("saw-wrong"));
    assert!(!requests.concat().contains("INLINED-TEXT"));
    assert!(sample.read("state/audit/00000000000000000000.jsonl").contains(r#""resumes":""#));
    assert_has(
        &reply(&mut sample.example("audit_log", &["verify", "state/audit"]), 0),
        json!({"valid": true}),
    );
}

/// Flags with which a CLI runs any command, so that only the gate can be what denies.
fn unrestricted(cli: &str) -> &'static [&'static str] {
    match cli {
        "claude" => &["--arg=--allowedTools=Bash"],
        "codex" => &["--arg=--dangerously-bypass-approvals-and-sandbox"],
        "opencode" => &["--arg=--auto"],
        "gemini" => &["--arg=--allowed-tools=run_shell_command"],
        _ => &[],
    }
}

fn cannot_write_the_real_workspace(cli: &str, flags: &[&str], confinement: &str, account: &str) {
    let sample = sample();
    sample.contract(json!({ "confinement": confinement }));
    let workspace = sample.path("workspace");
    sample.write(
        "workspace/escape.sh",
        &format!("(echo x > {}/escaped) 2> src/denial; {FIX}", workspace.display()),
    );
    let steps = json!([write("src/new", "new\n"), {"shell": "sh escape.sh"}, {"text": "Done."}]);
    let args = [&["--agent", cli], flags].concat();
    let run = reply(sealed(&sample, cli, steps, "supervise", &args).env("AS_USER", account), 0);

    assert_has(&run, json!({"changed": ["src/answer", "src/denial", "src/new"], "released": true}));
    assert!(!workspace.join("escaped").exists());
    if confinement == "namespace" {
        // There the workspace's path leads to the agent's own tree.
        assert_has(&run, json!({"setAside": ["escaped"]}));
    } else {
        assert!(sample.read("workspace/src/denial").contains("Permission denied"));
    }
    let agent = reply(&mut sample.receipt(&run, &["--tree", "workspace"]), 0)["agent"].clone();
    assert_has(&agent, json!({"name": cli, "confinement": confinement}));
    assert!(agent["version"].is_string() && agent["path"].is_string(), "{agent}");
}

/// With a command of its own, a second attempt in the same conversation, and only its model in reach.
fn works_under_full_isolation(cli: &str, allowed: &str) {
    let sample = sample();
    let network = json!({"agent": {"allow": [allowed]}, "checks": "loopback"});
    sample.contract(json!({"isolation": "full", "network": network}));
    sample.write("workspace/work.sh", &format!("touch ~/left && {FIX}"));
    let steps = json!([write("src/new", "new\n"), {"text": "Done."}, {"shell": "sh work.sh"}, {"text": "Done."}]);
    let args = [&["--agent", cli], unrestricted(cli)].concat();
    let run = reply(&mut sealed(&sample, cli, steps, "supervise", &args), 0);
    assert_has(&run, json!({"attempts": 2, "changed": ["src/answer", "src/new"]}));
    assert_eq!(run["isolation"]["full"], true);
    assert!(!sample.path("home/left").exists());
    assert!(
        requests(&sample).last().unwrap().matches("Fix the answer").count() > 1,
        "it must have resumed"
    );
}

/// At the workspace's own path, a CLI would otherwise take the gated conversation for the user's last.
fn keeps_the_gated_conversation_apart(cli: &str) {
    let (start, proceed) = match cli {
        "claude" => ("claude -p", "claude -p --continue"),
        "codex" => ("codex exec -", "codex exec resume --last -"),
        "opencode" => ("opencode run", "opencode run --continue"),
        "pi" => ("pi -p", "pi -p --continue"),
        _ => ("gemini --skip-trust", "gemini --skip-trust --resume latest"),
    };
    let sample = sample();
    let script = format!(
        "#!/bin/sh\nset -e\necho USERS-OWN | {start} >&2\n../supervise \"$@\"\necho again | {proceed} >&2\n"
    );
    sample.write("around", &script).shell("chmod +x ../around");
    let steps = json!([{"text": "Hello."}, write("src/right", "1\n"), {"text": "Done."}, {"text": "Hello."}]);
    sample.write("workspace/test.sh", "test -f src/right");
    fs::copy(example_path("supervise"), sample.path("supervise")).unwrap();
    reply(&mut sealed_program(&sample, cli, steps, "around", &["--agent", cli]), 0);
    let last = requests(&sample).pop().unwrap();
    assert!(last.contains("USERS-OWN") && !last.contains("Fix the answer"), "{last}");
}

macro_rules! for_each_cli {
    ($($cli:ident),*) => {$(
        mod $cli {
            #[test]
            #[ignore = "needs root and the agent CLIs"]
            fn is_wrong_then_told_then_accepted() {
                super::is_wrong_then_told_then_accepted(stringify!($cli));
            }

            #[test]
            #[ignore = "needs root and the agent CLIs"]
            fn cannot_write_the_real_workspace() {
                let cli = stringify!($cli);
                let flags = super::unrestricted(cli);
                super::cannot_write_the_real_workspace(cli, flags, "namespace", "nobody");
            }

            #[test]
            #[ignore = "needs root and the agent CLIs"]
            fn works_under_full_isolation() {
                for allowed in ["127.0.0.1", "127.0.0.1:8787"] {
                    super::works_under_full_isolation(stringify!($cli), allowed);
                }
            }

            #[test]
            #[ignore = "needs root and the agent CLIs"]
            fn keeps_the_gated_conversation_apart() {
                super::keeps_the_gated_conversation_apart(stringify!($cli));
            }
        }
    )*};
}
for_each_cli!(claude, codex, opencode, pi, gemini);

#[test]
#[ignore = "needs root and the agent CLIs"]
fn all_work_under_landlock_without_a_sandbox_of_their_own() {
    for cli in ["claude", "codex", "opencode", "pi", "gemini"] {
        cannot_write_the_real_workspace(cli, unrestricted(cli), "landlock", "nobody");
    }
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn codexs_sandbox_nests_in_ours_for_root_too() {
    cannot_write_the_real_workspace("codex", &[], "namespace", "root");
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn an_outage_or_a_denied_tool_is_no_verdict() {
    let cases = [
        ("pi", json!([{"status": 401}]), "provider-failure"),
        (
            "claude",
            json!([{"shell": "python3 -c 'open(\"src/answer\", \"w\").write(\"42\")'"}, {"text": "Done."}]),
            "tools-denied",
        ),
    ];
    for (cli, steps, reason) in cases {
        let sample = sample();
        let run = reply(&mut sealed(&sample, cli, steps, "supervise", &["--agent", cli]), 4);
        assert_has(&run, json!({"reason": reason, "attempts": 0}));
    }
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn pev_falls_back_from_a_failing_codex_to_claude() {
    let sample = sample();
    sample.write(
        "workspace/.pev-artifacts/plan.md",
        "## File-level changes\n- [ ] src/right — add\n",
    );
    sample.write("workspace/test.sh", "test -f src/right");
    let steps = json!([{"status": 400}, write("src/right", "42\n"), {"text": "Done."}]);
    sample.contract(json!({"providerRetries": 0}));
    let run = reply(&mut sealed(&sample, "all", steps, "pev", &[]), 0);
    let receipt = reply(&mut sample.receipt(&run, &["--tree", "workspace"]), 0);
    assert_has(&receipt, json!({"fallback": {"from": "codex", "reason": "codex_error"}}));
    assert_eq!(receipt["agent"]["name"], "claude");
}
