//! Why the engine refuses.

use std::error::Error;

use crate::store::StoreError;

/// Why the engine did not do what was asked. Each face turns this into its own envelope.
#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    /// The object does not exist, or is another principal's.
    #[error("no such {0}")]
    NotFound(Missing),
    /// The session has an unfinished task.
    #[error("a task is running in this session")]
    SessionBusy,
    /// The task to continue is gone, and older than the retention period.
    #[error("the session has expired")]
    SessionExpired,
    /// The task names one harness and its session another.
    #[error("the session belongs to another harness")]
    HarnessMismatch,
    /// The idempotency key came first with another request.
    #[error("the idempotency key was used for a different request")]
    IdempotencyMismatch,
    /// The task to branch from is unfinished or imported, or its files were not saved.
    #[error("that task cannot be branched from")]
    BranchUnavailable,
    /// The question is not the one on which the session stands.
    #[error("that question is not waiting for an answer")]
    InputNotPending,
    /// The question has waited too long.
    #[error("that question has expired")]
    InputExpired,
    /// The answer does not fit the question, which still waits.
    #[error("the answer does not fit the question")]
    InputInvalid,
    /// The task to resume was not interrupted, or is not its session's last.
    #[error("that task cannot be resumed")]
    ResumeNotPending,
    /// The principal has as many unfinished tasks as it may.
    #[error("a principal may have {limit} unfinished tasks at most")]
    TooManyTasks {
        /// How many that is.
        limit: u32,
    },
    /// A file is too large.
    #[error("a file may have {limit} bytes at most")]
    FileTooLarge {
        /// The most bytes.
        limit: u64,
    },
    /// A part of the request cannot be used.
    #[error("{message}")]
    Invalid {
        /// Which part.
        field: &'static str,
        /// What is wrong with it.
        message: String,
    },
    /// A hook refused the task, in its own face's terms.
    #[error("{0}")]
    Refused(Box<dyn Error + Send + Sync>),
    /// This node takes no more tasks.
    #[error("the server is shutting down")]
    Draining,
    /// The task needs the blob store, which is away. A later try may work.
    #[error("the blob store is unavailable")]
    BlobsAway(#[source] StoreError),
    /// The store failed. A later try may work.
    #[error(transparent)]
    Unavailable(#[from] StoreError),
}

/// The kind of object that was not found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Missing {
    /// A task.
    #[error("task")]
    Task,
    /// A session.
    #[error("session")]
    Session,
    /// A harness.
    #[error("harness")]
    Harness,
    /// An upload or an artifact.
    #[error("file")]
    File,
}

impl From<Missing> for EngineError {
    fn from(missing: Missing) -> Self {
        Self::NotFound(missing)
    }
}
