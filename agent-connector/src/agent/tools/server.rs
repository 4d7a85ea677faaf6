use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::syntax::{is_name, shell_line};
use crate::{Error, Result};

/// The longest name of a server. It becomes part of each tool's name, for which providers allow 64
/// characters.
const MAX_NAME: usize = 32;
/// A part of a URL's path that is at least this long is taken for a key.
const SHORTEST_KEY: usize = 16;
pub(super) const SHELL: &str = if cfg!(unix) { "/bin/sh" } else { "sh" };

/// An MCP server that an agent gets for one turn: a program that it starts, or a URL.
///
/// Every value is passed on as it is, so `${NAME}` is not expanded. Arguments, variables and
/// headers may hold secrets: they reach neither the agent's command line, nor a journal, nor
/// `Debug` output. In JSON a server has the form of one member of the usual `mcpServers` object.
///
/// ```
/// use kumiki_agent_connector::McpServer;
///
/// let tracker = McpServer::stdio("tracker-mcp").args(["--read-only"]).env("TOKEN", "s3cret");
/// let docs = McpServer::http("https://example.com/mcp").header("Authorization", "Bearer s3cret");
/// assert!(!format!("{tracker:?} {docs:?}").contains("s3cret"));
/// ```
#[derive(Clone, Default, Eq, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct McpServer {
    /// The program that speaks MCP on its standard input and output. It is empty if there is a
    /// `url`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub command: String,
    /// The program's arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// Variables that the program gets, besides those that the agent passes on.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// The address of a server that speaks Streamable HTTP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Headers for each request to `url`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// The transport is accepted because the configuration files of other MCP clients name it.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    transport: Option<Transport>,
}

#[derive(Clone, Copy, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Transport {
    Stdio,
    #[serde(alias = "streamable-http")]
    Http,
}

impl McpServer {
    /// A program that the agent starts, in its working directory and under its confinement.
    pub fn stdio(program: impl Into<String>) -> Self {
        Self { command: program.into(), ..Self::default() }
    }

    /// A server that speaks Streamable HTTP. Put its credentials in a [`header`](Self::header).
    pub fn http(url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..Self::default() }
    }

    /// Appends arguments for the program.
    pub fn args(mut self, args: impl IntoIterator<Item: Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable for the program.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Sets a header for each request to the URL.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    /// The URL's host, if it names this machine's loopback interface.
    pub(crate) fn loopback_host(&self) -> Option<String> {
        let (authority, _) = split_url(self.url.as_ref()?)?;
        let has_port = |(_, port): &(&str, &str)| !port.ends_with(']');
        let host = authority.rsplit_once(':').filter(has_port).map_or(authority, |(host, _)| host);
        let host = host.to_ascii_lowercase();
        let is_loopback = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.to_canonical().is_loopback(),
            Err(_) => host == "localhost" || host.ends_with(".localhost"),
        };
        is_loopback.then_some(host)
    }

    /// Whether the URL may hold a key: in a query, or as a long part of its path.
    pub(super) fn url_may_be_secret(&self) -> bool {
        let Some((_, rest)) = self.url.as_deref().and_then(split_url) else { return false };
        rest.contains('?') || rest.split('/').any(|part| part.len() >= SHORTEST_KEY)
    }

    /// A shell script that sets the variables and then executes the program. The CLI is given this
    /// script, so that it cannot expand, filter or show the program's arguments and variables.
    pub(super) fn script(&self) -> String {
        let mut script = String::new();
        for (name, value) in &self.env {
            script += &format!("export {name}={}\n", shell_line([value]));
        }
        script + "exec " + &shell_line([&self.command].into_iter().chain(&self.args)) + "\n"
    }

    /// The member of an `mcpServers` object, for a CLI that reads a program's [`script`] from
    /// `script_path` and needs the URL and the headers escaped.
    ///
    /// [`script`]: Self::script
    pub(super) fn to_json(
        &self,
        script_path: &str,
        escape_url: impl Fn(&str) -> String,
        escape_header: impl Fn(&str) -> String,
    ) -> Value {
        let Some(url) = &self.url else { return json!({"command": SHELL, "args": [script_path]}) };
        let headers: BTreeMap<_, _> =
            self.headers.iter().map(|(name, value)| (name, escape_header(value))).collect();
        json!({"type": "http", "url": escape_url(url), "headers": headers})
    }

    /// Checks the server and its name. No error quotes a value, because values may be secret.
    pub(crate) fn validate(&self, name: &str) -> Result<()> {
        let is_letter = |c: char| c.is_ascii_alphabetic();
        // A name may not contain `_`, because Gemini CLI cuts a tool's full name at the first `_`
        // to find its server.
        let fault = if !is_name(name, "-") || !name.starts_with(is_letter) || name.len() > MAX_NAME
        {
            Some("its name must be a letter and then up to 31 ASCII letters, digits and `-`")
        } else if let Some(url) = &self.url {
            self.http_fault(url)
        } else {
            self.stdio_fault()
        };
        match fault {
            Some(fault) => {
                Err(Error::invalid_input(format!("cannot use the MCP server {name:?}: {fault}")))
            }
            None => Ok(()),
        }
    }

    fn stdio_fault(&self) -> Option<&'static str> {
        let is_variable =
            |name: &String| is_name(name, "_") && !name.starts_with(|c: char| c.is_ascii_digit());
        let mut values = [&self.command].into_iter().chain(&self.args).chain(self.env.values());
        if self.command.trim().is_empty() {
            Some("it has neither a `command` nor a `url`")
        } else if !self.headers.is_empty() || self.transport == Some(Transport::Http) {
            Some("headers and the type `http` need a `url`")
        } else if !self.env.keys().all(is_variable) {
            Some("a variable's name must be ASCII letters, digits and `_`, with no digit first")
        } else if values.any(|value| value.contains('\0')) {
            Some("its command, an argument or a variable contains a NUL byte")
        } else {
            None
        }
    }

    fn http_fault(&self, url: &str) -> Option<&'static str> {
        let (authority, _) = split_url(url).unwrap_or_default();
        let is_printable = |value: &String| value.chars().all(|c| matches!(c, ' '..='~'));
        let has_program = !(self.command.is_empty() && self.args.is_empty() && self.env.is_empty());
        if has_program || self.transport == Some(Transport::Stdio) {
            Some("a server with a `url` has no command, arguments or variables")
        } else if authority.is_empty() || url.contains(|c: char| c == ' ' || c.is_control()) {
            Some("its URL must start with `http://` or `https://` and a host, and have no spaces")
        } else if authority.contains('@') {
            Some("its URL holds credentials: put them in a header")
        } else if !self.headers.keys().all(|name| is_name(name, "_-")) {
            Some("a header's name must be ASCII letters, digits, `_` and `-`")
        } else if !self.headers.values().all(is_printable) {
            Some("a header's value must be one line of printable ASCII")
        } else {
            None
        }
    }
}

/// Splits an HTTP URL into its authority and everything after that.
fn split_url(url: &str) -> Option<(&str, &str)> {
    let rest = url.strip_prefix("http://").or(url.strip_prefix("https://"))?;
    Some(rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len())))
}

/// Leaves out every value that may be secret.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer")
            .field("command", &self.command)
            .field("env", &self.env.keys())
            .field("has_url", &self.url.is_some())
            .field("headers", &self.headers.keys())
            .finish_non_exhaustive()
    }
}
