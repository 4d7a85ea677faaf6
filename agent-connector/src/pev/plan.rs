//! Reads `plan.md`: the files that may change, the proposed checks and the open questions.

use crate::gate::Clarification;
use crate::gate::tree::RelPath;
use crate::notes::markdown::{self, Section};
use crate::notes::questions::QUESTION_HEADINGS;
use crate::text;
use crate::{Error, Result};

/// The contents of `plan.md`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The paths under `File-level changes`, which are all that may change.
    pub files: Vec<String>,
    /// The commands under `Verification strategy`. A model wrote them, so none runs until
    /// it is [approved](super::Job::approve).
    pub verification: Vec<VerificationStep>,
    /// The items under `Acceptance Criteria`.
    pub criteria: Vec<String>,
    /// Questions that must be answered before the work begins.
    pub open_questions: Option<Clarification>,
    /// The whole plan.
    pub text: String,
}

/// A command that a plan proposes as a check.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VerificationStep {
    /// `build`, `typecheck`, `lint` or `tests`, with a number after a repeated one.
    pub name: String,
    /// A line for `sh -c`.
    pub command: String,
}

impl Plan {
    /// Fails if the plan names no file to change, or one outside the workspace.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text::normalize(text);
        let plain = without_styling(&text);
        let sections = markdown::sections(&plain);
        let under =
            |titles: &'static [&str]| sections.iter().filter(move |section| section.is(titles));
        let files: Vec<_> = under(&["File-level changes", "File level changes"])
            .flat_map(items)
            .flat_map(paths)
            .collect();
        if files.is_empty() {
            return Err(Error::invalid_input(
                "the plan lists no path under `## File-level changes`",
            ));
        }
        if let Some(outside) =
            files.iter().find(|path| RelPath::parse(path).is_none() || path.starts_with(['~', '!']))
        {
            return Err(Error::invalid_input(format_args!(
                "the plan's `{outside}` is not a path inside the workspace"
            )));
        }
        let mut verification: Vec<VerificationStep> = Vec::new();
        for (kind, command) in under(&["Verification"]).flat_map(items).filter_map(labelled_command)
        {
            let name = match verification.iter().filter(|step| step.name.starts_with(kind)).count()
            {
                0 => kind.to_owned(),
                earlier => format!("{kind}-{}", earlier + 1),
            };
            verification.push(VerificationStep { name, command });
        }
        let asking = under(&QUESTION_HEADINGS[..1])
            .flat_map(|section| section.lines.clone())
            .collect::<Vec<_>>();
        let is_asking = asking.iter().any(|line| markdown::numbered(line).is_some());
        Ok(Self {
            files,
            verification,
            criteria: under(&["Acceptance Criteria"]).flat_map(items).map(str::to_owned).collect(),
            open_questions: Clarification::parse(&asking.join("\n")).filter(|_| is_asking),
            text,
        })
    }
}

/// Undoes what copying from a web page or a terminal adds to Markdown. No-break spaces and colour
/// codes cannot be seen, but they would hide a heading or a list item.
pub(super) fn without_styling(markdown: &str) -> String {
    text::plain(markdown).replace('\u{a0}', " ")
}

/// A section's outermost list items. Nested items are left out, because they only give details.
pub(super) fn items<'a>(section: &Section<'a>) -> Vec<&'a str> {
    let item = |line: &&'a str| {
        let text = markdown::bullet(line).or_else(|| {
            markdown::numbered(line).filter(|_| !line.trim().starts_with('#')).map(|(_, text)| text)
        })?;
        Some((markdown::indent(line), text))
    };
    let all: Vec<_> = section.lines.iter().filter_map(item).collect();
    let outermost = all.iter().map(|(indent, _)| *indent).min().unwrap_or(0);
    all.into_iter().filter(|(indent, _)| *indent <= outermost + 1).map(|(_, text)| text).collect()
}

/// The paths that an item such as `` `src/a.rs` (new) — why `` begins with.
pub(super) fn paths(item: &str) -> Vec<String> {
    let item = item
        .strip_prefix("**")
        .and_then(|rest| rest.split_once("**"))
        .map_or(item.to_owned(), |(bold, rest)| [bold, rest].concat());
    let mut rest = item.trim();
    let mut quoted = Vec::new();
    while let Some((path, after)) = rest.strip_prefix('`').and_then(|inner| inner.split_once('`')) {
        quoted.push(path.trim().to_owned());
        rest = after
            .trim_start_matches([' ', ',', '、', '/', '→'])
            .trim_start_matches("and ")
            .trim_start_matches("-> ");
    }
    if !quoted.is_empty() {
        return quoted;
    }
    let end = ["—", " – ", " - ", " -- ", ": ", "：", " (", "（"]
        .iter()
        .filter_map(|mark| rest.find(mark))
        .min();
    let path = rest[..end.unwrap_or(rest.len())].trim();
    if is_nothing(path) { Vec::new() } else { vec![path.to_owned()] }
}

/// The kind and the command of an item such as ``Tests: `cargo test` and prose``. An item whose
/// label is `Manual` or unknown has no command.
fn labelled_command(item: &str) -> Option<(&'static str, String)> {
    let (label, rest) = item.split_once([':', '：'])?;
    let label = label.to_lowercase().replace(|char: char| !char.is_ascii_alphanumeric(), "");
    let kinds = [
        ("manual", None),
        ("build", Some("build")),
        ("type", Some("typecheck")),
        ("lint", Some("lint")),
        ("test", Some("tests")),
    ];
    let kind = kinds.iter().find(|(word, _)| label.contains(word))?.1?;
    let rest = rest.trim_start_matches('*').trim();
    let first_word = rest.split([' ', '(', '（']).next().unwrap_or("");
    let command = rest.split('`').nth(1).unwrap_or(rest).trim();
    (!is_nothing(first_word) && !is_nothing(command)).then(|| (kind, command.to_owned()))
}

fn is_nothing(text: &str) -> bool {
    let text = text.trim_matches(['(', ')', '.', '。', '-', '—']).to_lowercase();
    ["", "n/a", "none", "なし", "未設定", "不要", "該当なし"].contains(&text.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAN: &str = "# Plan for: totals\n## Goal\nAdd totals.\n## Acceptance Criteria (2)\n- [ ] sums\n- [x] rounds\n\
        ## File-level changes (3 files)\n- [ ] src/total.rs — add `total`\n  ```rust\n  - [ ] not/a/path\n  ## nor a heading\n  ```\n\
        \x20 - a nested detail\n* [ ] `src/my lib.rs`, `src/b.rs` (new) — uses `other.rs`\n- [ ] **README.md** - mention it\n\
        ## Verification strategy\n- Manual: `open it`\n- **Tests**: `cargo test` covers it\n- Type check: N/A (no `tsc`)\n\
        - Build: cargo build\n- E2E tests: `./e2e`\n";

    #[test]
    fn reads_a_plan_as_models_write_it() {
        for text in [
            PLAN.to_owned(),
            format!("\u{feff}{}", PLAN.replace('\n', "\r\n")),
            PLAN.replace(' ', "\u{a0}"),
            PLAN.replace('\n', "\x1b[0m\n\x1b[32m"),
        ] {
            let plan = Plan::parse(&text).unwrap();
            assert_eq!(plan.files, ["src/total.rs", "src/my lib.rs", "src/b.rs", "README.md"]);
            let steps: Vec<_> = plan
                .verification
                .iter()
                .map(|step| (step.name.as_str(), step.command.as_str()))
                .collect();
            assert_eq!(
                steps,
                [("tests", "cargo test"), ("build", "cargo build"), ("tests-2", "./e2e")]
            );
            assert_eq!(plan.criteria, ["sums", "rounds"]);
            assert_eq!(plan.open_questions, None);
        }
    }

    #[test]
    fn refuses_a_plan_without_files_or_with_one_outside() {
        assert!(
            Plan::parse("## Goal\n- x").unwrap_err().to_string().contains("File-level changes")
        );
        assert!(
            Plan::parse("## File-level changes\n- [ ] ../x — y")
                .unwrap_err()
                .to_string()
                .contains("../x")
        );
    }
}
