//! Which addresses the server may dial on someone else's word.
//!
//! Callback endpoints and the hosts that agents ask for are chosen by strangers, so by default only
//! public addresses are reached. The check is made on the address that is dialled, never on a name.

mod allow;
mod client;
mod public;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer};
use tokio::net::{TcpStream, lookup_host};
use url::{Host, Url};

pub use allow::{Allow, BadAllow};
pub use client::GuardedClient;
pub use public::is_public;

/// Every public address, and the private ones that the operator has listed.
#[derive(Clone, Debug, Default)]
pub struct AddressRules {
    allow: Arc<[Allow]>,
}

/// Why an address was not reached.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AddressError {
    /// The text is not an absolute HTTP or HTTPS URL.
    #[error("not an absolute http or https URL")]
    Malformed,
    /// The host has no address that the rules permit.
    #[error("{0} is not a public address, and is not on the allow list")]
    Forbidden(String),
    /// The name has no address.
    #[error("cannot resolve {host}")]
    Unresolved {
        /// The name that was looked up.
        host: String,
        /// The resolver's error.
        source: io::Error,
    },
    /// The address is permitted, but no connection could be made.
    #[error("cannot connect to {host}")]
    Unreachable {
        /// The host that was dialled.
        host: String,
        /// The last attempt's error.
        source: io::Error,
    },
}

impl AddressRules {
    /// Rules that permit `allow` as well as every public address.
    pub fn new(allow: impl IntoIterator<Item = Allow>) -> Self {
        Self { allow: allow.into_iter().collect() }
    }

    /// Whether `address` may be dialled.
    pub fn permits(&self, address: SocketAddr) -> bool {
        is_public(address.ip()) || self.allow.iter().any(|allow| allow.covers(address))
    }

    /// The permitted addresses of `host`, a name or an IP address (IPv6 with or without brackets).
    ///
    /// The list is never empty. Dial these addresses, not the name, which may resolve differently
    /// the next time.
    pub async fn resolve(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, AddressError> {
        let bare = host.trim_start_matches('[').trim_end_matches(']');
        let found = lookup_host((bare, port))
            .await
            .map_err(|source| AddressError::Unresolved { host: host.to_owned(), source })?;
        let permitted: Vec<_> = found.filter(|address| self.permits(*address)).collect();
        if permitted.is_empty() {
            return Err(AddressError::Forbidden(host.to_owned()));
        }
        Ok(permitted)
    }

    /// Connects to the first permitted address of `host` that answers.
    pub async fn connect(&self, host: &str, port: u16) -> Result<TcpStream, AddressError> {
        let addresses = self.resolve(host, port).await?;
        TcpStream::connect(&*addresses)
            .await
            .map_err(|source| AddressError::Unreachable { host: host.to_owned(), source })
    }

    /// Parses `url` and checks that its host has a permitted address now.
    ///
    /// This gives an early answer only; [`GuardedClient`] checks again when it dials.
    pub async fn check_url(&self, url: &str) -> Result<Url, AddressError> {
        let url = Url::parse(url).map_err(|_| AddressError::Malformed)?;
        if let (Some(name), port) = self.check_literal(&url)? {
            self.resolve(name, port).await?;
        }
        Ok(url)
    }

    /// Checks all that needs no resolver. Returns the host if it is a name, and the port.
    fn check_literal<'u>(&self, url: &'u Url) -> Result<(Option<&'u str>, u16), AddressError> {
        let ("http" | "https", Some(host), Some(port)) =
            (url.scheme(), url.host(), url.port_or_known_default())
        else {
            return Err(AddressError::Malformed);
        };
        let address = match host {
            Host::Domain(name) => return Ok((Some(name), port)),
            Host::Ipv4(ip) => SocketAddr::from((ip, port)),
            Host::Ipv6(ip) => SocketAddr::from((ip, port)),
        };
        if !self.permits(address) {
            return Err(AddressError::Forbidden(host.to_string()));
        }
        Ok((None, port))
    }
}

impl<'de> Deserialize<'de> for AddressRules {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(url: &str) -> bool {
        let url = Url::parse(url).unwrap();
        AddressRules::default().check_literal(&url).is_ok()
    }

    #[test]
    fn every_spelling_of_a_private_address_is_refused() {
        for host in [
            "127.0.0.1",
            "127.1",
            "2130706433",
            "0x7f.0.0.1",
            "0177.0.0.1",
            "127.0.0.1.",
            "%31%32%37.0.0.1",
            "0",
            "[::1]",
            "[::ffff:7f00:1]",
            "example.com@127.0.0.1",
        ] {
            assert!(!passes(&format!("http://{host}/")), "{host}");
        }
    }

    #[test]
    fn only_http_and_https_pass() {
        assert!(passes("https://example.com/hook"));
        for url in ["ftp://example.com/", "ws://example.com/", "file:///hook"] {
            assert!(!passes(url), "{url}");
        }
    }
}
