//! Applies a check's rules to its finding, and compares the finding with the baseline. Everything
//! here is a pure function.

use std::sync::Arc;

use super::{CheckSpec, Finding};
use crate::gate::verdict::{CanaryResult, CheckStatus, Fault, Reason, describe};

/// Applies the check's rules to its finding on the snapshot.
pub(crate) fn assess_baseline(spec: &CheckSpec, found: Finding) -> Finding {
    if could_not_execute(spec, &found) && names_a_missing_tool(spec, &found.output) {
        return found.with_status(CheckStatus::NotStarted, "its program was not found");
    }
    spec.tests.assess(None, found)
}

/// Applies the check's rules to its finding on the agent's tree, and compares that with the
/// baseline.
pub(crate) fn assess(spec: &CheckSpec, baseline: &Finding, found: Finding) -> Finding {
    // A program that cannot be run both before and after the work is not held against the agent.
    // It may be a script that the agent was to write, but it may as well be a missing tool.
    if could_not_execute(spec, &found) && could_not_execute(spec, baseline) {
        return found.with_status(
            CheckStatus::NotStarted,
            "a program that it needs could not be run, as at baseline",
        );
    }
    spec.tests.assess(Some(baseline), found)
}

/// What `cmd` says, in English, after the name of a command that it cannot find.
const UNKNOWN_TO_CMD: &str = "' is not recognized as an internal or external command";

/// Shells exit with 126 or 127 when they cannot run a command. `cmd` exits with 9009, or exits with
/// 1 and prints a message, which is then the only difference from an ordinary failure.
fn could_not_execute(spec: &CheckSpec, found: &Finding) -> bool {
    let is_the_shells = |code| match code {
        1 => cfg!(windows) && found.output.contains(UNKNOWN_TO_CMD),
        code => matches!(code, 126 | 127 | 9009),
    };
    found.status == CheckStatus::Failed
        && found
            .exit_code
            .is_some_and(|code| is_the_shells(code) && !spec.exit_codes.fail.contains(&code))
}

/// Whether the shell could not find the very command that the check begins with.
fn names_a_missing_tool(spec: &CheckSpec, output: &str) -> bool {
    let first_words = spec
        .command
        .iter()
        .filter_map(|argument| argument.split_whitespace().find(|word| *word != "exec"));
    first_words.filter(|word| !word.contains('/')).any(|word| {
        ["not found", "command not found"]
            .iter()
            .any(|complaint| output.contains(&format!(" {word}: {complaint}")))
            || output.contains(&format!("'{word}{UNKNOWN_TO_CMD}"))
    })
}

/// Returns the result of the canary that has `word` in its name, and the finding as it would have
/// been without the canary. The finding is `None` unless the canary's failure fully explains the
/// exit code.
pub(crate) fn read_canary(word: &str, mut found: Finding) -> (CanaryResult, Option<Finding>) {
    let Some(report) = found.tests.as_mut().map(Arc::make_mut) else {
        return (CanaryResult::NotPlanted, None);
    };
    let failures = report.totals.failed;
    let seen = report.remove(word);
    if seen.passed > 0 {
        return (CanaryResult::Silenced, None);
    }
    if seen.failed == 0 {
        return (CanaryResult::NotPlanted, None);
    }
    // nextest fails with 100, Cargo with 101, Mocha with the number of failures, and the rest with 1.
    let is_usual = |code: i32| matches!(code, 1 | 100 | 101) || u64::try_from(code) == Ok(failures);
    // Node reports a late error only in its output, once a test of the same file has failed.
    let is_explained = found.status == CheckStatus::Failed
        && found.exit_code.is_some_and(is_usual)
        && !found.output.contains("asynchronous activity");
    let without = Finding { status: CheckStatus::Passed, note: None, ..found };
    (CanaryResult::Failed, is_explained.then_some(without))
}

pub(crate) fn distrust(found: Finding) -> Finding {
    let note =
        "a hidden test that must fail did not, so the runner or its assertions have been disarmed";
    found.with_status(CheckStatus::Failed, note)
}

/// The tests that failed in one of two runs on the same tree, and not in the other.
pub(crate) fn flaky(first: &Finding, second: &Finding) -> Vec<String> {
    let mut names = Vec::new();
    if let (Some(first), Some(second)) = (&first.tests, &second.tests) {
        let differs = |name: &&str| first.get(name).failed != second.get(name).failed;
        names.extend(first.failed().chain(second.failed()).filter(differs).map(String::from));
        names.extend(first.broken.symmetric_difference(&second.broken).cloned());
    }
    if names.is_empty() && first.status != second.status {
        names.push("the check as a whole".into());
    }
    names
}

/// Why no agent should start, if there is a reason.
pub(crate) fn objection_to_baseline(
    checks: &[(&CheckSpec, &Finding)],
    allow_passing: bool,
) -> Option<Fault> {
    let required = || checks.iter().filter(|(spec, _)| !spec.advisory);
    for (spec, found) in required() {
        let reason = match found.status {
            CheckStatus::NotStarted => Reason::CheckNotStarted,
            CheckStatus::SetupFailed => Reason::SetupFailed,
            CheckStatus::Undecided | CheckStatus::PinsChanged => Reason::CheckUndecided,
            _ if spec.tests.need_tests_that_do_not_exist(found) => Reason::TooFewTests,
            _ => continue,
        };
        let advice = match (reason, found.status) {
            (Reason::TooFewTests, _) => "; only tests that the agent added could make it pass",
            (_, CheckStatus::PinsChanged) => {
                "; if the check is meant to change those files, list them in `outputs` or `caches`"
            }
            _ => "",
        };
        let problem = describe(&spec.name, found.status, &found.note);
        return Some(Fault::new(reason, format!("at baseline, {problem}{advice}")));
    }
    let all_pass = required().all(|(_, found)| found.status == CheckStatus::Passed);
    let message = "the checks pass before any work, so they could not show that it was done; \
                   set `allowPassingBaseline` for a refactoring";
    (all_pass && !allow_passing).then(|| Fault::new(Reason::AlreadyPassing, message))
}
