//! How a turn ends.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Question;

/// The end of a turn that did not fail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The work is done; the answer is the text that went to the sink.
    Completed,
    /// The work is done, and this is its result.
    Returned(Value),
    /// The work stopped short.
    Incomplete(Shortfall),
    /// The work needs an answer, which the session's next task may bring.
    InputRequired(Question),
    /// The work was stopped on request.
    Cancelled,
}

/// Why work stopped short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortfall {
    /// The budget of tool-call rounds is spent.
    MaxSteps,
    /// The budget of time is spent.
    Timeout,
    /// The model reached its limit of tokens, or the output the server's limit of bytes.
    MaxOutputTokens,
    /// The model declined to go on.
    Refusal,
}

impl Shortfall {
    /// The word for it on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::MaxSteps => "max_steps",
            Self::Timeout => "timeout",
            Self::MaxOutputTokens => "max_output_tokens",
            Self::Refusal => "refusal",
        }
    }
}

/// Why a turn failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// The kind of cause.
    pub kind: FailureKind,
    /// A sentence that is safe to show to the client.
    pub message: String,
}

impl Failure {
    /// A failure with a message for the client.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

/// The kinds of cause for a [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The agent or function reported an error of its own.
    Harness,
    /// The agent cannot be started or reached, or has no room.
    Unavailable,
    /// The agent died, or the driver panicked.
    Crashed,
    /// The model's provider refused or failed.
    Provider,
    /// The agent stopped answering.
    Stalled,
    /// The task asks for something that this harness cannot do, or its input does not fit.
    Unsupported,
    /// The server could not read or save the turn's data.
    Storage,
    /// The server stopped, or lost its lease, in mid-turn.
    Interrupted,
}
