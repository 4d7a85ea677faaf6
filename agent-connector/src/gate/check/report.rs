//! Which tests a check ran, whatever its runner.

use std::collections::{BTreeSet, HashSet};

use crate::gate::verdict::TestCounts;
use crate::text;

/// Past this many bytes of names, tests are only counted, so that memory stays bounded.
const MAX_NAME_TABLE_BYTES: usize = 256 << 20;
const MAX_NAME_BYTES: usize = 1024;
const MAX_BROKEN_UNITS: usize = 10_000;

/// How one test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Passed,
    /// It did not run, or it is marked as expected to fail.
    Skipped,
    Failed,
}

impl Outcome {
    pub(super) fn counts(self) -> TestCounts {
        let one_if = |outcome| u64::from(self == outcome);
        TestCounts {
            passed: one_if(Self::Passed),
            failed: one_if(Self::Failed),
            skipped: one_if(Self::Skipped),
        }
    }
}

/// The tests of one run of a check. A name can occur more than once, since two suites can each
/// have a test of that name.
#[derive(Clone, Debug, Default)]
pub(crate) struct TestReport {
    /// Every name, end to end. A million separate strings would take three times the memory.
    names: String,
    entries: Vec<Entry>,
    pub totals: TestCounts,
    /// How many of the tests that ran have no name, as with a terse runner.
    pub unnamed: u64,
    /// What failed without being a test: a file that did not load, a package that did not build,
    /// a hook. These rightly vanish once the code is fixed.
    pub broken: BTreeSet<String>,
    /// Files and packages that have tests, but ended successfully without running any.
    pub silent: BTreeSet<String>,
    /// A runner began, and never reported its end.
    pub cut_short: bool,
    /// The runner fails when it finds no test, which libtest and Go do not.
    pub fails_when_empty: bool,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    start: u32,
    length: u16,
    outcome: Outcome,
}

impl Entry {
    fn name<'a>(&self, names: &'a str) -> &'a str {
        &names[self.start as usize..][..self.length.into()]
    }
}

/// Building a report.
impl TestReport {
    pub(super) fn add(&mut self, name: &str, outcome: Outcome) {
        self.totals.add(outcome.counts());
        self.add_uncounted(name, outcome);
    }

    /// Adds a name that is tracked, but is not one of the totals: a suite, or a part of a test.
    pub(super) fn add_uncounted(&mut self, name: &str, outcome: Outcome) {
        if self.names.len() + self.entries.len() * size_of::<Entry>() >= MAX_NAME_TABLE_BYTES {
            self.unnamed += outcome.counts().ran();
            return;
        }
        let start = self.names.len();
        if name.len() > MAX_NAME_BYTES {
            self.names += &text::shorten(name, MAX_NAME_BYTES);
        } else {
            self.names += name;
        }
        let length = (self.names.len() - start) as u16;
        self.entries.push(Entry { start: start as u32, length, outcome });
    }

    pub(super) fn add_unnamed(&mut self, counts: TestCounts) {
        self.totals.add(counts);
        self.unnamed = self.unnamed.saturating_add(counts.ran());
    }

    pub(super) fn add_broken(&mut self, unit: &str) {
        if self.broken.len() < MAX_BROKEN_UNITS {
            self.broken.insert(text::shorten(unit, MAX_NAME_BYTES));
        }
    }

    pub(super) fn add_silent(&mut self, unit: &str) {
        if self.silent.len() < MAX_BROKEN_UNITS {
            self.silent.insert(text::shorten(unit, MAX_NAME_BYTES));
        }
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        // The smaller table is the one that is copied.
        if other.entries.len() > self.entries.len() {
            std::mem::swap(self, &mut other);
        }
        for (name, outcome) in other.results() {
            self.add_uncounted(name, outcome);
        }
        self.totals.add(other.totals);
        self.unnamed = self.unnamed.saturating_add(other.unnamed);
        self.broken.append(&mut other.broken);
        self.silent.append(&mut other.silent);
        self.cut_short |= other.cut_short;
        self.fails_when_empty |= other.fails_when_empty;
    }

    /// Merges a report in a general format, such as TAP or JUnit XML, which may repeat tests that
    /// their runner has already reported. Both spellings of a name are tracked, but the test is
    /// counted once. Names are compared by their last word, because the formats qualify them
    /// differently.
    pub(super) fn merge_retelling(&mut self, mut other: Self) {
        fn last_word(name: &str) -> &str {
            name.rsplit([' ', ':', '.']).next().unwrap_or(name)
        }
        if !other.entries.is_empty() {
            let known: HashSet<_> = self.results().map(|(name, _)| last_word(name)).collect();
            let mut repeated = TestCounts::default();
            for (_, outcome) in other.results().filter(|(name, _)| known.contains(last_word(name)))
            {
                repeated.add(outcome.counts());
            }
            other.totals = other.totals.without(repeated);
        }
        self.merge(other);
    }

    /// Keeps one result for each name, the worst, for runners that report a test again when it is
    /// rerun or its teardown fails.
    pub(super) fn collapse_repeats(&mut self) {
        self.sort();
        let Self { names, entries, totals, .. } = self;
        entries.dedup_by(|later, kept| {
            let is_repeat = later.name(names) == kept.name(names);
            if is_repeat {
                *totals = totals.without(kept.outcome.min(later.outcome).counts());
                kept.outcome = kept.outcome.max(later.outcome);
            }
            is_repeat
        });
    }

    /// Takes out the tests that have `word` in their names, and returns their results.
    pub(super) fn remove(&mut self, word: &str) -> TestCounts {
        let names = &self.names;
        let removed = self.entries.extract_if(.., |entry| entry.name(names).contains(word));
        let removed = sum(&Vec::from_iter(removed));
        self.totals = self.totals.without(removed);
        // At least one failure stays in the totals while a failed test remains. A removed test that
        // two formats reported was counted once, but has just been subtracted twice.
        self.totals.failed = self.totals.failed.max(self.failed().take(1).count() as u64);
        removed
    }

    /// Makes the report ready for [`by_name`](Self::by_name) and [`get`](Self::get).
    pub(super) fn sort(&mut self) {
        let names = &self.names;
        self.entries.sort_unstable_by(|a, b| a.name(names).cmp(b.name(names)));
    }

    pub(super) fn results(&self) -> impl Iterator<Item = (&str, Outcome)> {
        self.entries.iter().map(|entry| (entry.name(&self.names), entry.outcome))
    }
}

/// Reading a sorted report.
impl TestReport {
    /// Whether there may be tests that the report does not name.
    pub(crate) fn is_partial(&self) -> bool {
        self.cut_short || !self.broken.is_empty()
    }

    pub(crate) fn by_name(&self) -> impl Iterator<Item = (&str, TestCounts)> {
        let same = self.entries.chunk_by(|a, b| a.name(&self.names) == b.name(&self.names));
        same.map(|entries| (entries[0].name(&self.names), sum(entries)))
    }

    pub(crate) fn failed(&self) -> impl Iterator<Item = &str> {
        self.by_name().filter(|(_, counts)| counts.failed > 0).map(|(name, _)| name)
    }

    /// The results of the tests with exactly this name.
    pub(crate) fn get(&self, name: &str) -> TestCounts {
        let first = self.entries.partition_point(|entry| entry.name(&self.names) < name);
        sum(self.entries[first..].iter().take_while(|entry| entry.name(&self.names) == name))
    }

    /// The results of the tests that a person means by `id`.
    pub(crate) fn find(&self, id: &str) -> TestCounts {
        sum(self.entries.iter().filter(|entry| is_called(entry.name(&self.names), id)))
    }
}

fn sum<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> TestCounts {
    let mut counts = TestCounts::default();
    entries.into_iter().for_each(|entry| counts.add(entry.outcome.counts()));
    counts
}

/// An id is a test's name or the end of it, with or without its parameters, or the test's file.
fn is_called(name: &str, id: &str) -> bool {
    let plain = name.strip_suffix(" - should panic").unwrap_or(name);
    let plain = plain.split_once('[').map_or(plain, |(function, _)| function);
    let is_its_file = id.contains('.') && name.split_once("::").is_some_and(|(file, _)| file == id);
    is_its_file || ends_with_parts(name, id) || ends_with_parts(plain, id)
}

/// Whether the last parts of `name` are `id`. The parts of `id` may be joined by any separator that
/// a runner accepts on its command line.
fn ends_with_parts(mut name: &str, mut id: &str) -> bool {
    fn without_joint<'a>(text: &'a str, joints: &[&str]) -> Option<&'a str> {
        joints.iter().find_map(|joint| text.strip_suffix(joint))
    }
    while let Some(last) = id.chars().next_back() {
        let joined = without_joint(name, &["::", " > "])
            .zip(without_joint(id, &["::", " > ", ".", "#", " "]));
        let same = name.strip_suffix(last).zip(id.strip_suffix(last));
        let Some(rest) = joined.or(same) else { return false };
        (name, id) = rest;
    }
    name.is_empty() || without_joint(name, &["::", " > ", "."]).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_spelled_as_the_runner_takes_it() {
        for (name, id) in [
            ("parser::tests::empty", "tests::empty"),
            ("refuses - should panic", "refuses"),
            ("tests/test_a.py::test_add[1-2]", "test_add"),
            ("tests/test_a.py::test_add[1-2]", "tests/test_a.py::test_add[1-2]"),
            ("tests/test_a.py::test_add", "tests/test_a.py"),
            ("tests.test_a.Sums::test_add", "tests.test_a.Sums.test_add"),
            ("com.example.SumTest::adds", "SumTest#adds"),
            ("sum.test.js::sum > adds two", "sum adds two"),
            ("example.com/m::TestSum/zero", "TestSum/zero"),
        ] {
            assert!(is_called(name, id), "{id} is {name}");
        }
        for (name, id) in [("not_empty", "empty"), ("parser::empty", "parser"), ("a b", "b")] {
            assert!(!is_called(name, id), "{id} is not {name}");
        }
    }

    #[test]
    fn a_test_that_two_formats_tell_of_is_counted_once() {
        let (mut own, mut xml) = (TestReport::default(), TestReport::default());
        own.add("tests/test_a.py::test_add", Outcome::Passed);
        xml.add("tests.test_a::test_add", Outcome::Passed);
        xml.add("other::test_more", Outcome::Passed);
        own.merge_retelling(xml);
        assert_eq!((own.totals.passed, own.results().count()), (2, 3));
    }
}
