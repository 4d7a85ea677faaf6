//! Private networks, and the proxy through which a process in one reaches the allowed hosts.

mod allowlist;
mod proxy;
mod request;
mod upstream;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use allowlist::Allowlist;
use proxy::Proxy;
use upstream::Upstream;

use super::NetworkRule;
use crate::process::Service;

/// The proxy's port. A new network has no other listener, so any port that tests are unlikely to
/// use will do.
const PROXY_PORT: u16 = 19_837;
const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];

/// The hosts that a proxy has refused. Clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Refusals(Arc<Mutex<BTreeSet<String>>>);

impl Refusals {
    const MOST_KEPT: usize = 100;

    fn add(&self, host: String) {
        let mut hosts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if hosts.len() < Self::MOST_KEPT {
            hosts.insert(host);
        }
    }

    /// Returns the hosts that were refused since the last call.
    pub(crate) fn take(&self) -> Vec<String> {
        Vec::from_iter(std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl NetworkRule {
    /// The hosts that can be reached, or `None` for all.
    pub(crate) fn describe(&self) -> Option<Vec<String>> {
        match self {
            Self::Open => None,
            Self::Loopback => Some(Vec::new()),
            Self::Allow(hosts) => Some(hosts.clone()),
        }
    }

    /// The services that the host offers inside the private network, or `None` if the network is
    /// open.
    pub(super) fn services(&self, refusals: &Refusals) -> Option<Vec<Service>> {
        let Self::Allow(hosts) = self else { return (*self != Self::Open).then(Vec::new) };
        // Parsing cannot fail, because the contract has been validated. If it did fail, the empty
        // list would safely allow no host.
        let allowlist = Allowlist::parse(hosts).unwrap_or_default();
        let direct = allowlist.loopback_ports();
        let upstream = Upstream::from_variables(|name| std::env::var(name).ok());
        let proxy = Arc::new(Proxy { allowlist, upstream, refusals: refusals.clone() });
        let forwarded = direct.into_iter().filter(|(port, _)| *port != PROXY_PORT);
        Some(
            forwarded
                .map(|(port, host)| proxy.forward(port, host))
                .chain([proxy.listen(PROXY_PORT)])
                .collect(),
        )
    }

    /// The variables that point a process at the gate's proxy. Under the loopback rule they instead
    /// clear the user's proxy settings, since the user's proxy is out of reach.
    pub(super) fn variables(&self) -> Vec<(&'static str, OsString)> {
        let (address, has_own_loopback) = match self {
            Self::Open => return Vec::new(),
            Self::Loopback => (String::new(), true),
            Self::Allow(hosts) => {
                let lists_loopback =
                    Allowlist::parse(hosts).is_ok_and(|list| list.has_whole_loopback());
                (format!("http://127.0.0.1:{PROXY_PORT}"), !lists_loopback)
            }
        };
        let unproxied = if has_own_loopback { "localhost,127.0.0.1,::1" } else { "" };
        let proxies = PROXY_VARIABLES.map(|name| (name, address.clone().into()));
        let others =
            [("NO_PROXY", unproxied), ("no_proxy", unproxied), ("NODE_USE_ENV_PROXY", "1")];
        proxies.into_iter().chain(others.map(|(name, value)| (name, value.into()))).collect()
    }
}
