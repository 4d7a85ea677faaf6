//! The body of an HTTP response: one piece, or a stream of server-sent events.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use http_body_util::{Either, Full};
use hyper::body::{Bytes, Frame};
use hyper::header::{self, HeaderValue};
use hyper::{Response, StatusCode};
use tokio::sync::mpsc;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tokio_util::sync::DropGuard;

use super::outbox::Line;
use crate::json::Raw;
use crate::mcp::wire::{Message, headers};

/// How often a comment is sent on a quiet stream. It keeps proxies from closing the stream, and
/// detects a client that has gone.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) type Reply = Response<Either<Full<Bytes>, Events>>;

pub(super) struct Events {
    lines: mpsc::UnboundedReceiver<Line>,
    keep_alive: Interval,
    _on_close: Option<DropGuard>,
}

/// A stream that ends when nobody can send to it any more. `on_close` is dropped with it.
pub(super) fn events(lines: mpsc::UnboundedReceiver<Line>, on_close: Option<DropGuard>) -> Reply {
    let mut keep_alive = interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
    keep_alive.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut reply = Response::new(Either::Right(Events { lines, keep_alive, _on_close: on_close }));
    let headers = reply.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(headers::EVENT_STREAM));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    reply
}

pub(super) fn empty(status: StatusCode) -> Reply {
    let mut reply = Response::new(Either::Left(Full::default()));
    *reply.status_mut() = status;
    reply
}

/// A JSON-RPC error under an HTTP status.
pub(super) fn refusal(status: StatusCode, id: Raw, error: Raw) -> Reply {
    let line = Message::Response { id, answer: Err(error) }.line();
    let mut reply = empty(status).map(|_| Either::Left(Full::from(line)));
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(headers::JSON));
    reply
}

impl hyper::body::Body for Events {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let event = match self.lines.poll_recv(context) {
            Poll::Ready(line) => line.map(|line| format!("data: {}\n\n", line.text)),
            Poll::Pending => {
                std::task::ready!(self.keep_alive.poll_tick(context));
                Some(":\n\n".to_owned())
            }
        };
        Poll::Ready(event.map(|event| Ok(Frame::data(event.into()))))
    }
}
