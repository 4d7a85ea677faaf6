//! What the executor is told.

use super::conventions::Conventions;
use super::rules::{CONDITIONS, SELF_CHECK};
use super::{Plan, Triage};
use crate::notes::DIR as ARTIFACTS;
use crate::text::fenced;

pub(super) struct Brief<'a> {
    pub task: &'a str,
    pub plan: Option<&'a Plan>,
    pub triage: &'a Triage,
    pub conventions: &'a Conventions,
    /// Each question with its answer.
    pub answers: &'a [(String, String)],
}

impl Brief<'_> {
    pub(super) fn write(&self) -> String {
        let mut parts = vec!["You are the executor in a Plan-Execute-Verify run.".to_owned()];
        let mut section = |title: &str, body: String| {
            if !body.trim().is_empty() {
                parts.push(format!("## {title}\n\n{}", body.trim_end()));
            }
        };
        section("Task", self.task.to_owned());
        match self.plan {
            Some(plan) => section("The plan to carry out", fenced(&plan.text)),
            None => {
                section("Why triage skipped the plan", self.triage.reasoning.clone());
                section(
                    "Context signals",
                    self.triage
                        .context_signals
                        .iter()
                        .map(|signal| format!("- {signal}\n"))
                        .collect(),
                );
            }
        }
        section(
            "Team conventions",
            self.conventions.team.as_deref().map(fenced).unwrap_or_default(),
        );
        section(
            "Personal conventions, which override the team's",
            self.conventions.personal.as_deref().map(fenced).unwrap_or_default(),
        );
        section(
            "Answers to earlier questions",
            self.answers
                .iter()
                .map(|(question, answer)| format!("- {question}\n  Answer: {answer}\n"))
                .collect(),
        );
        section(
            "Before you edit",
            "Read the existing code, any specs, and CLAUDE.md first.".into(),
        );
        section(
            "Rules",
            if self.plan.is_some() { rules_with_plan() } else { rules_without_plan() },
        );
        parts.join("\n\n")
    }
}

fn rules_with_plan() -> String {
    format!(
        "Change only the files that the plan lists. Do not change the plan, commit or push; the checks are run for you. \
         Note each step that you finish in {ARTIFACTS}/execute.log. If the plan cannot be followed, change no code, and \
         write numbered questions to {ARTIFACTS}/clarification.md."
    )
}

fn rules_without_plan() -> String {
    let [pattern, scope, grounds] = CONDITIONS;
    format!(
        "There is no plan, so stop and ask if any of these holds. They are in order of priority.

1. Missing key details: a field, value or behaviour that the task needs is not given.
2. No existing pattern: nothing in the project shows how this is done here.
3. Several valid designs: more than one would satisfy the task.
4. Unclear scope: you cannot tell where the change should end.
5. Unclear dependency: you cannot tell which helper or library to use.

To ask, change no code, and write {ARTIFACTS}/clarification.md in this form:

```
# Mode B Clarification Request
> Status: **pending**
## 確認質問
1. **<question>**: 選択肢 (a) <one answer> / (b) <another>
## 既存 pattern から提案する default
- Q1: (a)
## 影響範囲 (Q 回答による変化)
- Q1 (a) の場合: <files>
```

Go on only if a pattern that you can name matches one to one, the helper to use is unique, and one file is enough. \
Then change that one file, and begin {ARTIFACTS}/execute.log with:

```
{SELF_CHECK}
- {pattern}: <the existing code that you follow>
- {scope}: <the one file>
- {grounds}: <why no question is needed>
```

Doing neither, or both asking and editing, is rejected. Do not commit or push; the checks are run for you."
    )
}
