//! Other MCP servers as entries.

mod config;
mod forward;
mod link;
mod listing;
mod mounted;
mod set;
mod supervise;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::broadcast;

use self::config::{Config, Described, ServerConfig, Transport};
pub(super) use self::listing::{Kind, entry_name};
use self::mounted::Hub;
pub(super) use self::mounted::{Announcement, Mounted, SOLE_CONNECTION};
pub(super) use self::set::{ServerSet, method_spec};
use crate::builder::CatalogBuilder;
use crate::error::{Error, Result};
use crate::text::Fault;

/// How many announcements may wait for a client that is slow to take them.
const ANNOUNCEMENT_BACKLOG: usize = 1024;
/// Watching the files rests at least this many times as long as reading them took.
const WATCH_REST: u32 = 10;
/// Tells a server which files the gateways above it have mounted. People add the gateway to the
/// very file that it mounts, and it would then start itself without end.
const MOUNTED_ABOVE: &str = "KUMIKI_MOUNTED_FILES";

/// Other MCP servers, started as child processes or reached over HTTP, whose tools become entries.
///
/// The tool `read_file` of the server `files` is the entry `files.read_file`, in the domain
/// `files`. A server that is set up wrongly or does not start is a problem in the load report. One
/// that fails, dies or stops answering is started again.
///
/// Clones share the servers. [`close`](Self::close) lets them end in good order; otherwise they
/// are killed when the last clone and the last catalog that uses them are dropped.
#[derive(Clone)]
pub struct Mounts(Arc<ServerSet>);

impl Mounts {
    /// Starts the servers of an MCP client's file, with the default settings.
    ///
    /// # Errors
    ///
    /// As for [`MountsBuilder::start`].
    pub async fn open(path: impl Into<PathBuf>) -> Result<Self> {
        Self::builder().file(path).start().await
    }

    /// Starts with no servers.
    pub fn builder() -> MountsBuilder {
        MountsBuilder {
            files: Files::default(),
            wait: Duration::from_secs(8),
            start_timeout: Duration::from_secs(120),
            watch: Some(Duration::from_secs(1)),
            sampling: false,
        }
    }

    /// Ends every server: closes its input, then terminates it, then kills it, a second apart.
    /// Later calls to their entries fail.
    pub async fn close(&self) {
        self.0.closed.cancel();
        self.0.mounted().iter().for_each(|server| server.stop.cancel());
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }
}

impl fmt::Debug for Mounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.mounted().iter().map(|server| &server.name)).finish()
    }
}

/// Which servers to mount. Made by [`Mounts::builder`].
#[must_use]
pub struct MountsBuilder {
    files: Files,
    wait: Duration,
    start_timeout: Duration,
    watch: Option<Duration>,
    sampling: bool,
}

impl MountsBuilder {
    /// Adds the servers of a file that Claude Desktop, Claude Code, Cursor, VS Code, Gemini CLI,
    /// opencode or Codex reads, such as
    /// `{"mcpServers": {"files": {"command": "npx", "args": ["..."], "env": {"KEY": "..."}}}}`.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        // So that a later change of the working directory does not move the file.
        self.files.configs.push(Config::File(std::path::absolute(&path).unwrap_or(path)));
        self
    }

    /// Adds servers from the text that a [`file`](Self::file) would hold.
    pub fn json(mut self, json: impl Into<String>) -> Self {
        self.files.configs.push(Config::Text(json.into()));
        self
    }

    /// Gives `${input:ID}` a value, for which VS Code would ask its user. Default: the input's own
    /// `default`; a server that needs an input without one is a problem in the load report.
    pub fn input(mut self, id: impl Into<String>, value: impl Into<String>) -> Self {
        self.files.inputs.insert(id.into(), value.into());
        self
    }

    /// How long [`start`](Self::start) waits for the servers. A slower one goes on starting, and
    /// its entries appear once it is ready. Default: 8 seconds.
    pub fn wait(mut self, limit: Duration) -> Self {
        self.wait = limit;
        self
    }

    /// How long a server has to start and list its tools before it is killed, unless its file
    /// says otherwise. Default: 2 minutes, since the first start often downloads it.
    pub fn start_timeout(mut self, limit: Duration) -> Self {
        self.start_timeout = limit;
        self
    }

    /// How often to read the files again, or `None` for never. Only the servers that an edit
    /// touches are started or stopped, and a file that has become unreadable changes nothing but
    /// the load report. Default: every second.
    pub fn watch(mut self, interval: Option<Duration>) -> Self {
        self.watch = interval;
        self
    }

    /// Whether to tell servers that they may ask the client's model. They are started before any
    /// client has said what it supports, and one that counts on sampling fails with a client that
    /// has none. Default: `false`.
    pub fn offer_sampling(mut self, offer: bool) -> Self {
        self.sampling = offer;
        self
    }

    /// Starts all the servers at once.
    ///
    /// # Errors
    ///
    /// A configuration cannot be read or has no servers section, or two name the same server.
    /// A fault of one server is not an error.
    pub async fn start(self) -> Result<Mounts> {
        let mut offered = json!({"elicitation": {"form": {}, "url": {}}});
        if self.sampling {
            offered["sampling"] = json!({});
        }
        let set = Arc::new(ServerSet::new(Hub {
            revision: AtomicU64::new(0),
            announcements: broadcast::Sender::new(ANNOUNCEMENT_BACKLOG),
            start_timeout: self.start_timeout,
            offered,
        }));
        let loaded = self.files.read()?;
        set.set_file_problems(loaded.problems);
        set.replace(loaded.servers);
        if let Some(interval) = self.watch
            && self.files.configs.iter().any(|config| config.path().is_some())
        {
            let watching = watch(self.files, interval, Arc::downgrade(&set));
            tokio::spawn(set.closed.clone().run_until_cancelled_owned(watching));
        }
        for server in set.mounted() {
            server.first_start(self.wait).await;
        }
        Ok(Mounts(set))
    }
}

// Configurations hold secrets, so they are not shown.
impl fmt::Debug for MountsBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MountsBuilder").field("wait", &self.wait).finish_non_exhaustive()
    }
}

impl CatalogBuilder {
    /// Adds the tools of mounted servers. Each server's handler has the key `mcp:NAME`.
    pub fn mounts(self, mounts: &Mounts) -> Self {
        self.gateway(mounts.0.clone())
    }
}

/// Everything that describes servers.
#[derive(Clone, Default)]
struct Files {
    configs: Vec<Config>,
    inputs: BTreeMap<String, String>,
}

#[derive(Default)]
struct Loaded {
    servers: Vec<(String, ServerConfig)>,
    /// Each with its file.
    problems: Vec<(String, String)>,
}

impl Files {
    fn read(&self) -> Result<Loaded> {
        let above = std::env::var(MOUNTED_ABOVE).unwrap_or_default();
        let mut mounted = above.clone();
        let mut loaded = Loaded::default();
        for config in &self.configs {
            let location = config.path().map_or("mounts".into(), |path| path.display().to_string());
            let unreadable = |cause: Fault| match config.path() {
                Some(_) => Error::new(format!("read mounts from {location}"), cause),
                None => Error::new("read mounts", cause),
            };
            if config.path().is_some() {
                if above.lines().any(|file| file == location) {
                    return Err(unreadable(Fault::new(
                        None,
                        "the file mounts this gateway itself",
                    )));
                }
                mounted.extend([location.as_str(), "\n"]);
            }
            let Described { servers, problems } = config.read(&self.inputs).map_err(unreadable)?;
            loaded.problems.extend(problems.into_iter().map(|cause| (location.clone(), cause)));
            for (name, server) in servers {
                if loaded.servers.iter().any(|(taken, _)| *taken == name) {
                    return Err(Error::new(format!("mount {name:?}"), "duplicate name"));
                }
                loaded.servers.push((name, server));
            }
        }
        for (_, server) in loaded.servers.iter_mut().filter(|_| !mounted.is_empty()) {
            if let Ok(Transport::Stdio(launch)) = &mut server.transport {
                launch.env.insert(MOUNTED_ABOVE.to_owned(), mounted.clone());
            }
        }
        Ok(loaded)
    }
}

/// Reads the files whole each time, which also notices an edit of a file that they refer to.
async fn watch(files: Files, interval: Duration, set: Weak<ServerSet>) {
    let mut rest = interval;
    loop {
        tokio::time::sleep(rest).await;
        let (files, started) = (files.clone(), Instant::now());
        let Ok(read) = tokio::task::spawn_blocking(move || files.read()).await else { return };
        rest = interval.max(started.elapsed() * WATCH_REST);
        let Some(set) = set.upgrade() else { return };
        match read {
            Ok(loaded) => {
                set.set_file_problems(loaded.problems);
                set.replace(loaded.servers);
            }
            Err(error) => {
                let cause = format!("{error}; the servers stay as they were");
                set.set_file_problems(vec![("mounts".to_owned(), cause)]);
            }
        }
    }
}
