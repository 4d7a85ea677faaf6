//! The files that a run leaves in the workspace for the later phases.

use std::path::PathBuf;
use std::{fmt, fs};

use serde_json::{Value, json};

use super::{Engine, Plan};
use crate::gate::{CheckResult, CheckStatus, Contract, Outcome, OutcomeKind, Report, tree};
use crate::{Error, Result, notes, text};

const VERIFY: &str = "verify.json";

/// The workspace's artifacts directory.
#[derive(Clone, Debug)]
pub(super) struct Artifacts(pub PathBuf);

/// What went into a run, beside what its report says.
pub(super) struct Inputs {
    pub contract: Contract,
    pub plan: Option<Plan>,
    pub task_id: Option<String>,
    pub intended: Engine,
    pub chosen_by: &'static str,
    pub answers: Vec<(String, String)>,
}

/// The [source](std::error::Error::source) of the error that a [`Job`](super::Job) returns when its
/// run has ended, and only the writing of the artifacts failed.
#[derive(Debug)]
pub struct UnwrittenArtifacts {
    outcome: Outcome,
    cause: Error,
}

impl UnwrittenArtifacts {
    /// How the run ended. Its verdict is in the journal, and accepted work can still be released.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }
}

impl fmt::Display for UnwrittenArtifacts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl std::error::Error for UnwrittenArtifacts {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.cause)
    }
}

impl Artifacts {
    /// Removes `verify.json`, so that an earlier run's verdict cannot be mistaken for this run's.
    pub(super) fn clear_verdict(&self) -> Result<()> {
        if !tree::is_real_dir(&self.0) {
            fs::create_dir(&self.0).map_err(Error::at("create", &self.0))?;
        }
        tree::remove(&self.0.join(VERIFY))
    }

    /// Writes the artifacts of a run, and gives its outcome back, inside the error if need be.
    pub(super) fn record(&self, inputs: &Inputs, outcome: Outcome) -> Result<Outcome> {
        let Err(cause) = self.write(inputs, outcome.report()) else { return Ok(outcome) };
        let (run_id, kind) = (&outcome.verdict().run_id, outcome.verdict().outcome);
        let action = format!("write the artifacts of run {run_id}, which ended as {kind}");
        Err(Error::io(action, UnwrittenArtifacts { outcome, cause }))
    }

    fn write(&self, inputs: &Inputs, report: &Report) -> Result<()> {
        let write =
            |name: &str, text: &str| tree::write_durably(&self.0.join(name), text.as_bytes());
        self.clear_verdict()?;
        write("execute.log", &execute_log(inputs, report))?;
        let verdict = &report.verdict;
        if let Some(asked) = &verdict.clarification {
            return write(notes::QUESTIONS, &asked.text);
        }
        let word = match verdict.outcome {
            OutcomeKind::Accepted => "PASS",
            OutcomeKind::Rejected => "FAIL",
            // Questions that were pending stay, so that the run can be repeated.
            OutcomeKind::NeedsClarification | OutcomeKind::NoVerdict => return Ok(()),
        };
        tree::remove(&self.0.join(notes::QUESTIONS))?;
        let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        write(VERIFY, &format!("{:#}\n", verify_json(inputs, report, word, &now)))?;
        let recap =
            text::format_1::decode_lossy(&fs::read(self.0.join("recap.log")).unwrap_or_default());
        let separator = if recap.is_empty() || recap.ends_with('\n') { "" } else { "\n" };
        write(
            "recap.log",
            &format!("{recap}{separator}[{now}] Phase 3 (Verify) completed (verdict: {word})\n"),
        )
    }
}

fn execute_log(inputs: &Inputs, report: &Report) -> String {
    let (intended, verdict) = (inputs.intended, &report.verdict);
    let (heading, used, reason) = match &verdict.fallback {
        Some(fallback) => (
            format!("[Executor: {intended} → claude (fallback)]"),
            Engine::Claude,
            fallback.reason.as_str(),
        ),
        None => {
            (format!("[Executor: {intended}] ({}={intended})", inputs.chosen_by), intended, "null")
        }
    };
    let mut log = format!(
        "{heading}\n- executor_mode: {used}\n- intended_executor_mode: {intended}\n- fallback_reason: {reason}\n"
    );
    if let Some(model) = verdict
        .agent
        .as_ref()
        .and_then(|agent| agent.model.as_ref())
        .filter(|_| used == Engine::Codex)
    {
        log += &format!("- codex model: {model}\n");
    }
    // The gate's lines come before the agent's log, so that a reader finds the trustworthy ones
    // first.
    let agents_log = fs::read(report.run_dir.join("artifacts/execute.log")).unwrap_or_default();
    log += &format!("\n{}\n\n", text::format_1::decode_lossy(&agents_log).trim());
    log.extend(
        inputs
            .answers
            .iter()
            .map(|(question, answer)| format!("[answered — {question}: {answer}]\n")),
    );
    log + &format!("[gate run {} — {}: {}]\n", verdict.run_id, verdict.outcome, verdict.reason)
}

/// The content of `verify.json`. It gives only the result of a hidden check, because the agent of a
/// later run can read the file.
fn verify_json(inputs: &Inputs, report: &Report, word: &str, now: &str) -> Value {
    let verdict = &report.verdict;
    let command = |result: &CheckResult| {
        let spec =
            inputs.contract.checks.iter().find(|spec| spec.name == result.name && !spec.hidden)?;
        match &spec.command[..] {
            [] => None,
            [shell, flag, line] if shell == "sh" && flag == "-c" => Some(line.clone()),
            words => Some(words.join(" ")),
        }
    };
    let check = |result: &CheckResult| {
        let outcome = if result.status == CheckStatus::Passed { "PASS" } else { "FAIL" };
        if result.hidden {
            return json!({"name": "hidden", "result": outcome, "detail": "a hidden check"});
        }
        // The format has only PASS and FAIL, so the detail says if the check could not decide.
        let detail = match (&result.note, result.status) {
            (Some(note), CheckStatus::Passed | CheckStatus::Failed) => note.clone(),
            (Some(note), status) => format!("{status}: {note}"),
            (None, status) => status.to_string(),
        };
        json!({"name": result.name, "result": outcome, "detail": detail, "command": command(result)})
    };
    // A criterion is prose. It is met only if it quotes the command of a check that passed.
    let criterion = |text: &String| {
        let quoted = |result: &&CheckResult| {
            command(result).is_some_and(|command| text.contains(&format!("`{command}`")))
        };
        let tied: Vec<_> = verdict.checks.iter().filter(quoted).collect();
        let evidence: Vec<_> = tied
            .iter()
            .map(|result| format!("check `{}`: {}", result.name, result.status))
            .collect();
        let met =
            !tied.is_empty() && tied.iter().all(|result| result.status == CheckStatus::Passed);
        let evidence = if tied.is_empty() {
            "unchecked: it quotes no check's command".into()
        } else {
            evidence.join("; ")
        };
        json!({"criterion": text, "met": met, "evidence": evidence})
    };
    let may_quote =
        !verdict.checks.iter().any(|result| result.hidden && result.status != CheckStatus::Passed);
    let issue = if may_quote { verdict.message.clone() } else { verdict.reason.to_string() };
    json!({
        "verdict": word,
        "checks": Vec::from_iter(verdict.checks.iter().map(check)),
        "acceptance_criteria": Vec::from_iter(inputs.plan.iter().flat_map(|plan| &plan.criteria).map(criterion)),
        "critical_issues": Vec::from_iter((verdict.outcome == OutcomeKind::Rejected).then_some(issue)),
        "suggestions": [],
        "task_id": inputs.task_id,
        "timestamp": now,
        "retry_count": verdict.attempts.saturating_sub(1),
        "fallback_reason": verdict.fallback.as_ref().map(|fallback| &fallback.reason),
        "run_id": verdict.run_id,
        "judged_tree": verdict.judged_tree,
    })
}
