//! Reads JUnit XML.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::{TestCounts, TestReport};

/// Whether a line of a check's output begins a report.
pub(super) fn starts_report(line: &str) -> bool {
    let line = line.trim_start_matches('\u{feff}').trim_start();
    line.starts_with("<testsuite") || (line.starts_with("<?xml") && line.contains("<testsuite"))
}

/// Adds the tests in `xml` to `report`. Text around the suites is passed over.
pub(super) fn read(xml: &str, report: &mut TestReport) {
    report.is_junit = true;
    let mut rest = xml;
    while let Some(start) = rest.find("<testsuite") {
        match read_suite(&rest[start..], report) {
            Some(length) => rest = &rest[start + length..],
            None => return report.unfinished = true,
        }
    }
}

/// Reads one element and returns its length, or `None` if it is broken off.
fn read_suite(xml: &str, report: &mut TestReport) -> Option<usize> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut depth = 0_usize;
    let mut case: Option<(String, TestCounts)> = None;
    loop {
        match reader.read_event().ok()? {
            Event::Start(element) => {
                depth += 1;
                match (element.local_name().as_ref(), &mut case) {
                    ("testcase", _) => case = Some(begin_case(&element)),
                    ("failure" | "error", Some((name, _))) if is_load_failure(name, &element) => {
                        (case, report.unfinished) = (None, true);
                    }
                    ("failure" | "error", Some((_, result))) => *result = TestCounts::FAILED,
                    ("skipped", Some((_, result))) if result.failed == 0 => {
                        *result = TestCounts::SKIPPED
                    }
                    _ => {}
                }
            }
            Event::End(element) => {
                if let Some((name, result)) =
                    case.take_if(|_| element.local_name().as_ref() == "testcase")
                {
                    report.totals.add(result);
                    report.name(name, result);
                }
                depth = depth.checked_sub(1)?;
                if depth == 0 {
                    return reader.buffer_position().try_into().ok();
                }
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// Runners report a file that cannot be loaded as a failed test, which rightly vanishes
/// once the code is fixed. These are the forms of pytest, unittest, Jest, Go, and of
/// Node and Vitest, which name it after the file.
fn is_load_failure(name: &str, failure: &BytesStart<'_>) -> bool {
    let extension =
        name.rsplit_once('.').filter(|_| !name.contains(' ')).map(|(_, extension)| extension);
    attribute(failure, "message").is_some_and(|message| message == "collection failure")
        || name.contains("._FailedTest::")
        || name.contains("Test suite failed to run")
        || name == "TestMain"
        || matches!(extension, Some("js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx"))
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Option<String> {
    let raw = element.try_get_attribute(name).ok()??.value;
    Some(quick_xml::escape::unescape(&raw).map_or_else(|_| raw.to_string(), String::from))
}

fn begin_case(element: &BytesStart<'_>) -> (String, TestCounts) {
    let attribute = |name| attribute(element, name);
    let name = attribute("name").unwrap_or_default();
    let class = attribute("classname").filter(|class| !class.is_empty());
    // GoogleTest and CTest mark a test that did not run by an attribute.
    let skipped = matches!(attribute("status").as_deref(), Some("notrun" | "disabled" | "skipped"));
    let result = if skipped { TestCounts::SKIPPED } else { TestCounts::PASSED };
    (class.map_or(name.clone(), |class| format!("{class}::{name}")), result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_kind_of_result() {
        let xml = r#"<?xml version="1.0"?><testsuites><testsuite name="s">
            <testcase classname="m" name="a &amp; b"/>
            <testcase name="fails"><failure message="no"><![CDATA[<testcase name="x"/>]]></failure></testcase>
            <testcase name="breaks"><error/></testcase>
            <testcase name="skipped"><skipped/></testcase>
            <testcase name="disabled" status="notrun"/>
            </testsuite></testsuites> 1 < 2 <testsuite><testcase name="later"/></testsuite>"#;
        let mut report = TestReport::default();
        read(xml, &mut report);
        assert_eq!(report.totals, TestCounts { passed: 2, failed: 2, skipped: 2 });
        assert_eq!(report.find("a & b"), TestCounts::PASSED);
        assert!(!report.unfinished);
    }

    #[test]
    fn a_file_that_does_not_load_is_not_a_test() {
        for case in [
            r#"<testcase classname="" name="test_sum"><error message="collection failure"/></testcase>"#,
            r#"<testcase classname="test" name="/tree/sum.test.js"><failure/></testcase>"#,
        ] {
            let mut report = TestReport::default();
            read(&format!("<testsuite>{case}</testsuite>"), &mut report);
            assert!(report.unfinished && report.by_name.is_empty(), "{case}");
        }
    }

    #[test]
    fn a_cut_report_is_unfinished() {
        let mut report = TestReport::default();
        read(r#"<testsuite><testcase name="a"/>"#, &mut report);
        assert!(report.unfinished);
    }
}
