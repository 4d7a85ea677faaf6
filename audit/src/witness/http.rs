//! The default transport. It goes only to the URL that it is given: by no proxy and no redirect.

use std::time::Duration;

use ureq::Agent;

use super::transport::{WitnessResponse, WitnessTransport};
use crate::error::{Error, Result};
use crate::format::MAX_NOTE_BYTES;

pub(super) struct Http(Agent);

impl Http {
    pub(super) fn new() -> Self {
        let config =
            Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        #[cfg(feature = "witness-https")]
        let config = config.tls_config(system_trust());
        Self(config.build().new_agent())
    }
}

impl WitnessTransport for Http {
    fn post(&self, url: &str, body: &str, timeout: Duration) -> Result<WitnessResponse> {
        let is_https = url.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https:"));
        if is_https && !cfg!(feature = "witness-https") {
            return Err(Error::other("an https URL needs kumiki-audit's witness-https feature"));
        }
        let request = self.0.post(url).config().timeout_global(Some(timeout)).build();
        let mut response = request.send(body).map_err(Error::from_cause)?;
        let body = response.body_mut().with_config().limit(MAX_NOTE_BYTES as u64).read_to_vec();
        let body = body.map_err(Error::from_cause)?;
        Ok(WitnessResponse::new(response.status().as_u16(), String::from_utf8_lossy(&body)))
    }
}

#[cfg(feature = "witness-https")]
fn system_trust() -> ureq::tls::TlsConfig {
    use ureq::tls::{Certificate, TlsConfig};

    // Named here, because the default provider is state of the whole process.
    #[allow(deprecated, reason = "its successor adds a large C build for post-quantum keys")]
    let provider = rustls::crypto::ring::default_provider();
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots = roots.iter().map(|root| Certificate::from_der(root).to_owned());
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider.into())
        .root_certs(roots.into())
        .build()
}
