//! The members of a contract that let the agent edit tests without being judged by its own edits.

use super::{Contract, strings};
use crate::gate::check::{CheckSpec, Finding};
use crate::gate::tree::RelPath;

impl Contract {
    /// The files among [`writable`](Self::writable) that are tests, fixtures or snapshots. The work
    /// must pass the checks with the original versions of these files, and then with the agent's
    /// versions. Default: none.
    pub fn test_files(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.test_files.extend(strings(patterns));
        self
    }

    /// Rust files whose test modules, test functions and doctests count as
    /// [`test_files`](Self::test_files), while the rest of each is code. Default: none.
    pub fn inline_tests(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.inline_tests.extend(strings(patterns));
        self
    }

    /// The files that say how tests are run. The work must also pass with the original versions of
    /// these files. In a manifest such as `package.json`, only the test settings are restored.
    /// Default: none.
    pub fn runner_files(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.runner_files.extend(strings(patterns));
        self
    }

    /// Installs the Node and Python packages that a changed manifest asks for before each check, in
    /// a place that is thrown away. Default: false.
    pub fn update_dependencies(self, update_dependencies: bool) -> Self {
        Self { update_dependencies, ..self }
    }

    /// Lets the agent start although the checks pass, and then accepts its work only with a test
    /// that fails on the old code. [`allow_passing_baseline`](Self::allow_passing_baseline) lifts
    /// that demand. Default: false.
    pub fn require_new_test(self, require_new_test: bool) -> Self {
        Self { require_new_test, ..self }
    }

    /// The tests that the work must make pass, in whichever check has them. Naming any makes the
    /// checks [tolerate](CheckSpec::tolerate_failures) other tests that already failed.
    /// Default: none.
    pub fn must_turn(mut self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.must_turn.extend(strings(ids));
        self
    }

    /// How many more times, up to 20, the baseline and the checks of accepted work are run, to find
    /// tests that flake. The work must pass every time. Default: 0.
    pub fn repeat(self, repeat: u32) -> Self {
        Self { repeat, ..self }
    }

    /// The commands of the checks that are not hidden, which an agent should be allowed to run.
    pub fn visible_commands(&self) -> impl Iterator<Item = &[String]> {
        let visible = self.checks.iter().filter(|check| !check.hidden && check.custom.is_none());
        visible.map(|check| &check.command[..])
    }
}

impl Contract {
    pub(crate) fn lets_tests_be_edited(&self) -> bool {
        !self.test_files.is_empty() || !self.inline_tests.is_empty()
    }

    pub(crate) fn may_start_from_a_pass(&self) -> bool {
        self.allow_passing_baseline || (self.require_new_test && self.must_turn.is_empty())
    }

    pub(crate) fn may_pass_without_a_new_test(&self) -> bool {
        self.allow_passing_baseline || !self.must_turn.is_empty()
    }

    /// A copy of `spec` that requires each test of `must_turn` that appears in `findings`, and
    /// tolerates other tests that already failed.
    pub(crate) fn with_tests_to_turn(&self, spec: &CheckSpec, findings: &[&Finding]) -> CheckSpec {
        let mut spec = spec.clone();
        if !self.must_turn.is_empty() && spec.tests.track {
            let is_its = |id: &&String| findings.iter().any(|found| found.has_test(id));
            spec.tests.ids.extend(self.must_turn.iter().filter(is_its).cloned());
            spec.tests.tolerate_failures = true;
        }
        spec
    }

    /// The ids in `must_turn` that no required check reported. `findings` holds one finding for
    /// each check, in the contract's order.
    pub(crate) fn must_turn_but_absent<'a>(
        &self,
        findings: impl Iterator<Item = &'a Finding> + Clone,
    ) -> Vec<&String> {
        let checks = self.checks.iter().zip(findings);
        let required = checks.filter(|(spec, _)| !spec.advisory && spec.tests.track);
        self.must_turn.iter().filter(|id| !required.clone().any(|it| it.1.has_test(id))).collect()
    }

    /// The directories of the tree in which a check's Python may look for modules.
    pub(crate) fn import_roots(&self) -> Vec<RelPath> {
        let listed = self.env.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths);
        let listed: Vec<_> = listed.chain([".".into(), "src".into()]).collect();
        let dirs = self.checks.iter().map(CheckSpec::directory);
        let roots =
            dirs.flat_map(|dir| Vec::from_iter(listed.iter().map(|it| dir.as_path().join(it))));
        roots.map(|root| RelPath::parse(root).unwrap_or_default()).collect()
    }

    /// Whether a `writable` pattern ends in exactly this file name, which shows that the agent is
    /// meant to write the file. It is always false if the contract lets the agent edit tests.
    pub(crate) fn names_as_writable(&self, name: &str) -> bool {
        let is_it = |pattern: &String| pattern.trim().rsplit('/').next() == Some(name);
        !self.lets_tests_be_edited() && self.writable.iter().any(is_it)
    }
}
