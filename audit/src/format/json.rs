//! Writes JSON that stays on one line and within the limits.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

use crate::error::Result;

/// The most bytes that one entry's line may hold: 4 MiB.
pub const MAX_ENTRY_BYTES: usize = 4 << 20;

/// How deep arrays and objects may nest in an event's detail.
///
/// It leaves every line readable by parsers that stop at 128 levels, as `serde_json` does.
pub const MAX_DETAIL_DEPTH: usize = 100;

/// Serialises `value` compactly, or says why it cannot be part of an entry.
pub(crate) fn to_text(value: &(impl Serialize + ?Sized)) -> Result<String, String> {
    let mut out = Bounded(Vec::with_capacity(128));
    let mut serializer = serde_json::Serializer::with_formatter(&mut out, OneLine { depth: 0 });
    value.serialize(&mut serializer).map_err(|cause| cause.to_string())?;
    String::from_utf8(out.0).map_err(|cause| cause.to_string())
}

pub(crate) fn too_large() -> String {
    format!("it is over the limit of {MAX_ENTRY_BYTES} bytes for one entry")
}

struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_ENTRY_BYTES {
            return Err(io::Error::other(too_large()));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A formatter that writes compact JSON. It counts the depth as it goes, so that an endlessly
/// nested value is refused before it overflows the stack.
struct OneLine {
    depth: usize,
}

impl OneLine {
    fn open<W: Write + ?Sized>(&mut self, out: &mut W, bracket: u8) -> io::Result<()> {
        self.depth += 1;
        if self.depth > MAX_DETAIL_DEPTH {
            let cause = format!("its nesting is over the limit of {MAX_DETAIL_DEPTH} levels");
            return Err(io::Error::other(cause));
        }
        out.write_all(&[bracket])
    }

    fn close<W: Write + ?Sized>(&mut self, out: &mut W, bracket: u8) -> io::Result<()> {
        self.depth = self.depth.saturating_sub(1);
        out.write_all(&[bracket])
    }
}

impl Formatter for OneLine {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b'[')
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b']')
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b'{')
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b'}')
    }

    /// Escapes U+0085, U+2028 and U+2029. JSON allows them in a string, but many tools split lines
    /// at them.
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let mut written = 0;
        if !text.is_ascii() {
            for (at, mark) in text.match_indices(['\u{85}', '\u{2028}', '\u{2029}']) {
                out.write_all(&text.as_bytes()[written..at])?;
                mark.encode_utf16().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
                written = at + mark.len();
            }
        }
        out.write_all(&text.as_bytes()[written..])
    }

    /// Raw JSON keeps its numbers and its member order, and loses only its white space.
    fn write_raw_fragment<W: Write + ?Sized>(&mut self, out: &mut W, raw: &str) -> io::Result<()> {
        let mut rest = raw;
        while let Some(&byte) = rest.as_bytes().first() {
            let mut taken = 1;
            match byte {
                b'"' => {
                    taken = string_len(rest.as_bytes()).ok_or(io::ErrorKind::InvalidData)?;
                    self.write_string_fragment(out, &rest[..taken])?;
                }
                b'[' | b'{' => self.open(out, byte)?,
                b']' | b'}' => self.close(out, byte)?,
                b' ' | b'\t' | b'\r' | b'\n' => {}
                _ => out.write_all(&[byte])?,
            }
            rest = rest.get(taken..).ok_or(io::ErrorKind::InvalidData)?;
        }
        Ok(())
    }
}

/// The length, with both quotes, of the string that opens at the first byte.
pub(crate) fn string_len(json: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', json.get(at..)?)?;
        if json[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}
