//! The error codes that the transport defines.

use super::wire::SynapseError;

/// A code of the transport's own. Any other error has its HTTP status as its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// The callback endpoint stayed unreachable, or did not answer with 2xx.
    CallbackFailed = 4001,
    /// The task did not end before the caller's deadline.
    PollingTimeout = 4002,
    /// The callback endpoint is missing, malformed or forbidden.
    InvalidCallbackEndpoint = 4003,
    /// The mode is unknown, or cannot do what is asked of it.
    ModeNotSupported = 4004,
    /// A stream lacks a chunk.
    StreamSequenceGap = 4005,
}

impl Code {
    /// The code of `error`, if it is one of the transport's own.
    pub fn of(error: &SynapseError) -> Option<Self> {
        [
            Self::CallbackFailed,
            Self::PollingTimeout,
            Self::InvalidCallbackEndpoint,
            Self::ModeNotSupported,
            Self::StreamSequenceGap,
        ]
        .into_iter()
        .find(|code| *code as i64 == error.code)
    }

    /// An error with this code.
    pub fn error(self, message: impl Into<String>) -> SynapseError {
        SynapseError::new(self as i64, message)
    }
}
