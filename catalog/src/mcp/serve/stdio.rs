//! One client on standard input and output: one message a line.
//!
//! Each has a thread of its own, since a read or write in Tokio's blocking pool would keep the
//! runtime from shutting down.

use std::io::{self, BufRead, BufReader, Write};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;

use super::announce::Announcements;
use super::outbox::{Line, Outbox};
use super::session::Session;
use crate::mcp::mount::SOLE_CONNECTION;
use crate::mcp::tools::Tools;
use crate::mcp::wire::{Framer, Incoming, Message};

/// How many bytes of requests may be unanswered before no more are read.
const MAX_UNANSWERED_BYTES: usize = 16 << 20;
/// The least that a request counts for, since its task takes more than its text.
const MIN_REQUEST_BYTES: usize = 8 << 10;
/// How long calls have to finish once the input has ended.
const LAST_CALLS: Duration = Duration::from_secs(5);
const PIPE_BYTES: usize = 64 << 10;

/// Starts the threads, and gives the future that serves until the input ends.
pub(super) async fn start(tools: &Tools) -> io::Result<impl Future<Output = ()> + use<>> {
    let (sender, mut received) = mpsc::channel(1);
    let (outbox, lines) = Outbox::new();
    let limit = tools.max_message_bytes();
    std::thread::Builder::new()
        .name("catalog-mcp-read".into())
        .spawn(move || read(limit, &sender))?;
    // The writer is started from one of the runtime's threads, whose signal mask it inherits.
    // A C host blocks SIGPIPE on those, and would otherwise die when its client leaves.
    let writer = std::thread::Builder::new().name("catalog-mcp-write".into());
    tokio::task::spawn_blocking(move || writer.spawn(move || write(lines))).await??;

    let session = Session::new(tools, None, SOLE_CONNECTION, &Arc::default());
    let announcing = session.clone().announce(Announcements::new(tools), outbox.clone());
    Ok(async move {
        tokio::spawn(announcing);
        let unanswered = Arc::new(Semaphore::new(MAX_UNANSWERED_BYTES));
        let serving = async {
            while let Some((incoming, bytes)) = received.recv().await {
                // A cancellation or an answer takes no room, since it may be what frees some.
                let asks = |message| {
                    !matches!(message, &Message::Notification { .. } | &Message::Response { .. })
                };
                let bytes = match incoming.messages.iter().filter(|&message| asks(message)).count()
                {
                    0 => 0,
                    requests => bytes.max(requests * MIN_REQUEST_BYTES).min(MAX_UNANSWERED_BYTES),
                };
                let room = unanswered.clone().acquire_many_owned(bytes as u32).await;
                session.receive(incoming, &outbox, room);
            }
            let _ = timeout(LAST_CALLS, unanswered.acquire_many(MAX_UNANSWERED_BYTES as u32)).await;
            let _ = timeout(LAST_CALLS, outbox.flushed()).await;
        };
        tokio::select! {
            () = serving => {}
            () = outbox.closed() => {}
            () = session.ended.cancelled() => {}
        }
    })
}

fn read(limit: usize, sender: &mpsc::Sender<(Incoming, usize)>) {
    let mut input = BufReader::with_capacity(PIPE_BYTES, io::stdin());
    let mut framer = Framer::new(limit);
    loop {
        let (taken, line) = match input.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok([]) | Err(_) => (0, Some(framer.rest())),
            Ok(available) => framer.take(available),
        };
        input.consume(taken);
        let bytes = line.as_ref().map_or(0, |line| line.bytes().len());
        let incoming = line.and_then(|line| line.read());
        if incoming.is_some_and(|incoming| sender.blocking_send((incoming, bytes)).is_err())
            || taken == 0
        {
            return;
        }
    }
}

fn write(mut lines: mpsc::UnboundedReceiver<Line>) -> io::Result<()> {
    while let Some(mut line) = lines.blocking_recv() {
        line.text.push('\n');
        let mut output = io::stdout().lock();
        output.write_all(line.text.as_bytes())?;
        output.flush()?;
    }
    Ok(())
}
