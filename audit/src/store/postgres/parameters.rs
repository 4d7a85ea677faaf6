//! Gathers libpq's connection parameters, from a URL and then from the environment.
//!
//! No message quotes a value, since a mistyped URL can put a password anywhere.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;

use super::failure::describe;
use crate::error::{Error, Result};

/// Gives the value of an environment variable.
pub(super) type Environment = dyn Fn(&str) -> Option<String> + Send + Sync;

/// The variable that libpq reads for each parameter that the URL leaves out.
const VARIABLES: &[(&str, &str)] = &[
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("gssencmode", "PGGSSENCMODE"),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("options", "PGOPTIONS"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("requiressl", "PGREQUIRESSL"),
    ("service", "PGSERVICE"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("user", "PGUSER"),
];

/// The parameters that have not been acted on yet.
pub(super) struct Parameters(BTreeMap<String, String>);

impl Parameters {
    pub(super) fn from_url(url: &str) -> Result<Self> {
        let url = url.trim();
        let rest = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://"));
        let rest = rest.ok_or_else(|| Error::invalid("it does not begin with postgres://"))?;
        let (base, query) = rest.split_once('?').unwrap_or((rest, ""));
        // A stray `@` is refused, because part of the password would be taken for the host and
        // shown in messages.
        if base.matches('@').count() > 1 || query.contains('@') {
            return Err(Error::invalid(
                "write '@' as %40 and '?' as %3F in its password and values",
            ));
        }

        let (login, base) = base.split_once('@').unwrap_or(("", base));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (servers, dbname) = base.split_once('/').unwrap_or((base, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(split_port).unzip();
        let mut parameters = BTreeMap::new();
        for (name, value) in [
            ("user", user),
            ("password", password),
            ("host", &hosts.join(",")),
            ("port", &ports.join(",")),
            ("dbname", dbname),
        ] {
            if !value.is_empty() {
                parameters.insert(name.to_owned(), decode(value)?);
            }
        }
        parameters.extend(read_query(query)?);
        Ok(Self(parameters))
    }

    /// Gives a parameter this value if it has none.
    pub(super) fn default_to(&mut self, name: &str, value: impl Into<String>) {
        self.0.entry(name.to_owned()).or_insert_with(|| value.into());
    }

    pub(super) fn fill_from(&mut self, environment: &Environment) {
        for (name, variable) in VARIABLES {
            if let Some(value) = environment(variable).filter(|value| !value.is_empty()) {
                self.default_to(name, value);
            }
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(super) fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// Hands the rest to the driver, which refuses any that it does not know.
    pub(super) fn into_config(mut self) -> Result<Config> {
        // These parameters are refused, because ignoring one could give less protection than the
        // user asked for.
        for name in ["require_auth", "requirepeer", "service"] {
            if self.take(name).is_some_and(|value| !value.is_empty()) {
                return Err(complaint(name, "is not supported"));
            }
        }
        if self.take("gssencmode").is_some_and(|mode| mode != "disable" && mode != "prefer") {
            return Err(complaint("gssencmode", "must be disable or prefer: there is no GSSAPI"));
        }
        // The driver starts TLS only with a host that has a name.
        if let Some(address) = self.get("hostaddr").map(str::to_owned) {
            self.default_to("host", address);
        }
        if self.get("host").is_none() {
            return Err(Error::invalid("it names no host, and PGHOST is not set"));
        }
        let quoted = |(name, value): (String, String)| {
            format!("{name}='{}' ", value.replace('\\', "\\\\").replace('\'', "\\'"))
        };
        let keywords: String = self.0.into_iter().map(quoted).collect();
        keywords.parse().map_err(|cause| Error::invalid(describe(&cause)))
    }
}

/// An error that names a parameter, and the variable that it may have come from.
pub(super) fn complaint(name: &str, problem: &str) -> Error {
    match VARIABLES.iter().find(|(known, _)| *known == name) {
        Some((_, variable)) => Error::invalid(format_args!("{name} (or {variable}) {problem}")),
        None => Error::invalid(format_args!("{name} {problem}")),
    }
}

/// Cuts `host:port` or `[address]:port` in two. Either may be empty.
fn split_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, rest)) => (address, rest.strip_prefix(':').unwrap_or(rest)),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

fn read_query(query: &str) -> Result<BTreeMap<String, String>> {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let mut parameters = BTreeMap::<String, String>::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let pair = if pair == "ssl=true" { "sslmode=require" } else { pair };
        let pair = pair.split_once('=').filter(|(name, _)| !name.is_empty() && is_name(name));
        let (name, value) = pair.ok_or_else(|| Error::invalid("a parameter is not name=value"))?;
        let value = match parameters.get(name) {
            Some(earlier) if matches!(name, "host" | "hostaddr" | "port") => {
                format!("{earlier},{}", decode(value)?)
            }
            _ => decode(value)?,
        };
        parameters.insert(name.to_owned(), value);
    }
    Ok(parameters)
}

fn decode(value: &str) -> Result<String> {
    let text = percent_decode_str(value).decode_utf8();
    text.map(String::from).map_err(|_| Error::invalid("one of its values is not UTF-8"))
}
