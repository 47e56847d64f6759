//! Cross-crate tests, test doubles and benchmarks.

pub mod agent;
pub mod model;
pub mod stage;
mod steps;
