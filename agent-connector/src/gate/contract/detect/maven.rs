//! A Maven project.

use super::{Folder, Suite, installed, words};

pub(super) fn detect(folder: &Folder) -> Result<Option<Suite>, String> {
    if !folder.has("pom.xml") {
        return Ok(None);
    }
    let command = if folder.has("mvnw") {
        words("sh mvnw --batch-mode --fail-at-end test")
    } else {
        installed("mvn --batch-mode test", "pom.xml")?
    };
    Ok(Some(Suite {
        name: "maven",
        command,
        // A failure in one module keeps those that depend on it from being tested.
        is_only_tests: !folder.read("pom.xml").contains("<modules>"),
        runner_files: words("**/pom.xml **/.mvn/** **/mvnw"),
        ..Suite::default()
    }))
}
