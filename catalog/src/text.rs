//! Text as editors save it, and text cut to size.

use std::borrow::Cow;

/// What is wrong with a file, and on which line if that is known.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) line: Option<usize>,
    pub(crate) cause: String,
}

impl Fault {
    pub(crate) fn new(line: Option<usize>, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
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

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::new(None, error.to_string())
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

/// Decodes a file saved as UTF-8 or UTF-16, with or without a byte-order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Fault> {
    // Each format starts with an ASCII character, so a zero byte shows UTF-16 even without a mark.
    match bytes {
        [0xFF, 0xFE, rest @ ..] | rest @ [_, 0, ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] | rest @ [0, _, ..] => utf16(rest, u16::from_be_bytes),
        _ => match str::from_utf8(bytes) {
            Ok(text) => Ok(text.trim_start_matches('\u{FEFF}').into()),
            Err(error) => {
                let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
                Err(Fault::new(
                    Some(line),
                    "the text is neither UTF-8 nor UTF-16; save it as UTF-8",
                ))
            }
        },
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>, Fault> {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    let broken = |text: &str| Fault::new(Some(text.split('\n').count()), "broken UTF-16 text");
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| broken(&text))?);
    }
    if odd_byte.is_empty() { Ok(text.into()) } else { Err(broken(&text)) }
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

/// A name chosen by a caller, fit to stand in a message.
pub(crate) fn quoted(name: &str) -> String {
    format!("{:?}", shorten(name.chars().take(300).collect(), 256))
}
