//! Turns what the agent left in its tree into the result of the attempt.

use std::sync::Arc;

use super::attempt::Attempt;
use super::checks::Checks;
use super::hooks::Rule;
use super::outage::{error_of, outage};
use super::recorder::Recorder;
use super::result::AttemptResult;
use super::rounds::Rounds;
use crate::gate::judge::Runner;
use crate::gate::snapshot::Submission;
use crate::gate::tree::{self, tree_hash};
use crate::gate::verdict::{Conclusion, Fault, Reason};
use crate::notes::{self, questions::Clarification};
use crate::{Invocation, Status, Turn, text};

/// Judges one attempt.
pub(super) struct Evaluator<'a> {
    pub runner: &'a Runner,
    pub recorder: &'a Recorder,
    pub rule: Option<&'a Rule>,
}

impl Evaluator<'_> {
    /// `turn` is `None` if the caller did the work. A fault is returned as an error only if there
    /// is no new work to keep. Otherwise the fault becomes the result's conclusion.
    pub(super) async fn evaluate(
        &self,
        attempt: &Attempt,
        turn: Option<(&Turn, &Invocation)>,
    ) -> Result<AttemptResult, Fault> {
        attempt.setup.watch.admit().await.map_err(Fault::aborted)?;
        self.recorder.log.dirs.confirm()?;
        let (work, too_large) = match attempt.collect().await {
            Err(limit) if limit.is_refused() => {
                (Arc::default(), Some(Conclusion::new(Reason::TooLarge, limit.to_string())))
            }
            collected => (Arc::new(collected?), None),
        };
        let judged = tree::apply(&attempt.setup.snapshot.tree, &work.changes);
        let hash = tree_hash(&judged);
        let asked = work.note_text(notes::QUESTIONS).and_then(|text| Clarification::parse(&text));
        let result = |conclusion, judged_tree, checks| AttemptResult {
            conclusion,
            work: Arc::clone(&work),
            judged_tree,
            checks,
            clarification: None,
        };

        let did_something = hash != attempt.untouched || asked.is_some() || too_large.is_some();
        let fault = match turn {
            Some((turn, agent)) => {
                outage(turn, did_something).or(attempt.verify_toolchain(agent).await.err())
            }
            None => None,
        };
        match fault {
            // The work is not judged, but it may have taken hours, so it is kept as a patch.
            Some(outage) if did_something => return Ok(result(outage.into(), None, Vec::new())),
            Some(outage) => return Err(outage),
            None => {}
        }

        let unfinished = turn.map(|(turn, _)| turn).filter(|turn| turn.status != Status::Completed);
        let Some(mut conclusion) =
            too_large.or_else(|| self.decide_without_checks(&work, asked.as_ref()))
        else {
            let Self { runner, recorder, .. } = *self;
            let checks = Checks { runner, recorder, attempt: attempt.number };
            let rounds = Rounds { checks, work: &work, cut_short: unfinished.is_some() };
            return Ok(match rounds.judge(judged).await {
                Ok((conclusion, checks)) => result(conclusion, Some(hash), checks),
                Err(fault) => result(fault.into(), Some(hash), Vec::new()),
            });
        };
        Ok(match conclusion.reason {
            Reason::QuestionsAsked => {
                AttemptResult { clarification: asked, ..result(conclusion, Some(hash), Vec::new()) }
            }
            // The checks are not run again, because the tree is the one that the baseline saw.
            Reason::NoChange => {
                if let Some(turn) = unfinished {
                    conclusion.message +=
                        &format!(", and the agent did not finish: {}", error_of(turn));
                }
                result(conclusion, Some(hash), self.recorder.history.baseline.clone())
            }
            _ => result(conclusion, Some(hash), Vec::new()),
        })
    }

    fn decide_without_checks(
        &self,
        work: &Submission,
        asked: Option<&Clarification>,
    ) -> Option<Conclusion> {
        if let Some(breach) = self.rule.and_then(|rule| rule(work)) {
            return Some(Conclusion::new(Reason::RuleBroken, breach));
        }
        let touched = work.touched();
        let listed = text::list_briefly(&touched);
        let (reason, message) = match asked {
            Some(asked) if touched.is_empty() => (
                Reason::QuestionsAsked,
                format!("the agent has questions ({})", asked.questions.len()),
            ),
            Some(_) => (
                Reason::AskedAndEdited,
                format!("questions were asked, and files were changed too: {listed}"),
            ),
            None if !work.changes.is_empty() => return None,
            None if touched.is_empty() => (Reason::NoChange, "nothing was changed".into()),
            None => (Reason::NoChange, format!("it changed only what is not writable: {listed}")),
        };
        Some(Conclusion::new(reason, message))
    }
}
