//! The user's own proxy, through which allowed hosts are reached if there is one.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;

use super::allowlist::Host;

#[derive(Clone, Debug, Default)]
pub(super) struct Upstream {
    for_tunnels: Option<String>,
    for_plain: Option<String>,
    /// The entries of `NO_PROXY`, without a leading `*` or dot.
    exempt: Vec<String>,
}

/// Where to connect, and the header lines to send there.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Hop {
    pub address: String,
    pub headers: String,
}

impl Upstream {
    pub(super) fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let read = |name: &str| {
            [name.to_lowercase(), name.into()]
                .iter()
                .find_map(|name| variable(name).filter(|value| !value.is_empty()))
        };
        let exempt = read("NO_PROXY").unwrap_or_default().to_lowercase();
        let exempt = exempt.split([',', ' ']).filter(|entry| !entry.is_empty());
        Self {
            for_tunnels: read("HTTPS_PROXY").or_else(|| read("ALL_PROXY")),
            for_plain: read("HTTP_PROXY").or_else(|| read("ALL_PROXY")),
            exempt: exempt.map(|entry| entry.trim_start_matches(['*', '.']).to_owned()).collect(),
        }
    }

    /// `None` if the host is to be dialled directly. The error says why the proxy cannot be used.
    pub(super) fn hop(&self, host: &Host, is_tunnel: bool) -> Option<Result<Hop, &'static str>> {
        let name = host.to_string();
        let is_exempt = |entry: &String| {
            name.trim_matches(['[', ']'])
                .strip_suffix(entry)
                .is_some_and(|start| entry.is_empty() || start.is_empty() || start.ends_with('.'))
        };
        let url = if is_tunnel { &self.for_tunnels } else { &self.for_plain };
        url.as_deref().filter(|_| !self.exempt.iter().any(is_exempt)).map(parse)
    }
}

fn parse(url: &str) -> Result<Hop, &'static str> {
    let rest = url.strip_prefix("http://").unwrap_or(url).trim_end_matches('/');
    if rest.contains("://") {
        return Err("the user's own proxy must be an http:// one");
    }
    let (credentials, authority) =
        rest.rsplit_once('@').map_or((None, rest), |(user, rest)| (Some(user), rest));
    let (host, port) =
        Host::with_port(authority).ok_or("the address of the user's own proxy cannot be read")?;
    let header = |credentials| {
        let decoded: Vec<u8> = percent_decode_str(credentials).collect();
        format!("Proxy-Authorization: Basic {}\r\n", STANDARD.encode(decoded))
    };
    Ok(Hop {
        address: format!("{host}:{}", port.unwrap_or(80)),
        headers: credentials.map(header).unwrap_or_default(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_variables_choose_the_hop() {
        let upstream = Upstream::from_variables(|name| match name {
            "HTTPS_PROXY" => Some("http://me:p%40ss@proxy.example:3128/".into()),
            "all_proxy" => Some("socks5://proxy.example".into()),
            "no_proxy" => Some(".inner.example, 10.0.0.1".into()),
            _ => None,
        });
        let hop = |host, is_tunnel| upstream.hop(&Host::with_port(host).unwrap().0, is_tunnel);
        let expected = Hop {
            address: "proxy.example:3128".into(),
            headers: "Proxy-Authorization: Basic bWU6cEBzcw==\r\n".into(),
        };
        assert_eq!(hop("winner.example", true), Some(Ok(expected)));
        assert!(hop("winner.example", false).unwrap().is_err());
        for exempt in ["inner.example", "a.inner.example", "10.0.0.1"] {
            assert_eq!(hop(exempt, true), None, "{exempt}");
        }
    }
}
