//! Ending the turns of a node that is gone. Restart and failover are this one mechanism.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use tokio::time::{sleep, timeout};

use super::{
    Cursor, Ending, Engine, EngineError, Missing, Remains,
    journal::{Journal, RETRY_PAUSE, Tally},
    rows::{self, columns},
};
use crate::{
    driver::{Failure, FailureKind, Outcome, Taken, TaskId},
    store::{Lease, NODES, StoreError, Write, sql},
};

/// How many turns one commit claims, and how many of them are ended at once.
const BATCH: usize = 256;
const AT_ONCE: usize = 32;

macro_rules! orphans {
    () => {
        "SELECT id FROM tasks
        WHERE status < 2 AND fence > 0 AND fence NOT IN (SELECT fence FROM nodes)"
    };
}

pub(super) fn interrupted() -> Failure {
    Failure::new(FailureKind::Interrupted, "The server stopped while this turn was running.")
}

impl Engine {
    pub(super) async fn recover_orphans(self) {
        let (mut hints, draining) = (self.store().listen(NODES), self.draining());
        while !draining.is_cancelled() {
            // The store logs its own outages.
            let wait = match self.recover_some().await {
                Ok(0) => self.limits().lease / 4,
                Ok(_) => continue,
                Err(_) => RETRY_PAUSE * 5,
            };
            let hinted = timeout(wait, hints.changed());
            draining.run_until_cancelled(hinted).await;
        }
    }

    async fn recover_some(&self) -> Result<usize, StoreError> {
        let any = sql(concat!(orphans!(), " LIMIT 1"));
        if self.store().optional(any).await?.is_none() {
            return Ok(0);
        }
        let lease = self.store().lease();
        let claim = sql(concat!(
            "WITH claimed AS MATERIALIZED (",
            orphans!(),
            " LIMIT $2 {skip_locked})
            UPDATE tasks SET fence = $1 WHERE id IN (SELECT id FROM claimed) RETURNING ",
            columns!(),
            ", cancel"
        ));
        let mut write = Write::new();
        write.fenced(lease.fence);
        write.push(claim.bind(lease.fence).bind(BATCH));
        let mut turns = Vec::new();
        for row in self.store().commit(write).await? {
            let verdict = match row.get(rows::WIDTH)? {
                true => Ok(Outcome::Cancelled),
                false => Err(interrupted()),
            };
            let task = Arc::new(rows::task(&row)?);
            let (engine, lease) = (self.clone(), lease.clone());
            turns.push(async move {
                let mut journal = Journal::new(engine.clone(), Some(lease.clone()), task);
                conclude(&engine, &lease, &mut journal, verdict).await;
            });
        }
        let count = turns.len();
        if count > 0 {
            tracing::warn!(turns = count, "ending turns whose node is gone");
        }
        let all = stream::iter(turns).buffer_unordered(AT_ONCE);
        all.collect::<()>().await;
        Ok(count)
    }
}

/// Ends a task with what its log holds, trying for as long as the lease lasts.
pub(super) async fn conclude(
    engine: &Engine,
    lease: &Lease,
    journal: &mut Journal,
    verdict: Result<Outcome, Failure>,
) {
    let id = journal.task().id;
    let mut thorough = true;
    loop {
        match attempt(engine, journal, id, Ending::new(verdict.clone()), thorough).await {
            Ok(()) => return,
            Err(EngineError::Unavailable(StoreError::Away(_))) => {}
            // A damaged log, or files that cannot be recorded, must not keep the task open.
            Err(EngineError::Unavailable(StoreError::Rejected(_))) if thorough => thorough = false,
            Err(EngineError::Unavailable(StoreError::LeaseLost)) => return,
            Err(error) => return tracing::error!(task = %id, %error, "cannot end a task"),
        }
        if lease.lost.is_cancelled() || engine.0.draining.is_cancelled() {
            return;
        }
        sleep(RETRY_PAUSE).await;
    }
}

async fn attempt(
    engine: &Engine,
    journal: &mut Journal,
    id: TaskId,
    mut ending: Ending,
    thorough: bool,
) -> Result<(), EngineError> {
    let (task, input) = engine.load_with_input(id).await?.ok_or(Missing::Task)?;
    let task = Arc::new(task);
    journal.tally = Tally::default();
    if thorough {
        journal.tally = engine.tally(task.clone()).await?;
    }
    let (taken, mut write) = (Taken::default(), Write::new());
    let carried = engine.carried(task.session).await?;
    if carried.is_some_and(|(_, carried)| carried.holder == Some(id)) {
        let mut seat = engine.vacant_seat(task.session).await;
        if thorough && let Some(opened) = engine.reopen_workspace(&task).await? {
            engine.stop_stray_turn(task.session, &seat).await?;
            return Ok(opened.end(journal, &input, taken, ending, &mut seat).await?);
        }
        // The folder is on another node, which must not take it for current if it comes back.
        let disown = sql("UPDATE sessions SET holder = $2 WHERE id = $1");
        write.push(disown.bind(task.session).bind(TaskId::generate()));
        ending.workspace = engine.remains(task.session).await?;
    } else if !input.files.is_empty() {
        // Its files never reached the workspace, so a resume must bring them again.
        ending.workspace = Remains::Checkpoint;
    }
    Ok(journal.end(&input, taken, ending, write).await?)
}

impl Engine {
    /// Adds up a task's log as far as `task` counts it.
    pub(super) async fn tally(&self, task: Arc<super::Task>) -> Result<Tally, EngineError> {
        let mut log = self.log_of(task, Cursor::Entry(0)).await?;
        let mut tally = Tally::default();
        while let Some(page) = log.available().await? {
            tally.add(&page);
        }
        Ok(tally)
    }
}
