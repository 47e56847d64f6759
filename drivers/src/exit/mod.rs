//! The server's side of an agent's only way out: model calls, MCP servers, and a proxy for the rest.

mod forward;
mod meter;
mod model;
mod proxy;
mod servers;
mod tools;

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::serve::{Listener, ListenerExt};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use specloom_runtime::net::GuardedClient;
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

pub use self::model::ProviderConfig;
pub(crate) use self::model::{ModelRoute, Provider, Refusal};
pub(crate) use self::servers::{Servers, left_out};
pub(crate) use self::tools::{OWN_SERVER, Toolbox};

/// Further connections wait, so that one agent cannot use up the server's descriptors.
const MAX_CONNECTIONS: usize = 256;
const MODEL_PATH: &str = "/model";
const MCP_PATH: &str = "/mcp/";

/// One process's way out.
#[derive(Clone)]
pub(crate) struct Exit {
    client: GuardedClient,
    model: Option<Arc<ModelRoute>>,
    mcp: Arc<Mutex<HashMap<String, Mcp>>>,
}

/// What answers on an MCP route.
#[derive(Clone)]
enum Mcp {
    /// The server's own tools.
    Own(Router),
    /// Someone else's server. The headers are added out here, where the agent cannot read them.
    Remote { url: Url, headers: HeaderMap },
}

/// A path that leads to an MCP server until this is dropped. Knowing it is the credential.
pub(crate) struct McpRoute {
    exit: Exit,
    secret: String,
}

/// What a connection is allowed and what it holds.
#[derive(Clone)]
struct Connection {
    proxies: bool,
    closed: CancellationToken,
    _slot: Arc<OwnedSemaphorePermit>,
}

impl Exit {
    pub(crate) fn new(client: GuardedClient) -> Self {
        let (model, mcp) = Default::default();
        Self { client, model, mcp }
    }

    pub(crate) fn with_model(mut self, model: Option<Arc<ModelRoute>>) -> Self {
        self.model = model;
        self
    }

    /// The base URL of model calls, for an agent that finds this exit at `address`.
    pub(crate) fn model_url(address: SocketAddr) -> String {
        format!("http://{address}{MODEL_PATH}")
    }

    fn route(&self, target: Mcp) -> McpRoute {
        let (exit, secret) = (self.clone(), secret());
        self.mcp.lock().insert(secret.clone(), target);
        McpRoute { exit, secret }
    }

    /// Serves a sandbox, as its proxy too, until the guard is dropped.
    pub(crate) fn serve_sandbox(&self, socket: UnixListener) -> DropGuard {
        self.serve(socket, true)
    }

    /// Serves an agent on the host, until the guard is dropped. Anyone there can reach the port,
    /// so it is no proxy, and every route wants its secret.
    pub(crate) fn serve_loopback(&self, listener: TcpListener) -> DropGuard {
        self.serve(listener.tap_io(|it| drop(it.set_nodelay(true))), false)
    }

    fn serve(&self, mut listener: impl Listener, proxies: bool) -> DropGuard {
        let (exit, closed) = (self.clone(), CancellationToken::new());
        let guard = closed.clone().drop_guard();
        let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        tokio::spawn(closed.clone().run_until_cancelled_owned(async move {
            while let Ok(slot) = slots.clone().acquire_owned().await {
                let (stream, _) = listener.accept().await;
                let connection =
                    Connection { proxies, closed: closed.clone(), _slot: Arc::new(slot) };
                let exit = exit.clone();
                let service = service_fn(move |request: Request<hyper::body::Incoming>| {
                    let answer = (exit.clone()).answer(request.map(Body::new), connection.clone());
                    async { Ok::<_, Infallible>(answer.await) }
                });
                let serving = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
                tokio::spawn((closed.clone()).run_until_cancelled_owned(serving.with_upgrades()));
            }
        }));
        guard
    }

    async fn answer(self, mut request: Request, connection: Connection) -> Response {
        let path = request.uri().path().to_owned();
        if request.method() == Method::CONNECT || request.uri().scheme().is_some() {
            return match connection.proxies {
                true => proxy::answer(&self.client, request, connection).await,
                false => StatusCode::FORBIDDEN.into_response(),
            };
        }
        if let (Some(model), Some(rest)) = (&self.model, path.strip_prefix(MODEL_PATH)) {
            return model.answer(rest, request).await;
        }
        let target = (path.strip_prefix(MCP_PATH)).and_then(|it| self.mcp.lock().get(it).cloned());
        match target {
            Some(Mcp::Own(router)) => {
                let Ok(response) = TowerToHyperService::new(router).call(request).await;
                response
            }
            Some(Mcp::Remote { url, headers }) => {
                request.headers_mut().extend(headers);
                proxy::relay(&self.client, url, request).await
            }
            None => StatusCode::NOT_FOUND.into_response(),
        }
    }
}

impl McpRoute {
    /// The URL for an agent that finds the exit at `address`.
    fn url(&self, address: SocketAddr) -> String {
        format!("http://{address}{MCP_PATH}{}", self.secret)
    }
}

impl Drop for McpRoute {
    fn drop(&mut self) {
        self.exit.mcp.lock().remove(&self.secret);
    }
}

/// A free loopback port for [`Exit::serve_loopback`], and its address.
pub(crate) async fn bind_loopback() -> io::Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

/// Text that cannot be guessed.
pub(crate) fn secret() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
