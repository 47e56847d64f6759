//! JSON Lines.

use std::io::BufRead;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use bytes::BytesMut;
use futures_util::stream::{self, Stream, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::body::{Body, BodyError};
use super::events::{ITEM_LIMIT, invalid};
use super::payload::{Incoming, Outgoing};
use super::rejection::{Rejection, from_json};

/// A stream of JSON values, one per line.
///
/// Reading goes on after a line that does not decode, and ends after any other error.
pub struct Lines<T> {
    splitter: Splitter,
    item: PhantomData<fn() -> T>,
}

impl<T> Lines<T> {
    /// Sends each of `items` as it comes.
    pub fn new(items: impl Stream<Item = T> + Send + 'static) -> Self
    where
        T: Serialize + 'static,
    {
        Self::encoded(Body::from_stream(items.map(|item| {
            let mut line = serde_json::to_vec(&item).map_err(invalid)?;
            line.push(b'\n');
            Ok::<_, BodyError>(line)
        })))
    }

    /// Lines that are already encoded. The bytes are passed on as they are.
    pub fn encoded(body: Body) -> Self {
        Self { splitter: Splitter { body, ..Splitter::default() }, item: PhantomData }
    }

    /// The bytes of the lines that have not been read.
    pub fn into_body(self) -> Body {
        let Splitter { body, held, .. } = self.splitter;
        if held.is_empty() {
            return body;
        }
        Body::from_stream(stream::iter([Ok(held.freeze())]).chain(body))
    }
}

#[derive(Default)]
struct Splitter {
    body: Body,
    held: BytesMut,
    /// How much of `held` is known to have no line end.
    searched: usize,
}

impl Splitter {
    fn poll_line(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<BytesMut, BodyError>>> {
        let error = loop {
            // Reading a slice cannot fail, and searches it many bytes at a time.
            self.searched += (&self.held[self.searched..]).skip_until(b'\n').unwrap_or_default();
            if self.held[..self.searched].ends_with(b"\n") {
                let length = mem::take(&mut self.searched);
                return Poll::Ready(Some(Ok(self.held.split_to(length))));
            }
            if self.searched as u64 > ITEM_LIMIT {
                break BodyError::TooLarge { limit: ITEM_LIMIT };
            }
            match ready!(self.body.poll_next_unpin(cx)) {
                Some(Ok(chunk)) => self.held.extend_from_slice(&chunk),
                Some(Err(error)) => break error,
                None if self.held.is_empty() => return Poll::Ready(None),
                None => self.held.extend_from_slice(b"\n"),
            }
        };
        *self = Self::default();
        Poll::Ready(Some(Err(error)))
    }
}

impl<T: DeserializeOwned> Stream for Lines<T> {
    type Item = Result<T, BodyError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while let Some(line) = ready!(self.splitter.poll_line(cx)?) {
            if !line.trim_ascii().is_empty() {
                return Poll::Ready(Some(from_json(&line).map_err(invalid)));
            }
        }
        Poll::Ready(None)
    }
}

impl<T> fmt::Debug for Lines<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lines").finish_non_exhaustive()
    }
}

impl Outgoing {
    /// JSON Lines.
    pub fn lines<T>(lines: Lines<T>) -> Self {
        Self::binary(lines.into_body())
    }
}

#[allow(clippy::missing_errors_doc)]
impl Incoming {
    /// JSON Lines.
    pub fn lines<T>(self) -> Result<Lines<T>, Rejection> {
        Ok(Lines::encoded(self.body))
    }
}
