//! One entry of an allow list.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use ipnet::IpNet;
use serde::Deserialize;

/// A network (`10.0.0.0/8`), an address (`10.0.0.7`) or an address and port (`[::1]:9000`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Allow {
    network: IpNet,
    pub(super) port: Option<u16>,
}

/// Text that is not an [`Allow`].
#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not a network (10.0.0.0/8), an address (10.0.0.7) or an address and port (127.0.0.1:9000)"
)]
pub struct BadAllow(String);

impl Allow {
    pub(super) fn covers(&self, address: SocketAddr) -> bool {
        self.network.contains(&address.ip().to_canonical())
            && self.port.is_none_or(|port| port == address.port())
    }

    fn single(ip: IpAddr, port: Option<u16>) -> Self {
        let network = ip.to_canonical().into();
        Self { network, port }
    }
}

impl From<SocketAddr> for Allow {
    fn from(address: SocketAddr) -> Self {
        Self::single(address.ip(), Some(address.port()))
    }
}

impl FromStr for Allow {
    type Err = BadAllow;

    fn from_str(text: &str) -> Result<Self, BadAllow> {
        let port = None;
        (text.parse().map(|network| Self { network, port }))
            .or_else(|_| text.parse().map(|ip| Self::single(ip, port)))
            .or_else(|_| text.parse::<SocketAddr>().map(Self::from))
            .map_err(|_| BadAllow(text.to_owned()))
    }
}

impl TryFrom<String> for Allow {
    type Error = BadAllow;

    fn try_from(text: String) -> Result<Self, BadAllow> {
        text.parse()
    }
}

impl fmt::Display for Allow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => SocketAddr::new(self.network.addr(), port).fmt(f),
            None => self.network.fmt(f),
        }
    }
}
