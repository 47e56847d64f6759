//! Connections: accepting them, TLS, and clients that are too slow.

mod refusal;

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::refusal::{HEAD_BYTES, Watched};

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
        let socket = TokioIo::new(Watched::new(socket));
        let mut connection = hyper::server::conn::http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.read_timeout)
            .max_header_size(HEAD_BYTES)
            // What one connection may buffer in each direction.
            .max_buf_size(HEAD_BYTES)
            .serve_connection(socket, TowerToHyperService::new(self.router.clone()));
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
        let Watched { mut socket, is_too_large, .. } = parts.io.into_inner();
        let error = match ended {
            _ if is_too_large => Some(refusal::too_large()),
            Err(error) if error.is_timeout() && !parts.read_buf.is_empty() => {
                Some(refusal::too_slow(self.read_timeout))
            }
            Err(_) => return,
            Ok(()) => None,
        };
        let farewell = Box::pin(timeout(self.read_timeout, async {
            if let Some(error) = error {
                refusal::send(&mut socket, error).await?;
            }
            // Closing on a refused request's unread bytes would reset the connection, and a client
            // that is still sending would lose the reply.
            anyhow::Ok(tokio::io::copy(&mut socket, &mut tokio::io::sink()).await?)
        }));
        // The client is past caring if this fails too.
        closing.run_until_cancelled(farewell).await;
    }
}
