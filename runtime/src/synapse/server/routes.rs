//! The generated operations, each as a call on the engine.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use axum::http::request::Parts;
use serde_json::{Value, json};
use specloom_generated::support::http::{Events, Hooks, Operation, Rejection, Reply};

use super::function::InputCheck;
use super::outbox::Outbox;
use super::refusal::Refusal;
use super::{hook, pages, view};
use crate::auth::{Principal, Tokens};
use crate::driver::TaskId;
use crate::engine::{Cursor, Engine, EngineError, Idempotency, Missing, Status, Submit};
use crate::synapse::Transport;
use crate::synapse::wire::operations::{
    GetCallbackSecretHeaders, GetTaskHeaders, GetTaskOutput, GetTaskParams, ListTaskChunksParams,
    ListTaskEventsParams, ListTasksParams, SubmitTaskHeaders, SubmitTaskOutput, SubmitTaskParams,
};
use crate::synapse::wire::server::TasksApi;
use crate::synapse::wire::{
    CallbackSecretResponse, SubmitRequest, TaskChunksResponse, TaskEventsResponse,
    TaskListResponse, TaskStatus, TaskStatusResponse, TransportMode,
};

pub(super) struct Face {
    pub(super) engine: Engine,
    pub(super) tokens: Tokens,
    pub(super) outbox: Arc<Outbox>,
    pub(super) body_limit: u64,
    pub(super) keep_alive: Duration,
}

impl Hooks for Face {
    type Caller = Principal;
    type Error = Refusal;

    async fn identify(&self, _: &'static Operation, request: &Parts) -> Result<Principal, Refusal> {
        Ok(self.tokens.authenticate(request)?)
    }

    fn reject(&self, _: &'static Operation, rejection: Rejection) -> Refusal {
        Refusal::new(rejection.status(), rejection.to_string())
    }

    fn body_limit(&self, _: &'static Operation) -> u64 {
        self.body_limit
    }
}

impl TasksApi for Face {
    type Caller = Principal;
    type Error = Refusal;

    async fn submit_task(
        &self,
        caller: Principal,
        params: SubmitTaskParams,
        request: SubmitRequest,
    ) -> Result<Reply<SubmitTaskOutput, SubmitTaskHeaders>, Refusal> {
        let transport = Transport::negotiate(&request)?;
        let mut submit = Submit::new(caller, String::new());
        if let Some(key) = params.idempotency_key {
            within("The length of `Idempotency-Key`", key.len() as i64, 1..=255)?;
            submit.idempotency = Some(Idempotency::of(key, json!(request)));
        }
        submit.meta = hook::meta(&transport);
        self.address(&mut submit, request).await?;

        let submitted = self.engine.submit(submit).await?;
        let headers = SubmitTaskHeaders {
            location: view::id(&submitted.task),
            synapse_transport: transport.mode.clone(),
        };
        let output = match (transport.mode, transport.stream) {
            (TransportMode::Sync, true) => {
                let events = Events::new(pages::live(submitted.log));
                SubmitTaskOutput::OkEvents(events.keep_alive(self.keep_alive))
            }
            (TransportMode::Sync, false) => {
                SubmitTaskOutput::Ok(view::response(&*submitted.log.finished().await?))
            }
            _ => SubmitTaskOutput::Accepted(view::response(&submitted.task)),
        };
        Ok(Reply::new(output, headers))
    }

    async fn list_tasks(
        &self,
        caller: Principal,
        params: ListTasksParams,
    ) -> Result<Reply<TaskListResponse>, Refusal> {
        let limit = within("`limit`", params.limit_or_default(), 1..=1000)?;
        let offset = within("`offset`", params.offset_or_default(), 0..=1_000_000_000)?;
        let statuses: &[Status] = match params.status {
            None => &[],
            Some(TaskStatus::Pending) => &[Status::Pending],
            Some(TaskStatus::Running) => &[Status::Running],
            Some(TaskStatus::Completed) => &[Status::Completed],
            Some(TaskStatus::Failed) => &[Status::Failed, Status::Incomplete],
            Some(TaskStatus::Cancelled) => &[Status::Cancelled],
            Some(TaskStatus::Unknown(_)) => {
                let message = "`status` must be pending, running, completed, failed or cancelled.";
                return Err(Refusal::invalid(message));
            }
        };
        let page = (self.engine.tasks(&caller, statuses, limit as u32, offset)).await?;
        let tasks: Vec<_> = page.tasks.iter().map(|task| view::info(task)).collect();
        let has_more = offset + (tasks.len() as u64) < page.total;
        Ok(TaskListResponse::new(true, tasks, page.total, limit, offset, has_more).into())
    }

    async fn get_task(
        &self,
        caller: Principal,
        id: String,
        params: GetTaskParams,
    ) -> Result<Reply<GetTaskOutput, GetTaskHeaders>, Refusal> {
        let task = self.engine.task(&caller, task_id(&id)?).await?;
        let etag = view::etag(&task);
        let output = match params.if_none_match {
            Some(known) if lists(&known, &etag) => GetTaskOutput::NotModified,
            _ => GetTaskOutput::Ok(view::response(&task)),
        };
        Ok(Reply::new(output, GetTaskHeaders { e_tag: Some(etag) }))
    }

    async fn list_task_events(
        &self,
        caller: Principal,
        id: String,
        params: ListTaskEventsParams,
    ) -> Result<Reply<TaskEventsResponse>, Refusal> {
        let since = params.since.unwrap_or_default();
        let after: u64 = (format!("0{since}").parse().ok())
            .filter(|_| since.len() <= 18)
            .ok_or_else(|| Refusal::invalid("`since` must be a `next_cursor` or an event's id."))?;
        let from = Cursor::Notes(after / view::IDS_PER_ENTRY);
        let log = self.engine.log(&caller, task_id(&id)?, from).await?;
        Ok(pages::events(log, &self.outbox, since, after).await?.into())
    }

    async fn list_task_chunks(
        &self,
        caller: Principal,
        id: String,
        params: ListTaskChunksParams,
    ) -> Result<Reply<TaskChunksResponse>, Refusal> {
        let after = within("`since`", params.since_or_default(), 0..=i64::MAX)?;
        let from = Cursor::AfterChunk(after);
        let log = self.engine.log(&caller, task_id(&id)?, from).await?;
        Ok(pages::chunks(log, after).await?.into())
    }

    async fn cancel_task(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<TaskStatusResponse>, Refusal> {
        let task = self.engine.cancel(&caller, task_id(&id)?).await?;
        Ok(view::response(&task).into())
    }

    async fn get_callback_secret(
        &self,
        caller: Principal,
    ) -> Result<Reply<CallbackSecretResponse, GetCallbackSecretHeaders>, Refusal> {
        let secret = self.outbox.secrets.of(&caller).await?;
        let cache_control = Some("no-store".into());
        let body = CallbackSecretResponse::new(true, secret.expose());
        Ok(Reply::new(body, GetCallbackSecretHeaders { cache_control }))
    }
}

impl Face {
    /// Aims `submit` at the request's type, if that can take the request's input.
    async fn address(&self, submit: &mut Submit, request: SubmitRequest) -> Result<(), Refusal> {
        if request.r#type.is_empty() {
            return Err(Refusal::invalid("`type` is empty."));
        }
        let harness = self.engine.harness(&submit.principal, &request.r#type).await?;
        match request.input {
            input if harness.driver.capabilities().function => {
                let attachment = harness.attachment.as_ref();
                if let Some(InputCheck(check)) = attachment.and_then(|any| any.downcast_ref()) {
                    check(&input).map_err(Refusal::invalid)?;
                }
                submit.json = input;
            }
            Value::String(prompt) if !prompt.is_empty() => submit.prompt = prompt,
            _ => {
                let message = "`input` must be a string that is not empty: `type` is a harness.";
                return Err(Refusal::invalid(message));
            }
        }
        submit.harness = Some(request.r#type);
        Ok(())
    }
}

fn task_id(id: &str) -> Result<TaskId, EngineError> {
    view::parse_id(id).ok_or(EngineError::NotFound(Missing::Task))
}

fn within(name: &str, value: i64, range: RangeInclusive<i64>) -> Result<u64, Refusal> {
    if !range.contains(&value) {
        let (least, most) = range.into_inner();
        let message = format!("{name} must be from {least} to {most}.");
        return Err(Refusal::invalid(message));
    }
    Ok(value.unsigned_abs())
}

/// Whether the `If-None-Match` header `known` covers `etag`, by weak comparison.
fn lists(known: &str, etag: &str) -> bool {
    let tags = known.split(',').map(str::trim);
    tags.map(|tag| tag.trim_start_matches("W/").trim_matches('"'))
        .any(|tag| tag == "*" || tag == etag.trim_matches('"'))
}
