use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use kumiki::audit::{Event, Log, Outcome};
use serde_json::json;

use crate::sample::*;
use crate::support::example;

#[test]
fn the_quickstart_shows_each_part() {
    let printed = String::from_utf8(finished(&mut example("quickstart"), 0).stdout).unwrap();
    let parts = [
        "stand-in",
        "attempt 1: rejected",
        "attempt 2: accepted",
        "verifies",
        "caught at",
        "\"FALSE\"",
        "d8-completeness",
        "\"consistent\"",
        "--agent claude",
    ];
    assert!(parts.map(|part| printed.find(part).expect(part)).is_sorted(), "{printed}");
}

#[test]
fn each_outcome_has_its_exit_code_and_a_receipt_that_agrees() {
    let ask = "mkdir .pev-artifacts; echo '1. Which answer?' > .pev-artifacts/clarification.md";
    let cases = [
        (FIX, 0, "accepted", "TRUE"),
        ("echo 7 > src/answer", 1, "rejected", "FALSE"),
        (ask, 3, "needs-clarification", "NEITHER"),
        ("no-such-agent", 4, "no-verdict", "NEITHER"),
    ];
    for (script, code, outcome, truth) in cases {
        let sample = Sample::new();
        let run = sample.release(script, code);
        assert_has(&run, json!({"outcome": outcome, "released": code == 0}));
        assert_eq!(run["patch"].is_string(), code == 0);
        assert_eq!(sample.read("workspace/src/answer"), if code == 0 { "42\n" } else { "0\n" });
        let receipt = reply(&mut sample.receipt(&run, &[]), code);
        assert_has(
            &receipt,
            json!({"outcome": outcome, "runId": run["runId"], "truthValue": truth}),
        );
        assert_has(
            &reply(&mut sample.example("audit_log", &["verify", text(&run["auditDir"])]), 0),
            json!({"valid": true}),
        );
    }
    let sample = Sample::new();
    let dry = reply(&mut sample.supervise(&["--dry-run", "--", "/no/such/agent"]), 4);
    assert_has(
        &reply(&mut sample.receipt(&dry, &[]), 4),
        json!({"reason": "dry-run", "truthValue": "ZERO"}),
    );
}

#[test]
fn a_person_reviews_first_and_releases_from_another_process() {
    let sample = Sample::new();
    let run = reply(
        &mut sample.supervise(&["--", "sh", "-c", &format!("{FIX}; echo true > test.sh")]),
        0,
    );
    assert_has(
        &run,
        json!({"changed": ["src/answer"], "setAside": ["test.sh"], "attempts": 1, "released": false}),
    );
    assert!(fs::read_to_string(text(&run["patch"])).unwrap().ends_with("@@ -1 +1 @@\n-0\n+42\n"));
    assert!(
        complaint(&mut sample.receipt(&run, &["--tree", "workspace"]))
            .contains("the starting tree")
    );

    let release = || sample.supervise(&["--reopen", text(&run["runId"]), "--release"]);
    sample.write("workspace/src/answer", "mine\n");
    assert_has(&reply(&mut release(), 5), json!({"outcome": "accepted", "released": false}));
    sample.write("workspace/src/answer", "0\n");
    assert_has(&reply(&mut release(), 0), json!({"released": true, "receipt": run["receipt"]}));
    assert_has(
        &reply(&mut sample.receipt(&run, &["--tree", "workspace"]), 0),
        json!({"treeChecked": true}),
    );
    sample.write("workspace/src/extra", "");
    assert!(
        complaint(&mut sample.receipt(&run, &["--tree", "workspace"]))
            .contains("not the judged tree")
    );
}

#[test]
fn a_receipt_is_only_the_verdict_under_the_trusted_key() {
    let sample = Sample::new();
    let key = reply(&mut sample.example("audit_log", &["keygen", "team", "team.key"]), 0);
    let run = reply(&mut sample.supervise(&["--signer", "team.key", "--", "sh", "-c", FIX]), 0);
    assert_eq!(run["verifierKey"], key["verifierKey"]);

    let stranger = reply(&mut sample.example("audit_log", &["keygen", "team", "stranger.key"]), 0);
    complaint(
        &mut sample.receipt(
            &json!({"receipt": run["receipt"], "verifierKey": stranger["verifierKey"]}),
            &[],
        ),
    );

    let other_entry = finished(
        &mut sample.example("audit_log", &["prove", "state/audit", "6", "--signer", "team.key"]),
        0,
    );
    fs::write(sample.path("other"), other_entry.stdout).unwrap();
    let said = complaint(
        &mut sample.receipt(&json!({"receipt": "other", "verifierKey": run["verifierKey"]}), &[]),
    );
    assert!(said.contains("`judge` by `Gate`, not the gate's verdict"), "{said}");

    let resaved = format!(
        "\u{feff}{}",
        fs::read_to_string(text(&run["receipt"])).unwrap().replace('\n', "\r\n")
    );
    reply(
        &mut sample
            .write("resaved", &resaved)
            .receipt(&json!({"receipt": "resaved", "verifierKey": run["verifierKey"]}), &[]),
        0,
    );
}

#[test]
fn the_key_signs_no_log_that_another_has_written_to() {
    let sample = Sample::new();
    Log::open(sample.path("state/audit"))
        .unwrap()
        .append(Event::new("someone", "verdict", Outcome::Success))
        .unwrap();
    let run = sample.release(FIX, 4);
    assert!(text(&run["message"]).contains("entry 0 is by `someone`") && run["receipt"].is_null());
    assert_eq!(sample.read("workspace/src/answer"), "0\n");
}

#[test]
fn a_verdict_forged_into_the_log_does_not_reopen_as_accepted() {
    let sample = Sample::new();
    let good = reply(&mut sample.supervise(&["--", "sh", "-c", FIX]), 0);
    let bad = sample.release("echo 7 > src/answer", 1);
    let bad_dir = text(&bad["runDir"]);
    sample.shell(&format!("cp {}/change.* {bad_dir}", text(&good["runDir"])));
    let mut forged = good.clone();
    forged["runId"] = bad["runId"].clone();
    Log::open(sample.path("state/audit"))
        .unwrap()
        .append(Event::new("Gate", "verdict", Outcome::Success).detail(forged))
        .unwrap();
    let reopened = reply(&mut sample.supervise(&["--reopen", text(&bad["runId"]), "--release"]), 4);
    assert!(text(&reopened["message"]).contains("the log and the receipt disagree"), "{reopened}");
}

#[test]
fn bad_input_is_a_usage_error_that_writes_nothing() {
    let sample = Sample::new();
    let run = |workspace, state, contract| {
        complaint(&mut sample.example(
            "supervise",
            &["--workspace", workspace, "--state", state, "--contract", contract, "--", "true"],
        ))
    };
    assert!(run("workspace", "workspace/state", "contract.json").contains("overlaps"));
    assert!(run("nowhere", "state", "contract.json").contains("nowhere"));
    assert!(run("workspace", "state", "none.json").contains("none.json"));
    assert!(complaint(&mut sample.supervise(&["--agent", "hal"])).contains("hal"));
    sample.contract(json!({"writeable": []}));
    assert!(run("workspace", "state", "contract.json").contains("writeable"));
    assert!(!sample.path("state").exists() && !sample.path("workspace/state").exists());
    sample.contract(json!({}));
    assert!(
        complaint(&mut sample.supervise(&["--signer", "none.key", "--", "true"]))
            .contains("none.key")
    );
}

fn start_until(command: &mut Command, happened: impl Fn() -> bool) -> Child {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !happened() {
        assert_eq!(child.try_wait().unwrap(), None, "it ended too soon");
        std::thread::sleep(Duration::from_micros(200));
    }
    child
}

#[test]
fn an_interrupted_or_killed_run_is_left_with_no_verdict() {
    let sample = Sample::new();
    fs::create_dir(sample.path("signs")).unwrap();
    let start = |name: &str| {
        let sign = sample.path("signs").join(name);
        start_until(
            &mut sample.supervise(&[
                "--release",
                "--",
                "sh",
                "-c",
                &format!("{FIX}; touch {}; sleep 300", sign.display()),
            ]),
            || sign.exists(),
        )
    };
    let interrupted = start("first");
    sample.shell(&format!("kill -INT {}", interrupted.id()));
    let output = interrupted.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(4));
    assert_has(
        &serde_json::from_slice(&output.stdout).unwrap(),
        json!({"reason": "aborted", "released": false}),
    );

    let mut killed = start("second");
    killed.kill().unwrap();
    killed.wait().unwrap();
    let id = fs::read_dir(sample.path("state/scratch"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .file_name()
        .into_string()
        .unwrap();
    assert_has(
        &reply(&mut sample.supervise(&["--reopen", &id]), 4),
        json!({"reason": "unfinished", "receipt": null}),
    );
    sample.release(FIX, 0);
    assert!(
        sample.read("state/audit/00000000000000000000.jsonl").contains(r#""reason":"unfinished""#)
    );
    assert!(!sample.path("state/scratch").join(id).exists());
}

#[test]
fn a_release_killed_half_way_is_finished_or_undone_by_the_next_call() {
    const FILES: usize = 1500;
    for finish in [true, false] {
        let sample = Sample::new();
        let script = format!("{FIX}; mkdir src/many; cd src/many; seq {FILES} | xargs touch");
        let run = reply(&mut sample.supervise(&["--", "sh", "-c", &script]), 0);
        let release = || sample.supervise(&["--reopen", text(&run["runId"]), "--release"]);
        let mut killed =
            start_until(&mut release(), || sample.path("workspace/src/many/1").exists());
        killed.kill().unwrap();
        killed.wait().unwrap();
        assert!(
            fs::read_dir(sample.path("workspace/src/many")).unwrap().count() < FILES,
            "the release outran the kill"
        );
        if finish {
            reply(&mut release(), 0);
            reply(&mut sample.receipt(&run, &["--tree", "workspace"]), 0);
        } else {
            assert_eq!(sample.release("true", 1)["startTree"], run["startTree"]);
            assert!(!sample.path("workspace/src/many").exists());
        }
    }
}

#[test]
fn pev_carries_out_an_approved_plan() {
    let sample = Sample::new();
    let plan = "## File-level changes\n- [ ] src/answer — fix\n## Verification strategy\n- Tests: `sh test.sh`\n";
    sample.write("workspace/.pev-artifacts/plan.md", plan);
    let pev = |args: &[&str]| {
        sample.example(
            "pev",
            &[
                &["--workspace", "workspace", "--state", "state", "--release"],
                args,
                &["--", "sh", "-c", FIX],
            ]
            .concat(),
        )
    };
    assert!(complaint(&mut pev(&[])).contains("the plan proposes `sh test.sh`"));
    let run = reply(&mut pev(&["--approve", "tests"]), 0);
    reply(&mut sample.receipt(&run, &["--tree", "workspace"]), 0);
    assert!(sample.read("workspace/.pev-artifacts/verify.json").contains(r#""verdict": "PASS""#));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn without_namespaces_the_gate_falls_back_or_fails_closed() {
    let cases = [("auto", 0, "landlock"), ("required", 0, "landlock"), ("namespace", 4, "none")];
    for (policy, code, achieved) in cases {
        let sample = Sample::new();
        let supervise =
            sample.contract(json!({ "confinement": policy })).supervise(&["--", "sh", "-c", FIX]);
        // The limit belongs to the new namespace, and ends with it.
        let forbid = r#"echo 0 > /proc/sys/user/max_user_namespaces && exec "$@""#;
        let mut command = Command::new("unshare");
        command
            .args(["--user", "--map-root-user", "sh", "-c", forbid, "sh"])
            .current_dir(sample.path(""));
        let run = reply(command.arg(supervise.get_program()).args(supervise.get_args()), code);
        assert_eq!(run["confinement"], achieved);
        assert_eq!(run["reason"] == "confinement-unavailable" && run["agent"].is_null(), code == 4);
    }
}
