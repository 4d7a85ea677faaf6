//! `go test`, which is given `-v`. That only adds lines, whereas `-json` would break a script that
//! reads the output. Where the command itself asks for `-json`, its events are read.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::junit::Case;
use super::{Launch, TestRunner, events};
use crate::Result;
use crate::gate::check::report::{Outcome, TestReport};
use crate::process::Stream;

#[derive(Default)]
pub(super) struct Go {
    report: Option<TestReport>,
    /// The packages that have not ended. In text, a package is named only at its end.
    open: BTreeMap<String, Package>,
    /// Without `-v`, Go names only the tests that fail, which would later look missing.
    is_verbose: bool,
}

#[derive(Default)]
struct Package {
    tests: TestReport,
    running: BTreeSet<String>,
    /// The test binary printed its last line, so no panic or exit stopped it.
    has_finished: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: Option<String>,
    output: Option<String>,
}

impl TestRunner for Go {
    fn ask(&mut self, launch: &mut Launch) -> Result<()> {
        launch.shim("go", include_str!("hooks/go.sh"))
    }

    fn cues(&self) -> &'static [&'static str] {
        &["=== RUN", "PASS", "FAIL", "SKIP", "ok  \t", "\"Action\":"]
    }

    fn read_line(&mut self, stream: Stream, line: &str) {
        if stream != Stream::Stdout {
            return;
        }
        if !line.starts_with("{\"") {
            self.read_text(line);
        } else if let Ok(event) = serde_json::from_str(line) {
            self.read_event(event);
        }
    }

    fn finish(mut self: Box<Self>, launch: &Launch) -> Option<TestReport> {
        // A test binary that is run by itself prints no line for its package.
        while let Some((name, package)) = self.open.pop_first() {
            if !package.running.is_empty() || package.tests.totals.total() > 0 {
                let report = self.report.get_or_insert_default();
                report.cut_short |= !package.has_finished;
                package.add_to(report, &name, false);
            }
        }
        self.report.filter(|_| self.is_verbose || events::has(launch, "go"))
    }
}

impl Go {
    fn read_text(&mut self, line: &str) {
        if let Some(test) = line.strip_prefix("=== RUN   ") {
            self.start_test("", test);
        } else if let Some((test, outcome)) = result(line) {
            self.end_test("", test, outcome);
        } else if matches!(line, "PASS" | "FAIL") {
            self.package("").has_finished = true;
        } else if let Some((word @ ("ok  " | "FAIL"), rest)) = line.split_once('\t') {
            let name = rest.split(['\t', ' ']).next().unwrap_or(rest);
            let package = self.open.remove("").unwrap_or_default();
            self.end_package(name, package, word != "FAIL");
        }
    }

    fn read_event(&mut self, Event { action, package, test, output }: Event) {
        self.is_verbose = true;
        match (action.as_str(), test) {
            ("run", Some(test)) => self.start_test(&package, &test),
            ("pass", Some(test)) => self.end_test(&package, &test, Outcome::Passed),
            ("fail", Some(test)) => self.end_test(&package, &test, Outcome::Failed),
            ("skip", Some(test)) => self.end_test(&package, &test, Outcome::Skipped),
            // Go makes no event of a result that follows output without a line ending.
            ("output", Some(test)) => {
                let printed = output.as_deref().and_then(|line| result(line.trim_end()));
                if let Some((_, outcome)) = printed.filter(|(name, _)| *name == test) {
                    self.end_test(&package, &test, outcome);
                }
            }
            ("output", None) if matches!(output.as_deref(), Some("PASS\n" | "FAIL\n")) => {
                self.package(&package).has_finished = true;
            }
            ("pass" | "fail", None) => {
                let ended = self.open.remove(&package).unwrap_or_default();
                self.end_package(&package, ended, action == "pass");
            }
            _ => {}
        }
    }

    fn package(&mut self, name: &str) -> &mut Package {
        self.open.entry(name.to_owned()).or_default()
    }

    fn start_test(&mut self, package: &str, test: &str) {
        self.is_verbose = true;
        let package = self.package(package);
        package.has_finished = false;
        package.running.insert(test.to_owned());
    }

    fn end_test(&mut self, package: &str, test: &str, outcome: Outcome) {
        let package = self.package(package);
        if package.running.remove(test) {
            package.tests.add(test, outcome);
        }
    }

    fn end_package(&mut self, name: &str, package: Package, has_passed: bool) {
        let report = self.report.get_or_insert_default();
        let totals = package.tests.totals;
        if !has_passed && (!package.has_finished || totals.failed == 0) {
            report.add_broken(name);
        } else if has_passed && !package.has_finished && totals.total() == 0 {
            report.add_silent(name);
        }
        let is_sound = has_passed && package.has_finished && package.running.is_empty();
        package.add_to(report, name, is_sound);
    }
}

impl Package {
    /// Adds the package's tests to `report`. If the package passed and finished (`is_sound`),
    /// failures in its output are ignored. They come from inner tests that its own tests ran and
    /// expected to fail.
    fn add_to(self, report: &mut TestReport, name: &str, is_sound: bool) {
        let interrupted = self.running.iter().map(|test| (test.as_str(), Outcome::Failed));
        for (test, outcome) in self.tests.results().chain(interrupted) {
            if !(is_sound && outcome == Outcome::Failed) {
                report.add(format!("{name}::{test}").trim_start_matches("::"), outcome);
            }
        }
    }
}

/// `--- PASS: TestSum (0.00s)`, which may follow output that did not end its line.
fn result(line: &str) -> Option<(&str, Outcome)> {
    let rest = line.strip_suffix("s)")?.rsplit_once("--- ")?.1;
    let (word, rest) = rest.split_once(": ")?;
    let outcome = match word {
        "PASS" => Outcome::Passed,
        "FAIL" => Outcome::Failed,
        "SKIP" => Outcome::Skipped,
        _ => return None,
    };
    Some((rest.rsplit_once(" (")?.0, outcome))
}

/// Whether gotestsum or go-junit-report made up this failed case for a package.
pub(super) fn is_pseudo_test(case: &Case) -> bool {
    matches!(case.name.as_str(), "TestMain" | "[build failed]" | "[setup failed]")
}
