//! The Unified Harness Protocol: running coding agents over HTTP.
//!
//! The wire types are in [`specloom_generated::uhp`]. This module adds what the protocol's
//! documents cannot express: the event union, the error codes, and folding a stream.

#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "server")]
pub mod environments;
mod error;
mod event;
mod fold;
#[cfg(feature = "server")]
mod folders;
#[cfg(feature = "server")]
pub mod manage;
#[cfg(feature = "server")]
pub mod memories;
#[cfg(feature = "server")]
pub mod server;

pub use error::{ApiError, ErrorCode};
pub use event::{EventKind, ItemRef, StreamEvent};
pub use fold::{Fold, FoldError, output_text};

/// The published versions, newest first. Each only adds to the one before, so the same types
/// serve them all.
pub const VERSIONS: [&str; 5] =
    ["2026-10-19", "2026-10-04", "2026-09-28", "2026-09-12", "2026-08-11"];

/// The header in which a client asks for a version and a server says which it used.
pub const VERSION_HEADER: &str = "uhp-version";

/// Whether `url` names this machine, as far as that can be told with no look-up.
#[cfg(any(feature = "client", feature = "server"))]
fn is_loopback(url: &url::Url) -> bool {
    url.host().is_some_and(|host| match host {
        url::Host::Domain(name) => name == "localhost",
        url::Host::Ipv4(address) => address.is_loopback(),
        url::Host::Ipv6(address) => address.is_loopback(),
    })
}
