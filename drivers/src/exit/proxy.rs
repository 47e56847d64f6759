//! An HTTP proxy that dials only what the address rules permit.

use std::time::Duration;

use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper_util::rt::TokioIo;
use specloom_runtime::net::{AddressError, GuardedClient};
use tokio::io::copy_bidirectional;
use tokio::time::timeout;
use url::Url;

use super::Connection;
use super::forward::forward;

const CONNECT_WAIT: Duration = Duration::from_secs(30);

/// Answers a `CONNECT`, or a request for an absolute URL.
pub(super) async fn answer(client: &GuardedClient, request: Request, held: Connection) -> Response {
    let uri = request.uri().clone();
    if request.method() != Method::CONNECT {
        return match client.rules().check_url(&uri.to_string()).await {
            Ok(url) => relay(client, url, request).await,
            Err(error) => refusal(&error),
        };
    }
    let (Some(host), Some(port)) = (uri.host(), uri.port_u16()) else {
        return refusal(&AddressError::Malformed);
    };
    let mut remote = match timeout(CONNECT_WAIT, client.rules().connect(host, port)).await {
        Ok(Ok(remote)) => remote,
        Ok(Err(error)) => return refusal(&error),
        Err(_) => return StatusCode::GATEWAY_TIMEOUT.into_response(),
    };
    let _ = remote.set_nodelay(true);
    tokio::spawn(held.closed.clone().run_until_cancelled_owned(async move {
        let _held = held;
        if let Ok(agent) = hyper::upgrade::on(request).await {
            let _ = copy_bidirectional(&mut TokioIo::new(agent), &mut remote).await;
        }
    }));
    StatusCode::OK.into_response()
}

/// Passes `request` on to `url`.
pub(super) async fn relay(client: &GuardedClient, url: Url, request: Request) -> Response {
    match client.request(request.method().clone(), url) {
        Ok(upstream) => (forward(upstream, request).await).unwrap_or_else(|_| {
            (StatusCode::BAD_GATEWAY, "cannot reach the host\n").into_response()
        }),
        Err(error) => refusal(&error),
    }
}

fn refusal(error: &AddressError) -> Response {
    let status = match error {
        AddressError::Malformed => StatusCode::BAD_REQUEST,
        AddressError::Forbidden(_) => StatusCode::FORBIDDEN,
        _ => StatusCode::BAD_GATEWAY,
    };
    (status, format!("{error}\n")).into_response()
}
