//! The Synapse transport: tasks whose outcome comes by callback, by polling or in the reply.
//!
//! The wire types are in [`wire`]. This module adds what they cannot say: which mode is in force,
//! what an event's data holds, how statuses move and how a stream is verified.

mod callback;
#[cfg(feature = "client")]
pub mod client;
mod error;
mod event;
#[cfg(any(feature = "client", feature = "server"))]
mod secret;
#[cfg(feature = "server")]
pub mod server;
mod status;
mod stream;
mod transport;

pub use callback::{Callback, EVENT_HEADER, TASK_HEADER};
pub use error::Code;
pub use event::EventData;
#[cfg(any(feature = "client", feature = "server"))]
pub use secret::{BadSecret, Secret};
pub use specloom_generated::synapse as wire;
pub use status::Lifecycle;
pub use stream::{StreamError, Verifier};
pub use transport::Transport;
