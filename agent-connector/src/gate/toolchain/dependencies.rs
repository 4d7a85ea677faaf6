//! The commands that bring installed dependencies up to date with changed manifests. Cargo, Go,
//! Maven and `uv run` do that by themselves.

use std::collections::BTreeSet;
use std::path::Path;

use toml::{Table, Value};

use super::{commands, extension, file_name};
use crate::gate::tree::{Manifest, RelPath};

/// Each lock file of Node's, with its package manager and the arguments by which that installs.
/// Scripts are not run, because one could patch the test runner.
const NODE_LOCKS: [(&str, &str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm", "install --no-frozen-lockfile --ignore-scripts --ignore-pnpmfile"),
    (
        "pnpm-workspace.yaml",
        "pnpm",
        "install --no-frozen-lockfile --ignore-scripts --ignore-pnpmfile",
    ),
    (".yarnrc.yml", "yarn", "install --no-immutable --mode=skip-build"),
    ("yarn.lock", "yarn", "install --ignore-scripts"),
    ("bun.lock", "bun", "install --ignore-scripts"),
    ("bun.lockb", "bun", "install --ignore-scripts"),
];
const NPM: (&str, &str) = ("npm", "install --ignore-scripts --no-audit --no-fund");

/// A script that installs with pip, or with uv if the environment has no pip, as when uv made it.
/// The packages go into a separate directory, because the environment may lie outside the
/// workspace.
const PIP_OR_UV: &str = r#"python=$1; shift
if "$python" -I -m pip --version >/dev/null 2>&1; then exec "$python" -I -m pip install "$@"; fi
exec uv pip install --python "$python" "$@""#;
/// The same in Python, for a system without `sh`.
const PIP_OR_UV_IN_PYTHON: &str = "import importlib.util, subprocess, sys; \
    pip = [sys.executable, '-I', '-m', 'pip', 'install']; \
    uv = ['uv', 'pip', 'install', '--python', sys.executable]; \
    sys.exit(subprocess.call((pip if importlib.util.find_spec('pip') else uv) + sys.argv[1:]))";

/// The package manager of a Node project, and its arguments for installing. `has` says whether the
/// project has a file of a given name.
pub(crate) fn node_package_manager(has: impl Fn(&str) -> bool) -> (&'static str, &'static str) {
    let found = NODE_LOCKS.iter().find(|(lock, ..)| has(lock));
    found.map_or(NPM, |&(_, program, install)| (program, install))
}

/// Whether this file says which packages a project needs, in any language.
pub(crate) fn is_declaration(path: &RelPath) -> bool {
    matches!(
        file_name(path),
        "Cargo.toml" | "Cargo.lock" | "go.mod" | "go.sum" | "pom.xml" | "uv.lock"
    ) || declares_node_packages(path)
        || declares_python_packages(path)
}

/// Whether a command may start Node, and whether it may start a Python that does not update its
/// own environment. A script may start either.
pub(crate) fn may_start(command: &[String]) -> (bool, bool) {
    let program = commands::program(command);
    match program {
        "npm" | "npx" | "pnpm" | "yarn" | "bun" | "node" | "jest" | "vitest" | "mocha" => {
            (true, false)
        }
        "pytest" | "poetry" | "pipenv" => (false, true),
        _ if program.starts_with("python") => (false, true),
        "cargo" | "go" | "mvn" | "uv" => (false, false),
        _ => (true, true),
    }
}

pub(crate) fn declares_node_packages(path: &RelPath) -> bool {
    let name = file_name(path);
    matches!(name, "package.json" | "package-lock.json" | "npm-shrinkwrap.json")
        || NODE_LOCKS.iter().any(|(lock, ..)| name == *lock)
}

/// Whether Yarn 2 or later wrote this lock file. Those versions take other arguments than Yarn 1,
/// and a project that uses them need not have a `.yarnrc.yml`.
pub(crate) fn is_of_modern_yarn(yarn_lock: &str) -> bool {
    yarn_lock.lines().any(|line| line == "__metadata:")
}

pub(crate) fn node_install(dir: &RelPath, tree: &Manifest, yarn_lock: &str) -> Option<Vec<String>> {
    let has = |name: &str| {
        tree.contains_key(&dir.join(name))
            || (name == ".yarnrc.yml" && is_of_modern_yarn(yarn_lock))
    };
    let (program, install) = node_package_manager(has);
    has("package.json")
        .then(|| [program].into_iter().chain(install.split(' ')).map(String::from).collect())
}

pub(crate) fn declares_python_packages(path: &RelPath) -> bool {
    let name = file_name(path);
    let is_list = name.contains("requirements") || file_name(&path.parent()) == "requirements";
    matches!(name, "pyproject.toml" | "setup.cfg" | "setup.py" | "Pipfile")
        || (is_list && extension(path) == "txt")
}

/// The requirements that a Python manifest declares, and the options of a requirements file.
pub(crate) fn python_requirements(name: &str, text: &str) -> BTreeSet<String> {
    match name {
        "pyproject.toml" => text.parse().map(|table| pyproject(&table)).unwrap_or_default(),
        "Pipfile" => text.parse().map(|table| pipfile(&table)).unwrap_or_default(),
        "setup.py" => {
            let lists = text.split("_require").skip(1).filter_map(|rest| {
                let list = rest.split_once('[')?.1;
                let end = list.find("],").or_else(|| list.find("])")).or_else(|| list.find("]\n"));
                Some(&list[..end?])
            });
            lists
                .flat_map(|list| list.split(['"', '\'']).skip(1).step_by(2))
                .map(String::from)
                .collect()
        }
        "setup.cfg" => {
            let lists = text.split("install_requires").skip(1).flat_map(|rest| {
                let mut lines = rest.trim_start_matches([' ', '=']).lines();
                lines.next().into_iter().chain(lines.take_while(|it| it.starts_with([' ', '\t'])))
            });
            lists.filter_map(requirement_line).collect()
        }
        _ => text.lines().filter_map(requirement_line).collect(),
    }
}

fn requirement_line(line: &str) -> Option<String> {
    let line = line.split(" #").next()?.split("--hash").next()?;
    let line = line.trim_start_matches('\u{feff}').trim_end_matches('\\').trim();
    let line = line.strip_prefix("-e ").unwrap_or(line);
    let is_wanted = !line.is_empty() && !["#", "-r", "-c"].iter().any(|it| line.starts_with(it));
    is_wanted.then(|| line.to_owned())
}

fn value_at<'a>(table: &'a Table, path: &str) -> Option<&'a Value> {
    let mut keys = path.split('.');
    let first = table.get(keys.next()?)?;
    keys.try_fold(first, |value, key| value.get(key))
}

fn pyproject(table: &Table) -> BTreeSet<String> {
    let at = |path| value_at(table, path);
    let groups = ["project.optional-dependencies", "dependency-groups"].map(at);
    let groups = groups.into_iter().flatten().filter_map(Value::as_table).flat_map(Table::values);
    let lists = groups.chain(at("project.dependencies")).filter_map(Value::as_array);
    let standard = lists.flatten().filter_map(Value::as_str).map(String::from);
    let groups = at("tool.poetry.group").and_then(Value::as_table).into_iter();
    let groups = groups.flat_map(Table::values).map(|group| group.get("dependencies"));
    let poetry = groups.chain(["tool.poetry.dependencies", "tool.poetry.dev-dependencies"].map(at));
    // Poetry's own notation for versions is not pip's, so only the names are taken from it.
    standard.chain(poetry.flat_map(from_a_registry).map(|(name, _)| name.clone())).collect()
}

fn pipfile(table: &Table) -> BTreeSet<String> {
    let packages =
        ["packages", "dev-packages"].into_iter().flat_map(|it| from_a_registry(table.get(it)));
    let requirement = |(name, spec): (&String, &Value)| {
        let version = spec.get("version").unwrap_or(spec).as_str();
        let version = version.filter(|it| it.starts_with(['=', '<', '>', '~', '!']));
        let extras = spec.get("extras").and_then(Value::as_array).into_iter().flatten();
        let extras = Vec::from_iter(extras.filter_map(Value::as_str)).join(",");
        let extras = if extras.is_empty() { extras } else { format!("[{extras}]") };
        format!("{name}{extras}{}", version.unwrap_or_default())
    };
    packages.map(requirement).collect()
}

/// The entries of one of Poetry's or Pipenv's tables of packages. Those with a source of their own
/// are left out, because a registry's package of the same name may be someone else's.
fn from_a_registry(packages: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    packages.and_then(Value::as_table).into_iter().flatten().filter(|(name, spec)| {
        let sources = ["path", "git", "file", "url", "source"];
        *name != "python" && sources.iter().all(|source| spec.get(source).is_none())
    })
}

/// The names of the packages that a `pyproject.toml` or a `Pipfile` needs on every system.
pub(crate) fn python_essentials(name: &str, text: &str) -> Vec<String> {
    let table: Table = text.parse().unwrap_or_default();
    let main = if name == "Pipfile" { "packages" } else { "tool.poetry.dependencies" };
    let plain = from_a_registry(value_at(&table, main)).filter(|(_, spec)| spec.is_str());
    let standard = value_at(&table, "project.dependencies").and_then(Value::as_array);
    let standard = standard.into_iter().flatten().filter_map(Value::as_str);
    let standard = standard
        .filter(|requirement| !requirement.contains(';'))
        .filter_map(|it| it.split(|it: char| !it.is_alphanumeric() && !"-_.".contains(it)).next());
    plain.map(|(name, _)| name.as_str()).chain(standard).map(String::from).collect()
}

/// The package that a requirement names, as it would be imported.
pub(crate) fn python_package(requirement: &str) -> String {
    let name = requirement.split(|it: char| !it.is_alphanumeric() && !"-_".contains(it)).next();
    name.unwrap_or_default().to_lowercase().replace('-', "_")
}

/// Installs into `target` what `new` requires and `old` did not, except the runner itself.
pub(crate) fn python_install(
    python: &str,
    old: &BTreeSet<String>,
    new: &BTreeSet<String>,
    target: &Path,
) -> Option<Vec<String>> {
    let is_package = |it: &&String| {
        !it.starts_with('-') && !matches!(&*python_package(it), "pytest" | "pluggy") && *it != "."
    };
    let added: Vec<_> = new.difference(old).filter(is_package).cloned().collect();
    let options = new.iter().filter(|it| it.starts_with('-')).flat_map(|it| it.split_whitespace());
    let target = target.to_string_lossy();
    let installer: &[&str] = match commands::HAS_SHIMS {
        true => &["sh", "-c", PIP_OR_UV, "sh", python],
        false => &[python, "-I", "-c", PIP_OR_UV_IN_PYTHON],
    };
    let start = installer.iter().copied().chain(["--quiet", "--target", &target]);
    (!added.is_empty()).then(|| start.chain(options).map(String::from).chain(added).collect())
}

/// Whether an installer's output tells of an outage, which is not the agent's doing.
pub(crate) fn tells_of_an_outage(output: &str) -> bool {
    let signs = [
        "ENOTFOUND",
        "EAI_AGAIN",
        "ECONNRE",
        "ETIMEDOUT",
        "NewConnectionError",
        "error sending request",
    ];
    signs.iter().any(|sign| output.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::tree::{Digest, Entry, Kind};

    #[test]
    fn yarns_lock_file_says_which_arguments_it_takes() {
        let entry = Entry { kind: Kind::File, size: 0, offset: 0, digest: Digest::of(b"") };
        let root = RelPath::default();
        let tree = Manifest::from(["package.json", "yarn.lock"].map(|it| (root.join(it), entry)));
        for (lock, command) in [
            ("# yarn lockfile v1\n", "yarn install --ignore-scripts"),
            (
                "# a\r\n__metadata:\r\n  version: 8\r\n",
                "yarn install --no-immutable --mode=skip-build",
            ),
        ] {
            assert_eq!(node_install(&root, &tree, lock).unwrap().join(" "), command);
        }
    }

    #[test]
    fn each_kind_of_python_manifest_gives_its_requirements() {
        for (name, text) in [
            (
                "requirements.txt",
                "\u{feff}# pins\r\n-r base.txt\r\na[x]>=1 \\\r\n  --hash=sha256:00\r\nb # why\r\n",
            ),
            (
                "pyproject.toml",
                "[project]\ndependencies = ['a[x]>=1']\n[dependency-groups]\ndev = ['b']\n",
            ),
            (
                "Pipfile",
                "[packages]\na = {version = '>=1', extras = ['x']}\nown = {path = '.'}\n[dev-packages]\nb = '*'\n",
            ),
            ("setup.cfg", "[options]\ninstall_requires =\n  a[x]>=1\n  b\nzip_safe = no\n"),
            ("setup.py", "setup(name='p', install_requires=[\"a[x]>=1\", 'b'], version='1')\n"),
        ] {
            assert_eq!(Vec::from_iter(python_requirements(name, text)), ["a[x]>=1", "b"], "{name}");
        }
    }
}
