use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::McpServer;
use super::syntax::is_name;
use crate::{Error, Result};

/// What an agent may do in one turn, in terms common to all agents.
///
/// The agent may always read the files in its working directory and call the invocation's MCP
/// servers. Everything else is refused unless it is listed here, or is reported as a looser
/// [`Loss`](crate::Loss). These permissions take the place of the rules in the agent's own
/// configuration.
///
/// ```
/// use kumiki_agent_connector::Permissions;
///
/// let permissions = Permissions::edit().command(["cargo", "test"]);
/// let json = r#"{"edit": true, "commands": [["cargo", "test"]]}"#;
/// assert_eq!(permissions, serde_json::from_str(json)?);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, Eq, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
#[must_use]
pub struct Permissions {
    /// Whether the agent may create and change files in its working directory.
    pub edit: bool,
    /// See [`command`](Self::command).
    pub commands: Vec<Vec<String>>,
    /// See [`any_command`](Self::any_command).
    pub any_command: bool,
    /// See [`server_tools`](Self::server_tools).
    pub server_tools: BTreeMap<String, BTreeSet<String>>,
    /// See [`own_tool`](Self::own_tool).
    pub own_tools: BTreeSet<String>,
}

impl Permissions {
    /// The agent may read files, and neither change them nor run commands.
    pub fn read_only() -> Self {
        Self::default()
    }

    /// The agent may also create and change files in its working directory.
    pub fn edit() -> Self {
        Self { edit: true, ..Self::default() }
    }

    /// Allows every command that starts with exactly these words, so `["cargo", "test"]` allows
    /// `cargo test --lib` too. By default none is allowed.
    ///
    /// What the command then does is not limited: a test that the agent wrote can do anything.
    pub fn command(mut self, words: impl IntoIterator<Item: Into<String>>) -> Self {
        self.commands.push(words.into_iter().map(Into::into).collect());
        self
    }

    /// Allows all commands, and so everything that a shell can do.
    pub fn any_command(self) -> Self {
        Self { any_command: true, ..self }
    }

    /// Allows only these tools of the MCP server with this name. By default all of its tools are
    /// allowed.
    pub fn server_tools(
        mut self,
        server: impl Into<String>,
        tools: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let allowed = self.server_tools.entry(server.into()).or_default();
        allowed.extend(tools.into_iter().map(Into::into));
        self
    }

    /// Allows one more of the agent's built-in tools, without limits. The name is the agent's own,
    /// such as Claude Code's `WebFetch`. By default the agent has only its tools for files and
    /// commands.
    pub fn own_tool(mut self, name: impl Into<String>) -> Self {
        self.own_tools.insert(name.into());
        self
    }

    /// Whether some commands are allowed and others are not.
    pub(super) fn lists_commands(&self) -> bool {
        !self.any_command && !self.commands.is_empty()
    }

    pub(crate) fn validate(&self, servers: &BTreeMap<String, McpServer>) -> Result<()> {
        for words in &self.commands {
            let fault = match &words[..] {
                [] => "it has no words",
                [program, ..] if program.trim().is_empty() => "its first word is empty",
                // A whole command line in one word is refused. It would be taken as a program's
                // name, and so match nothing that the agent types.
                [line] if line.contains(char::is_whitespace) && !line.starts_with('/') => {
                    "give its words one by one, as in [\"cargo\", \"test\"]"
                }
                _ if words.iter().any(|word| word.contains('\0')) => "it contains a NUL byte",
                _ => continue,
            };
            return Err(Error::invalid_input(format!(
                "cannot allow the command {words:?}: {fault}"
            )));
        }
        if let Some(name) = self.server_tools.keys().find(|name| !servers.contains_key(*name)) {
            return Err(Error::invalid_input(format!(
                "the permissions name the MCP server {name:?}, which the invocation does not have"
            )));
        }
        let mut tools = self.server_tools.values().flatten().chain(&self.own_tools);
        match tools.find(|tool| !is_name(tool, "_-.")) {
            Some(tool) => Err(Error::invalid_input(format!(
                "cannot allow the tool {tool:?}: a tool's name has only ASCII letters, digits, \
                 `_`, `-` and `.`"
            ))),
            None => Ok(()),
        }
    }
}
