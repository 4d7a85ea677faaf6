//! Holds what a check found against its rules and its baseline. Everything here is a pure function.

use super::{CheckSpec, Finding};
use crate::gate::verdict::{CheckStatus, Fault, Reason, describe};

/// Holds a finding on the starting tree against the check's rules.
pub(crate) fn assess_baseline(spec: &CheckSpec, found: Finding) -> Finding {
    if could_not_execute(spec, &found) && names_a_missing_tool(spec, &found.output) {
        return found.with_status(CheckStatus::NotStarted, "its program was not found");
    }
    spec.tests.assess(None, found)
}

/// Holds a finding on the agent's tree against the check's rules and its baseline.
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

/// Shells exit with 126 or 127 when they cannot run a command.
fn could_not_execute(spec: &CheckSpec, found: &Finding) -> bool {
    found.status == CheckStatus::Failed
        && found
            .exit_code
            .is_some_and(|code| matches!(code, 126 | 127) && !spec.exit_codes.fail.contains(&code))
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
    })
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
                "; if it is meant to, list them in `outputs` or `caches`"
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
