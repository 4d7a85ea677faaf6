//! Which servers and tools a file switches off.

use serde_json::Value;

use super::dialect::{self, Dialect, Origin};
use super::file::read_text;
use crate::json::Object;
use crate::pattern::fits;
use crate::text::Fault;

/// Which of one server's tools may run.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ToolFilter {
    /// A tool must be in each of these lists.
    pub(super) only: Vec<Vec<String>>,
    pub(super) never: Vec<String>,
    /// opencode's rules: a pattern, and whether the tools that match it may run. A pattern is
    /// matched against `prefix` followed by the tool's name, and the last match decides.
    rules: Vec<(String, bool)>,
    prefix: String,
}

impl ToolFilter {
    pub(crate) fn allows(&self, tool: &str) -> bool {
        // Gemini CLI lets a tool be written with its parameters, as in `read(path)`.
        let names = |listed: &String| fits(listed.split('(').next().unwrap_or(listed).trim(), tool);
        let qualified = format!("{}{}", self.prefix, plain(tool));
        let rule = self.rules.iter().rfind(|(pattern, _)| fits(pattern, &qualified));
        self.only.iter().all(|list| list.iter().any(names))
            && !self.never.iter().any(names)
            && rule.is_none_or(|&(_, allowed)| allowed)
    }
}

/// The filters that a file sets outside the descriptions of its servers.
#[derive(Default)]
pub(super) struct FileRules {
    only_servers: Option<Vec<String>>,
    disabled_servers: Vec<String>,
    /// Denied tools as Gemini CLI and Claude Code write them, with or without the server's name.
    denied_tools: Vec<String>,
    /// Rules as opencode writes them: a pattern for `server_tool`, and whether matching tools may
    /// run.
    rules: Vec<(String, bool)>,
}

impl FileRules {
    pub(super) fn read(
        origin: &Origin,
        file: &Value,
        json: &str,
        problems: &mut Vec<String>,
    ) -> Result<Self, Fault> {
        let mut rules = Self::default();
        match origin.dialect {
            Dialect::Opencode => rules.add_opencode(json, problems)?,
            Dialect::Codex | Dialect::VsCode => {}
            Dialect::Claude | Dialect::Gemini | Dialect::Shared => {
                for settings in [file].into_iter().chain(dialect::project(file)) {
                    rules.add_shared(settings, problems)?;
                }
            }
        }
        // Claude Code keeps the rules for a project's servers in other files of the project.
        if origin.path.as_ref().is_some_and(|path| path.ends_with(".mcp.json")) {
            let paths = ["settings.json", "settings.local.json"];
            let paths = paths.map(|name| origin.folder.join(".claude").join(name));
            for path in paths.iter().filter(|path| path.exists()) {
                let mut add = || {
                    let json = crate::text::without_comments(&read_text(path)?)?;
                    rules.add_shared(&serde_json::from_str(&json)?, problems)
                };
                add().map_err(|fault| fault.in_file(path.display()))?;
            }
        }
        Ok(rules)
    }

    pub(super) fn enables(&self, server: &str) -> bool {
        let names = |listed: &String| listed == server;
        self.only_servers.as_ref().is_none_or(|only| only.iter().any(names))
            && !self.disabled_servers.iter().any(names)
    }

    pub(super) fn for_server(&self, server: &str) -> ToolFilter {
        let name = plain(server);
        let prefixes = [format!("mcp__{name}__"), format!("mcp_{name}_"), format!("{name}__")];
        let tool = |denied: &String| {
            if *denied == format!("mcp__{name}") || ["mcp__*", "mcp_*"].contains(&denied.as_str()) {
                return "*".to_owned();
            }
            let unqualified = prefixes.iter().find_map(|prefix| denied.strip_prefix(prefix));
            unqualified.unwrap_or(denied).to_owned()
        };
        let never = self.denied_tools.iter().map(tool).collect();
        ToolFilter { only: Vec::new(), never, rules: self.rules.clone(), prefix: name + "_" }
    }

    fn add_shared(&mut self, settings: &Value, problems: &mut Vec<String>) -> Result<(), Fault> {
        let list = |pointer: &str| match settings.pointer(pointer) {
            None | Some(Value::Null) => Ok(None),
            Some(list) => names(list).map(Some).ok_or_else(|| {
                let member = pointer[1..].replace('/', ".");
                Fault::new(None, format!("`{member}` must be a list of strings"))
            }),
        };
        for pointer in ["/mcp/allowed", "/allowMCPServers"] {
            self.only_servers = list(pointer)?.or(self.only_servers.take());
        }
        for pointer in [
            "/mcp/excluded",
            "/excludeMCPServers",
            "/disabledMcpServers",
            "/disabledMcpjsonServers",
        ] {
            self.disabled_servers.extend(list(pointer)?.unwrap_or_default());
        }
        for pointer in ["/excludeTools", "/tools/exclude"] {
            self.denied_tools.extend(list(pointer)?.unwrap_or_default());
        }
        let for_servers = |rules: Option<Vec<String>>| {
            rules.into_iter().flatten().filter(|rule| rule.starts_with("mcp__"))
        };
        self.denied_tools.extend(for_servers(list("/permissions/deny")?));
        problems.extend(for_servers(list("/permissions/ask")?).map(|rule| cannot_ask(&rule)));
        if settings.pointer("/mcp/serverCommand").is_some() {
            problems.push("`mcp.serverCommand` is not supported; describe it as a server".into());
        }
        Ok(())
    }

    /// Adds opencode's rules. They are read from the text, because their order matters and a
    /// `Value` would sort them.
    fn add_opencode(&mut self, json: &str, problems: &mut Vec<String>) -> Result<(), Fault> {
        let file: Object<'_> = serde_json::from_str(json)?;
        if file.get("permissions").is_some() {
            return Err(Fault::new(
                None,
                "`permissions` is not understood, and may restrict tools",
            ));
        }
        for section in ["tools", "permission"] {
            let Some(written) = file.get(section) else { continue };
            let rules =
                Object::parse(written).unwrap_or_else(|| Object::default().with("*", written));
            for (pattern, action) in rules.members() {
                // A rule may give a different action for each argument of the call. For the tool of
                // an MCP server, the argument is always `*`.
                let by_argument = Object::parse(action);
                let action = by_argument.as_ref().map_or(Some(action), |rules| rules.get("*"));
                let allowed = match action.map(|action| action.get()) {
                    None => continue,
                    Some("true" | "\"allow\"") => true,
                    Some("false" | "\"deny\"") => false,
                    Some("\"ask\"") => {
                        problems.extend(names_a_tool(pattern).then(|| cannot_ask(pattern)));
                        true
                    }
                    Some(other) => {
                        let cause =
                            format!("`{section}.{pattern}` is {other}, which is not understood");
                        return Err(Fault::new(None, cause));
                    }
                };
                self.rules.push((pattern.replace('?', "*"), allowed));
            }
        }
        Ok(())
    }
}

/// Whether an opencode rule may refer to a server's tool rather than to one of opencode's built-in
/// tools.
fn names_a_tool(rule: &str) -> bool {
    rule.contains(['_', '*']) && !["doom_loop", "external_directory"].contains(&rule)
}

fn cannot_ask(rule: &str) -> String {
    format!(
        "the rule {rule:?} asks before a tool runs, but a gateway cannot ask its user, \
         so the tool runs without approval"
    )
}

/// A server's or tool's name with the characters replaced that clients do not allow in tool names.
fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

pub(super) fn names(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(|name| Some(name.as_str()?.trim().to_owned())).collect()
}
