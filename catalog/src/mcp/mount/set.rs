//! The servers that are mounted now, as a source of specs and a way to call them.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use tokio::runtime::Handle;
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::config::ServerConfig;
use super::forward::forward;
use super::listing::{Kind, entry_name, handler_key};
use super::mounted::{Announcement, Hub, Mounted};
use super::supervise::supervise;
use crate::failure::Failure;
use crate::gateway::{Forwarded, Gateway, ServerNote};
use crate::json::Raw;
use crate::mcp::wire;
use crate::source::{Scan, Source};
use crate::spec::Spec;
use crate::sync::lock;

/// How long a call to an unknown tool waits for a new list of tools, which may include it.
const NEW_TOOL_PATIENCE: Duration = Duration::from_secs(5);
/// How long a call to a known tool waits for a pending list of tools, which may have changed it.
const CHANGED_TOOL_PATIENCE: Duration = Duration::from_secs(1);
/// The member of an unlisted spec that holds the method to send, in place of a tool's name.
const METHOD_MEMBER: &str = "mcpMethod";

/// The mounted servers. Dropping the set kills them.
pub(crate) struct ServerSet {
    pub(super) hub: Arc<Hub>,
    servers: Mutex<Vec<Arc<Mounted>>>,
    /// What is wrong with the files themselves, by location.
    file_problems: Mutex<Vec<(String, String)>>,
    pub(super) closed: CancellationToken,
    pub(super) tasks: TaskTracker,
    runtime: Handle,
}

impl ServerSet {
    pub(super) fn new(hub: Hub) -> Self {
        Self {
            hub: Arc::new(hub),
            servers: Mutex::default(),
            file_problems: Mutex::default(),
            closed: CancellationToken::new(),
            tasks: TaskTracker::new(),
            runtime: Handle::current(),
        }
    }

    pub(crate) fn mounted(&self) -> Vec<Arc<Mounted>> {
        lock(&self.servers).clone()
    }

    pub(crate) fn announcements(&self) -> broadcast::Receiver<Announcement> {
        self.hub.announcements.subscribe()
    }

    /// Makes these the mounted servers. One whose description is unchanged goes on undisturbed.
    pub(super) fn replace(&self, wanted: Vec<(String, ServerConfig)>) {
        let mut servers = lock(&self.servers);
        if self.closed.is_cancelled() {
            return;
        }
        let mut old = std::mem::take(&mut *servers);
        for (name, config) in wanted {
            let namesake = old.iter().position(|server| server.name == name);
            servers.push(match namesake {
                Some(same) if old[same].config == config => old.remove(same),
                _ => self.start(name, config, namesake.map(|changed| old[changed].clone())),
            });
        }
        for server in old {
            server.stop.cancel();
            self.hub.revision.fetch_add(1, Relaxed);
            wire::LIST_CHANGES.iter().for_each(|(method, _)| server.announce(method, None));
        }
    }

    /// Starts a server. If it replaces the server `before`, it waits until that one has ended and
    /// so has released its files and ports.
    fn start(
        &self,
        name: String,
        config: ServerConfig,
        before: Option<Arc<Mounted>>,
    ) -> Arc<Mounted> {
        let server = Arc::new(Mounted::new(name, config, self.hub.clone()));
        self.hub.revision.fetch_add(1, Relaxed);
        let supervised = server.clone();
        let supervising = async move {
            let _ended = supervised.ended.clone().drop_guard();
            if let Some(before) = before {
                before.ended.cancelled().await;
            }
            supervise(supervised).await;
        };
        self.tasks.spawn_on(supervising, &self.runtime);
        server
    }

    pub(super) fn set_file_problems(&self, problems: Vec<(String, String)>) {
        let mut known = lock(&self.file_problems);
        if *known != problems {
            *known = problems;
            self.hub.revision.fetch_add(1, Relaxed);
        }
    }

    /// Splits an entry's name into its server and the rest of the name. Names may contain dots, so
    /// several servers can match. A server that lists the rest wins, and otherwise the server with
    /// the longest name.
    pub(crate) fn split<'a>(&self, name: &'a str, kind: Kind) -> Option<(Arc<Mounted>, &'a str)> {
        let servers = lock(&self.servers);
        let owners = servers.iter().rev().filter_map(|server| {
            Some((server, name.strip_prefix(server.name.as_str())?.strip_prefix('.')?))
        });
        let rank = |(server, rest): &(&Arc<Mounted>, &str)| match server.listing(kind).get(rest) {
            Some(_) => usize::MAX,
            None => server.name.len(),
        };
        owners.max_by_key(rank).map(|(server, rest)| (server.clone(), rest))
    }
}

/// The spec under which a request other than a tool call is intercepted, as `SERVER.METHOD`.
pub(crate) fn method_spec(server: &str, method: &str) -> Option<Spec> {
    let spec = serde_json::json!({
        "name": entry_name(server, method),
        "description": "",
        "domain": server,
        "handler": handler_key(server),
        METHOD_MEMBER: method,
    });
    spec.to_string().parse().ok()
}

impl Drop for ServerSet {
    fn drop(&mut self) {
        self.closed.cancel();
        for server in lock(&self.servers).iter() {
            server.stop.cancel();
            drop(lock(&server.process).take());
        }
    }
}

impl Source for ServerSet {
    fn scan(&self, scan: &mut Scan) -> io::Result<()> {
        for (location, cause) in lock(&self.file_problems).iter() {
            scan.problem(location, cause);
        }
        for server in self.mounted() {
            let key = handler_key(&server.name);
            for (tool, _) in server.listing(Kind::Tools).items() {
                scan.found(format!("{key}/{tool}"));
            }
            server.problems().into_iter().for_each(|cause| scan.problem(&key, cause));
        }
        Ok(())
    }

    fn read(&self, location: &str) -> io::Result<Vec<u8>> {
        let spec = self.mounted().into_iter().find_map(|server| {
            let tool = location.strip_prefix(&handler_key(&server.name))?.strip_prefix('/')?;
            server.listing(Kind::Tools).spec(&server.name, tool)
        });
        let spec = spec.ok_or_else(|| io::Error::other("the server no longer lists this tool"))?;
        Ok(spec.get().as_bytes().to_vec())
    }

    fn revision(&self) -> Option<u64> {
        Some(self.hub.revision.load(Relaxed))
    }
}

#[async_trait]
impl Gateway for ServerSet {
    fn handler_keys(&self) -> Vec<String> {
        lock(&self.servers).iter().map(|server| handler_key(&server.name)).collect()
    }

    fn is_settled(&self, name: &str) -> bool {
        self.split(name, Kind::Tools).is_none_or(|(server, _)| server.is_current(Kind::Tools))
    }

    async fn settle(&self, name: &str, limit: Duration) -> Result<(), Failure> {
        let Some((server, tool)) = self.split(name, Kind::Tools) else { return Ok(()) };
        if server.listing(Kind::Tools).get(tool).is_some() {
            server.catch_up(Kind::Tools, limit.min(CHANGED_TOOL_PATIENCE)).await;
            return Ok(());
        }
        server.check_enabled(tool)?;
        server.link(limit).await?;
        // The tools are fetched again, because the announcement of a new tool may still be on its
        // way, and some servers never announce one.
        if server.listing(Kind::Tools).get(tool).is_none() {
            server.outdate(Kind::Tools);
            server.catch_up(Kind::Tools, limit.min(NEW_TOOL_PATIENCE)).await;
        }
        Ok(())
    }

    async fn forward(&self, call: Forwarded<'_>) -> Result<Raw, Failure> {
        let spec = call.spec;
        let runs_it = |server: &Arc<Mounted>| spec.handler() == Some(&handler_key(&server.name));
        let server = self.mounted().into_iter().find(runs_it);
        let server =
            server.ok_or_else(|| Failure::handler_failed("the server is no longer mounted"))?;
        forward(&server, spec.member(METHOD_MEMBER).and_then(|method| method.as_str()), call).await
    }

    fn servers(&self) -> Vec<ServerNote> {
        let note = |server: &Arc<Mounted>| {
            let state = server.state.borrow();
            let (unavailable, instructions) =
                (state.status.advice(), state.greeting.instructions.clone());
            ServerNote { name: server.name.clone(), unavailable, instructions }
        };
        self.mounted().iter().map(note).collect()
    }
}
