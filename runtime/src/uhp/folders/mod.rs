//! Folders whose contents a caller chose: the paths inside them, and their copies on this node.

mod cache;
mod path;

pub(crate) use cache::{Cache, Scratch};
pub(crate) use path::{parents, relative};

/// Runs work on files away from the async threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}
