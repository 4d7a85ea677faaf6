//! The executor phase of Plan-Execute-Verify.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::MaybeUninit;

use kumiki::agent_connector::pev::{Decision, Engine, Engines, Job, Plan};
use serde::Deserialize;
use serde_json::{Value, json};

use super::contract::kumiki_contract;
use super::handle::{kumiki_gate, kumiki_outcome};
use crate::agent::{kumiki_agent, kumiki_event_callback};
use crate::boundary::{entry, free, output, outputs, required};
use crate::json::write_json;
use crate::result::{Error, Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// One task for the executor of Plan-Execute-Verify, as the earlier phases left it.
#[derive(Debug)]
pub struct kumiki_pev_job(Job);

/// Reads the `.pev-artifacts/` and the team conventions of the directory `project`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_pev_job_load(
    project: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_pev_job>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(Box::new(kumiki_pev_job(Job::load(project.path("project")?)?)));
        Ok(())
    })
}

/// Frees a job.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_pev_job_free(job: Option<Box<kumiki_pev_job>>) {
    free(job);
}

/// Describes the job, for a host that is about to run it. `out` is `{workspace, triage, plan,
/// questions}`.
///
/// `workspace` is the directory to open the gate on. `triage` is `{decision, reasoning, taskId}`.
/// `plan` is null or `{files, verification, criteria}`, where `verification` has each proposed
/// check as `{name, command}`. `questions` lists the questions that still need an answer.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_pev_job_describe(
    job: Option<&kumiki_pev_job>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let job = &required(job, "job")?.0;
            let triage = job.triage();
            let decision = match triage.decision {
                Decision::PlanSkip => "plan-skip",
                Decision::TaskInfeasible => "task-infeasible",
                _ => "plan-required",
            };
            Ok(json!({
                "workspace": job.workspace().to_string_lossy(),
                "triage": {
                    "decision": decision,
                    "reasoning": triage.reasoning,
                    "taskId": triage.task_id,
                },
                "plan": job.plan().map(describe_plan),
                "questions": job.pending_questions(),
            }))
        })
    })
}

fn describe_plan(plan: &Plan) -> Value {
    let steps = plan.verification.iter();
    let steps: Value = steps.map(|it| json!({"name": it.name, "command": it.command})).collect();
    json!({"files": plan.files, "verification": steps, "criteria": plan.criteria})
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct JobOptions {
    approve: Vec<String>,
    answers: BTreeMap<usize, String>,
    use_defaults: bool,
    engine: Option<String>,
    default_engine: Option<String>,
    allow_claude: Option<bool>,
}

impl JobOptions {
    fn settle(&self, job: &Job) -> Result<Job> {
        // An unknown command is refused, because a mistyped approval would otherwise silently leave
        // out a check.
        let proposed = job.plan().map_or(&[][..], |plan| &plan.verification);
        let is_proposed = |command: &String| proposed.iter().any(|step| step.command == *command);
        if let Some(command) = self.approve.iter().find(|command| !is_proposed(command)) {
            return Err(Error::invalid(format_args!(
                "`approve` has {command:?}, which the plan does not propose"
            )));
        }
        let job = job.clone().approve(|step| self.approve.contains(&step.command));
        let job = self.answers.iter().fold(job, |job, (number, text)| job.answer(*number, text));
        Ok(job.use_defaults(self.use_defaults))
    }

    fn engines(
        &self,
        claude: Option<&kumiki_agent>,
        codex: Option<&kumiki_agent>,
    ) -> Result<Engines> {
        let parse = |name: &Option<String>| name.as_deref().map(str::parse::<Engine>).transpose();
        let mut engines = Engines::from_env(parse(&self.engine)?)?;
        engines = parse(&self.default_engine)?.into_iter().fold(engines, Engines::default_engine);
        if let Some(codex) = codex {
            engines = engines.codex(codex.invocation.clone());
        }
        Ok(match (self.allow_claude, claude) {
            (Some(false), _) => engines.claude(None),
            (_, Some(claude)) => engines.claude(claude.invocation.clone()),
            (_, None) => engines,
        })
    }
}

/// Runs the job in `gate`, with Claude Code or Codex as the agent, writes the artifacts for the
/// later phases, and answers as `kumiki_gate_run` does. An accepted change still has to be
/// released.
///
/// Without a plan, `contract` must be complete. With a plan, `contract` is optional, may come from
/// `kumiki_contract_draft`, and adds settings, a task and checks.
///
/// The optional `options` are `{approve?, answers?, useDefaults?, engine?, defaultEngine?,
/// allowClaude?}`. `approve` lists, word for word, the plan's commands that may run. No other
/// command of the plan runs. The optional `claude` and `codex` replace how each engine is started.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_run_pev(
    gate: Option<&kumiki_gate>,
    job: Option<&kumiki_pev_job>,
    contract: Option<&kumiki_contract>,
    options: kumiki_text<'_>,
    claude: Option<&kumiki_agent>,
    codex: Option<&kumiki_agent>,
    on_progress: kumiki_event_callback,
    user_data: *mut c_void,
    outcome: Option<&mut MaybeUninit<kumiki_outcome>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (outcome, out) = outputs(outcome, "outcome", out)?;
        let (gate, options): (_, JobOptions) =
            (required(gate, "gate")?, options.options("options")?);
        let job = options.settle(&required(job, "job")?.0)?;
        let engines = options.engines(claude, codex)?;
        let contract = contract.map(kumiki_contract::get).unwrap_or_default();
        (*outcome, *out) = gate.run(on_progress, user_data, async |supervisor| {
            Ok(supervisor.run_pev(&job, contract, &engines).await?)
        })?;
        Ok(())
    })
}
