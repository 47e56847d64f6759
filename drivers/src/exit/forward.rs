//! Passing one HTTP exchange on, streaming both ways.

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::header::{self, HeaderMap, HeaderName};
use axum::response::Response;
use reqwest::RequestBuilder;

/// Sends `request`'s headers and body with `upstream`, which has its method and URL.
pub(super) async fn forward(
    upstream: RequestBuilder,
    request: Request,
) -> reqwest::Result<Response> {
    let (mut parts, body) = request.into_parts();
    drop_hop_by_hop(&mut parts.headers);
    let mut upstream = upstream.headers(parts.headers);
    if !body.is_end_stream() {
        upstream = upstream.body(reqwest::Body::wrap_stream(body.into_data_stream()));
    }
    let mut response = axum::http::Response::from(upstream.send().await?).map(Body::new);
    drop_hop_by_hop(response.headers_mut());
    *response.version_mut() = parts.version;
    Ok(response)
}

fn drop_hop_by_hop(headers: &mut HeaderMap) {
    for name in [
        header::CONNECTION,
        header::HOST,
        header::PROXY_AUTHORIZATION,
        header::TE,
        header::TRANSFER_ENCODING,
        header::UPGRADE,
        HeaderName::from_static("keep-alive"),
        HeaderName::from_static("proxy-connection"),
    ] {
        headers.remove(name);
    }
}
