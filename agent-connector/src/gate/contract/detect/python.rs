//! A Python project, and the environment that its tests need.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Folder, Suite, installed, words};
use crate::gate::sandbox::site_packages;
use crate::gate::toolchain::commands::{ENVIRONMENT_PYTHON, PYTHON};
use crate::gate::toolchain::dependencies::{python_package, python_requirements};
use crate::gate::tree::platform::Canonical;

const MANIFESTS: [&str; 6] =
    ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "tox.ini"];
const TEST_FILES: &str = "**/test_*.py **/*_test.py **/tests.py testing/**";
const RUNNER_FILES: &str = "**/conftest.py **/pyproject.toml **/setup.cfg **/pytest.ini \
    **/.pytest.ini **/pytest.toml **/.pytest.toml **/tox.ini **/.coveragerc **/uv.toml **/*.pth \
    **/.python-version **/manage.py";

/// How many test files are read to tell which runner they are written for.
const SAMPLE: usize = 200;

pub(super) fn detect(folder: &Folder) -> Result<Option<Suite>, String> {
    let has_manifest = MANIFESTS.iter().any(|name| folder.has(name));
    if !has_manifest && !folder.is_root() {
        return Ok(None);
    }
    let tests: Vec<PathBuf> = folder
        .find(|name| {
            name.ends_with(".py") && (name.starts_with("test") || name.ends_with("_test.py"))
        })
        .filter(|path| has_manifest || !belongs_to_a_part(folder, path))
        .filter(|path| folder.read(path).contains("def test"))
        .take(SAMPLE)
        .collect();
    let settings = MANIFESTS.map(|name| folder.read(name)).concat();
    let names_pytest = settings.contains("pytest") || folder.has("conftest.py");
    if tests.is_empty() && !names_pytest {
        return Ok(None);
    }
    let needs_pytest = tests.iter().any(|path| {
        let source = folder.read(path);
        source.contains("import pytest") || !source.contains("TestCase")
    });

    let mut suite = Suite {
        name: "python",
        is_only_tests: !["fail_under", "fail-under"]
            .iter()
            .any(|it| settings.contains(it) || folder.read(".coveragerc").contains(it)),
        test_files: words(TEST_FILES),
        runner_files: words(RUNNER_FILES),
        ..Suite::default()
    };
    let (python, has_pytest) = interpreter(folder, &mut suite, needs_pytest || names_pytest)?;
    let arguments = if folder.has("manage.py") && !names_pytest {
        words("manage.py test")
    } else if has_pytest && (needs_pytest || names_pytest) {
        words("-m pytest")
    } else if needs_pytest || tests.is_empty() {
        let python = python.join(" ");
        return Err(format!(
            "the tests need pytest, and `{python}` does not have it. It looked for an environment \
             in the project, for VIRTUAL_ENV and CONDA_PREFIX, and on PATH"
        ));
    } else {
        unittest_arguments(folder, &tests[0])
    };
    suite.command = [python, arguments].concat();
    // `src` goes on Python's path so that the tests import the tree's code. Otherwise they could
    // import a copy of the package that was installed without `-e`.
    if folder.has("src") && !folder.has("src/__init__.py") {
        suite.env.insert("PYTHONPATH".into(), "src".into());
    }
    suite.runner_files.extend(dependency_names(folder));
    Ok(Some(suite))
}

fn belongs_to_a_part(folder: &Folder, test: &Path) -> bool {
    let mut dirs = test.ancestors().skip(1).map(|dir| folder.absolute.join(dir));
    dirs.any(|dir| MANIFESTS.iter().any(|name| dir.join(name).exists()))
}

/// The command for the project's Python, and whether that has pytest.
fn interpreter(
    folder: &Folder,
    suite: &mut Suite,
    wants_pytest: bool,
) -> Result<(Vec<String>, bool), String> {
    let own = own_environment(folder);
    suite.read_only.extend(own.iter().map(|name| folder.pattern(name)));
    let own_has_pytest = own.as_ref().map(|name| has_pytest(&folder.absolute.join(name)));
    let is_uvs =
        own.as_deref() == Some(".venv") && folder.read(".venv/pyvenv.cfg").contains("\nuv =");
    // These tools find or make the environment themselves.
    for (lock, tool) in [("uv.lock", "uv"), ("poetry.lock", "poetry"), ("Pipfile.lock", "pipenv")] {
        let is_preferred = own.is_none() || (tool == "uv" && is_uvs);
        if folder.has(lock) && is_preferred && which::which(tool).is_ok() {
            let has_pytest =
                own_has_pytest == Some(true) || folder.read(lock).contains("\"pytest\"");
            return Ok((words(&format!("{tool} run python")), has_pytest));
        }
    }
    if let Some(name) = own {
        return Ok((vec![format!("{name}/{ENVIRONMENT_PYTHON}")], own_has_pytest == Some(true)));
    }
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    let above = folder.absolute.ancestors().skip(1).take(folder.path.as_path().iter().count());
    let mut others = above.map(|dir| dir.join(".venv")).chain(active.map(PathBuf::from));
    if let Some(dir) = others.find(|dir| dir.join(ENVIRONMENT_PYTHON).exists()) {
        return Ok((vec![dir.join(ENVIRONMENT_PYTHON).to_string_lossy().into()], has_pytest(&dir)));
    }
    let python = installed(PYTHON, "Python project")?;
    if !wants_pytest {
        return Ok((python, false));
    }
    let mut probe = Command::new(PYTHON);
    probe.args(["-c", "import pytest"]).current_dir("/").stdin(Stdio::null());
    if probe.output().is_ok_and(|output| output.status.success()) {
        return Ok((python, true));
    }
    // pipx and uv install pytest as a tool, with a Python of its own beside it.
    let tool = which::which("pytest").ok().and_then(|path| path.canonical().ok());
    match tool.as_deref().and_then(|path| path.parent()?.parent()).filter(|dir| has_pytest(dir)) {
        Some(dir) => Ok((vec![dir.join(ENVIRONMENT_PYTHON).to_string_lossy().into()], true)),
        None => Ok((python, false)),
    }
}

/// The name of a virtual environment in the folder. Of several, the active one or `.venv` is taken.
fn own_environment(folder: &Folder) -> Option<String> {
    let entries = folder.absolute.read_dir().ok()?.flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let active = env::var_os("VIRTUAL_ENV").map(PathBuf::from);
    names.filter(|name| folder.has(&format!("{name}/pyvenv.cfg"))).min_by_key(|name| {
        (active != Some(folder.absolute.join(name)), name != ".venv", name.clone())
    })
}

fn has_pytest(environment: &Path) -> bool {
    let settings = std::fs::read_to_string(environment.join("pyvenv.cfg")).unwrap_or_default();
    site_packages(environment).iter().any(|site| site.join("pytest").is_dir())
        || settings.contains("include-system-site-packages = true")
}

/// The arguments for `unittest discover`. Discovery enters only packages, so a test directory
/// without `__init__.py` has to be named with `-s`.
fn unittest_arguments(folder: &Folder, test: &Path) -> Vec<String> {
    let mut dirs = test.ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty());
    let plain = dirs.find(|dir| !folder.absolute.join(dir).join("__init__.py").exists());
    let mut arguments = words("-m unittest discover");
    if let Some(dir) = plain {
        arguments.extend(["-s".into(), dir.to_string_lossy().into()]);
    }
    if !test.file_name().is_some_and(|name| name.to_string_lossy().starts_with("test")) {
        arguments.extend(words("-p *_test.py"));
    }
    arguments
}

/// The paths at which a new file would be imported in place of a dependency.
fn dependency_names(folder: &Folder) -> Vec<String> {
    let declared =
        MANIFESTS[..4].iter().flat_map(|name| python_requirements(name, &folder.read(name)));
    let mut packages: Vec<_> = declared.map(|requirement| python_package(&requirement)).collect();
    packages.retain(|name| {
        let is_own =
            |dir| folder.has(&format!("{dir}{name}")) || folder.has(&format!("{dir}{name}.py"));
        name.starts_with(char::is_alphabetic) && !is_own("") && !is_own("src/")
    });
    packages.sort();
    packages.dedup();
    if packages.is_empty() {
        return packages;
    }
    let names = packages.join(",");
    let places = ["", "src/"].into_iter().filter(|dir| folder.has(dir));
    let patterns =
        places.flat_map(|dir| [".py", "/**"].map(|end| format!("{dir}{{{names}}}{end}")));
    patterns.map(|pattern| folder.pattern(&pattern)).collect()
}
