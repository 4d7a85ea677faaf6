//! Acts on the TLS parameters, as libpq does.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::UTF_8;
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use zeroize::Zeroizing;

use super::parameters::{Environment, Parameters, complaint};
use super::server_check::{Authorities, ServerCheck};
use crate::error::{Error, Result};

/// How to connect.
pub(super) struct Tls {
    pub(super) connector: MakeRustlsConnect,
    pub(super) mode: SslMode,
    /// The mode to try if connecting in `mode` fails.
    pub(super) fallback: Option<SslMode>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// The parameters that name files, with the folder of their defaults.
struct Paths {
    defaults: Option<PathBuf>,
    given: [(&'static str, Option<String>); 5],
}

impl Tls {
    /// Takes the TLS parameters out of `parameters`, and reads the files that they name.
    pub(super) fn take_from(
        parameters: &mut Parameters,
        environment: &Environment,
    ) -> Result<Self> {
        let mode = take_mode(parameters)?;
        let versions = take_versions(parameters)?;
        let paths = Paths::take_from(parameters, environment);
        let sends_name = parameters.take("sslsni").is_none_or(|sni| sni.starts_with('1'));
        let sends_certificate = match parameters.take("sslcertmode").as_deref() {
            None | Some("allow") => mode != Mode::Disable,
            Some("disable") => false,
            Some(_) => return Err(complaint("sslcertmode", "must be allow or disable")),
        };

        // The crypto provider is passed explicitly, because installing a default would affect the
        // whole process.
        #[allow(deprecated, reason = "its successor adds a large C build for post-quantum keys")]
        let provider = Arc::new(crypto::ring::default_provider());
        let check = ServerCheck {
            algorithms: provider.signature_verification_algorithms,
            authorities: paths.authorities(mode)?,
        };
        let own = if sends_certificate { paths.own_certificate(&provider)? } else { None };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions)
            .map_err(Error::from_cause)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(check));
        let mut config = match own {
            Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own))),
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = sends_name;
        config.alpn_protocols = vec![b"postgresql".to_vec()];

        let (mode, fallback) = match mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => (SslMode::Require, None),
        };
        Ok(Self { connector: MakeRustlsConnect::new(config), mode, fallback })
    }
}

fn take_mode(parameters: &mut Parameters) -> Result<Mode> {
    let is_required = parameters.take("requiressl").is_some_and(|flag| flag.starts_with('1'));
    let mode = match parameters.take("sslmode").as_deref() {
        None if parameters.get("sslrootcert") == Some("system") => Mode::VerifyFull,
        None if is_required => Mode::Require,
        Some("disable") => Mode::Disable,
        Some("allow") => Mode::Allow,
        Some("prefer") | None => Mode::Prefer,
        Some("require") => Mode::Require,
        Some("verify-ca") => Mode::VerifyCa,
        Some("verify-full") => Mode::VerifyFull,
        Some(_) => {
            let known = "is not disable, allow, prefer, require, verify-ca or verify-full";
            return Err(complaint("sslmode", known));
        }
    };
    // A server never offers TLS on a Unix socket.
    let hosts = parameters.get("host").filter(|_| parameters.get("hostaddr").is_none());
    let is_local = hosts.is_some_and(|hosts| hosts.split(',').all(|host| host.starts_with('/')));
    Ok(if is_local { Mode::Disable } else { mode })
}

fn take_versions(parameters: &mut Parameters) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let mut minor =
        |name, default| match parameters.take(name).map(|it| it.to_lowercase()).as_deref() {
            None | Some("") => Ok(default),
            Some("tlsv1" | "tlsv1.1") => Ok(1),
            Some("tlsv1.2") => Ok(2),
            Some("tlsv1.3") => Ok(3),
            Some(_) => Err(complaint(name, "is not TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3")),
        };
    let allowed = minor("ssl_min_protocol_version", 2)?..=minor("ssl_max_protocol_version", 3)?;
    let versions =
        [(3, &TLS13), (2, &TLS12)].into_iter().filter(|(minor, _)| allowed.contains(minor));
    let versions: Vec<_> = versions.map(|(_, version)| version).collect();
    if versions.is_empty() {
        let problem = "leaves neither TLSv1.2 nor TLSv1.3";
        return Err(complaint("ssl_max_protocol_version", problem));
    }
    Ok(versions)
}

impl Paths {
    fn take_from(parameters: &mut Parameters, environment: &Environment) -> Self {
        let (variable, folder) =
            if cfg!(windows) { ("APPDATA", "postgresql") } else { ("HOME", ".postgresql") };
        let names = ["sslrootcert", "sslcert", "sslkey", "sslcrl", "sslcrldir"];
        Self {
            defaults: environment(variable).map(|home| Path::new(&home).join(folder)),
            given: names.map(|name| (name, parameters.take(name).filter(|path| !path.is_empty()))),
        }
    }

    fn given(&self, name: &str) -> Option<&str> {
        self.given.iter().find(|(known, _)| *known == name)?.1.as_deref()
    }

    /// The file that a parameter names, or else its default, if it is there.
    fn existing(&self, name: &str, default: &str) -> Option<PathBuf> {
        let path = self.given(name).map(PathBuf::from);
        path.or_else(|| Some(self.defaults.as_ref()?.join(default))).filter(|path| path.exists())
    }

    /// Who may vouch for the server, or `None` if it is not to be authenticated.
    fn authorities(&self, mode: Mode) -> Result<Option<Authorities>> {
        let file = match self.given("sslrootcert") {
            _ if mode == Mode::Disable => return Ok(None),
            Some("system") => None,
            // The file is read even if it does not exist, so that a mistyped path is an error and
            // does not turn the check off.
            Some(path) if mode >= Mode::Require => Some(PathBuf::from(path)),
            _ => match self.existing("sslrootcert", "root.crt") {
                None if mode < Mode::VerifyCa => return Ok(None),
                file => file,
            },
        };
        if self.existing("sslcrl", "root.crl").is_some() || self.given("sslcrldir").is_some() {
            return Err(Error::invalid(
                "a list of revoked certificates is set, by sslcrl, sslcrldir, their PG variables \
                 or root.crl, and such lists are not supported",
            ));
        }
        let authorities = match file {
            Some(path) => Authorities::private(
                read_certificates("sslrootcert", &path)?,
                mode == Mode::VerifyFull,
            ),
            None => Authorities::public(rustls_native_certs::load_native_certs().certs),
        };
        authorities.map(Some)
    }

    fn own_certificate(&self, provider: &CryptoProvider) -> Result<Option<CertifiedKey>> {
        let Some(certificate) = self.existing("sslcert", "postgresql.crt") else { return Ok(None) };
        let path = self.existing("sslkey", "postgresql.key").ok_or_else(|| {
            let problem = format!("names no file with the key of {}", certificate.display());
            complaint("sslkey", &problem)
        })?;
        let key = read_key(&path)
            .and_then(|key| provider.key_provider.load_private_key(key).map_err(Error::invalid))
            .map_err(|error| error.during(format_args!("read sslkey {}", path.display())))?;
        let own = CertifiedKey::new(read_certificates("sslcert", &certificate)?, key);
        // Only a mismatch is an error. Any other failure means that rustls cannot read a version 1
        // certificate.
        if own.keys_match() == Err(rustls::InconsistentKeys::KeyMismatch.into()) {
            let problem = format!("is not the key of {}", certificate.display());
            return Err(complaint("sslkey", &problem));
        }
        Ok(Some(own))
    }
}

fn read_certificates(name: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let unusable = |cause: &dyn std::fmt::Display| {
        Error::invalid(format_args!("cannot read {name} {}: {cause}", path.display()))
    };
    let bytes = fs::read(path).map_err(|cause| unusable(&cause).caused_by(cause))?;
    // The text is decoded lossily, because PEM allows any bytes around its sections.
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(UTF_8.decode(&bytes).0.as_bytes())
        .collect::<Result<_, _>>()
        .map_err(|cause| unusable(&cause))?;
    if certificates.is_empty() {
        return Err(unusable(&"it holds no certificate in PEM"));
    }
    Ok(certificates)
}

fn read_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    let unreadable = |cause: std::io::Error| Error::invalid(&cause).caused_by(cause);
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let file = fs::metadata(path).map_err(unreadable)?;
        let forbidden = if file.uid() == 0 { 0o037 } else { 0o077 };
        if file.mode() & forbidden != 0 {
            return Err(Error::invalid(
                "others have access to it: its mode must be 0600 or less, or 0640 if root owns it",
            ));
        }
    }
    let bytes = Zeroizing::new(fs::read(path).map_err(unreadable)?);
    let text = Zeroizing::new(UTF_8.decode(&bytes).0.into_owned());
    PrivateKeyDer::from_pem_slice(text.as_bytes())
        .or_else(|_| PrivateKeyDer::try_from(&bytes[..]).map(|key| key.clone_key()))
        .map_err(|_| {
            Error::invalid("it holds no private key, in PEM or DER, that is not encrypted")
        })
}

#[cfg(test)]
mod tests {
    use std::io::{ErrorKind, Write};

    use super::*;

    #[test]
    fn certificates_and_keys_are_read_however_they_were_saved() {
        let pem = "Issued for Zoë\n-----BEGIN CERTIFICATE-----\nAQID\n-----END CERTIFICATE-----\n\
            -----BEGIN PRIVATE KEY-----\nBAUG\n-----END PRIVATE KEY-----\n";
        let windows = format!("\u{FEFF}{}", pem.split_once('\n').unwrap().1.replace('\n', "\r\n"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin1 = pem.chars().map(|letter| letter as u8).collect();
        for saved in [pem.into(), pem.replace('\n', "\r").into(), windows.into(), utf16, latin1] {
            let (mut file, saved): (_, Vec<u8>) = (tempfile::NamedTempFile::new().unwrap(), saved);
            file.write_all(&saved).unwrap();
            assert_eq!(read_certificates("sslcert", file.path()).unwrap(), [vec![1, 2, 3].into()]);
            assert_eq!(read_key(file.path()).unwrap().secret_der(), [4, 5, 6]);
        }
    }

    #[test]
    fn a_file_that_cannot_be_read_keeps_its_cause() {
        let absent = tempfile::tempdir().unwrap().path().join("absent");
        for error in
            [read_key(&absent).unwrap_err(), read_certificates("sslcert", &absent).unwrap_err()]
        {
            assert!(error.is_invalid_input());
            assert_eq!(error.io_kind(), Some(ErrorKind::NotFound));
        }
    }
}
