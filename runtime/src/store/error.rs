//! What can go wrong in the store.

use std::{error::Error, io, sync::Arc};

/// Why the store did not do what was asked.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// A required statement changed no row; nothing was written.
    #[error("the data changed in the meantime")]
    Conflict,
    /// A counter or a blob would pass its limit; nothing was written.
    #[error("a limit would be passed")]
    OverLimit,
    /// The lease that fences the write is gone; nothing more can be written under it.
    #[error("this node lost its lease")]
    LeaseLost,
    /// The blob does not exist.
    #[error("the blob does not exist")]
    NoBlob,
    /// The database, disk or blob store is unreachable or full. A later try may work.
    #[error("storage is unavailable: {0}")]
    Away(Arc<dyn Error + Send + Sync>),
    /// The database refused the statement, or holds what this program cannot read.
    #[error("the database rejected the request: {0}")]
    Rejected(Arc<dyn Error + Send + Sync>),
    /// The store cannot be used as configured.
    #[error("{0}")]
    Setup(String),
    /// The store has been closed.
    #[error("the store is closed")]
    Closed,
}

impl StoreError {
    pub(crate) fn away(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Away(cause.into().into())
    }

    pub(crate) fn rejected(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Rejected(cause.into().into())
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        Self::away(error)
    }
}

impl From<object_store::Error> for StoreError {
    fn from(error: object_store::Error) -> Self {
        match error {
            object_store::Error::NotFound { .. } => Self::NoBlob,
            other => Self::away(other),
        }
    }
}
