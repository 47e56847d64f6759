//! Stopping a task, wherever it runs.

use std::{sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::{
    Cursor, Ending, Engine, EngineError, Missing, Session, Status, Task,
    journal::{Journal, RETRY_PAUSE},
};
use crate::{
    auth::Principal,
    driver::{Outcome, SessionId, Taken, TaskId},
    store::{StoreError, Write, sql},
};

/// The topic on which a task to cancel is hinted. With no id, any task may be meant.
pub(super) const TOPIC: &str = "cancel";

/// How long a cancel waits for the task's end: a stop button must answer within a second.
const WAIT: Duration = Duration::from_millis(800);

impl Engine {
    /// Stops a task, and returns it once it has ended or after a short wait.
    ///
    /// The request is on disk by then. A task that has ended stays as it is.
    ///
    /// # Errors
    /// As for [`Engine::task`].
    pub async fn cancel(
        &self,
        principal: &Principal,
        id: TaskId,
    ) -> Result<Arc<Task>, EngineError> {
        self.stop(self.task(principal, id).await?).await
    }

    /// Stops whatever runs in a session, as [`Engine::cancel`] does.
    ///
    /// # Errors
    /// As for [`Engine::session`].
    pub async fn cancel_session(
        &self,
        principal: &Principal,
        id: SessionId,
    ) -> Result<Session, EngineError> {
        let session = self.session(principal, id).await?;
        if session.last.status.is_final() {
            return Ok(session);
        }
        self.stop_unchecked(session.last.id).await?;
        self.session(principal, id).await
    }

    pub(super) async fn stop_unchecked(&self, id: TaskId) -> Result<Arc<Task>, EngineError> {
        let task = self.load(id).await?.ok_or(Missing::Task)?;
        self.stop(Arc::new(task)).await
    }

    async fn stop(&self, mut task: Arc<Task>) -> Result<Arc<Task>, EngineError> {
        let id = task.id;
        if task.status == Status::Pending {
            let (_, input) = self.load_with_input(id).await?.ok_or(Missing::Task)?;
            let mut journal = Journal::new(self.clone(), None, task);
            let ending = Ending::new(Ok(Outcome::Cancelled));
            match journal.end(&input, Taken::default(), ending, Write::new()).await {
                Ok(()) => return Ok(journal.task()),
                // A node has just claimed it.
                Err(StoreError::Conflict) => {}
                Err(error) => return Err(error.into()),
            }
            task = Arc::new(self.load(id).await?.ok_or(Missing::Task)?);
        }
        if task.ending.is_some() {
            return Ok(task);
        }
        let log = self.log_of(task.clone(), Cursor::Notes(0)).await?;
        let mut write = Write::new();
        write.push(sql("UPDATE tasks SET cancel = 1 WHERE id = $1 AND ending IS NULL").bind(id));
        write.hint(TOPIC, id.to_string());
        self.stop_here(id);
        self.store().commit(write).await?;
        timeout(WAIT, log.finished()).await.unwrap_or(Ok(task))
    }

    /// Stops this node's turns when any node asks for it.
    pub(super) async fn hear_cancels(self) {
        let mut hints = self.store().listen_with_room(TOPIC, 1024);
        loop {
            while self.stop_flagged().await.is_err() {
                sleep(RETRY_PAUSE * 5).await;
            }
            while let Some(Ok(id)) = hints.next().await.map(|id| id.parse()) {
                self.stop_here(id);
            }
        }
    }

    async fn stop_flagged(&self) -> Result<(), StoreError> {
        let flagged = sql("SELECT id FROM tasks WHERE fence = $1 AND status < 2 AND cancel = 1");
        for row in self.store().all(flagged.bind(self.store().fence())).await? {
            self.stop_here(row.get(0)?);
        }
        Ok(())
    }
}
