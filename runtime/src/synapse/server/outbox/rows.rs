//! The outbox's tables.

use std::sync::Arc;

use jiff::Timestamp;

use super::Wanted;
use crate::driver::TaskId;
use crate::engine::Task;
use crate::store::{Fence, Statement, Store, StoreError, Write, row, sql};

/// The most rows that one claim takes.
pub(super) const BATCH: usize = 256;

/// The place of the result: after every place in a log.
pub(super) const RESULT: u64 = i64::MAX as u64;

/// A task's row, claimed by this node.
pub(super) struct Claim {
    pub(super) task: TaskId,
    pub(super) fence: Fence,
    pub(super) wanted: Wanted,
    /// The first callback not known to have arrived.
    pub(super) place: u64,
    /// How often that one has failed.
    pub(super) failures: usize,
    /// The task, if only its result is left to send and it has been read already.
    pub(super) ended: Option<Arc<Task>>,
}

pub(super) fn insert(task: TaskId, lane: &str, wanted: Wanted) -> Statement {
    let only_result = !wanted.events && !wanted.chunks;
    row("INSERT INTO callbacks (task_id, lane, events, chunks, place, due_at) VALUES {rows}")
        .bind(task)
        .bind(lane)
        .bind(wanted.events)
        .bind(wanted.chunks)
        .bind(if only_result { RESULT } else { 0 })
        .bind(Timestamp::now())
}

/// Frees the rows of nodes that are gone, and names the lanes in which rows are due.
pub(super) async fn sweep(store: &Store) -> Result<Vec<String>, StoreError> {
    let due = sql("SELECT lane, max(fence) FROM callbacks
        WHERE due_at <= $1 AND fence NOT IN (SELECT fence FROM nodes) GROUP BY lane");
    let (mut lanes, mut orphans) = (Vec::new(), false);
    for row in store.all(due.bind(Timestamp::now())).await? {
        lanes.push(row.get(0)?);
        orphans |= row.get::<i64>(1)? != 0;
    }
    if orphans {
        let free = sql("UPDATE callbacks SET fence = 0 WHERE task_id IN (
            SELECT task_id FROM callbacks
            WHERE fence <> 0 AND fence NOT IN (SELECT fence FROM nodes) {skip_locked})");
        store.execute(free).await?;
    }
    Ok(lanes)
}

pub(super) async fn claim(
    store: &Store,
    lane: &str,
    fence: Fence,
) -> Result<Vec<Claim>, StoreError> {
    let claim = sql("WITH due AS MATERIALIZED (
            SELECT task_id FROM callbacks WHERE lane = $2 AND fence = 0 AND due_at <= $3
            ORDER BY due_at LIMIT $4 {skip_locked})
        UPDATE callbacks SET fence = $1 WHERE task_id IN (SELECT task_id FROM due)
        RETURNING task_id, events, chunks, place, failures");
    let mut write = Write::new();
    write.fenced(fence);
    write.push(claim.bind(fence).bind(lane).bind(Timestamp::now()).bind(BATCH));
    let rows = store.commit(write).await?;
    let claims = rows.iter().map(|row| {
        Ok(Claim {
            task: row.get(0)?,
            fence,
            wanted: Wanted { events: row.get(1)?, chunks: row.get(2)? },
            place: row.get(3)?,
            failures: row.get(4)?,
            ended: None,
        })
    });
    claims.collect()
}

pub(super) async fn failure(
    store: &Store,
    task: TaskId,
) -> Result<Option<(Timestamp, String)>, StoreError> {
    let query = sql("SELECT failed_at, reason FROM callback_failures WHERE task_id = $1");
    let row = store.optional(query.bind(task)).await?;
    row.map(|row| Ok((row.get(0)?, row.get(1)?))).transpose()
}

/// Each of these writes is refused once the lease is gone, for the row may be another node's.
impl Claim {
    /// Records the place, and keeps the row.
    pub(super) fn save(&self) -> Write {
        let save = sql("UPDATE callbacks SET place = $2, failures = 0 WHERE task_id = $1");
        self.write(save.bind(self.task).bind(self.place))
    }

    /// Lets any node take the row from `due_at` on.
    pub(super) fn release(&self, due_at: Timestamp) -> Write {
        let release = sql("UPDATE callbacks SET fence = 0, place = $2, failures = $3, due_at = $4
            WHERE task_id = $1");
        let release = release.bind(self.task).bind(self.place);
        self.write(release.bind(self.failures).bind(due_at))
    }

    pub(super) fn remove(&self) -> Write {
        self.write(row("DELETE FROM callbacks WHERE task_id IN (VALUES {rows})").bind(self.task))
    }

    /// Records that the callback is given up. If it is not the result, that is still to be sent.
    pub(super) fn give_up(&mut self, reason: &str) -> Write {
        let now = Timestamp::now();
        let mut write = if self.place == RESULT {
            self.remove()
        } else {
            (self.place, self.failures) = (RESULT, 0);
            self.release(now)
        };
        let record = sql("INSERT INTO callback_failures (task_id, failed_at, reason)
            SELECT id, $2, $3 FROM tasks WHERE id = $1 ON CONFLICT DO NOTHING");
        write.push(record.bind(self.task).bind(now).bind(reason));
        write
    }

    fn write(&self, statement: Statement) -> Write {
        let mut write = Write::new();
        write.fenced(self.fence);
        write.push(statement);
        write
    }
}
