//! A server on streamable HTTP: each message is a POST, answered with JSON or a stream of events.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming as Body};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;

use super::events::Events;
use super::inbox::{Event, Inbox, MAX_MESSAGE_BYTES};
use crate::mcp::mount::config::Endpoint;
use crate::mcp::wire::{Frame, Incoming, Message, Revision, headers};
use crate::text::shorten;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 3;
/// The shortest wait before a stream is resumed, even if the server asks for a shorter one.
const MIN_RETRY: Duration = Duration::from_millis(100);

#[cfg(feature = "mcp-tls")]
type Connector = hyper_rustls::HttpsConnector<HttpConnector>;
#[cfg(not(feature = "mcp-tls"))]
type Connector = HttpConnector;

pub(super) struct Http {
    client: Client<Connector, Full<Bytes>>,
    /// Error messages name only the host, because the path or the query may hold a key.
    url: Uri,
    headers: HeaderMap,
    session: OnceLock<HeaderValue>,
    pub(super) revision: OnceLock<Revision>,
    inbox: Arc<Inbox>,
}

impl Http {
    pub(super) fn open(endpoint: &Endpoint, inbox: &Arc<Inbox>) -> Result<Arc<Self>, String> {
        let url: Uri = endpoint.url.parse().map_err(|error| format!("its `url`: {error}"))?;
        if !matches!(url.scheme_str(), Some("http" | "https")) {
            return Err("its `url` must start with http:// or https://".to_owned());
        }
        if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            return Err("its `url` has a user in it; send an Authorization header instead".into());
        }
        let mut headers = HeaderMap::new();
        let accepted = HeaderValue::from_static("application/json, text/event-stream");
        headers.insert(header::ACCEPT, accepted);
        headers.insert(header::USER_AGENT, HeaderValue::from_static(env!("CARGO_PKG_NAME")));
        for (name, value) in &endpoint.headers {
            let (name, mut value) = parse_header(name, value)
                .ok_or_else(|| format!("{name:?} cannot be sent as a header"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let client = Client::builder(TokioExecutor::new()).build(connector(&url)?);
        let (session, revision) = Default::default();
        Ok(Arc::new(Self { client, url, headers, session, revision, inbox: inbox.clone() }))
    }

    /// Sends the request `id`, and passes its response to the inbox.
    pub(super) async fn exchange(
        self: Arc<Self>,
        id: u64,
        line: String,
        extra: Vec<(String, String)>,
    ) {
        let mut events = Events::new();
        let mut sent = self.send(Method::POST, line.into(), &extra).await;
        let ending = loop {
            let response = match sent {
                Ok(response) => response,
                // A stream has already begun, so the server has the request even though resuming
                // failed.
                Err(Event::Unsent(cause)) if events.last_id.is_some() => break Event::Lost(cause),
                Err(ending) => break ending,
            };
            if let Err(cause) = self.read(response, Some(id), &mut events).await {
                break Event::Lost(cause);
            }
            if events.last_id.is_none() || !self.inbox.is_waiting(id) {
                break Event::Lost("the server closed its response".to_owned());
            }
            sent = self.resume(&mut events).await;
        };
        // If the server cannot be reached or has forgotten the session, the connection is ended, so
        // that the next call makes a new handshake.
        if let Event::Unsent(cause) = &ending {
            let caller = self.inbox.take(id);
            self.inbox.end(cause.clone());
            let _ = caller.map(|caller| caller.send(ending));
        } else {
            self.inbox.finish(id, ending);
        }
    }

    /// Sends a message that has no answer.
    pub(super) async fn post(&self, message: &Message) {
        let _ = self.send(Method::POST, message.line().into(), &[]).await;
    }

    /// Receives the messages that the server sends outside any request, for as long as the server
    /// offers a stream for them.
    pub(super) async fn listen(self: Arc<Self>) {
        let mut events = Events::new();
        let mut sent = self.send(Method::GET, Bytes::new(), &[]).await;
        loop {
            if let Ok(response) = sent
                && (!is_event_stream(&response)
                    || self.read(response, None, &mut events).await.is_err())
            {
                return;
            }
            sent = self.resume(&mut events).await;
        }
    }

    /// Tells the server that its session is no longer needed.
    pub(super) async fn close(&self) {
        if self.session.get().is_some() {
            let _ = self.send(Method::DELETE, Bytes::new(), &[]).await;
        }
    }

    /// Asks for the rest of a stream. A server may close a stream at any time and expect the client
    /// to poll.
    async fn resume(&self, events: &mut Events) -> Result<Response<Body>, Event> {
        tokio::time::sleep(events.retry.max(MIN_RETRY)).await;
        events.restart();
        let from = events.last_id.clone().map(|id| ("last-event-id".to_owned(), id));
        self.send(Method::GET, Bytes::new(), from.as_slice()).await
    }

    async fn send(
        &self,
        method: Method,
        body: Bytes,
        extra: &[(String, String)],
    ) -> Result<Response<Body>, Event> {
        let mut headers = self.headers.clone();
        if method == Method::POST {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(headers::JSON));
        }
        if let Some(session) = self.session.get() {
            headers.insert(headers::SESSION, session.clone());
        }
        if let Some(revision) = self.revision.get() {
            headers.insert(headers::REVISION, HeaderValue::from_static(revision.date()));
        }
        headers.extend(extra.iter().filter_map(|(name, value)| parse_header(name, value)));

        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = Request::new(Full::new(body.clone()));
            (*request.method_mut(), *request.uri_mut()) = (method.clone(), url);
            *request.headers_mut() = headers.clone();
            let response = self.client.request(request).await.map_err(|error| {
                let cause = format!("cannot reach {}: {}", self.host(), root_cause(&error));
                if error.is_connect() { Event::Unsent(cause) } else { Event::Lost(cause) }
            })?;
            match self.redirection(&response) {
                Some(elsewhere) => url = elsewhere,
                None => return self.accept(response, &method),
            }
        }
        Err(Event::Lost(format!("{} redirects in a circle", self.host())))
    }

    fn accept(&self, response: Response<Body>, method: &Method) -> Result<Response<Body>, Event> {
        // Only a 404 to a POST means that the session has ended. A server that offers no stream may
        // answer a GET with 404 too.
        if response.status() == StatusCode::NOT_FOUND
            && method == Method::POST
            && self.session.get().is_some()
        {
            return Err(Event::Unsent("the server has ended the session".to_owned()));
        }
        if let Some(session) = response.headers().get(headers::SESSION)
            && response.status().is_success()
        {
            self.session.get_or_init(|| session.clone());
        }
        Ok(response)
    }

    /// The target of a redirect, such as from `/mcp` to `/mcp/`. Only redirects within the same
    /// origin are followed, because the headers may hold credentials.
    fn redirection(&self, response: &Response<Body>) -> Option<Uri> {
        let keeps_method = [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT];
        let location = response.headers().get(header::LOCATION)?;
        let mut target = location.to_str().ok()?.parse::<Uri>().ok()?.into_parts();
        let ours = self.url.clone().into_parts();
        let is_ours = *target.scheme.get_or_insert(ours.scheme.clone()?) == ours.scheme?
            && *target.authority.get_or_insert(ours.authority.clone()?) == ours.authority?;
        Uri::from_parts(target)
            .ok()
            .filter(|_| is_ours && keeps_method.contains(&response.status()))
    }

    /// Passes the messages of `response` to the inbox. Unless the response is an event stream, this
    /// returns an error that describes it, which ends the request if no message has answered it.
    async fn read(
        self: &Arc<Self>,
        response: Response<Body>,
        request: Option<u64>,
        events: &mut Events,
    ) -> Result<(), String> {
        let (status, is_stream) = (response.status(), is_event_stream(&response));
        let mut body = response.into_body();
        let mut whole = Frame::new(MAX_MESSAGE_BYTES);
        while let Some(Ok(frame)) = body.frame().await {
            let Ok(bytes) = frame.into_data() else { continue };
            match is_stream {
                true => {
                    events.push(&bytes).into_iter().for_each(|event| self.deliver(event, request))
                }
                false => whole.push(&bytes),
            }
        }
        if is_stream {
            return Ok(());
        }
        let start = &whole.bytes()[..whole.bytes().len().min(300)];
        let said = shorten(String::from_utf8_lossy(start).trim().to_owned(), 200);
        if [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&status) {
            return Err(format!(
                "{} answered {status}; give it a valid token in `headers`, as OAuth is not supported",
                self.host()
            ));
        }
        // The body of a failed response is delivered only if it looks like JSON-RPC. A proxy's own
        // error page may also have a member called `error`.
        let is_json_rpc =
            status.is_success() || said.contains("\"jsonrpc\"") || said.contains("\"code\"");
        whole.read().filter(|_| is_json_rpc).into_iter().for_each(|all| self.deliver(all, request));
        Err(format!("{} answered {status} with no MCP reply: {said:?}", self.host()))
    }

    fn deliver(self: &Arc<Self>, incoming: Incoming, request: Option<u64>) {
        for reply in self.inbox.receive(incoming, request) {
            let http = self.clone();
            let replying = async move { http.post(&reply).await };
            tokio::spawn(self.inbox.ended.clone().run_until_cancelled_owned(replying));
        }
    }

    fn host(&self) -> &str {
        self.url.authority().map_or("", |authority| authority.as_str())
    }
}

fn is_event_stream(response: &Response<Body>) -> bool {
    let kind = response.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    response.status().is_success()
        && kind.is_some_and(|kind| kind.starts_with(headers::EVENT_STREAM))
}

fn parse_header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.enforce_http(false);
    tcp
}

#[cfg(feature = "mcp-tls")]
fn connector(url: &Uri) -> Result<Connector, String> {
    use hyper_rustls::{ConfigBuilderExt, HttpsConnectorBuilder};
    use rustls::{ClientConfig, RootCertStore};

    // The crypto provider is passed explicitly, because installing a default would affect the whole
    // process.
    #[allow(deprecated, reason = "the other provider needs CMake and takes minutes to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.map_err(|error| error.to_string())?;
    let config = match url.scheme_str() {
        Some("https") => config
            .with_native_roots()
            .map_err(|error| format!("cannot read the system's certificates: {error}"))?,
        _ => config.with_root_certificates(RootCertStore::empty()),
    };
    let builder = HttpsConnectorBuilder::new().with_tls_config(config.with_no_client_auth());
    Ok(builder.https_or_http().enable_http1().wrap_connector(tcp()))
}

#[cfg(not(feature = "mcp-tls"))]
fn connector(url: &Uri) -> Result<Connector, String> {
    match url.scheme_str() {
        Some("https") => {
            Err("its URL is https, which needs a build with the feature mcp-tls".into())
        }
        _ => Ok(tcp()),
    }
}
