//! Accepting a task: one commit creates it, claims its session and spends its idempotency key.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::{
    Admission, Cursor, Engine, EngineError, Harness, Log, Request, Status, Submit, Submitted, Task,
    feed, link::Place, queue, rows, run::Run, task::hidden,
};
use crate::{
    driver::TaskId,
    store::{StoreError, Write, row, sql},
};

/// How often a task is planned anew because another commit came first.
const ATTEMPTS: usize = 8;

impl Engine {
    /// Accepts a task, and returns once it is on disk. It runs whether or not anyone waits.
    ///
    /// # Errors
    /// Any refusal means that no task was made, except [`EngineError::Unavailable`], after which
    /// only an idempotency key makes a repeat safe.
    pub async fn submit(&self, submit: Submit) -> Result<Submitted, EngineError> {
        if let Some(first) = self.replay(&submit).await? {
            return Ok(first);
        }
        for _ in 0..ATTEMPTS {
            let refusal = match self.accept(&submit).await {
                Ok(accepted) => return Ok(accepted),
                Err(refusal) => refusal,
            };
            // Whatever stood in the way may have been this very request, sent twice.
            if let Some(first) = self.replay(&submit).await? {
                return Ok(first);
            }
            if !matches!(refusal, EngineError::Unavailable(StoreError::Conflict)) {
                return Err(refusal);
            }
        }
        Err(EngineError::SessionBusy)
    }

    async fn replay(&self, submit: &Submit) -> Result<Option<Submitted>, EngineError> {
        let Some(idempotency) = &submit.idempotency else {
            return Ok(None);
        };
        let find =
            sql("SELECT fingerprint, task_id FROM idempotency WHERE principal = $1 AND name = $2");
        let find = find.bind(&submit.principal).bind(&idempotency.key);
        let Some(first) = self.store().optional(find).await? else {
            return Ok(None);
        };
        if first.get::<String>(0)? != idempotency.fingerprint {
            return Err(EngineError::IdempotencyMismatch);
        }
        let log = self.log_unchecked(first.get(1)?, Cursor::Entry(0)).await?;
        if !log.task().belongs_to(&submit.principal) {
            return Err(super::Missing::Task.into());
        }
        Ok(Some(Submitted { task: log.task().clone(), replayed: true, log }))
    }

    async fn accept(&self, submit: &Submit) -> Result<Submitted, EngineError> {
        if self.0.draining.is_cancelled() {
            return Err(EngineError::Draining);
        }
        let mut write = Write::new();
        let mut place = self.place(submit).await?;
        let mut task = new_task(submit, &place);
        let staged = self.attach(submit, &task, &mut place.input).await?;
        for hook in self.hooks().iter() {
            let mut admission = Admission {
                task: &mut task,
                input: &place.input,
                harness: &place.harness,
                previous: place.last.as_ref(),
                write: &mut write,
            };
            hook.admit(&mut admission).await?;
        }
        self.seat(submit, &task, &mut place, &mut write).await?;
        if !staged.is_empty() {
            Box::pin(self.stage(&staged)).await.map_err(EngineError::BlobsAway)?;
        } else if place.carried.needs_folders(&place.harness, &place.input) {
            // Refused now, the task can be sent again. Once it has run, it could only fail.
            Box::pin(self.blobs().answers()).await.map_err(EngineError::BlobsAway)?;
        }
        if let Some(idempotency) = &submit.idempotency {
            let spend = row("INSERT INTO idempotency (principal, name, fingerprint, task_id)
                VALUES {rows} ON CONFLICT DO NOTHING RETURNING task_id");
            let spend = spend.bind(&task.principal).bind(&idempotency.key);
            write.push(spend.bind(&idempotency.fingerprint).bind(task.id).contested(task.id));
        }
        let limit = self.limits().tasks_per_principal;
        write.count(rows::open_counter(&task.principal), 1, Some(limit.into()));
        write.hint(feed::topic(&task.principal, &task.harness), task.id.to_string());

        let result = self.launch(task, place, write).await;
        if let Err(StoreError::Conflict | StoreError::OverLimit) = result {
            for (key, _) in &staged {
                self.blobs().delete(key).await.ok();
            }
        }
        result.map_err(|error| match error {
            StoreError::OverLimit => EngineError::TooManyTasks { limit },
            other => other.into(),
        })
    }

    /// Commits the task as running here if there is room, and as queued if not.
    async fn launch(
        &self,
        mut task: Task,
        place: Place,
        mut write: Write,
    ) -> Result<Submitted, StoreError> {
        let permit = self.0.room.clone().try_acquire_owned().ok();
        let accepted = |task: Arc<Task>, local| Submitted {
            log: Log::new(self.clone(), task.clone(), local),
            task,
            replayed: false,
        };
        // A secret is in this node's memory alone, so its task cannot wait for another.
        if permit.is_none() && place.carried.secret.is_none() {
            rows::insert(&mut write, &task, &place.input, None, None);
            write.hint(queue::TOPIC, "");
            self.store().commit(write).await?;
            return Ok(accepted(Arc::new(task), None));
        }
        let lease = self.store().lease();
        (task.status, task.started_at, task.entries) = (Status::Running, Some(task.created_at), 1);
        rows::insert(&mut write, &task, &place.input, Some(lease.fence), None);
        write.fenced(lease.fence);

        let task = Arc::new(task);
        let run = Run::new(self, lease, task.clone(), permit);
        let local = run.subscribe();
        let (reply, committed) = oneshot::channel();
        let store = self.store().clone();
        // Apart from the caller, who may go away between the commit and the turn.
        self.0.work.spawn(async move {
            let result = store.commit(write).await.map(drop);
            let exists = result.is_ok();
            reply.send(result).ok();
            if exists {
                run.run(place.harness, place.input, place.carried).await;
            }
        });
        committed.await.map_err(|_| StoreError::Closed)??;
        Ok(accepted(task, Some(local)))
    }
}

fn new_task(submit: &Submit, place: &Place) -> Task {
    let harness = &place.harness;
    let (model, requested_model) = choose_model(harness, submit.model.as_ref());
    let now = rows::now();
    Task {
        id: TaskId::generate(),
        principal: submit.principal.clone(),
        session: place.session,
        turn: place.turn,
        harness: harness.id.clone(),
        status: Status::Pending,
        created_at: now,
        started_at: None,
        updated_at: now,
        entries: 0,
        progress: None,
        request: Request {
            model,
            requested_model,
            previous: submit.link.previous(),
            branched: matches!(submit.link, super::Link::Branch(_)),
            voided: place.voided,
            stored: submit.stored,
            imported: false,
            max_steps: submit.max_steps.or(harness.max_steps),
            max_output_tokens: submit.max_output_tokens,
            timeout: submit.timeout.or(harness.timeout),
            meta: submit.meta.clone(),
        },
        ending: None,
        hidden: if submit.stored { 0 } else { hidden::UNSTORED },
    }
}

/// The model to run and, if that is a substitute, the one that was asked for.
fn choose_model(harness: &Harness, asked: Option<&String>) -> (Option<String>, Option<String>) {
    let offered = harness.driver.models();
    match asked {
        Some(asked) if offered.is_empty() || offered.iter().any(|model| model.id == *asked) => {
            (Some(asked.clone()), None)
        }
        _ => {
            let first = offered.into_iter().next().map(|model| model.id);
            (harness.model.clone().or(first), asked.cloned())
        }
    }
}
