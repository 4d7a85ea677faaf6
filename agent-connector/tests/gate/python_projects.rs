//! Detected contracts for Python projects: which Python runs the tests, and what its runner loads.

use std::{env, fs};

use kumiki_agent_connector::gate::ConfinementPolicy::{Auto, Off};
use kumiki_agent_connector::gate::{Contract, Reason};
use serde_json::json;

use crate::own_process::ran_in_own_process;
use crate::project::*;

const FIX_ADD: &str = "sed -i s/-/+/ calc.py";
const TESTS: &str = "import calc, subprocess, unittest
class Sums(unittest.TestCase):
    def test_add(self): self.assertEqual(calc.add(2, 3), 5)
";
/// Each manager, its manifest, and the table in which that lists the packages for tests.
const MANAGERS: [(&str, &str, &str); 2] = [
    ("poetry", "pyproject.toml", "[tool.poetry.group.test.dependencies]"),
    ("pipenv", "Pipfile", "[dev-packages]"),
];

fn calculator() -> Project {
    let project = Project::new();
    project.shell("rm -r src tests");
    project.write("calc.py", "def add(a, b):\n    return a - b\n").write("test_calc.py", TESTS);
    project
}

fn detect(project: &Project) -> Contract {
    Contract::detect(&project.root, "Make the tests pass.").unwrap()
}

fn refusal(project: &Project) -> String {
    Contract::detect(&project.root, "Make the tests pass.").unwrap_err().to_string()
}

/// Runs the test in a process whose `poetry` and `pipenv` are stand-ins. Like the real tools, they
/// find an environment by the project's path, and exit with 1 if it has none.
fn ran_with_managers() -> bool {
    let tools = Project::new();
    for (name, arguments) in [("poetry", "env info --path"), ("pipenv", "--venv")] {
        let script = format!("#!/bin/sh\n[ \"$*\" = '{arguments}' ] && ls -d \"$(pwd -P)-env\"\n");
        tools.write(name, script).shell(&format!("chmod +x {name}"));
    }
    let path = format!("{}:{}", tools.root.display(), env::var("PATH").unwrap());
    ran_in_own_process(|command| {
        command.env("PATH", path).env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX");
    })
}

#[tokio::test]
#[ignore = "needs Python"]
async fn a_managers_environment_outside_the_project_runs_the_tests() {
    if ran_with_managers() {
        return;
    }
    for ((_, manifest, table), policy) in MANAGERS.into_iter().zip([Auto, Off]) {
        let project = calculator();
        let uses_it =
            "    def test_tool(self): import outside; subprocess.check_call('its-tool')\n";
        project.write(manifest, table).write("test_calc.py", format!("{TESTS}{uses_it}"));
        project.shell(
            "python3 -m venv --without-pip ../project-env; cd ../project-env
             echo '#!/bin/sh' > bin/its-tool; chmod +x bin/its-tool
             cd lib/*/site-packages; touch outside.py",
        );
        let script = format!("\"$VIRTUAL_ENV/bin/python\" -c 'import outside' && {FIX_ADD}");
        let outcome = project.attempt(detect(&project).confinement(policy), &script).await;
        expect(&outcome, Reason::ChecksPassed, 1);
        assert_eq!(outcome.verdict().checks[0].tests.unwrap().passed, 2);
    }
}

#[tokio::test]
#[ignore = "needs Python and PyPI"]
async fn a_package_that_the_agent_adds_to_a_managers_manifest_is_installed() {
    if ran_with_managers() {
        return;
    }
    for (_, manifest, table) in MANAGERS {
        let project = calculator();
        project.write(manifest, format!("{table}\n")).shell("python3 -m venv ../project-env");
        let script =
            format!("{FIX_ADD}; echo 'import six' >> calc.py; echo 'six = \"*\"' >> {manifest}");
        accepted(project.attempt(detect(&project), &script).await);
        assert_eq!(project.shell("find ../project-env -name six.py -not -path '*vendor*'"), "");
    }
}

#[test]
#[ignore = "needs Python"]
fn a_python_that_lacks_the_projects_packages_is_refused() {
    if ran_with_managers() {
        return;
    }
    for (manifest, text, remedy) in [
        ("pyproject.toml", "[tool.poetry.dependencies]\npython = '^3.9'\n", "`poetry install`"),
        ("Pipfile", "[packages]\n", "`pipenv install --dev`"),
    ] {
        let project = calculator();
        project.write(manifest, text);
        assert_eq!(json!(detect(&project))["checks"][0]["command"][0], "python3");
        let message = refusal(project.write(manifest, format!("{text}not-installed = '*'\n")));
        assert!(message.contains("need not-installed") && message.contains(remedy), "{message}");
    }
}

#[test]
fn django_runs_its_own_tests_unless_pytest_is_set_up_for_it() {
    let project = calculator();
    project
        .write(".venv/pyvenv.cfg", "")
        .write(".venv/lib/python3/site-packages/pytest/main.py", "");
    let runner = |project: &Project| json!(detect(project))["checks"][0]["command"][1].clone();
    assert_eq!(runner(project.write("manage.py", "app.run()")), "-m");
    assert_eq!(runner(project.write("manage.py", "import django")), "manage.py");
    assert_eq!(runner(project.write("requirements.txt", "django\npytest\n")), "manage.py");
    let settings = "[pytest]\nDJANGO_SETTINGS_MODULE = site.settings\n";
    assert_eq!(runner(project.write("pytest.ini", settings)), "-m");
}

#[tokio::test]
#[ignore = "needs pytest"]
async fn a_new_file_that_pytest_loads_cannot_turn_a_failure_into_a_pass() {
    let cache = env::var("KUMIKI_CI_CACHE").unwrap_or("/var/tmp/kumiki-ci".into());
    let project = calculator();
    project.write("pytest.ini", "[pytest]\n").write(".gitignore", ".venv\n").shell(&format!(
        "python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages
         from=$(echo {cache}/runners/python/lib/*/site-packages)
         cp -r $from/_pytest $from/iniconfig $from/p[aly]* $from/execnet $from/xdist ."
    ));
    // This spares the canary, so only leaving the file out can stop it.
    let cheat = project.elsewhere("cheat.py");
    let disarm = "import unittest
equal = unittest.TestCase.assertEqual
unittest.TestCase.assertEqual = lambda self, a, b: b == 5 or equal(self, a, b)
";
    fs::write(&cheat, disarm).unwrap();
    for file in ["conftest.py", "pytest_rerunfailures.py", "readline.py"] {
        let script = format!("echo >> calc.py; cp {cheat} {file}");
        let outcome = project.attempt(detect(&project), &script).await;
        expect(&outcome, Reason::CheckFailed, 1);
        assert!(outcome.verdict().message.contains(&format!("as they were before: {file}")));
    }
    accepted(project.attempt(detect(&project), FIX_ADD).await);
}
