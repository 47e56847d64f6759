//! The integration tests of the runtime, one module per subject.

#[cfg(feature = "server")]
mod net;
