use std::ptr::null_mut;
use std::{fs, thread};

use kumiki_ffi::kumiki_result::{InvalidInput, NullArgument, Refused, Unverified};
use kumiki_ffi::*;
use serde_json::json;

use crate::project::*;
use crate::support::*;

#[test]
fn an_accepted_run_is_released_and_its_receipt_verifies() {
    let project = Project::new();
    let (outcome, report) = project.run(kumiki_mode::Execute, writes("42"), drop);
    assert_eq!((outcome, &report["truthValue"]), (kumiki_outcome::Accepted, &json!("TRUE")));
    let (key, tree) = (project.key(), path(&project.workspace));
    assert_fails(verify(&report, &key, tree), Unverified, "without the change");
    assert_fails(verify(&report, &key, "".into()), InvalidInput, "`tree`");
    assert_fails(verify(&report, &Project::new().key(), none()), Unverified, "");

    assert_eq!(project.release(&report).unwrap(), json!({"written": ["answer"]}));
    let (outcome, verdict) = verify(&report, &key, tree).unwrap();
    assert_eq!(outcome, kumiki_outcome::Accepted);

    let file = project.workspace.join("contract.json");
    fs::write(&file, CONTRACT).unwrap();
    let contract = handle(|out| kumiki_contract_load(path(&file), out)).unwrap();
    assert_eq!(
        verdict["contractHash"],
        string(|out| kumiki_contract_hash(Some(&contract), out)).unwrap()
    );
}

#[test]
fn other_outcomes_have_receipts_but_no_release() {
    let project = Project::new();
    for (mode, expected) in [
        (kumiki_mode::Execute, kumiki_outcome::Rejected),
        (kumiki_mode::DryRun, kumiki_outcome::NoVerdict),
    ] {
        let (outcome, report) = project.run(mode, writes("41"), drop);
        let receipt = fs::read_to_string(report["receipt"].as_str().unwrap()).unwrap();
        let key = member(&report, "verifierKey");
        let signed =
            judged(|it, out| kumiki_receipt_verify((&receipt).into(), key, none(), it, out));
        let run_id = member(&report, "runId");
        let reopened = judged(|it, out| kumiki_gate_reopen(Some(&project.gate), run_id, it, out));
        assert_eq!([outcome, signed.unwrap().0, reopened.unwrap().0], [expected; 3]);
        assert_fails(project.release(&report), Refused, "its outcome is");
    }
    assert_eq!(fs::read_to_string(project.workspace.join("answer")).unwrap(), "0");
}

#[test]
fn a_progress_callback_can_abort_the_run() {
    let project = Project::new();
    let (outcome, report) =
        project.run(kumiki_mode::Execute, json!({"retry": "provider"}), |step| {
            if step["type"] == "agent" {
                answer(kumiki_kill_switch_abort(Some(&project.switch), "enough".into())).unwrap();
            }
        });
    assert_eq!((outcome, &report["reason"]), (kumiki_outcome::NoVerdict, &json!("aborted")));
}

#[test]
fn runs_on_one_gate_each_hear_only_their_own_progress() {
    let project = Project::new();
    let run = || {
        let mut prepared = Vec::new();
        let (_, report) = project.run(kumiki_mode::Execute, writes("42"), |step| {
            prepared.extend(step.get("runId").cloned());
        });
        assert_eq!(prepared, [report["runId"].clone()]);
    };
    thread::scope(|scope| {
        scope.spawn(run);
        scope.spawn(run);
    });
}

#[test]
fn a_contract_without_checks_is_refused() {
    let contract = r#"{"task": "Answer.", "writable": ["answer"]}"#.into();
    assert_fails(handle(|out| kumiki_contract_parse(contract, out)), InvalidInput, "check");
}

#[test]
fn a_preflight_says_whether_an_agent_could_start() {
    let (project, contract) = (Project::new(), parse(CONTRACT));
    let preflight = || {
        let (ready, report) = judged(|ready, out| {
            kumiki_gate_preflight(
                Some(&project.gate),
                Some(&contract),
                None,
                null_mut(),
                ready,
                out,
            )
        })
        .unwrap();
        assert_eq!(verify(&report, &project.key(), none()).unwrap().0, kumiki_outcome::NoVerdict);
        (ready, report["reason"].clone())
    };
    assert_eq!(preflight(), (true, json!("dry-run")));
    project.write("answer", "42");
    assert_eq!(preflight(), (false, json!("already-passing")));
}

#[test]
fn of_parallel_agents_the_right_one_wins() {
    let (project, contract) = (Project::new(), parse(CONTRACT));
    let run = |agents: &[Option<&kumiki_agent>]| {
        let (gate, contract) = (Some(&*project.gate), Some(&*contract));
        let (first, count) = (agents.as_ptr(), agents.len());
        // SAFETY: the pointer and the count are those of one slice.
        judged(|outcome, out| unsafe {
            kumiki_gate_run_parallel(gate, contract, first, count, None, null_mut(), outcome, out)
        })
    };
    let [wrong, right] = ["41", "42"].map(|answer| agent(&json!({"script": [[writes(answer)]]})));
    assert_fails(run(&[]), InvalidInput, "not 0");
    assert_fails(run(&[Some(&wrong), None]), NullArgument, "`agents[1]`");
    let (outcome, report) = run(&[Some(&wrong), Some(&right)]).unwrap();
    assert_eq!(outcome, kumiki_outcome::Accepted);
    project.release(&report).unwrap();
    assert_eq!(project.read("answer"), "42");
}

#[test]
#[cfg_attr(windows, ignore = "needs Cargo on PATH")]
fn a_detected_contract_can_be_written_out_and_read_back() {
    let project = Project::new();
    let detect = || {
        let (workspace, options) = (path(&project.workspace), r#"{"mustTurn": ["sums"]}"#.into());
        handle(|out| kumiki_contract_detect(workspace, "Fix it.".into(), options, out))
    };
    assert_fails(detect(), InvalidInput, "");
    project.write("Cargo.toml", "[package]\nname = \"sums\"\nedition = \"2024\"\n");
    project.write("src/lib.rs", "#[test]\nfn sums() {}\n");
    let detected = detect().unwrap();
    let written = json(|out| kumiki_contract_to_json(Some(&detected), out)).unwrap();
    assert_eq!((&written["task"], &written["mustTurn"]), (&json!("Fix it."), &json!(["sums"])));
    assert_eq!(written["checks"][0]["command"][1], "test");
    let hash = |contract| string(|out| kumiki_contract_hash(Some(contract), out)).unwrap();
    let parsed = parse(&written.to_string());
    assert_eq!(hash(&parsed), hash(&detected));
}

#[test]
fn only_an_accepted_run_is_attested() {
    let project = Project::new();
    let key_file = project.dir.path().join("state/signer.key");
    let signer = handle(|out| kumiki_signer_open(path(&key_file), none(), out)).unwrap();
    let attest = |report: &serde_json::Value| {
        let receipt = fs::read_to_string(report["receipt"].as_str().unwrap()).unwrap();
        let (run_id, key) = (member(report, "runId"), member(report, "verifierKey"));
        [
            json(|out| kumiki_gate_attest(Some(&project.gate), run_id, out)),
            json(|out| kumiki_receipt_attest((&receipt).into(), key, Some(&signer), out)),
        ]
    };
    let [by_gate, by_receipt] = attest(&project.answered("42")).map(Result::unwrap);
    assert_eq!(by_gate["payloadType"], "application/vnd.in-toto+json");
    assert_eq!(by_gate, by_receipt);
    for refusal in attest(&project.answered("41")) {
        assert_fails(refusal, Refused, "rejected");
    }
    let pem = string(|out| kumiki_key_to_pem((&project.key()).into(), out)).unwrap();
    assert!(pem.starts_with("-----BEGIN PUBLIC KEY-----"), "{pem}");
}
