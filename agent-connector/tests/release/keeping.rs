//! Finished work is kept as a patch, whatever goes wrong afterwards.

use std::fs;
use std::path::Path;

use kumiki_agent_connector::gate::{Gate, Progress, Reason, Step};
use kumiki_agent_connector::{Invocation, Record};

use crate::project::*;

#[track_caller]
fn assert_patch_has(run_dir: &Path, line: &str) {
    let patch = fs::read_to_string(run_dir.join("not-accepted.patch")).unwrap();
    assert!(patch.contains(line), "{patch}");
}

/// A gate that calls `fault` with the run's id once the attempt has been judged.
fn gate_with_fault(project: &Project, fault: impl Fn(&str) + Send + Sync + 'static) -> Gate {
    let run = std::sync::OnceLock::new();
    let listener = move |progress: &Progress| match progress {
        Progress::Prepared { run_id, .. } => _ = run.set(run_id.clone()),
        Progress::Judged { .. } => fault(run.get().unwrap()),
        _ => {}
    };
    let gate = Gate::builder(&project.root, &project.state).unwrap();
    gate.on_progress(listener).build(project.journal.clone()).unwrap()
}

#[tokio::test]
async fn when_the_workspace_is_moved_away() {
    let project = Project::new();
    let (from, to) = (project.root.clone(), project.elsewhere("moved"));
    let gate = gate_with_fault(&project, move |_| fs::rename(&from, &to).unwrap());
    let outcome = gate.run(&contract(), &Invocation::new(agent([FIX]))).await.unwrap();
    expect(&outcome, Reason::GateError, 1);
    assert_patch_has(&outcome.report().run_dir, "+answer() { echo 42; }");
}

#[tokio::test]
async fn when_the_runs_are_deleted() {
    let project = Project::new();
    let runs = project.state.join("runs");
    let gate = gate_with_fault(&project, move |_| fs::remove_dir_all(&runs).unwrap());
    let outcome = gate.run(&contract(), &Invocation::new(agent([FIX]))).await.unwrap();
    assert!(gate.release(&accepted(outcome)).await.unwrap().is_judged_tree);
}

#[tokio::test]
async fn when_the_change_cannot_be_stored() {
    for (blocked, kept) in
        [("change.json", "not-accepted.patch"), ("not-accepted.patch", "not-accepted")]
    {
        let project = Project::new();
        let runs = project.state.join("runs");
        let block = move |id: &str| {
            let path = runs.join(id).join(blocked);
            let _ = fs::remove_file(&path);
            fs::create_dir(path).unwrap();
        };
        let gate = gate_with_fault(&project, block);
        let outcome = gate.run(&contract(), &Invocation::new(agent([FIX]))).await.unwrap();
        expect(&outcome, Reason::GateError, 1);
        let kept = outcome.report().run_dir.join(kept);
        assert!(
            outcome.verdict().message.ends_with(kept.to_str().unwrap()),
            "{:?}",
            outcome.verdict()
        );
        project.shell(&format!("grep -rq 'echo 42' {}", kept.display()));
    }
}

#[tokio::test]
async fn when_the_journal_fails_after_the_agent() {
    let project = Project::new();
    let journal = |record: &Record| match &*record.action {
        "judge" | "verdict" => Err("it is full".into()),
        _ => Ok(()),
    };
    let gate = Gate::new(&project.root, &project.state, journal).unwrap();
    assert!(gate.run(&contract(), &Invocation::new(agent([FIX]))).await.unwrap_err().is_journal());
    let run = fs::read_dir(project.state.join("runs")).unwrap().next().unwrap().unwrap();
    assert_patch_has(&run.path(), "+answer() { echo 42; }");
}

#[tokio::test]
async fn when_the_run_is_dropped() {
    let project = Project::new();
    let run = project.prepare(&contract()).await;
    let step = run.attempt(&Invocation::new(agent([WRONG]))).await.unwrap();
    let Step::Open(run) = step else { panic!("two attempts are left") };
    let run_dir = project.state.join("runs").join(run.id());
    drop(run);
    assert_patch_has(&run_dir, "+answer() { echo 7; }");
}
