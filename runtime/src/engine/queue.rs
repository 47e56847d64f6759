//! Tasks that found no room wait in the database, oldest first, for any node that has some.

use std::sync::Arc;

use tokio::{
    sync::OwnedSemaphorePermit,
    time::{sleep, timeout},
};

use super::{
    Engine, EngineError, Harness, Input, Task,
    journal::RETRY_PAUSE,
    rows::{self, columns},
    run::{Carried, Run, unstored},
};
use crate::{
    driver::{Failure, FailureKind},
    store::{StoreError, Write, sql},
};

/// The topic on which a queued task is hinted.
pub(super) const TOPIC: &str = "queue";

/// The most tasks that one commit claims.
const BATCH: usize = 256;

impl Engine {
    pub(super) async fn run_queue(self) {
        let (mut hints, draining) = (self.store().listen_with_room(TOPIC, 1), self.draining());
        while !draining.is_cancelled() {
            // The store logs its own outages.
            let wait = match self.claim_queued().await {
                Ok(0) => self.limits().lease,
                Ok(_) => continue,
                Err(_) => RETRY_PAUSE * 5,
            };
            let hinted = timeout(wait, hints.changed());
            draining.run_until_cancelled(hinted).await;
        }
    }

    /// Waits for room if tasks are queued, starts some, and returns how many it saw.
    async fn claim_queued(&self) -> Result<usize, StoreError> {
        let count = sql("SELECT count(*) FROM (
            SELECT 1 FROM tasks WHERE fence = 0 AND status < 2 LIMIT $1) AS queued");
        let count = self.store().optional(count.bind(BATCH)).await?;
        let queued: usize = count.map_or(Ok(0), |row| row.get(0))?;
        if queued == 0 {
            return Ok(0);
        }
        // Waiting here puts the queue ahead of new tasks, which only try for a permit.
        let first = self.0.room.clone().acquire_owned();
        let Some(Ok(first)) = self.0.draining.run_until_cancelled(first).await else {
            return Ok(0);
        };
        let more = std::iter::from_fn(|| self.0.room.clone().try_acquire_owned().ok());
        let permits: Vec<OwnedSemaphorePermit> =
            [first].into_iter().chain(more).take(queued).collect();

        let lease = self.store().lease();
        let claim = sql(concat!(
            "WITH claimed AS MATERIALIZED (
                SELECT id FROM tasks WHERE fence = 0 AND status < 2
                ORDER BY id LIMIT $3 {skip_locked})
            UPDATE tasks SET fence = $1, status = 1, entries = 1, started_at = $2, updated_at = $2
            WHERE id IN (SELECT id FROM claimed) RETURNING ",
            columns!()
        ));
        let mut write = Write::new();
        write.fenced(lease.fence);
        write.push(claim.bind(lease.fence).bind(rows::now()).bind(permits.len()));
        let claimed = self.store().commit(write).await?;
        if claimed.is_empty() {
            // Another node is just claiming them.
            drop(permits);
            sleep(RETRY_PAUSE / 10).await;
            return Ok(queued);
        }
        let mut started = Write::new();
        for (row, permit) in claimed.iter().zip(permits) {
            let task = Arc::new(rows::task(row)?);
            started.hint(rows::topic(task.id), "");
            let run = Run::new(self, lease.clone(), task.clone(), Some(permit));
            self.0.work.spawn(self.clone().run_claimed(run, task));
        }
        // Followers that miss this hear of the start with the task's next commit.
        self.store().commit_later(started);
        Ok(queued)
    }

    async fn run_claimed(self, run: Run, task: Arc<Task>) {
        let mut retries = self.retries();
        let failure = loop {
            match self.read_claimed(&task).await {
                Ok((harness, input, carried)) => return run.run(harness, input, carried).await,
                Err(EngineError::Unavailable(_)) if retries.next().is_some() => {
                    sleep(RETRY_PAUSE).await;
                }
                Err(EngineError::Unavailable(error)) => {
                    break unstored(&task, "read its input", &error);
                }
                Err(_) => break Failure::new(FailureKind::Unavailable, "The harness is gone."),
            }
        };
        run.fail(failure).await;
    }

    async fn read_claimed(
        &self,
        task: &Task,
    ) -> Result<(Arc<Harness>, Input, Carried), EngineError> {
        let read =
            sql(concat!("SELECT cancel, ", rows::input_column!(), " FROM tasks WHERE id = $1"));
        let row = self.store().optional(read.bind(task.id)).await?;
        let row = row.ok_or(super::Missing::Task)?;
        // A cancel may have been hinted before this node knew the task.
        if row.get(0)? {
            self.stop_here(task.id);
        }
        let carried = self.carried(task.session).await?;
        Ok((
            self.harness(&task.principal, &task.harness).await?,
            rows::optional_json(&row, 1)?.unwrap_or_default(),
            carried.map(|(_, carried)| carried).unwrap_or_default(),
        ))
    }
}
