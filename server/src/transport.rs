//! What holds for every request, whichever face serves it.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::STRICT_TRANSPORT_SECURITY;
use axum::middleware::{Next, from_fn};
use hyper::body::{Frame, SizeHint};
use specloom_generated::support::http::BodyError;
use tokio::time::{Sleep, sleep};

use crate::config::{Config, seconds};
use crate::observe;

pub(crate) fn wrap(router: Router, config: &Config) -> Router {
    let patience = seconds(config.limits.read_seconds);
    let secure = config.tls.is_some() || config.behind_tls_proxy;
    router.layer(from_fn(move |request: Request, next: Next| async move {
        let request = request.map(|body| match body.is_end_stream() {
            true => body,
            false => Body::new(Impatient { body, patience, pause: None }),
        });
        let mut response = observe::measure(request, next).await;
        if secure {
            let a_year = HeaderValue::from_static("max-age=31536000");
            response.headers_mut().insert(STRICT_TRANSPORT_SECURITY, a_year);
        }
        response
    }))
}

/// A body that fails, naming the limit, if its sender pauses for longer than `patience`.
struct Impatient {
    body: Body,
    patience: Duration,
    pause: Option<Pin<Box<Sleep>>>,
}

impl HttpBody for Impatient {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        let Self { body, patience, pause } = self.get_mut();
        if let Poll::Ready(frame) = Pin::new(body).poll_frame(cx) {
            *pause = None;
            return Poll::Ready(frame.map(|it| it.map_err(|it| BodyError::Transport(it.into()))));
        }
        ready!(pause.get_or_insert_with(|| Box::pin(sleep(*patience))).as_mut().poll(cx));
        let message = format!("the body paused beyond the limit of {} s", patience.as_secs());
        Poll::Ready(Some(Err(BodyError::Invalid(message))))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    /// With this, a body that says that it is too large is refused before it is read.
    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
