//! The files in which MCP clients keep their servers.
//!
//! No member of a server's description is ignored silently. Each member is honoured, is known to
//! make no difference to a gateway, or is reported as a problem.

mod dialect;
mod file;
mod filter;
mod server;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use self::dialect::{Dialect, Origin};
use self::file::{read_bytes, read_text};
use self::filter::FileRules;
pub(super) use self::server::{Endpoint, Launch, ServerConfig, Transport};
use crate::text::{self, Fault};

/// Where servers are described.
#[derive(Clone)]
pub(super) enum Config {
    File(PathBuf),
    Text(String),
}

/// Each enabled server with its name, and the problems of the file that belong to no single server.
#[derive(Default)]
pub(super) struct Described {
    pub(super) servers: Vec<(String, ServerConfig)>,
    pub(super) problems: Vec<String>,
}

impl Config {
    pub(super) fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Text(_) => None,
        }
    }

    /// Reads the configuration. `inputs` holds the values for VS Code's `${input:ID}`. This blocks.
    pub(super) fn read(&self, inputs: &BTreeMap<String, String>) -> Result<Described, Fault> {
        let text = match self {
            Self::File(path) if dialect::has_ending(path, "toml") => read_text(path)?,
            Self::File(path) => text::decode_json(&read_bytes(path)?)?.into_owned(),
            Self::Text(text) => text::decode(text.as_bytes())?.into_owned(),
        };
        let is_toml = dialect::is_toml(self.path(), &text);
        let json =
            if is_toml { text::toml_as_json(&text)? } else { text::without_comments(&text)? };
        let file: Value = serde_json::from_str(&json)?;

        let (dialect, servers) = find_servers(&file, self.path(), is_toml)?;
        let origin = Origin::new(dialect, self.path(), &file, inputs);
        let mut described = Described::default();
        let rules = FileRules::read(&origin, &file, &json, &mut described.problems)?;
        for (name, written) in servers.iter().filter(|(name, _)| rules.enables(name)) {
            let server = server::read(written, &origin, rules.for_server(name));
            described.servers.extend(server.map(|server| (name.clone(), server)));
        }
        Ok(described)
    }
}

/// The servers of `file`, from wherever its client keeps them.
fn find_servers(
    file: &Value,
    path: Option<&Path>,
    is_toml: bool,
) -> Result<(Dialect, Map<String, Value>), Fault> {
    // Claude Code keeps the servers of each project under the project's folder.
    let project = dialect::project(file).map_or(&Value::Null, |project| &project["mcpServers"]);
    let shared = [&file["mcpServers"], project].map(Value::as_object);
    if shared.iter().any(Option::is_some) {
        let servers = shared.into_iter().flatten().flatten().map(|(k, v)| (k.clone(), v.clone()));
        let servers = servers.collect();
        return Ok((Dialect::of_shared_form(path, file, &servers), servers));
    }
    let opencode_or_vscode = match dialect::looks_like_opencode(file, path) {
        true => Dialect::Opencode,
        false => Dialect::VsCode,
    };
    let places = [
        (&file["mcp_servers"], Dialect::Codex),
        (&file["servers"], Dialect::VsCode),
        (&file["mcp.servers"], Dialect::VsCode),
        (&file["mcp"]["servers"], opencode_or_vscode),
        (&file["mcp"], Dialect::Opencode),
    ];
    let found =
        places.iter().find_map(|(place, dialect)| Some((*dialect, place.as_object()?.clone())));
    found.ok_or_else(|| match is_toml {
        true => Fault::new(None, "there is no `mcp_servers` table"),
        false => Fault::new(None, "there is no `mcpServers`, `servers` or `mcp` object"),
    })
}
