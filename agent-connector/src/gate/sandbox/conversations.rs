//! Keeps a gated agent's conversation apart from the user's own.
//!
//! The CLIs store their conversations by working directory. If a gated agent used the user's store
//! at the workspace's own path, `claude -c` and similar commands would continue the agent's
//! conversation instead of the user's.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::Sandbox;
use crate::Agent;
use crate::gate::tree::platform::Canonical;
use crate::process::{Jail, Mount};

const PRIVATE: &str = "conversations";

/// Where a CLI keeps conversations.
struct Store {
    agent: &'static str,
    /// The variable that moves the CLI's own directory, and the default path of that directory
    /// below the home directory.
    home: (&'static str, &'static str),
    /// The subdirectories of the CLI's own directory that are replaced with private ones.
    dirs: &'static [&'static str],
    /// A variable that moves the CLI's database, and the file name for the private database.
    database: Option<(&'static str, &'static str)>,
}

static STORES: [Store; 5] = [
    Store {
        agent: "claude",
        home: ("CLAUDE_CONFIG_DIR", ".claude"),
        dirs: &["projects"],
        database: None,
    },
    Store {
        agent: "codex",
        home: ("CODEX_HOME", ".codex"),
        dirs: &["sessions"],
        database: Some(("CODEX_SQLITE_HOME", "")),
    },
    Store {
        agent: "opencode",
        home: ("XDG_DATA_HOME", ".local/share"),
        dirs: &[],
        database: Some(("OPENCODE_DB", "opencode.db")),
    },
    Store {
        agent: "pi",
        home: ("PI_CODING_AGENT_DIR", ".pi/agent"),
        dirs: &["sessions"],
        database: None,
    },
    Store {
        agent: "gemini",
        home: ("GEMINI_CLI_HOME", ""),
        dirs: &[".gemini/tmp"],
        database: None,
    },
];

fn store_of(agent: &str) -> Option<&'static Store> {
    STORES.iter().find(|store| store.agent == agent)
}

/// The directories in which `agent` keeps its state, wherever a variable has moved them.
pub(super) fn state_paths(
    agent: &dyn Agent,
    home: &Path,
    variable: &dyn Fn(&str) -> Option<OsString>,
) -> Vec<PathBuf> {
    let mut paths = agent.state_paths(home);
    if let Some(Store { home: (moved_by, usual), .. }) = store_of(agent.name())
        && let Some(moved) = variable(moved_by).map(PathBuf::from)
    {
        let usual = home.join(usual);
        let relocate = |path: &PathBuf| match path.strip_prefix(&usual) {
            Ok(rest) => Some(moved.join(rest)),
            Err(_) => usual.starts_with(path).then(|| moved.clone()),
        };
        paths.extend(paths.iter().filter_map(relocate).collect::<Vec<_>>());
    }
    paths
}

impl Sandbox {
    /// Gives the CLI called `agent` directories for its conversations that last as long as this sandbox.
    pub(super) fn keep_conversations(
        &self,
        agent: &str,
        variable: &dyn Fn(&str) -> Option<OsString>,
        jail: &mut Jail,
    ) {
        let Some(Store { home: (moved_by, usual), dirs, .. }) = store_of(agent) else { return };
        let home = variable(moved_by)
            .map(PathBuf::from)
            .or_else(|| Some(PathBuf::from(variable("HOME")?).join(usual)));
        let private = self.own_dir(PRIVATE);
        let _ = fs::create_dir_all(&private);
        for (index, dir) in dirs.iter().enumerate() {
            let from = private.join(index.to_string());
            let _ = fs::create_dir_all(&from);
            // If the directory cannot be made, the CLI cannot keep a conversation there either.
            let real = home
                .as_ref()
                .map(|home| home.join(dir))
                .filter(|dir| fs::create_dir_all(dir).is_ok());
            let at = real
                .and_then(|dir| dir.canonical().ok())
                .filter(|at| !at.starts_with(&self.blueprint.workspace));
            jail.mounts.extend(at.map(|at| Mount::Bind { from, at, writable: true }));
        }
        jail.writable.push(private);
    }

    /// The variable that gives the CLI called `agent` a private database of conversations, if it has one.
    pub(crate) fn conversation_database(&self, agent: &str) -> Option<(&'static str, PathBuf)> {
        let (name, file) = store_of(agent).filter(|_| self.blueprint.has_same_path())?.database?;
        Some((name, self.own_dir(PRIVATE).join(file)))
    }
}
