//! Node's own runner. Up to Node 22 it prints TAP. Later versions print the `spec` format, which is
//! read here. The gate cannot add a reporter, because Node refuses to start unless the reporters
//! match the destinations that the command gives.

use std::fs;
use std::path::Path;

use super::{Launch, TestRunner};
use crate::gate::check::Site;
use crate::gate::check::report::{Outcome, TestReport};
use crate::gate::tree::RelPath;
use crate::process::Stream;
use crate::text;

pub(super) struct NodeTest {
    site: Site,
    report: Option<TestReport>,
    /// Other programs print such marks too, so these count only once Node's summary follows.
    pending: TestReport,
    parents: Vec<String>,
    /// Whether the next line repeats a failure. Node's closing list prints each failure again,
    /// after a `test at` line.
    is_repeat: bool,
}

impl NodeTest {
    pub(super) fn new(site: &Site) -> Self {
        let (pending, parents) = Default::default();
        Self { site: site.clone(), report: None, pending, parents, is_repeat: false }
    }
}

impl TestRunner for NodeTest {
    fn cues(&self) -> &'static [&'static str] {
        &["✔", "✖", "▶", "﹣", "⚠", "ℹ", "test at "]
    }

    fn read_line(&mut self, stream: Stream, line: &str) {
        if stream != Stream::Stdout
            || std::mem::replace(&mut self.is_repeat, line.starts_with("test at "))
        {
            return;
        }
        if line.starts_with("ℹ tests ") {
            self.parents.clear();
            return self.report.get_or_insert_default().merge(std::mem::take(&mut self.pending));
        }
        let text = line.trim_start_matches(' ');
        let depth = (line.len() - text.len()) / 2;
        let Some((mark, title)) = text.split_once(' ').filter(|_| depth <= self.parents.len())
        else {
            return;
        };
        let outcome = match mark {
            "✔" | "▶" => Outcome::Passed,
            "✖" if title != "failing tests:" => Outcome::Failed,
            "﹣" | "⚠" => Outcome::Skipped,
            _ => return,
        };
        let (name, ending) = split_at_duration(title);
        if mark == "▶" && ending.is_none() {
            self.parents.truncate(depth);
            return self.parents.push(name.to_owned());
        }
        // A reason after the duration marks a test that is skipped or still to do.
        let is_set_aside = ending.is_some_and(|ending| ending.starts_with(" #"));
        let outcome = if is_set_aside { Outcome::Skipped } else { outcome };
        let is_parent = self.parents.len() > depth;
        self.parents.truncate(depth);
        let path = [&self.parents[..], &[name.to_owned()]].concat().join(" > ");
        if is_parent {
            self.pending.add_uncounted(&path, outcome);
        } else {
            add(&mut self.pending, &path, outcome, &self.site);
        }
    }

    fn finish(self: Box<Self>, _: &Launch) -> Option<TestReport> {
        self.report
    }
}

/// Splits `adds (1.25ms) # TODO` into the name and what follows the duration.
fn split_at_duration(title: &str) -> (&str, Option<&str>) {
    let split = title.rsplit_once("ms)").and_then(|(start, ending)| {
        let (name, number) = start.rsplit_once(" (")?;
        number.parse::<f64>().is_ok().then_some((name, Some(ending)))
    });
    split.unwrap_or((title, None))
}

/// Adds a result of Node's, in any format. Node reports a file as a test when the file fails
/// outside its tests, or ends without running any.
pub(super) fn add(report: &mut TestReport, name: &str, outcome: Outcome, site: &Site) {
    match file_of_tests(name, site) {
        Some(file) => add_file(report, &file, outcome),
        None => report.add(name, outcome),
    }
}

pub(super) fn add_file(report: &mut TestReport, file: &RelPath, outcome: Outcome) {
    if outcome == Outcome::Failed {
        report.add_broken(&file.to_string());
    } else {
        report.add_silent(&file.to_string());
    }
}

/// The path of `name`, if it is a file that declares tests. A plain script gives `None`, because
/// the script itself counts as one test.
pub(super) fn file_of_tests(name: &str, site: &Site) -> Option<RelPath> {
    let path = Path::new(name);
    if !matches!(path.extension()?.to_str()?, "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" | "tsx") {
        return None;
    }
    let file = RelPath::parse(path.strip_prefix(&site.inner_path).unwrap_or(path))?;
    let on_host = site.host_path.join(&file);
    if !fs::symlink_metadata(&on_host).is_ok_and(|it| it.is_file()) {
        // It may be lent, or be named from a package's own directory.
        let is_named_as_one = name.contains(".test.") && !name.contains(' ');
        return (path.is_absolute() || is_named_as_one).then_some(file);
    }
    let source = text::read(&on_host).ok()?;
    let declares = |line: &str| {
        ["test(", "it(", "describe("].iter().any(|call| line.trim_start().starts_with(call))
    };
    (source.contains("node:test") || source.lines().any(declares)).then_some(file)
}
