//! Cross-crate tests, test doubles and benchmarks.

pub mod agent;
pub mod model;
mod steps;
