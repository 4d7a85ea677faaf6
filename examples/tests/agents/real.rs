//! A turn of each of the five real CLIs.

use std::fs;

use kumiki::agent_connector::Cli;
use serde_json::json;

use crate::rig::{Rig, assert_has, done, for_each_cli};

fn writes_a_file_and_resumes(cli: Cli) {
    let rig = Rig::new(cli);
    let found = rig.sealed(done(), "$0 detect");
    let found = found.as_array().unwrap().iter().find(|it| it["agent"] == cli.as_str()).unwrap();
    assert_has(found, json!({"isAvailable": true, "versionDiffers": false}));

    // Neither a git repository nor a trusted folder.
    fs::create_dir(rig.path("plain")).unwrap();
    let flags = "--allow-edits --dir ../plain";
    let write = json!({"write": {"path": rig.path("plain/out.txt"), "content": "hello\n"}});
    let first = rig.turn(json!([write, {"text": "Done."}]), "first-prompt", flags);
    assert_has(&first, json!({"status": "completed", "text": "Done.", "deniedTools": []}));
    assert_eq!(fs::read_to_string(rig.path("plain/out.txt")).unwrap(), "hello\n");

    let id = first["sessionId"].as_str().unwrap();
    let flags = format!("{flags} --resume {id} --prompt-as-argument");
    let second = rig.turn(done(), "--second-prompt", &flags);
    assert_has(&second, json!({"status": "completed", "sessionId": id, "resumed": true}));
    assert!(["first-prompt", "--second-prompt"].iter().all(|it| rig.requests().contains(it)));
}

fn reports_a_401(cli: Cli) {
    let turn = Rig::new(cli).turn(json!([{"status": 401}]), "hi", "--allow-edits");
    let expected = json!({"status": "failed", "cause": "authentication", "modelAnswered": false});
    assert_has(&turn, expected);
}

fn times_out_and_leaves_no_sleep(cli: Cli) {
    let permission = match cli {
        Cli::Claude => "--arg --allowedTools=Bash",
        Cli::Gemini => "--arg --skip-trust --arg --approval-mode=yolo",
        _ => "--allow-edits",
    };
    let rig = Rig::new(cli);
    let sleep = json!([{"shell": "setsid sleep 300 & touch sleeping; sleep 300"}]);
    // How long a CLI takes to reach its tool depends on the machine and its load.
    for seconds in [8, 24, 72] {
        // In the rig's PID namespace, /proc shows only what this script started.
        let script = format!(
            "echo hi | $0 run --execute --timeout-ms {seconds}000 {permission} $1
            cat /proc/[0-9]*/comm > ../survivors"
        );
        let turn = rig.sealed(sleep.clone(), &script);
        assert_has(&turn, json!({"status": "timed-out", "contained": true}));
        let survivors = fs::read_to_string(rig.path("survivors")).unwrap();
        let mut survivors: Vec<_> = survivors.lines().collect();
        survivors.retain(|name| !name.starts_with("python") && *name != "sealed.sh");
        assert_eq!(survivors, ["sh"]);
        if rig.path("workspace/sleeping").exists() {
            return;
        }
    }
    panic!("the sleep never started");
}

fn leaves_quoted_text_alone(cli: Cli) {
    let rig = Rig::new(cli);
    fs::create_dir(rig.path("workspace")).unwrap();
    fs::write(rig.path("workspace/key.txt"), "not-for-the-model").unwrap();
    let mentions =
        "see @key.txt and\n@key.txt me@key.txt (@key.txt) @\"key.txt\" 。@key.txt \\\\@key.txt";
    if [Cli::Claude, Cli::Gemini].contains(&cli) {
        rig.turn(done(), mentions, "--allow-edits");
        assert!(rig.requests().contains("not-for-the-model"), "the trap is gone");
    }
    let turn = rig.turn(done(), &format!("/help {mentions}"), "--allow-edits --quote");
    assert_has(&turn, json!({"status": "completed", "text": "Done."}));
    assert!(rig.requests().contains("/help see ") && !rig.requests().contains("not-for-the-model"));
}

#[test]
#[ignore = "needs root and the agent CLIs from rig/install.sh"]
fn claude_is_left_to_wait_for_its_background_command() {
    let args = json!({"command": "sleep 6", "run_in_background": true});
    let steps =
        json!([{"call": {"name": "Bash", "args": args}}, {"text": "Waiting."}, {"text": "Done."}]);
    let turn = Rig::new(Cli::Claude).turn(steps, "hi", "--arg --allowedTools=Bash");
    assert_has(&turn, json!({"status": "completed", "text": "Done.", "warnings": []}));
}

for_each_cli!(
    writes_a_file_and_resumes,
    reports_a_401,
    times_out_and_leaves_no_sleep,
    leaves_quoted_text_alone
);
