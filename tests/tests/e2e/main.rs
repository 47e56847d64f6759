//! Tests that cross crates.

mod acp;
mod client;
mod http;
mod memories;
mod server;
mod synapse;
mod opencode;
mod server;
mod setup;
mod uhp;
mod wire;
