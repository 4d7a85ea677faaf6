//! The programs and packages outside the workspace that the checks rely on.
//!
//! An agent that could change them could break the user's own work, and could make a check pass.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::loans::holds_no_code;
use super::python::{editable_roots, entries, site_packages};
use crate::Result;
use crate::gate::tree::platform::{Canonical, HOME_VARIABLE, changed_at, may_write, program_name};
use crate::gate::tree::{self, Mark, Visit};

/// Where Poetry, Pipenv, virtualenvwrapper and Hatch keep environments, below the home directory.
const ENVIRONMENT_HOMES: [&str; 4] = [
    ".cache/pypoetry/virtualenvs",
    ".local/share/virtualenvs",
    ".virtualenvs",
    ".local/share/hatch",
];

/// All paths are canonical, and lie outside the workspace.
#[derive(Clone, Debug, Default)]
pub(crate) struct Toolchain {
    /// The virtual environments that are active, or that the workspace links to.
    pub environments: BTreeSet<PathBuf>,
    /// The other directories of installed packages.
    pub packages: BTreeSet<PathBuf>,
    /// The directories on `PATH`, and the others into which programs are installed.
    pub programs: BTreeSet<PathBuf>,
    /// Directories that are protected only where an overlay makes that free, such as a shared build
    /// cache.
    pub others: BTreeSet<PathBuf>,
}

impl Toolchain {
    /// Finds the toolchain from `variables`, the environment of the checks. `leads` are further
    /// paths that may lead into the toolchain: the checks' programs, and the lent links.
    pub(crate) fn find(
        workspace: &Path,
        variables: &BTreeMap<OsString, OsString>,
        leads: &[PathBuf],
    ) -> Self {
        let variable =
            |name: &str| variables.get(OsStr::new(name)).map(|value| workspace.join(value));
        let mut found = Self::default();
        let path = variables.get(OsStr::new("PATH")).cloned().unwrap_or_default();
        env::split_paths(&path)
            .filter(|dir| dir.is_absolute())
            .for_each(|dir| found.add_programs(&dir));
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"];
        active.into_iter().filter_map(variable).for_each(|prefix| found.add_prefix(&prefix));
        for lead in leads {
            match (Mark::of(lead), lead.parent()) {
                (Some(Mark::Environment), _) if !lead.ends_with("node_modules") => {
                    found.add_prefix(lead)
                }
                _ if lead.is_dir() => found.others.extend(lead.canonical()),
                (_, Some(dir)) if holds_programs(dir) => found.add_programs(dir),
                _ => {}
            }
        }
        if let Some(home) = variable(HOME_VARIABLE) {
            found.add_prefix(&home.join(".local"));
            found
                .others
                .extend(ENVIRONMENT_HOMES.iter().flat_map(|dir| home.join(dir).canonical()));
        }
        for parent in workspace.ancestors().skip(1) {
            found.others.extend(
                ["node_modules", ".venv"].iter().flat_map(|name| parent.join(name).canonical()),
            );
        }
        let cargo_home =
            variable("CARGO_HOME").or_else(|| Some(variable(HOME_VARIABLE)?.join(".cargo")));
        let named = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"].into_iter().filter_map(variable);
        for dir in named.chain(cargo_build_dirs(workspace, cargo_home)) {
            // The directory is created now, because only an existing directory can be given an
            // overlay.
            if !dir.starts_with(workspace) && fs::create_dir_all(&dir).is_ok() {
                found.others.extend(dir.canonical());
            }
        }

        let Self { environments, packages, programs, others } = &mut found;
        for list in [environments, packages, programs, others] {
            list.retain(|dir| {
                dir.is_dir() && !dir.starts_with(workspace) && !workspace.starts_with(dir)
            });
        }
        found
    }

    fn add_programs(&mut self, dir: &Path) {
        let Ok(dir) = dir.canonical() else { return };
        match dir.parent() {
            // pyenv, asdf and mise keep the real programs beside their shims.
            Some(manager) if dir.ends_with("shims") => {
                let versions = ["versions", "installs/python"].map(|name| manager.join(name));
                self.packages.extend(
                    versions
                        .iter()
                        .flat_map(|dir| entries(dir))
                        .flat_map(|prefix| site_packages(&prefix)),
                );
                self.others.insert(manager.to_owned());
            }
            Some(prefix) if holds_programs(&dir) => self.add_prefix(prefix),
            // On Windows, Python itself lies in its prefix.
            _ if dir.join("python.exe").exists() => self.packages.extend(site_packages(&dir)),
            _ => {}
        }
        self.programs.insert(dir);
    }

    fn add_prefix(&mut self, prefix: &Path) {
        let Ok(prefix) = prefix.canonical() else { return };
        let Ok(settings) = fs::read_to_string(prefix.join("pyvenv.cfg")) else {
            self.packages.extend(site_packages(&prefix));
            self.programs.extend(
                ["bin", "lib/node_modules"].iter().flat_map(|name| prefix.join(name).canonical()),
            );
            return;
        };
        // `home` is the directory of the interpreter, which on Windows is the prefix itself.
        let home = settings.lines().find_map(|line| line.strip_prefix("home = ")).map(Path::new);
        let base = home.and_then(|home| if cfg!(windows) { Some(home) } else { home.parent() });
        self.packages.extend(base.into_iter().flat_map(site_packages));
        self.environments.insert(prefix);
    }

    /// The outermost of all these directories that the user can write.
    pub(super) fn writable(&self) -> Vec<&PathBuf> {
        let all = [&self.environments, &self.packages, &self.programs, &self.others];
        let mut outermost: Vec<&PathBuf> = Vec::new();
        for dir in all.into_iter().flatten().filter(|dir| may_write(dir)).collect::<BTreeSet<_>>() {
            if outermost.last().is_none_or(|outer| !dir.starts_with(outer)) {
                outermost.push(dir);
            }
        }
        outermost
    }

    /// Finds a file that was written after `since`, among the programs on `PATH` and the files
    /// below `unguarded`. The program called `agent` is exempt, because an agent's CLI may update
    /// itself.
    pub(crate) fn first_change(
        &self,
        unguarded: Vec<PathBuf>,
        agent: &OsStr,
        since: SystemTime,
    ) -> Result<Option<PathBuf>> {
        let is_new =
            |path: &Path| fs::symlink_metadata(path).is_ok_and(|it| changed_at(&it) > since);
        // Version managers keep dot files beside their shims, and rewrite them for every new shell.
        let is_program = |path: &Path| {
            program_name(path)
                .is_some_and(|name| name != agent && !name.as_encoded_bytes().starts_with(b"."))
                && !path.is_dir()
        };
        let mut programs =
            self.programs.iter().filter(|dir| may_write(dir)).flat_map(|dir| entries(dir));
        if let Some(program) = programs.find(|path| is_program(path) && is_new(path)) {
            return Ok(Some(program));
        }
        let changed = tree::scan(unguarded.into_iter().filter(|dir| may_write(dir)), |entry| {
            let (name, path) = (entry.file_name(), entry.path());
            if holds_no_code(&name) || name == ".cache" || name == ".vite" {
                Visit::Skip
            } else if !tree::is_dir(entry) && is_new(&path) {
                Visit::Found(path)
            } else {
                Visit::Enter
            }
        })?;
        Ok(changed.into_iter().next())
    }

    /// A package directory of the user's that has an editable install of something below `dir`.
    pub(crate) fn leading_into(&self, dir: &Path) -> Option<&PathBuf> {
        self.packages
            .iter()
            .find(|site| editable_roots(site).iter().any(|root| root.starts_with(dir)))
    }
}

/// Whether `dir` is where a prefix has its programs.
fn holds_programs(dir: &Path) -> bool {
    dir.ends_with("bin") || (cfg!(windows) && dir.ends_with("Scripts"))
}

/// The directories in which Cargo builds, if its settings or an enclosing Cargo workspace name any.
/// They must be protected, because what an agent built there would look up to date to the checks
/// and to the user's own next build.
fn cargo_build_dirs(workspace: &Path, cargo_home: Option<PathBuf>) -> Vec<PathBuf> {
    let read = |file: PathBuf| fs::read_to_string(file).ok()?.parse::<toml::Table>().ok();
    if !workspace.join("Cargo.toml").exists() {
        return Vec::new();
    }
    let is_root =
        |dir: &&Path| read(dir.join("Cargo.toml")).is_some_and(|it| it.contains_key("workspace"));
    let mut dirs =
        Vec::from_iter(workspace.ancestors().find(is_root).map(|root| root.join("target")));
    for settings_dir in workspace.ancestors().map(|dir| dir.join(".cargo")).chain(cargo_home) {
        let Some(settings) = read(settings_dir.join("config.toml")) else { continue };
        let setting =
            |key| settings.get("build")?.get(key)?.as_str().filter(|dir| !dir.contains('{'));
        let named = ["target-dir", "build-dir"].into_iter().filter_map(setting);
        dirs.extend(named.filter_map(|dir| Some(settings_dir.parent()?.join(dir))));
    }
    dirs
}
