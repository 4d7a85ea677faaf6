//! What a check's tests must show, beyond its exit code. Everything here is a pure function.

use serde::{Deserialize, Serialize};

use super::Finding;
use super::report::TestReport;
use super::runners::ReportFiles;
use crate::gate::verdict::CheckStatus;
use crate::lenient;
use crate::text::list_briefly;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct TestRules {
    pub track: bool,
    pub ids: Vec<String>,
    #[serde(deserialize_with = "lenient::whole")]
    pub min: u64,
    pub report: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub may_vanish: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tolerate_failures: bool,
    #[serde(skip_serializing_if = "Canary::is_off")]
    pub canary: Canary,
    /// Set for the round with the tests as the agent left them. Tests may then be renamed, as long
    /// as there are no fewer of them.
    #[serde(skip)]
    pub may_be_renamed: bool,
}

/// Whether a test that must fail is planted among a check's tests, under a random name. If it does
/// not show as failed, the work has disarmed the runner or its assertions, and is rejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Canary {
    /// None is planted.
    Off,
    /// The canary is planted in the check's normal run, so no extra run is needed. Its failure
    /// makes the exit code useless, so the check is judged by its test report. This suits a command
    /// that does nothing but run tests.
    SameRun,
    /// The canary is planted in an extra run of the check. This suits any command.
    OwnRun,
}

impl Canary {
    fn is_off(&self) -> bool {
        *self == Self::Off
    }
}

impl Default for TestRules {
    fn default() -> Self {
        Self {
            track: true,
            ids: Vec::new(),
            min: 0,
            report: None,
            may_vanish: Vec::new(),
            tolerate_failures: false,
            canary: Canary::Off,
            may_be_renamed: false,
        }
    }
}

impl TestRules {
    /// Whether anything depends on the check's tests.
    pub(crate) fn are_wanted(&self) -> bool {
        self.track || self.demand_a_report()
    }

    fn demand_a_report(&self) -> bool {
        !self.ids.is_empty() || self.min > 0 || self.report.is_some()
    }

    pub(crate) fn report_files(&self) -> Option<ReportFiles> {
        ReportFiles::parse(self.report.as_deref()?).ok()
    }

    /// The first member that is wrong, and what is wrong with it.
    pub(super) fn problem(&self) -> Option<(&'static str, String)> {
        if let Some(Err(problem)) = self.report.as_deref().map(ReportFiles::parse) {
            return Some(("tests.report", problem));
        }
        if self.tolerate_failures && !self.track {
            let problem = "it needs `track`, which tells old failures from new ones";
            return Some(("tests.tolerateFailures", problem.into()));
        }
        if !self.canary.is_off() && !self.track {
            return Some((
                "tests.canary",
                "it needs `track`, to see whether the canary fails".into(),
            ));
        }
        None
    }

    /// Applies these rules to `found`. If `baseline` is `None`, `found` is itself the baseline.
    pub(super) fn assess(&self, baseline: Option<&Finding>, found: Finding) -> Finding {
        if !self.are_wanted() {
            return found;
        }
        let Some(now) = found.tests.clone() else {
            let had_tests = self.track && baseline.is_some_and(|it| it.tests.is_some());
            if found.status == CheckStatus::Passed && (had_tests || self.demand_a_report()) {
                return found.with_status(CheckStatus::TestsMissing, "it gave no test report");
            }
            return found;
        };
        let before = baseline.map_or(Some(&*now), |baseline| baseline.tests.as_deref());
        let tolerated = before.filter(|_| self.tolerate_failures);
        let failures = failures(&now, tolerated);
        let fails_as_before = found.status == CheckStatus::Failed
            && found.exit_code.is_some()
            && tolerated.is_some()
            && failures.is_none()
            && !now.cut_short
            && (now.totals.failed > 0 || !now.broken.is_empty());

        if found.status != CheckStatus::Passed && !fails_as_before {
            let note = found.note.iter().chain(&failures).cloned().collect::<Vec<_>>().join("; ");
            return Finding { note: Some(note), ..found };
        }
        if let Some(failures) = failures {
            let status =
                if now.totals.failed > 0 { CheckStatus::Failed } else { CheckStatus::TestsMissing };
            return found.with_status(status, format!("it claimed to pass, but {failures}"));
        }
        let failing: Vec<_> = self.ids.iter().filter(|id| now.find(id).failed > 0).collect();
        if !failing.is_empty() {
            let note = format!("required tests failed: {}", list_briefly(&failing));
            return found.with_status(CheckStatus::Failed, note);
        }
        match self.shortfall(baseline.filter(|_| self.track), &now) {
            Some(note) => found.with_status(CheckStatus::TestsMissing, note),
            None => Finding { status: CheckStatus::Passed, note: None, ..found },
        }
    }

    /// Which tests should have run, and did not.
    fn shortfall(&self, baseline: Option<&Finding>, now: &TestReport) -> Option<String> {
        if now.cut_short {
            return Some("its test runner stopped before the end".into());
        }
        let before = baseline.and_then(|baseline| baseline.tests.as_deref());
        if let Some(lost) = before.and_then(|before| self.lost_tests(before, now)) {
            return Some(lost);
        }
        let is_missing = |id: &&String| !self.may_be_renamed && now.find(id).passed == 0;
        let missing: Vec<_> = self.ids.iter().filter(is_missing).collect();
        if !missing.is_empty() {
            let missing = list_briefly(&missing);
            return Some(format!("required tests are missing or skipped: {missing}"));
        }
        let passed = now.totals.passed;
        if passed < self.min {
            return Some(format!("{passed} tests passed, and at least {} must", self.min));
        }
        // A baseline that did not build names no tests, so deleting them all would go unseen.
        let names_unknown = baseline.is_some() && before.is_none_or(TestReport::is_partial);
        (names_unknown && passed == 0).then(|| "no test ran".to_owned())
    }

    fn lost_tests(&self, before: &TestReport, now: &TestReport) -> Option<String> {
        let (mut lost, mut vanished) = (Vec::new(), 0);
        for (name, then) in before.by_name() {
            let found = now.get(name);
            let shortfall = then.ran().saturating_sub(found.ran());
            let is_absent = shortfall > 0 && found.skipped <= then.skipped;
            if is_absent && self.may_vanish.iter().any(|pattern| fits(name, pattern)) {
                vanished += shortfall;
            } else if shortfall > 0
                && !(then.passed == 0 && has_dropped_its_reason(name, before, now))
            {
                lost.push(name);
            }
        }
        let renamed_or_lost =
            if self.may_be_renamed { std::mem::take(&mut lost) } else { Vec::new() };
        lost.extend(before.broken.intersection(&now.silent).map(String::as_str));
        if !lost.is_empty() {
            let lost = list_briefly(&lost);
            return Some(format!("tests that ran at baseline are missing or skipped: {lost}"));
        }
        let (ran, runs) = (before.totals.ran().saturating_sub(vanished), now.totals.ran());
        if runs < ran && !renamed_or_lost.is_empty() {
            let gone = list_briefly(&renamed_or_lost);
            return Some(format!(
                "there were {ran} tests, and now {runs}; gone or skipped: {gone}"
            ));
        }
        (before.unnamed > 0 && runs < ran)
            .then(|| format!("{ran} tests ran at baseline, but only {runs} now"))
    }

    /// Whether the check could pass only with tests that do not exist yet. Such a run is refused,
    /// because tests that the agent adds must not be the only ground for passing this check.
    pub(super) fn need_tests_that_do_not_exist(&self, baseline: &Finding) -> bool {
        let Some(report) = baseline.tests.as_ref().filter(|report| !report.is_partial()) else {
            return false;
        };
        // A script may stop at the first failure, so only a run without one shows every test.
        match baseline.status {
            CheckStatus::TestsMissing => {
                report.totals.total() < self.min
                    || self.ids.iter().any(|id| report.find(id).total() == 0)
            }
            CheckStatus::Failed => {
                self.track && report.fails_when_empty && report.totals.total() == 0
            }
            _ => false,
        }
    }
}

/// Describes what failed in `now`, leaving out what had already failed in `tolerated`.
fn failures(now: &TestReport, tolerated: Option<&TestReport>) -> Option<String> {
    let none = TestReport::default();
    let before = tolerated.unwrap_or(&none);
    let is_new = |name: &&str| now.get(name).failed > before.get(name).failed;
    // A name alone does not fail a check, since it may come from a test's own output.
    let tests: Vec<_> = now.failed().filter(|_| now.totals.failed > 0).filter(is_new).collect();
    let broken: Vec<_> = now.broken.difference(&before.broken).collect();
    let mut parts = Vec::new();
    if !tests.is_empty() {
        parts.push(format!("these tests failed: {}", list_briefly(&tests)));
    } else if now.totals.failed > 0 && (tolerated.is_none() || now.unnamed > 0) {
        parts.push(format!("{} of its tests failed", now.totals.failed));
    }
    if !broken.is_empty() {
        parts.push(format!("these failed to build, load or finish: {}", list_briefly(&broken)));
    }
    (!parts.is_empty()).then(|| parts.join("; "))
}

/// A hand-written harness may put the reason in a failed test's name, as in `adds: got 3`. That
/// test has not vanished if `adds` is new, and passes.
fn has_dropped_its_reason(name: &str, before: &TestReport, now: &TestReport) -> bool {
    let cuts = name.match_indices(": ").chain(name.match_indices(" ("));
    cuts.map(|(end, _)| &name[..end])
        .any(|plain| now.get(plain).passed > 0 && before.get(plain).total() == 0)
}

/// Whether `pattern` matches `name`, or the part of `name` after any `::`. In the pattern, `*`
/// stands for any text.
fn fits(name: &str, pattern: &str) -> bool {
    let is_whole_match = |text: &str| {
        let Some((first, others)) = pattern.split_once('*') else { return text == pattern };
        let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
        let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        inner.is_some_and(|inner| {
            let mut parts = middle.split('*');
            parts.try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)).is_some()
        })
    };
    is_whole_match(name)
        || name.match_indices("::").any(|(start, _)| is_whole_match(&name[start + 2..]))
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn only_a_star_is_special_in_a_pattern() {
        let name = "tests/test_data.py::test_case[a-1]";
        for pattern in ["*", "test_case[*]", "tests/test_data.py::*", "*data*case*", name] {
            assert!(fits(name, pattern), "{pattern}");
        }
        for pattern in ["test_case", "case[*]", "test_case[b*]", "*case*data*", "test_case?a-1]"] {
            assert!(!fits(name, pattern), "{pattern}");
        }
    }
}
