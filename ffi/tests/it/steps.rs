use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::{fs, thread};

use kumiki_ffi::kumiki_result::{
    AlreadyUsed, Failed, InvalidInput, NotFound, NullArgument, Refused,
};
use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::project::*;
use crate::support::*;

pub(crate) fn prepare(project: &Project, contract: &kumiki_contract) -> Answer<Box<kumiki_run>> {
    handle(|out| kumiki_gate_prepare(Some(&project.gate), Some(contract), None, null_mut(), out))
}

/// Makes one attempt as a host's own loop would, and gives the events of judging it.
pub(crate) fn attempt(run: &kumiki_run, content: &str) -> Vec<Value> {
    let dir = string(|out| kumiki_run_dir(Some(run), out)).unwrap();
    fs::write(Path::new(&dir).join("answer"), content).unwrap();
    let mut events = Vec::new();
    let judge = |callback, data| answer(kumiki_run_judge(Some(run), callback, data));
    listening(|event| events.push(event), judge).unwrap();
    events
}

pub(crate) fn outcome(run: &kumiki_run) -> Answer<(kumiki_outcome, Value)> {
    judged(|outcome, out| kumiki_run_outcome(Some(run), outcome, out))
}

pub(crate) fn prompt(run: &kumiki_run) -> Answer<String> {
    string(|out| kumiki_run_prompt(Some(run), out))
}

fn unsigned_outcome() -> Answer<(kumiki_outcome, Value)> {
    judged(|outcome, out| kumiki_last_unsigned_outcome(outcome, out))
}

/// Puts a directory where the run's receipt is first written, and returns its path.
fn block_signing(project: &Project, run: &kumiki_run) -> PathBuf {
    let id = string(|out| kumiki_run_id(Some(run), out)).unwrap();
    let obstacle = project.dir.path().join("state/runs").join(id).join("receipt.tmp");
    fs::create_dir(&obstacle).unwrap();
    obstacle
}

fn three_attempts() -> Box<kumiki_contract> {
    parse(&CONTRACT.replace(r#""maxAttempts": 1"#, r#""maxAttempts": 3"#))
}

#[test]
fn a_host_s_own_loop_and_an_agent_can_share_a_run() {
    let project = Project::new();
    let run = prepare(&project, &three_attempts()).unwrap();
    let first = prompt(&run).unwrap();
    attempt(&run, "41");
    assert!(kumiki_run_is_open(Some(&run)) && prompt(&run).unwrap().len() > first.len());
    assert_fails(outcome(&run), Refused, "no outcome yet");

    let agent = agent(&json!({"script": [[writes("42")]]}));
    answer(kumiki_run_attempt(Some(&run), Some(&agent), None, null_mut())).unwrap();
    assert!(!kumiki_run_is_open(Some(&run)));
    let (ended, report) = outcome(&run).unwrap();
    assert_eq!((ended, &report["attempts"]), (kumiki_outcome::Accepted, &json!(2)));
    assert_eq!(report["runId"], string(|out| kumiki_run_id(Some(&run), out)).unwrap());
    assert_fails(prompt(&run), AlreadyUsed, "has ended");
    assert_fails(answer(kumiki_run_judge(Some(&run), None, null_mut())), AlreadyUsed, "has ended");

    assert_eq!(project.read("answer"), "0");
    project.release(&report).unwrap();
    let tree = path(&project.workspace);
    assert_eq!(verify(&report, &project.key(), tree).unwrap().0, kumiki_outcome::Accepted);
}

#[test]
fn each_step_s_events_reach_its_own_caller_on_any_thread() {
    let (project, contract) = (Project::new(), parse(CONTRACT));
    let runs = [("41", "check-failed"), ("42", "checks-passed")]
        .map(|(content, reason)| (prepare(&project, &contract).unwrap(), content, reason));
    thread::scope(|scope| {
        for (run, content, reason) in &runs {
            scope.spawn(move || {
                let events = attempt(run, content);
                let judged = events.iter().filter(|event| event["type"] == "judged");
                assert_eq!(Vec::from_iter(judged.map(|event| &event["reason"])), [reason]);
            });
        }
    });
}

#[test]
fn a_callback_that_uses_its_own_run_is_refused() {
    let project = Project::new();
    let (run, mut answers) = (prepare(&project, &parse(CONTRACT)).unwrap(), Vec::new());
    let abandon = |_| answers.push(answer(kumiki_run_abandon(Some(&run), "no".into())));
    listening(abandon, |callback, data| answer(kumiki_run_judge(Some(&run), callback, data)))
        .unwrap();
    assert_fails(answers.remove(0), Refused, "middle of a step");
    assert_eq!(outcome(&run).unwrap().0, kumiki_outcome::Rejected);
}

#[test]
fn a_run_that_is_abandoned_or_freed_has_a_receipt_and_no_verdict() {
    let (project, contract) = (Project::new(), parse(CONTRACT));
    let run = prepare(&project, &contract).unwrap();
    answer(kumiki_run_abandon(Some(&run), "the user left".into())).unwrap();
    let (ended, report) = outcome(&run).unwrap();
    assert_eq!((ended, &report["reason"]), (kumiki_outcome::NoVerdict, &json!("aborted")));
    assert!(report["message"].as_str().unwrap().contains("the user left"));

    let run = prepare(&project, &contract).unwrap();
    let (id, dir) = (string(|out| kumiki_run_id(Some(&run), out)).unwrap(), project.dir.path());
    kumiki_run_free(Some(run));
    assert!(!dir.join("state/scratch").join(&id).exists());
    let receipt = json!({"receipt": dir.join("state/runs").join(&id).join("receipt.tlog-proof")});
    assert_eq!(verify(&receipt, &project.key(), none()).unwrap().0, kumiki_outcome::NoVerdict);
}

#[test]
fn a_run_can_end_at_its_baseline_or_fail_to_begin() {
    let project = Project::new();
    project.write("answer", "42");
    let run = prepare(&project, &parse(CONTRACT)).unwrap();
    assert!(!kumiki_run_is_open(Some(&run)) && !kumiki_run_is_open(None));
    assert_eq!(outcome(&run).unwrap().1["reason"], "already-passing");

    let draft = r#"{"task": "Answer.", "writable": ["answer"]}"#.into();
    let draft = handle(|out| kumiki_contract_draft(draft, out)).unwrap();
    assert_fails(prepare(&project, &draft), InvalidInput, "at least one check");
    assert_fails(judged(|it, out| kumiki_run_outcome(None, it, out)), NullArgument, "`run`");
}

#[test]
fn a_run_that_cannot_be_signed_still_has_its_outcome_and_is_signed_when_reopened() {
    let project = Project::new();
    let run = prepare(&project, &parse(CONTRACT)).unwrap();
    let id = string(|out| kumiki_run_id(Some(&run), out)).unwrap();
    let dir = string(|out| kumiki_run_dir(Some(&run), out)).unwrap();
    fs::write(Path::new(&dir).join("answer"), "42").unwrap();
    let obstacle = block_signing(&project, &run);

    let unsigned = format!("run {id} ended as accepted, but has no receipt");
    assert_fails(answer(kumiki_run_judge(Some(&run), None, null_mut())), Failed, &unsigned);
    let (ended, report) = unsigned_outcome().unwrap();
    assert_eq!((ended, &report["runId"]), (kumiki_outcome::Accepted, &json!(id)));
    assert_eq!(report.get("receipt"), None);
    assert!(!kumiki_run_is_open(Some(&run)));
    assert_fails(outcome(&run), Failed, &unsigned);
    assert_eq!(unsigned_outcome().unwrap().1, report);
    assert_fails(project.release(&report), Failed, "receipt");
    assert_eq!(project.read("answer"), "0");

    fs::remove_dir(obstacle).unwrap();
    let (_, report) = project.reopen(member(&report, "runId")).unwrap();
    assert_eq!(verify(&report, &project.key(), none()).unwrap().0, kumiki_outcome::Accepted);
}

#[test]
fn an_unsigned_outcome_belongs_only_to_the_latest_call() {
    let (project, contract) = (Project::new(), parse(CONTRACT));
    let agent = agent(&json!({"script": [[writes("41")]]}));
    let run = prepare(&project, &contract).unwrap();
    block_signing(&project, &run);
    let attempted = answer(kumiki_run_attempt(Some(&run), Some(&agent), None, null_mut()));
    assert_fails(attempted, Failed, "ended as rejected");
    assert_eq!(unsigned_outcome().unwrap().0, kumiki_outcome::Rejected);

    assert_fails(outcome(&run), Failed, "ended as rejected");
    assert_fails(prompt(&run), AlreadyUsed, "has ended");
    assert_fails(unsigned_outcome(), NotFound, "did not fail to sign");
}

#[test]
fn a_draft_may_have_comments_as_any_contract_may() {
    let read = |text: &str| handle(|out| kumiki_contract_draft(text.into(), out));
    let hash = |it: &kumiki_contract| string(|out| kumiki_contract_hash(Some(it), out)).unwrap();
    let saved = format!("\u{FEFF}// Why.\r\n{}", CONTRACT.replace("]}]}", "]}, /* More. */ ],}"));
    assert_eq!(hash(&read(&saved).unwrap()), hash(&parse(&saved)));
    assert_fails(read("{/ }"), InvalidInput, "starts no comment");
    assert_fails(read("{ /* One,\n two. */\n \"task\": 1 }"), InvalidInput, "at line 3");
}
