//! How a module takes part in every task.

use std::sync::Arc;

use super::{Engine, EngineError, Harness, Input, Task};
use crate::{
    driver::{Context, Failure, Sink, async_trait},
    store::Write,
};

/// Acts at the three moments of a task. Hooks run in the order in which they were added.
#[async_trait]
pub trait Hook: Send + Sync + 'static {
    /// Before the task exists: may refuse it, edit its request, and write in the commit that
    /// creates it. After a [conflict](crate::store::StoreError::Conflict) it is asked again.
    async fn admit(&self, _admission: &mut Admission<'_>) -> Result<(), EngineError> {
        Ok(())
    }

    /// Before the driver runs, on the node that runs it: may add to the context, or fail the turn.
    async fn prepare(
        &self,
        _task: &Task,
        _harness: &Harness,
        _context: &mut Context,
        _sink: &Sink,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// When the task ends, however it ends: may write in the commit of its final status.
    ///
    /// If this fails, or the database refuses what it wrote, the task ends without it.
    async fn finish(&self, _finish: &mut Finish<'_>) -> Result<(), EngineError> {
        Ok(())
    }
}

/// A task that is about to be created.
#[non_exhaustive]
pub struct Admission<'a> {
    /// The task. Only its request may be changed.
    pub task: &'a mut Task,
    /// Its input.
    pub input: &'a Input,
    /// What will run it.
    pub harness: &'a Harness,
    /// The last turn of its session, or the turn that it branches from.
    pub previous: Option<&'a Task>,
    /// The commit that creates it.
    pub write: &'a mut Write,
}

/// A task that is about to get its final status.
#[non_exhaustive]
pub struct Finish<'a> {
    /// The task with its ending. Only its request's `meta` may be changed.
    pub task: &'a mut Task,
    /// Its input.
    pub input: &'a Input,
    /// The commit that ends it.
    pub write: &'a mut Write,
}

impl Engine {
    /// Lets `hook` act on every task from now on.
    pub fn add_hook(&self, hook: Arc<dyn Hook>) {
        let mut hooks = self.0.hooks.lock();
        *hooks = hooks.iter().cloned().chain([hook]).collect();
    }

    pub(super) fn hooks(&self) -> Arc<[Arc<dyn Hook>]> {
        self.0.hooks.lock().clone()
    }
}
