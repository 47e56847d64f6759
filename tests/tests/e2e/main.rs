//! Tests that cross crates.

mod acp;
mod wire;
