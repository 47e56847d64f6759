//! Why a call failed.

use std::fmt;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use super::super::body::BodyError;
use super::call::Response;

/// Anything but a documented success. `E` is the operation's documented error body.
#[derive(Debug)]
pub enum Error<E> {
    /// The server answered with an error whose body the document describes.
    Documented(Box<Response<E>>),
    /// The server answered with a status or a body that the document does not describe.
    Undocumented(Box<Response<Bytes>>),
    /// The server answered with a documented success, but its body has another form.
    Decode {
        /// The reply as it came.
        response: Box<Response<Bytes>>,
        /// What is wrong with it.
        message: String,
    },
    /// No reply came.
    Transport(reqwest::Error),
    /// The reply's body was cut off or is over the limit.
    Body(BodyError),
    /// Nothing was sent.
    Request(InvalidRequest),
}

impl<E> Error<E> {
    /// The status of the reply, if a whole one came.
    pub fn status(&self) -> Option<StatusCode> {
        self.head().map(|(status, _)| status)
    }

    /// The headers of the reply, if a whole one came.
    pub fn headers(&self) -> Option<&HeaderMap> {
        self.head().map(|(_, headers)| headers)
    }

    fn head(&self) -> Option<(StatusCode, &HeaderMap)> {
        match self {
            Self::Documented(response) => Some((response.status, &response.headers)),
            Self::Undocumented(response) | Self::Decode { response, .. } => {
                Some((response.status, &response.headers))
            }
            Self::Transport(_) | Self::Body(_) | Self::Request(_) => None,
        }
    }
}

impl<E: fmt::Debug> fmt::Display for Error<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Documented(it) => write!(f, "the server answered {}: {:?}", it.status, it.body),
            Self::Undocumented(it) if it.body.is_empty() => {
                write!(f, "the server answered {}", it.status)
            }
            Self::Undocumented(it) => {
                let start = String::from_utf8_lossy(&it.body[..it.body.len().min(300)]);
                write!(f, "the server answered {}: {start:?}", it.status)
            }
            Self::Decode { response, message } => {
                write!(f, "the server answered {}, but {message}", response.status)
            }
            Self::Transport(cause) => cause.fmt(f),
            Self::Body(cause) => cause.fmt(f),
            Self::Request(cause) => cause.fmt(f),
        }
    }
}

impl<E: fmt::Debug> std::error::Error for Error<E> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Transport(cause) => cause.source(),
            Self::Body(cause) => cause.source(),
            _ => None,
        }
    }
}

/// A URL or an argument that cannot be put into a request without changing its meaning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidRequest(pub(super) String);

impl fmt::Display for InvalidRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for InvalidRequest {}
