//! Tests that cross crates.

mod acp;
