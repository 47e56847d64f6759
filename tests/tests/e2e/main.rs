//! Tests that cross crates.

mod acp;
mod client;
mod environments;
mod http;
mod manage;
mod memories;
mod opencode;
mod server;
mod setup;
mod synapse;
mod terminal;
mod uhp;
mod wire;
