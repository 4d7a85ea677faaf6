//! What the supervisor signs, and what it has to read to do so.

#![cfg(all(unix, feature = "gate", feature = "audit"))]

use std::fs;
use std::path::PathBuf;

use kumiki::agent_connector::gate::{Contract, Outcome, OutcomeKind};
use kumiki::agent_connector::{CommandLine, Invocation};
use kumiki::audit::{self, Event, Log, SignerKey};
use kumiki::{Receipt, Supervised, Supervisor};
use serde_json::json;

const FIX: &str = "echo new > answer";

/// A workspace of one file, and a state directory.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.path("workspace")).unwrap();
        fs::write(project.path("workspace/answer"), "old\n").unwrap();
        let contract = json!({
            "task": "t", "writable": ["answer"], "maxAttempts": 1,
            "checks": [{"name": "new", "command": ["grep", "-q", "new", "answer"]}],
        });
        fs::write(project.path("contract.json"), contract.to_string()).unwrap();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn open(&self) -> kumiki::Result<Supervisor> {
        Supervisor::open(self.path("workspace"), self.path("state"))
    }

    /// A run as a host leaves it that is killed before it signs.
    async fn run_unsigned(&self, script: &str) -> Outcome {
        let contract = Contract::load(self.path("contract.json")).unwrap();
        let agent = Invocation::new(CommandLine::new("sh").args(["-c", script]));
        self.open().unwrap().gate().run(&contract, &agent).await.unwrap()
    }

    async fn run(&self, script: &str) -> Supervised {
        let outcome = self.run_unsigned(script).await;
        self.open().unwrap().sign(outcome).await.unwrap()
    }

    fn log(&self) -> Log {
        Log::open(self.path("state/audit")).unwrap()
    }

    fn append_other_runs(&self, count: u64) {
        let step = |n: u64| {
            Event::new("Gate", "check", audit::Outcome::Started)
                .detail(json!({"runId": n.to_string()}))
        };
        self.log().append_batch((0..count).map(step)).unwrap();
    }
}

#[tokio::test]
async fn a_verdict_without_a_receipt_gets_one_when_it_is_reopened() {
    for (script, kind) in [(FIX, OutcomeKind::Accepted), ("echo x > answer", OutcomeKind::Rejected)]
    {
        let project = Project::new();
        let verdict = project.run_unsigned(script).await.verdict().clone();
        let supervisor = project.open().unwrap();
        let (one, other) =
            tokio::join!(supervisor.reopen(&verdict.run_id), supervisor.reopen(&verdict.run_id));
        let path = one.unwrap().receipt.unwrap();
        assert_eq!(other.unwrap().receipt.as_ref(), Some(&path));
        let receipt = Receipt::verify_file(path, &supervisor.verifier_key()).unwrap();
        assert_eq!((receipt.outcome(), receipt.verdict()), (kind, &verdict));
    }
}

#[tokio::test]
async fn a_run_with_two_verdicts_gets_no_receipt() {
    let project = Project::new();
    let verdict = project.run_unsigned(FIX).await.verdict().clone();
    project.append_other_runs(300);
    let again = Event::new("Gate", "verdict", audit::Outcome::Success).detail(&verdict);
    project.log().append(again).unwrap();
    let error = project.open().unwrap().reopen(&verdict.run_id).await.unwrap_err();
    assert!(error.is_refused() && error.to_string().contains("and no other"), "{error}");
}

#[tokio::test]
async fn an_entry_by_another_is_never_signed_whoever_else_has_signed_it() {
    let project = Project::new();
    let _ = project.run(FIX).await;
    let (outcome, supervisor) = (project.run_unsigned(FIX).await, project.open().unwrap());
    project.log().append(Event::new("someone", "edit", audit::Outcome::Success)).unwrap();
    project.log().checkpoint(&SignerKey::generate("kumiki-gate").unwrap()).unwrap();
    for error in [supervisor.sign(outcome).await.unwrap_err(), project.open().unwrap_err()] {
        assert!(error.is_refused() && error.to_string().contains("is by `someone`"), "{error}");
    }
}

/// Any reading of the whole log would stumble over the entry that this test damages.
#[tokio::test]
async fn runs_reopening_and_orphans_do_not_read_what_was_signed_before() {
    let project = Project::new();
    let first = project.run(FIX).await.outcome.verdict().run_id.clone();
    project.append_other_runs(3000);
    let _ = project.run(FIX).await;
    let segment = project.path("state/audit/00000000000000000000.jsonl");
    fs::write(&segment, fs::read_to_string(&segment).unwrap().replace(r#""1500""#, r#""15xx""#))
        .unwrap();
    assert!(!project.log().reader().verify().unwrap().is_valid());

    fs::create_dir(project.path("state/scratch/orphan")).unwrap();
    assert!(matches!(project.run(FIX).await.outcome, Outcome::Accepted(_)));
    let supervisor = project.open().unwrap();
    assert!(matches!(supervisor.reopen(&first).await.unwrap().outcome, Outcome::Accepted(_)));
    let actions = |run_id: &str| -> Vec<String> {
        let entries = supervisor.entries_of(run_id).unwrap();
        entries.iter().map(|entry| entry.action().to_owned()).collect()
    };
    assert_eq!(actions("orphan"), ["verdict"]);
    assert_eq!([&actions(&first)[0], actions(&first).last().unwrap()], ["prepare", "verdict"]);
}
