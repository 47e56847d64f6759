//! The discovery document, which claims only what the router serves.

use std::sync::Arc;

use specloom_generated::support::http::Reply;
use specloom_generated::uhp::{
    Capabilities, Discovery, DiscoveryConformanceClass, DiscoveryImplementation, server,
};

use super::{Chapter, Face};
use crate::auth::Principal;
use crate::uhp::{ApiError, VERSIONS};

pub(super) fn document(chapters: &[Arc<dyn Chapter>]) -> Discovery {
    let capabilities = Capabilities {
        streaming: true,
        sessions: true,
        cancellation: true,
        files_input: true,
        files_output: true,
        session_listing: true,
        session_branching: true,
        idempotency: true,
        input_history: true,
        input_requests: true,
        resume: true,
        ..Capabilities::default()
    };
    let versions = VERSIONS.map(String::from).to_vec();
    let implementation = DiscoveryImplementation::default()
        .with_name("specloom")
        .with_version(env!("CARGO_PKG_VERSION"));
    let mut discovery =
        Discovery::new(versions, VERSIONS[0], DiscoveryConformanceClass::Extended, capabilities)
            .with_implementation(implementation);
    for chapter in chapters {
        chapter.announce(&mut discovery);
    }
    if discovery.capabilities.harness_management {
        discovery.conformance_class = DiscoveryConformanceClass::Full;
    }
    discovery
}

impl server::DiscoveryApi for Face {
    type Caller = Principal;
    type Error = ApiError;

    async fn get_discovery(&self) -> Result<Reply<Discovery>, ApiError> {
        Ok(self.discovery.clone().into())
    }
}
