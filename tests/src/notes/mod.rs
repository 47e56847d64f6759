//! A small service on a generated router, which is fuzzed and timed.

pub mod bench;
mod by_hand;
mod service;

use std::sync::Arc;

use axum::Router;
use axum::serve::ListenerExt;
use specloom_tests_generated::notes::server;
use tokio::net::TcpListener;

/// The one bearer token that the service takes.
pub const TOKEN: &str = "example";

/// Which router to serve.
#[derive(clap::Args)]
pub struct Args {
    /// Serve the same routes written by hand in axum
    #[arg(long)]
    by_hand: bool,
}

/// The service, with no notes yet.
pub fn router() -> Router {
    server::router(Arc::new(service::Notes::default()), service::Gate)
}

/// Serves on a free loopback port, which it prints, until the process ends.
///
/// # Errors
/// If it cannot listen.
pub async fn run(args: Args) -> anyhow::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let router = if args.by_hand { by_hand::router() } else { router() };
    Ok(axum::serve(listener, router).await?)
}
