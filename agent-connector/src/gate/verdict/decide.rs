//! From the results of the checks to a conclusion. Everything here is a pure function.

use super::{CanaryResult, CheckResult, CheckStatus, Conclusion, OutcomeKind, Reason};
use crate::text::list_briefly;

/// Decides an attempt from its checks, given in the order of the baseline's.
///
/// `cut_short` means that the agent timed out or failed while working.
pub(crate) fn decide(
    baseline: &[CheckResult],
    checks: &[CheckResult],
    cut_short: bool,
) -> Conclusion {
    let required: Vec<_> = baseline.iter().zip(checks).filter(|(_, now)| !now.advisory).collect();
    if required.is_empty() || baseline.len() != checks.len() {
        return Conclusion::new(Reason::CheckUndecided, "not every check has a result");
    }
    let objections = required.iter().filter_map(|(before, now)| {
        let reason = match now.status {
            CheckStatus::Passed => return None,
            CheckStatus::Failed => Reason::CheckFailed,
            CheckStatus::TestsMissing => Reason::TestsMissing,
            CheckStatus::PinsChanged => Reason::PinsChanged,
            CheckStatus::TimedOut if before.status != CheckStatus::TimedOut => Reason::CheckFailed,
            CheckStatus::TimedOut | CheckStatus::Undecided | CheckStatus::Unknown => {
                Reason::CheckUndecided
            }
            CheckStatus::NotStarted => Reason::CheckNotStarted,
            CheckStatus::SetupFailed => Reason::SetupFailed,
        };
        let message = describe(&now.name, now.status, &now.note);
        Some(Conclusion::new(
            reason,
            [Some(message), flakes(now)].into_iter().flatten().collect::<Vec<_>>().join("; "),
        ))
    });
    // One real failure rejects, whatever else could not be decided.
    if let Some(conclusion) =
        objections.min_by_key(|conclusion| conclusion.reason.outcome() != OutcomeKind::Rejected)
    {
        return conclusion;
    }
    if cut_short && required.iter().all(|(before, _)| before.status == CheckStatus::Passed) {
        let message =
            "the agent did not finish, and the checks passed before it began, so they show nothing";
        return Conclusion::new(Reason::AgentCutShort, message);
    }
    let caveats = required.iter().flat_map(|(before, now)| [caveat(now), flakes(before)]).flatten();
    let message: Vec<_> =
        ["every required check passed".into()].into_iter().chain(caveats).collect();
    Conclusion::new(Reason::ChecksPassed, message.join("; "))
}

/// A note for a check whose pass proves less than a reader would assume.
fn caveat(check: &CheckResult) -> Option<String> {
    let name = &check.name;
    match check.tests {
        _ if check.uncounted => {
            Some(format!("tests were not counted in `{name}`, so only its exit code was checked"))
        }
        Some(tests) if tests.failed > 0 => {
            Some(format!("tests that still fail in `{name}`, as at baseline: {}", tests.failed))
        }
        _ if check.canary == Some(CanaryResult::NotPlanted) => Some(format!(
            "no failing test could be planted in `{name}` to confirm that failures show"
        )),
        _ => None,
    }
}

pub(crate) fn flakes(check: &CheckResult) -> Option<String> {
    let (name, flaky) = (&check.name, &check.flaky);
    (!flaky.is_empty()).then(|| format!("these flake in `{name}`: {}", list_briefly(flaky)))
}

pub(crate) fn describe(name: &str, status: CheckStatus, note: &Option<String>) -> String {
    let verb = match status {
        CheckStatus::Passed => "passed",
        CheckStatus::Failed
        | CheckStatus::TestsMissing
        | CheckStatus::PinsChanged
        | CheckStatus::TimedOut => "failed",
        CheckStatus::NotStarted | CheckStatus::SetupFailed => "could not run",
        CheckStatus::Undecided | CheckStatus::Unknown => "could not decide",
    };
    format!(
        "the check `{name}` {verb}{}",
        note.as_ref().map_or(String::new(), |note| format!(": {note}"))
    )
}

#[cfg(test)]
mod tests {
    use super::CheckStatus::*;
    use super::*;
    use crate::gate::tree::Digest;

    const ALL: [CheckStatus; 8] =
        [Passed, Failed, TestsMissing, PinsChanged, TimedOut, NotStarted, SetupFailed, Undecided];

    fn result(status: CheckStatus, advisory: bool) -> CheckResult {
        CheckResult {
            name: "check".into(),
            status,
            note: None,
            hidden: false,
            advisory,
            exit_code: None,
            tests: None,
            uncounted: false,
            canary: None,
            flaky: Vec::new(),
            output_file: None,
            output_hash: Digest::of(""),
            elapsed_ms: 0,
        }
    }

    fn outcome(pairs: &[(CheckStatus, CheckStatus)], cut_short: bool) -> OutcomeKind {
        let (baseline, checks): (Vec<_>, Vec<_>) =
            pairs.iter().map(|&(before, now)| (result(before, false), result(now, false))).unzip();
        decide(&baseline, &checks, cut_short).reason.outcome()
    }

    #[test]
    fn only_passes_accept_and_only_failures_reject() {
        for (first, second) in ALL.into_iter().flat_map(|first| ALL.map(|second| (first, second))) {
            let is_failure =
                |status| matches!(status, Failed | TestsMissing | PinsChanged | TimedOut);
            let expected = match (first, second) {
                (Passed, Passed) => OutcomeKind::Accepted,
                _ if is_failure(first) || is_failure(second) => OutcomeKind::Rejected,
                _ => OutcomeKind::NoVerdict,
            };
            assert_eq!(
                outcome(&[(Failed, first), (Failed, second)], false),
                expected,
                "{first} {second}"
            );
        }
    }

    #[test]
    fn a_timeout_counts_only_if_the_baseline_finished() {
        assert_eq!(outcome(&[(TimedOut, TimedOut)], false), OutcomeKind::NoVerdict);
        assert_eq!(outcome(&[(TimedOut, Passed)], false), OutcomeKind::Accepted);
    }

    #[test]
    fn an_agent_cut_short_needs_a_check_that_turned() {
        assert_eq!(outcome(&[(Passed, Passed)], true), OutcomeKind::Rejected);
        assert_eq!(outcome(&[(Passed, Passed), (Failed, Passed)], true), OutcomeKind::Accepted);
    }

    #[test]
    fn advisory_checks_decide_nothing() {
        for status in ALL {
            let baseline = [result(Failed, false), result(Failed, true)];
            let checks = [result(Passed, false), result(status, true)];
            assert_eq!(decide(&baseline, &checks, false).reason, Reason::ChecksPassed);
            assert_eq!(decide(&baseline[1..], &checks[1..], false).reason, Reason::CheckUndecided);
            assert_eq!(decide(&baseline, &checks[..1], false).reason, Reason::CheckUndecided);
        }
    }
}
