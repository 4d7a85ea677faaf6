use kumiki_agent_connector::gate::{Contract, Outcome, Reason};
use kumiki_agent_connector::pev::{Engine, Engines, Job};
use kumiki_agent_connector::testing::{ScriptedAgent, ScriptedTurn};
use kumiki_agent_connector::{Invocation, Result};
use serde_json::Value;

use crate::project::{Project, assert_paths, expect};
use crate::{CHECK, fix, project};

async fn execute(project: &Project, command: &str, turn: ScriptedTurn) -> Result<Outcome> {
    let plan = format!(
        "# Plan for: the answer\n## Acceptance Criteria\n- [ ] `{command}` passes\n\
         ## File-level changes\n- [ ] src/answer — say 42\n\
         ## Verification strategy\n- Tests: `{command}`\n"
    );
    project.write(".pev-artifacts/plan.md", plan.replace('\n', "\r\n"));
    let agent = Invocation::new(ScriptedAgent::new([turn]));
    let engines = Engines::from_vars(Some(Engine::Claude), |_| None)?.claude(agent);
    let job = Job::load(&project.root)?.approve(|_| true);
    job.run(&project.gate(), Contract::default().max_attempts(1), &engines).await
}

#[tokio::test]
async fn a_plans_command_decides_and_its_files_bound_the_change() {
    let project = project();
    let outcome = execute(&project, CHECK, fix().write("src/extra", "")).await.unwrap();
    expect(&outcome, Reason::ChecksPassed, 1);
    assert_paths(&outcome.report().set_aside, &["src/extra"]);
    let verify: Value = project.read(".pev-artifacts/verify.json").parse().unwrap();
    assert!(verify["verdict"] == "PASS" && verify["acceptance_criteria"][0]["met"] == true);

    let wrong = ScriptedTurn::new().write("src/answer", "7");
    expect(&execute(&project, CHECK, wrong).await.unwrap(), Reason::CheckFailed, 1);
    let replanning = fix().write(".pev-artifacts/plan.md", "anything");
    expect(&execute(&project, CHECK, replanning).await.unwrap(), Reason::RuleBroken, 1);
}

#[tokio::test]
async fn shell_syntax_is_read_by_sh_or_not_at_all() {
    let ran = execute(&project(), "test \"$(cat src/answer)\" = 42", fix()).await;
    if which::which("sh").is_ok() {
        expect(&ran.unwrap(), Reason::ChecksPassed, 1);
    } else {
        assert!(ran.unwrap_err().to_string().contains("needs `sh`"));
    }
}
