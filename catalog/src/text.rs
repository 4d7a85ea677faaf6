//! Decodes text files in the forms that editors save, and shortens text for messages.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// What is wrong with a file, and on which line if that is known.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) line: Option<usize>,
    pub(crate) cause: String,
    unreadable: Option<std::io::Error>,
}

impl Fault {
    pub(crate) fn new(line: Option<usize>, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into(), unreadable: None }
    }

    /// Puts the name of the file in front of the message, and keeps the source.
    #[cfg(any(feature = "embed", feature = "mcp"))]
    pub(crate) fn in_file(self, name: impl std::fmt::Display) -> Self {
        Self { line: None, cause: format!("{name}: {self}"), unreadable: self.unreadable }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for Fault {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.unreadable.as_ref()?)
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self { line: None, cause: error.to_string(), unreadable: Some(error) }
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        let cause = without_place(&error);
        match error.line() {
            0 => Self::new(None, cause),
            line => Self::new(Some(line), format!("{cause} (column {})", error.column())),
        }
    }
}

/// The message of `error`, without the line and column that serde_json appends.
pub(crate) fn without_place(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let place = format!(" at line {} column {}", error.line(), error.column());
    message.strip_suffix(&place).unwrap_or(&message).to_owned()
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, and makes every line end in LF.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Fault> {
    decode_from(UTF_8, bytes)
}

/// Decodes a spec or a file of servers in JSON. These may also be in UTF-16 without a mark, because
/// release 0.1 accepted that. JSON starts with an ASCII character, so the position of that
/// character's zero byte gives the byte order.
pub(crate) fn decode_json(bytes: &[u8]) -> Result<Cow<'_, str>, Fault> {
    match bytes {
        [_, 0, ..] => decode_from(UTF_16LE, bytes),
        [0, _, ..] => decode_from(UTF_16BE, bytes),
        _ => decode(bytes),
    }
}

/// Decodes `bytes` as `unmarked`, unless they start with a byte order mark.
fn decode_from<'a>(unmarked: &'static Encoding, bytes: &'a [u8]) -> Result<Cow<'a, str>, Fault> {
    let (mut text, _, is_malformed) = unmarked.decode(bytes);
    // A tool that adds a mark without looking for one leaves two, and decoding drops only the first.
    if text.starts_with('\u{FEFF}') || text.contains('\r') {
        text = text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if is_malformed || text.contains('\0') {
        let line = text.lines().position(|line| line.contains([char::REPLACEMENT_CHARACTER, '\0']));
        let cause = "it is not UTF-8 text, nor UTF-16 with a byte order mark; save it as UTF-8";
        return Err(Fault::new(line.map(|index| index + 1), cause));
    }
    Ok(text)
}

/// Turns the comments and trailing commas of JSON into spaces. Everything else stays in its place,
/// so that the parser's errors name the right line and column.
pub(crate) fn without_comments(json: &str) -> Result<String, Fault> {
    let mut bytes = json.as_bytes().to_vec();
    json_strip_comments::strip_slice(&mut bytes)
        .map_err(|_| Fault::new(None, "a `/` outside a string starts no comment"))?;
    // The line breaks inside block comments were blanked too, so they are put back.
    memchr::memchr_iter(b'\n', json.as_bytes()).for_each(|at| bytes[at] = b'\n');
    // A comma directly after `{` or `[` is put back too, because it follows no member and the parser
    // should report it.
    for at in memchr::memchr_iter(b',', json.as_bytes()) {
        let is_first = |text: &[u8]| matches!(text[..at].trim_ascii_end(), [.., b'{' | b'[']);
        if is_first(json.as_bytes()) && is_first(&bytes) {
            bytes[at] = b',';
        }
    }
    String::from_utf8(bytes).map_err(|error| Fault::new(None, error.to_string()))
}

/// A TOML document as JSON. Dates become strings, as JSON Schema has them.
#[cfg(any(feature = "mcp", feature = "toml"))]
pub(crate) fn toml_as_json(text: &str) -> Result<String, Fault> {
    use serde_json::Value;

    fn convert(value: toml::Value) -> Result<Value, Fault> {
        Ok(match value {
            toml::Value::String(text) => text.into(),
            toml::Value::Integer(number) => number.into(),
            toml::Value::Float(number) if number.is_finite() => number.into(),
            toml::Value::Float(number) => {
                return Err(Fault::new(None, format!("JSON has no number {number}")));
            }
            toml::Value::Boolean(flag) => flag.into(),
            toml::Value::Datetime(date) => date.to_string().into(),
            toml::Value::Array(items) => {
                items.into_iter().map(convert).collect::<Result<_, _>>()?
            }
            toml::Value::Table(members) => members
                .into_iter()
                .map(|(key, member)| Ok((key, convert(member)?)))
                .collect::<Result<_, Fault>>()?,
        })
    }

    let table = toml::from_str(text).map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        Fault::new(before.map(|before| before.split('\n').count()), error.message())
    })?;
    Ok(convert(toml::Value::Table(table))?.to_string())
}

/// Cuts `text` to about `max_bytes`, marking the cut.
pub(crate) fn shorten(mut text: String, max_bytes: usize) -> String {
    if text.len() > max_bytes {
        text.truncate(text.floor_char_boundary(max_bytes));
        text.push('…');
    }
    text
}

/// Quotes a name that a caller chose, and cuts it to a length that suits a message.
pub(crate) fn quoted(name: &str) -> String {
    format!("{:?}", shorten(name.chars().take(300).collect(), 256))
}
