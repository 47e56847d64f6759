//! Reading a task's log: as a page of events, a page of chunks or a live stream.

use futures_util::{Stream, StreamExt, stream};
use specloom_generated::support::http::Event;

use super::outbox::Outbox;
use super::view::{self, IDS_PER_ENTRY};
use crate::engine::{EngineError, Entry, Log, Task};
use crate::synapse::EventData;
use crate::synapse::wire::{StreamChunk, StreamItem, TaskChunksResponse, TaskEventsResponse};

/// A page takes no more of the log once it has about this many bytes.
const FULL: usize = 512 << 10;

/// Gives what is already recorded to `take`, until a page is full. Returns whether more is left.
async fn fill(
    log: &mut Log,
    mut take: impl FnMut(&Task, &Entry) -> bool,
) -> Result<bool, EngineError> {
    let mut weight = 0;
    while let Some(entries) = log.available().await? {
        for entry in entries.iter() {
            if take(log.task(), entry) {
                weight += entry.event.weight();
            }
            if weight >= FULL {
                return Ok(entry.seq + 1 < log.task().entries);
            }
        }
    }
    Ok(false)
}

/// The events whose ids are above `after`.
pub(super) async fn events(
    mut log: Log,
    outbox: &Outbox,
    since: String,
    after: u64,
) -> Result<TaskEventsResponse, EngineError> {
    let (mut events, mut cursor) = (Vec::new(), after);
    let has_more = fill(&mut log, |task, entry| {
        let before = events.len();
        let unseen = view::events(task, entry).into_iter();
        events.extend(unseen.filter(|(id, _)| *id > after).map(|(_, event)| event));
        cursor = cursor.max((entry.seq + 1) * IDS_PER_ENTRY);
        events.len() > before
    })
    .await?;

    // A failed callback comes after all of the task's own events, so no cursor can pass it unseen.
    let task = log.task();
    let id = task.entries * IDS_PER_ENTRY + 1;
    if !has_more
        && task.ending.is_some()
        && after < id
        && let Some((at, error)) = outbox.failure(task).await?
    {
        events.push(view::event(id, at.max(task.updated_at), EventData::Error(error)));
        cursor = id;
    }
    Ok(TaskEventsResponse::new(true, since, events, has_more).with_next_cursor(cursor.to_string()))
}

/// The chunks whose sequence numbers are above `after`.
pub(super) async fn chunks(mut log: Log, after: u64) -> Result<TaskChunksResponse, EngineError> {
    let mut chunks = Vec::new();
    let has_more = fill(&mut log, |task, entry| {
        let chunk = view::chunk(task, entry).filter(|chunk| chunk.sequence > after);
        chunk.map(|chunk| chunks.push(chunk)).is_some()
    })
    .await?;
    let mut page = TaskChunksResponse::new(true, chunks, has_more);
    if !has_more && let Some(Ok((last, complete))) = view::closing(log.task()) {
        page.chunks.extend((last.sequence > after).then_some(last));
        page.complete = Some(complete);
    }
    Ok(page)
}

/// The task's stream as server-sent events.
///
/// If the log cannot be read the stream just stops: an `error` event would say that the task failed.
pub(super) fn live(log: Log) -> impl Stream<Item = Event<StreamItem>> {
    let pages = stream::unfold(log, async |mut log| {
        let entries = log.next().await.ok()??;
        let task = log.task();
        let chunks = entries.iter().filter_map(|entry| view::chunk(task, entry));
        let mut events: Vec<_> = chunks.map(chunk_event).collect();
        if entries.last()?.event == crate::driver::Event::Ended {
            match view::closing(task)? {
                Ok((last, complete)) => {
                    let complete = Event::new(complete.into()).with_name("complete");
                    events.extend([chunk_event(last), complete]);
                }
                Err(error) => events.push(Event::new(error.into()).with_name("error")),
            }
        }
        Some((stream::iter(events), log))
    });
    pages.flatten()
}

fn chunk_event(chunk: StreamChunk) -> Event<StreamItem> {
    let id = chunk.sequence.to_string();
    Event::new(chunk.into()).with_name("chunk").with_id(id)
}
