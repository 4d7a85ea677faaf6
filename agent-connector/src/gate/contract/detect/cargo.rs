//! A Cargo package or workspace.

use super::{Folder, Suite, installed, words};

pub(super) fn detect(folder: &Folder) -> Result<Option<Suite>, String> {
    if !folder.has("Cargo.toml") {
        return Ok(None);
    }
    let mut suite = Suite {
        name: "cargo",
        command: installed("cargo test --workspace", "Cargo.toml")?,
        is_only_tests: true,
        test_files: words("**/tests.rs **/*_test.rs **/*_tests.rs **/proptest-regressions/**"),
        inline_tests: words("**/*.rs"),
        runner_files: words("**/Cargo.toml **/.cargo/** **/rust-toolchain*"),
        ..Suite::default()
    };
    for path in folder.find(|name| matches!(name, "Cargo.toml" | "lib.rs")) {
        let text = folder.read(&path);
        // A test with a harness of its own may fail without naming a test.
        let mut tables = text.split("\n[").filter(|table| !table.starts_with("[bench]"));
        if path.ends_with("Cargo.toml") && tables.any(|table| table.contains("harness")) {
            suite.is_only_tests = false;
        }
        // The examples in a README are doctests where the crate takes it as its documentation.
        if text.lines().any(|line| line.contains("include_str!") && line.contains("README.md")) {
            suite.test_files.push("**/README.md".into());
        }
    }
    Ok(Some(suite))
}
