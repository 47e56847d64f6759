//! Tests that cross crates.

mod acp;
mod client;
mod http;
mod wire;
