//! Server-sent events, read from a task's log at the client's own pace.

use bytes::Bytes;
use futures_util::stream::{self, SelectAll};
use futures_util::{Stream, StreamExt};

use super::framer::Framer;
use super::output::{Output, Target};
use super::{ids, response};
use crate::driver::Event;
use crate::engine::{Engine, EngineError, Feed, Log, Missing};
use crate::uhp::EventKind;

/// Whole events, or the failure that breaks the connection so that the client resumes.
pub(super) type Frames = Result<Bytes, EngineError>;

/// The events of one task, from number `first` on. `log` must be at its start.
pub(super) fn task(
    engine: Engine,
    log: Log,
    first: u64,
) -> impl Stream<Item = Frames> + Send + 'static {
    follow(engine, log, Framer::from_number(first))
}

/// The events of every task that `feed` announces, until the server drains.
pub(super) fn harness(engine: Engine, feed: Feed) -> impl Stream<Item = Frames> + Send + 'static {
    let logs = stream::unfold(feed, async |mut feed| Some((feed.next().await, feed)));
    let logs = Box::pin(logs.take_until(engine.draining().cancelled_owned()).fuse());
    stream::unfold((engine, logs, SelectAll::new()), async |(engine, mut logs, mut tasks)| {
        loop {
            let frames = tokio::select! {
                Some(frames) = tasks.next() => frames,
                Some(log) = logs.next() => match log {
                    Ok(log) => {
                        let framer = Framer::shared(ids::response(log.task().id));
                        tasks.push(follow(engine.clone(), log, framer).boxed());
                        continue;
                    }
                    Err(error) => Err(error),
                },
                else => return None,
            };
            // One task's deletion is no reason to stop following the others.
            if !matches!(frames, Err(EngineError::NotFound(Missing::Task))) {
                return Some((frames, (engine, logs, tasks)));
            }
        }
    })
}

fn follow(
    engine: Engine,
    log: Log,
    mut framer: Framer,
) -> impl Stream<Item = Frames> + Send + 'static {
    framer.event(|| EventKind::Created { response: Box::new(response::accepted(log.task())) });
    let reader = Reader { output: Output::new(log.task().id), engine, log, framer };
    stream::try_unfold(reader, async |mut reader| {
        while reader.framer.bytes.is_empty() {
            let Some(page) = reader.log.next().await? else {
                return Ok(None);
            };
            page.iter().for_each(|entry| reader.translate(&entry.event));
        }
        Ok(Some((std::mem::take(&mut reader.framer.bytes).into(), reader)))
    })
}

struct Reader {
    engine: Engine,
    log: Log,
    output: Output,
    framer: Framer,
}

impl Reader {
    fn translate(&mut self, event: &Event) {
        let Self { engine, log, output, framer } = self;
        let task = log.task();
        match (event, &task.ending) {
            (Event::Started, _) => {
                framer.event(|| EventKind::InProgress {
                    response: Some(Box::new(response::accepted(task))),
                });
            }
            (Event::Ended, Some(ending)) => {
                output.end(engine, task, ending, framer);
                framer.event(|| EventKind::for_final(response::finished(engine, task, ending)));
            }
            _ => output.push(event, framer),
        }
    }
}
