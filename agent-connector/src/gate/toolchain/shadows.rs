//! New files that a test runner would load in place of a part of itself.

use super::{extension, file_name};
use crate::gate::tree::{Manifest, Naming, RelPath};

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

/// Programs that a test command may start by name. On Windows a new file can shadow one of them,
/// because `cmd` searches the current directory first.
const PROGRAMS: &str = "cargo cmd git go jest make mocha mvn node npm npx pnpm poetry py pytest \
    python sh uv vitest yarn";

/// Whether the new file at `path` shadows a runner. `import_roots` are the directories on Python's
/// path, among which are those that the checks run in.
pub(crate) fn is_shadow(
    path: &RelPath,
    start: &Manifest,
    import_roots: &[RelPath],
    naming: Naming,
) -> bool {
    let (name, dir) = (naming.fold(file_name(path)), path.parent());
    let has = |name: &str| start.contains_key(&dir.join(name));
    let hides_a_makefile = (naming.is_named(path, "GNUmakefile")
        && (has("makefile") || has("Makefile")))
        || (name == "makefile" && has("Makefile"));
    let (stem, end) = name.rsplit_once('.').unwrap_or_default();
    let hides_a_program = naming == Naming::Windows
        && matches!(end, "bat" | "cmd" | "com" | "exe")
        && PROGRAMS.split_whitespace().any(|program| program == stem)
        && import_roots.contains(&dir);
    let is_metadata = matches!(&*naming.fold(extension(&dir)), "dist-info" | "egg-info");
    hides_a_makefile
        || hides_a_program
        || matches!(
            &*name,
            "conftest.py" | "pytest.ini" | ".pytest.ini" | "pytest.toml" | ".pytest.toml"
        )
        || (naming.is_named(&dir, ".cargo") && name.starts_with("config"))
        || (name == "entry_points.txt" && is_metadata)
        || path.parents().chain([path.clone()]).any(|part| naming.is_named(&part, "node_modules"))
        || shadows_a_module(path, start, import_roots, naming)
}

/// Whether Python would import `path` in place of a runner's module. Python matches a module's name
/// case-sensitively on every system, while the extension and `__init__` follow the file system's
/// rules.
fn shadows_a_module(
    path: &RelPath,
    start: &Manifest,
    import_roots: &[RelPath],
    naming: Naming,
) -> bool {
    match &*naming.fold(extension(path)) {
        "py" | "pyc" | "so" => {}
        "pyd" | "pyw" if naming == Naming::Windows => {}
        _ => return false,
    }
    let stem = file_name(path).split('.').next().unwrap_or_default();
    let package = path.parent();
    let (module, dir) = match &*naming.fold(stem) {
        "__init__" => (file_name(&package), package.parent()),
        _ => (stem, package.clone()),
    };
    let is_among = |modules: &str| modules.split_whitespace().any(|it| it == module);
    if import_roots.contains(&dir) {
        return is_among(PYTHON_RUNNERS) || is_among(PYTHON_LIBRARY);
    }
    // Elsewhere, a runner's name counts unless the file is inside a package. A script can put any
    // directory on Python's path, but is unlikely to put a package's directory there.
    is_among(PYTHON_RUNNERS) && !start.contains_key(&dir.join("__init__.py"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_shadows_only_where_python_would_find_it() {
        let path = |text| RelPath::parse(text).unwrap();
        let shadows = |text| {
            is_shadow(
                &path(text),
                &Manifest::new(),
                &[RelPath::default(), path("src")],
                Naming::Exact,
            )
        };
        for text in
            ["unittest.py", "lib/pytest/__init__.py", "src/argparse.py", "a/node_modules/x.js"]
        {
            assert!(shadows(text), "{text}");
        }
        for text in ["src/calc/types.py", "queue.py", "docs/pytest.md", "makefile"] {
            assert!(!shadows(text), "{text}");
        }
    }

    #[test]
    fn another_case_or_a_batch_file_shadows_on_windows() {
        for text in
            ["a/Conftest.py", "pytest.PY", ".Cargo/Config.toml", "NODE_MODULES/x", "npm.cmd"]
        {
            let (path, roots) = (RelPath::parse(text).unwrap(), [RelPath::default()]);
            let shadows = |naming| is_shadow(&path, &Manifest::new(), &roots, naming);
            assert!(shadows(Naming::Windows) && !shadows(Naming::Exact), "{text}");
        }
    }
}
