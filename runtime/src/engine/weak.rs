//! Hooks and harness sources that hold an [`Engine`](super::Engine) are added by weak reference.
//!
//! Otherwise each would keep the other, and the store's connections, for ever. Their owner keeps
//! them until the engine has stopped; once they are gone, they refuse.

use std::sync::{Arc, Weak};

use super::{Admission, EngineError, Finish, Harness, HarnessSource, Hook, Task};
use crate::auth::Principal;
use crate::driver::{Context, Failure, FailureKind, Sink, async_trait};

#[async_trait]
impl<H: Hook> Hook for Weak<H> {
    async fn admit(&self, admission: &mut Admission<'_>) -> Result<(), EngineError> {
        alive(self)?.admit(admission).await
    }

    async fn prepare(
        &self,
        task: &Task,
        harness: &Harness,
        context: &mut Context,
        sink: &Sink,
    ) -> Result<(), Failure> {
        let gone = || Failure::new(FailureKind::Unavailable, "The server is shutting down.");
        self.upgrade().ok_or_else(gone)?.prepare(task, harness, context, sink).await
    }

    async fn finish(&self, finish: &mut Finish<'_>) -> Result<(), EngineError> {
        alive(self)?.finish(finish).await
    }
}

#[async_trait]
impl<S: HarnessSource> HarnessSource for Weak<S> {
    async fn find(
        &self,
        principal: &Principal,
        id: &str,
    ) -> Result<Option<Arc<Harness>>, EngineError> {
        alive(self)?.find(principal, id).await
    }

    async fn list(&self, principal: &Principal) -> Result<Vec<Arc<Harness>>, EngineError> {
        alive(self)?.list(principal).await
    }
}

fn alive<T>(part: &Weak<T>) -> Result<Arc<T>, EngineError> {
    part.upgrade().ok_or(EngineError::Draining)
}
