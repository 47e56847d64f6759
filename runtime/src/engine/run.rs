//! One turn, from its workspace to its last commit.

use std::{
    collections::{BTreeMap, HashMap},
    panic::AssertUnwindSafe,
    pin::pin,
    sync::Arc,
};

use futures_util::{FutureExt, future::maybe_done};
use serde_json::Value;
use tokio::{
    sync::{OwnedSemaphorePermit, watch},
    time::sleep,
};

use super::{
    Ending, Engine, Harness, Input, SECRET_VARIABLE, Task, journal::Journal, log::Committed,
    recovery, resident::Seat, rows, workspace::Opened,
};
use crate::{
    driver::{
        Answer, Budget, Context, Driver, Exchange, Failure, FailureKind, History, InputFile,
        Outcome, SessionId, Shortfall, Sink, TaskId, Workspace,
    },
    store::{Lease, StoreError, Write, sql},
};

/// The turns on this node.
pub(super) type Running = HashMap<TaskId, Handle>;

pub(super) struct Handle {
    sink: Sink,
    committed: watch::Receiver<Committed>,
    driver: Option<Arc<dyn Driver>>,
}

/// What a turn takes over from the turns before it, and from its request.
#[derive(Default)]
pub(super) struct Carried {
    /// What the driver saved.
    pub state: Option<Value>,
    /// The last task that worked in the session's folders, if it has any.
    pub holder: Option<TaskId>,
    pub secret: Option<String>,
}

impl Carried {
    /// Whether the turn works in the session's folders.
    pub fn needs_folders(&self, harness: &Harness, input: &Input) -> bool {
        harness.driver.capabilities().workspace || !input.files.is_empty() || self.holder.is_some()
    }
}

/// A turn that this node answers for. It can be stopped and followed from the moment it is made.
pub(super) struct Run {
    engine: Engine,
    lease: Lease,
    task: Arc<Task>,
    sink: Sink,
    journal: Journal,
    _permit: Option<OwnedSemaphorePermit>,
}

/// How a driver's future ended.
enum Return {
    Returned(Result<Outcome, Failure>),
    /// It panicked or was dropped, and may have left its agent at work.
    Abandoned,
}

impl Run {
    pub fn new(
        engine: &Engine,
        lease: Lease,
        task: Arc<Task>,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Self {
        let sink = Sink::new(Budget {
            steps: task.request.max_steps,
            output: engine.limits().output_bytes,
        });
        let journal = Journal::new(engine.clone(), Some(lease.clone()), task.clone());
        let handle = Handle { sink: sink.clone(), committed: journal.subscribe(), driver: None };
        engine.0.running.lock().insert(task.id, handle);
        Self { engine: engine.clone(), lease, task, sink, journal, _permit: permit }
    }

    pub fn subscribe(&self) -> watch::Receiver<Committed> {
        self.journal.subscribe()
    }

    pub async fn run(mut self, harness: Arc<Harness>, input: Input, mut carried: Carried) {
        let (engine, task, driver) = (self.engine.clone(), self.task.clone(), &harness.driver);
        if let Some(handle) = engine.0.running.lock().get_mut(&task.id) {
            handle.driver = Some(driver.clone());
        }
        let has_folders = carried.needs_folders(&harness, &input);
        let mut seat = None;
        if has_folders || driver.capabilities().resident {
            seat = Some(Box::pin(engine.seat_for(&task, driver)).await);
        }
        let mut opened = None;
        if let Some(seat) = seat.as_mut().filter(|_| has_folders) {
            let open = engine.open_workspace(&self.journal, &input, carried.holder, seat);
            match Box::pin(open).await {
                Ok(folders) => opened = Some(folders),
                Err(StoreError::Conflict) => {
                    let message = "A file of this task has the name of a folder in the workspace.";
                    self.sink.stop(Err(Failure::new(FailureKind::Unsupported, message)));
                }
                Err(error) => self.sink.stop(Err(unstored(&task, "restore its files", &error))),
            }
        }

        let secret = carried.secret.take();
        let folders = opened.as_ref().map(Opened::workspace);
        let context = self.context(&harness, &input, carried.state, secret, folders);
        let (returned, mut recorded) = self.drive(&harness, context).await;
        let returned = match returned {
            Return::Returned(returned) => returned,
            Return::Abandoned => {
                if let Some(seat) = &mut seat {
                    Box::pin(seat.close_driver(task.session)).await;
                }
                Err(Failure::new(FailureKind::Crashed, "The driver panicked."))
            }
        };
        if recorded.is_ok() {
            recorded = self.end(&input, returned, opened, seat.as_mut()).await;
        }
        if let Err(error) = recorded {
            if let Some(seat) = &mut seat {
                Box::pin(seat.close_driver(task.session)).await;
            }
            drop(seat);
            if !matches!(error, StoreError::LeaseLost) {
                self.fail(unstored(&task, "record its output", &error)).await;
            }
        }
    }

    /// Ends the task with what its log holds.
    pub async fn fail(mut self, failure: Failure) {
        let (engine, lease) = (&self.engine, &self.lease);
        let conclude = recovery::conclude(engine, lease, &mut self.journal, Err(failure));
        Box::pin(conclude).await;
    }

    /// Runs the driver and commits its events as they come.
    async fn drive(
        &mut self,
        harness: &Harness,
        mut context: Context,
    ) -> (Return, Result<(), StoreError>) {
        let (engine, task, sink) = (&self.engine, &self.task, &self.sink);
        let work = shielded("a driver", async {
            for hook in engine.hooks().iter() {
                hook.prepare(task, harness, &mut context, sink).await?;
            }
            let cancel = sink.cancel().clone();
            if cancel.is_cancelled() {
                return Ok(Outcome::Cancelled);
            }
            tracing::debug!(task = %task.id, "a turn began");
            harness.driver.run(context, sink.clone(), cancel).await
        });
        let overdue = async {
            let limit = engine.limits().task_timeout;
            let budget = task.request.timeout.map_or(limit, |own| own.min(limit));
            let spent = sink.cancel().run_until_cancelled(sleep(budget)).await;
            if spent.is_some() {
                sink.stop(Ok(Outcome::Incomplete(Shortfall::Timeout)));
            }
            sleep(engine.limits().cancel_grace).await;
        };
        let lost = &self.lease.lost;
        // The limits come first: a busy driver uses up the budget that timers need to fire.
        let mut work = pin!(maybe_done(async {
            tokio::select! {
                biased;
                () = lost.cancelled() => None,
                () = overdue => None,
                returned = work => returned,
            }
        }));
        let mut recorded = Ok(());
        loop {
            tokio::select! {
                biased;
                () = &mut work => break,
                () = sink.filled() => {}
            }
            let taken = sink.take();
            if recorded.is_ok() {
                let mut append = Box::pin(self.journal.append(taken));
                recorded = tokio::select! {
                    biased;
                    result = &mut append => result,
                    () = &mut work => append.await,
                };
                if recorded.is_err() {
                    sink.cancel().cancel();
                }
            }
        }
        if lost.is_cancelled() {
            recorded = Err(StoreError::LeaseLost);
        }
        let returned = work.take_output().flatten();
        (returned.map_or(Return::Abandoned, Return::Returned), recorded)
    }

    async fn end(
        &mut self,
        input: &Input,
        returned: Result<Outcome, Failure>,
        opened: Option<Opened>,
        seat: Option<&mut Seat>,
    ) -> Result<(), StoreError> {
        let (verdict, usage, model) = self.sink.close(returned);
        let ending = Ending { usage, model, ..Ending::new(verdict) };
        let (journal, taken) = (&mut self.journal, self.sink.take());
        match opened.zip(seat) {
            Some((opened, seat)) => Box::pin(opened.end(journal, input, taken, ending, seat)).await,
            None => journal.end(input, taken, ending, Write::new()).await,
        }
    }

    fn context(
        &self,
        harness: &Harness,
        input: &Input,
        state: Option<Value>,
        secret: Option<String>,
        workspace: Option<Workspace>,
    ) -> Context {
        let task = &self.task;
        let mut env = BTreeMap::new();
        if let Some(secret) = &secret {
            self.sink.conceal(secret);
            env.insert(SECRET_VARIABLE.to_owned(), secret.clone());
        }
        let files = input
            .files
            .iter()
            .map(|file| InputFile { name: file.name.clone(), media_type: file.media_type.clone() });
        let instructions = harness.instructions.iter().chain(&input.instructions);
        Context {
            task: task.id,
            session: task.session,
            turn: task.turn,
            principal: task.principal.clone(),
            prompt: input.message(),
            json: input.json.clone(),
            files: files.collect(),
            answer: input
                .answer
                .clone()
                .map(|(question, text)| Answer { question, text: secret.unwrap_or(text) }),
            model: task.request.model.clone(),
            instructions: instructions.cloned().collect(),
            max_output_tokens: task.request.max_output_tokens,
            meta: task.request.meta.clone(),
            workspace,
            state,
            history: history(self.engine.clone(), task.clone()),
            mcp_servers: Vec::new(),
            tools: Vec::new(),
            disabled_tools: Vec::new(),
            skills: Vec::new(),
            mounts: Vec::new(),
            env,
            path: Vec::new(),
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.engine.0.running.lock().remove(&self.task.id);
        // Whatever the driver left running must neither go on nor wait for room in the sink.
        self.sink.cancel().cancel();
        self.sink.close(Ok(Outcome::Cancelled)).0.ok();
        self.sink.take();
    }
}

fn history(engine: Engine, task: Arc<Task>) -> History {
    History(Arc::new(move || {
        let (engine, task) = (engine.clone(), task.clone());
        Box::pin(async move {
            let turns = engine.turns_until(task.session, task.turn - 1).await;
            let turns = turns.map_err(|error| unstored(&task, "read its history", &error))?;
            let exchanges = turns.iter().map(|turn| {
                let asked = turn.task.question().map(|question| &question.prompt[..]);
                let said = [&turn.task.text(), "\n\n", asked.unwrap_or_default()].concat();
                Exchange {
                    user: turn.input.message(),
                    assistant: said.trim_matches('\n').to_owned(),
                }
            });
            Ok(exchanges.collect())
        })
    }))
}

/// Logs why the store failed a turn, and says so in words that are safe for the client.
pub(super) fn unstored(task: &Task, action: &str, error: &StoreError) -> Failure {
    tracing::error!(task = %task.id, %error, "a turn could not {action}");
    Failure::new(FailureKind::Storage, format!("The turn could not {action}."))
}

/// Runs code that is not the engine's. A panic in it gives `None`.
pub(super) async fn shielded<T>(whose: &str, call: impl Future<Output = T>) -> Option<T> {
    let result = AssertUnwindSafe(call).catch_unwind().await;
    result.map_err(|_| tracing::error!("{whose} panicked")).ok()
}

impl Engine {
    /// What a task that runs on this node has committed.
    pub(super) fn committed(&self, id: TaskId) -> Option<watch::Receiver<Committed>> {
        let running = self.0.running.lock();
        running.get(&id).map(|handle| handle.committed.clone())
    }

    /// Cancels a task, if it runs on this node.
    pub(super) fn stop_here(&self, id: TaskId) {
        if let Some(handle) = self.0.running.lock().get(&id) {
            handle.sink.stop(Ok(Outcome::Cancelled));
        }
    }

    pub(super) fn interrupt_all(&self) {
        for handle in self.0.running.lock().values() {
            handle.sink.stop(Err(recovery::interrupted()));
        }
    }

    pub(super) fn is_running_on(&self, driver: &Arc<dyn Driver>) -> bool {
        let running = self.0.running.lock();
        let mut drivers = running.values().flat_map(|handle| &handle.driver);
        drivers.any(|used| Arc::ptr_eq(used, driver))
    }

    /// A session's last task and what its next turn takes over, whether or not it is hidden.
    pub(super) async fn carried(
        &self,
        session: SessionId,
    ) -> Result<Option<(TaskId, Carried)>, StoreError> {
        let query = sql("SELECT last_task, state, holder FROM sessions WHERE id = $1");
        let Some(row) = self.store().optional(query.bind(session)).await? else {
            return Ok(None);
        };
        let carried =
            Carried { state: rows::optional_json(&row, 1)?, holder: row.get(2)?, secret: None };
        Ok(Some((row.get(0)?, carried)))
    }
}
