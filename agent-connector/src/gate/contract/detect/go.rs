//! A Go module.

use super::{Folder, Suite, installed, words};

pub(super) fn detect(folder: &Folder) -> Result<Option<Suite>, String> {
    if !folder.has("go.mod") {
        return Ok(None);
    }
    let mut command = installed("go test ./...", "go.mod")?;
    // `./...` stops at the other modules of a workspace.
    let work = folder.read("go.work");
    let members = work.split_whitespace().filter(|word| word.starts_with("./") && word.len() > 2);
    command.extend(members.map(|member| format!("{}/...", member.trim_end_matches('/'))));
    Ok(Some(Suite {
        name: "go",
        command,
        // A `TestMain` can fail a package after its tests, as one that looks for leaks does.
        is_only_tests: !folder
            .find(|name| name.ends_with("_test.go"))
            .any(|path| folder.read(path).contains("func TestMain(")),
        test_files: words("**/*_test.go"),
        read_only: vec![folder.pattern("vendor")],
        runner_files: words("**/go.work"),
        ..Suite::default()
    }))
}
