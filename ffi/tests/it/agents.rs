use std::{ptr, thread};

use kumiki_ffi::kumiki_result::{InvalidInput, InvalidUtf8};
use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::support::*;

const EXECUTE: u32 = kumiki_mode::Execute as u32;

fn invoke(
    agent: &kumiki_agent,
    mode: u32,
    switch: Option<&kumiki_kill_switch>,
    listener: impl FnMut(Value),
) -> Answer<(kumiki_status, Value)> {
    listening(listener, |callback, data| {
        judged(|status, out| {
            kumiki_agent_invoke(
                Some(agent),
                mode,
                "Go.".into(),
                none(),
                switch,
                callback,
                data,
                status,
                out,
            )
        })
    })
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix utilities")]
fn each_way_of_ending_has_its_status() {
    for (spec, expected) in [
        (json!({"command": ["cat"]}), kumiki_status::Completed),
        (json!({"script": [[{"fail": "rate-limit"}]]}), kumiki_status::Failed),
        (json!({"command": ["./no such program"]}), kumiki_status::NotStarted),
        (
            json!({"command": ["sleep", "600"], "options": {"timeoutMs": 1}}),
            kumiki_status::TimedOut,
        ),
    ] {
        assert_eq!(invoke(&agent(&spec), EXECUTE, None, drop).unwrap().0, expected, "{spec}");
    }
}

#[test]
fn a_dry_run_shows_the_command_and_zero_is_no_mode() {
    let words = |allow_edits: bool| {
        let claude = agent(&json!({"cli": "claude", "allowEdits": allow_edits}));
        let (status, turn) = invoke(&claude, kumiki_mode::DryRun as u32, None, drop).unwrap();
        assert_eq!((status, &turn["command"][0]), (kumiki_status::DryRun, &json!("claude")));
        turn["command"].as_array().unwrap().len()
    };
    assert!(words(true) > words(false));
    assert_fails(
        invoke(&agent(&json!({"command": ["cat"]})), 0, None, drop),
        InvalidInput,
        "`mode`",
    );
}

#[test]
fn a_spec_names_exactly_one_agent() {
    for (spec, cause) in [
        ("{}", "exactly one"),
        (r#"{"cli": "pi", "command": ["cat"]}"#, "exactly one"),
        (r#"{"command": []}"#, "empty"),
        (r#"{"cli": "hal"}"#, "hal"),
    ] {
        assert_fails(handle(|out| kumiki_agent_new(spec.into(), None, out)), InvalidInput, cause);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix utilities")]
fn a_turn_takes_options_and_is_recorded() {
    let dir = tempfile::tempdir().unwrap();
    let spec = r#"{"command": ["sh", "-c", "printf %s \"$WHO\"; cat"]}"#.into();
    let agent = handle(|out| kumiki_agent_new(spec, Some(&open_log(dir.path())), out)).unwrap();
    let (prompt, options) = ("\0本".into(), r#"{"env": {"WHO": "日"}}"#.into());
    let (_, turn) = judged(|status, out| {
        kumiki_agent_invoke(
            Some(&agent),
            EXECUTE,
            prompt,
            options,
            None,
            None,
            ptr::null_mut(),
            status,
            out,
        )
    })
    .unwrap();
    assert_eq!(turn["text"], "日\0本");
    assert_eq!(logged_results(dir.path()), ["started", "success"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix utilities")]
fn every_event_arrives_in_order_on_the_caller_s_thread() {
    let (caller, mut events) = (thread::current().id(), Vec::new());
    invoke(&agent(&json!({"command": ["seq", "5000"]})), EXECUTE, None, |event| {
        assert_eq!(thread::current().id(), caller);
        events.push(event);
    })
    .unwrap();
    assert_eq!(events.pop().unwrap()["type"], "end");
    let lines = events.iter().map(|event| event["text"].as_str().unwrap().parse::<u32>().unwrap());
    assert!(lines.eq(1..=5000));
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix utilities")]
fn an_event_callback_can_invoke_another_agent_and_pull_the_switch() {
    let switch = handle(|out| kumiki_kill_switch_new(out)).unwrap();
    let slow = agent(&json!({"script": [[{"say": "Working."}, {"shell": "sleep 600"}]]}));
    let (status, turn) = invoke(&slow, EXECUTE, Some(&switch), |event| {
        if event["type"] == "text" {
            let (_, inner) =
                invoke(&agent(&json!({"command": ["cat"]})), EXECUTE, None, drop).unwrap();
            let reason = inner["text"].as_str().unwrap().into();
            answer(kumiki_kill_switch_abort(Some(&switch), reason)).unwrap();
        }
    })
    .unwrap();
    assert_eq!(status, kumiki_status::Aborted);
    assert!(turn["error"].as_str().unwrap().contains("Go."), "{turn}");
}

#[test]
fn the_switch_has_four_levels_and_stops_despite_a_bad_reason() {
    let switch = handle(|out| kumiki_kill_switch_new(out)).unwrap();
    let switch = Some(&*switch);
    let after = |result| {
        answer(result).unwrap();
        value(|out| kumiki_kill_switch_level(switch, out)).unwrap()
    };
    assert_eq!(after(kumiki_kill_switch_pause(switch)), kumiki_kill_level::Paused);
    assert_eq!(after(kumiki_kill_switch_resume(switch)), kumiki_kill_level::Running);
    assert_fails(answer(kumiki_kill_switch_abort(switch, b"\xFF".into())), InvalidUtf8, "`reason`");
    assert_eq!(after(kumiki_kill_switch_resume(switch)), kumiki_kill_level::Aborted);
    assert_eq!(after(kumiki_kill_switch_reset(switch)), kumiki_kill_level::Running);
    answer(kumiki_kill_switch_halt(switch, "budget".into())).unwrap();
    assert_eq!(after(kumiki_kill_switch_reset(switch)), kumiki_kill_level::Halted);
    assert_eq!(string(|out| kumiki_kill_switch_reason(switch, out)).unwrap(), "budget");
}

#[test]
fn detection_pinout_and_quoting() {
    let detect =
        |spec| judged(|yes, out| kumiki_agent_detect(Some(&agent(&spec)), yes, out)).unwrap();
    assert!(detect(json!({"command": [if cfg!(windows) { "cmd" } else { "sh" }]})).0);
    let (available, report) = detect(json!({"cli": "codex", "options": {"program": "./absent"}}));
    assert!(!available && report["error"].is_string());

    let pinout = json(|out| kumiki_pinout(out)).unwrap();
    assert_eq!(pinout["summary"]["total"], pinout["pins"].as_array().unwrap().len());

    let claude = agent(&json!({"cli": "claude"}));
    let quoted = string(|out| kumiki_agent_quote(Some(&claude), "/clear".into(), out)).unwrap();
    assert!(!quoted.starts_with('/') && quoted.contains("clear"));
}

#[test]
fn a_switch_is_pulled_by_a_file() {
    let dir = tempfile::tempdir().unwrap();
    let switch = handle(|out| kumiki_kill_switch_watching(path(dir.path()), out)).unwrap();
    std::fs::write(dir.path().join("abort"), "wrong branch").unwrap();
    let (status, _) =
        invoke(&agent(&json!({"command": ["cat"]})), EXECUTE, Some(&switch), drop).unwrap();
    assert_eq!(status, kumiki_status::Aborted);
    let reason = string(|out| kumiki_kill_switch_reason(Some(&switch), out)).unwrap();
    assert!(reason.contains("wrong branch"), "{reason}");
}

#[test]
fn permissions_that_cannot_be_kept_stop_a_turn_until_the_loss_is_accepted() {
    let with = |accepted: Value| {
        let options = json!({"permissions": {"edit": true}, "acceptLosses": accepted});
        agent(&json!({"script": [[{"say": "Hello."}]], "options": options}))
    };
    let strict = with(json!([]));
    let translation = json(|out| kumiki_agent_translation(Some(&strict), none(), out)).unwrap();
    assert_eq!(translation["fit"], "looser");
    let loss = translation["losses"][0]["name"].as_str().unwrap();
    let (_, message) = invoke(&strict, EXECUTE, None, drop).unwrap_err();
    assert!(message.contains(loss), "{message}");
    assert_eq!(
        invoke(&with(json!([loss])), EXECUTE, None, drop).unwrap().0,
        kumiki_status::Completed
    );
}
