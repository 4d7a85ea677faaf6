//! A server on the pipes of a child process: one message a line.

use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;

use super::inbox::{Inbox, MAX_MESSAGE_BYTES};
use crate::mcp::wire::{Framer, Message};

const PIPE_BYTES: usize = 64 << 10;

/// The server's input. It is closed when the connection ends.
#[derive(Clone)]
pub(super) struct Pipes(mpsc::UnboundedSender<String>);

impl Pipes {
    pub(super) fn open(output: ChildStdout, input: ChildStdin, inbox: &Arc<Inbox>) -> Self {
        let (sender, lines) = mpsc::unbounded_channel();
        let pipes = Self(sender);
        let ended = || inbox.ended.clone();
        tokio::spawn(ended().run_until_cancelled_owned(write(input, lines)));
        tokio::spawn(ended().run_until_cancelled_owned(read(output, pipes.clone(), inbox.clone())));
        pipes
    }

    /// Queues a message. A separate task writes it, so that a cancelled caller cannot leave half a
    /// line in the pipe.
    pub(super) fn send(&self, message: &Message) {
        let _ = self.0.send(message.line() + "\n");
    }
}

async fn write(mut input: ChildStdin, mut lines: mpsc::UnboundedReceiver<String>) {
    // A failed write means that the server has ended, which the reader reports.
    while let Some(line) = lines.recv().await
        && input.write_all(line.as_bytes()).await.is_ok()
    {}
}

async fn read(output: ChildStdout, pipes: Pipes, inbox: Arc<Inbox>) {
    let mut output = BufReader::with_capacity(PIPE_BYTES, output);
    let mut framer = Framer::new(MAX_MESSAGE_BYTES);
    loop {
        let available = output.fill_buf().await.unwrap_or_default();
        let (taken, line) = match available {
            [] => (0, Some(framer.rest())),
            _ => framer.take(available),
        };
        output.consume(taken);
        if let Some(incoming) = line.and_then(|line| line.read()) {
            inbox.receive(incoming, None).iter().for_each(|reply| pipes.send(reply));
        }
        if taken == 0 {
            return inbox.end("the server ended".to_owned());
        }
    }
}
