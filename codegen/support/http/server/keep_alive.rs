//! Keeps proxies from closing a silent event stream.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};

use super::super::body::Body;
use super::super::events::Events;

impl<T> Events<T> {
    /// Sends a comment whenever nothing was sent for `interval`. Each chunk of encoded events
    /// must end at the end of a line.
    ///
    /// No blank line follows the comment, since some clients take one for an empty event.
    #[must_use]
    pub fn keep_alive(self, interval: Duration) -> Self {
        Self::encoded(Body::from_stream(stream::unfold(
            self.into_body(),
            move |mut body| async move {
                let comment = Some(Ok(Bytes::from_static(b": keep-alive\n")));
                let chunk = tokio::time::timeout(interval, body.next())
                    .await
                    .unwrap_or(comment)?;
                Some((chunk, body))
            },
        )))
    }
}
