//! What the interceptors are asked and told about one call.

use std::time::Duration;

use serde_json::Value;

use super::guard::{Guarded, Work};
use super::reply::Output;
use crate::failure::{Code, Failure};
use crate::interceptor::{Attempt, Interceptor};

pub(super) struct Hooks<'a> {
    interceptors: &'a [Box<dyn Interceptor>],
    pub(super) attempt: Attempt<'a>,
    limit: Duration,
    depth: u32,
    /// How many interceptors let the call pass. Only those interceptors are told how the call
    /// ended.
    agreed: usize,
}

impl<'a> Hooks<'a> {
    pub(super) fn new(
        interceptors: &'a [Box<dyn Interceptor>],
        attempt: Attempt<'a>,
        limit: Duration,
        depth: u32,
    ) -> Self {
        Self { interceptors, attempt, limit, depth, agreed: 0 }
    }

    /// Asks each interceptor in turn until one refuses the call. The remaining interceptors are
    /// told of the refusal. If `consent` is already an error, all of them are told.
    pub(super) async fn before(
        &mut self,
        inputs: &Value,
        mut consent: Result<(), Failure>,
    ) -> Result<(), Failure> {
        for interceptor in self.interceptors {
            if let Err(refusal) = &consent {
                let told = self.hook(|| interceptor.refused(&self.attempt, inputs, refusal)).await;
                if let Err(error) = told {
                    consent = Err(after_failed(false, Some(refusal), &error));
                }
            } else {
                consent = self.hook(|| interceptor.before(&self.attempt, inputs)).await;
                self.agreed += usize::from(consent.is_ok());
            }
        }
        consent
    }

    pub(super) async fn after(
        self: Box<Self>,
        mut outcome: Result<Output, Failure>,
    ) -> Result<Output, Failure> {
        for interceptor in self.interceptors[..self.agreed].iter().rev() {
            let seen = outcome.as_ref().map(Output::value);
            if let Err(error) = self.hook(|| interceptor.after(&self.attempt, seen)).await {
                outcome = Err(after_failed(self.attempt.ran, seen.err(), &error));
            }
        }
        outcome
    }

    /// Runs one method of an interceptor. A panic or a timeout is an error, so it never lets a call
    /// pass.
    async fn hook<'w>(&self, start: impl FnOnce() -> Work<'w, ()>) -> Result<(), Failure> {
        let limit = self.limit;
        let late = |_| {
            Failure::new(Code::Timeout, format!("an interceptor gave no answer within {limit:?}"))
        };
        tokio::time::timeout(limit, Guarded::start(self.depth, start)?).await.map_err(late)?
    }
}

/// The failure to return when an interceptor's `after` or `refused` fails. The message says whether
/// the call ran, because the caller might otherwise repeat it.
fn after_failed(ran: bool, failure: Option<&Failure>, error: &Failure) -> Failure {
    let cause = error.message();
    match failure {
        None => Failure::new(error.code(), format_args!("the call ran and succeeded, but {cause}")),
        Some(failure) if ran => Failure::new(
            error.code(),
            format_args!("the call ran and failed ({failure}), and {cause}"),
        ),
        Some(failure) => Failure::new(
            failure.code(),
            format_args!("{}; the call did not run, and {cause}", failure.message()),
        ),
    }
}
