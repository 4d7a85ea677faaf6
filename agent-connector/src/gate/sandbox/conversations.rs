//! Keeps a gated agent's conversation apart from the user's own.
//!
//! The CLIs file their conversations by working directory. At the workspace's own path, the gated
//! one would become the one that `claude -c` and its like continue.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use super::Sandbox;
use crate::process::{Jail, Mount};
use crate::{Error, Result};

/// Where a CLI keeps conversations.
struct Store {
    agent: &'static str,
    /// The variable that moves the CLI's own directory, and where that is otherwise.
    home: (&'static str, &'static str),
    /// The directories in it that get a private stand-in.
    dirs: &'static [&'static str],
    /// A variable that moves the CLI's database, and the name to give that.
    database: Option<(&'static str, &'static str)>,
}

const STORES: [Store; 5] = [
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

impl Sandbox {
    /// Gives the CLI called `agent` a store of conversations that lasts as long as this sandbox, by
    /// mounts in `jail` and by the variables that are returned.
    pub(crate) fn keep_conversations(
        &self,
        agent: &str,
        variable: impl Fn(&str) -> Option<OsString>,
        jail: &mut Jail,
    ) -> Result<Option<(&'static str, PathBuf)>> {
        let store =
            STORES.iter().find(|store| store.agent == agent && self.blueprint.has_same_path());
        let Some(Store { home: (moved_by, usual), dirs, database, .. }) = store else {
            return Ok(None);
        };
        let home = variable(moved_by)
            .map(PathBuf::from)
            .or_else(|| Some(PathBuf::from(variable("HOME")?).join(usual)));
        let private = self.own_dir("conversations");
        fs::create_dir_all(&private).map_err(Error::at("create", &private))?;
        for (index, dir) in dirs.iter().enumerate() {
            let from = private.join(index.to_string());
            fs::create_dir_all(&from).map_err(Error::at("create", &from))?;
            // If the directory cannot be made, the CLI cannot keep a conversation there either.
            let real = home
                .as_ref()
                .map(|home| home.join(dir))
                .filter(|dir| fs::create_dir_all(dir).is_ok());
            let at = real
                .and_then(|dir| dir.canonicalize().ok())
                .filter(|at| !at.starts_with(&self.blueprint.workspace));
            jail.mounts.extend(at.map(|at| Mount::Bind { from, at, writable: true }));
        }
        jail.writable.push(private.clone());
        Ok(database.map(|(name, file)| (name, private.join(file))))
    }
}
