//! What operators watch: logs, health and metrics.

use std::io::IsTerminal;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request};
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use specloom_runtime::auth::Tokens;
use specloom_runtime::engine::Engine;
use specloom_runtime::uhp::ApiError;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::{LevelFilter, filter_fn};
use tracing_subscriber::prelude::*;

/// Logs to stderr, a line at a time and unbuffered, so that a kill loses none.
pub(crate) fn start_logging() {
    let wanted =
        EnvFilter::builder().with_default_directive(LevelFilter::INFO.into()).from_env_lossy();
    // Below warnings, libraries log whole messages and headers, which hold prompts and tokens.
    let safe = filter_fn(|line| {
        line.target().starts_with("specloom") || *line.level() <= LevelFilter::WARN
    });
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_ansi(colour);
    tracing_subscriber::registry().with(wanted).with(safe).with(lines).init();
}

/// The process's metrics. There is one recorder however many servers it holds.
static METRICS: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    const SECONDS: &[f64] = &[0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 300.0, 1800.0];
    let builder = PrometheusBuilder::new().set_buckets(SECONDS).expect("there are buckets");
    let recorder = builder.build_recorder();
    let handle = recorder.handle();
    // An application that embeds the server keeps a recorder that it already has.
    let _ = metrics::set_global_recorder(recorder);
    handle
});

/// Starts recording. The future folds samples into buckets, so they do not pile up unscraped.
pub(crate) fn start_metrics() -> impl Future<Output = ()> {
    let metrics = &*METRICS;
    async {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            metrics.run_upkeep();
        }
    }
}

/// `/health`, for anyone, and `/metrics`, for the holder of any token.
pub(crate) fn routes(engine: Engine, tokens: Tokens) -> Router {
    let health = async move || {
        engine.health().await?;
        Ok::<_, ApiError>(Json(serde_json::json!({"status": "ok"})))
    };
    let metrics = async move |request: Parts| {
        tokens.authenticate(&request)?;
        Ok::<_, ApiError>(METRICS.render())
    };
    Router::new().route("/health", get(health)).route("/metrics", get(metrics))
}

/// Times a request up to its reply's headers. Only the route's pattern is recorded: a path may
/// hold a share's secret id.
pub(crate) async fn measure(request: Request, next: Next) -> Response {
    let Some(route) = request.extensions().get::<MatchedPath>().cloned() else {
        return next.run(request).await;
    };
    let (method, started) = (request.method().clone(), Instant::now());
    let response = next.run(request).await;
    let (route, status, took) = (route.as_str(), response.status(), started.elapsed());
    tracing::debug!(%method, route, status = status.as_u16(), ?took, "request");
    // A made-up method is refused with 405, and must not mint a series of its own.
    let method = if status == 405 { "other" } else { method.as_str() };
    let labels = [("method", method), ("route", route), ("status", status.as_str())];
    let labels = labels.map(|(name, value)| (name, value.to_owned()));
    metrics::histogram!("specloom_http_request_seconds", &labels).record(took);
    response
}
