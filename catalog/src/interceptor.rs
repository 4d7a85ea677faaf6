use async_trait::async_trait;
use serde_json::Value;

use crate::failure::Failure;
use crate::spec::Spec;

/// Sees every call, and may refuse it.
///
/// Each interceptor learns of each call in exactly one of two ways. Normally
/// [`before`](Self::before) is called, followed by [`after`](Self::after) if `before` let the call
/// pass. If the call was stopped before this interceptor's turn, [`refused`](Self::refused) is
/// called instead. This holds even when the caller drops the call. A method fails if it panics or
/// exceeds the catalog's time limit.
#[async_trait]
#[allow(unused_variables)]
pub trait Interceptor: Send + Sync + 'static {
    /// Runs in the order of registration, before `inputs` are validated. An error refuses the call.
    async fn before(&self, attempt: &Attempt<'_>, inputs: &Value) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs in the reverse order of registration, with the outcome that the caller is about to get.
    /// An error replaces that outcome, and its message then says whether the call ran.
    async fn after(
        &self,
        attempt: &Attempt<'_>,
        outcome: Result<&Value, &Failure>,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs if an earlier interceptor refused the call, or if the inputs were unreadable or past a
    /// limit. Inputs past the limits on size or nesting are given as `null`. The message of an
    /// error is added to the refusal.
    async fn refused(
        &self,
        attempt: &Attempt<'_>,
        inputs: &Value,
        refusal: &Failure,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// Whether lists and suggestions show the entry called `name`. Hiding an entry does not refuse
    /// calls to it.
    fn lists(&self, name: &str) -> bool {
        true
    }
}

/// An interceptor's view of a call.
#[derive(Clone, Copy, Debug)]
pub struct Attempt<'a> {
    pub(crate) id: u64,
    pub(crate) name: &'a str,
    pub(crate) spec: Option<&'a Spec>,
    pub(crate) caller: Option<&'a str>,
    pub(crate) tag: Option<u64>,
    pub(crate) ran: bool,
}

impl<'a> Attempt<'a> {
    /// A number that is unique among this catalog's calls. Use it to pair `before` with `after`.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The name that the caller asked for, which may not exist.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The entry's spec, unless there is no such entry or it is broken.
    pub fn spec(&self) -> Option<&'a Spec> {
        self.spec
    }

    /// The caller whose bearer token came with the call, if the call came over HTTP with a token.
    pub fn caller(&self) -> Option<&'a str> {
        self.caller
    }

    /// The number that was given to [`execute_tagged`](crate::Catalog::execute_tagged).
    pub fn tag(&self) -> Option<u64> {
        self.tag
    }

    /// Whether the handler was started, and so may have had effects.
    pub fn ran(&self) -> bool {
        self.ran
    }
}
