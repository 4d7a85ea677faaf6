//! A workspace with a gate, in which the file `answer` has to become 42.

use std::fs;
use std::path::PathBuf;

use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::support::*;

#[cfg(unix)]
pub(crate) const CONTRACT: &str = r#"{"task": "Answer.", "writable": ["answer"], "maxAttempts": 1,
    "checks": [{"name": "right", "command": ["grep", "-qx", "42", "answer"]}]}"#;
#[cfg(windows)]
pub(crate) const CONTRACT: &str = r#"{"task": "Answer.", "writable": ["answer"], "maxAttempts": 1,
    "checks": [{"name": "right",
                "command": ["cmd", "/d", "/c", "for /f %a in (answer) do @if not %a==42 exit 1"]}]}"#;

pub(crate) struct Project {
    pub workspace: PathBuf,
    pub gate: Box<kumiki_gate>,
    pub switch: Box<kumiki_kill_switch>,
    pub dir: tempfile::TempDir,
}

impl Project {
    pub(crate) fn new() -> Self {
        Self::with_options("")
    }

    pub(crate) fn with_options(options: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let (workspace, state) = (dir.path().join("project"), dir.path().join("state"));
        fs::create_dir(&workspace).unwrap();
        fs::write(workspace.join("answer"), "0").unwrap();
        let switch = handle(|out| kumiki_kill_switch_new(out)).unwrap();
        let gate = handle(|out| {
            kumiki_gate_open(path(&workspace), path(&state), options.into(), Some(&switch), out)
        });
        Self { workspace, gate: gate.unwrap(), switch, dir }
    }

    pub(crate) fn run(
        &self,
        mode: kumiki_mode,
        step: Value,
        listener: impl FnMut(Value),
    ) -> (kumiki_outcome, Value) {
        let contract = parse(CONTRACT);
        let (contract, agent) = (Some(&*contract), agent(&json!({"script": [[step]]})));
        listening(listener, |callback, data| {
            judged(|outcome, out| {
                kumiki_gate_run(
                    Some(&self.gate),
                    mode as u32,
                    contract,
                    Some(&agent),
                    callback,
                    data,
                    outcome,
                    out,
                )
            })
        })
        .unwrap()
    }

    /// The report of a run whose agent writes `answer`.
    pub(crate) fn answered(&self, answer: &str) -> Value {
        self.run(kumiki_mode::Execute, writes(answer), drop).1
    }

    pub(crate) fn write(&self, name: &str, content: &str) {
        let file = self.workspace.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.workspace.join(name)).unwrap()
    }

    pub(crate) fn reopen(&self, run_id: kumiki_text<'_>) -> Answer<(kumiki_outcome, Value)> {
        judged(|outcome, out| kumiki_gate_reopen(Some(&self.gate), run_id, outcome, out))
    }

    pub(crate) fn release(&self, report: &Value) -> Answer<Value> {
        json(|out| kumiki_gate_release(Some(&self.gate), member(report, "runId"), out))
    }

    pub(crate) fn key(&self) -> String {
        string(|out| kumiki_gate_verifier_key(Some(&self.gate), out)).unwrap()
    }
}

pub(crate) fn member<'a>(report: &'a Value, name: &str) -> kumiki_text<'a> {
    report[name].as_str().unwrap().into()
}

pub(crate) fn writes(answer: &str) -> Value {
    json!({"write": {"path": "answer", "content": answer}})
}

pub(crate) fn verify(
    report: &Value,
    key: &str,
    tree: kumiki_text<'_>,
) -> Answer<(kumiki_outcome, Value)> {
    judged(|outcome, out| {
        kumiki_receipt_verify_file(member(report, "receipt"), key.into(), tree, outcome, out)
    })
}

pub(crate) fn parse(contract: &str) -> Box<kumiki_contract> {
    handle(|out| kumiki_contract_parse(contract.into(), out)).unwrap()
}
