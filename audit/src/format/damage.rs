//! Tells a sound line from a damaged one, and names the likeliest cause.

use memchr::memmem;

use super::fault::{Fault, FaultKind};
use super::head::Head;
use super::line::{self, Flaw, HASH_KEY, Line, SEAL_BYTES};
use crate::error::{Error, Result};

/// Checks one line with no regard to its neighbours.
pub(crate) fn parse_alone(raw: &[u8]) -> Result<Line<'_>> {
    let bytes = raw.strip_suffix(b"\n").unwrap_or(raw);
    let line = if bytes.contains(&b'\n') {
        Err(Fault::new(FaultKind::Malformed, "it is more than one line"))
    } else {
        Line::parse(bytes).map_err(|flaw| diagnose(bytes, flaw))
    };
    line.map_err(|fault| Error::invalid(format_args!("not a valid entry: {fault}")))
}

/// Names the likeliest cause of a line that is not an entry.
pub(crate) fn diagnose(line: &[u8], flaw: Flaw) -> Fault {
    if let Some(fault) = converted_or_newer(line) {
        return fault;
    }
    match flaw {
        Flaw::NoHash if line.is_empty() => Fault::new(FaultKind::Edited, "the line is empty"),
        Flaw::NoHash => Fault::new(FaultKind::Edited, "edited: the line does not end in a hash"),
        Flaw::WrongHash => Fault::new(FaultKind::Edited, "edited: it does not match its hash"),
        Flaw::Member(name) => {
            Fault::new(FaultKind::Malformed, format!("its {name} is not as format 1 requires"))
        }
    }
}

fn converted_or_newer(line: &[u8]) -> Option<Fault> {
    const MARKS: [&[u8]; 3] = [b"\xEF\xBB\xBF{", b"\xFF\xFE{\0", b"\xFE\xFF\0{"];
    if MARKS.iter().any(|mark| line.starts_with(mark)) {
        return Some(Fault::new(FaultKind::BomAdded, "a byte order mark (BOM) was added"));
    }
    if memmem::find(line, b"\"}\r").is_some() {
        let cause = "line endings were converted from LF to CRLF or CR";
        return Some(Fault::new(FaultKind::LineEndingsConverted, cause));
    }
    let rest = line.strip_prefix(br#"{"v":"#)?;
    let version = line::decimal(&rest[..rest.iter().position(|byte| b",}".contains(byte))?])?;
    let cause = format!("unknown format version {version}; this release reads version 1");
    (version != 1).then(|| Fault::new(FaultKind::UnknownVersion, cause))
}

impl Head {
    /// The head that `line` claims to follow. A store should compare it with the head
    /// [after](Self::after) the previous line, so that it never appends to a repeated or moved
    /// entry.
    pub fn before(line: &[u8]) -> Result<Self> {
        parse_alone(line).map(|line| line.before())
    }

    /// The head of a log whose last line is `line`, which is checked against its hash.
    pub fn after(line: &[u8]) -> Result<Self> {
        parse_alone(line).map(|line| line.after())
    }
}

/// What the bytes after a log's last LF can be.
#[derive(Debug)]
pub(crate) enum Tail {
    /// A whole entry of this length, followed at most by the zeros of unwritten blocks.
    Whole(usize),
    /// Part of an entry. It was never acknowledged, so it is safe to move aside.
    Torn,
    /// Bytes that no crash can leave. They must not be moved aside, because they may be an
    /// acknowledged entry.
    Damaged(Fault),
}

impl Tail {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        if let Some(fault) = converted_or_newer(bytes) {
            return Self::Damaged(fault);
        }
        // The bytes are parsed as JSON first. An unfinished write is never a complete JSON value,
        // even if its detail contains text that looks like the end of an entry.
        let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
        let len = match values.next() {
            Some(Ok(serde::de::IgnoredAny)) => values.byte_offset(),
            _ => return Self::Torn,
        };
        let (entry, rest) = bytes.split_at(len);
        if len < SEAL_BYTES || memmem::find(entry, HASH_KEY).is_none() {
            return Self::Torn;
        }
        match Line::parse(entry) {
            Ok(_) if rest.iter().all(|&byte| byte == 0) => Self::Whole(len),
            Ok(_) => Self::Damaged(Fault::new(FaultKind::Edited, "its line feed was replaced")),
            Err(flaw) => Self::Damaged(diagnose(entry, flaw)),
        }
    }
}
