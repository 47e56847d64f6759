//! The engine, servers and clients of UHP and Synapse.

#[cfg(feature = "server")]
pub mod auth;
#[cfg(feature = "server")]
pub mod driver;
#[cfg(feature = "server")]
pub mod engine;
#[cfg(feature = "server")]
pub mod net;
#[cfg(feature = "server")]
pub mod store;
pub mod synapse;
pub mod uhp;
