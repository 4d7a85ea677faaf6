//! Decides whether a server's certificate is accepted.
//!
//! Most certificates are checked by rustls, with the rules of the web PKI. The recipes in
//! PostgreSQL's manual make certificates that libpq accepts and those rules refuse. The
//! `certificate` module checks such certificates.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::certificate::Certificate;
use crate::error::{Error, Result};

type Checked<T = ()> = Result<T, rustls::Error>;

/// Who may vouch for a server.
#[derive(Debug)]
pub(super) struct Authorities {
    store: RootCertStore,
    /// The same certificates, if they are the user's own. Only then do libpq's rules apply.
    private: Vec<Certificate>,
    checks_name: bool,
}

impl Authorities {
    /// The system's authorities. The host name is always checked, because anyone can get a
    /// certificate from them.
    pub(super) fn public(roots: Vec<CertificateDer<'_>>) -> Result<Self> {
        let mut store = RootCertStore::empty();
        match store.add_parsable_certificates(roots) {
            (0, _) => Err(Error::invalid("no authority's certificate was found that can be used")),
            _ => Ok(Self { store, private: Vec::new(), checks_name: true }),
        }
    }

    pub(super) fn private(roots: Vec<CertificateDer<'_>>, checks_name: bool) -> Result<Self> {
        let private = Certificate::parse_all(&roots);
        Ok(Self { private, checks_name, ..Self::public(roots)? })
    }
}

/// The certificate verifier. Without authorities it accepts any certificate, but still requires the
/// server to hold that certificate's key.
#[derive(Debug)]
pub(super) struct ServerCheck {
    pub(super) algorithms: WebPkiSupportedAlgorithms,
    pub(super) authorities: Option<Authorities>,
}

impl ServerCertVerifier for ServerCheck {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Checked<ServerCertVerified> {
        let Some(Authorities { store, private, checks_name }) = &self.authorities else {
            return Ok(ServerCertVerified::assertion());
        };
        let for_web = ParsedCertificate::try_from(leaf);
        let for_web = || for_web.as_ref().map_err(rustls::Error::clone);
        let for_libpq = Certificate::parse(leaf).filter(|_| !private.is_empty());
        let sent = Certificate::parse_all(intermediates);

        let all = self.algorithms.all;
        match &for_libpq {
            Some(leaf) if leaf.is_version_1() || leaf.is_authority() => {
                leaf.check_chain(&sent, private, now, all)?;
            }
            _ => verify_server_cert_signed_by_trust_anchor(
                for_web()?,
                store,
                intermediates,
                now,
                all,
            )?,
        }

        if *checks_name {
            // libpq's rules for names are used only if no certificate has name constraints. rustls
            // checks only alternative names against constraints, so a common name could evade them.
            let is_unconstrained = sent.len() == intermediates.len()
                && private.len() >= store.len()
                && !sent.iter().chain(private).any(Certificate::constrains_names);
            match for_libpq.filter(|_| is_unconstrained) {
                Some(leaf) => leaf.check_name(name)?,
                None => verify_server_name(for_web()?, name)?,
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        let Some(leaf) = Certificate::parse(leaf).filter(Certificate::is_version_1) else {
            return crypto::verify_tls12_signature(message, leaf, signed, &self.algorithms);
        };
        let fitting = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = fitting.flat_map(|(_, algorithms)| *algorithms);
        if algorithms.any(|&algorithm| leaf.has_signed(message, signed.signature(), algorithm)) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        let Some(leaf) = Certificate::parse(leaf).filter(Certificate::is_version_1) else {
            return crypto::verify_tls13_signature(message, leaf, signed, &self.algorithms);
        };
        let key = leaf.public_key_info().ok_or(CertificateError::BadEncoding)?.into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
