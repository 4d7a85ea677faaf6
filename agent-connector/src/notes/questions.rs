//! The questions that an agent asks instead of guessing.

use serde::{Deserialize, Serialize};

use super::markdown::{self, Section};
use crate::text;

pub(crate) const QUESTION_HEADINGS: [&str; 3] = ["確認質問", "Question", "Open question"];
const MAX_TEXT_BYTES: usize = 32 * 1024;
const MAX_QUESTIONS: usize = 100;

/// The contents of `.pev-artifacts/clarification.md`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Clarification {
    /// The questions, of which there is at least one. If the file has no numbered question, its
    /// whole text counts as one.
    pub questions: Vec<Question>,
    /// The file as it was written, cut in the middle if it is over 32 KiB.
    pub text: String,
}

/// One thing that the agent needs to know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// Its number in the file.
    pub number: usize,
    /// The question, without its choices.
    pub text: String,
    /// The answers that the agent offers.
    pub choices: Vec<Choice>,
    /// The answer that it proposes: a choice's label, or other text.
    pub default: Option<String>,
}

/// An answer that the agent offers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Choice {
    /// A letter, such as `a`.
    pub label: String,
    /// What it stands for.
    pub text: String,
}

impl Clarification {
    /// Reads the file's text, with Japanese or English headings. Returns `None` if the text is
    /// blank.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text::shorten(&text::normalize(text), MAX_TEXT_BYTES);
        if text.trim().is_empty() {
            return None;
        }
        let sections = markdown::sections(&text);
        let is_defaults = |section: &&Section<'_>| {
            section.heading.to_lowercase().contains("default")
                || section.heading.contains("デフォルト")
        };
        let has_heading = sections.iter().any(|section| section.is(&QUESTION_HEADINGS));
        let asking = sections.iter().filter(|section| {
            if has_heading { section.is(&QUESTION_HEADINGS) } else { !is_defaults(section) }
        });
        let mut questions: Vec<_> = asking
            .flat_map(items)
            .take(MAX_QUESTIONS)
            .map(|(number, item)| question(number, &item))
            .collect();
        if questions.is_empty() {
            questions.push(Question {
                number: 1,
                text: text.trim().to_owned(),
                choices: Vec::new(),
                default: None,
            });
        }
        for (number, item) in sections.iter().filter(is_defaults).flat_map(items) {
            if let Some(question) = questions.iter_mut().find(|question| question.number == number)
            {
                question.default = answer(&item, &question.choices).or(question.default.take());
            }
        }
        Some(Self { questions, text })
    }
}

/// The numbered items of a section, each joined with the lines that continue it.
fn items(section: &Section<'_>) -> Vec<(usize, String)> {
    let mut items: Vec<(usize, String)> = Vec::new();
    let mut level = usize::MAX;
    for line in section.lines.iter().filter(|line| !line.trim().is_empty()) {
        match (
            markdown::numbered(line).filter(|_| markdown::indent(line) <= level),
            items.last_mut(),
        ) {
            (Some((number, text)), _) => {
                level = markdown::indent(line);
                items.push((number, text.to_owned()));
            }
            (None, Some((_, item))) => {
                item.extend([" ", markdown::bullet(line).unwrap_or(line.trim())])
            }
            (None, None) => {}
        }
    }
    items
        .into_iter()
        .map(|(number, item)| {
            (number, item.replace("**", "").replace('（', "(").replace('）', ")"))
        })
        .collect()
}

/// Reads one numbered item. A bare `(recommended)` makes the choice that it follows the default.
fn question(number: usize, item: &str) -> Question {
    let marks = ["(推奨)", "(recommended)", "(Recommended)"];
    let Some((before, after)) = marks.into_iter().find_map(|mark| item.split_once(mark)) else {
        return unmarked_question(number, item);
    };
    let marked = unmarked_question(number, before).choices.pop();
    let whole = unmarked_question(number, &format!("{}{after}", before.trim_end()));
    Question { default: marked.map(|choice| choice.label), ..whole }
}

/// Reads an item that names its default at its end, as in `(recommended: b)`, or has none.
fn unmarked_question(number: usize, item: &str) -> Question {
    let (mut rest, recommended) = ["(推奨", "(recommended", "(Recommended"]
        .iter()
        .find_map(|mark| item.split_once(mark))
        .unwrap_or((item, ""));
    let tidy = |text: &str| {
        text.trim_matches(|char: char| char.is_whitespace() || "/／,、:：".contains(char))
            .to_owned()
    };
    // The parts between the labels (a), (b) and so on, which must come in order.
    let mut parts = Vec::new();
    for label in 'a'..='z' {
        let Some((before, after)) = rest.split_once(&format!("({label})")) else { break };
        parts.push(tidy(before));
        rest = after;
    }
    parts.push(tidy(rest));
    let asked = parts.remove(0);
    let asked = ["選択肢", "Options", "options"]
        .iter()
        .find_map(|word| asked.strip_suffix(word))
        .map_or(asked.clone(), tidy);
    let choices: Vec<_> =
        ('a'..='z').zip(parts).map(|(label, text)| Choice { label: label.into(), text }).collect();
    Question {
        number,
        text: asked,
        default: answer(tidy(recommended).trim_end_matches(')'), &choices),
        choices,
    }
}

/// `(a)`, `a` and `a — because` all mean the choice `a`, if there is one.
fn answer(text: &str, choices: &[Choice]) -> Option<String> {
    let text = text.trim();
    let means = |choice: &&Choice| {
        let rest = text.trim_start_matches('(').strip_prefix(&choice.label);
        rest.is_some_and(|rest| !rest.trim_start().starts_with(char::is_alphanumeric))
    };
    Some(choices.iter().find(means).map_or(text, |choice| &choice.label).to_owned())
        .filter(|answer| !answer.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &[(&str, &[&str], Option<&str>)]) {
        let questions = Clarification::parse(text).unwrap().questions;
        let choices: Vec<Vec<_>> = questions
            .iter()
            .map(|it| it.choices.iter().map(|choice| choice.text.as_str()).collect())
            .collect();
        let found = questions
            .iter()
            .zip(&choices)
            .map(|(it, choices)| (it.text.as_str(), &choices[..], it.default.as_deref()));
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn reads_the_standard_form_with_or_without_bold() {
        let text = "# Mode B Clarification Request\n> Status: **pending**\n\n## 確認質問 (2)\n\
            1. **Which store?**: 選択肢 (a) files / (b) SQLite\n2. 期限は?: 選択肢（a）1 日 ／（b）7 日\n\n\
            ## 既存 pattern から提案する default\n- Q1: (a)\n- **Q2**: (b) — as sessions do\n\n\
            ## 影響範囲 (Q 回答による変化)\n- Q1 (a) の場合: src/store.rs\n## 続行方法\n1. Answer\n";
        let expected = [
            ("Which store?", &["files", "SQLite"][..], Some("a")),
            ("期限は?", &["1 日", "7 日"], Some("b")),
        ];
        for text in [
            text.to_owned(),
            text.replace("**", ""),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
        ] {
            check(&text, &expected);
        }
    }

    #[test]
    fn a_recommended_choice_is_the_default_and_hides_no_other() {
        for (text, default) in [
            ("1. Which store? (a) files (recommended) / (b) SQLite", "a"),
            ("1. Which store?\n- (a) files **(Recommended)**\n- (b) SQLite", "a"),
            ("1. Which store? (a) files / (b) SQLite（推奨）", "b"),
            ("1. Which store? (a) files / (b) SQLite (Recommended: b)", "b"),
        ] {
            check(text, &[("Which store?", &["files", "SQLite"], Some(default))]);
        }
    }

    #[test]
    fn reads_looser_forms() {
        let text = "## Questions\n### Q1. Round how?\n- (a) up\n- (b) down\n(推奨: b — safer)\n2) Name?\n## Defaults\n2. a short one\n";
        check(
            text,
            &[("Round how?", &["up", "down"], Some("b")), ("Name?", &[], Some("a short one"))],
        );
        check("Which file?\n", &[("Which file?", &[], None)]);
        assert_eq!(Clarification::parse(" \n"), None);
    }
}
