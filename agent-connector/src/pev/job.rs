use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::artifacts::{Artifacts, Inputs};
use super::brief::Brief;
use super::conventions::Conventions;
use super::engines::fallback_reason;
use super::{Decision, Engine, Engines, Plan, Triage, VerificationStep, rules};
use crate::gate::toolchain::commands::plain_words;
use crate::gate::tree::platform::Canonical;
use crate::gate::tree::{blocking, existing_dir};
use crate::gate::{CheckSpec, Clarification, Contract, Gate, Hooks, Outcome, Question, StandIn};
use crate::{Error, Result, notes, text};

/// One task for the executor, as the earlier phases left it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    workspace: PathBuf,
    triage: Triage,
    plan: Option<Plan>,
    conventions: Conventions,
    pending: Option<Clarification>,
    approved: Vec<VerificationStep>,
    answers: BTreeMap<usize, String>,
    use_defaults: bool,
}

impl Job {
    /// Reads a project's `.pev-artifacts/` and team conventions. A `verify.json` is never read.
    ///
    /// It fails if triage found the task infeasible, or if there is no plan and triage did not say
    /// `plan_skip`.
    pub fn load(project: impl AsRef<Path>) -> Result<Self> {
        let project = existing_dir("the project", project.as_ref())?;
        let triage = read_if_present(&project.join(notes::DIR).join("triage.json"))?;
        let triage = triage.map_or_else(Triage::default, |json| Triage::parse(&json));
        let workspace = match &triage.target_root {
            Some(target) => project
                .join(target)
                .canonical()
                .ok()
                .filter(|dir| dir.starts_with(&project) && dir.is_dir())
                .ok_or_else(|| {
                    Error::invalid_input(format_args!(
                        "triage.json: target_root: `{target}` is not a directory inside the project"
                    ))
                })?,
            None => project.clone(),
        };
        let read = |name| {
            let in_workspace = read_if_present(&workspace.join(notes::DIR).join(name))?;
            in_workspace.map_or_else(
                || read_if_present(&project.join(notes::DIR).join(name)),
                |text| Ok(Some(text)),
            )
        };
        let plan = read("plan.md")?.map(|text| Plan::parse(&text)).transpose()?;
        let problem = match (triage.decision, &plan) {
            (Decision::TaskInfeasible, _) => Some("triage found the task infeasible"),
            (Decision::PlanRequired, None) => {
                Some("there is no plan.md, and triage.json does not say `plan_skip`")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            let why = Some(&triage.reasoning)
                .filter(|why| !why.is_empty())
                .map_or(String::new(), |why| format!(" ({why})"));
            return Err(Error::invalid_input(format_args!(
                "{}: {problem}{why}",
                project.join(notes::DIR).display()
            )));
        }
        let asked = read(notes::QUESTIONS)?.and_then(|text| Clarification::parse(&text));
        Ok(Self {
            conventions: Conventions::load(&project)?,
            pending: asked.or_else(|| plan.as_ref()?.open_questions.clone()),
            approved: Vec::new(),
            answers: BTreeMap::new(),
            use_defaults: false,
            workspace,
            triage,
            plan,
        })
    }

    /// The directory to give the [`Gate`]: the project, or the `target_root` in it.
    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// What triage decided.
    pub fn triage(&self) -> &Triage {
        &self.triage
    }

    /// The plan, unless it was skipped.
    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    /// The questions that must be answered before this job can run.
    pub fn pending_questions(&self) -> &[Question] {
        self.pending.as_ref().map_or(&[], |pending| &pending.questions)
    }

    /// Approves each of the plan's verification commands for which `approves` returns true. The
    /// approved commands become checks. Default: none.
    pub fn approve(self, mut approves: impl FnMut(&VerificationStep) -> bool) -> Self {
        let proposed = self.plan.iter().flat_map(|plan| &plan.verification);
        Self { approved: proposed.filter(|step| approves(step)).cloned().collect(), ..self }
    }

    /// Answers a pending question by its number, with a choice's label or any text.
    pub fn answer(mut self, number: usize, answer: impl Into<String>) -> Self {
        self.answers.insert(number, answer.into());
        self
    }

    /// Takes the proposed default for each question that has no answer. Default: false.
    pub fn use_defaults(self, use_defaults: bool) -> Self {
        Self { use_defaults, ..self }
    }

    /// Takes an engine through the gate, and writes the artifacts for the later phases.
    /// As with [`Gate::run`], an accepted change still has to be released.
    ///
    /// Without a plan, `contract` must be complete. With one, its task and checks are
    /// optional additions, and the plan replaces its `writable`.
    ///
    /// If only the artifacts cannot be written, the error's source is an
    /// [`UnwrittenArtifacts`](super::UnwrittenArtifacts), which has the outcome.
    pub async fn run(&self, gate: &Gate, contract: Contract, engines: &Engines) -> Result<Outcome> {
        if gate.workspace() != self.workspace {
            return Err(Error::invalid_input(format_args!(
                "this job needs a gate on {}",
                self.workspace.display()
            )));
        }
        if engines.engine() == Engine::Claude && engines.claude.is_none() {
            return Err(Error::invalid_input(
                "the engine is Claude Code, which has been ruled out",
            ));
        }
        let answers = self.resolved_answers()?;
        let contract = self.complete(contract, &answers)?;
        let artifacts = Artifacts(self.workspace.join(notes::DIR));
        artifacts.clear_verdict()?;

        let outcome = self.execute(gate, &contract, engines).await?;
        let inputs = Inputs {
            contract,
            plan: self.plan.clone(),
            task_id: self.triage.task_id.clone(),
            intended: engines.engine(),
            chosen_by: engines.chosen_by(),
            answers,
        };
        blocking(move || artifacts.record(&inputs, outcome)).await
    }

    async fn execute(
        &self,
        gate: &Gate,
        contract: &Contract,
        engines: &Engines,
    ) -> Result<Outcome> {
        let has_plan = self.plan.is_some();
        let mut hooks = Hooks {
            note_files: rules::NOTE_FILES,
            rule: Some(Box::new(move |submission| rules::breach(submission, has_plan))),
            ..Hooks::default()
        };
        if let (Engine::Claude, Some(claude)) = (engines.engine(), &engines.claude) {
            return gate.run_with(contract, claude, hooks).await;
        }
        hooks.turn_limit = engines.codex_timeout;
        let stand_in = |agent| StandIn { agent, replaces: "codex", reason: fallback_reason };
        hooks.stand_in = engines.claude.clone().map(stand_in);
        gate.run_with(contract, &engines.codex, hooks).await
    }

    fn complete(&self, mut contract: Contract, answers: &[(String, String)]) -> Result<Contract> {
        match &self.plan {
            Some(plan) => {
                if self.approved.is_empty() && contract.checks.is_empty() {
                    let proposed: Vec<_> = plan
                        .verification
                        .iter()
                        .map(|step| format!("`{}`", step.command))
                        .collect();
                    let proposed = if proposed.is_empty() {
                        "none".into()
                    } else {
                        text::list_briefly(&proposed)
                    };
                    return Err(Error::invalid_input(format_args!(
                        "no check was given or approved; the plan proposes {proposed}"
                    )));
                }
                contract.writable.clone_from(&plan.files);
                contract.new_tests =
                    plan.files.iter().filter(|path| looks_like_a_test(path)).cloned().collect();
                for step in &self.approved {
                    contract.checks.push(CheckSpec::command(&step.name, words_for(&step.command)?));
                }
            }
            None => contract.validate()?,
        }
        let never_touch = self.conventions.never_touch();
        if !contract.new_tests.is_empty() {
            contract.new_tests.extend(never_touch.clone());
        }
        contract.writable.extend(never_touch);
        let brief = Brief {
            task: &contract.task,
            plan: self.plan(),
            triage: &self.triage,
            conventions: &self.conventions,
            answers,
        };
        contract.task = brief.write();
        contract.validate().map(|()| contract)
    }

    fn resolved_answers(&self) -> Result<Vec<(String, String)>> {
        let questions = self.pending_questions();
        if let Some(number) =
            self.answers.keys().find(|number| questions.iter().all(|it| it.number != **number))
        {
            return Err(Error::invalid_input(format_args!("no question {number} is pending")));
        }
        let resolve = |Question { number, text, choices, default }: &Question| {
            let given = self.answers.get(number).or(default.as_ref().filter(|_| self.use_defaults));
            let given = given.ok_or_else(|| {
                Error::invalid_input(format_args!("question {number} needs an answer: {text}"))
            })?;
            let choice = choices.iter().find(|choice| {
                given.trim().trim_matches(['(', ')']).eq_ignore_ascii_case(&choice.label)
            });
            Ok((text.clone(), choice.map_or(given, |choice| &choice.text).clone()))
        };
        questions.iter().map(resolve).collect()
    }
}

/// The program and arguments that run one of a plan's commands. Those commands are written for
/// `sh`, which Windows may lack. `cmd` is never used instead, because its syntax differs.
fn words_for(line: &str) -> Result<Vec<&str>> {
    if cfg!(unix) {
        return Ok(vec!["sh", "-c", line]);
    }
    // A plain command is started directly if it can be, so that its runner can be told to count.
    match (plain_words(line), which::which("sh").is_ok()) {
        (Some(words), has_shell) if !has_shell || which::which(words[0]).is_ok() => Ok(words),
        (_, true) => Ok(vec!["sh", "-c", line]),
        (_, false) => Err(Error::invalid_input(format_args!(
            "the plan's command `{}` needs `sh`, which is not on PATH; Git for Windows has one",
            text::escape_controls(line)
        ))),
    }
}

/// A plan does not mark its tests, so they are known by the usual names.
fn looks_like_a_test(path: &str) -> bool {
    let lower = path.to_lowercase();
    lower.split('/').any(|part| {
        ["test", "tests", "__tests__", "spec", "conftest.py"].contains(&part)
            || part.starts_with("test_")
            || ["_test.", ".test.", ".spec.", "_spec."].iter().any(|mark| part.contains(mark))
    })
}

pub(super) fn read_if_present(path: &Path) -> Result<Option<String>> {
    path.exists().then(|| text::format_1::read(path)).transpose()
}
