//! Loopback listeners for callbacks.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::serve::ListenerExt;
use bytes::Bytes;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::harness::eventually;

/// A router on a free loopback port, until it is dropped.
pub struct Served {
    url: String,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

impl Served {
    /// Serves the router that `make` builds from the base URL.
    pub async fn start(make: impl FnOnce(&str) -> Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
        let serving = axum::serve(listener, make(&url)).into_future();
        let _task = AbortOnDropHandle::new(tokio::spawn(serving));
        Self { url, _task }
    }

    /// The base URL, with no trailing slash.
    pub fn url(&self) -> &str {
        &self.url
    }
}

/// A request that an [`Endpoint`] got.
#[derive(Clone, Debug)]
pub struct Posted {
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: Bytes,
}

impl Posted {
    /// A header that must be there.
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    /// The kind of callback.
    pub fn kind(&self) -> &str {
        self.header("synapse-event")
    }

    /// The body as JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

/// Records what is posted to any of its paths.
pub struct Endpoint {
    served: Served,
    posted: Arc<Mutex<Vec<Posted>>>,
}

impl Endpoint {
    /// An endpoint that takes everything.
    pub async fn start() -> Self {
        Self::answering(|_| Some(200)).await
    }

    /// `status` gets each request's number, from 0. For `None` the request is never answered.
    pub async fn answering(status: fn(usize) -> Option<u16>) -> Self {
        let posted = Arc::<Mutex<Vec<Posted>>>::default();
        let record = posted.clone();
        let take = async move |headers, body| {
            let number = {
                let mut record = record.lock().unwrap();
                record.push(Posted { headers, body });
                record.len() - 1
            };
            match status(number) {
                Some(status) => (StatusCode::from_u16(status).unwrap(), [("location", "/moved")]),
                None => std::future::pending().await,
            }
        };
        let served = Served::start(|_| Router::new().fallback(take)).await;
        Self { served, posted }
    }

    /// The base URL.
    pub fn url(&self) -> &str {
        self.served.url()
    }

    /// Everything so far.
    pub fn posted(&self) -> Vec<Posted> {
        self.posted.lock().unwrap().clone()
    }

    /// Everything, once `count` of the requests are results.
    pub async fn results(&self, count: usize) -> Vec<Posted> {
        let enough =
            |all: &Vec<Posted>| all.iter().filter(|it| it.kind() == "result").count() >= count;
        eventually(async || Some(self.posted()).filter(enough)).await
    }
}
