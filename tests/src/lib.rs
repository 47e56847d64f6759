//! Cross-crate tests, test doubles and benchmarks.
