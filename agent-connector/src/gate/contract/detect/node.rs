//! A Node package or workspace.

use serde_json::Value;

use super::{Folder, Suite, installed, words};
use crate::gate::toolchain::dependencies::{is_of_modern_yarn, node_package_manager};

const TEST_FILES: &str = "**/*.test.* **/*.spec.* **/*[-_]test.*js **/test-*.*js **/test.*js \
    **/__tests__/** **/__mocks__/** **/__fixtures__/** spec/**";
const RUNNER_FILES: &str = "**/package.json **/.npmrc **/.yarnrc* **/.pnpmfile.* \
    **/pnpm-workspace.yaml **/jest.* **/vitest.* **/vite.config.* **/.mocharc* **/setupTests.* \
    **/babel.config.* **/.babelrc* **/.c8rc* **/.nycrc* **/.taprc **/node.config.json \
    **/.yarn/releases/** **/.yarn/plugins/** **/.pnp.* **/.env.yarn **/bunfig.toml **/ava.config.*";

pub(super) fn detect(folder: &Folder) -> Result<Option<Suite>, String> {
    let text = folder.read("package.json");
    let package: Value = match serde_json::from_str(&text) {
        Err(cause) if folder.has("package.json") => {
            return Err(format!("package.json cannot be read: {cause}"));
        }
        parsed => parsed.unwrap_or_default(),
    };
    let manager = match package["packageManager"].as_str() {
        Some(named) if named.starts_with("pnpm@") => "pnpm",
        Some(named) if named.starts_with("yarn@") => "yarn",
        Some(named) if named.starts_with("bun@") => "bun",
        _ => node_package_manager(|name| folder.has(name)).0,
    };
    let mut suite = Suite {
        name: "node",
        test_files: words(TEST_FILES),
        runner_files: words(RUNNER_FILES),
        ..Suite::default()
    };
    let is_workspace = !package["workspaces"].is_null() || folder.has("pnpm-workspace.yaml");
    let command = if let Some(script) = test_script(&package) {
        let scripts = package["scripts"].as_object().into_iter().flatten();
        let for_tests = scripts.filter(|(name, _)| name.contains("test"));
        for script in for_tests.filter_map(|(_, script)| script.as_str()) {
            suite.test_files.extend(folder.scripts_in(script));
        }
        suite.is_only_tests = is_only_tests(folder, &package, script) && !text.contains("hreshold");
        format!("{manager} run test")
    } else if is_workspace && has_members_with_tests(folder) {
        match manager {
            "pnpm" => "pnpm --recursive --no-bail --workspace-concurrency=1 run test".into(),
            "yarn" if folder.has(".yarnrc.yml") || is_of_modern_yarn(&folder.read("yarn.lock")) => {
                "yarn workspaces foreach --all run test".into()
            }
            _ => "npm run test --workspaces --if-present".into(),
        }
    } else if (folder.is_root() || folder.has("package.json")) && uses_node_test(folder) {
        suite.is_only_tests = true;
        "node --test".into()
    } else {
        return Ok(None);
    };
    suite.command = installed(&command, "Node project")?;

    let needs = |kind| package[kind].as_object().is_some_and(|packages| !packages.is_empty());
    let is_installed = folder.absolute.ancestors().any(|dir| dir.join("node_modules").is_dir());
    let runner = test_script(&package).and_then(|script| script.split(' ').next());
    let lacks_its_runner = runner.is_some_and(|runner| which::which(runner).is_err());
    if (needs("dependencies") || (needs("devDependencies") && lacks_its_runner))
        && !is_installed
        && !folder.has(".pnp.cjs")
    {
        return Err(format!("the packages are not installed; run `{manager} install` first"));
    }
    Ok(Some(suite))
}

fn test_script(package: &Value) -> Option<&str> {
    package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))
}

fn is_only_tests(folder: &Folder, package: &Value, script: &str) -> bool {
    let program = script.split_whitespace().find(|word| !word.contains('='));
    let is_runner = matches!(program, Some("jest" | "vitest" | "mocha"))
        || (program == Some("node") && script.contains("--test"));
    let mut settings = folder.find(|name| name.contains(".config."));
    is_runner
        && !script.contains(['&', ';', '|'])
        && !script.contains("coverage")
        && package["scripts"]["posttest"].is_null()
        && !settings.any(|path| folder.read(path).contains("hreshold"))
}

fn has_members_with_tests(folder: &Folder) -> bool {
    folder.find(|name| name == "package.json").any(|path| {
        serde_json::from_str(&folder.read(path))
            .is_ok_and(|package| test_script(&package).is_some())
    })
}

/// Whether this folder has tests that use `node:test`. Tests inside a nested package do not count,
/// since they belong to that package.
fn uses_node_test(folder: &Folder) -> bool {
    folder.find(|name| name.ends_with("js")).any(|path| {
        let mut between = path.ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty());
        path.to_string_lossy().contains("test")
            && !between.any(|dir| folder.absolute.join(dir).join("package.json").exists())
            && folder.read(&path).contains("node:test")
    })
}
