//! The integration tests of the runtime, one module per subject.

#[cfg(all(feature = "sqlite", feature = "postgres"))]
mod engine;
#[cfg(feature = "server")]
mod net;
mod synapse;
mod uhp_errors;
mod uhp_events;
