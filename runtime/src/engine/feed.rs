//! Following all of a principal's tasks on one harness.

use std::collections::{HashSet, VecDeque};

use super::{Cursor, Engine, EngineError, Log, log::apart};
use crate::{
    auth::Principal,
    driver::TaskId,
    store::{Listener, StoreError, sql},
};

/// How many new tasks a feed may fall behind.
const BACKLOG: usize = 1024;

/// The tasks of a harness: those unfinished when it was opened, then each new one on any node.
pub struct Feed {
    engine: Engine,
    principal: Principal,
    hints: Listener,
    waiting: VecDeque<TaskId>,
    /// Tasks that were found at the start, and may be hinted as well.
    found: HashSet<TaskId>,
}

/// The topic on which each new task's id is hinted.
pub(super) fn topic(principal: &Principal, harness: &str) -> String {
    [harness, "/", principal.as_str()].concat()
}

impl Engine {
    /// Opens the feed of a harness.
    ///
    /// # Errors
    /// As for [`Engine::harness`].
    pub async fn feed(&self, principal: &Principal, harness: &str) -> Result<Feed, EngineError> {
        self.harness(principal, harness).await?;
        let store = self.store();
        let hints = store.listen_with_room(topic(principal, harness), BACKLOG);
        let unfinished = sql("SELECT id FROM tasks
            WHERE principal = $1 AND hidden = 0 AND status IN (0, 1) AND harness = $2");
        let rows = store.all(unfinished.bind(principal).bind(harness)).await?;
        let ids = rows.iter().map(|row| row.get(0));
        let mut ids: Vec<TaskId> = ids.collect::<Result<_, _>>()?;
        ids.sort_unstable();
        Ok(Feed {
            engine: self.clone(),
            principal: principal.clone(),
            hints,
            found: ids.iter().copied().collect(),
            waiting: ids.into(),
        })
    }
}

impl Feed {
    /// Waits for the next task, and opens its log at the start. Dropping the future loses nothing.
    ///
    /// # Errors
    /// If the store is away, or tasks may have been missed.
    pub async fn next(&mut self) -> Result<Log, EngineError> {
        loop {
            let Some(&id) = self.waiting.front() else {
                let missed = || StoreError::away("a feed may have missed tasks");
                let id = self.hints.next().await.ok_or_else(missed)?.parse().ok();
                self.waiting.extend(id.filter(|id| !self.found.remove(id)));
                continue;
            };
            let (engine, principal) = (self.engine.clone(), self.principal.clone());
            let log =
                apart(async move { engine.log(&principal, id, Cursor::Entry(0)).await }).await;
            self.waiting.pop_front();
            if !matches!(log, Err(EngineError::NotFound(_))) {
                return log;
            }
        }
    }
}
