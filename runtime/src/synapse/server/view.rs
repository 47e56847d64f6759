//! The engine's tasks and log entries as Synapse shows them. Nothing here reads or writes.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::hook::came_through_synapse;
use crate::driver::{ChunkKind, Event, FailureKind, Outcome, Shortfall, TaskId};
use crate::engine::{Entry, Status, Task};
use crate::synapse::EventData;
use crate::synapse::stream::CHECKSUM_PREFIX;
use crate::synapse::wire::{
    ChunkType, CompleteData, LogData, ProgressData, StatusUpdateData, StreamChunk, StreamComplete,
    SynapseError, TaskEvent, TaskInfo, TaskStatus, TaskStatusResponse,
};
use crate::uhp::server::ids;

const PREFIX: &str = "task_";

/// A task that UHP started keeps the id that its caller knows.
pub(super) fn id(task: &Task) -> String {
    if came_through_synapse(task) { format!("{PREFIX}{}", task.id) } else { ids::response(task.id) }
}

pub(super) fn parse_id(id: &str) -> Option<TaskId> {
    match id.strip_prefix(PREFIX) {
        Some(digits) => digits.parse().ok(),
        None => ids::parse_response(id).ok(),
    }
}

pub(super) fn status(status: Status) -> TaskStatus {
    match status {
        Status::Pending => TaskStatus::Pending,
        Status::Running => TaskStatus::Running,
        Status::Completed => TaskStatus::Completed,
        Status::Failed | Status::Incomplete => TaskStatus::Failed,
        Status::Cancelled => TaskStatus::Cancelled,
    }
}

pub(super) fn etag(task: &Task) -> String {
    format!("\"{}-{}\"", task.entries, task.status as u8)
}

/// RFC 3339 with three decimals always, so that text order is time order.
fn time(at: Timestamp) -> String {
    format!("{at:.3}")
}

pub(super) fn response(task: &Task) -> TaskStatusResponse {
    TaskStatusResponse::new(true).with_task(info(task))
}

pub(super) fn info(task: &Task) -> TaskInfo {
    let progress = task.progress.as_ref().map(|(_, progress)| progress);
    let mut info = TaskInfo::new(
        id(task),
        &task.harness,
        status(task.status),
        progress.map_or(0, |progress| progress.percent.into()),
        time(task.created_at),
        time(task.updated_at),
    );
    info.etag = Some(etag(task));
    match end(task) {
        None => {
            info.message = progress.and_then(|progress| progress.message.clone());
            info.eta = eta(task).map(time);
        }
        Some(End::Completed(result)) => (info.progress, info.result) = (100, Some(result)),
        Some(End::Failed(error)) => {
            info.message = Some(error.message.clone());
            info.error = Some(error);
        }
        Some(End::Cancelled) => {}
    }
    info
}

/// What the task said, or else the pace so far carried on.
fn eta(task: &Task) -> Option<Timestamp> {
    let (at, progress) = task.progress.as_ref()?;
    let left = progress.remaining.or_else(|| {
        let spent = at.duration_since(task.started_at?).unsigned_abs();
        let done = u32::from(progress.percent);
        (spent * (100 - done)).checked_div(done)
    })?;
    at.checked_add(left).ok()
}

enum End {
    Completed(Value),
    Failed(SynapseError),
    Cancelled,
}

/// A failure's code is the HTTP status that is nearest in meaning.
fn end(task: &Task) -> Option<End> {
    let failed = |code, message: &str| End::Failed(SynapseError::new(code, message));
    Some(match &task.ending.as_ref()?.verdict {
        Ok(Outcome::Returned(result)) => End::Completed(result.clone()),
        Ok(Outcome::Completed) => {
            End::Completed(json!({"text": task.text(), "response_id": ids::response(task.id)}))
        }
        Ok(Outcome::Cancelled) => End::Cancelled,
        Ok(Outcome::Incomplete(reason @ Shortfall::Timeout)) => failed(504, reason.as_str()),
        Ok(Outcome::Incomplete(reason)) => failed(422, reason.as_str()),
        Ok(Outcome::InputRequired(_)) => failed(422, "input_required"),
        Err(failure) => {
            let code = match failure.kind {
                FailureKind::Unsupported => 422,
                FailureKind::Harness | FailureKind::Crashed => 500,
                FailureKind::Provider => 502,
                FailureKind::Unavailable | FailureKind::Storage | FailureKind::Interrupted => 503,
                FailureKind::Stalled => 504,
            };
            failed(code, &failure.message)
        }
    })
}

/// An entry gives two events at most, so entry `seq` owns the ids `2 * seq + 1` and the next.
pub(super) const IDS_PER_ENTRY: u64 = 2;

/// The events of `entry`, each with its id as a number.
pub(super) fn events(task: &Task, entry: &Entry) -> Vec<(u64, TaskEvent)> {
    let log = |text: &str| vec![EventData::Log(LogData::new(text))];
    let data = match &entry.event {
        Event::Started => {
            let update = StatusUpdateData::new(TaskStatus::Running);
            vec![EventData::StatusUpdate(update)]
        }
        Event::Progress(progress) if progress.announce => {
            let mut data = ProgressData::new(progress.percent.into());
            data.message.clone_from(&progress.message);
            vec![EventData::Progress(data)]
        }
        Event::Log(text) | Event::Notice(text) => log(text),
        Event::ToolCall(call) => log(&format!("Calling {}", call.name)),
        Event::Ended => {
            let mut update = StatusUpdateData::new(status(task.status));
            let last = match end(task) {
                Some(End::Completed(result)) => {
                    Some(EventData::Complete(CompleteData::new(result)))
                }
                Some(End::Failed(error)) => {
                    update.reason = Some(error.message.clone());
                    Some(EventData::Error(error))
                }
                Some(End::Cancelled) | None => None,
            };
            let update = EventData::StatusUpdate(update);
            [update].into_iter().chain(last).collect()
        }
        _ => Vec::new(),
    };
    let ids = entry.seq * IDS_PER_ENTRY + 1..;
    let numbered = ids.zip(data);
    numbered.map(|(id, data)| (id, event(id, entry.at, data))).collect()
}

pub(super) fn event(id: u64, at: Timestamp, data: EventData) -> TaskEvent {
    data.into_event(id.to_string(), time(at))
}

pub(super) fn chunk(task: &Task, entry: &Entry) -> Option<StreamChunk> {
    let (kind, bytes) = entry.event.streamed()?;
    let encoded = |kind| (kind, BASE64_STANDARD.encode(bytes));
    let (kind, data) = match kind {
        ChunkKind::Text => (ChunkType::Text, String::from_utf8_lossy(bytes).into_owned()),
        ChunkKind::Binary => encoded(ChunkType::Binary),
        ChunkKind::Audio => encoded(ChunkType::Audio),
        ChunkKind::Video => encoded(ChunkType::Video),
    };
    let at = time(entry.at);
    Some(StreamChunk::new(id(task), entry.chunks, kind, data, false, at))
}

/// How the stream of a task that has ended closes: with the final chunk and the checksum, or
/// with an error.
pub(super) fn closing(task: &Task) -> Option<Result<(StreamChunk, StreamComplete), SynapseError>> {
    let ending = task.ending.as_ref()?;
    Some(match end(task)? {
        End::Completed(result) => {
            let (total, at) = (ending.chunks + 1, time(task.updated_at));
            let last = StreamChunk::new(id(task), total, ChunkType::Text, "", true, at);
            let checksum = format!("{CHECKSUM_PREFIX}{}", ending.checksum);
            let mut complete = StreamComplete::new(id(task), total, checksum);
            complete.result = Some(result);
            Ok((last, complete))
        }
        End::Failed(error) => Err(error),
        End::Cancelled => Err(SynapseError::new(409, "The task was cancelled.")),
    })
}
