//! Why a call gave no result.

use std::io;

use specloom_generated::support::http;

use crate::synapse::wire::{SynapseError, TaskStatusResponse};
use crate::synapse::{Code, StreamError};

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a call gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request was refused.
    #[error("refused with code {}: {}", .0.code, .0.message)]
    Refused(SynapseError),
    /// The task ran and failed.
    #[error("task {task} failed with code {}: {}", .error.code, .error.message)]
    Failed {
        /// The task's id.
        task: String,
        /// Why it failed.
        error: SynapseError,
    },
    /// The task was cancelled.
    #[error("task {task} was cancelled")]
    Cancelled {
        /// The task's id.
        task: String,
    },
    /// The timeout passed: code 4002. The task may still be running.
    #[error("the task did not end in time (code 4002)")]
    Timeout {
        /// The task's id, if the server had told it by then.
        task: Option<String>,
    },
    /// The stream did not arrive whole. A gap that could not be refilled is code 4005.
    #[error("task {task}: {cause}")]
    Stream {
        /// The task's id.
        task: String,
        /// What is wrong.
        cause: StreamError,
    },
    /// The server could not be reached, or a proxy answered for it.
    #[error("cannot reach the server")]
    Unreachable(#[source] Cause),
    /// An argument cannot be sent, or a reply is not Synapse.
    #[error(transparent)]
    Invalid(Cause),
    /// The stream could not be written to its destination.
    #[error("cannot write the stream")]
    Write(#[from] io::Error),
}

impl Error {
    /// The Synapse code, if the error has one: 4001 to 4005, or an HTTP status.
    pub fn code(&self) -> Option<i64> {
        match self {
            Self::Refused(error) | Self::Failed { error, .. } => Some(error.code),
            Self::Timeout { .. } => Some(Code::PollingTimeout as i64),
            Self::Stream { cause: StreamError::Gap(_), .. } => Some(Code::StreamSequenceGap as i64),
            _ => None,
        }
    }

    pub(super) fn invalid(cause: impl Into<Cause>) -> Self {
        Self::Invalid(cause.into())
    }

    /// Whether the same request may work later.
    pub(super) fn is_passing(&self) -> bool {
        match self {
            Self::Refused(error) => passes(error.code),
            other => matches!(other, Self::Unreachable(_)),
        }
    }
}

fn passes(status: i64) -> bool {
    matches!(status, 408 | 429 | 502..=504)
}

impl From<http::Error<TaskStatusResponse>> for Error {
    fn from(error: http::Error<TaskStatusResponse>) -> Self {
        if let http::Error::Documented(reply) = &error
            && let Some(refusal) = &reply.body.error
        {
            return Self::Refused(refusal.clone());
        }
        let unreachable = match &error {
            http::Error::Transport(_) | http::Error::Body(http::BodyError::Transport(_)) => true,
            other => (other.status()).is_some_and(|status| passes(status.as_u16().into())),
        };
        match unreachable {
            true => Self::Unreachable(error.into()),
            false => Self::invalid(error),
        }
    }
}
