use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Invocation;
use crate::{McpServer, OutputFormat, Permissions, PromptVia};

/// The plain-data options of an [`Invocation`], for configuration files and other languages.
///
/// Each is named after its setter, and one that is absent changes nothing. Unknown keys are errors.
///
/// ```
/// use kumiki_agent_connector::{Cli, Invocation};
///
/// let json = r#"{"prompt": "Fix the build.", "args": ["-s", "read-only"], "timeoutMs": 300000}"#;
/// let invocation = Invocation::new(Cli::Codex).options(serde_json::from_str(json)?);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, Eq, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct InvokeOptions {
    /// See [`Invocation::prompt`].
    pub prompt: Option<String>,
    /// See [`Invocation::prompt_via`].
    pub prompt_via: Option<PromptVia>,
    /// See [`Invocation::output_format`].
    pub output_format: Option<OutputFormat>,
    /// See [`Invocation::args`].
    pub args: Vec<String>,
    /// See [`Invocation::model`].
    pub model: Option<String>,
    /// See [`Invocation::resume`].
    pub resume: Option<String>,
    /// See [`Invocation::dir`].
    pub dir: Option<PathBuf>,
    /// See [`Invocation::program`].
    pub program: Option<PathBuf>,
    /// Variables to set or, with `null`, to withhold.
    pub env: BTreeMap<String, Option<String>>,
    /// See [`Invocation::env_allow`]. An empty list inherits nothing.
    pub env_allow: Option<Vec<String>>,
    /// See [`Invocation::timeout`].
    pub timeout_ms: Option<u64>,
    /// See [`Invocation::stall_timeout`].
    pub stall_timeout_ms: Option<u64>,
    /// See [`Invocation::capture_limit`].
    pub capture_limit: Option<usize>,
    /// See [`Invocation::journal_prompt`].
    pub journal_prompt: Option<bool>,
    /// See [`Invocation::mcp_server`].
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// See [`Invocation::permissions`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permissions: Option<Permissions>,
    /// See [`Invocation::accept_loss`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accept_losses: Vec<String>,
}

impl Invocation {
    /// Applies every option that is present.
    pub fn options(mut self, options: InvokeOptions) -> Self {
        for (name, value) in &options.env {
            self.env.set(name.as_ref(), value.as_ref().map(AsRef::as_ref));
        }
        self.tools.servers.extend(options.mcp_servers);
        self.tools.accepted_losses.extend(options.accept_losses);
        self.args(options.args)
            .maybe(Self::permissions, options.permissions)
            .maybe(Self::prompt, options.prompt)
            .maybe(Self::prompt_via, options.prompt_via)
            .maybe(Self::output_format, options.output_format)
            .maybe(Self::model, options.model)
            .maybe(Self::resume, options.resume)
            .maybe(Self::dir, options.dir)
            .maybe(Self::program, options.program)
            .maybe(Self::env_allow, options.env_allow)
            .maybe(Self::timeout, options.timeout_ms.map(Duration::from_millis))
            .maybe(Self::stall_timeout, options.stall_timeout_ms.map(Duration::from_millis))
            .maybe(Self::capture_limit, options.capture_limit)
            .maybe(Self::journal_prompt, options.journal_prompt)
    }

    fn maybe<T>(self, set: fn(Self, T) -> Self, value: Option<T>) -> Self {
        value.into_iter().fold(self, set)
    }
}
