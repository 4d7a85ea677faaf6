//! Decodes objects and arrays that arrive as strings of JSON. Some clients send nested arguments
//! that way.

use std::borrow::Cow;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::{self, MAX_DEPTH, Object, Raw, raw};

/// Longer arrays are not searched for such strings. They are data from a program rather than
/// arguments from a model.
const MAX_ITEMS: usize = 10_000;
/// How many schemas are considered for one position in the inputs. The limit also ends a cycle of
/// `$ref`s.
const MAX_ALTERNATIVES: usize = 256;

/// Returns `inputs` with strings of JSON decoded, or `None` if there is nothing to decode.
///
/// A string is decoded only where `schema` accepts the object or array inside it and does not
/// accept a string. Everything else keeps its text.
pub(super) fn decode(inputs: &RawValue, schema: &Value) -> Option<Raw> {
    Place::new(schema, vec![schema]).decode(inputs, MAX_DEPTH)
}

/// The schemas that may apply at one place in the inputs.
struct Place<'a> {
    root: &'a Value,
    schemas: Vec<&'a Value>,
}

impl<'a> Place<'a> {
    /// Collects `schemas` and all the schemas that they refer to or combine.
    fn new(root: &'a Value, mut schemas: Vec<&'a Value>) -> Self {
        let mut next = 0;
        while next < schemas.len().min(MAX_ALTERNATIVES) {
            let schema = schemas[next];
            let pointer = schema["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
            schemas.extend(pointer.and_then(|pointer| root.pointer(pointer)));
            for keyword in ["anyOf", "oneOf", "allOf"] {
                schemas.extend(schema[keyword].as_array().into_iter().flatten());
            }
            schemas.extend(["then", "else"].iter().filter_map(|keyword| schema.get(keyword)));
            next += 1;
        }
        Self { root, schemas }
    }

    fn decode(&self, json: &RawValue, levels: usize) -> Option<Raw> {
        let levels = levels.checked_sub(1).filter(|_| !self.schemas.is_empty())?;
        match json.get().as_bytes().first()? {
            b'"' if !self.takes("string") && (self.takes("object") || self.takes("array")) => {
                let text: String = serde_json::from_str(json.get()).ok()?;
                let inner: &RawValue = serde_json::from_str(&text).ok()?;
                let wanted = match inner.get().as_bytes().first()? {
                    b'{' => self.takes("object"),
                    b'[' => self.takes("array"),
                    _ => false,
                };
                self.decode(inner, levels).or_else(|| wanted.then(|| inner.to_owned()))
            }
            b'{' if self.takes_members() => {
                let mut object = Object::parse(json)?;
                let mut changed = false;
                for (key, member) in object.members_mut() {
                    changed |= self.member(key).replace(member, levels);
                }
                changed.then(|| raw(&object))
            }
            b'[' => {
                let items = json::items(json, MAX_ITEMS)?;
                let mut items: Vec<_> = items.into_iter().map(Cow::Borrowed).collect();
                let mut changed = false;
                for (position, item) in items.iter_mut().enumerate() {
                    changed |= self.item(position).replace(item, levels);
                }
                changed.then(|| raw(&items))
            }
            _ => None,
        }
    }

    fn replace(&self, json: &mut Cow<'_, RawValue>, levels: usize) -> bool {
        self.decode(json, levels).map(|decoded| *json = Cow::Owned(decoded)).is_some()
    }

    fn takes(&self, kind: &str) -> bool {
        self.schemas.iter().any(|schema| match &schema["type"] {
            Value::Array(kinds) => kinds.iter().any(|listed| listed == kind),
            Value::Null => kind == "object" && schema.get("properties").is_some(),
            only => only == kind,
        })
    }

    fn takes_members(&self) -> bool {
        let keywords = ["properties", "patternProperties", "additionalProperties"];
        self.schemas.iter().any(|schema| keywords.iter().any(|keyword| schema[keyword].is_object()))
    }

    fn member(&self, key: &str) -> Self {
        let mut schemas = Vec::new();
        for schema in &self.schemas {
            if let Some(named) = schema["properties"].get(key) {
                schemas.push(named);
            } else {
                // The key is not matched against the patterns, so a string is left alone if the
                // schema of any pattern accepts a string.
                schemas.extend(
                    schema["patternProperties"]
                        .as_object()
                        .into_iter()
                        .flat_map(|all| all.values()),
                );
                schemas.extend(schema.get("additionalProperties"));
            }
        }
        Self::new(self.root, schemas)
    }

    fn item(&self, position: usize) -> Self {
        let at_position = |schema: &&'a Value| {
            let listed = schema["prefixItems"].get(position).or(schema["items"].get(position));
            listed.or(schema.get("items").filter(|items| items.is_object()))
        };
        Self::new(self.root, self.schemas.iter().filter_map(at_position).collect())
    }
}
