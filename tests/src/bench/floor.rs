//! The least that axum can do for a read and for a stream.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Context;
use axum::body::Body;
use axum::extract;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use sqlx::ConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use tokio::process::{Child, Command};
use tokio::sync::Mutex;

use crate::harness::{listening, program};

const CONNECTIONS: usize = 4;

/// What the floor serves.
#[derive(clap::Args)]
pub struct Args {
    /// Answer a read of a response with its row in this database
    #[arg(long)]
    database: Option<PathBuf>,
    /// Answer a task with the events in this file, each as a piece of its own
    #[arg(long)]
    events: Option<PathBuf>,
}

/// Serves on a free loopback port.
pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut router = axum::Router::new();
    if let Some(file) = args.database {
        // Not sqlx's pool, whose check of each returned connection would lower the floor.
        let mut connections = Vec::new();
        for _ in 0..CONNECTIONS {
            connections
                .push(Mutex::new(SqliteConnectOptions::new().filename(&file).connect().await?));
        }
        let connections: &[_] = connections.leak();
        let read = async move |extract::Path(id): extract::Path<String>| {
            static TURN: AtomicUsize = AtomicUsize::new(0);
            let mut connection = connections[TURN.fetch_add(1, Relaxed) % CONNECTIONS].lock().await;
            let query = sqlx::query_scalar::<_, String>("SELECT ending FROM tasks WHERE id = $1");
            query
                .bind(id)
                .fetch_one(&mut *connection)
                .await
                .map_err(|_| axum::http::StatusCode::NOT_FOUND)
        };
        router = router.route("/v1/responses/resp_{id}", get(read));
    }
    if let Some(file) = args.events {
        let events: &str = std::fs::read_to_string(file)?.leak();
        let events: &[Bytes] =
            events.split_inclusive("\n\n").map(Bytes::from).collect::<Vec<_>>().leak();
        let send = async move |_: Bytes| {
            let body = Body::from_stream(
                stream::iter(events).map(|event| Ok::<_, Infallible>(event.clone())),
            );
            ([(CONTENT_TYPE, "text/event-stream")], body)
        };
        router = router.route("/v1/responses", post(send));
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|socket| socket.set_nodelay(true).expect("it is a TCP socket"));
    Ok(axum::serve(listener, router).await?)
}

/// Starts a floor as a process, and gives its URL.
pub(crate) async fn start(flag: &str, file: &Path) -> anyhow::Result<(Child, String)> {
    let mut command = Command::new(program());
    command.args(["server-floor", flag]).arg(file).kill_on_drop(true);
    listening(&mut command).await.context("the floor did not start")
}
