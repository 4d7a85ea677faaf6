//! One server's description.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value};

use super::dialect::{Dialect, Origin};
use super::file::read_text;
use super::filter::{self, ToolFilter};
use super::variables::{Variables, from_home};

/// Members that are ignored: notes, and settings that only stop a client from asking its user for
/// approval.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "alwaysAllow", "autoApprove", "comment", "description", "gallery", "icon", "name", "note",
    "notes", "remarks", "source", "supports_parallel_tool_calls", "title", "trust", "version",
];
/// A server is not started if it has an unknown member whose name contains one of these words,
/// because the member may be meant to keep something from running.
#[rustfmt::skip]
const RESTRICTING: &[&str] = &[
    "allow", "block", "deny", "denied", "disable", "enable", "exclude", "filter", "include", "only",
    "permission", "sandbox", "tool",
];

/// One server's settings. They are compared to tell whether an edit of the file affected this
/// server. They can hold secrets, so the type has no `Debug`.
#[derive(Clone, PartialEq)]
pub(crate) struct ServerConfig {
    /// How to reach the server, or why it must not be started.
    pub(crate) transport: Result<Transport, String>,
    pub(crate) filter: ToolFilter,
    pub(crate) call_timeout: Option<Duration>,
    pub(crate) start_timeout: Option<Duration>,
    /// Members that have no effect here, and do not keep the server from starting.
    pub(crate) problems: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Transport {
    Stdio(Launch),
    Http(Endpoint),
}

#[derive(Clone, PartialEq)]
pub(crate) struct Launch {
    pub(crate) program: PathBuf,
    pub(crate) args: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) cwd: Option<PathBuf>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Endpoint {
    pub(crate) url: String,
    pub(crate) headers: BTreeMap<String, String>,
}

/// Gives `None` for a server that is switched off.
pub(super) fn read(written: &Value, origin: &Origin, filter: ToolFilter) -> Option<ServerConfig> {
    let mut server = ServerConfig {
        transport: Err("its description must be an object with a `command` or a `url`".to_owned()),
        filter,
        call_timeout: None,
        start_timeout: None,
        problems: Vec::new(),
    };
    let Some(members) = written.as_object() else { return Some(server) };
    let mut reader =
        Reader { members: members.clone(), variables: Variables { origin, own: BTreeMap::new() } };
    server.transport = match reader.is_enabled() {
        Ok(false) => return None,
        Ok(true) => reader.read(&mut server),
        Err(cause) => Err(cause),
    };
    Some(server)
}

/// Reads a server's description. It removes each member that it reads, so the members that remain
/// are the unknown ones.
struct Reader<'a> {
    members: Map<String, Value>,
    variables: Variables<'a>,
}

impl Reader<'_> {
    fn is_enabled(&mut self) -> Result<bool, String> {
        Ok(self.flag("enabled")? != Some(false) && self.flag("disabled")? != Some(true))
    }

    fn read(&mut self, server: &mut ServerConfig) -> Result<Transport, String> {
        self.read_filter(&mut server.filter)?;
        self.read_timeouts(server)?;
        let has_url = ["httpUrl", "url", "serverUrl"].iter().any(|key| self.has(key));
        let mut kind = None;
        for key in ["transportType", "transport", "type"] {
            kind = self.take(key).map(|value| word(&value, key)).transpose()?.or(kind);
        }
        let kind = kind.map(|kind| kind.to_lowercase().replace(['-', '_'], ""));
        let transport = match kind.as_deref() {
            None if has_url && !self.has("command") => Transport::Http(self.endpoint()?),
            None | Some("stdio" | "local") => Transport::Stdio(self.launch()?),
            Some("http" | "streamablehttp" | "remote") => Transport::Http(self.endpoint()?),
            Some(other) => {
                return Err(format!(
                    "the transport {other:?} is not supported; use stdio or streamable HTTP"
                ));
            }
        };

        for (key, value) in self.members.iter().filter(|(key, value)| matters(key, value)) {
            let lower = key.to_lowercase();
            if RESTRICTING.iter().any(|part| lower.contains(part)) && !is_approval(key, value) {
                return Err(format!("`{key}` is not understood, and may restrict what runs"));
            }
            server.problems.push(format!("`{key}` is not supported, and has no effect here"));
        }
        Ok(transport)
    }

    fn read_filter(&mut self, filter: &mut ToolFilter) -> Result<(), String> {
        for key in ["includeTools", "enabledTools", "enabled_tools"] {
            filter.only.extend(self.names(key)?);
        }
        if self.members.get("tools").is_some_and(Value::is_array) {
            filter.only.extend(self.names("tools")?);
        }
        for key in ["excludeTools", "disabledTools", "disabled_tools"] {
            filter.never.extend(self.names(key)?.unwrap_or_default());
        }
        Ok(())
    }

    fn read_timeouts(&mut self, server: &mut ServerConfig) -> Result<(), String> {
        const SECONDS: f64 = 1.0;
        const MILLISECONDS: f64 = 0.001;
        // Cline and Roo Code count `timeout` in seconds rather than milliseconds. These members
        // show that the file is for one of them.
        let in_seconds =
            ["autoApprove", "alwaysAllow", "transportType"].iter().any(|k| self.has(k));
        let timeout = self.duration("timeout", if in_seconds { SECONDS } else { MILLISECONDS })?;
        server.call_timeout = self.duration("tool_timeout_sec", SECONDS)?.or(timeout);
        let in_milliseconds = self.duration("startup_timeout_ms", MILLISECONDS)?;
        server.start_timeout = self.duration("startup_timeout_sec", SECONDS)?.or(in_milliseconds);
        Ok(())
    }

    fn launch(&mut self) -> Result<Launch, String> {
        let mut env = self.env_file()?;
        for name in self.names("env_vars")?.unwrap_or_default() {
            env.extend(std::env::var(&name).map(|value| (name, value)));
        }
        env.extend(self.values("env")?);
        env.extend(self.values("environment")?);
        self.variables.own = env.clone();

        // opencode writes the program and its arguments as one list.
        let mut args = match self.members.get("command") {
            Some(Value::Array(_)) => self.words("command")?,
            _ => self.text("command")?.into_iter().collect(),
        };
        if args.is_empty() {
            return Err("it has neither a `command` nor a `url`".to_owned());
        }
        let program = from_home(args.remove(0).trim());
        args.extend(self.words("args")?);

        let origin = self.variables.origin;
        let cwd = self.text("cwd")?.map(|cwd| origin.workspace().join(from_home(&cwd)));
        // VS Code starts a project's servers in the project.
        let cwd = cwd.or(origin.project.clone().filter(|_| origin.dialect == Dialect::VsCode));
        Ok(Launch { program, args, env, cwd })
    }

    fn env_file(&mut self) -> Result<BTreeMap<String, String>, String> {
        let Some(path) = self.text("envFile")? else { return Ok(BTreeMap::new()) };
        let path = self.variables.origin.workspace().join(from_home(&path));
        let unreadable = |cause: String| format!("its `envFile`, {}: {cause}", path.display());
        let text = read_text(&path).map_err(|fault| unreadable(fault.to_string()))?;
        // dotenvy's error is not passed on, because it quotes the line, which may hold a secret.
        let pairs = dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>();
        pairs.map_err(|_| unreadable("a line is not NAME=value; quote a value with spaces".into()))
    }

    fn endpoint(&mut self) -> Result<Endpoint, String> {
        let mut url = None;
        for key in ["serverUrl", "url", "httpUrl"] {
            url = self.text(key)?.or(url);
        }
        let mut headers = self.values("headers")?;
        headers.extend(self.values("http_headers")?);
        for (header, name) in self.values("env_http_headers")? {
            headers.insert(header, self.variable("env_http_headers", &name)?);
        }
        if let Some(name) = self.text("bearer_token_env_var")? {
            let token = self.variable("bearer_token_env_var", &name)?;
            headers.insert("Authorization".to_owned(), format!("Bearer {}", token.trim()));
        }
        Ok(Endpoint { url: url.ok_or("it has no `url`")?.trim().to_owned(), headers })
    }

    fn has(&self, key: &str) -> bool {
        self.members.get(key).is_some_and(|value| !value.is_null())
    }

    fn take(&mut self, key: &str) -> Option<Value> {
        self.members.remove(key).filter(|value| !value.is_null())
    }

    fn variable(&self, key: &str, name: &str) -> Result<String, String> {
        self.variables.required(name).map_err(|cause| format!("`{key}` {cause}"))
    }

    fn expand(&self, key: &str, value: &Value) -> Result<String, String> {
        self.variables.expand(&word(value, key)?).map_err(|cause| format!("`{key}` {cause}"))
    }

    fn text(&mut self, key: &str) -> Result<Option<String>, String> {
        self.take(key).map(|value| self.expand(key, &value)).transpose()
    }

    fn words(&mut self, key: &str) -> Result<Vec<String>, String> {
        match self.take(key) {
            None => Ok(Vec::new()),
            Some(Value::Array(words)) => words.iter().map(|word| self.expand(key, word)).collect(),
            Some(_) => Err(format!("{key}: invalid type, expected a list of strings")),
        }
    }

    fn values(&mut self, key: &str) -> Result<BTreeMap<String, String>, String> {
        let Some(written) = self.take(key) else { return Ok(BTreeMap::new()) };
        let members = written.as_object().ok_or_else(|| format!("`{key}` must be an object"))?;
        let expand = |(name, value): (&String, &Value)| {
            let value = self.variables.expand_value(&word(value, key)?);
            Ok((name.clone(), value.map_err(|cause| format!("`{key}` {cause}"))?))
        };
        members.iter().filter(|(_, value)| !value.is_null()).map(expand).collect()
    }

    fn names(&mut self, key: &str) -> Result<Option<Vec<String>>, String> {
        let read = |list| filter::names(&list).ok_or(format!("`{key}` must be a list of strings"));
        self.take(key).map(read).transpose()
    }

    fn flag(&mut self, key: &str) -> Result<Option<bool>, String> {
        let read = |value| {
            let flag = word(&value, key)?.trim().to_lowercase().parse();
            flag.map_err(|_| format!("`{key}` must be true or false"))
        };
        self.take(key).map(read).transpose()
    }

    fn duration(&mut self, key: &str, unit_seconds: f64) -> Result<Option<Duration>, String> {
        let read = |value| {
            let number = word(&value, key)?.trim().parse::<f64>().ok().filter(|&n| n > 0.0);
            let duration = number.and_then(|n| Duration::try_from_secs_f64(n * unit_seconds).ok());
            duration.ok_or_else(|| format!("`{key}` must be a positive number"))
        };
        self.take(key).map(read).transpose()
    }
}

/// Reads a value as a string. Numbers and booleans are accepted too, because people write ports and
/// switches without quotes.
fn word(value: &Value, member: &str) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("`{member}` must hold strings")),
    }
}

/// Whether a member that was not read could change what the server does.
fn matters(key: &str, value: &Value) -> bool {
    let is_blank = value.is_null() || value.as_object().is_some_and(Map::is_empty);
    let is_off = *value == false && ["oauth", "required", "sandboxEnabled"].contains(&key);
    let spares_a_question = key == "default_tools_approval_mode" && *value == "approve";
    let is_harmless = HARMLESS.contains(&key) || key.starts_with(['_', '$', '/', '#']);
    !(is_blank || is_off || spares_a_question || is_harmless)
}

/// Whether the member is one of Codex's settings for when to ask the user. A gateway cannot ask,
/// but these settings forbid nothing, so the server may start.
fn is_approval(key: &str, value: &Value) -> bool {
    let only_approval = |tool: &Value| {
        tool.as_object().is_some_and(|settings| settings.keys().all(|key| key == "approval_mode"))
    };
    key == "default_tools_approval_mode"
        || key == "tools"
            && value.as_object().is_some_and(|tools| tools.values().all(only_approval))
}
