//! New files that a test runner would load in place of a part of itself.

use super::{extension, file_name};
use crate::gate::tree::{Manifest, RelPath};

/// The runners' own modules.
const PYTHON_RUNNERS: &str = "pytest _pytest pluggy iniconfig xdist unittest doctest nose2 tox \
    sitecustomize usercustomize";

/// The modules that the runners import as they start. A project may well have a `types.py` of its
/// own, so these count only where Python would find them first.
const PYTHON_LIBRARY: &str = "argparse ast bdb collections contextlib copy dataclasses datetime \
    difflib dis enum fnmatch functools gettext glob importlib inspect json keyword linecache locale \
    logging opcode operator packaging pathlib pdb platform pprint py pygments re reprlib shlex \
    shutil signal string subprocess tempfile textwrap threading token tokenize traceback types \
    typing warnings weakref";

/// Whether the new file at `path` shadows a runner. `import_roots` are the directories on Python's
/// path.
pub(crate) fn is_shadow(path: &RelPath, start: &Manifest, import_roots: &[RelPath]) -> bool {
    let (name, dir) = (file_name(path), path.parent());
    let has = |name: &str| start.contains_key(&dir.join(name));
    let parts = || path.as_path().iter().filter_map(|part| part.to_str());
    let hides_a_makefile = match name {
        "GNUmakefile" => has("makefile") || has("Makefile"),
        "makefile" => has("Makefile"),
        _ => false,
    };
    hides_a_makefile
        || matches!(
            name,
            "conftest.py" | "pytest.ini" | ".pytest.ini" | "pytest.toml" | ".pytest.toml"
        )
        || (matches!(file_name(&dir), ".cargo") && name.starts_with("config"))
        || (name == "entry_points.txt" && matches!(extension(&dir), "dist-info" | "egg-info"))
        || parts().any(|part| part == "node_modules")
        || shadows_a_module(path, start, import_roots)
}

fn shadows_a_module(path: &RelPath, start: &Manifest, import_roots: &[RelPath]) -> bool {
    if !matches!(extension(path), "py" | "pyc" | "so") {
        return false;
    }
    let stem = file_name(path).split('.').next().unwrap_or_default();
    let package = path.parent();
    let (module, dir) = match stem {
        "__init__" => (file_name(&package), package.parent()),
        _ => (stem, package.clone()),
    };
    let is_among = |modules: &str| modules.split_whitespace().any(|it| it == module);
    if import_roots.contains(&dir) {
        return is_among(PYTHON_RUNNERS) || is_among(PYTHON_LIBRARY);
    }
    // A script can put any directory on the path, but would hardly put a package there.
    is_among(PYTHON_RUNNERS) && !start.contains_key(&dir.join("__init__.py"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_shadows_only_where_python_would_find_it() {
        let path = |text| RelPath::parse(text).unwrap();
        let shadows =
            |text| is_shadow(&path(text), &Manifest::new(), &[RelPath::default(), path("src")]);
        for text in
            ["unittest.py", "lib/pytest/__init__.py", "src/argparse.py", "a/node_modules/x.js"]
        {
            assert!(shadows(text), "{text}");
        }
        for text in ["src/calc/types.py", "queue.py", "docs/pytest.md", "makefile"] {
            assert!(!shadows(text), "{text}");
        }
    }
}
