//! Bytes that may arrive over time.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, io, mem};

use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, BoxStream, Stream, StreamExt};

/// Any error that can cross threads.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The bytes of a request, a reply or a part: held in memory, or streamed.
#[derive(Default)]
pub struct Body {
    pub(super) source: Source,
    pub(super) content_type: Option<String>,
    pub(super) length: Option<u64>,
}

pub(super) enum Source {
    Whole(Bytes),
    Stream(BoxStream<'static, Result<Bytes, BodyError>>),
}

impl Default for Source {
    fn default() -> Self {
        Self::Whole(Bytes::new())
    }
}

impl Body {
    /// A body that is sent as `chunks` yields it. An error cuts the message off.
    pub fn from_stream<B: Into<Bytes>, E: Into<BoxError>>(
        chunks: impl Stream<Item = Result<B, E>> + Send + 'static,
    ) -> Self {
        let chunks = chunks.map(|chunk| chunk.map(B::into).map_err(|e| BodyError::from(e.into())));
        Self { source: Source::Stream(chunks.boxed()), content_type: None, length: None }
    }

    /// Sets the `Content-Type`, in place of the one that the document names.
    #[must_use]
    pub fn with_content_type(self, content_type: impl Into<String>) -> Self {
        Self { content_type: Some(content_type.into()), ..self }
    }

    /// Sets the `Content-Length` of a stream, which must then yield exactly that many bytes.
    #[must_use]
    pub fn with_length(self, length: u64) -> Self {
        Self { length: Some(length), ..self }
    }

    /// The `Content-Type` that was set or received.
    pub fn content_type(&self) -> Option<&str> {
        self.content_type.as_deref()
    }

    /// The length in bytes, if it is known beforehand.
    pub fn length(&self) -> Option<u64> {
        self.length
    }

    /// Reads the rest of the body into memory.
    ///
    /// # Errors
    /// If it is longer than `limit` bytes, or is cut off.
    pub async fn bytes(mut self, limit: u64) -> Result<Bytes, BodyError> {
        // Most bodies come in one chunk, which is not copied.
        let mut first = Bytes::new();
        let mut joined = BytesMut::new();
        while let Some(chunk) = self.next().await.transpose()? {
            if (first.len() + joined.len() + chunk.len()) as u64 > limit {
                return Err(BodyError::TooLarge { limit });
            } else if first.is_empty() && joined.is_empty() {
                first = chunk;
            } else {
                joined.extend_from_slice(&mem::take(&mut first));
                joined.extend_from_slice(&chunk);
            }
        }
        Ok(if joined.is_empty() { first } else { joined.freeze() })
    }

    /// The same body, held in memory.
    pub(super) async fn buffered(mut self, limit: u64) -> Result<Self, BodyError> {
        let content_type = self.content_type.take();
        Ok(Self { content_type, ..Self::from(self.bytes(limit).await?) })
    }

    /// The bytes of a body that is held in memory.
    pub(super) fn whole(&self) -> &[u8] {
        match &self.source {
            Source::Whole(bytes) => bytes,
            Source::Stream(_) => &[],
        }
    }

    /// Whether the body has no bytes. Waits for the first of them, and keeps it.
    pub(super) async fn is_empty(&mut self) -> Result<bool, BodyError> {
        if let Some(length) = self.length {
            return Ok(length == 0);
        }
        while let Some(chunk) = self.next().await.transpose()? {
            if !chunk.is_empty() {
                let rest = Self { source: mem::take(&mut self.source), ..Self::default() };
                self.source = Source::Stream(stream::iter([Ok(chunk)]).chain(rest).boxed());
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Stream for Body {
    type Item = Result<Bytes, BodyError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let item = match &mut self.source {
            Source::Whole(bytes) => (!bytes.is_empty()).then(|| Ok(mem::take(bytes))),
            Source::Stream(chunks) => ready!(chunks.poll_next_unpin(cx)),
        };
        if !matches!(item, Some(Ok(_))) {
            self.source = Source::default();
        }
        Poll::Ready(item)
    }
}

impl From<Bytes> for Body {
    fn from(bytes: Bytes) -> Self {
        Self { length: Some(bytes.len() as u64), source: Source::Whole(bytes), content_type: None }
    }
}

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        Bytes::from(bytes).into()
    }
}

impl From<String> for Body {
    fn from(text: String) -> Self {
        Bytes::from(text).into()
    }
}

impl From<&'static str> for Body {
    fn from(text: &'static str) -> Self {
        Bytes::from(text).into()
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body")
            .field("content_type", &self.content_type)
            .field("length", &self.length)
            .finish_non_exhaustive()
    }
}

/// Why a body, or an item of one, could not be read.
#[derive(Debug)]
pub enum BodyError {
    /// It is longer than allowed.
    TooLarge {
        /// The most bytes allowed.
        limit: u64,
    },
    /// It does not have the documented form.
    Invalid(String),
    /// It was cut off.
    Transport(BoxError),
}

impl fmt::Display for BodyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge { limit } => write!(f, "the body is over the limit of {limit} bytes"),
            Self::Invalid(message) => f.write_str(message),
            Self::Transport(_) => f.write_str("the body was cut off"),
        }
    }
}

impl std::error::Error for BodyError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Transport(cause) => Some(cause.as_ref()),
            _ => None,
        }
    }
}

impl From<BoxError> for BodyError {
    fn from(error: BoxError) -> Self {
        error.downcast().map_or_else(Self::Transport, |error| *error)
    }
}

impl From<BodyError> for io::Error {
    fn from(error: BodyError) -> Self {
        let kind = match error {
            BodyError::TooLarge { .. } => io::ErrorKind::FileTooLarge,
            BodyError::Invalid(_) => io::ErrorKind::InvalidData,
            BodyError::Transport(_) => io::ErrorKind::UnexpectedEof,
        };
        Self::new(kind, error)
    }
}
