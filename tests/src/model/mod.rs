//! A mock model provider. It speaks three vendors' streaming APIs, and picks its replies and tool
//! calls from what the prompt asks, so that real agents run whole turns with no network.

mod decide;
mod streams;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, routing};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use self::decide::{Action, decide};

/// The only key that the mock accepts.
pub const KEY: &str = "the-real-provider-key";

/// A running mock model. Dropping it stops it.
pub struct MockModel {
    /// Where it listens.
    pub address: SocketAddr,
    server: JoinHandle<()>,
}

impl MockModel {
    /// Starts one on a free loopback port.
    pub async fn start() -> Self {
        Self::paced(Duration::ZERO).await
    }

    /// Starts one that takes `pace` over each event of a reply.
    pub async fn paced(pace: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let router = Router::new()
            .fallback(routing::post(answer))
            .layer(DefaultBodyLimit::disable())
            .with_state(pace);
        Self {
            address: listener.local_addr().unwrap(),
            server: tokio::spawn(async {
                axum::serve(listener.tap_io(|it| drop(it.set_nodelay(true))), router).await.unwrap()
            }),
        }
    }

    /// The base URL, to which agents add `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The config keys that let the stand-in agent ask this model.
    pub fn harness_keys(&self) -> String {
        let env = "env = { MODEL_URL = '${MODEL_URL}', MODEL_KEY = '${MODEL_TOKEN}' }";
        format!("provider = {{ base_url = '{}', api_key = '{KEY}' }}\n{env}\n", self.url())
    }
}

impl Drop for MockModel {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(
    State(mut pace): State<Duration>,
    uri: Uri,
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Response {
    let refuse = |status: StatusCode, message: &str| {
        let error = json!({"type": "invalid_request_error", "message": message});
        (status, Json(json!({"type": "error", "error": error}))).into_response()
    };
    let shown = [header::AUTHORIZATION.as_str(), "x-api-key"].map(|name| headers.get(name));
    if !shown.iter().flatten().any(|it| it.as_bytes().ends_with(KEY.as_bytes())) {
        return refuse(StatusCode::UNAUTHORIZED, "wrong key");
    }
    let stream = match uri.path() {
        "/v1/chat/completions" => streams::chat,
        "/v1/messages" => streams::messages,
        "/v1/responses" => streams::responses,
        _ => return refuse(StatusCode::NOT_FOUND, "no such route"),
    };
    let body = match decide(&request) {
        // Some real providers repeat the key in their errors too.
        Action::Refuse => return refuse(StatusCode::BAD_REQUEST, &format!("no credit for {KEY}")),
        Action::Answer(answer) => stream(&request["model"], &answer),
        Action::Dawdle(answer) => {
            pace = pace.max(Duration::from_millis(100));
            stream(&request["model"], &answer)
        }
    };
    let events: Vec<_> = body.split_inclusive("\n\n").map(String::from).collect();
    let body =
        Body::from_stream(futures_util::stream::iter(events).then(move |event| async move {
            if !pace.is_zero() {
                tokio::time::sleep(pace).await;
            }
            Ok::<_, Infallible>(event)
        }));
    ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
}
