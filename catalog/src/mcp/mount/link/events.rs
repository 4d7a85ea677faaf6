//! Server-sent events, within the limit on a message's size.

use std::time::Duration;

use super::inbox::MAX_MESSAGE_BYTES;
use crate::mcp::wire::{Frame, Incoming};

/// Lines other than data are cut to this length, which is longer than any useful id or field name.
const MAX_FIELD_BYTES: usize = 4096;

/// Parses a stream of events piece by piece, and remembers the id from which to resume it.
pub(super) struct Events {
    data: Frame,
    /// The current line so far. Once it is known to be a `data:` line, the rest goes to `data`.
    line: Vec<u8>,
    in_data: bool,
    pub(super) last_id: Option<String>,
    /// How long to wait before asking for the rest of the stream.
    pub(super) retry: Duration,
}

impl Events {
    pub(super) fn new() -> Self {
        Self {
            data: Frame::new(MAX_MESSAGE_BYTES),
            line: Vec::new(),
            in_data: false,
            last_id: None,
            retry: Duration::from_secs(1),
        }
    }

    /// Forgets an event that the end of a stream cut off.
    pub(super) fn restart(&mut self) {
        *self = Self { last_id: self.last_id.take(), retry: self.retry, ..Self::new() };
    }

    /// Gives the messages of the events that `bytes` complete.
    pub(super) fn push(&mut self, bytes: &[u8]) -> Vec<Incoming> {
        let mut messages = Vec::new();
        for mut piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let ends_line = piece.ends_with(b"\n");
            while let Some((&byte, rest)) = piece.split_first().filter(|_| !self.in_data) {
                if self.line.len() < MAX_FIELD_BYTES {
                    self.line.push(byte);
                }
                self.in_data = self.line == b"data:";
                piece = rest;
            }
            // The space after `data:` and the line's end are white space to JSON.
            self.data.push(piece);
            if ends_line {
                messages.extend(self.end_line());
            }
        }
        messages
    }

    fn end_line(&mut self) -> Option<Incoming> {
        self.in_data = false;
        let line = std::mem::take(&mut self.line);
        match String::from_utf8_lossy(&line).trim_end().split_once(':') {
            Some(("id", id)) => self.last_id = Some(id.trim_start().to_owned()),
            Some(("retry", wait)) => {
                self.retry = wait.trim_start().parse().map_or(self.retry, Duration::from_millis);
            }
            None if line.trim_ascii().is_empty() => {
                return std::mem::replace(&mut self.data, Frame::new(MAX_MESSAGE_BYTES)).read();
            }
            _ => {}
        }
        None
    }
}
