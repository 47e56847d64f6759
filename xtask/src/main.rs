//! Regeneration, benchmarks and other chores.

fn main() {}
