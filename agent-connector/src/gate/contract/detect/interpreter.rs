//! The Python that has a project's packages.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Folder, Suite, installed, words};
use crate::gate::sandbox::site_packages;
use crate::gate::toolchain::commands::{ENVIRONMENT_PYTHON, PYTHON};
use crate::gate::toolchain::dependencies::python_essentials;
use crate::gate::tree::platform::Canonical;

/// A tool that keeps a project's environment outside the project.
struct Manager {
    program: &'static str,
    manifest: &'static str,
    /// The arguments that make the tool print where the environment is. They create none.
    locate: &'static str,
    install: &'static str,
}

const POETRY: Manager = Manager {
    program: "poetry",
    manifest: "pyproject.toml",
    locate: "env info --path",
    install: "poetry install",
};
const PIPENV: Manager = Manager {
    program: "pipenv",
    manifest: "Pipfile",
    locate: "--venv",
    install: "pipenv install --dev",
};

/// Prints the directories from which Python imports.
const PRINT_PATH: &str = "import sys; print(*filter(None, sys.path), sep='\\n')";
/// Prints those of its arguments that are not installed packages.
const PRINT_MISSING: &str = "import sys, importlib.metadata as m
for name in sys.argv[1:]:
    try: m.distribution(name)
    except m.PackageNotFoundError: print(name)";

pub(super) struct Interpreter {
    pub command: Vec<String>,
    /// The directories of its installed packages, as far as they are known.
    pub sites: Vec<PathBuf>,
    pub has_pytest: bool,
}

impl Interpreter {
    /// Finds the project's Python. `needs` names packages without which its tests cannot start.
    pub(super) fn find(
        folder: &Folder,
        suite: &mut Suite,
        needs: &[&str],
        wants_pytest: bool,
    ) -> Result<Self, String> {
        let name = own_environment(folder);
        suite.read_only.extend(name.iter().map(|name| folder.pattern(name)));
        let is_uvs =
            name.as_deref() == Some(".venv") && folder.read(".venv/pyvenv.cfg").contains("\nuv =");
        let own = name.map(|name| Self {
            command: vec![format!("{name}/{ENVIRONMENT_PYTHON}")],
            ..Self::of(&folder.absolute.join(name))
        });
        // uv finds or makes the environment itself.
        if folder.has("uv.lock") && (own.is_none() || is_uvs) && which::which("uv").is_ok() {
            let (sites, has_pytest) = own.map(|it| (it.sites, it.has_pytest)).unwrap_or_default();
            let has_pytest = has_pytest || folder.read("uv.lock").contains("\"pytest\"");
            return Ok(Self { command: words("uv run python"), sites, has_pytest });
        }
        if let Some(own) = own {
            return Ok(own);
        }
        if let Some(managed) = managers(folder).find_map(|it| Self::managed(it, folder, suite)) {
            return Ok(managed);
        }
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
        let above = folder.absolute.ancestors().skip(1).take(folder.path.as_path().iter().count());
        let mut others = above.map(|dir| dir.join(".venv")).chain(active.map(PathBuf::from));
        let found = match others.find(|dir| dir.join(ENVIRONMENT_PYTHON).exists()) {
            Some(dir) => Self::of(&dir),
            None => Self::on_path(wants_pytest)?,
        };
        found.require_packages(folder, needs)?;
        Ok(found)
    }

    fn of(environment: &Path) -> Self {
        let sites = site_packages(environment);
        let settings = fs::read_to_string(environment.join("pyvenv.cfg")).unwrap_or_default();
        Self {
            command: vec![environment.join(ENVIRONMENT_PYTHON).to_string_lossy().into()],
            has_pytest: holds_pytest(&sites)
                || settings.contains("include-system-site-packages = true"),
            sites,
        }
    }

    /// The Python of the environment that `manager` has made for the project. The check starts that
    /// Python directly, because the manager finds an environment by the project's path, and the
    /// tree may be at another path.
    fn managed(manager: &Manager, folder: &Folder, suite: &mut Suite) -> Option<Self> {
        let printed = ask(manager.program, &words(manager.locate), &folder.absolute)?;
        let dir = printed.lines().last()?;
        if !Path::new(dir).join(ENVIRONMENT_PYTHON).exists() {
            return None;
        }
        let mut found = Self::of(Path::new(dir));
        // With this variable, `poetry run` and `pipenv run` find the environment from any path. It
        // holds for the whole contract, so it is set only if there is no other Python project.
        if folder.is_root() {
            suite.env.insert("VIRTUAL_ENV".into(), dir.into());
            // The tests may rely on the variables that `pipenv run` loads from `.env`.
            if manager.program == PIPENV.program && folder.has(".env") {
                found.command = words("pipenv run python");
                suite.runner_files.push(".env".into());
            }
        }
        Some(found)
    }

    fn on_path(wants_pytest: bool) -> Result<Self, String> {
        let command = installed(PYTHON, "Python project")?;
        if !wants_pytest {
            return Ok(Self { command, sites: Vec::new(), has_pytest: false });
        }
        let printed = ask(PYTHON, &["-c".into(), PRINT_PATH.into()], Path::new("/"));
        let sites: Vec<_> = printed.unwrap_or_default().lines().map(PathBuf::from).collect();
        let found = Self { command, has_pytest: holds_pytest(&sites), sites };
        if found.has_pytest {
            return Ok(found);
        }
        // pipx and uv install pytest as a tool, with a Python of its own beside it.
        let tool = which::which("pytest").ok().and_then(|path| path.canonical().ok());
        let beside = tool.as_deref().and_then(|path| path.parent()?.parent()).map(Self::of);
        Ok(beside.filter(|it| it.has_pytest).unwrap_or(found))
    }

    /// Refuses a Python that was not made for the project and lacks its packages, because no work
    /// of an agent could make the tests pass there. A Python that has them is fine: in a container,
    /// Poetry and Pipenv often install without an environment.
    fn require_packages(&self, folder: &Folder, needs: &[&str]) -> Result<(), String> {
        let declared = managers(folder)
            .flat_map(|it| python_essentials(it.manifest, &folder.read(it.manifest)));
        let packages: Vec<_> = needs.iter().map(ToString::to_string).chain(declared).collect();
        if packages.is_empty() {
            return Ok(());
        }
        let (python, arguments) =
            (&self.command[0], [vec!["-c".into(), PRINT_MISSING.into()], packages].concat());
        let printed = ask(python, &arguments, Path::new("/")).unwrap_or_default();
        match printed.lines().next() {
            Some(package) => Err(lacks(folder, package, python)),
            None => Ok(()),
        }
    }
}

/// The refusal for a `python` that lacks `package`, with the remedy that suits the project.
pub(super) fn lacks(folder: &Folder, package: &str, python: &str) -> String {
    let remedy = match managers(folder).next() {
        Some(Manager { program, .. }) if which::which(program).is_err() => {
            format!("Put `{program}` on PATH, or activate the project's environment")
        }
        Some(Manager { install, .. }) => format!("Run `{install}` first"),
        None => "The gate looked for an environment in the project, for VIRTUAL_ENV and \
            CONDA_PREFIX, and on PATH"
            .into(),
    };
    format!("the tests need {package}, and `{python}` does not have it. {remedy}")
}

fn managers(folder: &Folder) -> impl Iterator<Item = &'static Manager> {
    let project = folder.read(POETRY.manifest);
    let uses_poetry = folder.has("poetry.lock")
        || project.contains("[tool.poetry")
        || project.contains("poetry.core");
    [uses_poetry.then_some(&POETRY), folder.has(PIPENV.manifest).then_some(&PIPENV)]
        .into_iter()
        .flatten()
}

/// What a program prints, if it is installed and succeeds.
fn ask(program: &str, arguments: &[String], dir: &Path) -> Option<String> {
    let mut command = Command::new(which::which(program).ok()?);
    command.args(arguments).current_dir(dir).env("PYTHONIOENCODING", "utf-8").stdin(Stdio::null());
    let output = command.output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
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

fn holds_pytest(sites: &[PathBuf]) -> bool {
    sites.iter().any(|site| site.join("pytest").is_dir())
}
