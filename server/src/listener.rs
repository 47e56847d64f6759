//! Connections: accepting them, TLS, and clients that are too slow.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::response::IntoResponse;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use specloom_runtime::uhp::{ApiError, VERSIONS};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// The longest request head. It also caps what one connection buffers in each direction.
const BUFFER_BYTES: usize = 64 << 10;

pub(crate) fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    // The usual backlog of 128 drops connections when many clients come back at once.
    socket.listen(4096)
}

/// How connections are served.
pub(crate) struct Connections {
    pub router: Router,
    pub tls: watch::Receiver<Option<TlsAcceptor>>,
    pub read_timeout: Duration,
    pub closing: CancellationToken,
}

impl Connections {
    /// Serves at most `most` connections at once until `closing`, then waits for their replies.
    pub async fn accept(self, mut listener: TcpListener, most: usize) {
        let this = Arc::new(self);
        let room = Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS)));
        let open = TaskTracker::new();
        let accepting = async {
            while let Ok(permit) = room.clone().acquire_owned().await {
                let (socket, _) = axum::serve::Listener::accept(&mut listener).await;
                let this = this.clone();
                open.spawn(async move {
                    this.connection(socket).await;
                    drop(permit);
                });
            }
        };
        this.closing.run_until_cancelled(accepting).await;
        drop(listener);
        open.close();
        open.wait().await;
    }

    async fn connection(&self, socket: TcpStream) {
        let tls = self.tls.borrow().clone();
        let Some(tls) = tls else {
            return self.requests(socket).await;
        };
        // Boxed, so that plain connections do not carry room for TLS state.
        Box::pin(async {
            if let Ok(Ok(socket)) = timeout(self.read_timeout, tls.accept(socket)).await {
                self.requests(socket).await;
            }
        })
        .await;
    }

    async fn requests(&self, socket: impl AsyncRead + AsyncWrite + Unpin) {
        let mut connection = hyper::server::conn::http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.read_timeout)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(socket), TowerToHyperService::new(self.router.clone()));
        // A child token has its own lock, which is taken on every poll.
        let closing = self.closing.child_token();
        let served = poll_fn(|cx| Pin::new(&mut connection).poll(cx));
        let ended = match closing.run_until_cancelled(served).await {
            Some(ended) => ended,
            None => {
                Pin::new(&mut connection).graceful_shutdown();
                (&mut connection).await
            }
        };
        let parts = connection.into_parts();
        if ended.is_err_and(|error| error.is_timeout()) && !parts.read_buf.is_empty() {
            let refusal = Box::pin(refuse_slow_headers(parts.io.into_inner(), self.read_timeout));
            // The client is past caring if this fails too.
            let _ = timeout(self.read_timeout, refusal).await;
        }
    }
}

/// hyper just hangs up on a head that never completes; this says why first.
async fn refuse_slow_headers(
    mut socket: impl AsyncWrite + Unpin,
    limit: Duration,
) -> anyhow::Result<()> {
    let message = format!("The headers took longer than the limit of {} s.", limit.as_secs());
    let error = ApiError::vendor(408, "specloom_request_timeout", message);
    let (head, body) =
        error.with_detail("max_seconds", limit.as_secs()).into_response().into_parts();
    let body = axum::body::to_bytes(body, BUFFER_BYTES).await?;
    let head = format!(
        "HTTP/1.1 {}\r\ncontent-type: application/json\r\nuhp-version: {}\r\n\
         content-length: {}\r\nconnection: close\r\n\r\n",
        head.status,
        VERSIONS[0],
        body.len()
    );
    socket.write_all(&[head.as_bytes(), &body].concat()).await?;
    Ok(socket.shutdown().await?)
}
