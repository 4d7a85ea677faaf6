//! Routes each message from a server to the request that it belongs to.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use crate::gateway::Answer;
use crate::json::{Object, Raw, raw};
use crate::mcp::wire::{self, Incoming, Message};
use crate::sync::lock;

/// The largest message that a server may send.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// How many bytes of progress and log messages may be queued for one call's client. Further
/// messages are dropped, because waiting for that client to read would delay the server's other
/// clients.
const MAX_QUEUED_BYTES: usize = 16 << 20;
/// What a queued message costs apart from its text.
const QUEUED_OVERHEAD: usize = 256;

/// What happens to a request.
pub(crate) enum Event {
    Answered(Answer),
    /// The connection failed, and the server may have done the work.
    Lost(String),
    /// The server cannot have seen the request.
    Unsent(String),
    /// A notification or a request from the server, for the client that made the call.
    ForClient(Message, OwnedSemaphorePermit),
}

/// A callback for the notifications that belong to no request.
pub(crate) type Listener = Box<dyn Fn(&str, Option<Raw>) + Send + Sync>;

pub(crate) struct Inbox {
    waiting: Mutex<BTreeMap<u64, Waiting>>,
    listener: Listener,
    /// How many messages have come, which shows that the server is alive.
    heard: AtomicU64,
    cause_of_end: OnceLock<String>,
    pub(super) ended: CancellationToken,
}

struct Waiting {
    events: mpsc::UnboundedSender<Event>,
    room: Arc<Semaphore>,
    /// The client that the request is made for, or `None` if it is the gateway's own.
    connection: Option<u64>,
}

impl Inbox {
    pub(super) fn new(listener: Listener) -> Self {
        Self {
            waiting: Mutex::default(),
            listener,
            heard: AtomicU64::new(0),
            cause_of_end: OnceLock::new(),
            ended: CancellationToken::new(),
        }
    }

    pub(super) fn expect(
        &self,
        id: u64,
        connection: Option<u64>,
    ) -> mpsc::UnboundedReceiver<Event> {
        let (events, receiver) = mpsc::unbounded_channel();
        let mut waiting = lock(&self.waiting);
        match self.cause_of_end.get() {
            Some(cause) => drop(events.send(Event::Unsent(cause.clone()))),
            None => {
                let room = Arc::new(Semaphore::new(MAX_QUEUED_BYTES));
                waiting.insert(id, Waiting { events, room, connection });
            }
        }
        receiver
    }

    pub(super) fn is_waiting(&self, id: u64) -> bool {
        lock(&self.waiting).contains_key(&id)
    }

    /// Stops waiting for the request `id`. Returns the channel to its caller, if the request was
    /// still unanswered.
    pub(super) fn take(&self, id: u64) -> Option<mpsc::UnboundedSender<Event>> {
        lock(&self.waiting).remove(&id).map(|waiting| waiting.events)
    }

    /// Ends the request `id` with `event`, unless it has ended.
    pub(super) fn finish(&self, id: u64, event: Event) {
        if let Some(caller) = self.take(id) {
            let _ = caller.send(event);
        }
    }

    /// Ends the connection and every request on it. If this is called twice, the first cause is
    /// kept.
    pub(crate) fn end(&self, cause: String) {
        let mut waiting = lock(&self.waiting);
        let cause = self.cause_of_end.get_or_init(|| cause);
        self.ended.cancel();
        for request in std::mem::take(&mut *waiting).into_values() {
            let _ = request.events.send(Event::Lost(cause.clone()));
        }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// Waits for the end, and gives its cause.
    pub(crate) async fn ended(&self) -> String {
        self.ended.cancelled().await;
        self.cause_of_end.get().cloned().unwrap_or_default()
    }

    pub(crate) fn heard(&self) -> u64 {
        self.heard.load(Relaxed)
    }

    /// Routes the messages, and returns the replies that must be sent at once. `stream` is the id
    /// of the request in whose HTTP response the messages arrived.
    pub(super) fn receive(&self, incoming: Incoming, stream: Option<u64>) -> Vec<Message> {
        let mut replies = Vec::new();
        for message in incoming.messages {
            match message {
                // An unreadable line without an id is skipped, because some servers print banners
                // and logs on standard output.
                Message::Unreadable { id, .. } if id.get() == "null" => continue,
                Message::Unreadable { id, error } => self.answered(&id, Err(error), stream),
                Message::Response { id, answer } => self.answered(&id, answer, stream),
                Message::Request { id, method, .. } if method == "ping" => {
                    replies.push(Message::Response { id, answer: Ok(raw(&json!({}))) });
                }
                message => match self.offer(message, stream) {
                    Some(Message::Request { id, method, .. }) => {
                        let cause = format!("{method} is passed on only during one client's call");
                        let answer = Err(wire::error(wire::METHOD_NOT_FOUND, cause));
                        replies.push(Message::Response { id, answer });
                    }
                    Some(Message::Notification { method, params }) => {
                        (self.listener)(&method, params)
                    }
                    _ => {}
                },
            }
            self.heard.fetch_add(1, Relaxed);
        }
        replies
    }

    fn answered(&self, id: &RawValue, answer: Answer, stream: Option<u64>) {
        if let Some(id) = number(id).or(stream) {
            self.finish(id, Event::Answered(answer));
        }
    }

    /// Queues `message` for the call that it belongs to, or gives it back.
    fn offer(&self, message: Message, stream: Option<u64>) -> Option<Message> {
        let waiting = lock(&self.waiting);
        let (params, owner) = match &message {
            Message::Notification { method, params } if method == wire::PROGRESS => {
                let token = Object::of(params.as_deref()).get("progressToken").and_then(number);
                (params, token.and_then(|token| waiting.get(&token)))
            }
            Message::Notification { method, .. } if method != wire::LOG => return Some(message),
            Message::Notification { params, .. } | Message::Request { params, .. } => {
                if let Some(stream) = stream {
                    (params, waiting.get(&stream).filter(|call| call.connection.is_some()))
                } else {
                    // The message does not say which call it belongs to. It is passed on only if
                    // all running calls come from one client, because a guess could reach the wrong
                    // user.
                    let mut calls = waiting.values().rev().filter(|call| call.connection.is_some());
                    let latest = calls.next();
                    if calls.any(|call| latest.is_some_and(|l| l.connection != call.connection)) {
                        return Some(message).filter(|m| matches!(m, Message::Request { .. }));
                    }
                    (params, latest)
                }
            }
            _ => return None,
        };
        let bytes = params.as_ref().map_or(0, |json| json.get().len()) + QUEUED_OVERHEAD;
        let Some(owner) = owner else { return Some(message) };
        match owner.room.clone().try_acquire_many_owned(bytes.min(MAX_QUEUED_BYTES) as u32) {
            Ok(room) => drop(owner.events.send(Event::ForClient(message, room))),
            Err(_) if matches!(message, Message::Request { .. }) => return Some(message),
            Err(_) => {}
        }
        None
    }
}

/// Reads the id of one of this connection's requests, even if the server turned it into a string.
fn number(id: &RawValue) -> Option<u64> {
    id.get().trim_matches('"').parse().ok()
}
