use std::fs;
use std::process::Command;

use kumiki_ffi::kumiki_result::{Damaged, InvalidInput, Refused};
use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::project::*;
use crate::steps::prepare;
use crate::support::*;

fn git(project: &Project, args: &[&str]) -> String {
    let done = Command::new("git").current_dir(&project.workspace).args(args).output().unwrap();
    assert!(done.status.success(), "{done:?}");
    String::from_utf8(done.stdout).unwrap()
}

#[test]
#[cfg_attr(windows, ignore = "needs git")]
fn an_accepted_change_becomes_a_branch() {
    let project = Project::new();
    let check = |name: &str| answer(kumiki_gate_check_branch(Some(&project.gate), name.into()));
    let release = |report: &Value| {
        let run_id = member(report, "runId");
        json(|out| kumiki_gate_release_to_branch(Some(&project.gate), run_id, "fix".into(), out))
    };
    assert_fails(check("fix"), InvalidInput, "git");
    git(&project, &["init"]);
    git(&project, &["config", "user.name", "Tester"]);
    git(&project, &["config", "user.email", "tester@example.com"]);
    git(&project, &["add", "."]);
    git(&project, &["commit", "--no-gpg-sign", "-m", "Begin"]);
    check("fix").unwrap();

    assert_fails(release(&project.answered("41")), Refused, "its outcome is rejected");
    let branch = release(&project.answered("42")).unwrap();
    assert_eq!(branch["commit"], git(&project, &["rev-parse", "fix"]).trim());
    assert_eq!([git(&project, &["show", "fix:answer"]), project.read("answer")], ["42", "0"]);
    assert!(git(&project, &["log", "-1", "fix"]).contains("Kumiki-Receipt: sha256:"));
    assert_fails(check("fix"), Refused, "fix");
}

#[test]
fn a_release_to_a_moved_workspace_warns_or_checks_again() {
    let release_after_a_move = |project: &Project| {
        let report = project.answered("42");
        project.write("other", "moved");
        project.release(&report).unwrap()
    };
    let released = release_after_a_move(&Project::new());
    assert!(released["isJudgedTree"] == false && released["warnings"][0].is_string(), "{released}");

    let project = Project::with_options(r#"{"recheck": true}"#);
    let released = release_after_a_move(&project);
    assert_eq!(released.get("warnings"), None);
    let (_, again) = project.reopen(member(&released, "recheckedBy")).unwrap();
    let signed = verify(&again, &project.key(), path(&project.workspace));
    assert_eq!(signed.unwrap().0, kumiki_outcome::Accepted);
}

#[test]
fn recovery_closes_the_run_of_a_host_that_died() {
    let project = Project::new();
    // This is what a killed host leaves: a run's directories, with nobody holding their lock.
    let id = "20260301T101500Z-3fa9c2d41b07";
    for dir in ["state/scratch", "state/runs"] {
        fs::create_dir_all(project.dir.path().join(dir).join(id)).unwrap();
    }
    let entries =
        || json(|out| kumiki_gate_entries_of(Some(&project.gate), id.into(), out)).unwrap();
    assert_eq!(entries(), json!([]));
    let recovered = json(|out| kumiki_gate_recover(Some(&project.gate), out)).unwrap();
    assert_eq!(recovered, json!({"recovery": null}));
    assert_eq!(entries()[0]["detail"]["reason"], "unfinished");
}

#[test]
fn a_half_made_release_is_recovered_and_reported_by_whichever_call_comes_next() {
    let project = Project::new();
    let report = project.answered("42");
    // This is what version 0.1 left when it was killed, in a format that a test can write.
    let interrupt = || {
        let stored = fs::read(format!("{}/change.json", report["runDir"].as_str().unwrap()));
        let stored: Value = serde_json::from_slice(&stored.unwrap()).unwrap();
        let name = format!("state/releasing-{}", stored["workspaceId"].as_str().unwrap());
        let intent = json!({"runId": report["runId"], "changeHash": report["changeHash"],
            "pending": [[0, 0o100644]]});
        fs::write(project.dir.path().join(name), intent.to_string()).unwrap();
        project.write("answer", "42");
    };
    let is_about_the_run = |reply: &Value| reply["recovery"]["runId"] == report["runId"];

    interrupt();
    let recovered = json(|out| kumiki_gate_recover(Some(&project.gate), out)).unwrap();
    assert!(is_about_the_run(&recovered), "{recovered}");

    interrupt();
    let mut events = Vec::new();
    project.run(kumiki_mode::Execute, writes("42"), |event| events.push(event));
    assert!(events[0]["type"] == "recovered" && is_about_the_run(&events[0]), "{events:?}");

    interrupt();
    project.write("answer", "the user's own");
    assert_fails(project.release(&report), Refused, "; before that, the release of run");

    interrupt();
    assert!(is_about_the_run(&project.release(&report).unwrap()));
    assert_eq!(project.read("answer"), "42");
}

#[test]
fn old_runs_are_removed_but_not_one_that_is_going() {
    let project = Project::new();
    let (ended, open) = (project.answered("42"), prepare(&project, &parse(CONTRACT)).unwrap());
    let remove = |limits: &str| {
        json(|out| kumiki_gate_remove_old_runs(Some(&project.gate), limits.into(), out))
    };
    assert_fails(remove(r#"{"maxAge": 1}"#), InvalidInput, "maxAge");
    assert_eq!(remove(r#"{"maxAgeMs": 86400000}"#).unwrap()["runs"], json!([]));
    let removed = remove(r#"{"maxBytes": 0}"#).unwrap();
    assert_eq!(removed["runs"], json!([ended["runId"]]));
    assert_eq!(removed["inUse"], json!([string(|out| kumiki_run_id(Some(&open), out)).unwrap()]));
}

#[test]
fn the_gate_s_log_is_pruned_by_whole_segments() {
    let project = Project::new();
    let report = project.answered("42");
    let prune = |before| json(|out| kumiki_gate_prune_log(Some(&project.gate), before, None, out));
    assert_eq!(prune(1).unwrap(), json!({"start": 0, "dropped": 0}));
    assert_fails(prune(1_000_000), InvalidInput, "1000000");
    project.release(&report).unwrap();
}

#[test]
fn damage_to_the_gate_s_log_has_the_same_code_as_in_any_log() {
    let project = Project::new();
    let report = project.answered("42");
    let segment = project.dir.path().join("state/audit/00000000000000000000.jsonl");
    let text = fs::read_to_string(&segment).unwrap();
    fs::write(segment, text.replace("checks-passed", "checks-PASSED")).unwrap();
    let run_id = member(&report, "runId");
    assert_fails(
        json(|out| kumiki_gate_entries_of(Some(&project.gate), run_id, out)),
        Damaged,
        "is damaged",
    );
}
