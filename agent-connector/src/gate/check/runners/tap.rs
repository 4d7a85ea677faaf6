//! The Test Anything Protocol, as Node, tape, Perl, Bats and hand-written scripts print it.

use super::{Launch, TestRunner, mocha, node_test};
use crate::Result;
use crate::gate::check::Site;
use crate::gate::check::report::{Outcome, TestReport};
use crate::process::Stream;

const MAX_DEPTH: usize = 64;

pub(super) struct Tap {
    site: Site,
    report: Option<TestReport>,
    document: Document,
}

/// The output of one producer.
#[derive(Default)]
struct Document {
    has_version: bool,
    plan: Option<u64>,
    /// How many points there were at the top level, which is what the plan counts.
    points: u64,
    tests: TestReport,
    /// The names from `# Subtest:` lines, by depth.
    parents: Vec<String>,
    has_subtests: bool,
    /// The last point. The block of YAML after it may yet say that it is a suite.
    last: Option<Point>,
    /// The indentation of the block of YAML that is being passed over.
    yaml: Option<usize>,
    /// The current tape test, and its worst outcome so far. tape prints a point for each assertion,
    /// with text that depends on the result, so points cannot serve as test names. The comment
    /// above them names the test instead. tape is recognized by a comment before the first point.
    heading: Option<(String, Option<Outcome>)>,
    by_heading: TestReport,
}

struct Point {
    name: String,
    depth: usize,
    outcome: Outcome,
    is_parent: bool,
}

impl Tap {
    pub(super) fn new(site: &Site) -> Self {
        Self { site: site.clone(), report: None, document: Document::default() }
    }

    fn end_document(&mut self) {
        if let Some(report) = std::mem::take(&mut self.document).finish(&self.site) {
            self.report.get_or_insert_default().merge(report);
        }
    }
}

impl TestRunner for Tap {
    /// Perl's harnesses print only a summary unless they are told to be verbose.
    fn ask(&mut self, launch: &mut Launch) -> Result<()> {
        launch.set_default("HARNESS_VERBOSE", "1");
        launch.shim("prove", "set -- --verbose \"$@\"\n")
    }

    fn cues(&self) -> &'static [&'static str] {
        if self.document.yaml.is_some() {
            return &[""];
        }
        &["ok ", "1..", "TAP version", "# ", "  ---", "Bail out!"]
    }

    fn read_line(&mut self, stream: Stream, line: &str) {
        if stream != Stream::Stdout || self.document.read_yaml(line) {
            return;
        }
        let text = line.trim_start_matches(' ');
        let depth = ((line.len() - text.len()) / 4).min(MAX_DEPTH);
        if line.starts_with("TAP version ") {
            self.end_document();
            self.document.has_version = true;
        } else if let Some(count) = plan(line) {
            if self.document.plan.is_some() {
                self.end_document();
            }
            self.document.plan = Some(count);
        } else if let Some((number, name, outcome)) = point(text) {
            if depth == 0 && number == 1 && self.document.points > 0 {
                self.end_document();
            }
            self.document.add_point(name, depth, outcome, &self.site);
        } else if let Some(comment) = text.strip_prefix("# ") {
            self.document.add_comment(comment, depth);
        } else if text.starts_with("Bail out!") {
            self.document.tests.cut_short = true;
        }
    }

    fn retells(&self) -> bool {
        true
    }

    fn finish(mut self: Box<Self>, _: &Launch) -> Option<TestReport> {
        self.end_document();
        self.report
    }
}

impl Document {
    /// Returns whether the line belongs to a block of YAML, whose messages can look like anything.
    fn read_yaml(&mut self, line: &str) -> bool {
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        let Some(last) = &mut self.last else { return false };
        match self.yaml {
            None if text == "---" && indent > 0 => self.yaml = Some(indent),
            None => return false,
            Some(block) if indent < block && !text.is_empty() => {
                self.yaml = None;
                return false;
            }
            Some(block) if indent == block && text == "..." => self.yaml = None,
            Some(block) => last.is_parent |= indent == block && text == "type: 'suite'",
        }
        true
    }

    fn add_comment(&mut self, comment: &str, depth: usize) {
        if let Some(name) = comment.strip_prefix("Subtest: ") {
            self.has_subtests = true;
            self.parents.resize(depth, String::new());
            self.parents.push(description(name).0);
        } else if self.heading.is_some() || (self.has_version && self.points == 0) {
            self.end_heading();
            self.heading = Some((comment.to_owned(), None));
        }
    }

    fn end_heading(&mut self) {
        if let Some((name, Some(outcome))) = self.heading.take() {
            self.by_heading.add(&name, outcome);
        }
    }

    fn add_point(&mut self, name: String, depth: usize, outcome: Outcome, site: &Site) {
        let is_parent = self.last.as_ref().is_some_and(|last| last.depth > depth);
        self.end_point(site);
        self.points += u64::from(depth == 0);
        if let Some((_, worst)) = &mut self.heading {
            *worst = Some(outcome).max(*worst);
        }
        self.parents.truncate(depth);
        let name = [&self.parents[..], &[name]].concat().join(" > ");
        self.last = Some(Point { name, depth, outcome, is_parent });
    }

    fn end_point(&mut self, site: &Site) {
        let Some(Point { name, outcome, is_parent, .. }) = self.last.take() else { return };
        if is_parent {
            self.tests.add_uncounted(&name, outcome);
        } else if outcome == Outcome::Failed && mocha::is_pseudo_test(&name) {
            self.tests.add_broken(&name);
        } else if name.is_empty() {
            self.tests.add_unnamed(outcome.counts());
        } else if self.has_subtests {
            node_test::add(&mut self.tests, &name, outcome, site);
        } else {
            self.tests.add(&name, outcome);
        }
    }

    /// `None` if this was not TAP: any program may print a range, or the word `ok`.
    fn finish(mut self, site: &Site) -> Option<TestReport> {
        if !self.has_version && (self.plan.is_none() || self.points == 0) {
            return None;
        }
        self.end_point(site);
        let is_tape = self.heading.is_some() && !self.has_subtests;
        self.end_heading();
        let cut_short = self.tests.cut_short || self.plan.is_none_or(|plan| self.points < plan);
        let mut report = if is_tape { self.by_heading } else { self.tests };
        report.cut_short = cut_short;
        Some(report)
    }
}

/// `1..4`
fn plan(line: &str) -> Option<u64> {
    line.strip_prefix("1..")?.split('#').next()?.trim_end().parse().ok()
}

/// `not ok 2 - adds # TODO`
fn point(text: &str) -> Option<(u64, String, Outcome)> {
    let (rest, outcome) = match text.strip_prefix("not ") {
        Some(rest) => (rest, Outcome::Failed),
        None => (text, Outcome::Passed),
    };
    let rest = rest.strip_prefix("ok ")?;
    let (number, rest) = rest.split_once(' ').unwrap_or((rest, ""));
    let number = number.parse().ok()?;
    let (name, is_set_aside) = description(rest.strip_prefix("- ").unwrap_or(rest));
    Some((number, name, if is_set_aside { Outcome::Skipped } else { outcome }))
}

/// The name in a description, and whether a directive says that it is skipped or still to do.
fn description(text: &str) -> (String, bool) {
    let text = format!(" {text}");
    let (name, directive) = text.split_once(" # ").unwrap_or((&text, ""));
    let directive = directive.to_ascii_lowercase();
    let is_set_aside = directive.starts_with("skip") || directive.starts_with("todo");
    (name.trim().replace("\\#", "#").replace("\\\\", "\\"), is_set_aside)
}

#[cfg(test)]
mod tests {
    use super::super::tests::{names, read};
    use crate::gate::verdict::TestCounts;

    #[test]
    fn directives_and_diagnostics_are_not_results() {
        let report = read(
            "1..4\nok 1 - a \\# b # time=3ms\nnot ok 2 - c\n  ---\n  got: |\n    ok 9 - inner\n  ...\n\
             not ok 3 - d # TODO later\nok 4 # SKIP no network\n",
        )
        .unwrap();
        assert_eq!(names(&report), ["a # b", "c", "d"]);
        assert_eq!(report.totals, TestCounts { passed: 1, failed: 1, skipped: 2 });
        assert!(!report.cut_short);
    }

    #[test]
    fn each_document_is_held_to_its_own_plan() {
        for (output, cut_short) in [
            ("ok 1 a\n1..1\nok 1 b\n1..1\n1..1\nok 1 c\n", false),
            ("1..2\nok 1 a\n1..1\nok 1 b\n", true),
            ("TAP version 13\nok 1 a\n", true),
            ("1..1\nok 1 a\nBail out! no database\n", true),
        ] {
            assert_eq!(read(output).unwrap().cut_short, cut_short, "{output}");
        }
    }
}
