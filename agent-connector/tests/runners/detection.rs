//! What is detected from a project's files. Nothing is run.

use kumiki_agent_connector::gate::Contract;
use serde_json::{Value, json};

use crate::project::*;
use crate::suite::*;

const UNITTEST: &str = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n";

/// The directory and the command of each check.
fn checks(project: &Project) -> Vec<String> {
    let contract = Contract::detect(&project.root, "Do it.").unwrap();
    let printed = serde_json::to_string_pretty(&contract).unwrap();
    assert_eq!(Contract::from_json(&printed).unwrap().digest(), contract.digest());
    let line = |check: &Value| {
        let words = check["command"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
        format!("{}: {}", check["dir"].as_str().unwrap_or("."), Vec::from_iter(words).join(" "))
    };
    json!(contract)["checks"].as_array().unwrap().iter().map(line).collect()
}

fn refusal(files: &[(&str, &str)]) -> String {
    let error = Contract::detect(&project_of(files).root, "Do it.").unwrap_err();
    assert!(error.is_invalid_input());
    error.to_string()
}

#[test]
fn each_part_of_a_mixed_project_gets_a_check() {
    let project = project_of(&[
        ("Cargo.toml", "[workspace]\n"),
        ("crates/a/Cargo.toml", ""),
        ("Makefile", "test:\n\tcargo test\n"),
        ("tools/py/pyproject.toml", ""),
        ("tools/py/tests/test_a.py", UNITTEST),
        ("tools/py/env/pyvenv.cfg", ""),
        ("examples/demo/package.json", r#"{"scripts": {"test": "jest"}}"#),
    ]);
    let python = "tools/py: env/bin/python -m unittest discover -s tests";
    assert_eq!(checks(&project), [".: cargo test --workspace", python]);
}

#[test]
fn an_environment_that_is_not_active_is_found_and_asked_for_pytest() {
    let mut files = vec![("test_a.py", "def test_a(): pass\n"), (".venv/pyvenv.cfg", "")];
    assert!(refusal(&files).contains("need pytest, and `.venv/bin/python` does not have it"));
    files.push((".venv/lib/python3.12/site-packages/pytest/__init__.py", ""));
    assert_eq!(checks(&project_of(&files)), [".: .venv/bin/python -m pytest"]);
}

#[test]
fn where_it_cannot_tell_it_says_what_it_looked_for() {
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let message = refusal(&[("package.json", placeholder), ("Makefile", "test := 1\nall:\n")]);
    for marker in ["Cargo.toml", "test_*.py", "package.json", "go.mod", "pom.xml", "Makefile"] {
        assert!(message.contains(marker), "{message}");
    }
    assert!(refusal(&[("package.json", "{")]).contains("package.json cannot be read"));
}

#[test]
#[ignore = "needs npm and make"]
fn node_and_make_projects() {
    let script = "\u{feff}{\r\n\"scripts\": {\"test\": \"mocha\"}}";
    for (files, expected) in [
        (&[("package.json", script)][..], ".: npm run test"),
        (&[("a.test.mjs", "import 'node:test'")], ".: node --test"),
        (
            &[("package.json", r#"{"workspaces": ["a"]}"#), ("a/package.json", script)],
            ".: npm run test --workspaces --if-present",
        ),
        (&[("Makefile", ".PHONY: check\nall check: a\n\t./a\n")], ".: make check"),
    ] {
        assert_eq!(checks(&project_of(files)), [expected]);
    }
    let uninstalled = r#"{"scripts": {"test": "node t.js"}, "dependencies": {"a": "1"}}"#;
    assert!(refusal(&[("package.json", uninstalled)]).contains("run `npm install` first"));
}
