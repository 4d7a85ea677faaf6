//! An entry made ready to run.

use std::sync::Arc;

use jsonschema::Validator;
use serde_json::Value;

use super::run::Registered;
use crate::failure::{Code, Failure};
use crate::spec::Spec;
use crate::text::quoted;

pub(crate) struct Prepared {
    pub(crate) spec: Arc<Spec>,
    pub(super) validator: Option<Validator>,
    handler: Option<Arc<Registered>>,
}

impl Prepared {
    /// Compiles the entry's schema. A schema that does not compile is an error, except for a
    /// mounted tool, whose server checks the inputs itself.
    pub(crate) fn new(
        spec: Spec,
        handler: Option<Arc<Registered>>,
        location: &str,
    ) -> Result<Self, Failure> {
        let mut entry = Self { spec: Arc::new(spec), validator: None, handler };
        match entry.spec.input_schema().map(compile) {
            Some(Err(cause)) if !entry.is_forwarded() => {
                let name = quoted(entry.spec.name());
                let message = format!("cannot compile the schema of {name}: {location}: {cause}");
                return Err(Failure::new(Code::InvalidSpec, message));
            }
            compiled => entry.validator = compiled.and_then(Result::ok),
        }
        Ok(entry)
    }

    #[inline]
    pub(super) fn handler(&self) -> Result<&Arc<Registered>, Failure> {
        self.handler.as_ref().ok_or_else(|| self.unregistered())
    }

    #[inline]
    pub(super) fn is_forwarded(&self) -> bool {
        self.handler.as_ref().is_some_and(|handler| handler.gateway().is_some())
    }

    #[cold]
    fn unregistered(&self) -> Failure {
        let cause = match self.spec.handler() {
            Some(key) => format!("its handler {key:?} is not registered"),
            None => "its spec names no handler".to_owned(),
        };
        Failure::new(
            Code::HandlerNotRegistered,
            format!("cannot run {}: {cause}", quoted(self.spec.name())),
        )
    }

    pub(super) fn asks_for(&self, kind: &str) -> bool {
        match self.spec.input_schema().and_then(|schema| schema.get("type")) {
            Some(Value::Array(kinds)) => kinds.iter().any(|listed| listed == kind),
            only => only.is_some_and(|only| only == kind),
        }
    }
}

/// Compiles an `inputSchema`, or says where it is faulty.
pub(crate) fn compile(schema: &Value) -> Result<Validator, String> {
    // `offline` prevents remote `$ref`s from being fetched, even if another crate in the build
    // turns on jsonschema's retrievers. `format` is never checked, because the drafts disagree on
    // whether it should be.
    let options = jsonschema::options().offline().should_validate_formats(false);
    options.build(schema).map_err(|error| format!("inputSchema{}: {error}", error.instance_path()))
}
