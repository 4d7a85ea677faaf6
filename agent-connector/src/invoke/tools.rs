//! The MCP servers and permissions of an invocation, and the files that carry them to the agent.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::Invocation;
use crate::agent::Entry;
use crate::process::variables;
use crate::{Error, McpServer, Permissions, Result, ToolRequest, ToolSetup, Translation};

#[derive(Clone, Debug, Default)]
pub(super) struct Tools {
    pub(super) servers: BTreeMap<String, McpServer>,
    pub(super) permissions: Option<Permissions>,
    pub(super) accepted_losses: BTreeSet<String>,
}

impl Invocation {
    /// Gives the agent an MCP server, which it may call without asking. This replaces an earlier
    /// server of the same name. By default the agent has only the servers in its own configuration.
    ///
    /// A name is a letter and then up to 31 ASCII letters, digits and `-`.
    pub fn mcp_server(mut self, name: impl Into<String>, server: McpServer) -> Self {
        self.tools.servers.insert(name.into(), server);
        self
    }

    /// Sets what the agent may do. By default its own configuration and [`args`](Self::args)
    /// decide.
    ///
    /// A CLI cannot always follow these exactly. [`translation`](Self::translation) says how it
    /// differs.
    pub fn permissions(mut self, permissions: Permissions) -> Self {
        self.tools.permissions = Some(permissions);
        self
    }

    /// Lets the agent start despite the looser [`Loss`](crate::Loss) of this name. A looser loss
    /// that was not accepted is an error, in a dry run too.
    pub fn accept_loss(mut self, name: impl Into<String>) -> Self {
        self.tools.accepted_losses.insert(name.into());
        self
    }

    /// What is lost by giving this agent its servers and permissions. Nothing is started or
    /// written.
    ///
    /// ```
    /// use kumiki_agent_connector::{Cli, Fit, Invocation, Permissions};
    ///
    /// let permissions = Permissions::edit().command(["cargo", "test"]);
    /// let pi = Invocation::new(Cli::Pi).permissions(permissions.clone());
    /// assert_eq!(pi.translation()?.fit, Fit::Exact);
    ///
    /// let codex = Invocation::new(Cli::Codex).permissions(permissions);
    /// assert!(codex.translation()?.looser_losses().any(|loss| loss.name == "any-command"));
    /// # Ok::<(), kumiki_agent_connector::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The servers or permissions are invalid, or the agent cannot take them at all.
    pub fn translation(&self) -> Result<Translation> {
        let setup = self.set_up_tools(&self.env.resolve(), &self.absolute_dir()?)?;
        Ok(Translation::new(setup.map(|(setup, _)| setup.losses).unwrap_or_default()))
    }

    /// The agent's setup and the directory for its files, if it was given any tools.
    pub(super) fn set_up_tools(
        &self,
        env: &[(OsString, OsString)],
        dir: &Path,
    ) -> Result<Option<(ToolSetup, PathBuf)>> {
        let Tools { servers, permissions, .. } = &self.tools;
        if servers.is_empty() && permissions.is_none() {
            return Ok(None);
        }
        for (name, server) in servers {
            server.validate(name)?;
        }
        if let Some(permissions) = permissions {
            permissions.validate(servers)?;
        }
        let files = private_dir(env, dir);
        let (permissions, args) = (permissions.as_ref(), &self.args);
        let request = ToolRequest { servers, permissions, args, dir, private_dir: &files, env };
        let setup = bypass_proxy(self.agent.set_up_tools(&request)?, &request);
        Ok(Some((setup, files)))
    }

    pub(super) fn check_losses(&self, translation: &Translation) -> Result<()> {
        let refused: Vec<_> = translation
            .looser_losses()
            .filter(|loss| !self.tools.accepted_losses.contains(&loss.name))
            .map(|loss| format!("`{}` ({})", loss.name, loss.reason))
            .collect();
        if refused.is_empty() {
            return Ok(());
        }
        Err(Error::invalid_input(format!(
            "{} could do more than was allowed. To go ahead, accept each loss by its name: {}",
            self.agent.name(),
            refused.join("; ")
        )))
    }
}

/// A path for a new private directory. It lies in the agent's own temporary directory, because that
/// is the one place that the agent can read under every kind of confinement.
pub(super) fn private_dir(env: &[(OsString, OsString)], dir: &Path) -> PathBuf {
    let tmp = variables::find(env, if cfg!(windows) { "TEMP" } else { "TMPDIR" });
    let tmp = tmp.filter(|tmp| !tmp.is_empty()).map_or_else(env::temp_dir, |tmp| dir.join(tmp));
    tmp.join(format!("kumiki-{:016x}", RandomState::new().hash_one(())))
}

/// Adds the hosts of loopback servers to `NO_PROXY` if a proxy is set. A proxy cannot reach such a
/// server, and must not be sent its credentials.
fn bypass_proxy(mut setup: ToolSetup, request: &ToolRequest<'_>) -> ToolSetup {
    let hosts = BTreeSet::from_iter(request.servers.values().filter_map(McpServer::loopback_host));
    let proxies = ["http_proxy", "https_proxy", "all_proxy"];
    let is_set = |name: &str| request.var(name).or(request.var(&name.to_uppercase())).is_some();
    if hosts.is_empty() || !proxies.into_iter().any(is_set) {
        return setup;
    }
    // Programs differ in which spelling they prefer, so each variable keeps its own list.
    for (name, other) in [("no_proxy", "NO_PROXY"), ("NO_PROXY", "no_proxy")] {
        let mut list = request.var(name).or(request.var(other)).unwrap_or_default().to_owned();
        if list != "*" {
            for host in &hosts {
                list.push(if list.is_empty() { "" } else { "," });
                list.push(host);
            }
        }
        setup = setup.env(name, list);
    }
    setup
}

/// The private directory of one turn. Dropping it removes the directory.
pub(super) struct Files(PathBuf);

impl Files {
    /// Makes `dir`, which must be new, with `entries` in it.
    pub(super) fn create(dir: &Path, entries: &[(PathBuf, Entry)]) -> Result<Self> {
        let failed = |cause| Error::io(format_args!("write the agent's tools to {dir:?}"), cause);
        let builder = &mut fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
        builder.create(dir).map_err(failed)?;
        let files = Self(dir.to_owned());
        for (path, entry) in entries {
            create_entry(&dir.join(path), entry).map_err(failed)?;
        }
        Ok(files)
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        // This removes links without following them.
        let _ = fs::remove_dir_all(&self.0);
    }
}

fn create_entry(path: &Path, entry: &Entry) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    match entry {
        Entry::File(content) => fs::write(path, content),
        Entry::Link(target) => link(target, path),
        Entry::LinkToDir(target) => {
            fs::create_dir_all(target)?;
            link(target, path)
        }
    }
}

fn link(target: &Path, path: &Path) -> io::Result<()> {
    cfg_select! {
        windows => {
            use std::os::windows::fs::{symlink_dir, symlink_file};
            if target.is_dir() { symlink_dir(target, path) } else { symlink_file(target, path) }
        }
        _ => { std::os::unix::fs::symlink(target, path) }
    }
}
