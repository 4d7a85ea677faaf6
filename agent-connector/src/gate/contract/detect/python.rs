//! A Python project.

use std::fs;
use std::path::{Path, PathBuf};

use super::interpreter::{Interpreter, lacks};
use super::{Folder, Suite, words};
use crate::gate::toolchain::dependencies::{python_package, python_requirements};

const DEPENDENCY_FILES: [&str; 5] =
    ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"];
const SETTINGS_FILES: [&str; 2] = ["pytest.ini", "tox.ini"];
const TEST_FILES: &str = "**/test_*.py **/*_test.py **/tests.py testing/**";
const RUNNER_FILES: &str = "**/conftest.py **/pyproject.toml **/setup.cfg **/pytest.ini \
    **/.pytest.ini **/pytest.toml **/.pytest.toml **/tox.ini **/.coveragerc **/uv.toml **/*.pth \
    **/.python-version **/manage.py **/management/commands/test.py **/Pipfile";

/// Modules of the standard library that every runner imports as it starts, and those that only
/// pytest does. They add to the modules that may not be shadowed under any contract.
const RUNNER_IMPORTS: &str = "bz2 copyreg heapq lzma runpy zlib";
const PYTEST_IMPORTS: &str = "__future__ array base64 binascii bisect calendar cmd code codeop csv \
    decimal email fcntl hashlib html ipaddress math ntpath numbers pyexpat quopri random readline \
    select selectors socket struct unicodedata urllib uuid xml zipfile";

/// How many test files are read to tell which runner they are written for.
const SAMPLE: usize = 200;

pub(super) fn detect(folder: &Folder) -> Result<Option<Suite>, String> {
    let has_manifest = manifests().any(|name| folder.has(name));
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
    let settings: String = manifests().map(|name| folder.read(name)).collect();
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
    let script = folder.read("manage.py");
    let is_django = script.contains("django");
    // Without Django's settings, pytest cannot even import a Django project's tests.
    let with_hooks = settings + &folder.read("conftest.py") + &folder.read("tests/conftest.py");
    let sets_up_django = ["DJANGO_SETTINGS_MODULE", "--ds", "django.setup", "settings.configure"]
        .iter()
        .any(|it| with_hooks.contains(it));
    let uses_script = if is_django {
        !(names_pytest && (needs_pytest || sets_up_django))
    } else {
        script.contains("test") && !names_pytest
    };
    let wants_pytest = !uses_script && (needs_pytest || names_pytest);
    let needs = is_django.then_some("django");
    let python = Interpreter::find(folder, &mut suite, needs.as_slice(), wants_pytest)?;
    let mut imports = words(RUNNER_IMPORTS);
    let arguments = if uses_script {
        words("manage.py test")
    } else if wants_pytest && python.has_pytest {
        imports.extend(words(PYTEST_IMPORTS));
        imports.extend(python.sites.iter().flat_map(|site| pytest_plugins(site)));
        words("-m pytest")
    } else if needs_pytest || tests.is_empty() {
        return Err(lacks(folder, "pytest", &python.command.join(" ")));
    } else {
        unittest_arguments(folder, &tests[0])
    };
    suite.command = [python.command, arguments].concat();
    // `src` goes on Python's path so that the tests import the tree's code. Otherwise they could
    // import a copy of the package that was installed without `-e`.
    if imports_from_src(folder) {
        suite.env.insert("PYTHONPATH".into(), "src".into());
    }
    let declared =
        DEPENDENCY_FILES.iter().flat_map(|name| python_requirements(name, &folder.read(name)));
    let packages = declared.map(|requirement| python_package(&requirement)).collect();
    suite.runner_files.extend(shadowing(folder, packages, "/**"));
    suite.runner_files.extend(shadowing(folder, imports, "/__init__.py"));
    Ok(Some(suite))
}

/// The names of the files that mark a directory as a Python project.
fn manifests() -> impl Iterator<Item = &'static str> {
    DEPENDENCY_FILES.into_iter().chain(SETTINGS_FILES)
}

fn imports_from_src(folder: &Folder) -> bool {
    folder.has("src") && !folder.has("src/__init__.py")
}

fn belongs_to_a_part(folder: &Folder, test: &Path) -> bool {
    let mut dirs = test.ancestors().skip(1).map(|dir| folder.absolute.join(dir));
    dirs.any(|dir| manifests().any(|name| dir.join(name).exists()))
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

/// The top-level modules of the plug-ins in `site`, which pytest imports without being asked.
fn pytest_plugins(site: &Path) -> Vec<String> {
    let mut modules = Vec::new();
    for entry in site.read_dir().into_iter().flatten().flatten() {
        let text = fs::read_to_string(entry.path().join("entry_points.txt")).unwrap_or_default();
        let section = text.lines().skip_while(|line| line.trim() != "[pytest11]").skip(1);
        let targets = section.take_while(|line| !line.starts_with('['));
        let tops = targets.filter_map(|line| line.split_once('=')?.1.split(['.', ':']).next());
        modules.extend(tops.map(|top| top.trim().to_owned()));
    }
    modules
}

/// The paths at which a new file would be imported in place of one of `modules`. `inside` is the
/// pattern for the files that count in a directory of that name.
fn shadowing(folder: &Folder, mut modules: Vec<String>, inside: &str) -> Vec<String> {
    modules.retain(|name| {
        let is_own =
            |dir| folder.has(&format!("{dir}{name}")) || folder.has(&format!("{dir}{name}.py"));
        name.starts_with(|it: char| it.is_alphabetic() || it == '_')
            && !is_own("")
            && !is_own("src/")
    });
    modules.sort();
    modules.dedup();
    if modules.is_empty() {
        return modules;
    }
    let names = modules.join(",");
    let places = [""].into_iter().chain(imports_from_src(folder).then_some("src/"));
    let patterns =
        places.flat_map(|dir| [".py", inside].map(|end| format!("{dir}{{{names}}}{end}")));
    patterns.map(|pattern| folder.pattern(&pattern)).collect()
}
