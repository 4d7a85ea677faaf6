//! libpq's rules for the certificates that rustls refuses outright: those of version 1, those
//! that are their own authority, and those whose only name is their common name.
//!
//! Whatever is not understood here is refused.

use std::net::IpAddr;

use rustls::CertificateError;
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::oid::db::rfc5280::ID_KP_SERVER_AUTH;
use x509_cert::der::{Decode, Encode, EncodeValue};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{TbsCertificate, Version};

use crate::error::Result;

/// The most intermediates that are looked at, and so the longest chain.
const MAX_INTERMEDIATES: u8 = 8;

type Algorithm = &'static dyn SignatureVerificationAlgorithm;
type Checked<T = ()> = Result<T, CertificateError>;

#[derive(Debug, PartialEq)]
pub(super) struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub(super) fn parse(der: &CertificateDer<'_>) -> Option<Self> {
        x509_cert::Certificate::from_der(der).ok().map(Self)
    }

    /// Leaves out any that cannot be read.
    pub(super) fn parse_all(ders: &[CertificateDer<'_>]) -> Vec<Self> {
        ders.iter().filter_map(Self::parse).collect()
    }

    fn body(&self) -> &TbsCertificate {
        &self.0.tbs_certificate
    }

    fn extension<'a, T: Decode<'a> + AssociatedOid>(&'a self) -> Checked<Option<T>> {
        let found = self.body().get().map_err(|_| CertificateError::BadEncoding)?;
        Ok(found.map(|(_, extension)| extension))
    }

    pub(super) fn is_version_1(&self) -> bool {
        self.body().version == Version::V1
    }

    pub(super) fn is_authority(&self) -> bool {
        matches!(self.extension(), Ok(Some(BasicConstraints { ca: true, .. })))
    }

    pub(super) fn constrains_names(&self) -> bool {
        self.body().extensions.iter().flatten().any(|it| it.extn_id == NameConstraints::OID)
    }

    pub(super) fn public_key_info(&self) -> Option<Vec<u8>> {
        self.body().subject_public_key_info.to_der().ok()
    }

    pub(super) fn has_signed(
        &self,
        message: &[u8],
        signature: &[u8],
        algorithm: Algorithm,
    ) -> bool {
        let key = &self.body().subject_public_key_info;
        let bytes = key.subject_public_key.raw_bytes();
        is_identified_by(&key.algorithm, &algorithm.public_key_alg_id())
            && algorithm.verify_signature(bytes, message, signature).is_ok()
    }

    /// Checks that this certificate of a server is one of `roots`, or leads to one.
    pub(super) fn check_chain(
        &self,
        intermediates: &[Self],
        roots: &[Self],
        now: UnixTime,
        algorithms: &[Algorithm],
    ) -> Checked {
        self.check_alone(now)?;
        let can_serve = |usage: KeyUsage| {
            usage.digital_signature() || usage.key_encipherment() || usage.key_agreement()
        };
        if !self.extension()?.is_none_or(can_serve) {
            return Err(CertificateError::InvalidPurpose);
        }
        if roots.contains(self) {
            return Ok(());
        }

        let mut subject = self;
        for below in 0..=MAX_INTERMEDIATES {
            let vouches = |issuer: &&Self| {
                issuer.check_alone(now).is_ok()
                    && issuer.may_issue(below)
                    && issuer.has_issued(subject, algorithms)
            };
            // A version 1 certificate cannot be marked as an authority, so it counts as one only if
            // the user has listed it as a root.
            let mut roots = roots.iter().filter(|root| root.is_authority() || root.is_version_1());
            if roots.any(|root| vouches(&root)) {
                return Ok(());
            }
            let sent = intermediates.iter().take(MAX_INTERMEDIATES.into());
            let Some(issuer) = sent.filter(|it| it.is_authority()).find(vouches) else { break };
            subject = issuer;
        }
        Err(CertificateError::UnknownIssuer)
    }

    /// What must hold of every certificate in a chain.
    fn check_alone(&self, now: UnixTime) -> Checked {
        let understood =
            [BasicConstraints::OID, KeyUsage::OID, ExtendedKeyUsage::OID, SubjectAltName::OID];
        let mut extensions = self.body().extensions.iter().flatten();
        let is_for_servers = |usage: ExtendedKeyUsage| usage.0.contains(&ID_KP_SERVER_AUTH);
        let validity = &self.body().validity;
        if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
            Err(CertificateError::NotValidYet)
        } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
            Err(CertificateError::Expired)
        } else if self.constrains_names()
            || extensions.any(|it| it.critical && !understood.contains(&it.extn_id))
        {
            Err(CertificateError::UnhandledCriticalExtension)
        } else if !self.extension()?.is_none_or(is_for_servers) {
            Err(CertificateError::InvalidPurpose)
        } else {
            Ok(())
        }
    }

    /// Whether it may sign certificates, with this many intermediates between it and the server.
    fn may_issue(&self, intermediates_below: u8) -> bool {
        let (Ok(usage), Ok(limits)) = (self.extension(), self.extension()) else { return false };
        let longest = limits.and_then(|limits: BasicConstraints| limits.path_len_constraint);
        usage.is_none_or(|usage: KeyUsage| usage.key_cert_sign())
            && longest.is_none_or(|longest| intermediates_below <= longest)
    }

    fn has_issued(&self, subject: &Self, algorithms: &[Algorithm]) -> bool {
        let (Ok(body), Some(signature)) = (subject.body().to_der(), subject.0.signature.as_bytes())
        else {
            return false;
        };
        subject.body().issuer == self.body().subject
            && algorithms.iter().any(|&algorithm| {
                is_identified_by(&subject.body().signature, &algorithm.signature_alg_id())
                    && self.has_signed(&body, signature, algorithm)
            })
    }

    /// Checks that the certificate names the host. The common name is used only if there is no
    /// alternative name of the host's kind, DNS name or IP address.
    pub(super) fn check_name(&self, expected: &ServerName<'_>) -> Checked {
        let host = expected.to_str();
        let host_is_address = matches!(expected, ServerName::IpAddress(_));
        let (mut presented, mut has_own_kind) = (Vec::new(), false);
        for name in self.extension::<SubjectAltName>()?.unwrap_or_default().0 {
            match name {
                GeneralName::DnsName(name) => {
                    has_own_kind |= !host_is_address;
                    presented.push(name.to_string());
                }
                GeneralName::IpAddress(bytes) => {
                    has_own_kind |= host_is_address;
                    presented.extend(address(bytes.as_bytes()).map(|it| it.to_string()));
                }
                _ => {}
            }
        }
        if !has_own_kind {
            let mut attributes = self.body().subject.0.iter().flat_map(|part| part.0.iter());
            let common_name = attributes.find(|attribute| attribute.oid == COMMON_NAME);
            presented
                .extend(common_name.map(|it| String::from_utf8_lossy(it.value.value()).into()));
        }
        if presented.iter().any(|pattern| matches_host(pattern, &host)) {
            return Ok(());
        }
        Err(CertificateError::NotValidForNameContext { expected: expected.to_owned(), presented })
    }
}

fn is_identified_by(algorithm: &AlgorithmIdentifierOwned, id: &[u8]) -> bool {
    let mut encoded = Vec::new();
    algorithm.encode_value(&mut encoded).is_ok() && encoded == id
}

fn address(bytes: &[u8]) -> Option<IpAddr> {
    let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}

/// A leading `*` stands for one whole label.
fn matches_host(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => !domain.is_empty() && domain.eq_ignore_ascii_case(rest),
        _ => pattern.eq_ignore_ascii_case(host),
    }
}
