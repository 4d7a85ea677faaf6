//! Who may use an HTTP server.

use std::fmt;
use std::sync::Arc;

use hyper::Uri;
use hyper::header::{self, HeaderMap};
use hyper::http::uri::Authority;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

const LOOPBACK_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

pub(super) struct Access {
    pub(super) hosts: Vec<String>,
    pub(super) origins: Vec<String>,
    /// Each caller with the SHA-256 digest of its token. All digests have the same length, so
    /// comparing them does not reveal a token's length.
    tokens: Vec<(Arc<str>, [u8; 32])>,
    /// What is wrong with a token that was given, held until the server starts.
    pub(super) mistake: Option<String>,
}

pub(super) enum Refusal {
    Host,
    Origin,
    Token,
}

impl Access {
    pub(super) fn loopback() -> Self {
        let origins = LOOPBACK_NAMES
            .iter()
            .flat_map(|name| ["http", "https"].map(|scheme| format!("{scheme}://{name}:*")));
        let hosts = LOOPBACK_NAMES.map(str::to_owned).into();
        Self { hosts, origins: origins.collect(), tokens: Vec::new(), mistake: None }
    }

    pub(super) fn add_token(&mut self, caller: &str, token: &str) {
        // The token is trimmed, because a token read from a file ends in a newline, which no header
        // can carry.
        let token = token.trim();
        let digest = Sha256::digest(token).into();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            self.mistake = Some(format!(
                "the token of {caller:?} must be ASCII without spaces, and not empty"
            ));
        } else if self.tokens.iter().any(|(other, known)| *known == digest && **other != *caller) {
            self.mistake = Some(format!("{caller:?} has the token of another caller"));
        }
        self.tokens.push((caller.into(), digest));
    }

    /// Checks a request's headers. Returns the caller that its token belongs to, or `None` if the
    /// server requires no token.
    pub(super) fn admit(&self, headers: &HeaderMap) -> Result<Option<Arc<str>>, Refusal> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = text(header::HOST).and_then(|host| host.parse::<Authority>().ok());
        if !host.is_some_and(|host| self.hosts.iter().any(|allowed| host_fits(allowed, &host))) {
            return Err(Refusal::Host);
        }
        if let Some(origin) = text(header::ORIGIN)
            && !self.origins.iter().any(|allowed| origin_fits(allowed, origin) == Some(true))
        {
            return Err(Refusal::Origin);
        }
        if self.tokens.is_empty() {
            return Ok(None);
        }
        let given = text(header::AUTHORIZATION).and_then(|value| value.trim().split_once(' '));
        let (_, token) = given
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or(Refusal::Token)?;
        let digest = Sha256::digest(token.trim());
        // Every token is compared, so that the time taken does not tell which one matched.
        let mut found = None;
        for (caller, known) in &self.tokens {
            if bool::from(known[..].ct_eq(&digest[..])) {
                found = Some(caller.clone());
            }
        }
        found.map(Some).ok_or(Refusal::Token)
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access")
            .field("hosts", &self.hosts)
            .field("origins", &self.origins)
            .finish_non_exhaustive()
    }
}

/// An allowed host without a port fits every port.
fn host_fits(allowed: &str, host: &Authority) -> bool {
    let bare = |name: &str| name.trim_matches(['[', ']']).to_ascii_lowercase();
    match allowed.trim().parse::<Authority>() {
        Ok(allowed) => {
            bare(allowed.host()) == bare(host.host())
                && allowed.port_u16().is_none_or(|port| host.port_u16() == Some(port))
        }
        Err(_) => bare(allowed.trim()) == bare(host.host()),
    }
}

/// An allowed origin whose port is `*`, or that has none, fits every port.
fn origin_fits(allowed: &str, origin: &str) -> Option<bool> {
    if origin == "null" {
        return Some(allowed == origin);
    }
    let allowed: Uri = allowed.trim().trim_end_matches(":*").parse().ok()?;
    let origin: Uri = origin.parse().ok()?;
    let port = origin.port_u16().unwrap_or(if origin.scheme_str()? == "https" { 443 } else { 80 });
    Some(
        allowed.scheme()? == origin.scheme()?
            && allowed.host()?.eq_ignore_ascii_case(origin.host()?)
            && allowed.port_u16().is_none_or(|allowed| allowed == port),
    )
}
