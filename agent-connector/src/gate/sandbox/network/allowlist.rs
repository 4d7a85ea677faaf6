//! Which hosts and addresses may be reached. Everything here is a pure function.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Host {
    /// In lower case, and without a final dot.
    Name(String),
    Address(IpAddr),
}

impl Host {
    /// Reads `host`, `host:port`, an address, or `[address]:port`.
    pub(super) fn with_port(text: &str) -> Option<(Self, Option<u16>)> {
        let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = bare.parse::<IpAddr>() {
            return Some((Self::Address(address.to_canonical()), None));
        }
        if let Some((host, port)) = text.rsplit_once(':') {
            let port = port.parse().ok().filter(|port| *port != 0)?;
            let is_unambiguous = host.starts_with('[') || !host.contains(':');
            return match Self::with_port(host)? {
                (host, None) if is_unambiguous => Some((host, Some(port))),
                _ => None,
            };
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        (name.len() <= 253 && name.split('.').all(is_label)).then_some((Self::Name(name), None))
    }

    fn is_loopback(&self) -> bool {
        match self {
            Self::Name(name) => name == "localhost",
            Self::Address(address) => address.is_loopback(),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
            Self::Address(address) => address.fmt(f),
        }
    }
}

#[derive(Clone, Debug)]
struct Entry {
    host: Host,
    /// Whether the entry matches the names below `host` instead of `host` itself.
    is_wildcard: bool,
    port: Option<u16>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Allowlist(Vec<Entry>);

impl Allowlist {
    /// The error is the index of the bad entry, and what is wrong with it.
    pub(crate) fn parse(entries: &[String]) -> Result<Self, (usize, String)> {
        let parse = |(index, text): (usize, &String)| {
            let rest = text.trim().strip_prefix("*.");
            match Host::with_port(rest.unwrap_or(text.trim())) {
                Some((host, port)) if rest.is_none() || matches!(host, Host::Name(_)) => {
                    Ok(Entry { host, is_wildcard: rest.is_some(), port })
                }
                _ => Err((
                    index,
                    format!(
                        "`{text}` is not a host; write `example.com`, `*.example.com` or an address, with no scheme or path"
                    ),
                )),
            }
        };
        entries.iter().enumerate().map(parse).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn lists(&self, host: &Host, port: u16) -> bool {
        self.on_port(port).any(|entry| match (&entry.host, host) {
            (Host::Name(domain), Host::Name(name)) if entry.is_wildcard => {
                name.strip_suffix(domain).is_some_and(|start| start.ends_with('.'))
            }
            _ => entry.host == *host,
        })
    }

    /// Whether the proxy may connect to `address`, to which a listed name resolved. An address that
    /// is not public must be listed itself. Otherwise whoever controls the name could reach the
    /// user's own machine and network.
    pub(super) fn may_dial(&self, address: IpAddr, port: u16) -> bool {
        let address = address.to_canonical();
        let names_it = |entry: &Entry| match &entry.host {
            Host::Address(listed) => *listed == address,
            name => name.is_loopback() && !entry.is_wildcard && address.is_loopback(),
        };
        is_public(address) || self.on_port(port).any(names_it)
    }

    /// The ports of the host's loopback interface that are listed one by one.
    pub(super) fn loopback_ports(&self) -> BTreeMap<u16, Host> {
        let local = self.0.iter().filter(|entry| entry.host.is_loopback() && !entry.is_wildcard);
        local.filter_map(|entry| Some((entry.port?, entry.host.clone()))).collect()
    }

    /// Whether the host's loopback interface is listed with no port.
    pub(super) fn has_whole_loopback(&self) -> bool {
        self.0
            .iter()
            .any(|entry| entry.host.is_loopback() && !entry.is_wildcard && entry.port.is_none())
    }

    fn on_port(&self, port: u16) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(move |entry| entry.port.is_none_or(|listed| listed == port))
    }
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_special = matches!(
        address.octets(),
        // These ranges are, in order: "this network", shared address space, protocol assignments,
        // benchmarking, and multicast and reserved addresses.
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..]
    );
    !(is_special || address.is_loopback() || address.is_private() || address.is_link_local())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address that they hold.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4(embedded(high, low))
        }
        // Teredo also leads to an IPv4 address, through a relay, so it never counts as public.
        [0x2001, 0, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(entries: &[&str]) -> Allowlist {
        Allowlist::parse(&Vec::from_iter(entries.iter().map(ToString::to_string))).unwrap()
    }

    #[test]
    fn a_name_matches_whole_labels_in_any_case() {
        let list = list(&["Example.com", "*.cdn.example", "only.example:8443", "[::1]:80"]);
        let lists = |target: &str| {
            let (host, port) = Host::with_port(target).unwrap();
            list.lists(&host, port.unwrap_or(443))
        };
        for listed in [
            "example.com",
            "EXAMPLE.COM.:80",
            "a.cdn.example",
            "a.b.cdn.example",
            "only.example:8443",
            "[::1]:80",
        ] {
            assert!(lists(listed), "{listed}");
        }
        for other in [
            "a.example.com",
            "badexample.com",
            "example.com.evil.example",
            "cdn.example",
            "xcdn.example",
            "only.example",
            "[::1]",
        ] {
            assert!(!lists(other), "{other}");
        }
    }

    #[test]
    fn an_address_that_is_not_public_must_be_listed_itself() {
        let by_name = list(&["example.com"]);
        let inner = [
            "127.0.0.1",
            "127.9.9.9",
            "0.0.0.0",
            "10.1.2.3",
            "172.16.0.1",
            "192.168.1.1",
            "169.254.169.254",
            "100.100.100.200",
            "224.0.0.1",
            "255.255.255.255",
            "::",
            "::1",
            "fe80::1",
            "fd00:ec2::254",
            "ff02::1",
            "::ffff:10.0.0.1",
            "::127.0.0.1",
            "64:ff9b::a9fe:a9fe",
            "2002:7f00:1::",
        ];
        for address in inner {
            assert!(!by_name.may_dial(address.parse().unwrap(), 80), "{address}");
            assert!(list(&[address]).may_dial(address.parse().unwrap(), 80), "{address}");
        }
        for address in ["93.184.216.34", "172.32.0.1", "2606:2800::1", "64:ff9b::5db8:d822"] {
            assert!(by_name.may_dial(address.parse().unwrap(), 80), "{address}");
        }
        let local = list(&["localhost:80"]);
        assert!(
            local.may_dial(Ipv4Addr::LOCALHOST.into(), 80)
                && !local.may_dial(Ipv4Addr::LOCALHOST.into(), 81)
        );
    }

    #[test]
    fn an_entry_that_is_no_host_is_refused() {
        for entry in [
            "",
            "*",
            "https://example.com",
            "example.com/path",
            "a b",
            "a.*.com",
            "*.10.0.0.1",
            "host:0",
            "host:99999",
            "u@host",
        ] {
            assert!(Allowlist::parse(&[entry.into()]).is_err(), "{entry}");
        }
    }
}
