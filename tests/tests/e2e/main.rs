//! Tests that cross crates.

mod acp;
mod client;
mod http;
mod memories;
mod opencode;
mod server;
mod setup;
mod synapse;
mod terminal;
mod uhp;
mod wire;
