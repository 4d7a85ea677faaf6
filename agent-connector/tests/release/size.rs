use std::fs;

use crate::project::*;

#[tokio::test]
async fn files_too_large_to_compare_by_line_still_make_a_patch_that_git_applies() {
    let project = Project::new();
    project.write("src/lines", "0\n".repeat(500_001)).write("src/bytes", "").commit();
    let script = format!("{FIX}; echo 1 >> src/lines; head -c 16777217 /dev/zero > src/bytes");
    let accepted = accepted(project.attempt(contract(), &script).await);
    let (patch, verdict) = (accepted.report().patch.as_ref().unwrap(), &accepted.report().verdict);
    assert_eq!(fs::read_to_string(patch).unwrap().matches("GIT binary patch").count(), 2);
    project.shell(&format!("git apply {}", patch.display()));
    assert_eq!(verdict.scope.hash_tree(&project.root).ok(), verdict.judged_tree);
}
