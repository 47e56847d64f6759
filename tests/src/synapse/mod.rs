//! What Synapse's tests and benchmarks share.

pub mod bench;
mod endpoint;
mod faults;
mod service;

use serde_json::Value;
use specloom_runtime::synapse::client::Client;
use specloom_runtime::synapse::wire::{self, SubmitRequest};

pub use endpoint::{Endpoint, Posted, Served};
pub use faults::{Recovery, each_result_arrives_once};
pub use service::{Service, Step};

/// A client of the server at `url`, as the first principal.
pub fn client(url: &str) -> Client {
    let api = wire::client::Client::new(http(), url).unwrap();
    api.with_bearer("token-of-alice").into()
}

/// The request that `json` spells.
pub fn request(json: Value) -> SubmitRequest {
    serde_json::from_value(json).unwrap()
}

fn http() -> reqwest::Client {
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    builder.build().unwrap()
}
