//! One check as a contract describes it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::test_rules::{Canary, TestRules};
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) dir: Option<String>,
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
    /// If this list is not empty, an exit code that is in none of the lists leaves the check
    /// undecided.
    pub fail: Vec<i32>,
    pub undecided: Vec<i32>,
}

impl Default for ExitCodes {
    fn default() -> Self {
        Self { pass: vec![0], fail: Vec::new(), undecided: Vec::new() }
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
            dir: None,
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

    /// The directory in which the command runs, from the tree's root. Default: the root.
    pub fn dir(self, dir: impl Into<String>) -> Self {
        Self { dir: Some(dir.into()), ..self }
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

    /// Counts the command's tests, and requires every test that ran at baseline to be present and
    /// pass. Turn it off for a check that is not a test suite. Default: true.
    pub fn track_tests(mut self, track: bool) -> Self {
        self.tests.track = track;
        self
    }

    /// Tests that must be present and pass, each by its name or the end of it. Default: none.
    pub fn test_ids(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tests.ids.extend(ids.into_iter().map(Into::into));
        self
    }

    /// How many tests must pass at least. Default: 0.
    pub fn min_tests(mut self, count: u64) -> Self {
        self.tests.min = count;
        self
    }

    /// Tests that ran at baseline and need not run afterwards, such as cases that are generated
    /// from data. In a pattern, `*` stands for any text. Default: none.
    pub fn tests_may_vanish(
        mut self,
        patterns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.tests.may_vanish.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// Lets the tests that failed at baseline fail again, except those in
    /// [`test_ids`](Self::test_ids). No other test may fail. Default: false.
    pub fn tolerate_failures(mut self, tolerate: bool) -> Self {
        self.tests.tolerate_failures = tolerate;
        self
    }

    /// Default: [`Canary::Off`].
    pub fn canary(mut self, canary: Canary) -> Self {
        self.tests.canary = canary;
        self
    }

    /// The JUnit XML that the command must write in the tree: a file, a directory or a pattern.
    /// Only a runner that the gate does not know needs this. Default: none.
    pub fn test_report(mut self, path: impl Into<String>) -> Self {
        self.tests.report = Some(path.into());
        self
    }
}

impl CheckSpec {
    pub(crate) fn time_limit(&self) -> Duration {
        Duration::from_millis(self.timeout_ms)
    }

    pub(crate) fn directory(&self) -> RelPath {
        self.dir.as_ref().and_then(RelPath::parse).unwrap_or_default()
    }

    /// The settings for a command that prepares for this check, and is no test itself.
    pub(crate) fn for_a_helper(&self) -> Self {
        let helper = Self::command(&self.name, [""; 0]).track_tests(false);
        Self { dir: self.dir.clone(), timeout_ms: self.timeout_ms, hidden: self.hidden, ..helper }
    }

    /// Whether the check may write `path` as its report.
    pub(crate) fn is_report(&self, path: &RelPath) -> bool {
        self.tests.report_files().is_some_and(|files| files.covers(path))
    }

    /// Validates `dir` and `tests`. Returns the name of the first invalid member, and what is wrong
    /// with it.
    pub(crate) fn problem(&self) -> Option<(&'static str, String)> {
        match &self.dir {
            Some(dir)
                if self.directory().is_root() && !matches!(dir.trim_end_matches('/'), ".") =>
            {
                Some(("dir", format!("`{dir}` is not a path inside the workspace")))
            }
            _ => self.tests.problem(),
        }
    }
}
