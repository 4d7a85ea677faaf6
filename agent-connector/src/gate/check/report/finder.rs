//! Finds a test report of either kind, in a command's standard output or in its files.

use std::fs;
use std::path::Path;

use memchr::{memchr, memmem, memrchr_iter};

use super::libtest::Libtest;
use super::{TestReport, junit};
use crate::gate::tree::{self, RelPath};
use crate::process::Lines;
use crate::text;

const MAX_REPORT_BYTES: usize = 64 << 20;

pub(crate) struct ReportFinder {
    lines: Lines,
    libtest: Libtest,
    xml: String,
}

impl ReportFinder {
    pub(crate) fn new() -> Self {
        Self {
            lines: Lines::new(MAX_REPORT_BYTES),
            libtest: Libtest::default(),
            xml: String::new(),
        }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (first, mut rest) = bytes.split_at(memchr(b'\n', bytes).map_or(0, |end| end + 1));
        self.read(first);
        // A flood of other output is not read line by line, which would slow the check down.
        // Its last whole line still counts, since a blank one may lead into a suite.
        let has = |word: &&str| memmem::find(rest, word.as_bytes()).is_some();
        if self.xml.is_empty() && !["test", "failures:", "successes:"].iter().any(has) {
            rest = &rest[memrchr_iter(b'\n', rest).nth(1).map_or(0, |end| end + 1)..];
        }
        self.read(rest);
    }

    pub(crate) fn finish(mut self) -> Option<TestReport> {
        self.read(b"\n");
        self.libtest.finish().or_else(|| from_xml(Some(self.xml).filter(|xml| !xml.is_empty())))
    }

    fn read(&mut self, bytes: &[u8]) {
        self.lines.push(bytes, |line, _| {
            let line = text::plain(&String::from_utf8_lossy(line));
            self.libtest.line(&line);
            if (!self.xml.is_empty() || junit::starts_report(&line))
                && self.xml.len() < MAX_REPORT_BYTES
            {
                self.xml.extend([&line, "\n"]);
            }
        });
    }
}

pub(crate) fn read_files(root: &Path, report: &RelPath) -> Option<TestReport> {
    let is_report = |path: &RelPath| {
        path == report || path.as_path().extension().is_some_and(|end| end == "xml")
    };
    let files = tree::walk_all(root, report)
        .ok()?
        .into_iter()
        .filter(is_report)
        .map(|path| root.join(path));
    let is_readable = |path: &_| {
        fs::symlink_metadata(path)
            .is_ok_and(|it| it.is_file() && it.len() <= MAX_REPORT_BYTES as u64)
    };
    from_xml(
        files
            .filter(is_readable)
            .filter_map(|path| Some(text::decode_lossy(&fs::read(path).ok()?))),
    )
}

fn from_xml(documents: impl IntoIterator<Item = String>) -> Option<TestReport> {
    let mut report = None;
    for xml in documents {
        junit::read(&xml, report.get_or_insert_default());
    }
    report
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_found_among_noise_however_the_output_is_split() {
        let noise = "x\n".repeat(20);
        let libtest = format!("{noise}\nrunning 2 tests\n{noise}test a ... ok\n{noise}");
        let junit = format!("{noise}<testsuite>\n{noise}<testcase name='a'>\n</testcase>\n<x>");
        for output in [libtest, junit] {
            for size in 1..=output.len() {
                let mut finder = ReportFinder::new();
                output.as_bytes().chunks(size).for_each(|chunk| finder.push(chunk));
                let report = finder.finish().unwrap();
                assert!(report.find("a").passed == 1 && report.unfinished, "{size}: {report:?}");
            }
        }
    }
}
