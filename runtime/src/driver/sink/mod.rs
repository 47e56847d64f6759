//! Where a driver reports what happens.

mod buffer;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

use buffer::Buffer;
pub(crate) use buffer::{Budget, Taken};

use super::{
    Cancel, Chunk, ChunkKind, Event, Failure, Outcome, Progress, Question, ToolCall, ToolResult,
    Usage,
};

/// The most that a turn buffers before its driver waits, and the largest piece of a stream.
const WINDOW: usize = 1 << 20;

/// Takes a turn's events. Clones share one ordered log.
///
/// The methods wait only when the store is a megabyte behind, never for a client.
/// Whatever arrives after the turn's end is dropped.
#[derive(Clone)]
pub struct Sink(Arc<Shared>);

struct Shared {
    buffer: Mutex<Buffer>,
    filled: Notify,
    emptied: Notify,
    cancel: Cancel,
}

impl Sink {
    /// Adds to the answer.
    pub async fn text(&self, delta: impl Into<String>) {
        self.send_text(delta.into(), Event::Text).await;
    }

    /// Adds to the summary of the agent's thinking.
    pub async fn reasoning(&self, delta: impl Into<String>) {
        self.send_text(delta.into(), Event::Reasoning).await;
    }

    /// Reports a call. One made while no other is open starts a new step.
    pub async fn tool_call(&self, call: ToolCall) {
        self.send(Event::ToolCall(call)).await;
    }

    /// Reports the answer to a call.
    pub async fn tool_result(&self, result: ToolResult) {
        self.send(Event::ToolResult(result)).await;
    }

    /// Reports how far the work is.
    pub async fn progress(&self, progress: Progress) {
        let percent = progress.percent.min(100);
        self.send(Event::Progress(Progress { percent, ..progress })).await;
    }

    /// Announces progress at most once in each `interval` from now on, or never. The task's
    /// status shows every report all the same.
    pub fn pace_progress(&self, interval: Option<Duration>) {
        self.0.buffer.lock().pace = interval;
    }

    /// Adds a line for whoever follows the task.
    pub async fn log(&self, line: impl Into<String>) {
        self.send(Event::Log(line.into())).await;
    }

    /// Tells the client something that does not end the turn.
    pub async fn notice(&self, message: impl Into<String>) {
        self.send(Event::Notice(message.into())).await;
    }

    /// Adds to the task's stream, which may be of any length. Over a megabyte becomes several
    /// chunks, and in text, bytes that are not UTF-8 are replaced.
    pub async fn chunk(&self, kind: ChunkKind, data: impl Into<Bytes>) {
        let mut data = data.into();
        if kind == ChunkKind::Text {
            let event = |text: String| Event::Chunk(Chunk { kind, data: text.into() });
            return self.send_text(String::from_utf8_lossy(&data).into_owned(), event).await;
        }
        while !data.is_empty() {
            let data = data.split_to(data.len().min(WINDOW));
            self.send(Event::Chunk(Chunk { kind, data })).await;
        }
    }

    /// Sets the turn's total usage so far.
    pub fn usage(&self, usage: Usage) {
        self.0.buffer.lock().usage = Some(usage);
    }

    /// Names the model that really runs.
    pub fn model(&self, model: impl Into<String>) {
        self.0.buffer.lock().model = Some(model.into());
    }

    /// Keeps a small value for the session's later turns, even if this one is interrupted.
    pub fn save_state(&self, state: Value) {
        self.0.buffer.lock().save_state(state);
        self.0.filled.notify_one();
    }

    /// Keeps `secret` out of everything that this turn reports from now on.
    pub fn conceal(&self, secret: &str) {
        self.0.buffer.lock().conceal(secret);
    }

    /// Takes this turn's secrets out of `value`, for a tool that stores what the agent gives it.
    pub fn redact(&self, value: &mut Value) {
        self.0.buffer.lock().redact(value);
    }

    /// Ends the turn on a question, from outside the driver: the driver is cancelled.
    pub fn ask(&self, question: Question) {
        self.stop(Ok(Outcome::InputRequired(question)));
    }

    async fn send_text(&self, text: String, event: impl Fn(String) -> Event) {
        if (1..=WINDOW).contains(&text.len()) {
            return self.send(event(text)).await;
        }
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.floor_char_boundary(WINDOW));
            self.send(event(piece.to_owned())).await;
        }
    }

    async fn send(&self, event: Event) {
        // A driver that never waits must still let its events out and its cancellation in.
        tokio::task::coop::consume_budget().await;
        loop {
            let emptied = {
                let mut buffer = self.0.buffer.lock();
                if buffer.weight < WINDOW {
                    let first = buffer.weight == 0;
                    let overrun = buffer.push(event);
                    drop(buffer);
                    if let Some(shortfall) = overrun {
                        self.stop(Ok(Outcome::Incomplete(shortfall)));
                    } else if first {
                        self.0.filled.notify_one();
                    }
                    return;
                }
                self.0.emptied.notified()
            };
            emptied.await;
        }
    }
}

/// The engine's end.
impl Sink {
    pub(crate) fn new(budget: Budget) -> Self {
        Self(Arc::new(Shared {
            buffer: Mutex::new(Buffer::new(budget)),
            filled: Notify::new(),
            emptied: Notify::new(),
            cancel: Cancel::new(),
        }))
    }

    pub(crate) fn cancel(&self) -> &Cancel {
        &self.0.cancel
    }

    /// Cancels the driver. The first reason given becomes the turn's verdict.
    pub(crate) fn stop(&self, verdict: Result<Outcome, Failure>) {
        self.0.buffer.lock().verdict.get_or_insert(verdict);
        self.0.cancel.cancel();
    }

    /// Waits until there may be something to take.
    pub(crate) async fn filled(&self) {
        self.0.filled.notified().await;
    }

    pub(crate) fn take(&self) -> Taken {
        let taken = self.0.buffer.lock().take();
        self.0.emptied.notify_waiters();
        taken
    }

    /// Refuses further events, and settles the verdict, the usage and the model.
    pub(crate) fn close(
        &self,
        returned: Result<Outcome, Failure>,
    ) -> (Result<Outcome, Failure>, Option<Usage>, Option<String>) {
        let mut buffer = self.0.buffer.lock();
        (buffer.close(returned), buffer.usage, buffer.model.take())
    }
}
