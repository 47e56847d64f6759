//! The entries of a log, and the bytes in which a run of them is stored.
//!
//! A segment starts with its first entry's number, the count of chunks before it and a time. Each
//! entry is then a tag, its milliseconds from that time, a length and a body.

use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use jiff::Timestamp;

use super::{EngineError, Missing, Task};
use crate::{
    driver::{Chunk, ChunkKind, Event},
    store::{Store, StoreError, sql},
};

/// An event with its place in a task's log.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Its number, from 0.
    pub seq: u64,
    /// When it happened.
    pub at: Timestamp,
    /// How many entries up to and including this one are text or chunks.
    pub chunks: u64,
    /// What happened.
    pub event: Event,
}

/// The most entries in one segment, so that a reader need not take in more than a page.
pub(super) const MOST_ENTRIES: usize = 512;

/// The most entries that a reader is given at once, which is all that a stalled one holds.
pub(super) const PAGE: usize = 2 * MOST_ENTRIES;

const JSON: u8 = 0;
const TEXT: u8 = 1;
const REASONING: u8 = 2;
const ENDED: u8 = 3;
/// The tags of chunks follow from here, in the order of [`KINDS`].
const CHUNK: u8 = 16;
const KINDS: [ChunkKind; 4] =
    [ChunkKind::Text, ChunkKind::Binary, ChunkKind::Audio, ChunkKind::Video];

impl Entry {
    /// Whether it is neither a delta nor a chunk.
    pub(super) fn is_note(&self) -> bool {
        !matches!(self.event, Event::Text(_) | Event::Reasoning(_) | Event::Chunk(_))
    }
}

fn streamed(event: &Event) -> u64 {
    event.streamed().is_some().into()
}

/// Numbers `events`, which follow `seq` entries and `chunks` chunks.
pub(super) fn number(
    seq: u64,
    mut chunks: u64,
    events: impl IntoIterator<Item = (Timestamp, Event)>,
) -> Vec<Entry> {
    let entries = (seq..).zip(events).map(|(seq, (at, event))| {
        chunks += streamed(&event);
        Entry { seq, at: super::rows::stored_time(at), chunks, event }
    });
    entries.collect()
}

pub(super) fn encode(entries: &[Entry]) -> Bytes {
    let Some(first) = entries.first() else {
        return Bytes::new();
    };
    let weights = entries.iter().map(|entry| entry.event.weight());
    let mut out = Vec::with_capacity(24 + weights.sum::<usize>());
    let base = first.at.as_millisecond();
    out.put_u64_le(first.seq);
    out.put_u64_le(first.chunks - streamed(&first.event));
    out.put_i64_le(base);
    for entry in entries {
        let json;
        let (tag, body) = match &entry.event {
            Event::Text(text) => (TEXT, text.as_bytes()),
            Event::Reasoning(text) => (REASONING, text.as_bytes()),
            Event::Ended => (ENDED, &[][..]),
            Event::Chunk(chunk) => (CHUNK + chunk.kind as u8, &chunk.data[..]),
            other => {
                json = serde_json::to_vec(other).expect("events other than chunks are JSON");
                (JSON, &json[..])
            }
        };
        out.put_u8(tag);
        out.put_i32_le(i32::try_from(entry.at.as_millisecond() - base).unwrap_or(0));
        out.put_u32_le(body.len() as u32);
        out.put_slice(body);
    }
    out.into()
}

/// Reads segments from entry `next` on, up to a page or about a quarter of a megabyte.
pub(super) async fn load(
    store: &Store,
    task: &Task,
    next: u64,
    only_notes: bool,
) -> Result<Arc<[Entry]>, EngineError> {
    let segments = sql("SELECT data FROM segments WHERE task_id = $1 AND end_seq IN (
            SELECT end_seq FROM (
                SELECT end_seq, sum(size) OVER (ORDER BY end_seq) - size AS earlier FROM (
                    SELECT end_seq, size FROM segments
                    WHERE task_id = $1 AND end_seq > $2 AND end_seq <= $3 AND notes >= $4
                    ORDER BY end_seq LIMIT 512) AS near) AS summed
            WHERE earlier < 262144)
        ORDER BY end_seq");
    // Between two notes there may be any number of entries.
    let end = if only_notes { task.entries } else { task.entries.min(next + PAGE as u64) };
    let segments = segments.bind(task.id).bind(next).bind(end);
    let mut rows = store.all(segments.bind(only_notes)).await?;
    if rows.is_empty() && task.ending.is_some() {
        let tail = sql("SELECT tail FROM tasks WHERE id = $1 AND tail IS NOT NULL");
        rows = store.all(tail.bind(task.id)).await?;
    }
    if rows.is_empty() && (task.ending.is_some() || !only_notes) {
        return Err(Missing::Task.into());
    }
    let mut entries = Vec::new();
    for row in rows {
        entries.append(&mut decode(row.get::<Bytes>(0)?)?);
    }
    Ok(entries.into())
}

fn decode(data: Bytes) -> Result<Vec<Entry>, StoreError> {
    read(data).ok_or_else(|| StoreError::rejected("a task's log is damaged"))
}

fn read(mut data: Bytes) -> Option<Vec<Entry>> {
    let (seq, chunks) = (data.try_get_u64_le().ok()?, data.try_get_u64_le().ok()?);
    let base = data.try_get_i64_le().ok()?;
    let mut events = Vec::new();
    while let Ok(tag) = data.try_get_u8() {
        let at = base.checked_add(data.try_get_i32_le().ok()?.into())?;
        let length = data.try_get_u32_le().ok()? as usize;
        let body = (length <= data.len()).then(|| data.split_to(length))?;
        let text = || String::from_utf8(body.to_vec()).ok();
        let event = match tag {
            JSON => serde_json::from_slice(&body).ok()?,
            TEXT => Event::Text(text()?),
            REASONING => Event::Reasoning(text()?),
            ENDED => Event::Ended,
            _ => Event::Chunk(Chunk {
                kind: *KINDS.get(usize::from(tag.checked_sub(CHUNK)?))?,
                data: body,
            }),
        };
        events.push((Timestamp::from_millisecond(at).ok()?, event));
    }
    Some(number(seq, chunks, events))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Vec<Entry> {
        let chunks = KINDS.map(|kind| {
            let data = Bytes::from_static(b"\0a");
            Event::Chunk(Chunk { kind, data })
        });
        let others = [
            Event::Text("é\0".into()),
            Event::Reasoning(String::new()),
            Event::Log("line".into()),
            Event::Ended,
        ];
        let times = [5, 3, 9, 9, 10, 11, 12, 70_000].map(Timestamp::from_millisecond);
        let events = chunks.into_iter().chain(others);
        number(7, 2, times.into_iter().flatten().zip(events))
    }

    #[test]
    fn every_kind_of_entry_is_read_back() {
        assert_eq!(decode(encode(&sample())).unwrap(), sample());
    }

    #[test]
    fn a_segment_cut_short_never_gives_a_wrong_entry() {
        let whole = encode(&sample());
        for length in 0..whole.len() {
            let entries = decode(whole.slice(..length)).unwrap_or_default();
            assert!(sample().starts_with(&entries));
        }
    }
}
