//! The parts of a verdict that describe the checks and the agent.

use serde::{Deserialize, Serialize};

use crate::gate::tree::Digest;

/// One run of one check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CheckResult {
    /// The check's name in the contract.
    pub name: String,
    /// How it came out.
    pub status: CheckStatus,
    /// Why it did not pass.
    pub note: Option<String>,
    /// Whether it is kept from the agent.
    pub hidden: bool,
    /// Whether it decides nothing.
    pub advisory: bool,
    /// The command's exit code, if it exited.
    pub exit_code: Option<i32>,
    /// The tests that it reported.
    pub tests: Option<TestCounts>,
    /// Whether the gate tried to count the check's tests and could not. Only the exit code was then
    /// checked, so a deleted or skipped test would go unnoticed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncounted: bool,
    /// What became of its [canary](crate::gate::Canary), if it had one and otherwise passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canary: Option<CanaryResult>,
    /// Up to 100 tests that ended differently when it was repeated on the same tree.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<String>,
    /// Where its output is saved, from the run's directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_file: Option<String>,
    /// The hash of its output, as saved in the run's directory.
    pub output_hash: Digest,
    /// How long it took.
    pub elapsed_ms: u64,
}

/// What became of a planted test that must fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CanaryResult {
    /// It failed, as it must.
    Failed,
    /// It passed, or the work kept it from running.
    Silenced,
    /// No canary could be made to run, so nothing is known. A value from a later release reads as
    /// this.
    #[serde(other)]
    NotPlanted,
}

/// Whose tests an acceptance rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Evidence {
    /// Tests or checks that were there before, and failed then.
    ExistingTests,
    /// Tests that the agent wrote, which fail on the old code.
    AgentsTests,
    /// Only that the checks still pass, as for a refactoring.
    NoRegression,
    /// Evidence of a kind from a later release.
    #[serde(other)]
    Unknown,
}

/// Which code, and which tests, a round of checks ran on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Round {
    /// The snapshot.
    Baseline,
    /// The agent's work, which left the tests alone.
    Work,
    /// The agent's code, with the tests as they were.
    OldTests,
    /// The agent's code, with the tests as it left them.
    NewTests,
    /// The old code, with the agent's tests. These are meant to fail.
    OldCode,
    /// The same tree once more, to find tests that flake.
    Repeat,
}

/// Who did the work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AgentInfo {
    /// The adapter's name.
    pub name: String,
    /// The program that ran.
    pub path: Option<String>,
    /// The version that it gave.
    pub version: Option<String>,
    /// The model that it reported.
    pub model: Option<String>,
    /// How it was confined.
    pub confinement: Confinement,
}

/// The agent that was given up for another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fallback {
    /// Its name.
    pub from: String,
    /// Why, such as `codex_timeout`.
    pub reason: String,
}

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CheckStatus {
    /// It passed.
    Passed,
    /// It failed.
    Failed,
    /// It claimed to pass, but tests that had to run were missing or skipped.
    TestsMissing,
    /// A fixed file (one outside `writable`) or a test's source changed while it ran.
    PinsChanged,
    /// It ran out of time.
    TimedOut,
    /// Its program could not be started.
    NotStarted,
    /// The contract's set-up command failed.
    SetupFailed,
    /// It ran, but could not decide.
    Undecided,
    /// A status from a later release. It is never read as a pass.
    #[serde(other)]
    Unknown,
}

/// How many tests ended each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TestCounts {
    /// Ran and passed.
    pub passed: u64,
    /// Ran and did not pass.
    pub failed: u64,
    /// Did not run.
    pub skipped: u64,
}

impl TestCounts {
    pub(crate) fn ran(&self) -> u64 {
        self.passed.saturating_add(self.failed)
    }

    pub(crate) fn total(&self) -> u64 {
        self.ran().saturating_add(self.skipped)
    }

    pub(crate) fn without(self, other: Self) -> Self {
        Self {
            passed: self.passed.saturating_sub(other.passed),
            failed: self.failed.saturating_sub(other.failed),
            skipped: self.skipped.saturating_sub(other.skipped),
        }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.passed = self.passed.saturating_add(other.passed);
        self.failed = self.failed.saturating_add(other.failed);
        self.skipped = self.skipped.saturating_add(other.skipped);
    }
}

/// How a process was confined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Confinement {
    /// It could do whatever the host's user can.
    None,
    /// By Landlock, which does not stop a process from listing file names or changing modes and
    /// times.
    Landlock,
    /// By an unprivileged user and mount namespace.
    Namespace,
    /// By a mechanism from a later release.
    #[serde(other)]
    Unknown,
}
