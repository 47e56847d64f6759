//! What holds for every request, whichever face serves it.

use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::STRICT_TRANSPORT_SECURITY;
use axum::middleware::{Next, from_fn};
use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use specloom_generated::support::http::BodyError;

use crate::config::{Config, seconds};
use crate::observe;

pub(crate) fn wrap(router: Router, config: &Config) -> Router {
    let patience = seconds(config.limits.read_seconds);
    let secure = config.tls.is_some() || config.behind_tls_proxy;
    router.layer(from_fn(move |request: Request, next: Next| async move {
        let mut response =
            observe::measure(request.map(|body| impatient(body, patience)), next).await;
        if secure {
            let a_year = HeaderValue::from_static("max-age=31536000");
            response.headers_mut().insert(STRICT_TRANSPORT_SECURITY, a_year);
        }
        response
    }))
}

/// A body that fails, naming the limit, if its sender pauses for longer than `patience`.
fn impatient(body: Body, patience: Duration) -> Body {
    if body.is_end_stream() {
        return body;
    }
    let frames = stream::try_unfold(body, move |mut body| async move {
        let seconds = patience.as_secs();
        let paused =
            |_| BodyError::Invalid(format!("the body paused beyond the limit of {seconds} s"));
        let frame = tokio::time::timeout(patience, body.frame()).await.map_err(paused)?;
        let frame = frame.transpose().map_err(|cause| BodyError::Transport(cause.into()))?;
        Ok::<_, BodyError>(frame.map(|frame| (frame, body)))
    });
    Body::new(StreamBody::new(frames))
}
