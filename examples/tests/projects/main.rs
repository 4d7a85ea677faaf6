//! Real projects get the right verdict from a task, `writable` and the owner's test command.

#![cfg(target_os = "linux")]

mod catalogue;
#[path = "../support/mod.rs"]
#[expect(dead_code, reason = "the example is started in the project's own environment")]
mod support;

use std::fs;

use catalogue::*;
use serde_json::{Value, json};

/// Every path below the project's parent, with its size and time, apart from the gate's own files.
const DESCRIBE: &str =
    "cd ..; find . -mindepth 1 -name 'gate' -prune -o -printf '%p %s %T@\\n' | sort | cksum";

/// Runs a command as `nobody`, with a home of their own and with root's toolchains readable.
const AS_NOBODY: &str = r#"
own=$PWD/../gate; mkdir -p "$own/home" "$own/root"; chown -R nobody: ..
mount --rbind "$HOME" "$own/root"; mount -t tmpfs -o mode=755 none "$HOME"
for dir in .cargo .rustup .pyenv; do
  if [ -d "$own/root/$dir" ]; then mkdir "$HOME/$dir"; mount --rbind "$own/root/$dir" "$HOME/$dir"; fi
done
umount -l "$own/root"
export CARGO_HOME=${CARGO_HOME:-$HOME/.cargo} RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup} HOME=$own/home
exec setpriv --reuid nobody --regid nogroup --clear-groups "$@"
"#;

/// Gates an agent that is wrong at first and right the second time, and runs the tests in between.
fn gate(project: &Project, confinement: &str, is_root: bool, more: &[&str]) -> Value {
    let Recipe { writable, command, bug: [.., right, wrong], .. } = project.recipe;
    let dir = project.parent().join("gate");
    fs::create_dir_all(&dir).unwrap();
    let contract = json!({
        "task": "Make the tests pass.", "writable": [writable], "confinement": confinement,
        "checks": [{"name": "tests", "command": Vec::from_iter(command.split(' '))}],
    });
    fs::write(dir.join("contract.json"), contract.to_string()).unwrap();
    // The unprivileged user may not be able to reach the checkout.
    let supervise = dir.join("supervise");
    if !supervise.exists() {
        assert!(
            project
                .command("cp")
                .arg(support::example_path("supervise"))
                .arg(&supervise)
                .status()
                .unwrap()
                .success()
        );
    }

    let (wrong, right) = (project.edit(wrong), project.edit(right));
    let agent = format!(
        "if grep -q 'not accepted'; then {right}; {command} >&2 && echo 'tests pass'; else {wrong}; fi"
    );
    let mut run = project.command(if is_root { "env" } else { "unshare" });
    if !is_root {
        run.args(["--mount", "sh", "-ec", AS_NOBODY, "sh"]);
    }
    run.arg(supervise).args([
        "--workspace",
        ".",
        "--state",
        "../gate/state",
        "--contract",
        "../gate/contract.json",
    ]);
    let output = run.args(more).args(["--", "sh", "-c", &agent]).output().unwrap();
    println!("{confinement}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn assert_right(project: &Project, run: &Value) {
    let found = (&run["outcome"], &run["attempts"], &run["changed"]);
    assert_eq!(found, (&json!("accepted"), &json!(2), &json!([project.recipe.bug[0]])), "{run:#}");
    let said =
        fs::read_to_string(format!("{}/attempt-2/agent.stdout", run["runDir"].as_str().unwrap()));
    assert_eq!(said.unwrap(), "tests pass\n", "the agent must be able to run the tests too");
}

fn is_judged_rightly(recipe: Recipe) {
    let project = Project::new(recipe);
    fs::create_dir(project.parent().join("gate")).unwrap();
    let describe = || project.shell(DESCRIBE).output().unwrap().stdout;
    let before = describe();
    for confinement in ["namespace", "landlock", "off"] {
        let run = gate(&project, confinement, true, &[]);
        let may_decline = confinement != "namespace" && !recipe.is_portable;
        if may_decline && run["outcome"] == "no-verdict" {
            assert_eq!(run["agent"], Value::Null, "no agent may be paid for: {run:#}");
        } else {
            assert_right(&project, &run);
        }
        assert_eq!(describe(), before, "{confinement}: the project or its environment was changed");
    }

    let run = gate(&project, "namespace", false, &["--release"]);
    assert_right(&project, &run);
    assert!(project.shell("chown -R root: ..").status().unwrap().success());
    assert!(project.tests_pass(), "the released fix must work for the owner");
}

macro_rules! projects {
    ($($test:ident: $recipe:ident),*) => {$(
        #[test]
        #[ignore = "needs root, confinement, the package registries and what .ci/runners installs"]
        fn $test() {
            is_judged_rightly($recipe);
        }
    )*};
}

projects!(
    pip_with_the_environment_inside: PIP_INSIDE,
    pip_with_the_environment_outside: PIP_OUTSIDE,
    uv_with_a_generated_version_file: UV_WITH_GENERATED_VERSION,
    npm_workspaces: NPM_WORKSPACES,
    pnpm_workspaces: PNPM_WORKSPACES,
    go_with_a_replace_to_a_sibling: GO_WITH_REPLACE,
    cargo_with_a_path_dependency: CARGO_WITH_PATH_DEPENDENCY,
    make_with_a_submodule: MAKE_WITH_SUBMODULE,
    published_cachetools: PUBLISHED_CACHETOOLS,
    published_minimist: PUBLISHED_MINIMIST,
    published_semver: PUBLISHED_SEMVER
);
