//! Gathering a message from the pieces that it arrives in, within a limit on its size.
//!
//! If a message is too long or is not valid JSON, its top level is kept as an outline. The outline
//! has the message's id, so whoever waits for an answer gets an error instead of waiting forever.

use super::message::Incoming;

const MAX_OUTLINE_BYTES: usize = 4096;

/// One message's bytes so far.
pub(crate) struct Frame {
    limit: usize,
    bytes: Vec<u8>,
    /// Takes the place of `bytes` once they pass the limit.
    outline: Option<Outline>,
}

impl Frame {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, bytes: Vec::new(), outline: None }
    }

    pub(crate) fn push(&mut self, piece: &[u8]) {
        if self.outline.is_none() && self.bytes.len() + piece.len() > self.limit {
            self.outline = Some(Outline::of(&std::mem::take(&mut self.bytes)));
        }
        match &mut self.outline {
            Some(outline) => outline.push(piece),
            None => self.bytes.extend_from_slice(piece),
        }
    }

    /// The bytes so far. It is empty once the message has passed the limit.
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn is_too_long(&self) -> bool {
        self.outline.is_some()
    }

    /// The messages, or `None` for a blank frame.
    pub(crate) fn read(self) -> Option<Incoming> {
        if let Some(outline) = self.outline {
            return Some(outline.unreadable(&format!("it is longer than {} bytes", self.limit)));
        }
        let text = self.bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&self.bytes);
        if text.trim_ascii().is_empty() {
            return None;
        }
        Some(Incoming::parse(text).unwrap_or_else(|error| {
            // The error quotes the text at the fault. A common cause is NaN or Infinity, which
            // Python's json.dumps writes and JSON does not allow.
            let near = text.get(error.column().saturating_sub(1)..).filter(|_| error.line() == 1);
            let near = near.map(|rest| String::from_utf8_lossy(&rest[..rest.len().min(20)]));
            let near = near.map(|near| format!(", at {near:?}")).unwrap_or_default();
            Outline::of(text).unreadable(&format!("it is not valid JSON: {error}{near}"))
        }))
    }
}

/// Cuts a stream into one frame a line.
pub(crate) struct Framer(Frame);

impl Framer {
    pub(crate) fn new(limit: usize) -> Self {
        Self(Frame::new(limit))
    }

    /// Takes bytes up to the first line end. Gives how many it took, and the line if it is whole.
    pub(crate) fn take(&mut self, available: &[u8]) -> (usize, Option<Frame>) {
        let end = memchr::memchr(b'\n', available);
        self.0.push(&available[..end.unwrap_or(available.len())]);
        match end {
            Some(end) => (end + 1, Some(self.rest())),
            None => (available.len(), None),
        }
    }

    /// What came after the last line end.
    pub(crate) fn rest(&mut self) -> Frame {
        let next = Frame::new(self.0.limit);
        std::mem::replace(&mut self.0, next)
    }
}

/// The top level of a JSON object, with `0` for each array or object in it.
#[derive(Default)]
struct Outline {
    text: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    fn of(bytes: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.push(bytes);
        outline
    }

    fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let was_top = self.depth <= 1;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' => self.escaped = self.in_string,
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' if !self.in_string => self.depth += 1,
                b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if was_top && self.text.len() < MAX_OUTLINE_BYTES {
                self.text.push(if self.depth <= 1 { byte } else { b'0' });
            }
        }
    }

    fn unreadable(mut self, cause: &str) -> Incoming {
        // A message that was cut short lacks its last brace.
        if self.depth > 0 {
            self.text.push(b'}');
        }
        Incoming::unreadable(&self.text, cause)
    }
}
