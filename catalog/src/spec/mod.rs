mod format;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::de::{self, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use self::format::Format;
use crate::error::Error;
use crate::text::{self, Fault};

pub(crate) const MAX_SPEC_BYTES: usize = 4 << 20;
pub(crate) const MAX_NAME_BYTES: usize = 256;
/// The `source` member of both tools' replies.
pub(crate) const REPLY_SOURCE: &str = "catalog-executor";

/// One entry's JSON file: `name`, `description`, and optionally `handler`, `inputSchema`,
/// `outputShape`, `domain`, `step` and `honestScope`. Other members are kept.
///
/// It is read with [`str::parse`], which allows comments and trailing commas. It displays and
/// serialises as JSON.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    header: Header,
    members: Map<String, Value>,
}

impl Spec {
    /// The name that callers execute.
    pub fn name(&self) -> &str {
        &self.header.name
    }

    /// What the entry does.
    pub fn description(&self) -> &str {
        &self.header.description
    }

    /// The key of the handler that runs the entry.
    pub fn handler(&self) -> Option<&str> {
        self.header.handler.as_deref()
    }

    /// The group that the entry belongs to.
    pub fn domain(&self) -> Option<&str> {
        self.header.domain.as_deref()
    }

    /// The revision tag.
    pub fn step(&self) -> Option<i64> {
        self.header.step
    }

    /// The JSON Schema that inputs must match.
    pub fn input_schema(&self) -> Option<&Value> {
        self.member("inputSchema").filter(|schema| !schema.is_null())
    }

    /// Any member of the file, such as `honestScope` or one of your own.
    pub fn member(&self, key: &str) -> Option<&Value> {
        self.members.get(key)
    }

    pub(crate) fn from_bytes(location: &str, bytes: &[u8]) -> Result<Self, Fault> {
        read_json(location, bytes, |json| {
            Ok(Self { header: serde_json::from_str(json)?, members: serde_json::from_str(json)? })
        })
    }

    pub(crate) fn set_input_schema(&mut self, schema: Value) {
        self.members.insert("inputSchema".into(), schema);
    }

    pub(crate) fn into_members(self) -> Map<String, Value> {
        self.members
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(json: &str) -> Result<Self, Error> {
        Self::from_bytes("", json.as_bytes()).map_err(|fault| Error::new("read the spec", fault))
    }
}

impl Serialize for Spec {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.members.serialize(serializer)
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

/// The part of a spec that stays in memory. Reading it skips the rest without building it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Header {
    pub(crate) name: Box<str>,
    pub(crate) description: Box<str>,
    pub(crate) handler: Option<Box<str>>,
    pub(crate) domain: Option<Box<str>>,
    pub(crate) step: Option<i64>,
}

impl Header {
    pub(crate) fn from_bytes(location: &str, bytes: &[u8]) -> Result<Self, Fault> {
        read_json(location, bytes, |json| serde_json::from_str(json))
    }
}

/// Gives `read` the spec as JSON, whatever encoding and format it was saved in.
fn read_json<T>(
    location: &str,
    bytes: &[u8],
    read: impl FnOnce(&str) -> serde_json::Result<T>,
) -> Result<T, Fault> {
    if bytes.len() > MAX_SPEC_BYTES {
        return Err(Fault::new(None, format!("a spec may be at most {MAX_SPEC_BYTES} bytes")));
    }
    let format = Format::of(Path::new(location)).unwrap_or(Format::Json);
    let text = if matches!(format, Format::Json) {
        text::decode_json(bytes)?
    } else {
        text::decode(bytes)?
    };
    if text.trim_start().is_empty() {
        return Err(Fault::new(Some(1), "the file is empty"));
    }
    match format.to_json(&text)? {
        None => match text::without_comments(&text) {
            Ok(json) => Ok(read(&json)?),
            // The text is still read, so that `claimed_name` finds a name before the bad comment.
            Err(fault) => read(&text).map_err(|_| fault),
        },
        // The error has no line, because a line of the converted JSON would not match the file.
        Some(json) => read(&json).map_err(|error| Fault::new(None, text::without_place(&error))),
    }
}

/// The name that a spec gives itself, even if the rest of it is broken.
pub(crate) fn claimed_name(location: &str, bytes: &[u8]) -> Option<String> {
    struct FirstName<'a>(&'a mut Option<String>);

    impl<'de> Visitor<'de> for FirstName<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a spec")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
            while let Some(key) = map.next_key()? {
                match key {
                    Key::Name => *self.0 = Some(map.next_value()?),
                    _ => drop(map.next_value::<IgnoredAny>()?),
                }
            }
            Ok(())
        }
    }

    let mut name = None;
    // The error is ignored, since the spec is known to be broken. The name is found if it comes
    // before the fault.
    let _ = read_json(location, bytes, |json| {
        serde_json::Deserializer::from_str(json).deserialize_map(FirstName(&mut name))
    });
    name
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Key {
    Name,
    Description,
    Handler,
    Domain,
    Step,
    #[serde(other)]
    Other,
}

// Written by hand so that each message names its member and serde_json can add the line.
impl<'de> Deserialize<'de> for Header {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(HeaderVisitor)
    }
}

struct HeaderVisitor;

impl<'de> Visitor<'de> for HeaderVisitor {
    type Value = Header;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one JSON object with a name and a description")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Header, A::Error> {
        let (mut name, mut description, mut handler, mut domain) = (None, None, None, None);
        let mut step = None;
        while let Some(key) = map.next_key()? {
            match key {
                Key::Name => read(&mut map, "name", &mut name, as_name)?,
                Key::Description => read(&mut map, "description", &mut description, as_text)?,
                Key::Handler => read(&mut map, "handler", &mut handler, as_label)?,
                Key::Domain => read(&mut map, "domain", &mut domain, as_label)?,
                Key::Step => read(&mut map, "step", &mut step, |v| as_integer(&v))?,
                Key::Other => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        let missing = |key| de::Error::custom(format_args!("the spec has no `{key}`"));
        Ok(Header {
            name: name.ok_or_else(|| missing("name"))?,
            description: description.ok_or_else(|| missing("description"))?,
            handler: handler.filter(|key| !key.is_empty()),
            domain: domain.filter(|domain| !domain.is_empty()),
            step,
        })
    }
}

/// Reads the next value into `slot`. `null` counts as absent.
fn read<'de, A: MapAccess<'de>, T>(
    map: &mut A,
    key: &str,
    slot: &mut Option<T>,
    convert: impl Fn(Value) -> Result<T, &'static str>,
) -> Result<(), A::Error> {
    let wrong = |why| de::Error::custom(format_args!("`{key}` {why}"));
    match map.next_value()? {
        _ if slot.is_some() => return Err(wrong("appears twice")),
        Value::Null => {}
        value => *slot = Some(convert(value).map_err(wrong)?),
    }
    Ok(())
}

fn as_text(value: Value) -> Result<Box<str>, &'static str> {
    match value {
        Value::String(text) => Ok(text.into()),
        _ => Err("must be a string"),
    }
}

/// Reads a string that is matched exactly. It is trimmed, because a stray space would be a mistake
/// that nobody can see.
fn as_label(value: Value) -> Result<Box<str>, &'static str> {
    as_text(value)
        .map(|text| if text.trim().len() == text.len() { text } else { text.trim().into() })
}

fn as_name(value: Value) -> Result<Box<str>, &'static str> {
    match as_label(value)? {
        name if name.is_empty() => Err("must not be empty"),
        name if name.len() > MAX_NAME_BYTES => Err("may be at most 256 bytes long"),
        name if name.contains(char::is_control) => Err("must not hold control characters"),
        name => Ok(name),
    }
}

/// Reads an integer. It also accepts the forms `7.0` and `"7"`, which people and models write.
pub(crate) fn as_integer(value: &Value) -> Result<i64, &'static str> {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let whole = |float: f64| (float.fract() == 0.0 && float.abs() < EXACT).then_some(float as i64);
    match value {
        Value::Number(number) => number.as_i64().or_else(|| number.as_f64().and_then(whole)),
        Value::String(digits) => digits.trim().parse().ok(),
        _ => None,
    }
    .ok_or("must be an integer")
}
