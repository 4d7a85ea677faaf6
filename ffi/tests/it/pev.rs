use std::ptr::null_mut;

use kumiki_ffi::kumiki_result::InvalidInput;
use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::project::*;
use crate::support::*;

const PLAN: &str = "# Plan for: the answer\n## File-level changes\n- [ ] answer — make it 42\n\
    ## Verification strategy\n- Tests: `grep -qx 42 answer`\n- Lint: `false`\n";
const QUESTION: &str = "## 確認質問\n1. **Which answer?**: 選択肢 (a) seven / (b) forty-two\n";

fn load(project: &Project) -> Answer<Box<kumiki_pev_job>> {
    handle(|out| kumiki_pev_job_load(path(&project.workspace), out))
}

/// Both engines are scripts, so that no real agent can start.
fn run(project: &Project, job: &kumiki_pev_job, options: Value) -> Answer<(kumiki_outcome, Value)> {
    let [claude, codex] = ["42", "7"].map(|it| agent(&json!({"script": [[writes(it)]]})));
    let (claude, codex, options) = (Some(&*claude), Some(&*codex), options.to_string());
    let (gate, job, options) = (Some(&*project.gate), Some(job), (&options).into());
    judged(|it, out| {
        kumiki_gate_run_pev(gate, job, None, options, claude, codex, None, null_mut(), it, out)
    })
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix utilities")]
fn only_the_approved_commands_of_a_plan_judge_the_chosen_engine() {
    let project = Project::new();
    assert_fails(load(&project), InvalidInput, "no plan.md");
    project.write(".pev-artifacts/plan.md", PLAN);
    let job = load(&project).unwrap();
    let described = json(|out| kumiki_pev_job_describe(Some(&job), out)).unwrap();
    assert_eq!(described["plan"]["files"], json!(["answer"]));
    let approve = json!([described["plan"]["verification"][0]["command"]]);

    let run = |options| run(&project, &job, options);
    assert_fails(run(json!({"engine": "codex"})), InvalidInput, "grep -qx 42");
    assert_fails(run(json!({"approve": ["true"]})), InvalidInput, "does not propose");
    let ruled_out = json!({"approve": approve, "engine": "claude", "allowClaude": false});
    assert_fails(run(ruled_out), InvalidInput, "ruled out");
    let (outcome, _) = run(json!({"approve": approve, "engine": "codex"})).unwrap();
    assert_eq!(outcome, kumiki_outcome::Rejected);
    let (outcome, report) = run(json!({"approve": approve, "engine": "claude"})).unwrap();
    assert_eq!(outcome, kumiki_outcome::Accepted);
    assert!(project.read(".pev-artifacts/verify.json").contains("grep -qx 42"));
    project.release(&report).unwrap();
    assert_eq!(project.read("answer"), "42");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix utilities")]
fn a_job_waits_for_its_answers() {
    let project = Project::new();
    project.write(".pev-artifacts/plan.md", PLAN);
    project.write(".pev-artifacts/clarification.md", QUESTION);
    let job = load(&project).unwrap();
    let described = json(|out| kumiki_pev_job_describe(Some(&job), out)).unwrap();
    assert_eq!(described["questions"][0]["choices"][1]["text"], "forty-two");

    let mut options = json!({"approve": ["grep -qx 42 answer"], "engine": "claude"});
    assert_fails(run(&project, &job, options.clone()), InvalidInput, "question");
    options["answers"] = json!({"1": "b"});
    assert_eq!(run(&project, &job, options).unwrap().0, kumiki_outcome::Accepted);
}
