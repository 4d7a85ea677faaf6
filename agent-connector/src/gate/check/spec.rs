//! One check as a contract describes it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Check, Finding, FnCheck};
use crate::gate::tree::RelPath;
use crate::gate::verdict::millis;
use crate::lenient;

/// One check of a [`Contract`](crate::gate::Contract): what runs, and what its result means.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "an object with `name` and `command`"
)]
pub struct CheckSpec {
    pub(crate) name: String,
    pub(crate) command: Vec<String>,
    #[serde(default = "default_timeout_ms", deserialize_with = "lenient::whole")]
    pub(crate) timeout_ms: u64,
    #[serde(default)]
    pub(crate) hidden: bool,
    #[serde(default)]
    pub(crate) advisory: bool,
    #[serde(default)]
    pub(crate) exit_codes: ExitCodes,
    #[serde(default)]
    pub(crate) tests: TestRules,
    #[serde(skip)]
    pub(crate) custom: Option<Custom>,
}

fn default_timeout_ms() -> u64 {
    300_000
}

#[derive(Clone)]
pub(crate) struct Custom(pub Arc<dyn Check>);

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Custom")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ExitCodes {
    pub pass: Vec<i32>,
    /// If there are any, every code that is not listed decides nothing.
    pub fail: Vec<i32>,
    pub undecided: Vec<i32>,
}

impl Default for ExitCodes {
    fn default() -> Self {
        Self { pass: vec![0], fail: Vec::new(), undecided: Vec::new() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TestRules {
    pub track: bool,
    pub ids: Vec<String>,
    #[serde(deserialize_with = "lenient::whole")]
    pub min: u64,
    pub report: Option<String>,
}

impl Default for TestRules {
    fn default() -> Self {
        Self { track: true, ids: Vec::new(), min: 0, report: None }
    }
}

impl CheckSpec {
    /// A program and its arguments, run without a shell in the root of the frozen tree.
    pub fn command(
        name: impl Into<String>,
        command: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            name: name.into(),
            command: command.into_iter().map(Into::into).collect(),
            timeout_ms: default_timeout_ms(),
            hidden: false,
            advisory: false,
            exit_codes: ExitCodes::default(),
            tests: TestRules::default(),
            custom: None,
        }
    }

    /// A check of your own. It runs in the host, unconfined.
    pub fn custom(name: impl Into<String>, check: impl Check) -> Self {
        Self { custom: Some(Custom(Arc::new(check))), ..Self::command(name, [""; 0]) }
    }

    /// A closure that is given the frozen tree's root. It runs on a thread where it may
    /// block; after a timeout its answer is discarded.
    pub fn from_fn(
        name: impl Into<String>,
        judge: impl Fn(&Path) -> Finding + Send + Sync + 'static,
    ) -> Self {
        Self::custom(name, FnCheck(Arc::new(judge)))
    }

    /// Default: 5 minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout_ms: millis(timeout), ..self }
    }

    /// Tells the agent nothing of this check but that it failed, and gives the check the
    /// contract's hidden files. Default: false.
    pub fn hidden(self, hidden: bool) -> Self {
        Self { hidden, ..self }
    }

    /// Records the result, but lets it decide nothing. Default: false.
    pub fn advisory(self, advisory: bool) -> Self {
        Self { advisory, ..self }
    }

    /// The exit codes that mean a pass. Default: 0.
    pub fn pass_codes(mut self, codes: impl IntoIterator<Item = i32>) -> Self {
        self.exit_codes.pass = Vec::from_iter(codes);
        self
    }

    /// The only exit codes that mean a failure. Default: all that have no other meaning.
    pub fn fail_codes(mut self, codes: impl IntoIterator<Item = i32>) -> Self {
        self.exit_codes.fail = Vec::from_iter(codes);
        self
    }

    /// The exit codes by which the check says that it could not decide. Default: none.
    pub fn undecided_codes(mut self, codes: impl IntoIterator<Item = i32>) -> Self {
        self.exit_codes.undecided = Vec::from_iter(codes);
        self
    }

    /// Where the output is libtest or JUnit XML, requires every test that ran at
    /// baseline to be present and pass. Default: true.
    pub fn track_tests(mut self, track: bool) -> Self {
        self.tests.track = track;
        self
    }

    /// Tests that must be present and pass. A JUnit test is `classname::name`, or just
    /// its name. Default: none.
    pub fn test_ids(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tests.ids.extend(ids.into_iter().map(Into::into));
        self
    }

    /// How many tests must pass at least. Default: 0.
    pub fn min_tests(mut self, count: u64) -> Self {
        self.tests.min = count;
        self
    }

    /// The JUnit XML file, or directory of them, that the command writes in the tree.
    /// Default: read the tests from its output.
    pub fn test_report(mut self, path: impl Into<String>) -> Self {
        self.tests.report = Some(path.into());
        self
    }
}

impl CheckSpec {
    pub(crate) fn time_limit(&self) -> Duration {
        Duration::from_millis(self.timeout_ms)
    }

    pub(super) fn report_path(&self) -> Option<RelPath> {
        RelPath::parse(self.tests.report.as_deref()?.trim().trim_end_matches("/**"))
    }

    /// Whether the check may write `path` as its report.
    pub(crate) fn is_report(&self, path: &RelPath) -> bool {
        self.report_path().is_some_and(|report| path.is_within(&report))
    }

    /// The first member of `tests` that is wrong, and what is wrong with it.
    pub(crate) fn problem_with_tests(&self) -> Option<(&'static str, String)> {
        let text = self.tests.report.as_deref()?;
        if text.trim().trim_end_matches("/**").contains('*') {
            return Some(("tests.report", format!("`{text}` must be a path, not a pattern")));
        }
        match self.report_path() {
            Some(path) if !path.as_path().starts_with(".git") => None,
            _ => Some(("tests.report", format!("`{text}` is not a path inside the workspace"))),
        }
    }
}
