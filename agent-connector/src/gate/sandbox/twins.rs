//! Other copies of the project's own packages, which a check might load in place of the tree's.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::Toolchain;
use super::python::{editable_roots, entries, site_packages};
use crate::gate::tree::RelPath;
use crate::gate::tree::platform::Canonical;
use crate::text;

/// An installed package with one of these names is not taken for a copy of the project, because many
/// projects use the same names and install them only by accident.
const COMMON_NAMES: [&str; 10] = [
    "test",
    "tests",
    "docs",
    "examples",
    "benchmarks",
    "scripts",
    "tools",
    "setup.py",
    "conftest.py",
    "noxfile.py",
];

/// A directory or file that an installed environment offers under the name of one of the project's
/// packages: another checkout that it links to, or an install that is not editable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Twin(pub(super) PathBuf);

/// Finds the other copies of the project's packages. `files` are the files of the tree, and
/// `environments` are the directories beside it that may hold installed packages.
pub(crate) fn find_twins(
    workspace: &Path,
    files: &BTreeSet<RelPath>,
    is_writable: impl Fn(&RelPath) -> bool,
    environments: &[PathBuf],
    toolchain: &Toolchain,
) -> Vec<Twin> {
    let environments: Vec<_> = environments.iter().chain(&toolchain.environments).collect();
    let mut twins = BTreeSet::new();
    let names = python_names(files, is_writable);
    if !names.is_empty() {
        let sites = environments
            .iter()
            .flat_map(|dir| site_packages(dir))
            .chain(toolchain.packages.iter().cloned());
        for site in sites {
            let elsewhere =
                editable_roots(&site).into_iter().filter_map(|root| root.canonical().ok());
            for root in elsewhere.filter(|root| !root.starts_with(workspace)).chain([site]) {
                twins.extend(names.iter().map(|name| root.join(name)).filter(|twin| twin.exists()));
            }
        }
    }
    let linked = environments.iter().flat_map(|dir| linked_packages(dir));
    let linked: Vec<_> = linked.filter(|dir| !dir.starts_with(workspace)).collect();
    if !linked.is_empty() {
        let manifests = files.iter().filter(|path| path.name() == "package.json");
        let own: BTreeSet<_> =
            manifests.filter_map(|path| package_name(&workspace.join(path.parent()))).collect();
        twins.extend(
            linked
                .into_iter()
                .filter(|dir| package_name(dir).is_some_and(|name| own.contains(&name))),
        );
    }
    twins.into_iter().map(Twin).collect()
}

/// The top-level packages and modules in which the agent may change something.
fn python_names(
    files: &BTreeSet<RelPath>,
    is_writable: impl Fn(&RelPath) -> bool,
) -> BTreeSet<&OsStr> {
    let is_import_root = |dir: &RelPath| {
        dir.is_root()
            || ["src", "lib"].iter().any(|name| dir.name() == *name)
            || files.contains(&dir.join("pyproject.toml"))
    };
    let is_python = |path: &&RelPath| path.as_bytes().ends_with(b".py");
    let mut names = BTreeSet::new();
    for path in files.iter().filter(is_python).filter(|path| is_writable(path)) {
        let mut top = path.clone();
        while !top.parent().is_root() && files.contains(&top.parent().join("__init__.py")) {
            top = top.parent();
        }
        if is_import_root(&top.parent()) && !COMMON_NAMES.iter().any(|name| top.name() == *name) {
            names.extend(path.as_path().iter().nth(top.parents().count()));
        }
    }
    names
}

/// The targets of the links in a `node_modules`. A target inside any `node_modules` is left out,
/// because it is an installed package and not a checkout.
fn linked_packages(node_modules: &Path) -> Vec<PathBuf> {
    if !node_modules.ends_with("node_modules") {
        return Vec::new();
    }
    let is_scope = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"))
    };
    let scoped = entries(node_modules).filter(is_scope).flat_map(|scope| entries(&scope));
    let links = entries(node_modules).chain(scoped).filter(|path| path.is_symlink());
    let targets = links.filter_map(|link| link.canonical().ok());
    targets.filter(|dir| dir.iter().all(|name| name != "node_modules")).collect()
}

fn package_name(dir: &Path) -> Option<String> {
    let json = text::decode_lossy(&fs::read(dir.join("package.json")).ok()?);
    let manifest: serde_json::Value = serde_json::from_str(&json).ok()?;
    Some(manifest["name"].as_str()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_has_its_name_however_its_manifest_was_saved() {
        let dir = tempfile::tempdir().unwrap();
        for saved in [
            &b"{\"name\": \"answer\"}"[..],
            b"\xEF\xBB\xBF{\r\n\"name\": \"answer\"}\r\n",
            b"{\"name\": \"answer\", \"author\": \"Zo\xEB\"}",
        ] {
            fs::write(dir.path().join("package.json"), saved).unwrap();
            assert_eq!(package_name(dir.path()).as_deref(), Some("answer"));
        }
    }
}
