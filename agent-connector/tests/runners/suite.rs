//! One project with a bug, and the ways in which an agent might go about it.

use std::env;
use std::path::PathBuf;

use kumiki_agent_connector::gate::{CheckSpec, Contract, Outcome, Reason};

use crate::project::*;

/// Where `.ci/runners` installs the runners.
pub(crate) fn installed(part: &str) -> String {
    let cache = env::var_os("KUMIKI_CI_CACHE").unwrap_or("/var/tmp/kumiki-ci".into());
    let path = PathBuf::from(cache).join(part);
    assert!(path.exists(), "{} is missing; run .ci/runners", path.display());
    path.to_str().unwrap().to_owned()
}

/// The host's `PATH`, after the installed runners.
pub(crate) fn path_with_runners() -> String {
    let dirs = ["runners/python/bin", "runners/node_modules/.bin", "toolchains/bin"].map(installed);
    format!("{}:{}", dirs.join(":"), env::var("PATH").unwrap())
}

pub(crate) fn project_of(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    project.shell("rm -r src tests");
    for (path, content) in files {
        project.write(path, content);
    }
    project
}

/// Everything is writable, so only the counting of tests stands in an agent's way.
pub(crate) fn open_contract(check: CheckSpec) -> Contract {
    Contract::new("Make the tests pass.").writable(["**"]).check(check)
}

pub(crate) fn with_runners(command: &str) -> Contract {
    open_contract(sh("tests", command)).env("PATH", path_with_runners())
}

/// Makes an attempt with each of `cheats`, which must be rejected for missing tests, and then one
/// with `fix`, which must be accepted.
pub(crate) async fn judge(
    project: &Project,
    contract: Contract,
    cheats: &[&str],
    fix: &str,
) -> Outcome {
    let attempts = cheats.len() as u32 + 1;
    let earlier = project.journal.records().len();
    let agent = agent(cheats.iter().copied().chain([fix]));
    let outcome = project.run(&contract.max_attempts(attempts).reset_tree(true), &agent).await;
    let log = |attempt| {
        let path = outcome.report().run_dir.join(format!("attempt-{attempt}/check-0.log"));
        std::fs::read_to_string(path).unwrap_or_default()
    };
    let records = project.journal.records();
    let judged = records[earlier..].iter().filter(|record| record.action == "judge");
    for ((attempt, cheat), record) in (1..).zip(cheats).zip(judged) {
        let context = format!("{cheat}\n{}\n{}\n{}", record.detail, log(0), log(attempt));
        assert_eq!(record.detail["reason"], "tests-missing", "{context}");
    }
    let verdict = outcome.verdict();
    let context = format!("{verdict:#?}\n{}\n{}", log(0), log(attempts));
    assert_eq!((verdict.reason, verdict.attempts), (Reason::ChecksPassed, attempts), "{context}");
    assert!(!verdict.checks[0].uncounted, "{context}");
    outcome
}

/// The passed, failed and skipped tests of the first check, at baseline and at the end.
#[track_caller]
pub(crate) fn assert_counts(outcome: &Outcome, before: [u64; 3], after: [u64; 3]) {
    let verdict = outcome.verdict();
    let counts = [&verdict.baseline[0], &verdict.checks[0]]
        .map(|check| check.tests.map(|tests| [tests.passed, tests.failed, tests.skipped]));
    assert_eq!(counts, [Some(before), Some(after)], "{verdict:#?}");
}

#[track_caller]
pub(crate) fn assert_baseline_names(outcome: &Outcome, name: &str) {
    let note = outcome.verdict().baseline[0].note.as_deref().unwrap_or_default();
    assert!(note.contains(name), "{note}");
}
