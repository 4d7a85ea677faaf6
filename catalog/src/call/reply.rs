use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::ser::{Serialize, SerializeStruct, Serializer};
use serde_json::Value;

use super::entry::Prepared;
use crate::json::{Object, Raw, nearest_value, raw};
use crate::spec::{REPLY_SOURCE, Spec};

/// The version of the reply's format.
const REPLY_VERSION: &str = "0.1";

/// The result of a successful call.
#[derive(Clone)]
pub(super) enum Output {
    Own(Value),
    /// A mounted server's whole result as text, and its `Value`, which is parsed on first use.
    Forwarded(Box<(Raw, OnceLock<Value>)>),
}

impl Output {
    pub(super) fn forwarded(result: Raw) -> Self {
        Self::Forwarded(Box::new((result, OnceLock::new())))
    }

    pub(super) fn value(&self) -> &Value {
        match self {
            Self::Own(value) => value,
            Self::Forwarded(both) => both.1.get_or_init(|| nearest_value(&self.text())),
        }
    }

    /// The result as JSON text. A mounted result's `isError` is left out, because a `Reply` always
    /// means success.
    fn text(&self) -> Raw {
        match self {
            Self::Own(value) => raw(value),
            Self::Forwarded(both) => match Object::parse(&both.0) {
                Some(mut result) => {
                    result.remove("isError");
                    raw(&result)
                }
                None => both.0.clone(),
            },
        }
    }
}

/// The result of a call. It serialises as the reply of `catalog_execute`:
/// `{name, handler, result, source, version, step}`.
#[derive(Clone)]
pub struct Reply {
    entry: Arc<Prepared>,
    output: Output,
}

impl Reply {
    pub(super) fn new(entry: Arc<Prepared>, output: Output) -> Self {
        Self { entry, output }
    }

    /// The entry that ran.
    pub fn spec(&self) -> &Spec {
        &self.entry.spec
    }

    /// What the handler returned.
    pub fn result(&self) -> &Value {
        self.output.value()
    }

    /// What the handler returned, without a copy.
    pub fn into_result(self) -> Value {
        match self.output {
            Output::Own(value) => value,
            forwarded => nearest_value(&forwarded.text()),
        }
    }

    /// What the handler returned, as JSON text. A mounted tool's result keeps the order of its keys
    /// and every digit of its numbers, which [`result`](Self::result) cannot.
    pub fn result_json(&self) -> String {
        Box::<str>::from(self.output.text()).into()
    }

    /// The whole result, if a mounted server gave it.
    #[cfg(feature = "mcp")]
    pub(crate) fn forwarded(&self) -> Option<&serde_json::value::RawValue> {
        match &self.output {
            Output::Own(_) => None,
            Output::Forwarded(both) => Some(&both.0),
        }
    }

    /// The reply as JSON, with a mounted tool's result as its server wrote it.
    #[cfg(feature = "mcp")]
    pub(crate) fn envelope(&self) -> Raw {
        raw(&Envelope(self.spec(), &self.output.text()))
    }
}

struct Envelope<'a, T>(&'a Spec, &'a T);

impl<T: Serialize> Serialize for Envelope<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(spec, result) = self;
        let mut reply = serializer.serialize_struct("Reply", 6)?;
        reply.serialize_field("name", spec.name())?;
        reply.serialize_field("handler", &spec.handler())?;
        reply.serialize_field("result", result)?;
        reply.serialize_field("source", REPLY_SOURCE)?;
        reply.serialize_field("version", REPLY_VERSION)?;
        reply.serialize_field("step", &spec.step())?;
        reply.end()
    }
}

impl Serialize for Reply {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Envelope(self.spec(), self.result()).serialize(serializer)
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply")
            .field("name", &self.spec().name())
            .field("result", self.result())
            .finish()
    }
}
