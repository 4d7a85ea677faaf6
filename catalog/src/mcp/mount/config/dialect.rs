//! Works out which client a configuration file was written for, and where the file is. Both affect
//! the meaning of its members, variables and paths.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    /// Claude Desktop, Claude Code and Cursor.
    Claude,
    Gemini,
    /// An `mcpServers` file whose client is unknown. It may be for Claude Desktop, Claude Code,
    /// Cursor or Gemini CLI.
    Shared,
    VsCode,
    Opencode,
    Codex,
}

impl Dialect {
    /// Chooses among the clients that keep their servers under `mcpServers`.
    pub(super) fn of_shared_form(
        path: Option<&Path>,
        file: &Value,
        servers: &Map<String, Value>,
    ) -> Self {
        let has = |object: &Value, keys: &[&str]| keys.iter().any(|key| object.get(key).is_some());
        let name = path.and_then(Path::file_name).and_then(|name| name.to_str());
        match name.unwrap_or_default() {
            ".mcp.json" | ".claude.json" | "claude_desktop_config.json" | "mcp.json" => {
                Self::Claude
            }
            _ if folder_name(path) == Some(".claude") => Self::Claude,
            "settings.json" | "gemini-extension.json" => Self::Gemini,
            _ if has(&file["mcp"], &["allowed", "excluded"])
                || servers.values().any(|server| has(server, &["httpUrl", "trust"])) =>
            {
                Self::Gemini
            }
            _ => Self::Shared,
        }
    }
}

/// Whether the servers are written in TOML. A file's ending decides, and otherwise the text does.
pub(super) fn is_toml(path: Option<&Path>, text: &str) -> bool {
    let ends_in = |ending| path.is_some_and(|path| has_ending(path, ending));
    let is_json =
        || ends_in("json") || ends_in("jsonc") || text.trim_start().starts_with(['{', '/']);
    ends_in("toml") || !is_json()
}

pub(super) fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

/// Whether a file is opencode's rather than VS Code's. Both may have `mcp.servers`, but their
/// servers have different values for `type`.
pub(super) fn looks_like_opencode(file: &Value, path: Option<&Path>) -> bool {
    let mut servers = file["mcp"]["servers"].as_object().into_iter().flat_map(Map::values);
    path.and_then(Path::file_stem).is_some_and(|stem| stem == "opencode")
        || servers.any(|server| server["type"] == "local" || server["type"] == "remote")
}

/// The section of Claude Code's `projects` that covers this process's working directory.
pub(super) fn project(file: &Value) -> Option<&Value> {
    let here = std::env::current_dir().ok()?;
    here.ancestors().find_map(|folder| file["projects"].get(folder.to_str()?))
}

fn folder_name(path: Option<&Path>) -> Option<&str> {
    path?.parent()?.file_name()?.to_str()
}

/// What a file's variables and relative paths refer to.
pub(super) struct Origin {
    pub(super) dialect: Dialect,
    pub(super) path: Option<PathBuf>,
    /// The folder that the file is in.
    pub(super) folder: PathBuf,
    /// The project that the file belongs to, if it is in a project's settings folder.
    pub(super) project: Option<PathBuf>,
    /// VS Code's `inputs` by id: those that the program gave, or else their defaults.
    pub(super) inputs: BTreeMap<String, String>,
}

impl Origin {
    pub(super) fn new(
        dialect: Dialect,
        path: Option<&Path>,
        file: &Value,
        given: &BTreeMap<String, String>,
    ) -> Self {
        let path = path.and_then(|path| std::path::absolute(path).ok());
        let folder = match path.as_deref().and_then(Path::parent) {
            Some(folder) => folder.to_owned(),
            None => std::env::current_dir().unwrap_or_default(),
        };
        // A settings folder in the home directory applies to every project, so it names no project.
        let project = folder.parent().filter(|parent| {
            matches!(folder_name(path.as_deref()), Some(".vscode" | ".cursor" | ".gemini"))
                && std::env::home_dir().as_deref() != Some(parent)
        });
        let declared = [&file["inputs"], &file["mcp"]["inputs"]];
        let declared = declared.into_iter().filter_map(Value::as_array).flatten();
        let default = |input: &Value| {
            Some((input["id"].as_str()?.to_owned(), input["default"].as_str()?.to_owned()))
        };
        let inputs = declared.filter_map(default).chain(given.clone()).collect();
        Self { dialect, project: project.map(Path::to_owned), path, folder, inputs }
    }

    pub(super) fn workspace(&self) -> PathBuf {
        self.project.clone().unwrap_or_else(|| std::env::current_dir().unwrap_or_default())
    }
}
