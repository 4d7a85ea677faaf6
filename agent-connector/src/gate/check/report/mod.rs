//! Which tests a check ran, whatever its runner.

mod finder;
mod junit;
mod libtest;

use std::collections::BTreeMap;

pub(super) use finder::{ReportFinder, read_files};

use crate::gate::verdict::TestCounts;

#[derive(Clone, Debug, Default)]
pub(crate) struct TestReport {
    /// Counted, since two suites can each have a test of the same name. A terse runner
    /// gives no names.
    pub by_name: BTreeMap<String, TestCounts>,
    pub totals: TestCounts,
    /// A suite could not be loaded, or never reported its end.
    pub unfinished: bool,
    pub is_junit: bool,
}

impl TestReport {
    /// Bounds memory. Tests past this many are only counted.
    const MAX_NAMES: usize = 1_000_000;

    fn name(&mut self, name: String, result: TestCounts) {
        if self.by_name.len() < Self::MAX_NAMES {
            self.by_name.entry(name).or_default().add(result);
        }
    }

    /// The results of the tests called `id`, or whose path ends in it.
    pub(crate) fn find(&self, id: &str) -> TestCounts {
        let is_it = |name: &str| {
            name.strip_suffix(id).is_some_and(|path| path.is_empty() || path.ends_with("::"))
        };
        let mut found = TestCounts::default();
        self.by_name
            .iter()
            .filter(|(name, _)| is_it(name))
            .for_each(|(_, counts)| found.add(*counts));
        found
    }
}
