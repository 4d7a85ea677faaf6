//! Counts the tests of a command, whichever runners it starts and however it starts them.
//!
//! The user chooses the command, which may start its runner through `make`, `npm test` or a script.
//! So the runner is never guessed from the command. Instead the environment asks every known runner
//! for a report, and those that actually run give one.

mod cargo;
mod events;
mod files;
mod go;
mod jest;
mod junit;
mod launch;
mod mocha;
mod nextest;
mod node;
mod node_test;
mod pytest;
mod python;
mod surefire;
mod tap;
mod unittest;
mod vitest;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use memchr::{memchr, memmem, memrchr_iter};

pub(super) use self::files::ReportFiles;
use self::launch::Launch;
pub(crate) use self::python::PYTHON_PACKAGES;
use super::report::TestReport;
use super::{CheckSpec, Site};
use crate::process::{Lines, Stream};
use crate::{Result, text};

/// JUnit XML may come on one line.
const MAX_LINE_BYTES: usize = 128 << 20;

/// What the gate knows of one test runner, for one run of a command.
trait TestRunner: Send {
    /// Arranges for the runner to reach every test and to report each, should the command start it.
    fn ask(&mut self, _launch: &mut Launch) -> Result<()> {
        Ok(())
    }

    /// The substrings that mark a line as relevant to this runner. Output without any of them is
    /// skipped quickly. In the middle of a report, a runner returns the empty string to get every
    /// line.
    fn cues(&self) -> &'static [&'static str] {
        &[]
    }

    fn read_line(&mut self, _stream: Stream, _line: &str) {}

    /// Whether this is a general format, such as TAP, which may repeat tests that another runner
    /// has already reported.
    fn retells(&self) -> bool {
        false
    }

    /// `None` if this runner did not run.
    fn finish(self: Box<Self>, launch: &Launch) -> Option<TestReport>;
}

/// Listens to one run of a command for the reports of all runners.
pub(super) struct TestCounter {
    launch: Launch,
    runners: Vec<Box<dyn TestRunner>>,
    /// The check's `tests.report`, which is a path from the root of the tree.
    named_report: Option<ReportFiles>,
    root: PathBuf,
    stdout: Lines,
    stderr: Lines,
}

impl TestCounter {
    pub(super) fn prepare(spec: &CheckSpec, site: &Site) -> Result<Self> {
        let (root, site) = (site.host_path.clone(), &site.within(&spec.directory()));
        let mut launch = Launch::new(site);
        let mut runners: Vec<Box<dyn TestRunner>> = vec![
            Box::<cargo::Cargo>::default(),
            Box::<nextest::Nextest>::default(),
            Box::<pytest::Pytest>::default(),
            Box::<unittest::Unittest>::default(),
            Box::new(jest::Jest),
            Box::new(vitest::Vitest),
            Box::new(mocha::Mocha),
            Box::new(node_test::NodeTest::new(site)),
            Box::<go::Go>::default(),
            Box::<surefire::Surefire>::default(),
            Box::new(tap::Tap::new(site)),
            Box::new(junit::PrintedXml::new(site)),
        ];
        if spec.tests.are_wanted() {
            launch.create_dir()?;
            python::install(&mut launch)?;
            node::install(&mut launch)?;
            runners.iter_mut().try_for_each(|runner| runner.ask(&mut launch))?;
        }
        let named_report = spec.tests.report_files();
        let named_report = named_report.map(|files| files.before_run(&root));
        Ok(Self {
            launch,
            runners,
            named_report: named_report.transpose()?,
            root,
            stdout: Lines::new(MAX_LINE_BYTES),
            stderr: Lines::new(MAX_LINE_BYTES),
        })
    }

    /// The environment in which the command must run.
    pub(super) fn env(&self) -> &BTreeMap<OsString, OsString> {
        &self.launch.env
    }

    pub(super) fn push(&mut self, stream: Stream, bytes: &[u8]) {
        let (first, mut rest) = bytes.split_at(memchr(b'\n', bytes).map_or(0, |end| end + 1));
        self.read(stream, first);
        // The last whole line is read even without a cue, because a blank line may mark the start
        // of one of Cargo's suites.
        let mut cues = self.runners.iter().flat_map(|runner| runner.cues());
        if !cues.any(|cue| memmem::find(rest, cue.as_bytes()).is_some()) {
            rest = &rest[memrchr_iter(b'\n', rest).nth(1).map_or(0, |end| end + 1)..];
        }
        self.read(stream, rest);
    }

    fn read(&mut self, stream: Stream, bytes: &[u8]) {
        let lines = if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr };
        lines.push(bytes, |line, _| {
            let mut line = String::from_utf8_lossy(line);
            if line.bytes().any(|byte| byte.is_ascii_control() && byte != b'\t') {
                line = Cow::Owned(text::plain(&line));
            }
            self.runners.iter_mut().for_each(|runner| runner.read_line(stream, &line));
        });
    }

    /// All reports as one. `None` if there is none, or if the one that the check names is missing.
    pub(super) fn finish(mut self) -> Option<TestReport> {
        self.read(Stream::Stdout, b"\n");
        self.read(Stream::Stderr, b"\n");
        let mut merged: Option<TestReport> = None;
        for runner in self.runners {
            let merge =
                if runner.retells() { TestReport::merge_retelling } else { TestReport::merge };
            if let Some(report) = runner.finish(&self.launch) {
                merge(merged.get_or_insert_default(), report);
            }
        }
        if let Some(files) = self.named_report {
            let report = junit::read_files(files.written(&self.root), &self.launch.site)?;
            merged.get_or_insert_default().merge_retelling(report);
        }
        let mut merged = merged?;
        merged.sort();
        Some(merged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::KillSwitch;

    /// Reads `output` as if a command had printed it, in pieces of `size` bytes.
    fn read_in_pieces(stream: Stream, output: &str, size: usize) -> Option<TestReport> {
        let dir = tempfile::tempdir().unwrap();
        let site = Site {
            host_path: dir.path().into(),
            inner_path: "/tree".into(),
            tmp: dir.path().into(),
            env: BTreeMap::new(),
            jail: None,
            watch: KillSwitch::new().watch(),
        };
        let spec = CheckSpec::command("tests", ["true"]).track_tests(false);
        let mut counter = TestCounter::prepare(&spec, &site).unwrap();
        output.as_bytes().chunks(size).for_each(|piece| counter.push(stream, piece));
        counter.finish()
    }

    pub(super) fn read(output: &str) -> Option<TestReport> {
        read_in_pieces(Stream::Stdout, output, usize::MAX)
    }

    pub(super) fn names(report: &TestReport) -> Vec<&str> {
        report.by_name().map(|(name, _)| name).collect()
    }

    #[test]
    fn a_report_is_found_among_noise_however_the_output_is_split() {
        let noise = "x\n".repeat(12);
        for output in [
            format!("{noise}\nrunning 2 tests\n{noise}test a ... ok\n{noise}"),
            format!("{noise}<testsuite>\n{noise}<testcase name='a'>\n</testcase>\n<x>"),
            format!("{noise}1..2\n{noise}ok 1 - a\n{noise}"),
            format!("{noise}=== RUN   a\n{noise}--- PASS: a (0.00s)\n{noise}"),
        ] {
            for size in 1..=output.len() {
                let report = read_in_pieces(Stream::Stdout, &output, size).unwrap();
                assert!(report.find("a").passed == 1 && report.cut_short, "{size}: {report:?}");
            }
        }
    }

    #[test]
    fn reports_in_several_formats_are_merged() {
        let output = "\nrunning 1 test\ntest a ... ok\ntest result: ok. 1 passed; 0 failed\n\
                      1..1\nok 1 - b\n<testsuite><testcase name='c'/></testsuite>\n";
        let report = read(output).unwrap();
        assert_eq!((names(&report), report.totals.passed), (vec!["a", "b", "c"], 3));
    }

    #[test]
    fn ordinary_output_is_no_report() {
        let output =
            "1..5\nok\n✔ built (1.5ms)\nok  \texample.com/m\t0.1s\nRan 3 miles\n2 passed\n";
        assert!(read(output).is_none());
    }
}
