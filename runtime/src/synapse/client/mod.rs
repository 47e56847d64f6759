//! A Synapse client: one call submits a task and awaits its result, in any mode.

mod chunks;
mod error;
mod receiver;
mod seen;

use std::future::pending;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use serde_json::Value;
use specloom_generated::support::http::{Events, Response};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

pub use chunks::{Chunk, Chunks};
pub use error::Error;
pub use receiver::{Delivery, Receiver};

use super::wire::operations::{
    GetTaskOutput, GetTaskParams, SubmitTaskHeaders, SubmitTaskOutput, SubmitTaskParams,
};
use super::wire::{
    self, StreamItem, SubmitRequest, SynapseError, TaskInfo, TaskStatus, TaskStatusResponse,
    TransportMode, TransportPreferences,
};
use super::{Callback, Lifecycle, Secret, Transport};
use receiver::Inbox;

/// The time that the server has for any request but a sync submission.
const REPLY_TIME: Duration = Duration::from_secs(30);

/// The time for the last look at a task, which is taken at the deadline.
const LAST_LOOK: Duration = Duration::from_secs(2);

/// Talks to one server as one principal. Clones share connections.
#[derive(Clone, Debug)]
pub struct Client {
    api: wire::client::Client,
    receiver: Option<Receiver>,
    timeout: Duration,
}

/// A task that completed.
#[derive(Clone, Debug, PartialEq)]
pub struct Completed {
    /// Its id.
    pub task: String,
    /// What it returned.
    pub result: Value,
}

/// A task that the server has accepted, and the ways in which its news will come.
struct Accepted {
    id: String,
    transport: Transport,
    task: Option<TaskInfo>,
    live: Option<Events<StreamItem>>,
    inbox: Option<Inbox>,
}

impl Client {
    /// A client of the server at `base_url`, with a bearer token.
    ///
    /// # Errors
    /// If that is not an HTTP or HTTPS URL.
    pub fn new(base_url: &str, token: impl Into<String>) -> Result<Self, Error> {
        let http = reqwest::Client::builder().connect_timeout(REPLY_TIME);
        let http = http.build().map_err(Error::invalid)?;
        let api = wire::client::Client::new(http, base_url).map_err(Error::invalid)?;
        Ok(api.with_bearer(token).into())
    }

    /// Takes callbacks through `receiver`, which fills in `callback_endpoint` where a request's
    /// `transport` leaves it out. With no `transport` at all the mode is then hybrid.
    #[must_use]
    pub fn with_receiver(mut self, receiver: Receiver) -> Self {
        self.receiver = Some(receiver);
        self
    }

    /// Sets how long a call waits for a result, or a stream for its next chunk: an hour by default.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The generated client, which has a method for each route.
    pub fn api(&self) -> &wire::client::Client {
        &self.api
    }

    /// The secret that signs this principal's callbacks.
    ///
    /// # Errors
    /// If the server refuses or cannot be reached.
    pub async fn secret(&self) -> Result<Secret, Error> {
        let reply = self.api.get_callback_secret().timeout(REPLY_TIME).await?;
        reply.secret.parse().map_err(Error::invalid)
    }

    /// Submits a task and waits for its result.
    ///
    /// A submission that gets no answer is repeated for half a minute, and runs once all the same.
    /// Once it is accepted, the call outlasts any outage of the server up to its timeout.
    /// Dropping the future leaves the task running.
    ///
    /// # Errors
    /// If the task is refused, fails or is cancelled; 4002 if the timeout passes first.
    pub async fn run(&self, request: SubmitRequest) -> Result<Completed, Error> {
        self.run_once(&Uuid::new_v4().to_string(), request).await
    }

    /// As [`Client::run`], but a repeat with the same `key` gets the first task's result, even
    /// from another process.
    ///
    /// # Errors
    /// As for [`Client::run`]; 409 if the key was used for another request.
    pub async fn run_once(&self, key: &str, request: SubmitRequest) -> Result<Completed, Error> {
        let request = request.with_stream(false);
        let mut id = None;
        let call = async {
            let accepted = self.submit(key, request).await?;
            id = Some(accepted.id.clone());
            self.end_of(accepted).await
        };
        let ended = timeout(self.timeout, call).await;
        self.conclude(ended.ok(), id).await
    }

    /// Waits for the result of a task that was submitted earlier, polling at `interval`.
    ///
    /// # Errors
    /// As for [`Client::run`].
    pub async fn wait(&self, id: &str, interval: Duration) -> Result<Completed, Error> {
        let call = async {
            let task = self.look(id, None).await?;
            self.poll(id, task, interval).await
        };
        let ended = timeout(self.timeout, call).await;
        self.conclude(ended.ok(), Some(id.to_owned())).await
    }

    /// Submits a task and reads its chunks: live in sync and hybrid, else by polling.
    ///
    /// With no `transport` the mode is sync.
    ///
    /// # Errors
    /// If the task is refused.
    pub async fn stream(&self, mut request: SubmitRequest) -> Result<Chunks, Error> {
        let sync = || TransportPreferences::default().with_preferred(TransportMode::Sync);
        request.transport.get_or_insert_with(sync);
        let key = Uuid::new_v4().to_string();
        let submitted = timeout(self.timeout, self.submit(&key, request.with_stream(true))).await;
        let accepted = submitted.map_err(|_| Error::Timeout { task: None })??;
        let source = chunks::Source::of(accepted.live, accepted.inbox);
        let interval = accepted.transport.polling_interval;
        Ok(Chunks::new(self.clone(), accepted.id, source, interval))
    }

    /// Reads the chunks of a task that was submitted earlier, polling at `interval`.
    pub fn chunks(&self, id: &str, interval: Duration) -> Chunks {
        let source = chunks::Source::of(None, None);
        Chunks::new(self.clone(), id.to_owned(), source, interval)
    }

    async fn submit(&self, key: &str, mut request: SubmitRequest) -> Result<Accepted, Error> {
        let inbox =
            (self.receiver.as_ref()).and_then(|receiver| receiver.expect(key, &mut request));
        // A mode that cannot deliver chunks live still records them.
        let live = request.stream.take().filter(|&live| live);
        let transport = Transport::negotiate(&request).map_err(Error::Refused)?;
        request.stream = live.filter(|_| transport.can_stream());

        let params = SubmitTaskParams { idempotency_key: Some(key.to_owned()) };
        let attempt = || async {
            let call = self.api.submit_task(&params, &request);
            let call = match transport.mode {
                TransportMode::Sync => call,
                _ => call.timeout(REPLY_TIME),
            };
            Ok::<_, Error>(call.send().await?)
        };
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(50))
            .with_max_delay(Duration::from_secs(2))
            .with_total_delay(Some(REPLY_TIME))
            .without_max_times()
            .with_jitter();
        let reply = attempt.retry(backoff).when(Error::is_passing).await?;
        accepted(reply, transport, inbox)
    }

    /// Takes whichever of the callback and polling has the task's end first.
    async fn end_of(&self, accepted: Accepted) -> Result<TaskInfo, Error> {
        let Accepted { id, transport, task, mut inbox, .. } = accepted;
        let interval = transport.polling_interval;
        let Some(waiting) = inbox.as_mut() else {
            return self.poll(&id, task, interval).await;
        };
        let ended = task.as_ref().is_some_and(|task| task.status.is_final());
        let polled = async {
            match transport.mode {
                TransportMode::Callback if !ended => pending().await,
                _ => self.poll(&id, task, interval).await,
            }
        };
        let called = async {
            while let Some(callback) = waiting.next().await {
                if let Callback::Result(reply) = callback
                    && let Some(task) = reply.task.filter(|task| task.id == id)
                {
                    return Ok(task);
                }
            }
            // A second call with the same key has taken over the callbacks.
            self.poll(&id, None, interval).await
        };
        let task = tokio::select! {
            task = called => task?,
            task = polled => task?,
        };
        inbox.into_iter().for_each(Inbox::settle);
        Ok(task)
    }

    async fn poll(
        &self,
        id: &str,
        mut known: Option<TaskInfo>,
        interval: Duration,
    ) -> Result<TaskInfo, Error> {
        loop {
            if let Some(task) = known.take_if(|task| task.status.is_final()) {
                return Ok(task);
            }
            sleep(interval).await;
            let etag = known.as_ref().and_then(|task| task.etag.clone());
            match self.look(id, etag).await {
                Ok(changed) => known = changed.or(known),
                Err(error) if error.is_passing() => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// The task, unless it still has the tag `etag`.
    async fn look(&self, id: &str, etag: Option<String>) -> Result<Option<TaskInfo>, Error> {
        let params = GetTaskParams { if_none_match: etag };
        match self.api.get_task(id, &params).timeout(REPLY_TIME).await? {
            GetTaskOutput::Ok(reply) => task_in(reply).map(Some),
            GetTaskOutput::NotModified => Ok(None),
        }
    }

    /// A task may have ended since the last poll, so a deadline is followed by one more look.
    async fn conclude(
        &self,
        ended: Option<Result<TaskInfo, Error>>,
        id: Option<String>,
    ) -> Result<Completed, Error> {
        if let Some(task) = ended {
            return outcome(task?);
        }
        if let Some(id) = &id
            && let Ok(Ok(Some(task))) = timeout(LAST_LOOK, self.look(id, None)).await
            && task.status.is_final()
        {
            return outcome(task);
        }
        Err(Error::Timeout { task: id })
    }
}

impl From<wire::client::Client> for Client {
    fn from(api: wire::client::Client) -> Self {
        Self { api, receiver: None, timeout: Duration::from_secs(3600) }
    }
}

fn accepted(
    reply: Response<SubmitTaskOutput, SubmitTaskHeaders>,
    transport: Transport,
    inbox: Option<Inbox>,
) -> Result<Accepted, Error> {
    let headers = reply.documented_headers().map_err(Error::invalid)?;
    let (task, live) = match reply.body {
        SubmitTaskOutput::Ok(body) | SubmitTaskOutput::Accepted(body) => {
            (Some(task_in(body)?), None)
        }
        SubmitTaskOutput::OkEvents(events) => (None, Some(events)),
    };
    let id = headers.location.rsplit('/').next().unwrap_or_default();
    Ok(Accepted {
        id: id.to_owned(),
        inbox: inbox.filter(|_| transport.endpoint.is_some()),
        transport,
        task,
        live,
    })
}

fn task_in(reply: TaskStatusResponse) -> Result<TaskInfo, Error> {
    match (reply.task, reply.error) {
        (Some(task), _) => Ok(task),
        (None, Some(error)) => Err(Error::Refused(error)),
        (None, None) => Err(Error::invalid("the reply has neither a task nor an error")),
    }
}

/// What a task that has ended means to its caller.
fn outcome(task: TaskInfo) -> Result<Completed, Error> {
    match task.status {
        TaskStatus::Completed => {
            Ok(Completed { task: task.id, result: task.result.unwrap_or_default() })
        }
        TaskStatus::Cancelled => Err(Error::Cancelled { task: task.id }),
        _ => Err(Error::Failed {
            task: task.id,
            error: (task.error)
                .unwrap_or_else(|| SynapseError::new(500, task.message.unwrap_or_default())),
        }),
    }
}
