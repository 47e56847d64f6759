//! A task as a `Response`.

use serde::Deserialize;
use serde_json::Value;
use specloom_generated::uhp::{
    self as wire, Response, ResponseIncompleteDetails, ResponseMetadata, ResponseStatus,
};

use super::output::{Output, RUNNING};
use super::{METADATA, harnesses, ids};
use crate::driver::{Event, Failure, FailureKind, Outcome, Usage};
use crate::engine::{Ending, Engine, Remains, Status, Task};
use crate::uhp::{ApiError, ErrorCode};

/// The response as it was when the task was accepted, whatever has happened since.
pub(super) fn accepted(task: &Task) -> Response {
    let request = &task.request;
    let model = request.model.as_deref().unwrap_or(harnesses::OWN_MODEL);
    let created_at = task.created_at.as_second();
    let mut response = Response::new(
        ids::response(task.id),
        created_at,
        ResponseStatus::InProgress,
        model,
        Vec::new(),
    );
    response.previous_response_id = request.previous.map(ids::response);
    response.store = request.stored;

    let given =
        request.meta.get(METADATA).and_then(|given| ResponseMetadata::deserialize(given).ok());
    response.metadata = ResponseMetadata {
        session_id: Some(ids::session(task.session)),
        harness_id: Some(ids::harness(&task.harness)),
        branched_from: request.previous.filter(|_| request.branched).map(ids::response),
        voided_input_requests: request.voided.map(|asker| vec![ids::question(asker)]),
        ..given.unwrap_or_default()
    };
    if let Some(requested) = &request.requested_model {
        substituted(&mut response, requested, "The harness does not offer that model.");
    }
    response
}

/// The response as it is now. That of a running task has the output so far.
pub(super) async fn current(engine: &Engine, task: &Task) -> Result<Response, ApiError> {
    if let Some(ending) = &task.ending {
        return Ok(finished(engine, task, ending));
    }
    let (mut response, mut output) = (accepted(task), Output::new(task.id));
    for event in &engine.output(task).await? {
        output.push(event, &mut response.output);
    }
    output.close(RUNNING, Vec::new(), &mut response.output);
    Ok(response)
}

pub(super) fn finished(engine: &Engine, task: &Task, ending: &Ending) -> Response {
    let (mut response, mut output) = (accepted(task), Output::new(task.id));
    let mut notices = Vec::new();
    for event in &ending.output {
        output.push(event, &mut response.output);
        if let Event::Notice(notice) = event {
            notices.push(Value::from(notice.as_str()));
        }
    }
    output.end(engine, task, ending, &mut response.output);
    if !notices.is_empty() {
        response.metadata.extra.insert("notices".into(), notices.into());
    }

    response.status = status(task.status);
    response.usage = ending.usage.map(usage);
    let shortfall = match &ending.verdict {
        Ok(Outcome::Incomplete(shortfall)) => Some(shortfall.as_str()),
        Ok(Outcome::InputRequired(_)) => Some("input_required"),
        Ok(Outcome::Completed | Outcome::Returned(_) | Outcome::Cancelled) => None,
        Err(failure) => {
            response.error = Some(error(failure, ending));
            None
        }
    };
    response.incomplete_details = shortfall.map(ResponseIncompleteDetails::new);
    if let Some(ran) = ending.model.as_ref().filter(|ran| **ran != response.model) {
        ran.clone_into(&mut response.model);
        if let (Some(asked), None) = (&task.request.model, &task.request.requested_model) {
            substituted(&mut response, asked, "The agent ran another model.");
        }
    }
    response
}

pub(super) fn status(status: Status) -> ResponseStatus {
    match status {
        Status::Pending | Status::Running => ResponseStatus::InProgress,
        Status::Completed => ResponseStatus::Completed,
        Status::Failed => ResponseStatus::Failed,
        Status::Incomplete => ResponseStatus::Incomplete,
        Status::Cancelled => ResponseStatus::Cancelled,
    }
}

fn substituted(response: &mut Response, requested: &str, reason: &str) {
    response.metadata.requested_model = Some(requested.into());
    response.metadata.model_fallback = Some(true);
    response.metadata.model_fallback_reason = Some(reason.into());
}

fn usage(usage: Usage) -> wire::Usage {
    let mut shown = wire::Usage {
        input_tokens: Some(usage.input_tokens),
        output_tokens: Some(usage.output_tokens),
        total_tokens: Some(usage.input_tokens.saturating_add(usage.output_tokens)),
        cache_read_tokens: usage.cached_tokens,
        ..Default::default()
    };
    if let Some(tokens) = usage.reasoning_tokens {
        shown.extra.insert("reasoning_tokens".into(), tokens.into());
    }
    shown
}

fn error(failure: &Failure, ending: &Ending) -> wire::Error {
    let message = failure.message.as_str();
    let harness =
        |reason| ApiError::new(ErrorCode::HarnessError, message).with_detail("reason", reason);
    let error = match failure.kind {
        FailureKind::Harness => ApiError::new(ErrorCode::HarnessError, message),
        FailureKind::Provider => ApiError::new(ErrorCode::ProviderError, message),
        FailureKind::Unavailable => ApiError::new(ErrorCode::HarnessUnavailable, message),
        FailureKind::Crashed => harness("crashed"),
        FailureKind::Stalled => harness("stalled"),
        FailureKind::Unsupported => harness("unsupported"),
        FailureKind::Storage => super::error::storage(message),
        FailureKind::Interrupted => {
            let (workspace, words) = match ending.workspace {
                Remains::Kept => ("kept", "as the turn left it"),
                Remains::Checkpoint => ("checkpoint", "as it was last saved"),
                Remains::Lost => ("lost", "gone"),
            };
            let message = format!(
                "{message} Its workspace is {words}, and resuming may repeat its last step."
            );
            // A step may have begun whose event never reached the log (Tasks §3.3).
            ApiError::new(ErrorCode::HarnessError, message)
                .with_detail("reason", "interrupted")
                .with_detail("workspace", workspace)
                .with_detail("effects_may_repeat", true)
        }
    };
    error.into_error()
}
