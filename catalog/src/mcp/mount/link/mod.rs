//! One connection to a mounted server, over either transport and in any revision.

mod events;
mod http;
mod inbox;
mod process;
mod stdio;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use self::http::Http;
pub(super) use self::inbox::{Event, Inbox, Listener};
pub(super) use self::process::{LastWords, Process};
use self::stdio::Pipes;
use super::config::Transport;
use crate::gateway::{Answer, Client};
use crate::json::{Object, Raw, raw};
use crate::mcp::wire::{self, Message, Revision, headers, meta};

/// How long an HTTP response is still read after its answer has arrived. Reading a response to its
/// end lets the connection be reused.
const LINGER: Duration = Duration::from_millis(100);
/// How long the server has to take a message that needs no answer.
const POST_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Link {
    pub(super) inbox: Arc<Inbox>,
    wire: Wire,
    last_words: Option<LastWords>,
    next_id: AtomicU64,
    /// Set by the handshake.
    revision: OnceLock<Revision>,
    /// The level that the server was last told to log at.
    pub(super) log_level: Mutex<Option<String>>,
    /// The runtime for this connection's tasks. Calls may come from other runtimes.
    runtime: Handle,
}

enum Wire {
    Stdio(Pipes),
    Http(Arc<Http>),
}

/// What a server said of itself.
#[derive(Clone, Default)]
pub(super) struct Greeting {
    pub(super) capabilities: Value,
    pub(super) instructions: Option<String>,
}

/// A request to make.
#[derive(Default)]
pub(super) struct Outgoing<'a> {
    pub(super) method: &'a str,
    pub(super) params: Object<'a>,
    /// The client that it is made for.
    pub(super) client: Option<&'a dyn Client>,
    /// The tool's `inputSchema`, which may ask for arguments to be repeated in headers.
    pub(super) schema: Option<&'a Value>,
}

impl Link {
    pub(super) fn open(
        transport: &Transport,
        listener: Listener,
    ) -> Result<(Arc<Self>, Option<Process>), String> {
        let inbox = Arc::new(Inbox::new(listener));
        let (wire, process) = match transport {
            Transport::Http(endpoint) => (Wire::Http(Http::open(endpoint, &inbox)?), None),
            Transport::Stdio(launch) => {
                let (process, output, input) = Process::spawn(launch)
                    .map_err(|error| format!("{:?}: {error}", launch.program))?;
                (Wire::Stdio(Pipes::open(output, input, &inbox)), Some(process))
            }
        };
        let link = Self {
            inbox,
            wire,
            last_words: process.as_ref().map(Process::last_words),
            next_id: AtomicU64::new(0),
            revision: OnceLock::new(),
            log_level: Mutex::default(),
            runtime: Handle::current(),
        };
        Ok((Arc::new(link), process))
    }

    /// Agrees on a protocol revision with the server. `initialize` is tried first, because some
    /// older servers crash on any other first request, whereas a stateless server merely refuses
    /// it.
    pub(super) async fn greet(self: &Arc<Self>, offered: &Value) -> Result<Greeting, String> {
        let hello = raw(&json!({
            "protocolVersion": Revision::LAST_WITH_HANDSHAKE.date(),
            "capabilities": offered,
            "clientInfo": wire::identity(),
        }));
        let result = match self.ask("initialize", Object::of(Some(&hello))).await {
            Ok(Ok(result)) => {
                let date = Object::of(Some(&result)).text("protocolVersion").unwrap_or_default();
                let revision = Revision::named(&date).unwrap_or(Revision::LAST_WITH_HANDSHAKE);
                self.agree(revision.min(Revision::LAST_WITH_HANDSHAKE));
                self.deliver(&Message::notification("notifications/initialized", None)).await;
                if let Wire::Http(http) = &self.wire {
                    self.spawn(http.clone().listen());
                }
                result
            }
            refused => {
                let refusal = refused.map_or_else(|cause| cause, |answer| explain_refusal(&answer));
                self.discover().await.ok_or(refusal)?
            }
        };
        let result = Object::of(Some(&result));
        Ok(Greeting {
            capabilities: result.read("capabilities").unwrap_or_default(),
            instructions: result.text("instructions").filter(|text| !text.trim().is_empty()),
        })
    }

    async fn discover(self: &Arc<Self>) -> Option<Raw> {
        self.agree(Revision::July2026);
        let asking = self.ask("server/discover", Object::default());
        let result = tokio::time::timeout(POST_PATIENCE, asking).await.ok()?.ok()?.ok()?;
        let dates: Vec<String> = Object::of(Some(&result)).read("supportedVersions")?;
        dates.iter().any(|date| date == Revision::July2026.date()).then_some(result)
    }

    fn agree(&self, revision: Revision) {
        self.revision.get_or_init(|| revision);
        if let Wire::Http(http) = &self.wire {
            http.revision.get_or_init(|| revision);
        }
    }

    pub(super) fn is_stateless(&self) -> bool {
        self.revision.get().is_some_and(|revision| revision.is_stateless())
    }

    /// Makes a request of the gateway's own. The error says how the connection failed.
    pub(super) async fn ask(
        self: &Arc<Self>,
        method: &str,
        params: Object<'_>,
    ) -> Result<Answer, String> {
        let mut request = self.send(Outgoing { method, params, ..Outgoing::default() });
        loop {
            match request.next().await {
                Event::Answered(answer) => return Ok(answer),
                Event::Lost(cause) | Event::Unsent(cause) => return Err(cause),
                Event::ForClient(..) => {}
            }
        }
    }

    pub(super) fn send(self: &Arc<Self>, outgoing: Outgoing<'_>) -> Request {
        let Outgoing { method, mut params, client, schema } = outgoing;
        let id = self.next_id.fetch_add(1, Relaxed);
        params.remove("_meta");
        if let Some(meta) = self.meta(id, client) {
            params.set("_meta", &meta);
        }
        let params = raw(&params);
        let events = self.inbox.expect(id, client.map(Client::connection));
        let done = CancellationToken::new();
        match &self.wire {
            _ if self.inbox.has_ended() => {}
            Wire::Stdio(pipes) => pipes.send(&Message::request(id, method, Some(params))),
            Wire::Http(http) => {
                let mut extra = Vec::new();
                if self.is_stateless() {
                    extra = headers::mirrored(method, Some(&params), schema);
                    extra.iter_mut().for_each(|(_, value)| *value = headers::encode(value));
                }
                let line = Message::request(id, method, Some(params)).line();
                let (exchange, done) = (http.clone().exchange(id, line, extra), done.clone());
                self.spawn(async move {
                    tokio::select! {
                        () = exchange => {}
                        () = async { done.cancelled().await; tokio::time::sleep(LINGER).await } => {}
                    }
                });
            }
        }
        Request { link: self.clone(), id, events, _done: done.drop_guard() }
    }

    /// The client's `_meta`, with the members that describe a connection rewritten for the
    /// connection to this server.
    fn meta(&self, id: u64, client: Option<&dyn Client>) -> Option<Raw> {
        let given = client.and_then(Client::meta);
        let mut meta = Object::of(given.as_deref());
        for key in [meta::REVISION, meta::CAPABILITIES, meta::CLIENT, meta::LOG_LEVEL] {
            meta.remove(key);
        }
        // The progress token is replaced by the request's id, which is unique. Two clients may
        // choose the same token.
        if meta.get("progressToken").is_some() {
            meta.set("progressToken", &id);
        }
        if let Some(revision) = self.revision.get().filter(|revision| revision.is_stateless()) {
            let relayed = ["elicitation", "sampling", "roots"].into_iter();
            let relayed =
                relayed.filter_map(|key| Some((key, client?.capabilities().get(key)?.clone())));
            meta.set(meta::REVISION, revision.date());
            meta.set(meta::CAPABILITIES, &relayed.collect::<Value>());
            meta.set(meta::CLIENT, &wire::identity());
            if let Some(level) = client.and_then(Client::log_level) {
                meta.set(meta::LOG_LEVEL, &level);
            }
        }
        (!meta.is_empty()).then(|| raw(&meta))
    }

    /// Sends a message that has no answer, without waiting.
    pub(super) fn tell(self: &Arc<Self>, message: Message) {
        match &self.wire {
            Wire::Stdio(pipes) => pipes.send(&message),
            Wire::Http(_) => {
                let link = self.clone();
                self.spawn(async move { link.deliver(&message).await });
            }
        }
    }

    async fn deliver(&self, message: &Message) {
        match &self.wire {
            Wire::Stdio(pipes) => pipes.send(message),
            Wire::Http(http) => drop(tokio::time::timeout(POST_PATIENCE, http.post(message)).await),
        }
    }

    /// Returns the message `what`. If the server has ended, the end of its standard error is
    /// appended.
    pub(super) async fn explain(&self, what: String) -> String {
        match &self.last_words {
            Some(words) if self.inbox.has_ended() => words.clone().explain(what).await,
            _ => what,
        }
    }

    /// Ends an HTTP session in good order.
    pub(super) async fn close(&self) {
        if let Wire::Http(http) = &self.wire {
            http.close().await;
        }
    }

    /// Runs `work` until it or the connection ends.
    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(self.inbox.ended.clone().run_until_cancelled_owned(work));
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.inbox.end("the connection was closed".to_owned());
    }
}

fn explain_refusal(answer: &Answer) -> String {
    let (Ok(error) | Err(error)) = answer;
    format!("it refused to initialize: {}", wire::error_message(error))
}

/// A request on its way. Dropping it before its answer cancels it.
pub(super) struct Request {
    link: Arc<Link>,
    id: u64,
    events: mpsc::UnboundedReceiver<Event>,
    _done: DropGuard,
}

impl Request {
    pub(super) async fn next(&mut self) -> Event {
        self.events.recv().await.unwrap_or_else(|| Event::Lost("the request has ended".to_owned()))
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        let link = &self.link;
        // No cancellation is sent on stateless HTTP, where closing the response cancels the
        // request. None is sent for the handshake either.
        let is_told = link.revision.get().is_some()
            && !(link.is_stateless() && matches!(link.wire, Wire::Http(_)));
        if link.inbox.take(self.id).is_some() && is_told {
            let params = json!({"requestId": self.id, "reason": "the caller gave up"});
            link.tell(Message::notification(wire::CANCELLED, Some(raw(&params))));
        }
    }
}
