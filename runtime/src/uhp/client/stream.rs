//! A task's events, across dropped connections (ruling `streams-resume`).

use std::cmp::Ordering;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use specloom_generated::support::Field;
use specloom_generated::support::http::{Body, BoxError, Events};
use specloom_generated::uhp::operations::{
    CreateResponseOutput, GetResponseOutput, GetResponseParams,
};
use specloom_generated::uhp::{CreateResponseRequest, Event, Response, ResponseStatus};
use tokio::time::{Instant, sleep, timeout};

use super::retry::LONGEST_BACKOFF;
use super::{Client, ClientError};
use crate::uhp::{EventKind, StreamEvent};

/// How often a server that cannot replay events is asked whether the task has ended.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

impl Client {
    /// Starts a task, and returns once the server has accepted it.
    ///
    /// # Errors
    /// As for [`call`](Self::call).
    pub async fn stream(
        &self,
        mut request: CreateResponseRequest,
    ) -> Result<TaskStream, ClientError> {
        request.stream = Field::Value(true);
        let make = |api: &super::Api| api.create_response(&Default::default(), &request);
        // Until the first event names the task, only its key can lead back to it.
        self.repeat(make, |call| {
            self.promptly(async move {
                let source = match call.send().await?.body {
                    CreateResponseOutput::OkEvents(events) => self.live(events),
                    CreateResponseOutput::Ok(response) => Source::Stored(Box::new(response)),
                };
                self.begin(source).await
            })
        })
        .await
    }

    /// The events of a task, running or ended, from its first.
    ///
    /// # Errors
    /// As for [`call`](Self::call).
    pub async fn follow(&self, response_id: &str) -> Result<TaskStream, ClientError> {
        let source = self.reopen(response_id, 0).await?;
        let reader = self.reader(response_id, 0, source);
        Ok(TaskStream { id: response_id.to_owned(), events: reader.into_stream().boxed() })
    }

    async fn begin(&self, mut source: Source) -> Result<TaskStream, ClientError> {
        let first = match &mut source {
            Source::Live(events) => next_event(events).await?,
            Source::Stored(response) => created(response),
        };
        let (0, EventKind::Created { response }) = (first.sequence_number, &first.kind) else {
            return Err(ClientError::unexpected(
                "the stream does not open with `response.created` as event 0",
            ));
        };
        let id = response.id.clone();
        let rest = self.reader(&id, 1, source).into_stream();
        Ok(TaskStream { id, events: stream::iter([Ok(first)]).chain(rest).boxed() })
    }

    fn reader(&self, id: &str, next: u64, source: Source) -> Reader {
        Reader { client: self.clone(), id: id.to_owned(), next, source }
    }

    async fn reopen(&self, id: &str, next: u64) -> Result<Source, ClientError> {
        let mut params = GetResponseParams::default().with_stream(true);
        if let Some(last) = next.checked_sub(1) {
            // Servers know one way or the other.
            params =
                params.with_starting_after(last.cast_signed()).with_last_event_id(last.to_string());
        }
        Ok(match self.call(|api| api.get_response(id, &params)).await? {
            GetResponseOutput::OkEvents(events) => self.live(events),
            GetResponseOutput::Ok(response) => Source::Stored(Box::new(response)),
        })
    }

    /// Silence is measured on the bytes, since a keep-alive is no event.
    fn live(&self, events: Events<Event>) -> Source {
        let limit = self.silence_limit;
        let chunks = stream::try_unfold(events.into_body(), move |mut body| async move {
            let chunk = timeout(limit, body.try_next()).await??;
            Ok::<_, BoxError>(chunk.map(|chunk| (chunk, body)))
        });
        Source::Live(Events::encoded(Body::from_stream(chunks)))
    }
}

/// A task's events, numbered from 0 with no gap or repeat. It ends after the terminal event, or
/// after an error.
///
/// A dropped connection is reopened. If the server cannot replay events, the stream waits for the
/// task to end and goes straight to the terminal event, which holds the whole output.
///
/// Dropping the stream does not stop the task.
pub struct TaskStream {
    id: String,
    events: BoxStream<'static, Result<StreamEvent, ClientError>>,
}

impl TaskStream {
    /// The id of the task's response.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Reads on to the terminal event, and gives its response.
    ///
    /// # Errors
    /// The stream's, or [`ClientError::Invalid`] if it has already ended.
    pub async fn finish(mut self) -> Result<Response, ClientError> {
        while let Some(event) = self.try_next().await? {
            if let Some(response) = event.kind.final_response() {
                return Ok(response.clone());
            }
        }
        Err(ClientError::invalid("the stream has already ended"))
    }
}

impl Stream for TaskStream {
    type Item = Result<StreamEvent, ClientError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.events.poll_next_unpin(cx)
    }
}

impl fmt::Debug for TaskStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskStream").field("id", &self.id).finish_non_exhaustive()
    }
}

enum Source {
    Live(Events<StreamEvent>),
    /// What a server answers that knows no `stream` parameter.
    Stored(Box<Response>),
}

struct Reader {
    client: Client,
    id: String,
    next: u64,
    source: Source,
}

impl Reader {
    fn into_stream(self) -> impl Stream<Item = Result<StreamEvent, ClientError>> + Send {
        let events = stream::try_unfold(Some(Box::new(self)), |reader| async move {
            let Some(mut reader) = reader else {
                return Ok(None);
            };
            let event = reader.read().await?;
            reader.next += 1;
            let rest = (!event.kind.is_terminal()).then_some(reader);
            Ok(Some((event, rest)))
        });
        events.fuse()
    }

    async fn read(&mut self) -> Result<StreamEvent, ClientError> {
        let mut delays = self.client.delays();
        let mut reopened: Option<Instant> = None;
        loop {
            let wait = match &mut self.source {
                Source::Stored(response) if self.next == 0 => return Ok(created(response)),
                Source::Stored(response) if has_ended(response) => {
                    return Ok(StreamEvent::new(
                        self.next,
                        EventKind::for_final((**response).clone()),
                    ));
                }
                Source::Stored(_) => POLL_INTERVAL,
                Source::Live(events) => match event_numbered(events, self.next).await {
                    Err(lost @ ClientError::Lost(_)) => {
                        // A proxy may cut a quiet stream every minute, and that is no failure.
                        if reopened.is_some_and(|at| at.elapsed() > LONGEST_BACKOFF) {
                            delays = self.client.delays();
                        }
                        delays.next().ok_or(lost)?
                    }
                    outcome => return outcome,
                },
            };
            sleep(wait).await;
            self.source = self.client.reopen(&self.id, self.next).await?;
            reopened = Some(Instant::now());
        }
    }
}

/// Passes over what a server replays although it was asked not to.
async fn event_numbered(
    events: &mut Events<StreamEvent>,
    wanted: u64,
) -> Result<StreamEvent, ClientError> {
    loop {
        let event = next_event(events).await?;
        match event.sequence_number.cmp(&wanted) {
            Ordering::Less => {}
            Ordering::Equal => return Ok(event),
            Ordering::Greater => {
                return Err(ClientError::Lost(format!("event {wanted} never came").into()));
            }
        }
    }
}

async fn next_event(events: &mut Events<StreamEvent>) -> Result<StreamEvent, ClientError> {
    let event = events.try_next().await?.map(|message| message.data);
    event.ok_or_else(|| ClientError::Lost("the stream ended before the task did".into()))
}

fn created(stored: &Response) -> StreamEvent {
    let response =
        Response { status: ResponseStatus::InProgress, output: Vec::new(), ..stored.clone() };
    StreamEvent::new(0, EventKind::Created { response: Box::new(response) })
}

/// A server's own word for a status, such as `running`, is not taken for an end.
fn has_ended(response: &Response) -> bool {
    !matches!(response.status, ResponseStatus::InProgress | ResponseStatus::Unknown(_))
}
