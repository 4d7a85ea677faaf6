//! One request to the proxy.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::allowlist::Host;

const MAX_HEAD_BYTES: u64 = 64 * 1024;

#[derive(Debug)]
pub(super) struct Request {
    pub host: Host,
    pub port: u16,
    /// `None` for a `CONNECT`, which asks for a tunnel.
    pub plain: Option<Plain>,
}

/// A request in plain HTTP. The proxy forwards only this one request and then closes the
/// connection, because a second request on it could name another host.
#[derive(Debug)]
pub(super) struct Plain {
    method: String,
    path: String,
    /// The header lines, except those that concern only the connection to this proxy.
    headers: Vec<String>,
    /// `None` if the body comes in chunks.
    length: Option<u64>,
}

/// Reads the head of an HTTP message: the lines before the first empty one.
pub(super) async fn read_head(from: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<String>> {
    let (mut limited, mut lines) = (from.take(MAX_HEAD_BYTES), Vec::new());
    loop {
        let mut line = String::new();
        limited.read_line(&mut line).await?;
        match line.strip_suffix('\n').map(|line| line.strip_suffix('\r').unwrap_or(line)) {
            Some("") => return Ok(lines),
            Some(line) if !line.contains('\r') => lines.push(line.to_owned()),
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

impl Request {
    pub(super) fn parse(head: &[String]) -> Option<Self> {
        let (first, fields) = head.split_first()?;
        let [method, target, _version] = first.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        if method == "CONNECT" {
            let (host, port) = Host::with_port(target)?;
            return Some(Self { host, port: port?, plain: None });
        }
        let rest = target.strip_prefix("http://")?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (host, port) = Host::with_port(authority)?;

        let (mut headers, mut lengths) =
            (vec![format!("Host: {authority}"), "Connection: close".into()], Vec::new());
        for field in fields {
            let (name, value) =
                field.split_once(':').filter(|(name, _)| !name.contains([' ', '\t']))?;
            match &*name.to_ascii_lowercase() {
                "host"
                | "connection"
                | "keep-alive"
                | "upgrade"
                | "proxy-connection"
                | "proxy-authorization" => continue,
                "content-length" => lengths.push(Some(value.trim().parse().ok()?)),
                "transfer-encoding" if value.trim().eq_ignore_ascii_case("chunked") => {
                    lengths.push(None)
                }
                "transfer-encoding" => return None,
                _ => {}
            }
            headers.push(field.clone());
        }
        // A request that gives two lengths is refused, because the next server could take the rest
        // of the body for another request.
        let length = match lengths[..] {
            [] => Some(0),
            [length] => length,
            _ => return None,
        };
        let path = if path.starts_with('/') { path.to_owned() } else { format!("/{path}") };
        Some(Self {
            host,
            port: port.unwrap_or(80),
            plain: Some(Plain { method: method.into(), path, headers, length }),
        })
    }
}

impl Plain {
    /// The head to send on. `origin` goes before the path, and `extra` lines after the headers.
    pub(super) fn head(&self, origin: &str, extra: &str) -> String {
        format!(
            "{} {origin}{} HTTP/1.1\r\n{}\r\n{extra}\r\n",
            self.method,
            self.path,
            self.headers.join("\r\n")
        )
    }

    /// Passes on the body, and nothing after it.
    pub(super) async fn send_body(
        &self,
        from: &mut (impl AsyncBufRead + Unpin),
        to: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<()> {
        if let Some(length) = self.length {
            return tokio::io::copy_buf(&mut from.take(length), to).await.map(drop);
        }
        loop {
            let mut line = String::new();
            from.take(1024).read_line(&mut line).await?;
            let digits = line.split(';').next().unwrap_or_default().trim();
            let size = u64::from_str_radix(digits, 16).map_err(|_| io::ErrorKind::InvalidData)?;
            to.write_all(format!("{size:x}\r\n").as_bytes()).await?;
            tokio::io::copy_buf(&mut from.take(size), to).await?;
            // After a chunk this reads its line end, and after the last one the trailers too.
            read_head(from).await?;
            to.write_all(b"\r\n").await?;
            if size == 0 {
                return Ok(());
            }
        }
    }
}
