//! Estimates what it would cost to parse a JSON text into a `Value`, in one pass that parses
//! nothing.

use serde_json::value::RawValue;
use serde_json::{Number, Value};

/// The size of one node of the B-tree that stores an object. A node holds up to 11 members, and
/// splits in half when it is full.
const NODE_BYTES: usize = 640;
const NODE_MEMBERS: usize = 11;
/// What the allocator adds to a small allocation, at most.
const ALLOCATION_BYTES: usize = 32;
/// Every integer with this many digits fits in 64 bits.
const SAFE_DIGITS: usize = 18;
/// Past this depth nothing is accepted, so measuring stops.
const DEEPEST: usize = 1000;

#[derive(Debug, Default)]
pub(crate) struct Measure<'a> {
    /// The length without white space.
    pub(crate) bytes: usize,
    pub(crate) depth: usize,
    /// Roughly how much memory the text takes as a `Value`.
    pub(crate) built_bytes: usize,
    /// The total number of members in all objects.
    pub(crate) members: usize,
    /// The first integer that a `Value` would round.
    pub(crate) rounded: Option<&'a str>,
    /// The offset of each `\u` escape that is an unpaired surrogate.
    pub(crate) half_pairs: Vec<usize>,
    /// Whether any key starts with `$serde_json::private::`, which serde_json treats specially.
    pub(crate) reserved_key: bool,
}

impl<'a> Measure<'a> {
    pub(crate) fn of(json: &'a RawValue) -> Self {
        let text = json.get();
        let mut measure = Self::default();
        // For each open array or object, how many values and keys it has so far.
        let mut open: Vec<usize> = Vec::new();
        let mut last_string = "";
        let mut at = 0;
        while at < text.len() && open.len() <= DEEPEST {
            let first = text.as_bytes()[at];
            let end = match first {
                b' ' | b'\t' | b'\n' | b'\r' => {
                    at += 1;
                    continue;
                }
                b'"' => measure.string(text.as_bytes(), at),
                b'{' | b'[' | b'}' | b']' | b',' | b':' => at + 1,
                _ => measure.scalar(text, at),
            };
            if !b"}],:".contains(&first)
                && let Some(count) = open.last_mut()
            {
                *count += 1;
            }
            match first {
                b'"' => last_string = &text[at..end],
                b':' => {
                    measure.members += 1;
                    measure.reserved_key |= is_reserved(last_string);
                }
                b'{' | b'[' => open.push(0),
                b'}' => measure.built_bytes += object_bytes(open.pop().unwrap_or(0) / 2),
                b']' => measure.built_bytes += array_bytes(open.pop().unwrap_or(0)),
                _ => {}
            }
            measure.depth = measure.depth.max(open.len());
            measure.bytes += end - at;
            at = end;
        }
        measure
    }

    /// Notes the string that opens at `start`, and gives its end.
    fn string(&mut self, text: &[u8], start: usize) -> usize {
        let unit = |at: usize| {
            let digits = text.get(at..at + 6)?.strip_prefix(br"\u")?;
            u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
        };
        let mut at = start + 1;
        while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
            at += found;
            if text[at] == b'"' {
                self.built_bytes += at - start + ALLOCATION_BYTES;
                return at + 1;
            }
            at += match unit(at) {
                Some(0xD800..0xDC00) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => 12,
                Some(0xD800..0xE000) => {
                    self.half_pairs.push(at);
                    6
                }
                _ => 2,
            };
        }
        text.len()
    }

    /// Notes the number, `true`, `false` or `null` at `start`, and gives its end.
    fn scalar(&mut self, text: &'a str, start: usize) -> usize {
        let rest = &text[start..];
        let length = rest.bytes().position(|byte| b",]} \t\r\n".contains(&byte));
        let token = &rest[..length.unwrap_or(rest.len())];
        if token.len() > SAFE_DIGITS && self.rounded.is_none() && is_rounded(token) {
            self.rounded = Some(token);
        }
        start + token.len()
    }
}

/// Whether `number` is an integer that parsing would change. An integer that a float holds exactly
/// as written does not count, because JavaScript writes floats such as 1e20 that way.
fn is_rounded(number: &str) -> bool {
    let same = |read: Number| {
        read.to_string() == number || read.as_f64().is_some_and(|float| float.to_string() == number)
    };
    !number.contains(['.', 'e', 'E']) && !number.parse().is_ok_and(same)
}

fn is_reserved(quoted_key: &str) -> bool {
    quoted_key.get(1..).is_some_and(|key| key.starts_with(['$', '\\']))
        && serde_json::from_str::<String>(quoted_key)
            .is_ok_and(|key| key.starts_with("$serde_json::private::"))
}

fn object_bytes(members: usize) -> usize {
    match members {
        0 => 0,
        1..=NODE_MEMBERS => NODE_BYTES,
        _ => members.div_ceil(NODE_MEMBERS / 2) * NODE_BYTES,
    }
}

fn array_bytes(items: usize) -> usize {
    match items {
        0 => 0,
        _ => items.max(4) * size_of::<Value>() + ALLOCATION_BYTES,
    }
}
