//! Format 1: how one entry is written as one line, and read back.

use std::io::Write;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::de::IgnoredAny;

use super::hash::Hash;
use super::head::Head;
use super::json::{self, MAX_ENTRY_BYTES};
use super::outcome::Outcome;
use crate::error::Result;

pub(crate) const OPENING: &str = r#"{"v":1,"seq":"#;
pub(crate) const HASH_KEY: &[u8] = br#","hash":""#;
/// The length of `,"hash":"…"}`.
pub(crate) const SEAL_BYTES: usize = HASH_KEY.len() + 64 + 2;
/// The most bytes that the members before `actor` can take.
const MAX_HEADER_BYTES: usize = 146;

/// The members of an entry that do not depend on its place in the chain. Callers prepare them,
/// so that the one thread that holds the log only has to hash.
#[derive(Debug)]
pub(crate) struct Draft(String);

impl Draft {
    pub(crate) fn new(
        actor: &str,
        action: &str,
        result: Outcome,
        detail: &str,
    ) -> Result<Self, String> {
        let (actor, action) = (json::to_text(actor)?, json::to_text(action)?);
        let members = [
            r#","actor":"#,
            &actor,
            r#","action":"#,
            &action,
            r#","result":""#,
            result.as_str(),
            r#"","detail":"#,
            detail,
        ];
        let draft = Self(members.concat());
        if draft.max_line_bytes() > MAX_ENTRY_BYTES { Err(json::too_large()) } else { Ok(draft) }
    }

    pub(crate) fn max_line_bytes(&self) -> usize {
        MAX_HEADER_BYTES + self.0.len() + SEAL_BYTES
    }

    /// Adds to `out` the line that follows `head`, with its LF, and returns its hash.
    pub(crate) fn write(&self, head: Head, time: &str, out: &mut Vec<u8>) -> Hash {
        let start = out.len();
        out.extend_from_slice(OPENING.as_bytes());
        // Writing to a vector cannot fail.
        let _ = write!(out, r#"{},"prev":""#, head.size);
        match head.last {
            Some(hash) => out.extend_from_slice(&hash.to_hex()),
            None => out.extend_from_slice(b"GENESIS"),
        }
        for part in [r#"","ts":""#, time, "\"", &self.0] {
            out.extend_from_slice(part.as_bytes());
        }
        let hash = hash_body(&out[start..]);
        seal(hash, out);
        out.push(b'\n');
        hash
    }
}

/// The leaf hash of a line's body. The body is the line up to its `hash` member, so it is the leaf
/// without the closing brace.
fn hash_body(body: &[u8]) -> Hash {
    Hash::of(&[&[0], body, b"}"])
}

/// Appends the `hash` member and the closing brace, which turn a body into a line.
pub(crate) fn seal(hash: Hash, out: &mut Vec<u8>) {
    out.extend_from_slice(HASH_KEY);
    out.extend_from_slice(&hash.to_hex());
    out.extend_from_slice(b"\"}");
}

/// Cuts a line into its body and the digits of the hash that it claims.
pub(crate) fn unseal(line: &[u8]) -> Option<(&[u8], &[u8; 64])> {
    let (rest, digits) = line.strip_suffix(b"\"}")?.split_last_chunk()?;
    Some((rest.strip_suffix(HASH_KEY)?, digits))
}

/// Cuts bytes into lines, each with its LF if it has one.
pub(crate) fn lines(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let len = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1);
        bytes.split_off(..len).filter(|line| !line.is_empty())
    })
}

/// The sequence number that a line claims, unchecked.
pub(crate) fn claimed_seq(line: &[u8]) -> Option<u64> {
    let rest = line.strip_prefix(OPENING.as_bytes())?;
    decimal(&rest[..rest.iter().take(21).position(|&byte| byte == b',')?])
}

/// Parses a decimal number that has no sign and no leading zero.
pub(crate) fn decimal(digits: &[u8]) -> Option<u64> {
    if matches!(digits, [] | [b'0', _, ..]) {
        return None;
    }
    digits.iter().try_fold(0u64, |number, &digit| {
        let digit = digit.is_ascii_digit().then(|| digit - b'0')?;
        number.checked_mul(10)?.checked_add(digit.into())
    })
}

/// Why a line is not an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    NoHash,
    WrongHash,
    /// The hash is right, but the named member is not as the format says.
    Member(&'static str),
}

/// A line whose hash and syntax have been checked. Strings are still JSON text.
#[derive(Debug)]
pub(crate) struct Line<'a> {
    pub(crate) seq: u64,
    pub(crate) prev: Option<Hash>,
    pub(crate) time: Timestamp,
    pub(crate) actor: &'a str,
    pub(crate) action: &'a str,
    pub(crate) result: Outcome,
    pub(crate) detail: &'a str,
    pub(crate) hash: Hash,
    pub(crate) body: &'a str,
}

impl<'a> Line<'a> {
    /// Checks a line, given without its LF.
    pub(crate) fn parse(line: &'a [u8]) -> Result<Self, Flaw> {
        let (body, digits) = unseal(line).ok_or(Flaw::NoHash)?;
        let hash = hash_body(body);
        if hash.to_hex() != *digits {
            return Err(Flaw::WrongHash);
        }
        if line.len() > MAX_ENTRY_BYTES {
            return Err(Flaw::Member("size"));
        }
        let body = str::from_utf8(body).map_err(|_| Flaw::Member("UTF-8 encoding"))?;
        let mut rest = Cursor(body);
        Ok(Self {
            seq: rest.seq().ok_or(Flaw::Member("seq"))?,
            prev: rest.prev().ok_or(Flaw::Member("prev"))?,
            time: rest.time().ok_or(Flaw::Member("ts"))?,
            actor: rest.string(r#","actor":"#).ok_or(Flaw::Member("actor"))?,
            action: rest.string(r#","action":"#).ok_or(Flaw::Member("action"))?,
            result: rest.result().ok_or(Flaw::Member("result"))?,
            detail: rest.detail().ok_or(Flaw::Member("detail"))?,
            hash,
            body,
        })
    }

    /// The head that this entry claims to extend.
    pub(crate) fn before(&self) -> Head {
        Head { size: self.seq, last: self.prev }
    }

    pub(crate) fn after(&self) -> Head {
        Head { size: self.seq + 1, last: Some(self.hash) }
    }
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    #[inline]
    fn skip(&mut self, literal: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(literal)?;
        Some(())
    }

    #[inline]
    fn take(&mut self, len: usize) -> Option<&'a str> {
        let (taken, rest) = self.0.split_at_checked(len)?;
        self.0 = rest;
        Some(taken)
    }

    /// Reads the sequence number. It may be at most 2⁶³ − 1, so that every store can hold it and
    /// adding to it cannot overflow.
    fn seq(&mut self) -> Option<u64> {
        self.skip(OPENING)?;
        let digits = self.take(self.0.bytes().take_while(u8::is_ascii_digit).count())?;
        decimal(digits.as_bytes()).filter(|&seq| i64::try_from(seq).is_ok())
    }

    fn prev(&mut self) -> Option<Option<Hash>> {
        self.skip(r#","prev":""#)?;
        if self.skip("GENESIS\"").is_some() {
            return Some(None);
        }
        let hash = Hash::from_hex(self.take(64)?.as_bytes().try_into().ok()?)?;
        self.skip("\"").map(|()| Some(hash))
    }

    fn time(&mut self) -> Option<Timestamp> {
        self.skip(r#","ts":"#)?;
        if let Some(time) = self.0.as_bytes().first_chunk().and_then(usual_time) {
            return self.take(USUAL_TIME.len()).map(|_| time);
        }
        self.string("")?.trim_matches('"').parse().ok()
    }

    #[inline]
    fn string(&mut self, key: &str) -> Option<&'a str> {
        self.skip(key)?;
        let bytes = self.0.as_bytes();
        let inside = bytes.strip_prefix(b"\"")?;
        let plain = inside.iter().position(|&byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
        if inside[plain] == b'"' {
            return self.take(plain + 2);
        }
        self.take(json::string_len(bytes)?).filter(|text| is_json(text))
    }

    fn result(&mut self) -> Option<Outcome> {
        self.skip(r#","result":""#)?;
        Outcome::ALL.into_iter().find(|outcome| self.skip(outcome.as_str()).is_some())
    }

    fn detail(&mut self) -> Option<&'a str> {
        self.skip(r#"","detail":"#)?;
        is_json(self.0).then_some(self.0)
    }
}

pub(crate) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

const USUAL_TIME: &[u8; 29] = br#""0000-00-00T00:00:00.000000Z""#;

/// Parses a time in the form that this crate writes, which is much faster than a general parser.
fn usual_time(text: &[u8; 29]) -> Option<Timestamp> {
    let fits = |(&byte, &model): (&u8, &u8)| {
        (byte == model) | ((model == b'0') & (byte.wrapping_sub(b'0') < 10))
    };
    if !text.iter().zip(USUAL_TIME).fold(true, |all, pair| all & fits(pair)) {
        return None;
    }
    let two = |at: usize| ((text[at] - b'0') * 10 + (text[at + 1] - b'0')).cast_signed();
    let year = i16::from(two(1)) * 100 + i16::from(two(3));
    let micros = [21, 23, 25].into_iter().fold(0, |sum, at| sum * 100 + i32::from(two(at)));
    let civil = DateTime::new(year, two(6), two(9), two(12), two(15), two(18), micros * 1000);
    Offset::UTC.to_timestamp(civil.ok()?).ok()
}
