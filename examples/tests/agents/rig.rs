//! Runs the `agents` example with a real CLI, sealed off by the rig and driven by its scripted model.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use kumiki::agent_connector::Cli;
use serde_json::{Value, json};

use crate::support::example_path;

/// A home directory and a workspace, which last from one turn to the next.
pub(crate) struct Rig {
    cli: Cli,
    run: tempfile::TempDir,
}

impl Rig {
    pub(crate) fn new(cli: Cli) -> Self {
        // Codex misbehaves when its home is under /tmp.
        let run = tempfile::tempdir_in("/var/tmp").unwrap();
        // The rig's unprivileged user may not be able to reach the checkout.
        fs::copy(example_path("agents"), run.path().join("agents")).unwrap();
        Self { cli, run }
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.run.path().join(relative)
    }

    pub(crate) fn write(&self, relative: &str, content: impl ToString) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content.to_string()).unwrap();
    }

    /// Runs a shell script in which `$0` is the example and `$1` the CLI's name, and returns the
    /// JSON that it prints.
    pub(crate) fn sealed(&self, steps: Value, script: &str) -> Value {
        fs::write(self.path("script.json"), json!({ "steps": steps }).to_string()).unwrap();
        let _ = fs::remove_dir_all(self.path("bodies"));
        let output = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../rig/sealed.sh"))
            .env("RUN", self.run.path())
            .env("SCRIPT", self.path("script.json"))
            .args([self.cli.as_str(), "sh", "-c", script])
            .args([self.path("agents").as_os_str(), self.cli.as_str().as_ref()])
            .output()
            .unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    pub(crate) fn turn(&self, steps: Value, prompt: &str, flags: &str) -> Value {
        fs::write(self.path("prompt"), prompt).unwrap();
        // A stale `PWD` would send opencode's work elsewhere.
        let variables = "PWD=$HOME CLAUDE_CODE_MAX_RETRIES=1";
        let run = format!("$0 run --execute --timeout-ms 240000 {flags} $1 < ../prompt");
        self.sealed(steps, &format!("env {variables} {run}"))
    }

    /// Everything that the model was sent in the last turn.
    pub(crate) fn requests(&self) -> String {
        let bodies = fs::read_dir(self.path("bodies")).unwrap();
        bodies.map(|body| fs::read_to_string(body.unwrap().path()).unwrap()).collect()
    }
}

pub(crate) fn done() -> Value {
    json!([{"text": "Done."}])
}

#[track_caller]
pub(crate) fn assert_has(turn: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&turn[name], value, "{name}: {}\n{}", turn["error"], turn["stderr"]);
    }
}

/// Makes a test for each CLI out of each of these functions.
macro_rules! for_each_cli {
    ($($test:ident),*) => {
        for_each_cli!(@module claude Claude $($test)*);
        for_each_cli!(@module codex Codex $($test)*);
        for_each_cli!(@module opencode Opencode $($test)*);
        for_each_cli!(@module pi Pi $($test)*);
        for_each_cli!(@module gemini Gemini $($test)*);
    };
    (@module $module:ident $cli:ident $($test:ident)*) => {
        mod $module {$(
            #[test]
            #[ignore = "needs root and the agent CLIs from rig/install.sh"]
            fn $test() {
                super::$test(super::Cli::$cli);
            }
        )*}
    };
}
pub(crate) use for_each_cli;
