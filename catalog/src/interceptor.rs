use async_trait::async_trait;
use serde_json::Value;

use crate::failure::Failure;
use crate::spec::Spec;

/// Sees every call, and may refuse it.
///
/// Each interceptor hears of each call in exactly one way: [`before`](Self::before) and, if that
/// agreed, [`after`](Self::after); or [`refused`](Self::refused), if the call was stopped before
/// its turn. That holds even when the caller drops the call. A method that panics, or passes the
/// catalog's time limit, has failed.
#[async_trait]
#[allow(unused_variables)]
pub trait Interceptor: Send + Sync + 'static {
    /// Runs in the order of registration, before `inputs` are validated. An error refuses the call.
    async fn before(&self, attempt: &Attempt<'_>, inputs: &Value) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs in reverse order, with what the caller is about to get. An error takes the place of
    /// that outcome, in a message that says whether the call ran.
    async fn after(
        &self,
        attempt: &Attempt<'_>,
        outcome: Result<&Value, &Failure>,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// An earlier interceptor refused the call, or its inputs could not be taken in. Inputs past
    /// the limits on size or nesting are given as `null`. An error is added to the refusal.
    async fn refused(
        &self,
        attempt: &Attempt<'_>,
        inputs: &Value,
        refusal: &Failure,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// Whether lists and suggestions show the entry called `name`. Hiding does not refuse calls.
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
    /// Tells this call from the catalog's others, to pair `before` with `after`.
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

    /// Whose bearer token the call came with, if it came over HTTP with one.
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
