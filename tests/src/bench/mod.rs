//! The service's benchmarks, and what they share. Each prints a Markdown table.

pub mod checkpoint;
pub mod client;
pub mod environments;
pub mod features;
pub mod floor;
pub(crate) mod load;
pub mod memories;
pub mod server;

use std::path::PathBuf;

use crate::harness::{TOKEN, TestServer};

pub(crate) fn heading() {
    println!("| Measure | specloom | Beside | Ratio | Target |\n|---|---|---|---|---|");
}

pub(crate) fn report(measure: &str, ours: f64, (name, theirs): (&str, f64), target: &str) {
    println!("| {measure} | {ours:.0} | {name}: {theirs:.0} | {:.2} | {target} |", ours / theirs);
}

pub(crate) fn database(server: &TestServer) -> PathBuf {
    server.folder().join("data/specloom.db")
}
