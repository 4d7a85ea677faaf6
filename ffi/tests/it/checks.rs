use std::ffi::c_void;
use std::fs;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::mpsc::{TryRecvError, channel};
use std::sync::{Arc, Barrier};

use kumiki_ffi::kumiki_result::{AlreadyUsed, InvalidInput, Refused, Timeout};
use kumiki_ffi::*;
use serde_json::json;

use crate::project::*;
use crate::steps::{attempt, outcome, prepare, prompt};
use crate::support::*;

/// A check that is given the content of the file `answer`.
type Body = dyn Fn(Option<&kumiki_check>, &str) + Send + Sync;

fn add_check(
    contract: &kumiki_contract,
    spec: &str,
    body: impl Fn(Option<&kumiki_check>, &str) + Send + Sync + 'static,
) -> Answer<()> {
    extern "C" fn run(body: *mut c_void, check: &kumiki_check, root: kumiki_text<'_>) {
        // SAFETY: this is the box below, which the library has not yet freed.
        let body = unsafe { &*body.cast::<Box<Body>>() };
        body(Some(check), &fs::read_to_string(Path::new(&read(root)).join("answer")).unwrap());
    }
    let (body, free) = into_user_data::<Body>(Box::new(body));
    answer(kumiki_contract_add_check(Some(contract), spec.into(), Some(run), body, free))
}

fn draft() -> Box<kumiki_contract> {
    let draft = r#"{"task": "Answer.", "writable": ["answer"]}"#.into();
    handle(|out| kumiki_contract_draft(draft, out)).unwrap()
}

fn by_the_answer(check: Option<&kumiki_check>, content: &str) {
    let result = match content {
        "42" => kumiki_check_pass(check),
        "unsure" => kumiki_check_undecided(check, "the oracle is away".into()),
        "silent" => return,
        "garbled" => return drop(answer(kumiki_check_fail(check, b"\xFF".into()))),
        _ => kumiki_check_fail(check, (&format!("{content} is\0 too low")).into()),
    };
    answer(result).unwrap();
    assert_fails(answer(kumiki_check_pass(check)), AlreadyUsed, "answered");
}

#[test]
fn a_callback_decides_and_its_output_reaches_the_prompt() {
    let (project, contract) = (Project::new(), draft());
    add_check(&contract, r#"{"name": "right"}"#, by_the_answer).unwrap();
    let run = prepare(&project, &contract).unwrap();
    attempt(&run, "41");
    let next = prompt(&run).unwrap();
    assert!(next.contains("41 is") && next.contains("too low"), "{next}");
    attempt(&run, "42");
    assert_eq!(outcome(&run).unwrap().0, kumiki_outcome::Accepted);
}

#[test]
fn a_check_that_gives_no_usable_answer_is_no_verdict() {
    let (project, contract) = (Project::new(), draft());
    add_check(&contract, r#"{"name": "right"}"#, by_the_answer).unwrap();
    for (content, note) in
        [("unsure", "oracle is away"), ("silent", "without an answer"), ("garbled", "not UTF-8")]
    {
        let run = prepare(&project, &contract).unwrap();
        attempt(&run, content);
        let (ended, report) = outcome(&run).unwrap();
        assert_eq!(
            (ended, &report["reason"]),
            (kumiki_outcome::NoVerdict, &json!("check-undecided"))
        );
        assert!(report["checks"][0]["note"].as_str().unwrap().contains(note), "{report}");
    }
}

#[test]
fn a_check_that_hangs_holds_up_only_the_host_s_last_wait() {
    let (project, contract) = (Project::new(), draft());
    let (meeting, (seen, sights)) = (Arc::new(Barrier::new(2)), channel());
    let held = meeting.clone();
    // This check reads no file, because its tree may be gone before its thread has started.
    extern "C" fn run(body: *mut c_void, check: &kumiki_check, _: kumiki_text<'_>) {
        // SAFETY: this is the box below, which the library has not yet freed.
        let body = unsafe { &*body.cast::<Box<Body>>() };
        body(Some(check), "");
    }
    let (body, free) = into_user_data::<Body>(Box::new(move |check, _| {
        held.wait();
        seen.send(kumiki_check_is_cancelled(check)).unwrap();
    }));
    let spec = r#"{"name": "slow", "timeoutMs": 1}"#.into();
    answer(kumiki_contract_add_check(Some(&contract), spec, Some(run), body, free)).unwrap();

    kumiki_run_free(Some(prepare(&project, &contract).unwrap()));
    kumiki_contract_free(Some(contract));
    assert_fails(answer(kumiki_wait_for_callbacks(0)), Timeout, "still running");
    meeting.wait();
    answer(kumiki_wait_for_callbacks(KUMIKI_FOREVER)).unwrap();
    assert_eq!([sights.try_recv(), sights.try_recv()], [Ok(true), Err(TryRecvError::Disconnected)]);
}

#[test]
fn user_data_lasts_as_long_as_the_contract_or_a_run() {
    let (project, contract, data) = (Project::new(), draft(), Arc::new(()));
    let add = |spec| {
        let data = data.clone();
        add_check(&contract, spec, move |check, content| {
            let _held = &data;
            by_the_answer(check, content);
        })
    };
    assert_fails(add(r#"{"nome": "right"}"#), InvalidInput, "nome");
    add(r#"{"name": "right"}"#).unwrap();
    let run = prepare(&project, &contract).unwrap();
    kumiki_contract_free(Some(contract));
    attempt(&run, "42");
    assert_eq!(Arc::strong_count(&data), 2);
    kumiki_run_free(Some(run));
    assert_eq!(Arc::strong_count(&data), 1);
}

#[test]
fn a_moved_workspace_is_judged_again_with_the_callback() {
    let (project, contract) = (Project::with_options(r#"{"recheck": true}"#), draft());
    add_check(&contract, r#"{"name": "right"}"#, by_the_answer).unwrap();
    let run = prepare(&project, &contract).unwrap();
    attempt(&run, "42");
    let (_, first) = outcome(&run).unwrap();
    project.write("other", "moved");
    assert_fails(project.release(&first), Refused, "cannot be read back");

    let (gate, run_id) = (Some(&*project.gate), member(&first, "runId"));
    let (ended, again) = judged(|outcome, out| {
        kumiki_gate_judge_again(gate, run_id, Some(&contract), None, null_mut(), outcome, out)
    })
    .unwrap();
    assert_eq!(ended, kumiki_outcome::Accepted);
    assert_eq!(project.release(&again).unwrap(), json!({"written": ["answer"]}));
}
