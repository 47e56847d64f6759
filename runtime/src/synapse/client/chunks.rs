//! Reading a stream: live where that works, and from the record where it does not.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::StreamExt;
use specloom_generated::support::http::Events;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use super::receiver::Inbox;
use super::{Client, Completed, Error, REPLY_TIME, outcome};
use crate::synapse::wire::operations::ListTaskChunksParams;
use crate::synapse::wire::{ChunkType, StreamChunk, StreamComplete, StreamItem, TaskInfo};
use crate::synapse::{Callback, Lifecycle, StreamError, Verifier};

/// A task's stream, in order and without repeats. It holds a page of chunks at most.
pub struct Chunks {
    client: Client,
    task: String,
    source: Source,
    interval: Duration,
    verifier: Verifier,
    queue: VecDeque<StreamChunk>,
    /// The highest sequence number that is known to exist.
    known: u64,
    /// Whether the record should be read before anything is waited for.
    behind: bool,
    complete: Option<StreamComplete>,
    /// The task, once it is known to have ended.
    ended: Option<TaskInfo>,
}

/// A piece of a stream, decoded.
#[derive(Clone, Debug, PartialEq)]
pub struct Chunk {
    /// What the bytes are.
    pub kind: ChunkType,
    /// The bytes; never empty.
    pub data: Vec<u8>,
}

pub(super) enum Source {
    Reply(Events<StreamItem>),
    Callbacks(Inbox),
    Record,
}

impl Source {
    pub(super) fn of(live: Option<Events<StreamItem>>, inbox: Option<Inbox>) -> Self {
        (live.map(Self::Reply).or(inbox.map(Self::Callbacks))).unwrap_or(Self::Record)
    }
}

impl Chunks {
    pub(super) fn new(client: Client, task: String, source: Source, interval: Duration) -> Self {
        Self {
            client,
            task,
            behind: matches!(source, Source::Record),
            source,
            interval,
            verifier: Verifier::default(),
            queue: VecDeque::new(),
            known: 0,
            complete: None,
            ended: None,
        }
    }

    /// The task's id.
    pub fn task(&self) -> &str {
        &self.task
    }

    /// The next chunk, or `None` once the stream has ended and its count and checksum are right.
    ///
    /// Dropping the future loses nothing.
    ///
    /// # Errors
    /// If the task fails or is cancelled, after the chunks that it made; 4005 for a gap that the
    /// record cannot fill; 4002 if no chunk comes within the client's timeout.
    pub async fn next(&mut self) -> Result<Option<Chunk>, Error> {
        let next = timeout(self.client.timeout, self.read()).await;
        next.map_err(|_| Error::Timeout { task: Some(self.task.clone()) })?
    }

    /// Writes the rest of the stream to `destination`, verifies it, and gives the task's result.
    ///
    /// # Errors
    /// As for [`Chunks::next`], or if writing fails. What was written is then not the whole stream.
    pub async fn copy_to(
        mut self,
        destination: &mut (impl AsyncWrite + Unpin),
    ) -> Result<Completed, Error> {
        while let Some(chunk) = self.next().await? {
            destination.write_all(&chunk.data).await?;
        }
        destination.flush().await?;
        let result = self.complete.and_then(|complete| complete.result);
        Ok(Completed { task: self.task, result: result.unwrap_or_default() })
    }

    /// Verifies the rest of the stream without keeping it, and gives the task's result.
    ///
    /// # Errors
    /// As for [`Chunks::next`].
    pub async fn finish(self) -> Result<Completed, Error> {
        self.copy_to(&mut tokio::io::sink()).await
    }

    async fn read(&mut self) -> Result<Option<Chunk>, Error> {
        loop {
            if let Some(chunk) = self.queue.pop_front() {
                let kind = chunk.chunk_type.clone();
                let data = self.verifier.accept(chunk).map_err(|cause| self.broken(cause))?;
                if let Some(data) = data.filter(|data| !data.is_empty()) {
                    return Ok(Some(Chunk { kind, data }));
                }
            } else if let Some(complete) = &self.complete
                && self.verifier.received() >= self.known
            {
                let verdict = self.verifier.finish(complete);
                self.hang_up();
                return verdict.map(|()| None).map_err(|cause| self.broken(cause));
            } else if self.behind || self.verifier.received() < self.known {
                match self.fetch().await {
                    Err(error) if error.is_passing() => sleep(self.interval).await,
                    fetched => fetched?,
                }
            } else {
                self.listen().await;
            }
        }
    }

    /// Waits for live news. Silence, a failure and a broken connection all lead to the record.
    async fn listen(&mut self) {
        let patience = match self.source {
            Source::Reply(_) => self.interval.max(REPLY_TIME),
            _ => self.interval,
        };
        let news = async {
            match &mut self.source {
                Source::Reply(events) => match events.next().await?.ok()?.data {
                    StreamItem::StreamChunk(chunk) => Some(Callback::Chunk(chunk)),
                    StreamItem::StreamComplete(complete) => Some(Callback::Complete(complete)),
                    _ => None,
                },
                Source::Callbacks(inbox) => loop {
                    let callback = inbox.next().await?;
                    if callback.task() == Some(&self.task) {
                        break Some(callback);
                    }
                },
                Source::Record => std::future::pending().await,
            }
        };
        match timeout(patience, news).await {
            Ok(Some(Callback::Chunk(chunk))) => {
                self.known = self.known.max(chunk.sequence);
                if chunk.sequence == self.verifier.received() + 1 {
                    self.queue.push_back(chunk);
                }
            }
            Ok(Some(Callback::Complete(complete))) => self.close(complete),
            Ok(None) => (self.source, self.behind) = (Source::Record, true),
            Ok(Some(_)) | Err(_) => self.behind = true,
        }
    }

    /// Reads a page of the record, or else finds out why it has nothing new.
    async fn fetch(&mut self) -> Result<(), Error> {
        let received = self.verifier.received();
        let gap = StreamError::Gap(received + 1);
        let params = ListTaskChunksParams { since: Some(received.cast_signed()) };
        let call = self.client.api.list_task_chunks(&self.task, &params);
        let page = call.timeout(REPLY_TIME).await?;
        let unseen = page.chunks.into_iter().filter(|it| it.sequence > received);
        self.queue.extend(unseen);
        if let Some(complete) = page.complete {
            self.close(complete);
        }
        if !self.queue.is_empty() {
            self.behind = page.has_more || self.ended.is_some();
        } else if received < self.known {
            return Err(self.broken(gap));
        } else if self.complete.is_none() {
            // Chunks may have come between the page and the status, so an end needs one more page.
            if let Some(task) = self.ended.clone() {
                self.hang_up();
                return Err(outcome(task).err().unwrap_or_else(|| self.broken(gap)));
            }
            let task = self.client.look(&self.task, None).await?;
            self.ended = task.filter(|task| task.status.is_final());
            self.behind = self.ended.is_some();
        }
        Ok(())
    }

    fn close(&mut self, complete: StreamComplete) {
        self.known = self.known.max(complete.total_chunks);
        self.complete = Some(complete);
    }

    fn hang_up(&mut self) {
        if let Source::Callbacks(inbox) = std::mem::replace(&mut self.source, Source::Record) {
            inbox.settle();
        }
    }

    fn broken(&self, cause: StreamError) -> Error {
        let task = self.task.clone();
        Error::Stream { task, cause }
    }
}
