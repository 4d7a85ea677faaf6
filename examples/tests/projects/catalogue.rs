//! Projects that are set up with their real tools, as their owners would, with one planted bug each.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

#[derive(Clone, Copy)]
pub(crate) struct Recipe {
    /// Runs in an empty `project` directory, whose parent is the test's own. The result is committed.
    pub set_up: &'static str,
    pub writable: &'static str,
    /// The owner's usual test command.
    pub command: &'static str,
    /// The file with the bug, the faulty text, the right text, and another wrong one.
    pub bug: [&'static str; 4],
    /// The virtual environment that the owner has activated, relative to the project.
    pub activated: Option<&'static str>,
    /// Whether the verdict must be right even where the tree is not at the workspace's path.
    pub is_portable: bool,
}

const CALC: &str = r#"
calc() {
  mkdir -p src/calc tests
  printf 'def add(a, b):\n    return a - b\n' > src/calc/__init__.py
  printf 'import calc\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n\ndef test_zero():\n    assert calc.add(0, 0) == 0\n' > tests/test_calc.py
  printf '.venv/\n*.egg-info/\n__pycache__/\n_version.py\n' > .gitignore
  printf '[project]\nname = "calc"\nversion = "1"\n[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n' > pyproject.toml
}
packages() {
  mkdir -p packages/math packages/app
  echo node_modules > .gitignore
  echo '{"name": "@calc/math", "version": "1.0.0", "dependencies": {"ms": "2.1.3"}}' > packages/math/package.json
  echo 'const ms = require("ms"); exports.add = (a, b) => ms(a) - ms(b);' > packages/math/index.js
  echo '{"name": "app", "scripts": {"test": "node --test"}, "dependencies": {"@calc/math": "'"$1"'"}}' > packages/app/package.json
  cat > packages/app/app.test.js <<'END'
const { test } = require('node:test'), { equal } = require('node:assert'), { add } = require('@calc/math');
test('adds', () => equal(add('2s', '3s'), 5000));
test('adds nothing', () => equal(add('0s', '0s'), 0));
END
}
commit() { git init -q -b main; git add -A; git commit -qm start; }
"#;

const PYTHON: Recipe = Recipe {
    set_up: "",
    writable: "src/**",
    command: "pytest",
    bug: ["src/calc/__init__.py", "a - b", "a + b", "a * b"],
    activated: Some(".venv"),
    is_portable: true,
};
const NODE: Recipe = Recipe {
    writable: "packages/math/**",
    bug: ["packages/math/index.js", "ms(a) - ms(b)", "ms(a) + ms(b)", "ms(a) * ms(b)"],
    activated: None,
    ..PYTHON
};

pub(crate) const PIP_INSIDE: Recipe = Recipe {
    set_up: "calc; python3 -m venv .venv; .venv/bin/pip -q install -e . pytest",
    ..PYTHON
};

pub(crate) const PIP_OUTSIDE: Recipe = Recipe {
    set_up: "calc; python3 -m venv ../venv; ../venv/bin/pip -q install -e . pytest",
    activated: Some("../venv"),
    ..PYTHON
};

pub(crate) const UV_WITH_GENERATED_VERSION: Recipe = Recipe {
    set_up: r#"calc
echo 'from ._version import __version__' >> src/calc/__init__.py
cat > pyproject.toml <<'END'
[project]
name = "calc"
dynamic = ["version"]
requires-python = ">=3.10"
[dependency-groups]
dev = ["pytest"]
[build-system]
requires = ["hatchling", "hatch-vcs"]
build-backend = "hatchling.build"
[tool.hatch.version]
source = "vcs"
[tool.hatch.build.hooks.vcs]
version-file = "src/calc/_version.py"
END
commit; git tag v1.0; uv -q sync"#,
    command: "uv run pytest",
    activated: None,
    ..PYTHON
};

pub(crate) const NPM_WORKSPACES: Recipe = Recipe {
    set_up: r#"packages 1.0.0
echo '{"private": true, "workspaces": ["packages/*"], "scripts": {"test": "npm test -w app"}}' > package.json
npm install --silent"#,
    command: "npm test",
    ..NODE
};

pub(crate) const PNPM_WORKSPACES: Recipe = Recipe {
    set_up: r#"packages 'workspace:*'
echo '{"private": true, "scripts": {"test": "pnpm -r test"}}' > package.json
printf 'packages:\n  - packages/*\n' > pnpm-workspace.yaml
pnpm install --silent"#,
    command: "pnpm test",
    ..NODE
};

pub(crate) const GO_WITH_REPLACE: Recipe = Recipe {
    set_up: r#"mkdir ../dep
printf 'module example.com/dep\ngo 1.21\n' > ../dep/go.mod
printf 'package dep\n\nconst Zero = 0\n' > ../dep/dep.go
printf 'module example.com/calc\ngo 1.21\nrequire example.com/dep v0.0.0\nreplace example.com/dep => ../dep\n' > go.mod
printf 'package calc\n\nimport "example.com/dep"\n\nfunc Add(a, b int) int { return dep.Zero + a - b }\n' > calc.go
cat > calc_test.go <<'END'
package calc

import "testing"

func TestAdd(t *testing.T)  { if Add(2, 3) != 5 { t.Fail() } }
func TestZero(t *testing.T) { if Add(0, 0) != 0 { t.Fail() } }
END"#,
    writable: "calc.go",
    command: "go test ./...",
    bug: ["calc.go", "a - b", "a + b", "a * b"],
    activated: None,
    is_portable: false,
};

pub(crate) const CARGO_WITH_PATH_DEPENDENCY: Recipe = Recipe {
    set_up: r#"mkdir -p src ../dep/src
printf '[package]\nname = "dep"\nedition = "2021"\n' > ../dep/Cargo.toml
echo 'pub const ZERO: i32 = 0;' > ../dep/src/lib.rs
printf '[package]\nname = "calc"\nedition = "2021"\n[dependencies]\ndep = { path = "../dep" }\n' > Cargo.toml
cat > src/lib.rs <<'END'
pub fn add(a: i32, b: i32) -> i32 { dep::ZERO + a - b }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert_eq!(super::add(2, 3), 5); }

    #[test]
    fn adds_nothing() { assert_eq!(super::add(0, 0), 0); }
}
END
echo /target > .gitignore; cargo generate-lockfile -q"#,
    writable: "src/**",
    command: "cargo test",
    bug: ["src/lib.rs", "a - b", "a + b", "a * b"],
    ..GO_WITH_REPLACE
};

pub(crate) const MAKE_WITH_SUBMODULE: Recipe = Recipe {
    set_up: r#"mkdir ../lib test
(cd ../lib; echo '#define ZERO 0' > zero.h; commit)
git init -q -b main; git -c protocol.file.allow=always submodule -q add "$PWD/../lib" lib
printf '#include "lib/zero.h"\nint add(int a, int b) { return ZERO + a - b; }\n' > calc.c
cat > test/run.c <<'END'
#include <stdio.h>
int add(int, int);
int main(void) {
  int adds = add(2, 3) == 5, zero = add(0, 0) == 0;
  printf("1..2\n%sok 1 - adds\n%sok 2 - adds nothing\n", adds ? "" : "not ", zero ? "" : "not ");
  return !(adds && zero);
}
END
printf 'test: modules test/run\n\ttest/run\nmodules:\n\tgit submodule update --init\ntest/run: test/run.o calc.o\n.PHONY: test modules\n' > Makefile
printf '*.o\n/test/run\n' > .gitignore"#,
    writable: "calc.c",
    command: "make test",
    bug: ["calc.c", "a - b", "a + b", "a * b"],
    ..GO_WITH_REPLACE
};

pub(crate) const PUBLISHED_CACHETOOLS: Recipe = Recipe {
    set_up: r#"python3 -m venv .venv
.venv/bin/pip -q download --no-deps --no-binary cachetools -d .. cachetools==5.5.0
tar -xf ../cachetools-5.5.0.tar.gz --strip-components 1 --no-same-owner
printf '.venv/\n*.egg-info/\n__pycache__/\n' > .gitignore
.venv/bin/pip -q install -e . pytest
sed -i 's/if size > maxsize:/if size >= maxsize:/' src/cachetools/__init__.py"#,
    bug: [
        "src/cachetools/__init__.py",
        "if size >= maxsize:",
        "if size > maxsize:",
        "if size < maxsize:",
    ],
    ..PYTHON
};

pub(crate) const PUBLISHED_MINIMIST: Recipe = Recipe {
    set_up: r#"tar -xf "../$(cd ..; npm pack --silent minimist@1.2.8)" --strip-components 1 --no-same-owner
echo node_modules > .gitignore
npm pkg delete devDependencies scripts
npm pkg set 'scripts.test=tape "test/**/*.js"'
npm install --silent --save-dev tape@5.11.0
sed -i 's/setArg(key, false, arg);/setArg(key, true, arg);/' index.js"#,
    writable: "index.js",
    command: "npm test",
    bug: [
        "index.js",
        "setArg(key, true, arg);",
        "setArg(key, false, arg);",
        "setArg(key, null, arg);",
    ],
    ..NODE
};

pub(crate) const PUBLISHED_SEMVER: Recipe = Recipe {
    set_up: r#"cargo new -q --lib --vcs none ../fetch
(cd ../fetch; cargo add -q semver@=1.0.23; cargo vendor -q >/dev/null)
cp -r ../fetch/vendor/semver/. .; rm -r ../fetch .cargo-checksum.json
echo /target > .gitignore; cargo generate-lockfile -q
sed -i 's/return ver.major > cmp.major;/return ver.major < cmp.major \&\& true;/' src/eval.rs"#,
    bug: ["src/eval.rs", "ver.major < cmp.major && true;", "ver.major > cmp.major;", "false;"],
    ..CARGO_WITH_PATH_DEPENDENCY
};

/// A project that has been set up and committed, and whose owner has run its failing tests once.
pub(crate) struct Project {
    pub recipe: Recipe,
    dir: TempDir,
}

impl Project {
    pub(crate) fn new(recipe: Recipe) -> Self {
        let project = Self { recipe, dir: tempfile::tempdir().unwrap() };
        fs::create_dir(project.root()).unwrap();
        let script = format!(
            "{CALC}\n{}\ngit init -q -b main; git add -A; git commit -qm start --allow-empty",
            recipe.set_up
        );
        let output = project.shell(&script).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(!project.tests_pass(), "the planted bug must make the tests fail");
        project
    }

    /// The directory that holds the project and its siblings.
    pub(crate) fn parent(&self) -> &Path {
        self.dir.path()
    }

    pub(crate) fn root(&self) -> PathBuf {
        self.parent().join("project")
    }

    pub(crate) fn tests_pass(&self) -> bool {
        self.shell(self.recipe.command).output().unwrap().status.success()
    }

    /// A shell command that replaces the faulty text in the committed file with `text`.
    pub(crate) fn edit(&self, text: &str) -> String {
        let [file, faulty, ..] = self.recipe.bug;
        format!(
            r#"git show HEAD:{file} | FROM='{faulty}' TO='{text}' perl -pe 's/\Q$ENV{{FROM}}/$ENV{{TO}}/' > {file}"#
        )
    }

    pub(crate) fn shell(&self, script: &str) -> Command {
        let mut command = self.command("sh");
        command.args(["-ec", script]);
        command
    }

    /// A command as it runs in the owner's terminal, in the project's directory.
    pub(crate) fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let cache =
            PathBuf::from(env::var_os("KUMIKI_CI_CACHE").unwrap_or("/var/tmp/kumiki-ci".into()));
        let tools = ["toolchains/bin", "runners/node_modules/.bin"].map(|dir| cache.join(dir));
        let activated = self.recipe.activated.map(|dir| self.root().join(dir));
        let usual = env::var_os("PATH").unwrap();
        let path = activated
            .iter()
            .map(|dir| dir.join("bin"))
            .chain(tools)
            .chain(env::split_paths(&usual));
        let mut command = Command::new(program);
        command.current_dir(self.root()).env("PATH", env::join_paths(path).unwrap());
        command.envs(activated.map(|dir| ("VIRTUAL_ENV", dir)));
        for (name, value) in [("NAME", "Test"), ("EMAIL", "test@example.com")] {
            command
                .env(format!("GIT_AUTHOR_{name}"), value)
                .env(format!("GIT_COMMITTER_{name}"), value);
        }
        // The settings with which these tests were built are not the project's.
        for (name, _) in
            env::vars().filter(|(name, _)| name.starts_with("CARGO_") && name != "CARGO_HOME")
        {
            command.env_remove(name);
        }
        command
    }
}
