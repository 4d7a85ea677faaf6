//! Where Python keeps installed packages, and where its editable installs lead.

use std::fs;
use std::path::{Path, PathBuf};

use crate::gate::tree::platform::Canonical;

/// The entries of a directory, or none if it cannot be listed.
pub(super) fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The package directories of the interpreters that are installed under `prefix`.
pub(crate) fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let is_python =
        |dir: &PathBuf| name(dir).starts_with("python") || name(dir).starts_with("pypy");
    let versions = entries(&prefix.join("lib")).filter(is_python);
    let candidates =
        versions.flat_map(|dir| [dir.join("site-packages"), dir.join("dist-packages")]);
    let on_windows = prefix.join("Lib/site-packages");
    candidates.chain([on_windows]).filter_map(|dir| dir.canonical().ok()).collect()
}

/// The directories from which the editable installs in `site` let packages be imported.
pub(super) fn editable_roots(site: &Path) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    for file in entries(site) {
        let name = name(&file);
        let is_list = name.ends_with(".pth") || name.ends_with(".egg-link");
        let is_finder = name.contains("editable") && name.ends_with(".py");
        if !(is_list || is_finder) {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap_or_default();
        if is_list {
            roots.extend(text.lines().filter(|line| Path::new(line).has_root()).map(PathBuf::from));
        } else {
            // An editable install's finder module holds the path of each package as a quoted
            // string.
            let quoted = text
                .split(['\'', '"'])
                .filter(|part| part.len() > 1 && Path::new(part).is_absolute());
            let packages = quoted.map(|path| Path::new(path.trim_end_matches("__init__.py")));
            roots.extend(packages.filter_map(|package| Some(package.parent()?.to_owned())));
        }
    }
    roots
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
