//! Reads a connection URL. No message quotes it, since it may hold a password.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::client::describe;
use super::tls::Trust;
use crate::error::{Error, Result};

pub(super) struct Url {
    pub(super) config: Config,
    pub(super) log: Option<String>,
    pub(super) trust: Trust,
}

impl Url {
    pub(super) fn parse(url: &str) -> Result<Self> {
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(Error::invalid("it does not begin with postgres://"));
        }
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        // Part of such a password would be taken for the host, and shown in messages.
        if base.matches('@').count() > 1 || query.contains('@') {
            return Err(Error::invalid(
                "write '@' as %40 and '?' as %3F in its password and values",
            ));
        }

        // The driver knows neither `log` nor how certificates are checked.
        let (mut log, mut mode, mut roots, mut others) = (None, None, None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("log", value)) => log = Some(decode(value)?),
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", value)) => roots = Some(decode(value)?),
                _ => others.push(pair),
            }
        }
        let mut config: Config = format!("{base}?{}", others.join("&"))
            .parse()
            .map_err(|cause| Error::invalid(describe(&cause)))?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(Error::invalid("it names no host"));
        }

        let (mode, verify) = match mode {
            Some("disable") => (SslMode::Disable, false),
            Some("allow" | "prefer") => (SslMode::Prefer, false),
            None if roots.is_none() => (SslMode::Prefer, false),
            Some("require") => (SslMode::Require, roots.is_some()),
            Some("verify-ca" | "verify-full") | None => (SslMode::Require, true),
            Some(_) => {
                let known = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(Error::invalid(format_args!("its sslmode is not {known}")));
            }
        };
        config.ssl_mode(mode);
        let trust = match roots.filter(|roots| roots != "system") {
            _ if !verify => Trust::Anyone,
            Some(file) => Trust::File(PathBuf::from(file)),
            None => Trust::System,
        };
        Ok(Self { config, log, trust })
    }

    /// The server and the database, with no secret.
    pub(super) fn place(&self) -> String {
        let config = &self.config;
        let host = |host: &Host| match host {
            Host::Tcp(name) => name.clone(),
            #[cfg(unix)]
            Host::Unix(path) => path.display().to_string(),
        };
        let mut hosts: Vec<String> = config.get_hosts().iter().map(host).collect();
        if hosts.is_empty() {
            hosts.extend(config.get_hostaddrs().iter().map(ToString::to_string));
        }
        let ports = config.get_ports();
        for (index, host) in hosts.iter_mut().enumerate() {
            *host = format!("{host}:{}", ports.get(index).or(ports.first()).unwrap_or(&5432));
        }
        format!("postgres://{}/{}", hosts.join(","), config.get_dbname().unwrap_or_default())
    }
}

fn decode(value: &str) -> Result<String> {
    let text = percent_decode_str(value).decode_utf8();
    text.map(String::from).map_err(|_| Error::invalid("one of its values is not UTF-8"))
}
