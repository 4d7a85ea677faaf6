//! What is known of one mounted server, and how callers wait for it.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Notify, broadcast, watch};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::config::ServerConfig;
use super::link::{Greeting, Link, Process};
use super::listing::{Kind, Listing};
use crate::failure::Failure;
use crate::json::Raw;
use crate::mcp::wire;

/// How long a call waits for a server that is starting. After that, the call fails and says that
/// the server is still starting.
const START_PATIENCE: Duration = Duration::from_secs(10);
/// The connection number of a client that is the only client, as on stdio.
pub(crate) const SOLE_CONNECTION: u64 = 0;

/// What the servers of one [`Mounts`](super::Mounts) share.
pub(super) struct Hub {
    /// A counter that grows whenever the servers' tools or problems change.
    pub(super) revision: AtomicU64,
    pub(super) announcements: broadcast::Sender<Announcement>,
    pub(super) start_timeout: Duration,
    /// The client capabilities that servers are told of in the handshake.
    pub(super) offered: Value,
}

/// A notification that belongs to no call.
#[derive(Clone)]
pub(crate) struct Announcement {
    pub(crate) server: String,
    pub(crate) method: String,
    pub(crate) params: Option<Raw>,
    /// The client that last used the server, to whom its log messages go.
    pub(crate) connection: u64,
}

pub(crate) struct Mounted {
    pub(crate) name: String,
    pub(super) config: ServerConfig,
    pub(super) hub: Arc<Hub>,
    pub(super) state: watch::Sender<State>,
    /// The server's process. It is kept here rather than in a task, so that dropping the mounts
    /// kills it at once.
    pub(super) process: Mutex<Option<Process>>,
    pub(super) last_connection: AtomicU64,
    /// Notified when a caller needs the server after it has ended.
    pub(super) wanted: Notify,
    /// Notified when a call to the server times out.
    pub(super) timed_out: Notify,
    pub(super) stop: CancellationToken,
    /// Cancelled once the server's process has ended and will not be restarted.
    pub(super) ended: CancellationToken,
    mounted_at: Instant,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) status: Status,
    pub(super) greeting: Greeting,
    /// The server's lists, indexed by [`Kind`]. They are kept while the server is down, since it
    /// may come back.
    pub(super) lists: [Listed; 4],
    /// The resources whose updates some client has asked for.
    pub(super) subscriptions: BTreeSet<String>,
}

#[derive(Default)]
pub(super) enum Status {
    #[default]
    Starting,
    Ready(Arc<Link>),
    /// A call has timed out, and the server has said nothing since.
    Silent(Arc<Link>),
    /// It was ready once, and is started again as soon as a call needs it.
    Ended(String),
    Failed {
        cause: String,
        retry_at: Option<Instant>,
    },
    Closed,
}

#[derive(Default)]
pub(super) struct Listed {
    pub(super) listing: Arc<Listing>,
    /// Why the last fetch failed.
    pub(super) failure: Option<String>,
    /// `asked` counts the requests to fetch this list, and `fetched` is the count at which the last
    /// finished fetch began. The list is up to date when they are equal.
    pub(super) asked: u64,
    pub(super) fetched: u64,
}

impl Status {
    /// Why the server cannot answer, or `None` if it is ready. The text stays the same for as long
    /// as the status does, so that the load report does not keep changing.
    pub(super) fn trouble(&self) -> Option<String> {
        Some(match self {
            Self::Ready(_) => return None,
            Self::Starting => "the server is still starting".to_owned(),
            Self::Silent(_) => "the server has not answered since a call timed out, and is \
                                restarted if another call times out"
                .to_owned(),
            Self::Ended(cause) => format!("{cause}; the next call starts it again"),
            Self::Failed { cause, .. } => format!("cannot start the server: {cause}"),
            Self::Closed => "the mount has been closed".to_owned(),
        })
    }

    /// [`trouble`](Self::trouble), with what a model can do about it.
    pub(super) fn advice(&self) -> Option<String> {
        let trouble = self.trouble()?;
        Some(match self {
            Self::Starting => format!("{trouble}; try again shortly"),
            Self::Failed { retry_at: Some(at), .. } => {
                let seconds = at.saturating_duration_since(Instant::now()).as_secs() + 1;
                format!("{trouble}; it is tried again within {seconds} s")
            }
            _ => trouble,
        })
    }

    fn live_link(&self) -> Option<&Arc<Link>> {
        match self {
            Self::Ready(link) | Self::Silent(link) if !link.inbox.has_ended() => Some(link),
            _ => None,
        }
    }
}

impl Mounted {
    pub(super) fn new(name: String, config: ServerConfig, hub: Arc<Hub>) -> Self {
        Self {
            name,
            config,
            hub,
            state: watch::Sender::default(),
            process: Mutex::default(),
            last_connection: AtomicU64::new(SOLE_CONNECTION),
            wanted: Notify::new(),
            timed_out: Notify::new(),
            stop: CancellationToken::new(),
            ended: CancellationToken::new(),
            mounted_at: Instant::now(),
        }
    }

    pub(crate) fn listing(&self, kind: Kind) -> Arc<Listing> {
        self.state.borrow().lists[kind as usize].listing.clone()
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.state.borrow().status.live_link().is_some()
    }

    pub(crate) fn has_capability(&self, capability: &str) -> bool {
        self.state.borrow().greeting.capabilities.get(capability).is_some_and(|c| !c.is_null())
    }

    /// Denies a call to a tool that the server's configuration switches off.
    pub(super) fn check_enabled(&self, tool: &str) -> Result<(), Failure> {
        if !self.config.filter.allows(tool) {
            return Err(Failure::denied(self.said(&format!("{tool:?} is switched off"))));
        }
        Ok(())
    }

    pub(super) fn failure(&self, cause: &str) -> Failure {
        Failure::handler_failed(self.said(cause))
    }

    pub(super) fn said(&self, what: &str) -> String {
        format!("mount {:?}: {what}", self.name)
    }

    /// The live connection. A server that is starting or has ended is waited for, up to `limit`.
    pub(super) async fn link(&self, limit: Duration) -> Result<Arc<Link>, Failure> {
        let decided = |state: &State| {
            if matches!(state.status, Status::Ended(_)) {
                self.wanted.notify_waiters();
            }
            state.status.live_link().is_some()
                || matches!(state.status, Status::Failed { .. } | Status::Closed)
        };
        self.wait_for(limit.min(START_PATIENCE), decided).await;
        let status = &self.state.borrow().status;
        status.live_link().cloned().ok_or_else(|| {
            let advice = status.advice().unwrap_or_else(|| "the server has just ended".to_owned());
            self.failure(&format!("the call did not run: {advice}"))
        })
    }

    /// Waits for the end of the server's first start, until `limit` after it was mounted.
    pub(crate) async fn first_start(&self, limit: Duration) {
        let left = limit.saturating_sub(self.mounted_at.elapsed());
        self.wait_for(left, |state| !matches!(state.status, Status::Starting)).await;
    }

    /// Marks a list as out of date, so that it is fetched again.
    pub(crate) fn outdate(&self, kind: Kind) {
        self.state.send_modify(|state| state.lists[kind as usize].asked += 1);
    }

    pub(super) fn is_current(&self, kind: Kind) -> bool {
        let listed = &self.state.borrow().lists[kind as usize];
        listed.fetched >= listed.asked
    }

    /// Waits, up to `limit`, for the fetches of a list that have been asked for.
    pub(crate) async fn catch_up(&self, kind: Kind, limit: Duration) {
        let asked = self.state.borrow().lists[kind as usize].asked;
        let caught_up = |state: &State| {
            state.lists[kind as usize].fetched >= asked || !matches!(state.status, Status::Ready(_))
        };
        self.wait_for(limit, caught_up).await;
    }

    async fn wait_for(&self, limit: Duration, mut condition: impl FnMut(&State) -> bool) {
        if !condition(&self.state.borrow()) {
            let _ = timeout(limit, self.state.subscribe().wait_for(condition)).await;
        }
    }

    pub(super) fn set_status(&self, status: Status) {
        self.state.send_modify(|state| {
            state.status = status;
            self.hub.revision.fetch_add(1, Relaxed);
        });
    }

    /// Stores the result of a fetch that began when the list's request count was `asked`.
    pub(super) fn set_listing(&self, kind: Kind, asked: u64, fetched: Result<Listing, String>) {
        let mut changed = false;
        self.state.send_modify(|state| {
            let listed = &mut state.lists[kind as usize];
            let failure = fetched.as_ref().err().cloned();
            let listing = fetched.ok().filter(|listing| !listing.is_same_as(&listed.listing));
            changed = listing.is_some();
            if changed || failure != listed.failure {
                self.hub.revision.fetch_add(1, Relaxed);
            }
            listed.listing = listing.map_or(listed.listing.clone(), Arc::new);
            (listed.failure, listed.fetched) = (failure, asked);
        });
        if changed {
            self.announce(kind.announcement(), None);
        }
    }

    /// Takes a notification that belongs to no call.
    pub(super) fn hear(&self, method: &str, params: Option<Raw>) {
        for kind in Kind::ALL.into_iter().filter(|kind| kind.announcement() == method) {
            self.outdate(kind);
        }
        if [wire::LOG, wire::RESOURCE_UPDATED, "notifications/elicitation/complete"]
            .contains(&method)
        {
            self.announce(method, params);
        }
    }

    pub(super) fn announce(&self, method: &str, params: Option<Raw>) {
        let (server, connection) = (self.name.clone(), self.last_connection.load(Relaxed));
        let announcement = Announcement { server, method: method.to_owned(), params, connection };
        // An error only means that no client is listening.
        let _ = self.hub.announcements.send(announcement);
    }

    pub(super) fn problems(&self) -> Vec<String> {
        let state = self.state.borrow();
        let of_lists =
            state.lists.iter().flat_map(|list| list.failure.iter().chain(&list.listing.problems));
        let known = self.config.problems.iter().chain(of_lists).cloned();
        state.status.trouble().into_iter().chain(known).collect()
    }
}
