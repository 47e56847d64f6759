//! Why a call failed, sorted by what a caller may conclude.

use std::fmt::Display;
use std::time::Duration;

use reqwest::header::RETRY_AFTER;
use specloom_generated::support::http::{self, BodyError, BoxError};
use specloom_generated::uhp::ErrorEnvelope;

use crate::uhp::{ApiError, ErrorCode};

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The server answered with an error envelope.
    #[error("{error}")]
    Refused {
        /// What it said.
        error: ApiError,
        /// How long it asked the client to wait.
        retry_after: Option<Duration>,
    },
    /// No connection was made, so the server has not seen the request.
    #[error("cannot reach the server")]
    Unreachable(#[source] BoxError),
    /// The request may have been carried out, and a task may still be running.
    #[error("the connection to the server was lost")]
    Lost(#[source] BoxError),
    /// The answer is not UHP. It may be a proxy's.
    #[error("{message}")]
    Unexpected {
        /// Its HTTP status, unless the fault is in a stream.
        status: Option<u16>,
        /// What is wrong with it.
        message: String,
    },
    /// The request could not be built, so nothing was sent.
    #[error("{0}")]
    Invalid(String),
}

impl ClientError {
    /// The standard code with which the server refused, if it did.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Refused { error, .. } => error.code(),
            _ => None,
        }
    }

    pub(super) fn invalid(message: impl Display) -> Self {
        Self::Invalid(message.to_string())
    }

    pub(super) fn unexpected(message: impl Display) -> Self {
        Self::Unexpected { status: None, message: message.to_string() }
    }
}

impl From<http::Error<ErrorEnvelope>> for ClientError {
    fn from(error: http::Error<ErrorEnvelope>) -> Self {
        match error {
            http::Error::Documented(reply) => {
                let seconds =
                    reply.headers.get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
                let error =
                    ApiError { status: reply.status.as_u16(), error: Box::new(reply.body.error) };
                Self::Refused { error, retry_after: seconds.map(Duration::from_secs) }
            }
            http::Error::Undocumented(_) | http::Error::Decode { .. } => Self::Unexpected {
                status: error.status().map(u16::from),
                message: error.to_string(),
            },
            http::Error::Transport(cause) if cause.is_builder() => Self::invalid(cause),
            http::Error::Transport(cause) if cause.is_connect() => Self::Unreachable(cause.into()),
            http::Error::Transport(cause) => Self::Lost(cause.into()),
            http::Error::Body(cause) => cause.into(),
            http::Error::Request(cause) => Self::invalid(cause),
        }
    }
}

impl From<BodyError> for ClientError {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::Transport(cause) => Self::Lost(cause),
            other => Self::unexpected(other),
        }
    }
}
