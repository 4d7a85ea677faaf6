use std::time::Duration;

use crate::error::Result;

/// A witness's answer to an `add-checkpoint` request, as HTTP carries it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct WitnessResponse {
    status: u16,
    body: String,
}

impl WitnessResponse {
    /// The body is cosignatures, a line each.
    pub(super) const COSIGNED: u16 = 200;
    pub(super) const MALFORMED: u16 = 400;
    pub(super) const BAD_SIGNATURE: u16 = 403;
    pub(super) const UNKNOWN_ORIGIN: u16 = 404;
    /// The body is the size that the witness last cosigned, which the request must start from.
    pub(super) const WRONG_OLD_SIZE: u16 = 409;
    pub(super) const FORKED: u16 = 422;
    pub(super) const FAILED: u16 = 500;

    /// For a [`WitnessTransport`] of your own.
    pub fn new(status: u16, body: impl Into<String>) -> Self {
        Self { status, body: body.into() }
    }

    /// The HTTP status. Only 200 comes with a cosignature.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The `Content-Type` to send with it.
    pub fn content_type(&self) -> &'static str {
        match self.status {
            Self::WRONG_OLD_SIZE => "text/x.tlog.size",
            _ => "text/plain; charset=utf-8",
        }
    }

    /// The body.
    pub fn body(&self) -> &str {
        &self.body
    }
}

/// Carries requests to witnesses. Implement it to use a proxy, or an HTTP client of your own.
///
/// The transport need not be trusted, because every cosignature is verified. Any closure with the
/// signature of [`post`](Self::post) implements this trait.
pub trait WitnessTransport: Send + Sync + 'static {
    /// Posts `body` to `url`, and returns the answer whatever its status. It must give up after
    /// `timeout`.
    fn post(&self, url: &str, body: &str, timeout: Duration) -> Result<WitnessResponse>;
}

impl<F> WitnessTransport for F
where
    F: Fn(&str, &str, Duration) -> Result<WitnessResponse> + Send + Sync + 'static,
{
    fn post(&self, url: &str, body: &str, timeout: Duration) -> Result<WitnessResponse> {
        self(url, body, timeout)
    }
}
