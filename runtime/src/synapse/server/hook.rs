//! What a task's transport asks of the engine, whichever face took the task.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::outbox::{Intake, Wanted};
use super::refusal::Refusal;
use crate::driver::{Context, Failure, Sink, async_trait};
use crate::engine::{Admission, EngineError, Harness, Hook, Task};
use crate::synapse::{Code, Transport};
use crate::uhp::server::METADATA;
use crate::uhp::{ApiError, ErrorCode};

/// Where a task that came through this face keeps its [`Transport`].
const KEY: &str = "synapse";

pub(super) fn meta(transport: &Transport) -> Map<String, Value> {
    Map::from_iter([(KEY.to_owned(), json!(transport))])
}

pub(super) fn came_through_synapse(task: &Task) -> bool {
    task.request.meta.contains_key(KEY)
}

fn transport(task: &Task) -> Option<Transport> {
    Transport::deserialize(task.request.meta.get(KEY)?).ok()
}

/// Where the task's callbacks go: by its transport, or by the metadata of a UHP response.
pub(super) fn endpoint(task: &Task) -> Option<&Value> {
    let meta = &task.request.meta;
    let endpoint = match meta.get(KEY) {
        Some(transport) => &transport["endpoint"],
        None => &meta.get(METADATA)?["callback_endpoint"],
    };
    Some(endpoint).filter(|endpoint| !endpoint.is_null())
}

pub(super) struct Transports(pub(super) Intake);

#[async_trait]
impl Hook for Transports {
    async fn admit(&self, admission: &mut Admission<'_>) -> Result<(), EngineError> {
        let task = &*admission.task;
        let Some(endpoint) = endpoint(task) else {
            return Ok(());
        };
        let transport = transport(task);
        let wanted = Wanted {
            events: (transport.as_ref()).is_some_and(|it| it.progress_interval.is_some()),
            chunks: (transport.as_ref()).is_some_and(|it| it.stream),
        };
        let endpoint = endpoint.as_str().unwrap_or_default();
        let added = match task.request.stored {
            true => self.0.add(task, endpoint, wanted, admission.write).await,
            false => Err("a response that is not stored cannot be called back".into()),
        };
        added.map_err(|why| match transport {
            Some(_) => {
                let message = format!("`transport.callback_endpoint`: {why}.");
                let error = Code::InvalidCallbackEndpoint.error(message);
                EngineError::Refused(Box::new(Refusal::from(error)))
            }
            None => {
                let field = "metadata.callback_endpoint";
                let error = ApiError::new(ErrorCode::InvalidInput, format!("`{field}`: {why}."));
                error.with_param(field).into()
            }
        })
    }

    async fn prepare(
        &self,
        task: &Task,
        _: &Harness,
        _: &mut Context,
        sink: &Sink,
    ) -> Result<(), Failure> {
        if let Some(transport) = transport(task) {
            sink.pace_progress(transport.progress_interval);
        }
        Ok(())
    }
}
