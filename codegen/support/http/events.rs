//! Server-sent events.

use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use futures_util::stream::{BoxStream, Stream, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sse_stream::{Sse, SseByteStream};

use super::body::{Body, BodyError};
use super::payload::{Incoming, Outgoing};
use super::rejection::{Rejection, from_json};

/// The most bytes that one event or line may take.
pub(super) const ITEM_LIMIT: u64 = 64 << 20;

/// One message of an event stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event<T> {
    /// What its `data` holds.
    pub data: T,
    /// Its own `id`, which a client sends back as `Last-Event-ID`.
    pub id: Option<String>,
    /// Its `event` field.
    pub name: Option<String>,
    /// How many milliseconds a client should wait before it connects again.
    pub retry: Option<u64>,
}

impl<T> Event<T> {
    /// A message with nothing but data.
    pub fn new(data: T) -> Self {
        Self { data, id: None, name: None, retry: None }
    }

    /// Sets the `id` field.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Sets the `event` field.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }
}

/// An event's data as plain text, where the document does not say what it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data(pub String);

/// What an event's data can be: JSON of some type, or [`Data`].
pub trait EventData: Sized {
    /// The text to send.
    ///
    /// # Errors
    /// If the value has no JSON form.
    fn write(self) -> Result<String, BodyError>;

    /// The value of `text`, or `None` if the message is only a signal.
    fn read(text: String) -> Option<Result<Self, BodyError>>;
}

impl<T: Serialize + DeserializeOwned> EventData for T {
    fn write(self) -> Result<String, BodyError> {
        serde_json::to_string(&self).map_err(invalid)
    }

    fn read(text: String) -> Option<Result<Self, BodyError>> {
        // Servers open streams with empty data and close them with `[DONE]`. Neither is JSON.
        (!matches!(&*text, "" | "[DONE]")).then(|| from_json(text.as_bytes()).map_err(invalid))
    }
}

impl EventData for Data {
    fn write(self) -> Result<String, BodyError> {
        Ok(self.0)
    }

    fn read(text: String) -> Option<Result<Self, BodyError>> {
        Some(Ok(Self(text)))
    }
}

pub(super) fn invalid(error: impl fmt::Display) -> BodyError {
    BodyError::Invalid(error.to_string())
}

/// A stream of server-sent events whose data is `T`.
///
/// Reading goes on after an event that does not decode, and ends after any other error.
pub struct Events<T> {
    body: Body,
    messages: Option<BoxStream<'static, Result<Sse, BodyError>>>,
    item: PhantomData<fn() -> T>,
}

impl<T> Events<T> {
    /// Sends each of `events` as it comes. Lines end with LF.
    pub fn new(events: impl Stream<Item = Event<T>> + Send + 'static) -> Self
    where
        T: EventData + 'static,
    {
        Self::encoded(framed(events.map(|Event { data, id, name, retry }| {
            Ok(Sse { data: Some(data.write()?), id, event: name, retry })
        })))
    }

    /// Events that are already framed. The bytes are passed on as they are.
    pub fn encoded(body: Body) -> Self {
        Self { body, messages: None, item: PhantomData }
    }

    /// The bytes of the events that have not been read.
    pub fn into_body(self) -> Body {
        self.messages.map_or(self.body, framed)
    }
}

fn framed(messages: impl Stream<Item = Result<Sse, BodyError>> + Send + 'static) -> Body {
    Body::from_stream(messages.map(|message| message?.encode().map_err(invalid)))
}

fn parsed(body: Body) -> BoxStream<'static, Result<Sse, BodyError>> {
    // The parser asks for a chunk only when it has used up the last, so this is what it holds.
    let held = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&held);
    let chunks = body.map(move |chunk| {
        let chunk = chunk?;
        if counter.fetch_add(chunk.len() as u64, Relaxed) > ITEM_LIMIT {
            return Err(BodyError::TooLarge { limit: ITEM_LIMIT });
        }
        Ok(chunk)
    });
    let messages = SseByteStream::new(chunks).map(move |message| {
        held.store(0, Relaxed);
        message.map_err(|error| match error {
            sse_stream::Error::Body(cause) => cause.into(),
            error => invalid(error),
        })
    });
    messages.boxed()
}

impl<T: EventData> Stream for Events<T> {
    type Item = Result<Event<T>, BodyError>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { body, messages, .. } = self.get_mut();
        let messages = messages.get_or_insert_with(|| parsed(mem::take(body)));
        while let Some(Sse { data, id, event, retry }) = ready!(messages.poll_next_unpin(cx)?) {
            if let Some(data) = data.and_then(T::read) {
                return Poll::Ready(Some(data.map(|data| Event { data, id, name: event, retry })));
            }
        }
        Poll::Ready(None)
    }
}

impl<T> fmt::Debug for Events<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}

impl Outgoing {
    /// Server-sent events.
    pub fn events<T>(events: Events<T>) -> Self {
        Self::binary(events.into_body())
    }
}

#[allow(clippy::missing_errors_doc)]
impl Incoming {
    /// Server-sent events.
    pub fn events<T>(self) -> Result<Events<T>, Rejection> {
        Ok(Events::encoded(self.body))
    }
}
