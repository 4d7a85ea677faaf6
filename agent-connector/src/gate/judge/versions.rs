//! Trees that mix the agent's work with the snapshot, so that its code and its tests can each be
//! judged without the other.

use super::Setup;
use crate::gate::snapshot::Submission;
use crate::gate::toolchain::rust_tests::{self, Direction};
use crate::gate::toolchain::{dependencies, file_name, manifests, shadows};
use crate::gate::tree::{Change, Entry, Kind, Manifest, Naming, RelPath};
use crate::{Error, Result};

/// A larger file is not taken for source code or a manifest.
const MAX_SOURCE_BYTES: u64 = 32 << 20;

/// This is appended to a Rust file that cannot be parsed. The file must not compile, because its
/// original tests could not be restored.
const UNREADABLE: &str =
    "\ncompile_error!(\"the tests in this file could not be told from its code\");\n";

/// The content of a new Rust file in the round on the old code. It allows all warnings, so that a
/// lint cannot be mistaken for a failing test.
const EMPTY_MODULE: &str = "#![allow(warnings, missing_docs)]\n";

/// The agent's code, with the tests and the runner's settings as they were.
pub(crate) struct OldTests {
    pub tree: Manifest,
    /// The paths at which `tree` differs from the agent's work.
    pub restored: Vec<RelPath>,
    /// Whether one of the restored paths configures or shadows the test runner.
    pub touches_runner: bool,
}

impl Setup {
    pub(crate) fn with_old_tests(&self, work: &Submission, judged: &Manifest) -> Result<OldTests> {
        let rules = &self.snapshot.selection.rules;
        let mut old =
            OldTests { tree: judged.clone(), restored: Vec::new(), touches_runner: false };
        let import_roots = self.contract.import_roots();
        for change @ Change { path, before, after } in &work.changes {
            let is_shadow = before.is_none()
                && shadows::is_shadow(path, &self.snapshot.tree, &import_roots, Naming::HOST)
                && !self.contract.names_as_writable(file_name(path));
            let is_setting = is_shadow || rules.runner_files.matches(path);
            let wanted = if is_shadow || self.is_test(path, work) {
                *before
            } else if is_setting {
                self.with_old_settings(change)?
            } else if rules.inline_tests.matches(path) && after.is_some() {
                self.transplant(after.as_ref(), before.as_ref(), Direction::Forward)?
            } else {
                continue;
            };
            if wanted != *after {
                put(&mut old.tree, path, wanted);
                old.restored.push(path.clone());
                old.touches_runner |= is_setting;
            }
        }
        Ok(old)
    }

    /// The old code with the agent's tests, or `None` if the agent wrote no tests. The tree gets
    /// the agent's manifests too, so that a test does not fail merely because a new dependency is
    /// missing.
    pub(crate) fn with_old_code(&self, work: &Submission) -> Result<Option<Manifest>> {
        let rules = &self.snapshot.selection.rules;
        let (mut tree, mut has_tests) = (self.snapshot.tree.clone(), false);
        for Change { path, before, after } in &work.changes {
            if self.is_test(path, work) {
                has_tests |= after.is_some();
                put(&mut tree, path, *after);
            } else if rules.runner_files.matches(path) || dependencies::is_declaration(path) {
                put(&mut tree, path, *after);
            } else if rules.inline_tests.matches(path) && after.is_some() {
                let (old, new) = (self.source(before.as_ref())?, self.source(after.as_ref())?);
                let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
                let differs = rust_tests::has_other_tests(&new, &old);
                has_tests |= differs;
                // A new module can be replaced by an empty one, but a new program would not compile
                // without `main`. So a new program is left out unless it has tests.
                if before.is_some() || differs || !new.contains("fn main") {
                    put(
                        &mut tree,
                        path,
                        self.transplant(before.as_ref(), after.as_ref(), Direction::Back)?,
                    );
                }
            }
        }
        Ok(has_tests.then_some(tree))
    }

    fn is_test(&self, path: &RelPath, work: &Submission) -> bool {
        self.snapshot.selection.rules.test_files.matches(path) || work.new_tests.contains(path)
    }

    fn with_old_settings(&self, Change { path, before, after }: &Change) -> Result<Option<Entry>> {
        let (Some(after), Some(new)) = (after, self.source(after.as_ref())?) else {
            return Ok(*before);
        };
        let old = self.source(before.as_ref())?;
        match manifests::with_old_settings(file_name(path), old.as_deref(), &new) {
            Some(joined) => self.store(&joined, after.kind).map(Some),
            None => Ok(*before),
        }
    }

    /// A file with the code of one version and the tests of another. Either may not exist.
    fn transplant(
        &self,
        code: Option<&Entry>,
        tests: Option<&Entry>,
        direction: Direction,
    ) -> Result<Option<Entry>> {
        let tests_text = self.source(tests)?.unwrap_or_default();
        let code_text = match self.source(code)? {
            Some(text) => text,
            // The code is a link, or is not readable as text, so tests cannot be put into it. The
            // version that holds the tests is used whole, if there is one.
            None if code.is_some() => return Ok(tests.or(code).copied()),
            None => EMPTY_MODULE.into(),
        };
        let joined = match rust_tests::transplant(&code_text, &tests_text, direction) {
            Some(joined) => joined,
            None if direction == Direction::Forward && tests_text.contains("test") => {
                code_text + UNREADABLE
            }
            None => code_text,
        };
        self.store(&joined, code.map_or(Kind::File, |entry| entry.kind)).map(Some)
    }

    /// The content of a file, if it is text.
    pub(super) fn source(&self, entry: Option<&Entry>) -> Result<Option<String>> {
        Ok(self.content(entry)?.and_then(|bytes| String::from_utf8(bytes).ok()))
    }

    pub(super) fn content(&self, entry: Option<&Entry>) -> Result<Option<Vec<u8>>> {
        let Some(entry) = entry.filter(|it| it.kind != Kind::Link && it.size <= MAX_SOURCE_BYTES)
        else {
            return Ok(None);
        };
        self.snapshot.pack.read(entry).map(Some).map_err(|it| Error::io("read a stored file", it))
    }

    pub(super) fn store(&self, text: &str, kind: Kind) -> Result<Entry> {
        self.snapshot
            .pack
            .store_bytes(text.into(), kind)
            .map_err(|it| Error::io("store a file", it))
    }
}

/// Sets one path of `tree`, and removes whatever stands in its way.
fn put(tree: &mut Manifest, path: &RelPath, entry: Option<Entry>) {
    let Some(entry) = entry else {
        tree.remove(path);
        return;
    };
    let below: Vec<_> = tree.range(path.below()).map(|(path, _)| path.clone()).collect();
    for obstacle in path.parents().chain(below) {
        tree.remove(&obstacle);
    }
    tree.insert(path.clone(), entry);
}
