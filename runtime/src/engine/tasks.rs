//! Reading tasks.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Engine, EngineError, Input, Missing, Status, Task,
    rows::{self, columns},
};
use crate::{
    auth::Principal,
    driver::{Event, TaskId},
    store::{StoreError, sql},
};

/// Some of a principal's tasks.
#[derive(Debug)]
pub struct TaskPage {
    /// The tasks, newest first.
    pub tasks: Vec<Arc<Task>>,
    /// How many there are on all pages.
    pub total: u64,
}

impl Engine {
    /// Reads a task.
    ///
    /// # Errors
    /// [`EngineError::NotFound`] if `principal` has no such task.
    pub async fn task(&self, principal: &Principal, id: TaskId) -> Result<Arc<Task>, EngineError> {
        let task = self.load(id).await?;
        let task = task.filter(|task| task.is_shown_to(principal));
        Ok(Arc::new(task.ok_or(Missing::Task)?))
    }

    /// Reads a task's input.
    ///
    /// # Errors
    /// As for [`Engine::task`].
    pub async fn input(&self, principal: &Principal, id: TaskId) -> Result<Input, EngineError> {
        let found = self.load_with_input(id).await?;
        let found = found.filter(|(task, _)| task.is_shown_to(principal));
        Ok(found.ok_or(Missing::Task)?.1)
    }

    /// A task's output so far, in the form of [`Ending::output`](super::Ending::output).
    ///
    /// # Errors
    /// If the store is away.
    pub async fn output(&self, task: &Task) -> Result<Vec<Event>, EngineError> {
        Ok(match &task.ending {
            Some(ending) => ending.output.clone(),
            None => self.tally(Arc::new(task.clone())).await?.output,
        })
    }

    /// The last moment at which the question that `task` ended on can be answered.
    pub fn question_expiry(&self, task: &Task) -> Timestamp {
        let expiry = task.updated_at.checked_add(self.limits().question_lifetime);
        expiry.unwrap_or(Timestamp::MAX)
    }

    /// Lists the tasks that have one of `statuses`, or any status if that is empty.
    ///
    /// The cost grows with `offset` and `limit`, and not with the number of tasks.
    ///
    /// # Errors
    /// If the store is away.
    pub async fn tasks(
        &self,
        principal: &Principal,
        statuses: &[Status],
        limit: u32,
        offset: u64,
    ) -> Result<TaskPage, EngineError> {
        let wanted = |status: &Status| statuses.is_empty() || statuses.contains(status);
        let statuses: Vec<_> = Status::ALL.into_iter().filter(wanted).collect();
        // One ordered run of the index for each status, merged.
        let runs = statuses.iter().map(|&status| {
            format!(
                "SELECT id FROM (SELECT id FROM tasks WHERE principal = $1 AND hidden = 0
                AND status = {} ORDER BY id DESC LIMIT $2) AS {}",
                status as u8,
                status.as_str(),
            )
        });
        let page = sql(format!(
            "SELECT {} FROM tasks WHERE id IN (
                SELECT id FROM ({}) AS listed ORDER BY id DESC LIMIT $3 OFFSET $4)
            ORDER BY id DESC",
            columns!(),
            runs.collect::<Vec<_>>().join(" UNION ALL "),
        ));
        let page = page.bind(principal).bind(offset.saturating_add(limit.into()));
        let rows = self.store().all(page.bind(limit).bind(offset)).await?;
        let tasks = rows.iter().map(|row| rows::task(row).map(Arc::new));
        Ok(TaskPage {
            tasks: tasks.collect::<Result<_, _>>()?,
            total: self.total(principal, &statuses).await?,
        })
    }

    /// Reads, in one query and whoever owns them, those of `ids` that have ended and are small.
    pub(crate) async fn small_endings(&self, ids: &[TaskId]) -> Result<Vec<Task>, StoreError> {
        // Padded with repeats, so that few different statements are prepared.
        let ids: Vec<_> = ids.iter().cycle().take(ids.len().next_power_of_two()).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let places: Vec<_> = (1..=ids.len()).map(|place| format!("${place}")).collect();
        let query = sql(format!(
            "SELECT {} FROM tasks WHERE id IN ({}) AND (hidden & {}) = 0
                AND octet_length(ending) + octet_length(request) <= 8192",
            columns!(),
            places.join(", "),
            super::task::hidden::ERASED,
        ));
        let query = ids.into_iter().fold(query, |query, &id| query.bind(id));
        self.store().all(query).await?.iter().map(rows::task).collect()
    }

    /// Ended tasks have counters. The unfinished are counted, for there is a limit to them.
    async fn total(&self, principal: &Principal, statuses: &[Status]) -> Result<u64, StoreError> {
        let mut query = sql("SELECT
            (SELECT count(*) FROM tasks WHERE principal = $1 AND hidden = 0 AND status IN ($2, $3))
            + (SELECT CAST(COALESCE(sum(total), 0) AS BIGINT) FROM counters
                WHERE name IN ($4, $5, $6, $7))")
        .bind(principal);
        for status in Status::ALL {
            let wanted = statuses.contains(&status);
            query = match status.is_final() {
                false => query.bind(wanted.then_some(status)),
                true => query.bind(wanted.then(|| rows::total_counter(principal, status))),
            };
        }
        let row = self.store().optional(query).await?;
        row.map_or(Ok(0), |row| row.get(0))
    }
}
