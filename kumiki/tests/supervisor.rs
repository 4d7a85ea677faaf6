//! What the supervisor signs, and what it has to read to do so.

#![cfg(all(feature = "gate", feature = "audit"))]

use std::fs;
use std::path::PathBuf;

use kumiki::agent_connector::Invocation;
use kumiki::agent_connector::gate::{Contract, Outcome, OutcomeKind};
use kumiki::agent_connector::pev::{Engine, Engines, Job};
use kumiki::agent_connector::testing::{ScriptedAgent, ScriptedTurn};
use kumiki::audit::{self, Event, Log, SignerKey};
use kumiki::{Receipt, Supervised, SupervisedStep, Supervisor};
use serde_json::json;
use tracing_subscriber::fmt::format::FmtSpan;

const FIX: &str = "echo new > answer";

/// A small workspace, and a state directory.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.path("workspace")).unwrap();
        fs::write(project.path("workspace/answer"), "old\n").unwrap();
        let has_new: &[&str] = match cfg!(windows) {
            true => &["cmd", "/d", "/c", "has-new.cmd"],
            false => &["grep", "-q", "new", "answer"],
        };
        let batch = "set /p answer=<answer\r\nif not \"%answer:~0,3%\"==\"new\" exit 1\r\n";
        fs::write(project.path("workspace/has-new.cmd"), batch).unwrap();
        let contract = json!({
            "task": "t", "writable": ["answer"], "maxAttempts": 1,
            "checks": [{"name": "new", "command": has_new}],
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

    fn contract(&self) -> Contract {
        Contract::load(self.path("contract.json")).unwrap()
    }

    /// A run as a host leaves it that is killed before it signs.
    async fn run_unsigned(&self, script: &str) -> Outcome {
        let agent = Invocation::new(ScriptedAgent::new([ScriptedTurn::new().shell(script)]));
        self.open().unwrap().gate().run(&self.contract(), &agent).await.unwrap()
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

#[tokio::test]
async fn receipts_outlast_pruning_and_runs_go_on() {
    let project = Project::new();
    let old = project.run(FIX).await;
    let small_segments = Log::builder().segment_bytes(1).open(project.path("state/audit")).unwrap();
    let cut =
        small_segments.append(Event::new("Gate", "check", audit::Outcome::Started)).unwrap().seq;
    let supervisor = project.open().unwrap();
    assert_eq!(supervisor.prune_log(cut, None).await.unwrap().start, cut);

    let receipt = Receipt::verify_file(old.receipt.unwrap(), &supervisor.verifier_key()).unwrap();
    assert!(
        supervisor.log().verification().checkpoint(receipt.checkpoint()).run().unwrap().is_valid()
    );
    let error = supervisor.reopen(&receipt.verdict().run_id).await.unwrap_err();
    assert!(error.to_string().contains("the pruned log no longer has its verdict"), "{error}");
    let new = project.run(FIX).await.outcome.verdict().run_id.clone();
    assert!(matches!(supervisor.reopen(&new).await.unwrap().outcome, Outcome::Accepted(_)));
}

#[cfg(feature = "audit-witness")]
#[tokio::test]
async fn a_receipt_meets_a_policy_only_once_it_is_witnessed() {
    use kumiki::audit::{Policy, Witness, WitnessResponse, Witnesses};

    let project = Project::new();
    let (run, supervisor) = (project.run(FIX).await, project.open().unwrap());
    let key = supervisor.verifier_key();
    let origin = supervisor.log().origin(&key).unwrap();
    let witness =
        Witness::open(project.path("witness"), SignerKey::generate("w").unwrap()).unwrap();
    let witness = witness.log(&origin, key.clone());
    let policy = Policy::parse(format!("log {key}\nwitness w {} direct\nquorum w", witness.key()));
    let policy = policy.unwrap().origin(origin);
    let verify = || Receipt::verify_file_with(run.receipt.as_ref().unwrap(), &policy);

    let down = Witnesses::new(policy.clone())
        .transport(|_: &str, _: &str, _| Ok(WitnessResponse::new(503, "")));
    assert!(supervisor.witness(&run.outcome, &down).await.unwrap_err().is_refused());
    assert!(verify().unwrap_err().is_refused());
    let up =
        down.transport(move |_: &str, body: &str, _| Ok(witness.add_checkpoint(body.as_bytes())));
    assert!(supervisor.witness(&run.outcome, &up).await.unwrap().is_empty());
    assert_eq!(verify().unwrap().verdict(), run.outcome.verdict());
    assert!(supervisor.reopen(&run.outcome.verdict().run_id).await.is_ok());
}

#[tokio::test]
async fn no_run_but_an_accepted_one_is_attested() {
    let (project, signer) = (Project::new(), SignerKey::generate("team").unwrap());
    for script in [FIX, "echo x > answer", "exit 1"] {
        let path = project.run(script).await.receipt.unwrap();
        let receipt = Receipt::verify_file(path, &project.open().unwrap().verifier_key()).unwrap();
        let refused = receipt.attest(&signer).err().map(|error| error.is_refused());
        assert_eq!(refused, (script != FIX).then_some(true), "{script}");
    }
}

#[tokio::test]
#[ignore = "needs root, and the programs that .ci/witness-tools installs"]
async fn cosign_verifies_an_attestation_offline() {
    let project = Project::new();
    let (run, supervisor) = (project.run(FIX).await, project.open().unwrap());
    let Outcome::Accepted(accepted) = &run.outcome else { panic!("{:?}", run.outcome) };
    let envelope = supervisor.attest(accepted).await.unwrap();
    fs::write(project.path("envelope.json"), envelope.to_string()).unwrap();

    let tools = std::env::var_os("KUMIKI_TEST_WITNESS_TOOLS").expect("see .ci/witness-tools");
    let verifies = |key: &audit::VerifierKey, subject: &[&str]| {
        fs::write(project.path("key.pem"), key.to_pem()).unwrap();
        let mut cosign = std::process::Command::new("unshare");
        cosign.arg("--net").arg(PathBuf::from(&tools).join("bin/cosign"));
        cosign.args(["verify-blob-attestation", "--key", "key.pem", "--insecure-ignore-tlog"]);
        cosign.args(["--type", "https://in-toto.io/attestation/test-result/v0.1"]);
        cosign.args(["--signature", "envelope.json"]).args(subject);
        cosign
            .current_dir(project.path(""))
            .env("HOME", project.path(""))
            .status()
            .unwrap()
            .success()
    };
    let (key, report) = (supervisor.verifier_key(), accepted.report());
    let patch = report.patch.as_ref().unwrap().to_str().unwrap();
    let tree = report.verdict.judged_tree.unwrap().to_string();
    assert!(verifies(&key, &[patch]));
    assert!(verifies(&key, &["--digest", &tree, "--digestAlg", "sha256"]));
    assert!(!verifies(&key, &["contract.json"]));
    assert!(!verifies(&SignerKey::generate("kumiki-gate").unwrap().verifier_key(), &[patch]));
}

#[tokio::test]
async fn a_run_made_step_by_step_is_signed_and_released() {
    let project = Project::new();
    let supervisor = project.open().unwrap();
    let SupervisedStep::Open(run) = supervisor.prepare(&project.contract()).await.unwrap() else {
        panic!("the baseline fails, so an attempt can be made");
    };
    fs::write(run.dir().join("answer"), "new\n").unwrap();
    let SupervisedStep::Ended(ended) = run.judge().await.unwrap() else { panic!("it is open") };
    let Outcome::Accepted(accepted) = &ended.outcome else { panic!("{:?}", ended.outcome) };
    assert!(supervisor.release(accepted).await.unwrap().is_judged_tree);
    let receipt = Receipt::verify_file(ended.receipt.unwrap(), &supervisor.verifier_key()).unwrap();
    receipt.verify_tree(project.path("workspace")).unwrap();
}

#[tokio::test]
async fn a_failure_to_sign_keeps_the_outcome_and_its_cause_and_nothing_is_released_unsigned() {
    let project = Project::new();
    let (outcome, supervisor) = (project.run_unsigned(FIX).await, project.open().unwrap());
    let obstacle = outcome.report().run_dir.join("receipt.tmp");
    fs::create_dir(&obstacle).unwrap();

    let error = supervisor.sign(outcome).await.unwrap_err();
    assert_eq!(error.io_kind(), Some(fs::File::create(&obstacle).unwrap_err().kind()), "{error}");
    let Some(Outcome::Accepted(accepted)) = error.unsigned_outcome() else { panic!("{error}") };
    assert!(supervisor.release(accepted).await.is_err());
    assert_eq!(fs::read_to_string(project.path("workspace/answer")).unwrap(), "old\n");

    fs::remove_dir(obstacle).unwrap();
    let _ = supervisor.release(accepted).await.unwrap();
    assert!(accepted.report().run_dir.join("receipt.tlog-proof").is_file());
}

#[tokio::test]
async fn a_job_that_cannot_write_its_artifacts_keeps_its_outcome() {
    let project = Project::new();
    let artifacts = project.path("workspace/.pev-artifacts");
    fs::create_dir_all(artifacts.join("recap.log/obstacle")).unwrap();
    fs::write(artifacts.join("plan.md"), "# Plan\n## File-level changes\n- [ ] answer\n").unwrap();
    let agent = Invocation::new(ScriptedAgent::new([ScriptedTurn::new().shell(FIX)]));
    let engines = Engines::from_vars(Some(Engine::Claude), |_| None).unwrap().claude(agent);
    let (job, supervisor) =
        (Job::load(project.path("workspace")).unwrap(), project.open().unwrap());

    let error = supervisor.run_pev(&job, project.contract(), &engines).await.unwrap_err();
    let outcome = error.unsigned_outcome().unwrap_or_else(|| panic!("{error}"));
    assert!(matches!(outcome, Outcome::Accepted(_)), "{outcome:?}");
    assert!(error.to_string().contains(&outcome.verdict().run_id), "{error}");
    assert!(error.to_string().contains("recap.log") && error.io_kind().is_some(), "{error}");
    assert!(supervisor.sign(outcome.clone()).await.unwrap().receipt.unwrap().is_file());
}

#[tokio::test]
async fn long_work_is_in_spans_that_name_the_run_and_not_the_command() {
    let project = Project::new();
    let file = fs::File::create(project.path("spans")).unwrap();
    let subscriber = tracing_subscriber::fmt().with_span_events(FmtSpan::NEW).with_writer(file);
    tracing::subscriber::set_global_default(subscriber.finish()).unwrap();

    let supervisor = project.open().unwrap();
    let agent = Invocation::new(ScriptedAgent::new([ScriptedTurn::new().shell(FIX)]));
    let run = supervisor.run(&project.contract(), &agent).await.unwrap();
    let Outcome::Accepted(accepted) = &run.outcome else { panic!("{:?}", run.outcome) };
    let _ = supervisor.release(accepted).await.unwrap();

    let spans = fs::read_to_string(project.path("spans")).unwrap();
    let named = format!("{{run_id={:?}}}", run.outcome.verdict().run_id);
    for span in [
        format!("gate.baseline{named}:gate.check{{name=\"new\"}}"),
        format!("gate.attempt{named}:agent.turn"),
        format!("gate.release{named}"),
        "audit.sign".to_owned(),
    ] {
        assert!(spans.contains(&span), "no {span} in {spans}");
    }
    assert!(!spans.contains(FIX));
}
