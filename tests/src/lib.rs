//! Cross-crate tests, test doubles and benchmarks.

pub mod agent;
pub mod bench;
pub mod cluster;
pub mod harness;
pub mod model;
pub mod notes;
pub mod project;
pub mod real;
pub mod stage;
mod steps;
pub mod synapse;

#[cfg(doctest)]
#[doc = include_str!("../../docs/drivers.md")]
mod drivers {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/clients-and-servers.md")]
mod clients_and_servers {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/synapse.md")]
mod synapse_page {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/uhp-client.md")]
mod uhp_client {}

#[cfg(doctest)]
#[doc = include_str!("../../docs/engine.md")]
mod engine {}
