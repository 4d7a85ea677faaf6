//! The variables that point a process at its sandbox.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::python::editable_roots;
use super::{Role, Sandbox};
use crate::gate::tree::platform::{Canonical, HOME_VARIABLE};
use crate::process::Mechanism;

/// These hold a path, or a list of paths, that may lead into the workspace or into an environment.
pub(super) const PATH_VARIABLES: [&str; 6] =
    ["PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PYTHONPATH", "NODE_PATH"];

/// Where Python keeps the user's own packages below the home directory, on Linux, macOS and Windows.
const USER_PACKAGES: [&str; 3] = [".local/lib", "Library/Python", "AppData/Roaming/Python"];

impl Sandbox {
    /// The variables to set for a process in this sandbox. `current` looks up the value that a
    /// variable would otherwise have.
    pub(crate) fn variables(
        &self,
        role: Role,
        current: impl Fn(&str) -> Option<OsString>,
    ) -> Vec<(&'static str, OsString)> {
        let inner = self.inner_path();
        let mut set = vec![
            ("PWD", inner.into()),
            ("TMPDIR", self.inner_tmp().into()),
            // A tree without a repository of its own must not find one further up.
            ("GIT_CEILING_DIRECTORIES", inner.parent().unwrap_or(inner).into()),
        ];
        if cfg!(windows) {
            set.extend(["TEMP", "TMP"].map(|name| (name, self.inner_tmp().into())));
        }
        set.extend(self.blueprint.network_rule(role).variables());
        if let Some(store) = self.pnpm_store() {
            set.extend(
                ["npm_config_store_dir", "pnpm_config_store_dir"]
                    .map(|name| (name, store.clone().into())),
            );
        }
        if !self.blueprint.has_same_path() {
            set.extend(
                PATH_VARIABLES
                    .into_iter()
                    .filter_map(|name| Some((name, self.moved_list(name, current(name))?))),
            );
        }
        let Some(home) = current(HOME_VARIABLE).map(PathBuf::from) else { return set };
        // If the user has no Python package directory yet, the process gets a private one. Python
        // loads code from that directory, and the gate cannot protect a directory that does not
        // exist.
        if !USER_PACKAGES.iter().any(|dir| home.join(dir).exists())
            && current("PYTHONUSERBASE").is_none()
        {
            set.push(("PYTHONUSERBASE", self.inner_tmp().join("python-user").into()));
        }
        if self.closes_home(&home) {
            // A failure is ignored here, because a program that needs the directory reports it.
            [".cache", ".config", ".local/share", ".local/state"]
                .iter()
                .for_each(|dir| _ = fs::create_dir_all(home.join(dir)));
            for (name, usual, instead) in
                [("npm_config_cache", ".npm", ".cache/npm"), ("GOPATH", "go", ".cache/go")]
            {
                if current(name).is_none() && !home.join(usual).exists() {
                    set.push((name, home.join(instead).into()));
                }
            }
        }
        set
    }

    /// Where a process here finds what the user finds at `path`.
    pub(crate) fn moved(&self, path: &Path) -> PathBuf {
        if self.blueprint.has_same_path() || path.is_relative() {
            return path.to_owned();
        }
        // If the path is a program that is a link, the link is not followed, because a virtual
        // environment's `python` links to an interpreter outside the environment.
        let resolved = match (path.is_dir(), path.parent().zip(path.file_name())) {
            (false, Some((dir, name))) => dir.canonical().map(|dir| dir.join(name)),
            _ => path.canonical(),
        };
        self.relocation()
            .path(resolved.as_deref().unwrap_or(path))
            .unwrap_or_else(|| path.to_owned())
    }

    /// Redirects the paths in the variable `name` to the sandbox, or returns `None` if none of them
    /// moves. `PYTHONPATH` also gains the editable installs of interpreters that have no virtual
    /// environment. Those interpreters are not copied, but Python searches `PYTHONPATH` before
    /// their installs.
    fn moved_list(&self, name: &str, list: Option<OsString>) -> Option<OsString> {
        let mut paths: Vec<_> = list.iter().flat_map(env::split_paths).collect();
        if name == "PYTHONPATH" {
            let roots =
                self.blueprint.toolchain.packages.iter().flat_map(|site| editable_roots(site));
            paths.extend(roots.filter(|root| root.starts_with(&self.blueprint.workspace)));
        }
        let moved: Vec<_> = paths.iter().map(|path| self.moved(path)).collect();
        (moved != paths).then(|| env::join_paths(moved).ok())?
    }

    /// The pnpm store that the workspace's packages came from. The gate names it explicitly,
    /// because in a tree that is a separate mount pnpm would choose a new store and then refuse to
    /// add to those packages.
    fn pnpm_store(&self) -> Option<PathBuf> {
        let record =
            fs::read_to_string(self.blueprint.workspace.join("node_modules/.modules.yaml")).ok()?;
        let (_, value) = record.lines().find(|line| line.contains("storeDir"))?.split_once(':')?;
        Some(Path::new(value.trim_matches([' ', '"', '\'', ','])).parent()?.to_owned())
    }

    /// Whether no new entries can be made in `home`. Under Landlock that is true of every directory
    /// above a protected path.
    fn closes_home(&self, home: &Path) -> bool {
        let blueprint = &*self.blueprint;
        let toolchain =
            blueprint.toolchain.environments.iter().chain(&blueprint.toolchain.packages);
        let is_above_one = |home: PathBuf| {
            blueprint.access.protected().chain(toolchain).any(|path| path.starts_with(&home))
        };
        blueprint.mechanism == Some(Mechanism::Landlock) && home.canonical().is_ok_and(is_above_one)
    }
}
