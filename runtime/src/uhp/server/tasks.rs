//! Running tasks and reading them back.

use futures_util::{Stream, TryStreamExt};
use serde_json::{Value, json};
use specloom_generated::support::http::{Body, Events, Reply};
use specloom_generated::uhp::{
    CreateResponseRequest, DeleteResponseResponse, Event, GetResponseInputItemsResponse,
    operations as ops, server,
};

use super::input::invalid;
use super::{Face, error, ids, response, stream};
use crate::auth::Principal;
use crate::engine::{Cursor, Submitted};
use crate::uhp::{ApiError, ErrorCode};

impl Face {
    fn events(&self, frames: impl Stream<Item = stream::Frames> + Send + 'static) -> Events<Event> {
        let frames = frames.inspect_err(|cause| tracing::warn!(?cause, "a stream broke off"));
        Events::encoded(Body::from_stream(frames)).keep_alive(self.keep_alive)
    }
}

impl server::TasksApi for Face {
    type Caller = Principal;
    type Error = ApiError;

    async fn create_response(
        &self,
        caller: Principal,
        params: ops::CreateResponseParams,
        request: CreateResponseRequest,
    ) -> Result<Reply<ops::CreateResponseOutput>, ApiError> {
        let streamed = request.stream.value() == Some(&true);
        let background = request.background.value() == Some(&true);
        let first = first_event(params.last_event_id.as_deref(), None)?;
        let keyed = params.idempotency_key.is_some();
        let failed = |error: ApiError| match error.code() {
            Some(ErrorCode::ResponseNotFound) => error.with_param("previous_response_id"),
            Some(ErrorCode::HarnessNotFound) => error.with_param("metadata.harness_id"),
            _ if keyed => error,
            _ => error::unsafe_to_repeat(error),
        };

        let run = async {
            let submit = self.submission(caller, request, params.idempotency_key).await?;
            let Submitted { task, replayed, log } = self.engine.submit(submit).await?;
            if streamed {
                // A number from some other stream says nothing about a new task.
                let frames =
                    stream::task(self.engine.clone(), log, if replayed { first } else { 0 });
                return Ok(ops::CreateResponseOutput::OkEvents(self.events(frames)));
            }
            Ok(ops::CreateResponseOutput::Ok(match (background, replayed) {
                (true, false) => response::accepted(&task),
                (true, true) => response::current(&self.engine, &task).await?,
                (false, _) => response::current(&self.engine, &*log.finished().await?).await?,
            }))
        };
        run.await.map(Reply::from).map_err(failed)
    }

    async fn get_response(
        &self,
        caller: Principal,
        id: String,
        params: ops::GetResponseParams,
    ) -> Result<Reply<ops::GetResponseOutput>, ApiError> {
        let id = ids::parse_response(&id)?;
        if params.stream == Some(true) {
            let first = first_event(params.last_event_id.as_deref(), params.starting_after)?;
            let log = self.engine.log(&caller, id, Cursor::Entry(0)).await?;
            let events = self.events(stream::task(self.engine.clone(), log, first));
            return Ok(ops::GetResponseOutput::OkEvents(events).into());
        }
        let task = self.engine.task(&caller, id).await?;
        Ok(ops::GetResponseOutput::Ok(response::current(&self.engine, &task).await?).into())
    }

    async fn delete_response(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<DeleteResponseResponse>, ApiError> {
        self.engine.delete_task(&caller, ids::parse_response(&id)?).await?;
        Ok(DeleteResponseResponse::default().with_id(id).with_deleted(true).into())
    }

    async fn get_response_input_items(
        &self,
        caller: Principal,
        id: String,
        params: ops::GetResponseInputItemsParams,
    ) -> Result<Reply<GetResponseInputItemsResponse>, ApiError> {
        let task = ids::parse_response(&id)?;
        let input = self.engine.input(&caller, task).await?;
        let items = match input.original {
            Value::Array(items) => items,
            _ => vec![
                json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": input.prompt}]}),
            ],
        };
        let mut items: Vec<_> =
            (0..).map(|index| format!("in_{task}_{index}")).zip(items).collect();

        match params.order.as_ref().map_or("asc", |order| order.as_str()) {
            "asc" => {}
            "desc" => items.reverse(),
            _ => return Err(invalid("order", "The order is `asc` or `desc`.")),
        }
        if let Some(after) = params.after {
            let seen = items.iter().position(|(id, _)| *id == after);
            items.drain(..=seen.ok_or_else(|| invalid("after", "No input item has this id."))?);
        }
        let limit = match params.limit {
            Some(0) => return Err(invalid("limit", "The limit is at least 1.")),
            limit => limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX),
        };
        let mut page = GetResponseInputItemsResponse::default().with_object("list");
        page.has_more = items.len() > limit;
        items.truncate(limit);
        page.first_id = items.first().map(|(id, _)| id.clone());
        page.last_id = items.last().map(|(id, _)| id.clone());
        let data = items.into_iter().filter_map(|(id, mut item)| {
            item["id"] = id.into();
            serde_json::from_value(item).ok()
        });
        Ok(page.with_data(data.collect()).into())
    }

    async fn stream_harness_events(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<Events<Event>>, ApiError> {
        let feed = self.engine.feed(&caller, ids::parse_harness(&id)?).await?;
        Ok(self.events(stream::harness(self.engine.clone(), feed)).into())
    }
}

/// The number of the first event to send. The header wins: a browser that reconnects repeats the
/// URL that it began with.
fn first_event(last_event_id: Option<&str>, starting_after: Option<i64>) -> Result<u64, ApiError> {
    let header = last_event_id.filter(|id| !id.is_empty()).map(str::parse).transpose();
    let header =
        header.map_err(|_| invalid("Last-Event-ID", "An event's id is its sequence number."))?;
    let seen = header.or(starting_after).and_then(|seen: i64| u64::try_from(seen).ok());
    Ok(seen.map_or(0, |seen| seen + 1))
}
