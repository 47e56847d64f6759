//! Envelopes for requests whose head never reaches a route.
//!
//! hyper hangs up on a head that is too slow, and gives one that is too large a reply with no body.
//! It has no hook for either, so both are answered here, on the bare connection.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::response::IntoResponse;
use specloom_runtime::uhp::{ApiError, VERSIONS};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};

/// The longest request line and headers.
pub(super) const HEAD_BYTES: usize = 64 << 10;
/// hyper's own limit. Setting another would cost every request an allocation.
const HEADERS: usize = 100;

pub(super) fn too_slow(limit: Duration) -> ApiError {
    let message = format!("The headers took longer than the limit of {} s.", limit.as_secs());
    ApiError::vendor(408, "specloom_request_timeout", message)
        .with_detail("max_seconds", limit.as_secs())
}

pub(super) fn too_large() -> ApiError {
    let message = format!(
        "The request's line and headers are over the limit of {HEAD_BYTES} bytes or {HEADERS} headers."
    );
    ApiError::vendor(431, "specloom_headers_too_large", message)
        .with_detail("max_bytes", HEAD_BYTES)
        .with_detail("max_headers", HEADERS)
}

/// Sends `error` as the connection's last reply.
pub(super) async fn send(
    mut socket: impl AsyncWrite + Unpin,
    error: ApiError,
) -> anyhow::Result<()> {
    let (head, body) = error.into_response().into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await?;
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

/// A connection that fails, with nothing sent, where hyper would write its own 431.
pub(super) struct Watched<S> {
    pub socket: S,
    pub is_too_large: bool,
    /// Whether bytes have come in since the last went out, so that the next begin a reply.
    is_owed_a_reply: bool,
}

impl<S> Watched<S> {
    pub(super) fn new(socket: S) -> Self {
        Self { socket, is_too_large: false, is_owed_a_reply: false }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = ready!(Pin::new(&mut self.socket).poll_read(cx, buffer));
        self.is_owed_a_reply = true;
        Poll::Ready(read)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<S> {
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if std::mem::take(&mut self.is_owed_a_reply)
            && let [head] = slices
            && matches!(head.get(..13), Some(b"HTTP/1.1 431 " | b"HTTP/1.0 431 "))
        {
            self.is_too_large = true;
            return Poll::Ready(Err(io::ErrorKind::InvalidInput.into()));
        }
        Pin::new(&mut self.socket).poll_write_vectored(cx, slices)
    }

    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
