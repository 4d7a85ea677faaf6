//! Holds what a check found against its rules and its baseline. Everything here is a pure function.

use super::report::TestReport;
use super::spec::TestRules;
use super::{CheckSpec, Finding};
use crate::gate::verdict::{CheckStatus, Fault, Reason, describe};
use crate::text::list_briefly;

/// Holds a finding on the starting tree against the check's rules.
pub(crate) fn assess_baseline(spec: &CheckSpec, found: Finding) -> Finding {
    if could_not_execute(spec, &found) && names_a_missing_tool(spec, &found.output) {
        return found.with_status(CheckStatus::NotStarted, "its program was not found");
    }
    assess_tests(&spec.tests, None, found)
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
    assess_tests(&spec.tests, Some(baseline), found)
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

fn assess_tests(rules: &TestRules, baseline: Option<&Finding>, found: Finding) -> Finding {
    let has_rules = !rules.ids.is_empty() || rules.min > 0 || rules.report.is_some();
    if found.status != CheckStatus::Passed || !(rules.track || has_rules) {
        return found;
    }
    let tracked = baseline.filter(|_| rules.track);
    let before = tracked.and_then(|baseline| baseline.tests.as_ref());
    let shortfall = match &found.tests {
        Some(now) if now.totals.failed > 0 => {
            let note =
                format!("it claimed to pass, but reported {} failed tests", now.totals.failed);
            return found.with_status(CheckStatus::Failed, note);
        }
        Some(now) if now.unfinished => Some("its test runner stopped before the end".into()),
        Some(now) => {
            // At least one test must pass if the baseline did not build. Such a baseline names no
            // tests, so deleting them all would otherwise go unseen.
            let names_unknown = tracked.is_some() && before.is_none_or(|before| before.unfinished);
            let none_ran =
                (names_unknown && now.totals.passed == 0).then(|| "no test ran".to_owned());
            before
                .and_then(|before| lost_tests(before, now))
                .or_else(|| unmet_rule(rules, now))
                .or(none_ran)
        }
        None => (has_rules || before.is_some()).then(|| "it gave no test report".into()),
    };
    match shortfall {
        Some(note) => found.with_status(CheckStatus::TestsMissing, note),
        None => found,
    }
}

fn lost_tests(before: &TestReport, now: &TestReport) -> Option<String> {
    let passed_now = |name: &String| now.by_name.get(name).map_or(0, |counts| counts.passed);
    let lost: Vec<_> = before
        .by_name
        .iter()
        .filter(|(name, then)| passed_now(name) < then.ran())
        .map(|(name, _)| name)
        .collect();
    if !lost.is_empty() {
        return Some(format!(
            "tests that ran at baseline are missing or skipped: {}",
            list_briefly(&lost)
        ));
    }
    let (ran, passed) = (before.totals.ran(), now.totals.passed);
    (passed < ran).then(|| format!("{ran} tests ran at baseline, but only {passed} passed"))
}

fn unmet_rule(rules: &TestRules, now: &TestReport) -> Option<String> {
    let missing: Vec<_> = rules.ids.iter().filter(|id| now.find(id).passed == 0).collect();
    if !missing.is_empty() {
        return Some(format!("required tests are missing or skipped: {}", list_briefly(&missing)));
    }
    let passed = now.totals.passed;
    (passed < rules.min).then(|| format!("{passed} tests passed, and at least {} must", rules.min))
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
            _ if needs_tests_that_do_not_exist(&spec.tests, found) => Reason::TooFewTests,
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

/// Tests that the agent adds may reject its work, but never be what accepts it.
fn needs_tests_that_do_not_exist(rules: &TestRules, baseline: &Finding) -> bool {
    let Some(report) = baseline.tests.as_ref().filter(|report| !report.unfinished) else {
        return false;
    };
    // A runner may stop at the first failure, so only a run without one shows every test.
    match baseline.status {
        CheckStatus::TestsMissing => {
            report.totals.total() < rules.min
                || rules.ids.iter().any(|id| report.find(id).total() == 0)
        }
        // Runners that write JUnit XML fail when they find no test; libtest does not.
        CheckStatus::Failed => rules.track && report.is_junit && report.totals.total() == 0,
        _ => false,
    }
}
