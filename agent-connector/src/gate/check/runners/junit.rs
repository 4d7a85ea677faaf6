//! JUnit XML, which most runners can write. It is read as a stream, since it can be very large.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::PathBuf;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::{Launch, TestRunner, go, jest, mocha, node_test, pytest, surefire, unittest, vitest};
use crate::gate::check::Site;
use crate::gate::check::report::{Outcome, TestReport};
use crate::process::Stream;
use crate::text;

/// A longer report reads as cut short.
const MAX_REPORT_BYTES: u64 = 1 << 30;
const MAX_DEPTH: usize = 256;

/// XML on standard output. It is kept in a file that has no name, until the command ends.
pub(super) struct PrintedXml {
    path: PathBuf,
    spool: Option<io::Result<BufWriter<File>>>,
    length: u64,
}

impl PrintedXml {
    pub(super) fn new(site: &Site) -> Self {
        Self { path: site.tmp.join(".kumiki-xml"), spool: None, length: 0 }
    }

    fn create_spool(&self) -> io::Result<BufWriter<File>> {
        let file = File::create_new(&self.path)?;
        fs::remove_file(&self.path)?;
        Ok(BufWriter::new(file))
    }
}

impl TestRunner for PrintedXml {
    /// jest-junit leaves out a file that does not load, unless it is told otherwise.
    fn ask(&mut self, launch: &mut Launch) -> crate::Result<()> {
        launch.set_default("JEST_JUNIT_REPORT_TEST_SUITE_ERRORS", "true");
        Ok(())
    }

    fn cues(&self) -> &'static [&'static str] {
        if self.spool.is_some() { &[""] } else { &["<testsuite"] }
    }

    fn read_line(&mut self, stream: Stream, line: &str) {
        if stream != Stream::Stdout {
            return;
        }
        if self.spool.is_none() && starts_report(line) {
            self.spool = Some(self.create_spool());
        }
        if let Some(Ok(spool)) = self.spool.as_mut().filter(|_| self.length < MAX_REPORT_BYTES) {
            self.length += line.len() as u64 + 1;
            if let Err(error) = writeln!(spool, "{line}") {
                self.spool = Some(Err(error));
            }
        }
    }

    fn retells(&self) -> bool {
        true
    }

    fn finish(self: Box<Self>, launch: &Launch) -> Option<TestReport> {
        let file = self.spool?.and_then(|spool| {
            let mut file = spool.into_inner()?;
            file.rewind().map(|()| file)
        });
        let mut report = TestReport::default();
        report.cut_short |= file.and_then(|it| read(it, &mut report, &launch.site)).is_err();
        Some(report)
    }
}

fn starts_report(line: &str) -> bool {
    let line = line.trim_start_matches('\u{feff}').trim_start();
    line.starts_with("<testsuite") || (line.starts_with("<?xml") && line.contains("<testsuite"))
}

/// `None` if there are no files.
pub(super) fn read_files(files: Vec<PathBuf>, site: &Site) -> Option<TestReport> {
    let mut report: Option<TestReport> = None;
    for path in files {
        let report = report.get_or_insert_default();
        report.cut_short |= File::open(path).and_then(|file| read(file, report, site)).is_err();
    }
    report
}

/// Adds the tests in `file` to `report`. Text around the suites is passed over.
fn read(file: File, report: &mut TestReport, site: &Site) -> io::Result<()> {
    report.fails_when_empty = true;
    let mut file = BufReader::new(file.take(MAX_REPORT_BYTES));
    let mut xml: Box<dyn BufRead> = if file.fill_buf()?.iter().take(4).any(|byte| *byte == 0) {
        // PowerShell saves redirected output as UTF-16.
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Box::new(io::Cursor::new(text::format_1::decode_lossy(&bytes)))
    } else {
        Box::new(file)
    };
    const START: &[u8] = b"<testsuite";
    let mut matched = 0;
    while let Some(&byte) = xml.fill_buf()?.first() {
        xml.consume(1);
        matched = if byte == START[matched] { matched + 1 } else { usize::from(byte == b'<') };
        if matched == START.len() {
            matched = 0;
            let mut suites = Suites { site, open: Vec::new(), case: None, report };
            let ended = suites.read(START.chain(&mut xml));
            while !suites.open.is_empty() {
                suites.end_suite();
            }
            ended.ok_or(io::ErrorKind::UnexpectedEof)?;
        }
    }
    Ok(())
}

/// One `<testcase>`.
pub(super) struct Case {
    pub suite: String,
    pub class: String,
    pub name: String,
    /// The message of its failure.
    pub message: String,
    outcome: Outcome,
}

impl Case {
    pub(super) fn full_name(&self) -> String {
        if self.class.is_empty() {
            self.name.clone()
        } else {
            format!("{}::{}", self.class, self.name)
        }
    }
}

/// One outermost element, as it is being read.
struct Suites<'a> {
    site: &'a Site,
    /// The name and the tests of each suite that has begun.
    open: Vec<(String, TestReport)>,
    case: Option<Case>,
    report: &'a mut TestReport,
}

impl Suites<'_> {
    /// `None` if the element is broken off.
    fn read(&mut self, xml: impl BufRead) -> Option<()> {
        let (mut reader, mut buffer) = (Reader::from_reader(xml), Vec::new());
        reader.config_mut().expand_empty_elements = true;
        loop {
            buffer.clear();
            match reader.read_event_into(&mut buffer).ok()? {
                Event::Start(_) if self.open.len() > MAX_DEPTH => return None,
                Event::Start(element) => self.start(&element),
                Event::End(element) => match element.local_name().as_ref() {
                    "testcase" => self.end_case(),
                    name if name.starts_with("testsuite") => self.end_suite(),
                    _ => {}
                },
                Event::Eof => return None,
                _ => {}
            }
            if self.open.is_empty() {
                return Some(());
            }
        }
    }

    fn start(&mut self, element: &BytesStart<'_>) {
        let attribute = |name| attribute(element, name).unwrap_or_default();
        match (element.local_name().as_ref(), &mut self.case) {
            (name, _) if name.starts_with("testsuite") => {
                self.open.push((attribute("name"), TestReport::default()));
            }
            ("testcase", _) => {
                // GoogleTest and CTest mark a test that did not run by an attribute.
                let skipped = matches!(&*attribute("status"), "notrun" | "disabled" | "skipped");
                self.case = Some(Case {
                    suite: self.open.last().map(|(name, _)| name.clone()).unwrap_or_default(),
                    class: attribute("classname"),
                    name: attribute("name"),
                    message: String::new(),
                    outcome: if skipped { Outcome::Skipped } else { Outcome::Passed },
                });
            }
            // Node gives a test that is still to do both elements, and does not fail for it.
            ("failure", Some(case)) if case.message == "todo" => {}
            ("failure" | "error", Some(case)) => {
                (case.outcome, case.message) = (Outcome::Failed, attribute("message"));
            }
            ("skipped", Some(case)) if case.outcome != Outcome::Failed => {
                (case.outcome, case.message) = (Outcome::Skipped, attribute("type"));
            }
            _ => {}
        }
    }

    fn end_case(&mut self) {
        let (Some(case), Some((_, tests))) = (self.case.take(), self.open.last_mut()) else {
            return;
        };
        if case.outcome == Outcome::Failed && is_pseudo_test(&case, tests) {
            tests.add_broken(&case.full_name());
        } else if case.class == NODE_CLASS
            && let Some(file) = node_test::file_of_tests(&case.name, self.site)
        {
            node_test::add_file(tests, &file, case.outcome);
        } else {
            tests.add(&case.full_name(), case.outcome);
        }
    }

    fn end_suite(&mut self) {
        let Some((name, mut tests)) = self.open.pop() else { return };
        if name == "pytest" {
            tests.collapse_repeats();
        }
        // Node writes a test as a case until it has subtests, and as a suite from then on.
        let is_nodes = |(name, _): (&str, _)| name.split("::").next() == Some(NODE_CLASS);
        if !self.open.is_empty() && tests.results().next().is_some_and(is_nodes) {
            let outcome = if tests.totals.failed > 0 { Outcome::Failed } else { Outcome::Passed };
            tests.add_uncounted(&format!("{NODE_CLASS}::{name}"), outcome);
        }
        self.open.last_mut().map_or(&mut *self.report, |(_, outer)| outer).merge(tests);
    }
}

/// The class that Node gives every test.
const NODE_CLASS: &str = "test";

/// Runners report a file that cannot be loaded, or a hook that fails, as a failed test.
fn is_pseudo_test(case: &Case, earlier: &TestReport) -> bool {
    pytest::is_pseudo_test(case)
        || unittest::is_pseudo_test(case)
        || jest::is_pseudo_test(case)
        || vitest::is_pseudo_test(case, earlier)
        || mocha::is_pseudo_test(&case.name)
        || go::is_pseudo_test(case)
        || surefire::is_pseudo_test(case)
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Option<String> {
    let raw = element.try_get_attribute(name).ok()??.value;
    Some(quick_xml::escape::unescape(&raw).map_or_else(|_| raw.to_string(), String::from))
}

#[cfg(test)]
mod tests {
    use super::super::tests::{names, read};
    use crate::gate::verdict::TestCounts;

    #[test]
    fn reads_each_kind_of_result() {
        let xml = r#"<?xml version="1.0"?><testsuites><testsuite name="s">
            <testcase classname="m" name="a &amp; b"/>
            <testcase name="fails"><failure message="no"><![CDATA[<testcase name="x"/>]]></failure></testcase>
            <testcase name="breaks"><error/></testcase>
            <testcase name="skipped"><skipped/></testcase>
            <testcase name="disabled" status="notrun"/>
            </testsuite></testsuites> 1 < 2 <testsuite><testcase name="later"/></testsuite>"#;
        let report = read(xml).unwrap();
        assert_eq!(report.totals, TestCounts { passed: 2, failed: 2, skipped: 2 });
        assert_eq!(report.find("a & b").passed, 1);
        assert!(!report.is_partial());
    }

    #[test]
    fn a_file_that_does_not_load_is_not_a_test() {
        for case in [
            r#"<testcase classname="" name="test_sum"><error message="collection failure"/></testcase>"#,
            r#"<testcase classname="test" name="/tree/sum.test.js"><failure/></testcase>"#,
        ] {
            let report = read(&format!("<testsuite>{case}</testsuite>")).unwrap();
            assert!(report.is_partial() && names(&report).is_empty(), "{case}");
        }
    }

    #[test]
    fn a_test_that_is_named_like_a_file_is_a_test() {
        for class in ["pkg", "test", "minify.test.js"] {
            let case =
                format!("<testcase classname='{class}' name='a/basic.js'><failure/></testcase>");
            let report = read(&format!("<testsuite>{case}</testsuite>")).unwrap();
            assert!(report.totals.failed == 1 && !report.is_partial(), "{case}");
        }
    }

    #[test]
    fn a_cut_report_is_cut_short() {
        assert!(read(r#"<testsuite><testcase name="a"/>"#).unwrap().cut_short);
    }
}
