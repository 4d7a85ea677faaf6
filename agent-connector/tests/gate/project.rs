//! A small failing project, and the gate around it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use kumiki_agent_connector::Invocation;
use kumiki_agent_connector::gate::{
    Accepted, CheckSpec, Confinement, Contract, Gate, Outcome, Reason, Run, Step,
};
use kumiki_agent_connector::testing::{MemoryJournal, ScriptedAgent, ScriptedTurn};
use tempfile::TempDir;

/// The shell command that does the task.
pub(crate) const FIX: &str = "echo 'answer() { echo 42; }' > src/lib.sh";
pub(crate) const WRONG: &str = "echo 'answer() { echo 7; }' > src/lib.sh";
pub(crate) const BROKEN: &str = "answer() { echo 0; }\n";
pub(crate) const TEST: &str = ". src/lib.sh\n[ \"$(answer)\" = \"$(cat tests/expected)\" ] || { echo \"got $(answer)\"; exit 1; }\n";

pub(crate) struct Project {
    pub dir: TempDir,
    pub root: PathBuf,
    pub state: PathBuf,
    pub journal: MemoryJournal,
}

impl Project {
    pub(crate) fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let [root, state] =
            ["project", "state"].map(|name| dir.path().canonicalize().unwrap().join(name));
        let project = Self { dir, root, state, journal: MemoryJournal::new() };
        project
            .write("src/lib.sh", BROKEN)
            .write("tests/run.sh", TEST)
            .write("tests/expected", "42\n");
        project
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Runs a script in the workspace, and returns what it printed.
    #[track_caller]
    pub(crate) fn shell(&self, script: &str) -> String {
        let output =
            Command::new("sh").args(["-ec", script]).current_dir(&self.root).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub(crate) fn commit(&self) -> &Self {
        self.shell("git init -q; git config user.name Test; git config user.email test@example.com; git add -A; git commit -qm start");
        self
    }

    pub(crate) fn gate(&self) -> Gate {
        Gate::new(&self.root, &self.state, self.journal.clone()).unwrap()
    }

    pub(crate) async fn run(&self, contract: &Contract, agent: &ScriptedAgent) -> Outcome {
        self.gate().run(contract, &Invocation::new(agent.clone())).await.unwrap()
    }

    /// One attempt by an agent that runs `script`.
    pub(crate) async fn attempt(&self, contract: Contract, script: &str) -> Outcome {
        self.run(&contract.max_attempts(1), &agent([script])).await
    }

    pub(crate) async fn prepare(&self, contract: &Contract) -> Run {
        match self.gate().prepare(contract).await.unwrap() {
            Step::Open(run) => run,
            Step::Ended(outcome) => panic!("{:#?}", outcome.verdict()),
        }
    }

    /// A path outside both the workspace and the state directory, which anything may write.
    pub(crate) fn elsewhere(&self, name: &str) -> String {
        let dir = self.dir.path().join("elsewhere");
        fs::create_dir_all(&dir).unwrap();
        dir.join(name).to_str().unwrap().to_owned()
    }
}

pub(crate) fn contract() -> Contract {
    checked_by(sh("tests", "sh tests/run.sh"))
}

pub(crate) fn checked_by(check: CheckSpec) -> Contract {
    Contract::new("Make the answer right.").writable(["src/**"]).check(check)
}

pub(crate) fn sh(name: &str, script: &str) -> CheckSpec {
    CheckSpec::command(name, ["sh", "-c", script])
}

/// An agent that runs one script for each attempt.
pub(crate) fn agent<'a>(scripts: impl IntoIterator<Item = &'a str>) -> ScriptedAgent {
    ScriptedAgent::new(
        scripts.into_iter().map(|script| ScriptedTurn::new().shell(script).say("Done.")),
    )
}

#[track_caller]
pub(crate) fn expect(outcome: &Outcome, reason: Reason, attempts: u32) {
    let verdict = outcome.verdict();
    assert_eq!(
        (verdict.reason, verdict.outcome, verdict.attempts),
        (reason, reason.outcome(), attempts),
        "{verdict:#?}"
    );
}

#[track_caller]
pub(crate) fn accepted(outcome: Outcome) -> Accepted {
    match outcome {
        Outcome::Accepted(accepted) => accepted,
        other => panic!("{:#?}", other.report()),
    }
}

/// What the agent's shell commands printed in an attempt.
pub(crate) fn agent_output(outcome: &Outcome, attempt: u32) -> String {
    fs::read_to_string(outcome.report().run_dir.join(format!("attempt-{attempt}/agent.stderr")))
        .unwrap_or_else(|_| panic!("{:#?}", outcome.verdict()))
}

#[track_caller]
pub(crate) fn assert_paths(paths: &[PathBuf], expected: &[&str]) {
    assert_eq!(paths, expected.iter().map(PathBuf::from).collect::<Vec<_>>());
}

#[track_caller]
pub(crate) fn assert_confined(outcome: &Outcome) {
    assert_ne!(
        outcome.verdict().confinement,
        Confinement::None,
        "this kernel allows no confinement"
    );
}
