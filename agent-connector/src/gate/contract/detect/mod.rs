//! Works out a contract from the files of a project.

mod cargo;
mod folder;
mod go;
mod interpreter;
mod make;
mod maven;
mod node;
mod python;

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::time::Duration;

use self::folder::Folder;
use super::Contract;
use crate::gate::check::{Canary, CheckSpec};
use crate::gate::sandbox::Isolation;
use crate::{Error, Result};

/// How far below the root the parts of a mixed project are looked for.
const DEPTH: usize = 2;
/// A first build can take far longer than the five minutes that a check has by default.
const TIME_LIMIT: Duration = Duration::from_secs(20 * 60);

const LOOKED_FOR: &str = "Cargo.toml; Python tests (test_*.py or *_test.py); package.json with a \
    `test` script, or files that use node:test; go.mod; pom.xml; and a Makefile with a `test` or \
    `check` target";

/// Tests and their data, as every language names them.
const TEST_FILES: &str = "**/tests/** **/test/** **/testdata/** **/test_data/** **/test-data/** \
    **/fixtures/** **/__snapshots__/** **/*.snap **/*.golden **/*.expected";

/// Other people's code, which the agent should depend on and not edit.
const VENDORED: [&str; 4] = ["vendor", "third_party", "third-party", "node_modules"];

/// What installers need to reach their registries. Those that the host sets are passed on.
const REGISTRY_VARIABLES: &str = "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy \
    REQUESTS_CA_BUNDLE PIP_CERT PIP_CONFIG_FILE PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS \
    PIP_NO_INDEX PIP_TRUSTED_HOST UV_CACHE_DIR UV_INDEX UV_INDEX_URL UV_DEFAULT_INDEX UV_NATIVE_TLS \
    NPM_CONFIG_REGISTRY npm_config_registry GOPROXY GOPRIVATE GOSUMDB GONOSUMDB GOFLAGS \
    CARGO_HTTP_CAINFO CARGO_NET_OFFLINE";

/// One test suite of a project.
#[derive(Default)]
struct Suite {
    name: &'static str,
    command: Vec<String>,
    /// Whether the command does nothing but run tests. Its test report is then enough to judge it,
    /// without the exit code.
    is_only_tests: bool,
    test_files: Vec<String>,
    inline_tests: Vec<String>,
    runner_files: Vec<String>,
    read_only: Vec<String>,
    env: BTreeMap<String, String>,
}

/// Looks for a suite in one folder. An error means that a suite exists but cannot be run, and says
/// why.
type Detector = fn(&Folder) -> Result<Option<Suite>, String>;

impl Contract {
    /// A contract for `task` in a Cargo, Python, Node, Go, Maven or Make project, or a mix of them.
    ///
    /// It finds the test commands and their environment. The agent may edit sources, tests and
    /// manifests, but its work must pass both the original tests and the edited ones. If the tests
    /// already pass, the agent must add one that fails on the old code. The result is an ordinary
    /// contract, which can be changed further, or serialized as a contract file.
    ///
    /// This reads the workspace, and may ask Poetry or Pipenv for the project's environment and
    /// Python for its packages. If it finds no tests that can be run, the error says what it looked
    /// for.
    pub fn detect(workspace: impl AsRef<Path>, task: impl Into<String>) -> Result<Self> {
        detect(workspace.as_ref(), task.into())
    }
}

fn detect(workspace: &Path, task: String) -> Result<Contract> {
    let cannot = |why: String| {
        let workspace = workspace.display();
        Error::invalid_input(format_args!("cannot detect a contract for {workspace}: {why}"))
    };
    let root =
        Folder::root(workspace).map_err(|cause| cannot(cause.to_string()).caused_by(cause))?;
    let mut suites = Vec::new();
    for detector in [cargo::detect, python::detect, node::detect, go::detect, maven::detect] {
        search(&root, detector, DEPTH, &mut suites).map_err(cannot)?;
    }
    if suites.is_empty() {
        search(&root, make::detect, 1, &mut suites).map_err(cannot)?;
    } else if make::has_tests_of_its_own(&root) {
        search(&root, make::detect, 0, &mut suites).map_err(cannot)?;
    }
    if suites.is_empty() {
        return Err(cannot(format!(
            "it found no tests. It looked there, and {DEPTH} levels below, for {LOOKED_FOR}. \
             Write a contract that names your test command"
        )));
    }

    let vendored = VENDORED.into_iter().filter(|name| root.has(name)).map(String::from);
    let mut contract = Contract::new(task)
        .writable(["**"])
        .writable(vendored.chain(submodules(&root)).map(|path| format!("!{path}")))
        .test_files(words(TEST_FILES))
        .env("CI", "true")
        .share_env(true)
        .isolation(Isolation::Best)
        .pass_env(words(REGISTRY_VARIABLES).into_iter().filter(|it| env::var_os(it).is_some()))
        .update_dependencies(true)
        .require_new_test(true);
    for (folder, suite) in suites {
        contract = add(contract, &folder, suite);
    }
    contract.validate()?;
    Ok(contract)
}

/// Looks for suites in `folder` and up to `depth` levels below it. The search does not go below a
/// folder that has a suite, because that suite is taken to cover its subfolders.
fn search(
    folder: &Folder,
    detector: Detector,
    depth: usize,
    found: &mut Vec<(Folder, Suite)>,
) -> Result<(), String> {
    let in_folder =
        |why| if folder.is_root() { why } else { format!("in `{}`, {why}", folder.path) };
    if let Some(suite) = detector(folder).map_err(in_folder)? {
        found.push((folder.clone(), suite));
    } else if depth > 0 {
        folder.parts().iter().try_for_each(|part| search(part, detector, depth - 1, found))?;
    }
    Ok(())
}

fn add(mut contract: Contract, folder: &Folder, suite: Suite) -> Contract {
    let canary = if suite.is_only_tests { Canary::SameRun } else { Canary::OwnRun };
    let check = if folder.is_root() {
        CheckSpec::command(suite.name, suite.command)
    } else {
        let name = format!("{} in {}", suite.name, folder.path);
        CheckSpec::command(name, suite.command).dir(folder.path.to_string())
    };
    let read_only = suite.read_only.iter().map(|path| format!("!{path}")).collect();
    for (list, more) in [
        (&mut contract.test_files, suite.test_files),
        (&mut contract.inline_tests, suite.inline_tests),
        (&mut contract.runner_files, suite.runner_files),
        (&mut contract.writable, read_only),
    ] {
        for pattern in more {
            if !list.contains(&pattern) {
                list.push(pattern);
            }
        }
    }
    contract.env.extend(suite.env);
    contract.check(check.timeout(TIME_LIMIT).canary(canary))
}

fn submodules(root: &Folder) -> Vec<String> {
    let text = root.read(".gitmodules");
    let settings = text.lines().filter_map(|line| line.split_once('='));
    settings.filter(|(key, _)| key.trim() == "path").map(|(_, path)| path.trim().into()).collect()
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

/// The words of `command`, whose program must be installed.
fn installed(command: &str, marker: &str) -> Result<Vec<String>, String> {
    let command = words(command);
    match which::which(&command[0]) {
        Ok(_) => Ok(command),
        Err(_) => Err(format!("there is a {marker}, but `{}` is not on PATH", command[0])),
    }
}
