//! Streamable HTTP: sessions for clients with a handshake, and single requests for stateless ones.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use hyper::body::Incoming as Body;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::access::{Access, Refusal};
use super::announce::Announcements;
use super::body::{self, Reply};
use super::outbox::Outbox;
use super::paused::PausedCalls;
use super::request::{stateless_revision, unsupported};
use super::session::Session;
use crate::json::{Object, Raw, raw};
use crate::mcp::mount::SOLE_CONNECTION;
use crate::mcp::tools::Tools;
use crate::mcp::wire::{self, Frame, Incoming, Message, Revision, headers};
use crate::sync::lock;

/// The pause after `accept` fails. It fails while the process is out of file descriptors, which is
/// temporary.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
/// How long a request's body may pause.
const BODY_PATIENCE: Duration = Duration::from_secs(30);
/// The most sessions that are kept, since clients seldom end theirs. Past this number, the session
/// that has been idle longest is ended, and its client must initialize again.
const MAX_SESSIONS: usize = 1024;
#[rustfmt::skip]
const STATELESS_METHODS: &[&str] = &[
    "completion/complete", "prompts/get", "prompts/list", "resources/list", "resources/read",
    "resources/templates/list", "server/discover", "subscriptions/listen", "tools/call", "tools/list",
];

struct Endpoint {
    tools: Tools,
    access: Access,
    sessions: Mutex<HashMap<String, Kept>>,
    paused: Arc<PausedCalls>,
    next_connection: AtomicU64,
}

struct Kept {
    session: Arc<Session>,
    last_used: Instant,
    /// The task that feeds the stream on which the client listens. A new stream replaces the old
    /// one.
    listening: Option<AbortOnDropHandle<()>>,
}

/// Serves every connection to `listener`, until the future is dropped.
pub(super) async fn serve(listener: TcpListener, tools: Tools, access: Access) {
    let (sessions, paused) = Default::default();
    let next_connection = AtomicU64::new(SOLE_CONNECTION + 1);
    let endpoint = Arc::new(Endpoint { tools, access, sessions, paused, next_connection });
    let mut connections = JoinSet::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_RETRY).await;
            continue;
        };
        // A reply is a few small writes, which Nagle's algorithm would hold back for 40 ms.
        let _ = stream.set_nodelay(true);
        let endpoint = endpoint.clone();
        let respond = hyper::service::service_fn(move |request| {
            let endpoint = endpoint.clone();
            async move {
                Ok::<_, Infallible>(
                    endpoint.respond(request).await.unwrap_or_else(|refusal| *refusal),
                )
            }
        });
        // With a timer, hyper drops a connection that never finishes its headers.
        let mut http = http1::Builder::new();
        connections
            .spawn(http.timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), respond));
        while connections.try_join_next().is_some() {}
    }
}

impl Endpoint {
    async fn respond(&self, request: Request<Body>) -> Result<Reply, Box<Reply>> {
        let (request, body) = request.into_parts();
        // Access is checked before the body is read, so that an unauthorised client cannot make
        // this process buffer a body.
        let caller = self.access.admit(&request.headers).map_err(turn_away)?;
        match request.method {
            Method::POST => {
                let incoming = self.read(&request.headers, body).await?;
                self.post(&request.headers, incoming, caller)
            }
            Method::GET if request.headers.contains_key(headers::SESSION) => {
                let (outbox, lines) = Outbox::new();
                self.with_session(&request.headers, &caller, |kept| {
                    let announcing =
                        kept.session.clone().announce(Announcements::new(&self.tools), outbox);
                    kept.listening = Some(AbortOnDropHandle::new(tokio::spawn(announcing)));
                })?;
                Ok(body::events(lines, None))
            }
            Method::DELETE if request.headers.contains_key(headers::SESSION) => {
                self.with_session(&request.headers, &caller, |kept| kept.session.ended.cancel())?;
                lock(&self.sessions).retain(|_, kept| !kept.session.ended.is_cancelled());
                Ok(body::empty(StatusCode::ACCEPTED))
            }
            _ => {
                let mut reply = refuse(StatusCode::METHOD_NOT_ALLOWED, "send MCP messages by POST");
                reply.headers_mut().insert(header::ALLOW, HeaderValue::from_static("POST"));
                Err(reply)
            }
        }
    }

    async fn read(&self, headers: &HeaderMap, mut body: Body) -> Result<Incoming, Box<Reply>> {
        // Only JSON is accepted, because a web page can send form and text types without a CORS
        // preflight.
        if !text(headers, "content-type")
            .is_some_and(|kind| kind.to_ascii_lowercase().starts_with(headers::JSON))
        {
            return Err(refuse(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "the Content-Type must be application/json",
            ));
        }
        if text(headers, "accept")
            .is_some_and(|kinds| !kinds.contains(headers::EVENT_STREAM) && !kinds.contains("*/*"))
        {
            return Err(refuse(
                StatusCode::NOT_ACCEPTABLE,
                "the client must accept text/event-stream",
            ));
        }
        let limit = self.tools.max_message_bytes();
        let mut whole = Frame::new(limit);
        let late = |_| refuse(StatusCode::REQUEST_TIMEOUT, "the rest of the body did not arrive");
        while let Some(piece) =
            tokio::time::timeout(BODY_PATIENCE, body.frame()).await.map_err(late)?
        {
            let piece =
                piece.map_err(|error| refuse(StatusCode::BAD_REQUEST, &error.to_string()))?;
            whole.push(&piece.into_data().unwrap_or_default());
            if whole.is_too_long() {
                let cause = format!("the message is longer than {limit} bytes");
                return Err(refuse(StatusCode::PAYLOAD_TOO_LARGE, &cause));
            }
        }
        whole.read().ok_or_else(|| refuse(StatusCode::BAD_REQUEST, "the body is empty"))
    }

    fn post(
        &self,
        headers: &HeaderMap,
        incoming: Incoming,
        caller: Option<Arc<str>>,
    ) -> Result<Reply, Box<Reply>> {
        let (mut new_id, mut on_close) = (None, None);
        let session = match &incoming.messages[..] {
            [Message::Unreadable { id, error }] if !incoming.is_batch => {
                return Err(Box::new(body::refusal(
                    StatusCode::BAD_REQUEST,
                    id.clone(),
                    error.clone(),
                )));
            }
            [Message::Request { method, .. }] if method == "initialize" => {
                let session = self.new_session(caller);
                new_id = Some(self.keep(&session)?);
                session
            }
            [Message::Request { id, method, params }]
                if !incoming.is_batch && is_stateless(headers, id, method, params.as_ref())? =>
            {
                // A stateless client cancels its request by closing the response.
                let session = self.new_session(caller);
                on_close = Some(session.ended.clone().drop_guard());
                session
            }
            [Message::Notification { .. }] if !headers.contains_key(headers::SESSION) => {
                return Ok(body::empty(StatusCode::ACCEPTED));
            }
            _ => self.with_session(headers, &caller, |kept| kept.session.clone())?,
        };
        let (outbox, lines) = Outbox::new();
        if !session.receive(incoming, &outbox, ()) {
            return Ok(body::empty(StatusCode::ACCEPTED));
        }
        let mut reply = body::events(lines, on_close);
        reply
            .headers_mut()
            .extend(new_id.map(|id| (header::HeaderName::from_static(headers::SESSION), id)));
        Ok(reply)
    }

    fn new_session(&self, caller: Option<Arc<str>>) -> Arc<Session> {
        Session::new(&self.tools, caller, self.next_connection.fetch_add(1, Relaxed), &self.paused)
    }

    /// Stores `session` under a new id, and returns the id.
    fn keep(&self, session: &Arc<Session>) -> Result<HeaderValue, Box<Reply>> {
        let full = || refuse(StatusCode::SERVICE_UNAVAILABLE, "too many sessions are in use");
        let mut sessions = lock(&self.sessions);
        if sessions.len() >= MAX_SESSIONS {
            let idle = sessions.values().filter(|kept| !kept.session.is_busy());
            idle.min_by_key(|kept| kept.last_used).ok_or_else(full)?.session.ended.cancel();
            sessions.retain(|_, kept| !kept.session.ended.is_cancelled());
        }
        let id = uuid::Uuid::new_v4().to_string();
        let value = HeaderValue::from_str(&id).map_err(|_| full())?;
        sessions.insert(
            id,
            Kept { session: session.clone(), last_used: Instant::now(), listening: None },
        );
        Ok(value)
    }

    /// Runs `use_it` on the session that the headers name. A session of another caller is treated
    /// as if it did not exist.
    fn with_session<T>(
        &self,
        headers: &HeaderMap,
        caller: &Option<Arc<str>>,
        use_it: impl FnOnce(&mut Kept) -> T,
    ) -> Result<T, Box<Reply>> {
        let missing =
            || refuse(StatusCode::BAD_REQUEST, "there is no Mcp-Session-Id; send initialize first");
        let id = text(headers, headers::SESSION).ok_or_else(missing)?;
        let mut sessions = lock(&self.sessions);
        let kept = sessions.get_mut(id).filter(|kept| kept.session.caller == *caller);
        let kept = kept.ok_or_else(|| {
            refuse(StatusCode::NOT_FOUND, "there is no such session; send initialize again")
        })?;
        kept.last_used = Instant::now();
        Ok(use_it(kept))
    }
}

/// Whether a request is stateless, and so needs no session. The headers of a stateless request must
/// agree with its body, because a proxy may have routed or authorised it by its headers.
fn is_stateless(
    headers: &HeaderMap,
    id: &Raw,
    method: &str,
    params: Option<&Raw>,
) -> Result<bool, Box<Reply>> {
    let refused = |status, error| Box::new(body::refusal(status, id.clone(), error));
    let bad = |error| refused(StatusCode::BAD_REQUEST, error);
    let mismatch = |name: &str| {
        bad(wire::error(
            wire::HEADER_MISMATCH,
            format!("the header {name} does not match the body"),
        ))
    };
    let params = params.map(|params| &**params);
    let in_body = stateless_revision(method, &Object::of(params)).map_err(bad)?;
    let in_header = text(headers, headers::REVISION)
        .map(|date| Revision::named(date).ok_or_else(|| unsupported(date)));
    if in_body != in_header.transpose().map_err(bad)?.filter(|revision| revision.is_stateless()) {
        return Err(mismatch(headers::REVISION));
    }
    if in_body.is_none() {
        return Ok(false);
    }
    for (name, value) in headers::mirrored(method, params, None) {
        if text(headers, &name).and_then(headers::decode) != Some(value) {
            return Err(mismatch(&name));
        }
    }
    if !STATELESS_METHODS.contains(&method) {
        return Err(refused(
            StatusCode::NOT_FOUND,
            wire::error(wire::METHOD_NOT_FOUND, "there is no such method"),
        ));
    }
    Ok(true)
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn refuse(status: StatusCode, cause: &str) -> Box<Reply> {
    Box::new(body::refusal(status, raw(&()), wire::error(wire::INVALID_REQUEST, cause)))
}

fn turn_away(refusal: Refusal) -> Box<Reply> {
    match refusal {
        Refusal::Host => refuse(StatusCode::FORBIDDEN, "the Host header is not allowed"),
        Refusal::Origin => refuse(StatusCode::FORBIDDEN, "the Origin header is not allowed"),
        Refusal::Token => {
            let mut reply = refuse(StatusCode::UNAUTHORIZED, "a valid bearer token is required");
            reply
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            reply
        }
    }
}
