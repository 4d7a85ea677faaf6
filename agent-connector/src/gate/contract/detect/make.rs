//! A Makefile with a target for its tests.

use super::{Folder, Suite, installed, words};

pub(super) fn detect(folder: &Folder) -> Result<Option<Suite>, String> {
    let Some((target, rule)) = test_rule(folder) else { return Ok(None) };
    let mut test_files = words("**/test_* **/test-* **/*_test.* **/*_tests.* **/test.* **/tests.*");
    test_files.extend(words("t/** **/*.bats **/expected*"));
    test_files.extend(folder.scripts_in(&rule));
    Ok(Some(Suite {
        name: "make",
        command: installed(&format!("make {target}"), "Makefile")?,
        test_files,
        runner_files: words("**/Makefile **/makefile **/GNUmakefile **/*.mk"),
        ..Suite::default()
    }))
}

/// Whether the Makefile runs tests of its own, instead of only starting another detected suite.
pub(super) fn has_tests_of_its_own(folder: &Folder) -> bool {
    let Some((_, rule)) = test_rule(folder) else { return false };
    let tools = "cargo python python3 pytest tox uv poetry pipenv npm pnpm yarn node go mvn";
    let rule = rule.to_lowercase();
    let mut named = rule.split(|it: char| !it.is_alphanumeric());
    let is_own =
        |name: &str| [".c", ".cc", ".cpp", ".sh", ".bats"].iter().any(|it| name.ends_with(it));
    !named.any(|word| tools.split(' ').any(|tool| tool == word))
        && (rule.contains("./") || rule.contains("sh "))
        && folder.find(is_own).next().is_some()
}

/// The target that runs the tests, and its prerequisites and recipe.
fn test_rule(folder: &Folder) -> Option<(&'static str, String)> {
    let name = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| folder.has(name))?;
    let text = folder.read(name);
    ["test", "check", "tests"].into_iter().find_map(|target| {
        let declares = |line: &&str| {
            line.split_once(':').is_some_and(|(targets, rest)| {
                !line.starts_with(['\t', '#'])
                    && !rest.starts_with('=')
                    && !targets.contains('=')
                    && targets.split_whitespace().any(|it| it == target)
            })
        };
        let mut lines = text.lines().skip_while(|line| !declares(line));
        let head = lines.next()?.split_once(':')?.1;
        let recipe = lines.take_while(|line| line.starts_with('\t'));
        Some((target, [head].into_iter().chain(recipe).collect::<Vec<_>>().join("\n")))
    })
}
