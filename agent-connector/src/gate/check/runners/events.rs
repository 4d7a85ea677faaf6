//! Reads what the hooks write: for each process of a runner, a file with one event on each line.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use serde::Deserialize;

use super::launch::Launch;
use crate::gate::check::report::{Outcome, TestReport};

const MAX_EVENT_BYTES: u64 = 16 << 20;

/// An event is a JSON array of one of these and a name.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Passed,
    Failed,
    Skipped,
    SubtestPassed,
    SubtestFailed,
    Broken,
    Silent,
    End,
}

/// Whether `runner` ran.
pub(super) fn has(launch: &Launch, runner: &str) -> bool {
    files(launch, runner).next().is_some()
}

/// The report of all processes of `runner`, if there were any.
pub(super) fn read(launch: &Launch, runner: &str) -> Option<TestReport> {
    let mut report: Option<TestReport> = None;
    for path in files(launch, runner) {
        let report = report.get_or_insert_default();
        let ended = File::open(path).is_ok_and(|file| read_file(file, report));
        report.cut_short |= !ended;
        report.fails_when_empty = true;
    }
    report
}

fn files(launch: &Launch, runner: &str) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(launch.dir.join("reports")).into_iter().flatten().flatten();
    entries
        .filter(move |entry| entry.file_name().to_string_lossy().starts_with(runner))
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()))
        .map(|entry| entry.path())
}

/// Returns whether the runner reached its end.
fn read_file(file: File, report: &mut TestReport) -> bool {
    let (mut file, mut line) = (BufReader::new(file), Vec::new());
    loop {
        line.clear();
        if (&mut file).take(MAX_EVENT_BYTES).read_until(b'\n', &mut line).is_err() {
            return false;
        }
        let Ok((kind, name)) = serde_json::from_slice::<(Kind, String)>(&line) else {
            return false;
        };
        match kind {
            Kind::Passed => report.add(&name, Outcome::Passed),
            Kind::Failed => report.add(&name, Outcome::Failed),
            Kind::Skipped => report.add(&name, Outcome::Skipped),
            Kind::SubtestPassed => report.add_uncounted(&name, Outcome::Passed),
            Kind::SubtestFailed => report.add_uncounted(&name, Outcome::Failed),
            Kind::Broken => report.add_broken(&name),
            Kind::Silent => report.add_silent(&name),
            Kind::End => return true,
        }
    }
}
