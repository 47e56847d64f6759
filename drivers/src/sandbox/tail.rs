//! The end of a process's output.

use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};

/// Reads `output` to its end, however long, and returns the last `keep` bytes as text.
pub(crate) async fn tail(mut output: impl AsyncRead + Unpin, keep: usize) -> String {
    let mut kept = VecDeque::new();
    let mut buffer = vec![0; 16 * 1024];
    while let Ok(read @ 1..) = output.read(&mut buffer).await {
        kept.extend(&buffer[..read]);
        kept.drain(..kept.len().saturating_sub(keep));
    }
    String::from_utf8_lossy(kept.make_contiguous()).into_owned()
}
